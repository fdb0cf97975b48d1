//! Chooses the fragment stages that suit the blocks of one draw in a tile. All give the same results.

use fearless_simd::dispatch;
use isogfx_lanes::CHUNK_LANES;

use super::scene::Scene;
use super::state::Run;
use crate::raster::draw::Draw;
use crate::raster::fragment::{FragmentStage, Fragments, Packing, Timing, is_solid};
use crate::raster::scan::{Block, live_pixels, live_quads};
use crate::raster::setup::Packet;

/// A primitive with this many blocks in a tile is large: its blocks may get batches of their own.
pub const LARGE_BLOCKS: usize = 8;

/// What is about to be shaded.
pub struct Work<'a, 'tile> {
    pub scene: &'a Scene<'a>,
    pub draw: &'a Draw<'a>,
    pub runs: &'tile [Run],
    /// Those that the runs point into.
    pub blocks: &'tile [Block],
    /// How many of them the runs have.
    pub count: usize,
}

impl<'a> Work<'a, '_> {
    /// The stage for single pixels, if so many lanes of the quads would idle that it costs less than `stage`.
    pub fn for_pixels(&self, stage: &FragmentStage) -> Option<&'a FragmentStage> {
        if matches!(stage.timing, Timing::Late(_)) || self.count < CHUNK_LANES {
            return None;
        }
        let (mut pixels, mut quads) = (0, 0);
        dispatch!(self.scene.engine.level.simd, _ => for run in self.runs {
            for block in &self.blocks[run.blocks.clone()] {
                pixels += live_pixels(block.coverage).count_ones();
                quads += live_quads(block.coverage).count_ones();
            }
        });
        // A lane of its own loads about three times as slowly, which a light shader cannot make up for.
        let weight = u64::from(pixels) * if stage.is_light { 2 } else { 1 };
        let pays =
            |cost: u32| weight * u64::from(cost) < 3 * u64::from(quads) * u64::from(stage.cost);
        if !pays(stage.cost) {
            return None;
        }
        let for_pixels = self.stage_for(Fragments::Any(Packing::Pixels), self.count);
        for_pixels.filter(|it| pays(it.cost))
    }

    /// The stage for the blocks of large primitives, if there can be any.
    pub fn for_blocks(&self) -> Option<&'a FragmentStage> {
        self.stage_for(Fragments::Any(Packing::Blocks), self.count)
    }

    /// The stage for solid triangles, if any large ones are found.
    pub fn for_solids(&self) -> Option<&'a FragmentStage> {
        if !self.draw.variant.may_have_solids {
            return None;
        }
        let mut count = 0;
        for run in self.runs {
            let (packet, mut rest) = (
                self.scene.packets[run.packet],
                &self.blocks[run.blocks.clone()],
            );
            while let Some(&Block { primitive, .. }) = rest.get(LARGE_BLOCKS - 1) {
                let mut length = LARGE_BLOCKS;
                if rest[0].primitive == primitive {
                    length = rest.partition_point(|it| it.primitive == primitive);
                    if is_solid_in(self.draw, packet, primitive) {
                        count += length;
                    }
                }
                rest = &rest[length..];
            }
        }
        self.stage_for(Fragments::Solid, count)
    }

    fn stage_for(&self, fragments: Fragments, blocks: usize) -> Option<&'a FragmentStage> {
        (blocks >= LARGE_BLOCKS)
            .then(|| self.draw.stage_for(fragments, blocks, self.scene.engine))?
    }
}

/// Whether a triangle of a draw [is solid](is_solid).
pub fn is_solid_in(draw: &Draw<'_>, packet: &Packet, primitive: u32) -> bool {
    let vertices = packet.primitives[primitive as usize].vertices;
    let records = vertices.map(|start| &packet.records[start as usize..]);
    is_solid(records, draw.variant.pre_raster.layout().interpolated())
}
