//! The depths and the covered blocks of the tile that a thread is drawing.

use std::ops::Range;

use fearless_simd::Simd;

use crate::raster::draw::Draw;
use crate::raster::primitive::Rect;
use crate::raster::scan::{Block, BlockDepths, DepthTile, Strips, Tests, TileCentres};
use crate::raster::setup::Packet;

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
    pub waiting: usize,
    strips: Strips,
    pub colors_in_cache: bool,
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
    pub fn scan<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        draw: &Draw<'_>,
        tests: &Tests,
        packet: &Packet,
        primitives: &mut &[u32],
    ) -> usize {
        let (origin, scissor) = (self.origin(), draw.scissor.intersect(self.rect));
        while self.strips.has_room()
            && let Some(&number) = primitives.split_off_first()
        {
            let primitive = &packet.primitives[number as usize];
            self.strips
                .scan::<S, SAMPLES>(simd, &primitive.outline, number, origin, scissor);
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
