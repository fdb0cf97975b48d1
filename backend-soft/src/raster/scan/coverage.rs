//! Scan conversion: the samples of a tile that lie inside an outline.
//!
//! For eight rows at once it finds where each row enters and leaves the outline, and turns the two
//! crossings into a mask of the row's 64 pixels. The cost grows with height and not with area, and
//! no empty block is ever visited.
//!
//! The crossings are computed in `f64` and are still exact. One that is not on a sample is at least
//! 2^-32 pixels from it, since edges are under 2^24 sub-pixels tall, and rounding stays below
//! 2^-34. Moving each crossing left by [`NUDGE`] therefore decides only the ties, as the top-left
//! rule does.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x8, f64x8, i32x8, prelude::*, u8x16, u8x64, u16x32, u64x8};

use crate::raster::primitive::{
    Outline, ROUNDER, Rect, SUBPIXEL_BITS, SUBPIXELS, Stamp, TILE, sample_positions, sample_reach,
};

/// A block is 8 by 2 pixels: the four quads of a chunk of lanes.
pub const BLOCK_WIDTH: usize = 8;
/// The blocks in a row of a tile.
pub const BLOCKS_ACROSS: usize = TILE as usize / BLOCK_WIDTH;
/// The blocks in a tile. They are numbered row by row, so a `u8` holds any position.
pub const BLOCKS: usize = BLOCKS_ACROSS * TILE as usize / 2;

/// The samples of a block: bit `sample * 16 + y * 8 + x`.
pub type Coverage = u64;

const NUDGE: f64 = 1.0 / (1u64 << 33) as f64;

/// Where a block lies in its tile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct BlockPlace {
    /// The pixel at its corner.
    pub x: u8,
    pub y: u8,
    /// The sample to shade, where that is done for each.
    pub sample: u8,
    /// The block's number in the tile.
    pub position: u8,
}

impl BlockPlace {
    #[inline(always)]
    pub const fn of(position: u8) -> Self {
        const ACROSS: u8 = BLOCKS_ACROSS as u8;
        Self {
            x: position % ACROSS * BLOCK_WIDTH as u8,
            y: position / ACROSS * 2,
            sample: 0,
            position,
        }
    }

    /// The same block, with the `x` and the `y` of one of its pixels.
    #[inline(always)]
    pub fn of_pixel(self, pixel: u32) -> Self {
        let (across, down) = (pixel % BLOCK_WIDTH as u32, pixel / BLOCK_WIDTH as u32);
        let offset = u32::from_ne_bytes([across as u8, down as u8, 0, 0]);
        bytemuck::cast(bytemuck::cast::<_, u32>(self) | offset)
    }
}

/// The place of each block.
pub static PLACES: [BlockPlace; BLOCKS] = {
    let (mut places, mut position) = ([BlockPlace::of(0); BLOCKS], 0);
    while position < BLOCKS {
        places[position] = BlockPlace::of(position as u8);
        position += 1;
    }
    places
};

/// The samples of one block that one primitive is to be shaded for. Fragment programs read it as
/// four words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Block {
    /// The primitive's position in its packet.
    pub primitive: u32,
    pub place: BlockPlace,
    pub coverage: Coverage,
}

/// The rows of pixels that are scanned at once, and their blocks.
const STRIP_ROWS: usize = 8;
const STRIP_BLOCKS: usize = STRIP_ROWS / 2 * BLOCKS_ACROSS;
/// How many strips may wait.
const STRIPS: usize = 32;

/// Eight rows of one primitive.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
struct Strip {
    /// One bit for each block that has any sample.
    live: u32,
    primitive: u32,
    first_position: u8,
    /// For each sample, the coverage of each block.
    blocks: Aligned,
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Aligned([[u16; STRIP_BLOCKS]; 4]);

/// Primitives that have been scanned, but not yet taken apart into blocks.
#[derive(Default)]
pub struct Strips {
    strips: [Strip; STRIPS],
    count: usize,
}

impl Strips {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Whether another primitive fits.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        self.count + TILE as usize / STRIP_ROWS <= STRIPS
    }

    /// Scans a primitive. `scissor` lies inside the tile whose corner is `origin`.
    #[inline(always)]
    pub fn scan<S: Simd, const SAMPLES: usize>(
        &mut self,
        simd: S,
        outline: &Outline,
        primitive: u32,
        origin: [i32; 2],
        scissor: Rect,
    ) {
        let corners = f32x8::load_array(simd, bytemuck::cast(*outline));
        let (subpixels, [before, after]) = (corners.to_int::<i32x8<S>>(), sample_reach(SAMPLES));
        let mut row = ((subpixels[4] + before) >> SUBPIXEL_BITS).max(scissor.top);
        let mut end = ((subpixels[6] + after) >> SUBPIXEL_BITS).min(scissor.bottom);
        let is_tall = end - row > 2 * STRIP_ROWS as i32;
        if is_tall && outline.misses(scissor) {
            return;
        }
        let (across, down) = (corners.slide_within_blocks::<1>(corners) - corners).widen();
        let (x, y) = (corners * (1.0 / SUBPIXELS as f32)).widen();
        let edges = Edges {
            x: (x - f64::from(origin[0])).to_array(),
            y: y.to_array(),
            slopes: (across / down).to_array(),
            scissor: [
                scissor.left - origin[0],
                scissor.top,
                scissor.right - 1 - origin[0],
                scissor.bottom,
            ]
            .map(f64::from),
        };
        if is_tall {
            [row, end] = edges.rows_within_scissor([row, end]);
        }
        row &= !1;
        while row < end {
            let strip = &mut self.strips[self.count % STRIPS];
            let mut any = u16x32::splat(simd, 0);
            for (blocks, &sample) in strip.blocks.0.iter_mut().zip(sample_positions(SAMPLES)) {
                let covered = edges.strip(simd, row, sample);
                any |= covered;
                *blocks = covered.to_array();
            }
            (strip.live, strip.primitive) = (any.simd_ne(0).to_bitmask() as u32, primitive);
            strip.first_position = ((row - origin[1]) as usize / 2 * BLOCKS_ACROSS) as u8;
            self.count += 1;
            row += STRIP_ROWS as i32;
        }
    }

    /// Moves the blocks that have any sample into `blocks` from `start` on, and gives their number.
    #[inline(always)]
    pub fn take_blocks<const SAMPLES: usize>(
        &mut self,
        blocks: &mut Vec<Block>,
        start: usize,
    ) -> usize {
        /// So many blocks are written whether or not they exist, which saves most strips a branch.
        const AT_ONCE: usize = 4;
        if blocks.len() < start + STRIPS * STRIP_BLOCKS {
            blocks.resize(start + STRIPS * STRIP_BLOCKS, Block::default());
        }
        let (blocks, mut count) = (&mut blocks[start..], 0);
        for strip in &self.strips[..std::mem::take(&mut self.count)] {
            let mut live = strip.live;
            for room in blocks[count..][..STRIP_BLOCKS].as_chunks_mut::<AT_ONCE>().0 {
                for block in room {
                    let number = live.trailing_zeros() as usize % STRIP_BLOCKS;
                    let samples = strip.blocks.0[..SAMPLES].iter().rev();
                    *block = Block {
                        primitive: strip.primitive,
                        place: PLACES[usize::from(strip.first_position.wrapping_add(number as u8))],
                        coverage: samples
                            .fold(0, |all, blocks| all << 16 | Coverage::from(blocks[number])),
                    };
                    live &= live.wrapping_sub(1);
                }
                if live == 0 {
                    break;
                }
            }
            count += strip.live.count_ones() as usize;
        }
        count
    }
}

/// Puts the blocks of a stamp that have any sample into `blocks` from `start` on, and gives their number.
/// The tile, or the slice of one, has so many rows.
#[inline(always)]
pub fn stamp_blocks<const SAMPLES: usize>(
    stamp: &Stamp,
    primitive: u32,
    rows: u32,
    blocks: &mut Vec<Block>,
    start: usize,
) -> usize {
    const MOST: usize = 2 * Stamp::row_pairs(1);
    if blocks.len() < start + MOST {
        blocks.resize(start + STRIPS * STRIP_BLOCKS, Block::default());
    }
    let (room, mut count, [x, y]) = (&mut blocks[start..][..MOST], 0, stamp.corner);
    let (column, shift) = (x >> BLOCK_WIDTH.ilog2(), x as usize % BLOCK_WIDTH);
    // The bits of a row that are in the left block, and those that have gone on to the right one.
    let in_left = Coverage::from(u8::MAX << shift) * (Coverage::MAX / 0xff);
    let is_inside = |column: i32| Coverage::from((column as usize) < BLOCKS_ACROSS);
    let masks = [
        in_left * is_inside(column),
        !in_left * is_inside(column + 1),
    ];
    let pairs = stamp.samples.as_chunks::<SAMPLES>().0;
    for (pair, samples) in (0..).zip(&pairs[..Stamp::row_pairs(SAMPLES)]) {
        let all = (samples.iter().rev()).fold(0, |all, &bits| all << 16 | Coverage::from(bits));
        let all = std::hint::select_unpredictable(((y + 2 * pair) as u32) < rows, all, 0);
        let first = (((y >> 1) + pair) * BLOCKS_ACROSS as i32 + column) as u8;
        for (side, moved) in [(0, all << shift), (1, all >> (BLOCK_WIDTH - shift))] {
            let coverage = moved & masks[usize::from(side)];
            room[count % MOST] = Block {
                primitive,
                place: PLACES[usize::from(first.wrapping_add(side))],
                coverage,
            };
            count += usize::from(coverage != 0);
        }
    }
    count
}

/// An outline in pixels: x from the tile's corner, and y from the target's.
struct Edges {
    x: [f64; 4],
    y: [f64; 4],
    /// Of the edge from each corner to the next.
    slopes: [f64; 4],
    /// The first column and row, the last column, and the row after the last.
    scissor: [f64; 4],
}

impl Edges {
    /// Narrows a range of rows to about those in which the outline meets the scissor's columns.
    /// An empty range is all zeros.
    #[inline(always)]
    fn rows_within_scissor(&self, rows: [i32; 2]) -> [i32; 2] {
        let ([left, _, right, _], [mut top, mut bottom]) = (self.scissor, rows.map(f64::from));
        // The first two edges are on the left. A pixel to spare on each side covers all rounding.
        let sides = [(right + 2.0, 1.0), (left - 1.0, -1.0)];
        for (edge, &slope) in self.slopes.iter().enumerate() {
            let (column, outward) = sides[edge / 2];
            let crossing = self.y[edge] + (column - self.x[edge]) / slope;
            // An edge that is level, upright or of no length sets no limit.
            let drift = if slope.is_finite() {
                slope * outward
            } else {
                0.0
            };
            if drift > 0.0 && crossing + 2.0 < bottom {
                bottom = crossing + 2.0;
            }
            if drift < 0.0 && crossing - 1.0 > top {
                top = crossing - 1.0;
            }
        }
        match top < bottom {
            true => [top as i32, bottom as i32],
            false => [0; 2],
        }
    }

    /// Where rows cross the two edges that meet at a side corner, plus `shift`.
    #[inline(always)]
    fn crossing<S: Simd>(
        &self,
        simd: S,
        y: f64x8<S>,
        [corner, upper, lower]: [usize; 3],
        shift: f64,
    ) -> f64x8<S> {
        let below = y - self.y[corner];
        let (upper, lower) = (
            f64x8::splat(simd, self.slopes[upper]),
            f64x8::splat(simd, self.slopes[lower]),
        );
        // A level edge has no finite slope, but no row inside the outline selects it.
        below * below.simd_lt(0.0).select(upper, lower) + (self.x[corner] + shift)
    }

    /// The coverage at one sample of the blocks from `row` down.
    #[inline(always)]
    fn strip<S: Simd>(&self, simd: S, row: i32, sample: [i32; 2]) -> u16x32<S> {
        let [across, down] = sample.map(|at| f64::from(at) / f64::from(SUBPIXELS));
        let [left, top, right, bottom] = self.scissor;
        let y = f64x8::from_fn(simd, |lane| lane as f64 + down) + f64::from(row);
        let first = self
            .crossing(simd, y, [1, 0, 1], 0.5 - across - NUDGE)
            .max(left)
            + ROUNDER;
        let last = self
            .crossing(simd, y, [3, 3, 2], -0.5 - across - NUDGE)
            .min(right)
            + ROUNDER;
        let between = y.simd_ge(f64x8::splat(simd, self.y[0]).max(top))
            & y.simd_lt(f64x8::splat(simd, self.y[2]).min(bottom));
        let span = (u64x8::splat(simd, 2) << (last.to_bits() & 63))
            - (u64x8::splat(simd, 1) << (first.to_bits() & 63));
        let rows: u64x8<S> = (between & first.simd_le(last)).select(span, u64x8::splat(simd, 0));
        let zip_row_pairs = u8x16::from_fn(simd, |byte| (byte / 2 + byte % 2 * 8) as u8);
        rows.swizzle_dyn_within_blocks(u8x64::block_splat(zip_row_pairs))
            .bitcast()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use fearless_simd::{Level, dispatch};

    use super::*;
    use crate::raster::tests::{Random, contains, cross};

    fn check<const SAMPLES: usize>(corners: [[i32; 2]; 3]) {
        let (origin, scissor) = ([64, 128], Rect::new(65, 129, 63, 62));
        let mut expected = BTreeMap::new();
        for (position, bit) in (0..=255).flat_map(|at| (0..16 * SAMPLES).map(move |bit| (at, bit)))
        {
            let [x, y] = [BlockPlace::of(position).x, BlockPlace::of(position).y].map(u32::from);
            let [x, y] = [64 + x + bit as u32 % 8, 128 + y + bit as u32 / 8 % 2];
            let [across, down] = sample_positions(SAMPLES)[bit / 16];
            let point = [x as i32 * SUBPIXELS + across, y as i32 * SUBPIXELS + down];
            if contains(corners, point) && !Rect::new(x, y, 1, 1).intersect(scissor).is_empty() {
                *expected.entry(position).or_insert(0) |= 1 << bit;
            }
        }
        let mut sorted = corners;
        sorted.sort_by_key(|corner| corner[1]);
        let [top, middle, bottom] = sorted.map(|corner| corner.map(|at| at as f32));
        let outline = Outline::new(top, [middle, top], bottom);
        for level in [Level::new(), Level::baseline()] {
            let (mut strips, mut blocks) = (Strips::default(), Vec::new());
            dispatch!(level, simd => strips.scan::<_, SAMPLES>(simd, &outline, 0, origin, scissor));
            let count = strips.take_blocks::<SAMPLES>(&mut blocks, 0);
            let found: BTreeMap<_, _> = blocks[..count]
                .iter()
                .map(|it| (it.place.position, it.coverage))
                .collect();
            assert_eq!(found, expected, "{corners:?}");
        }
    }

    #[test]
    fn a_sliver_keeps_every_sample_where_it_enters_and_leaves_a_tile() {
        let mut random = Random(2);
        for _ in 0..60 {
            let near = [96, 160].map(|at| at * SUBPIXELS + random.within(48 * SUBPIXELS));
            let reach = [(); 2].map(|()| random.within(300 * SUBPIXELS));
            let [a, b] = [-1, 1].map(|side| [0, 1].map(|axis| near[axis] + side * reach[axis]));
            let beside = b.map(|at| at + random.within(3 * SUBPIXELS));
            if cross(a, b, beside) != 0 {
                check::<1>([a, b, beside]);
                check::<4>([a, b, beside]);
            }
        }
    }

    #[test]
    fn coverage_follows_the_top_left_rule_exactly() {
        let mut random = Random(1);
        // Coarse grids put many samples exactly on edges, and far corners test the precision.
        for (range, grid) in [
            (8, 128),
            (80, 128),
            (300, 32),
            (9000, 1),
            (60_000, 128),
            (1 << 22, 1),
        ] {
            for _ in 0..40 {
                let centre = [96 * SUBPIXELS + 128, 160 * SUBPIXELS + 128];
                let [a, b] = [(); 2].map(|()| centre.map(|at| at + random.within(range) * grid));
                let through_centre = [0, 1].map(|axis| 2 * centre[axis] - a[axis]);
                if cross(a, b, through_centre) != 0 {
                    check::<1>([a, b, through_centre]);
                    check::<4>([a, through_centre, b]);
                }
            }
        }
    }
}
