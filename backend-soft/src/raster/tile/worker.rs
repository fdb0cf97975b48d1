//! One tile of a scene, from its bins to its pixels.
//!
//! Primitives are first scanned and tested into a list of blocks. Shading waits as long as it can,
//! so that what later opaque primitives hide is never shaded.

use std::ops::Range;

use fearless_simd::dispatch;
use isogfx_api::Result;
use isogfx_lanes::Host;

use super::scene::Scene;
use super::schedule::Slice;
use super::shade::FragmentRunner;
use super::state::{Run, Tile};
use super::target::Resident;
use crate::raster::draw::Draw;
use crate::raster::fragment::Timing;
use crate::raster::scan::{Block, SampleSet, Tests};
use crate::raster::setup::Packet;
use crate::storage::prefetch;

/// Blocks are shaded when this many wait, which keeps them in cache.
const MOST_BLOCKS: usize = 16 << 10;
/// How many blocks may wait where the tests come after the shader, and so hide nothing until it runs.
const MOST_LATE_BLOCKS: usize = 256;
/// With this many blocks to shade, it pays to ask for all of a tile's colours at once.
const BLOCKS_TO_PREFETCH: usize = 32;

/// What one thread needs to draw tiles.
#[derive(Default)]
pub struct TileWorker {
    tile: Tile,
    /// The tile's primitives, and the range of each packet's among them.
    found: (Vec<u32>, Vec<Range<usize>>),
    runs: Vec<Run>,
    fragments: FragmentRunner,
}

impl TileWorker {
    /// Draws a tile, or a slice of one.
    pub fn draw(&mut self, scene: &Scene<'_>, slice: &Slice, host: &mut Host<'_>) -> Result<()> {
        let (tile, layer, rect) = scene.targets.locate(slice);
        let inside = rect.intersect(scene.targets.area);
        if inside.is_empty() || !scene.targets.has_view(layer) {
            return Ok(());
        }
        let targets = &scene.targets.layer(layer);
        let scene = &Scene { targets, ..*scene };
        let (mut found, mut ranges) = std::mem::take(&mut self.found);
        found.clear();
        ranges.clear();
        dispatch!(scene.engine.level.simd, _ => for packet in scene.packets {
            let start = found.len();
            packet.find(tile, layer, &mut found);
            ranges.push(start..found.len());
        });
        let by_packet = scene.packets.iter().zip(&ranges);
        self.tile
            .lookahead
            .start(by_packet.flat_map(|(packet, range)| {
                found[range.clone()]
                    .iter()
                    .map(|&number| &packet.primitives[number as usize])
            }));

        (self.tile.rect, self.tile.colors_in_cache) = (rect, false);
        if scene.is_first {
            targets.clear_colors(inside);
        }
        let mut resident = Resident::new(targets, [rect, inside], scene.is_first);
        for (number, (packet, range)) in scene.packets.iter().zip(&ranges).enumerate() {
            let mut rest = &found[range.clone()];
            while let Some((draw, count)) = packet.first_draw(rest) {
                resident.prepare(&scene.draws[draw].tests, &mut self.tile.depth);
                self.add_primitives(scene, [draw, number], &rest[..count], host)?;
                rest = &rest[count..];
            }
        }
        self.found = (found, ranges);
        self.shade(scene, host)?;
        resident.write_back(&mut self.tile.depth, scene.is_last);
        if scene.is_last {
            targets.finish_colors(inside);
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
            Timing::Late(results) => {
                Some(results.has_depth || results.has_reference || stage.has_side_effects)
            }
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
        let is_counted = draw.bindings.statistics.are_counted();
        let tests = match late {
            None => draw.tests,
            // What a preview rejects depends on the slices, so no count may rest on it.
            Some(false) if !is_counted => draw.tests.preview(),
            Some(_) => Tests::default(),
        };
        let rect = self.tile.rect;
        let covers_tile = |&number: &u32| packet.primitives[number as usize].covers(rect);
        if stage.is_some_and(|stage| stage.is_opaque)
            && tests.are_off()
            && draw.disabled_samples() == 0
            && draw.query.is_none()
            && !is_counted
            && draw.scissor.intersect(rect) == rect
            && let Some(last) = primitives.iter().rposition(covers_tile)
        {
            // It paints over all that came before it, which need not even be scanned.
            primitives = &primitives[last..];
            self.tile.lookahead.skip(last);
            self.runs.clear();
            self.tile.waiting = 0;
        }
        while !primitives.is_empty() {
            let start = self.tile.waiting;
            let end = dispatch!(scene.engine.level.simd, simd => match scene.targets.samples {
                1 => self.tile.scan::<_, 1>(simd, draw, &tests, packet, &mut primitives),
                _ => self.tile.scan::<_, 4>(simd, draw, &tests, packet, &mut primitives),
            });
            if late.is_none() {
                draw.count_samples(&self.tile.blocks[start..end]);
            }
            if let Some(stage) = stage.filter(|_| is_counted) {
                draw.count_fragments(stage, &self.tile.blocks[start..end]);
            }
            if start == end || stage.is_none() {
                continue;
            }
            let words = draw.variant.pre_raster.layout().record_words();
            prefetch_records(packet, &self.tile.blocks[start..end], words);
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
            self.fragments.shade(scene, &mut self.tile, runs, host)?;
        }
        self.runs.clear();
        self.tile.waiting = 0;
        Ok(())
    }
}

/// Starts to load the records, of so many words, that shading these blocks will read.
fn prefetch_records(packet: &Packet, blocks: &[Block], words: usize) {
    for same in blocks.chunk_by(|one, next| one.primitive == next.primitive) {
        for record in packet.primitives[same[0].primitive as usize].vertices {
            prefetch(&packet.records, record as usize);
            prefetch(&packet.records, record as usize + words - 1);
        }
    }
}

/// Whether a draw's tests come after its shader.
fn is_late(draw: &Draw<'_>) -> bool {
    let stage = draw.variant.fragment.as_ref();
    stage.is_some_and(|stage| matches!(stage.timing, Timing::Late(_)))
}
