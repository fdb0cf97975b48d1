//! The depths and the covered blocks of the tile that a thread is drawing.

use std::ops::Range;

use fearless_simd::Simd;

use crate::raster::draw::Draw;
use crate::raster::primitive::{Primitive, Rect};
use crate::raster::scan::{
    Block, BlockDepths, DepthTile, Strips, Tests, TileCentres, stamp_blocks,
};
use crate::raster::setup::Packet;
use crate::storage::prefetch_address;

/// The blocks of stamps are tested when there are this many.
const MOST_STAMPED: usize = 128;

/// Consecutive blocks of one draw and one packet.
pub struct Run {
    pub draw: usize,
    pub packet: usize,
    pub blocks: Range<usize>,
}

/// Asks for a tile's primitives a little before they are scanned, since other threads wrote them. It goes
/// one at a time: a CPU drops requests that come faster than it can serve them.
#[derive(Default)]
pub struct Lookahead {
    /// The address of each primitive of the tile.
    addresses: Vec<usize>,
    asked: usize,
}

impl Lookahead {
    const DISTANCE: usize = 16;

    pub fn start<'a>(&mut self, primitives: impl Iterator<Item = &'a Primitive>) {
        self.addresses.clear();
        self.addresses
            .extend(primitives.map(|it| std::ptr::from_ref(it).addr()));
        self.asked = 0;
        (0..Self::DISTANCE).for_each(|_| self.advance());
    }

    /// Passes over primitives that are not scanned.
    pub fn skip(&mut self, count: usize) {
        self.asked += count;
    }

    #[inline(always)]
    fn advance(&mut self) {
        if let Some(&address) = self.addresses.get(self.asked) {
            prefetch_address(address);
        }
        self.asked += 1;
    }
}

/// The state of the tile that a thread is drawing.
#[derive(Default)]
pub struct Tile {
    pub rect: Rect,
    pub depth: Box<DepthTile>,
    /// The blocks that wait to be shaded, and then spare room.
    pub blocks: Vec<Block>,
    pub waiting: usize,
    strips: Strips,
    pub lookahead: Lookahead,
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
        let (rows, mut end) = ((self.rect.bottom - self.rect.top) as u32, self.waiting);
        while self.strips.has_room()
            && end < self.waiting + MOST_STAMPED
            && let Some(&number) = primitives.split_off_first()
        {
            self.lookahead.advance();
            let primitive = &packet.primitives[number as usize];
            let Some(stamp) = primitive.stamp(origin) else {
                (self.strips).scan::<S, SAMPLES>(simd, &primitive.outline, number, origin, scissor);
                continue;
            };
            if !self.strips.is_empty() {
                end += self.strips.take_blocks::<SAMPLES>(&mut self.blocks, end);
            }
            end += stamp_blocks::<SAMPLES>(&stamp, number, rows, &mut self.blocks, end);
        }
        let count = end + self.strips.take_blocks::<SAMPLES>(&mut self.blocks, end) - self.waiting;

        let disabled = draw.disabled_samples();
        if tests.are_off() && disabled == 0 {
            return self.waiting + count;
        }
        let (blocks, mut passed) = (&mut self.blocks[self.waiting..][..count], 0);
        let (primitives, centres) = (&packet.primitives[..], TileCentres::new(simd, origin));
        let depth = &mut *self.depth;
        tests.specialized(
            #[inline(always)]
            |tests| {
                for index in 0..count {
                    let block = blocks[index];
                    let (primitive, at) = (&primitives[block.primitive as usize], block.place);
                    let depths = BlockDepths::<S, SAMPLES>::new(&centres, primitive, at.position);
                    let coverage = tests.apply(simd, depth, depths, block.coverage & !disabled);
                    blocks[passed] = Block { coverage, ..block };
                    passed += usize::from(coverage != 0);
                }
            },
        );
        self.waiting + passed
    }
}
