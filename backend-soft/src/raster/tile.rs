//! One tile of a wave, from its bins to its pixels.
//!
//! Primitives are first scanned and tested into a list of blocks. Shading waits as long as it can,
//! so that what later opaque primitives hide is never shaded.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use isogfx_api::Result;

use super::coverage::{Block, Strips};
use super::depth::{BlockDepths, DepthTile, Tests, TileCentres};
use super::draw::Draw;
use super::primitive::Rect;
use super::program::Timing;
use super::quads::SampleSet;
use super::setup::Packet;
use super::shade::Shader;
use super::shares::Slice;
use super::target::{Resident, Targets};
use crate::engine::Engine;
use crate::lane::Host;
use crate::storage::prefetch;

/// Blocks are shaded when this many wait, which keeps them in cache.
const MOST_BLOCKS: usize = 16 << 10;
/// The same where the tests come after the shader. Until then they cannot hide anything.
const MOST_LATE_BLOCKS: usize = 256;
/// With this many blocks to shade, it pays to ask for all of a tile's colours at once.
const BLOCKS_TO_PREFETCH: usize = 32;

/// What the tiles of a wave share.
pub struct Scene<'a> {
    pub engine: &'a Engine,
    pub targets: &'a Targets<'a>,
    pub draws: &'a [Draw<'a>],
    pub packets: Vec<&'a Packet>,
    /// Whether the wave starts its pass, and so clears.
    pub is_first: bool,
    /// Whether it ends its pass, and so resolves.
    pub is_last: bool,
}

/// Consecutive blocks of one draw and one packet.
pub struct Run {
    pub draw: usize,
    pub packet: usize,
    pub blocks: Range<usize>,
}

/// The state of the tile that a thread is drawing.
#[derive(Default)]
pub struct Tile {
    pub rect: Rect,
    pub depth: DepthTile,
    /// The blocks that wait to be shaded, and then spare room.
    pub blocks: Vec<Block>,
    waiting: usize,
    strips: Strips,
    colors_in_cache: bool,
}

/// What one thread needs to draw tiles.
#[derive(Default)]
pub struct TileWorker {
    tile: Tile,
    /// The tile's primitives, and where those of each packet are among them.
    found: (Vec<u32>, Vec<Range<usize>>),
    runs: Vec<Run>,
    shader: Shader,
}

impl TileWorker {
    /// Draws a tile, or a slice of one.
    pub fn draw(&mut self, scene: &Scene<'_>, slice: &Slice, host: &mut Host<'_>) -> Result<()> {
        let (targets, rect) = (scene.targets, scene.targets.pixels(slice));
        if rect.is_empty() {
            return Ok(());
        }
        let (mut found, mut ranges) = std::mem::take(&mut self.found);
        found.clear();
        ranges.clear();
        // Other threads wrote the primitives, so all are asked for before any is needed.
        ranges.extend(scene.packets.iter().map(|packet| {
            let start = found.len();
            packet.bins.find(slice.tile, |primitive| {
                prefetch(&packet.primitives, primitive as usize);
                found.push(primitive);
            });
            start..found.len()
        }));

        (self.tile.rect, self.tile.colors_in_cache) = (rect, false);
        if scene.is_first {
            targets.clear_colors(rect);
        }
        let mut resident = Resident::new(targets, rect, scene.is_first);
        for (number, (packet, range)) in scene.packets.iter().zip(&ranges).enumerate() {
            let draw_of = |&primitive: &u32| packet.primitives[primitive as usize].draw as usize;
            let mut rest = &found[range.clone()];
            while let (Some(draw), Some(last)) =
                (rest.first().map(draw_of), rest.last().map(draw_of))
            {
                let count = if draw == last {
                    rest.len()
                } else {
                    rest.partition_point(|it| draw_of(it) == draw)
                };
                resident.prepare(&scene.draws[draw].tests, &mut self.tile.depth);
                self.add_primitives(scene, [draw, number], &rest[..count], host)?;
                rest = &rest[count..];
            }
        }
        self.found = (found, ranges);
        self.shade(scene, host)?;
        resident.write_back(&mut self.tile.depth);
        if scene.is_last {
            targets.resolve(rect);
        }
        Ok(())
    }

    fn add_primitives(
        &mut self,
        scene: &Scene<'_>,
        [draw_number, packet_number]: [usize; 2],
        mut primitives: &[u32],
        host: &mut Host<'_>,
    ) -> Result<()> {
        let (draw, packet) = (&scene.draws[draw_number], scene.packets[packet_number]);
        let stage = draw.variant.fragment.as_ref();
        let late = stage.and_then(|stage| match &stage.timing {
            Timing::Late(results) => Some(results.has_depth || stage.has_side_effects),
            Timing::Early => None,
        });
        // Tests that come after a shader must come before those of the next draw.
        if self
            .runs
            .last()
            .is_some_and(|run| run.draw != draw_number && is_late(&scene.draws[run.draw]))
        {
            self.shade(scene, host)?;
        }
        let tests = match late {
            None => draw.tests,
            Some(false) => draw.tests.preview(),
            Some(true) => Tests::default(),
        };
        let rect = self.tile.rect;
        let covers_tile = |&number: &u32| packet.primitives[number as usize].outline.contains(rect);
        if stage.is_some_and(|stage| stage.is_opaque)
            && tests.are_off()
            && draw.disabled_samples() == 0
            && draw.scissor.intersect(rect) == rect
            && let Some(last) = primitives.iter().rposition(covers_tile)
        {
            // It paints over all that came before it, which need not even be scanned.
            primitives = &primitives[last..];
            self.runs.clear();
            self.tile.waiting = 0;
        }
        while !primitives.is_empty() {
            let start = self.tile.waiting;
            let end = dispatch!(scene.engine.level.simd, simd => match scene.targets.samples {
                1 => self.tile.scan::<_, 1>(simd, draw, &tests, packet, &mut primitives),
                _ => self.tile.scan::<_, 4>(simd, draw, &tests, packet, &mut primitives),
            });
            if start < end && late.is_none() {
                draw.report_visible();
            }
            if start == end || stage.is_none() {
                continue;
            }
            self.tile.waiting = end;
            match self.runs.last_mut() {
                Some(run) if (run.draw, run.packet) == (draw_number, packet_number) => {
                    run.blocks.end = end
                }
                _ => self.runs.push(Run {
                    draw: draw_number,
                    packet: packet_number,
                    blocks: start..end,
                }),
            }
            if end
                >= if late.is_some() {
                    MOST_LATE_BLOCKS
                } else {
                    MOST_BLOCKS
                }
            {
                self.shade(scene, host)?;
            }
        }
        if late.is_some() && stage.is_some_and(|stage| stage.batching_shows) {
            self.shade(scene, host)
        } else {
            Ok(())
        }
    }

    /// Shades what waits and can be seen.
    fn shade(&mut self, scene: &Scene<'_>, host: &mut Host<'_>) -> Result<()> {
        if self.tile.waiting >= BLOCKS_TO_PREFETCH
            && !std::mem::replace(&mut self.tile.colors_in_cache, true)
        {
            scene
                .targets
                .prefetch_colors(self.tile.rect, scene.is_first);
        }
        let mut hidden = None;
        for run in self.runs.iter_mut().rev() {
            let opaque = scene.draws[run.draw]
                .variant
                .fragment
                .as_ref()
                .is_some_and(|stage| stage.is_opaque);
            if opaque || hidden.is_some() {
                let hidden = hidden.get_or_insert_with(SampleSet::default);
                run.blocks.start += hidden.hide(&mut self.tile.blocks[run.blocks.clone()], opaque);
            }
        }
        self.runs.retain(|run| !run.blocks.is_empty());
        for runs in self.runs.chunk_by(|one, next| one.draw == next.draw) {
            self.shader.shade(scene, &mut self.tile, runs, host)?;
        }
        self.runs.clear();
        self.tile.waiting = 0;
        Ok(())
    }
}

/// Whether a draw's tests come after its shader.
fn is_late(draw: &Draw<'_>) -> bool {
    let stage = draw.variant.fragment.as_ref();
    stage.is_some_and(|stage| matches!(stage.timing, Timing::Late(_)))
}

impl Tile {
    pub fn origin(&self) -> [i32; 2] {
        [self.rect.left, self.rect.top]
    }

    /// Takes some primitives from the list, and puts the blocks of theirs that pass the tests after
    /// those that wait. Gives where they end.
    ///
    /// Each step is a loop of its own over many primitives, with no branch that waits for the
    /// step before. A small primitive would otherwise cost mostly mispredictions.
    #[inline(always)]
    fn scan<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        draw: &Draw<'_>,
        tests: &Tests,
        packet: &Packet,
        primitives: &mut &[u32],
    ) -> usize {
        let (origin, scissor) = (self.origin(), draw.scissor.intersect(self.rect));
        let last_word = draw
            .variant
            .fragment
            .as_ref()
            .map(|_| draw.variant.front.layout().record_words() - 1);
        while self.strips.has_room()
            && let Some(&number) = primitives.split_off_first()
        {
            let primitive = &packet.primitives[number as usize];
            self.strips
                .scan::<S, SAMPLES>(simd, &primitive.outline, number, origin, scissor);
            if let Some(last_word) = last_word {
                for record in primitive.vertices {
                    prefetch(&packet.records, record as usize);
                    prefetch(&packet.records, record as usize + last_word);
                }
            }
        }
        let count = self
            .strips
            .take_blocks::<SAMPLES>(&mut self.blocks, self.waiting);

        let disabled = draw.disabled_samples();
        if tests.are_off() && disabled == 0 {
            return self.waiting + count;
        }
        let (blocks, mut passed) = (&mut self.blocks[self.waiting..][..count], 0);
        let (tests, centres) = (*tests, TileCentres::new(simd, origin));
        for index in 0..count {
            let block = blocks[index];
            let primitive = &packet.primitives[block.primitive as usize];
            let depths = BlockDepths::<S, SAMPLES>::new(&centres, primitive, block.place.position);
            let coverage = tests.apply(simd, &mut self.depth, depths, block.coverage & !disabled);
            blocks[passed] = Block { coverage, ..block };
            passed += usize::from(coverage != 0);
        }
        self.waiting + passed
    }
}
