//! One tile of a wave, from its bins to its pixels.
//!
//! Primitives are first scanned and tested into a list of blocks. Shading waits as long as it can,
//! so that what later opaque primitives hide is never shaded.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use isogfx_api::Result;

use super::coverage::{BLOCKS, Coverage, Scan};
use super::depth::{DepthTile, Tests, TilePlane};
use super::draw::Draw;
use super::primitive::Rect;
use super::program::Timing;
use super::quads::{Block, SampleSet};
use super::setup::Packet;
use super::shade::Shader;
use super::target::{Resident, Targets};
use crate::engine::Engine;
use crate::lane::Host;

/// Primitives that are scanned in one go.
const SCAN_GROUP: usize = 64;
/// Blocks are shaded when this many wait, which keeps them in cache.
const MOST_BLOCKS: usize = 16 << 10;
/// The same where the tests come after the shader. Until then they cannot hide anything.
const MOST_LATE_BLOCKS: usize = 256;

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
    scans: Vec<Scan>,
}

/// What one thread needs to draw tiles.
#[derive(Default)]
pub struct TileWorker {
    tile: Tile,
    found: Vec<u32>,
    runs: Vec<Run>,
    shader: Shader,
}

impl TileWorker {
    /// Draws the tile in this column and row.
    pub fn draw(&mut self, scene: &Scene<'_>, at: [usize; 2], host: &mut Host<'_>) -> Result<()> {
        let (targets, rect) = (scene.targets, scene.targets.tile(at));
        self.tile.rect = rect;
        if scene.is_first {
            targets.clear_colors(rect);
        }
        let mut resident = Resident::new(targets, rect, scene.is_first);
        let mut found = std::mem::take(&mut self.found);
        for (number, packet) in scene.packets.iter().enumerate() {
            packet.bins.find(at, &mut found);
            let draw_of = |&primitive: &u32| packet.primitives[primitive as usize].draw as usize;
            for primitives in found.chunk_by(|one, next| draw_of(one) == draw_of(next)) {
                let draw = draw_of(&primitives[0]);
                resident.prepare(&scene.draws[draw].tests, &mut self.tile.depth);
                self.add_primitives(scene, [draw, number], primitives, host)?;
            }
        }
        self.found = found;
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
        primitives: &[u32],
        host: &mut Host<'_>,
    ) -> Result<()> {
        let (draw, packet) = (&scene.draws[draw_number], scene.packets[packet_number]);
        let stage = draw.variant.fragment.as_ref();
        let late = stage.and_then(|stage| match &stage.timing {
            Timing::Late(results) => Some(results.has_depth || stage.has_side_effects),
            Timing::Early => None,
        });
        let tests = match late {
            None => draw.tests,
            Some(false) => draw.tests.preview(),
            Some(true) => Tests::default(),
        };
        for group in primitives.chunks(SCAN_GROUP) {
            let start = self.tile.waiting;
            let passed = dispatch!(scene.engine.level.simd, simd => match scene.targets.samples {
                1 => self.tile.scan::<_, 1>(simd, draw, tests, packet, group),
                _ => self.tile.scan::<_, 4>(simd, draw, tests, packet, group),
            });
            if passed && late.is_none() {
                draw.report_visible();
            }
            let end = self.tile.waiting;
            match self.runs.last_mut() {
                Some(run) if (run.draw, run.packet) == (draw_number, packet_number) => {
                    run.blocks.end = end
                }
                _ if start == end => {}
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
        // The tests of the next draw must come after these.
        if late.is_some() {
            self.shade(scene, host)
        } else {
            Ok(())
        }
    }

    /// Shades what waits and can be seen.
    fn shade(&mut self, scene: &Scene<'_>, host: &mut Host<'_>) -> Result<()> {
        let mut hidden = None;
        for run in self.runs.iter().rev() {
            let Some(stage) = &scene.draws[run.draw].variant.fragment else {
                continue;
            };
            if stage.is_opaque || hidden.is_some() {
                let hidden = hidden.get_or_insert_with(SampleSet::default);
                hidden.hide(&mut self.tile.blocks[run.blocks.clone()], stage.is_opaque);
            }
        }
        for runs in self.runs.chunk_by(|one, next| one.draw == next.draw) {
            self.shader.shade(scene, &mut self.tile, runs, host)?;
        }
        self.runs.clear();
        self.tile.waiting = 0;
        Ok(())
    }
}

impl Tile {
    pub fn origin(&self) -> [i32; 2] {
        [self.rect.left, self.rect.top]
    }

    /// Scans and tests primitives, and adds their blocks to those that wait. Tells whether any
    /// sample passed.
    #[inline(always)]
    fn scan<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        draw: &Draw<'_>,
        tests: Tests,
        packet: &Packet,
        primitives: &[u32],
    ) -> bool {
        let (origin, scissor) = (self.origin(), draw.scissor.intersect(self.rect));
        let enabled = (0..SAMPLES)
            .filter(|sample| draw.pipeline.desc.state.multisample.mask >> sample & 1 != 0);
        let enabled: Coverage = enabled.map(|sample| 0xffff << (16 * sample)).sum();
        let is_shaded = draw.variant.fragment.is_some();
        // In a loop of their own, the divisions and the cache misses of many primitives overlap.
        self.scans.clear();
        for &number in primitives {
            self.scans.push(Scan::new(
                &packet.primitives[number as usize].outline,
                origin,
                scissor,
                SAMPLES,
            ));
        }
        let (mut waiting, mut passed) = (self.waiting, 0);
        for (scan, &primitive) in self.scans.iter().zip(primitives) {
            if self.blocks.len() <= waiting + BLOCKS {
                self.blocks.resize(waiting + 4 * BLOCKS, Block::default());
            }
            let plane =
                TilePlane::<S, SAMPLES>::new(simd, &packet.primitives[primitive as usize], origin);
            let (blocks, depth) = (&mut self.blocks[..], &mut self.depth);
            scan.for_each_block::<S, SAMPLES>(
                simd,
                #[inline(always)]
                |position, covered| {
                    let mut coverage = covered & enabled;
                    if !tests.are_off() {
                        coverage = tests.apply(simd, depth, plane.block(position), coverage);
                    }
                    passed |= coverage;
                    blocks[waiting] = Block {
                        coverage,
                        primitive,
                        position,
                    };
                    waiting += usize::from(is_shaded & (coverage != 0));
                },
            );
        }
        self.waiting = waiting;
        passed != 0
    }
}
