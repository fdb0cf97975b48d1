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

use fearless_simd::{f64x8, prelude::*, u8x16, u8x64, u16x32, u64x8};

use super::bins::set_bits;
use super::primitive::{Outline, Rect, SUBPIXELS, TILE, sample_positions};

/// A block is 8 by 2 pixels: the four quads of a chunk of lanes.
pub const BLOCK_WIDTH: usize = 8;
/// The blocks in a row of a tile.
pub const BLOCKS_ACROSS: usize = TILE as usize / BLOCK_WIDTH;
/// The blocks in a tile. They are numbered row by row, so a `u8` holds any position.
pub const BLOCKS: usize = BLOCKS_ACROSS * TILE as usize / 2;

/// The samples of a block: bit `sample * 16 + y * 8 + x`.
pub type Coverage = u64;

const NUDGE: f64 = 1.0 / (1u64 << 33) as f64;
/// Adding this rounds a small number to an integer, which lands in the lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// The pixel at the corner of a block, from the corner of its tile.
#[inline(always)]
pub const fn block_corner(position: u8) -> [u32; 2] {
    let position = position as usize;
    [
        (position % BLOCKS_ACROSS * BLOCK_WIDTH) as u32,
        (position / BLOCKS_ACROSS * 2) as u32,
    ]
}

/// One chain of an outline: two edges that meet at a corner. Units are pixels, from the tile.
#[derive(Clone, Copy)]
struct Chain {
    corner: [f64; 2],
    slopes: [f64; 2],
}

impl Chain {
    #[inline(always)]
    fn crossing<S: Simd>(&self, simd: S, y: f64x8<S>, shift: f64) -> f64x8<S> {
        let below = y - self.corner[1];
        let [upper, lower] = self.slopes.map(|slope| f64x8::splat(simd, slope));
        // A level edge has no finite slope, but no row inside the outline selects it.
        below * below.simd_lt(0.0).select(upper, lower) + (self.corner[0] + shift)
    }
}

/// An outline, made ready for the rows of one tile.
#[derive(Clone, Copy)]
pub struct Scan {
    chains: [Chain; 2],
    /// The first and the last column that may be covered.
    columns: [f64; 2],
    /// Samples are covered from the first height up to, but not at, the second.
    heights: [f64; 2],
    rows: [i32; 2],
}

impl Scan {
    /// `scissor` lies inside the tile whose corner is `origin`.
    #[inline(always)]
    pub fn new(outline: &Outline, origin: [i32; 2], scissor: Rect, samples: usize) -> Self {
        let pixels = |at: i32, axis: usize| {
            f64::from(at - origin[axis] * SUBPIXELS) * (1.0 / f64::from(SUBPIXELS))
        };
        let slope =
            |from: [i32; 2], to: [i32; 2]| f64::from(to[0] - from[0]) / f64::from(to[1] - from[1]);
        let chain = |corner: [i32; 2]| Chain {
            corner: [pixels(corner[0], 0), pixels(corner[1], 1)],
            slopes: [slope(outline.top, corner), slope(corner, outline.bottom)],
        };
        let bounds = outline.bounds(samples).intersect(scissor);
        Self {
            chains: [chain(outline.left), chain(outline.right)],
            columns: [scissor.left, scissor.right - 1].map(|x| f64::from(x - origin[0])),
            heights: [
                pixels(outline.top[1].max(scissor.top * SUBPIXELS), 1),
                pixels(outline.bottom[1].min(scissor.bottom * SUBPIXELS), 1),
            ],
            rows: [(bounds.top - origin[1]) & !1, bounds.bottom - origin[1]],
        }
    }

    /// Calls `visit` with the position and the coverage of each block that has any, row by row.
    #[inline(always)]
    pub fn for_each_block<S: Simd, const SAMPLES: usize>(
        &self,
        simd: S,
        mut visit: impl FnMut(u8, Coverage),
    ) {
        let mut row = self.rows[0];
        while row < self.rows[1] {
            let mut blocks = [[0; 32]; SAMPLES];
            let mut any = u16x32::splat(simd, 0);
            for (blocks, &sample) in blocks.iter_mut().zip(sample_positions(SAMPLES)) {
                let covered = self.eight_rows(simd, row, sample);
                any |= covered;
                *blocks = covered.to_array();
            }
            for block in set_bits(any.simd_ne(0).to_bitmask()) {
                let mut coverage = 0;
                for (sample, blocks) in blocks.iter().enumerate() {
                    coverage |= Coverage::from(blocks[block % 32]) << (16 * sample);
                }
                visit((row as usize / 2 * BLOCKS_ACROSS + block) as u8, coverage);
            }
            row += 8;
        }
    }

    /// The coverage at one sample of the 32 blocks from `row` down.
    #[inline(always)]
    fn eight_rows<S: Simd>(&self, simd: S, row: i32, sample: [i32; 2]) -> u16x32<S> {
        let [across, down] = sample.map(|at| f64::from(at) / f64::from(SUBPIXELS));
        let y = f64x8::from_fn(simd, |lane| lane as f64 + down) + f64::from(row);
        let enter = self.chains[0].crossing(simd, y, 0.5 - across - NUDGE);
        let leave = self.chains[1].crossing(simd, y, -0.5 - across - NUDGE);
        let first = enter.max(self.columns[0]) + ROUNDER;
        let last = leave.min(self.columns[1]) + ROUNDER;
        let inside = first.simd_le(last) & y.simd_ge(self.heights[0]) & y.simd_lt(self.heights[1]);
        let span = (u64x8::splat(simd, 2) << (last.to_bits() & 63))
            - (u64x8::splat(simd, 1) << (first.to_bits() & 63));
        let rows: u64x8<S> = inside.select(span, u64x8::splat(simd, 0));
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
    use crate::raster::primitive::cross;
    use crate::raster::tests::{Random, contains};

    fn check<const SAMPLES: usize>(corners: [[i32; 2]; 3]) {
        let (origin, scissor) = ([64, 128], Rect::new(65, 129, 63, 62));
        let mut expected = BTreeMap::new();
        for (position, bit) in (0..=255).flat_map(|at| (0..16 * SAMPLES).map(move |bit| (at, bit)))
        {
            let [x, y] = block_corner(position);
            let [x, y] = [64 + x + bit as u32 % 8, 128 + y + bit as u32 / 8 % 2];
            let [across, down] = sample_positions(SAMPLES)[bit / 16];
            let point = [x as i32 * SUBPIXELS + across, y as i32 * SUBPIXELS + down];
            if contains(corners, point) && !Rect::new(x, y, 1, 1).intersect(scissor).is_empty() {
                *expected.entry(position).or_insert(0) |= 1 << bit;
            }
        }
        let scan = Scan::new(&Outline::triangle(corners), origin, scissor, SAMPLES);
        for level in [Level::new(), Level::baseline()] {
            let mut found = BTreeMap::new();
            dispatch!(level, simd => scan.for_each_block::<_, SAMPLES>(simd, |position, coverage| {
                found.insert(position, coverage);
            }));
            assert_eq!(found, expected, "{corners:?}");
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
