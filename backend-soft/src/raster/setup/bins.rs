//! Bins: which primitives of a packet may touch a tile.
//!
//! Each row and each column of tiles has a set of primitives, one bit for each. A tile's primitives
//! are those in both its row and its column. So they come out in order with no sorting, and memory
//! does not grow with the area that they cover.

use fearless_simd::{prelude::*, u8x64};

use crate::raster::primitive::{Rect, TILE, set_bits};

/// The first and last column of tiles that a primitive touches, then its first and last row.
pub type TileSpan = [u8; 4];

/// The tiles that have any of these pixels.
pub fn tile_span(pixels: Rect) -> TileSpan {
    [pixels.left, pixels.right - 1, pixels.top, pixels.bottom - 1]
        .map(|pixel| (pixel as u32 / TILE) as u8)
}

/// The sets of all columns, then those of all rows.
#[derive(Debug, Default)]
pub struct Bins {
    /// The words of each set, one set after another.
    members: Vec<u64>,
    /// For each set, one bit for each of its words that is not zero.
    summaries: Vec<u64>,
    /// How many members each set has, and how many primitives there are.
    sizes: Vec<u32>,
    total: usize,
    words: usize,
    columns: usize,
}

impl Bins {
    /// Sorts primitives into a grid of `columns` by `rows` tiles.
    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, simd: S, spans: &[TileSpan], [columns, rows]: [usize; 2]) {
        let (words, groups) = (spans.len().div_ceil(64), spans.len().div_ceil(64 * 64));
        (self.words, self.columns) = (words, columns);
        self.members.resize((columns + rows) * words, 0);
        self.total = spans.len();
        self.sizes.clear();
        self.sizes.resize(columns + rows, 0);
        self.summaries.clear();
        self.summaries.resize((columns + rows) * groups, 0);
        for (word, spans) in spans.chunks(64).enumerate() {
            let (mut padded, present) = ([TileSpan::default(); 64], !0 >> (64 - spans.len()));
            padded[..spans.len()].copy_from_slice(spans);
            let [p, q, r, s]: [[u8; 64]; 4] = bytemuck::cast(padded);
            let early = u8x64::load_array(simd, p).deinterleave(q);
            let late = u8x64::load_array(simd, r).deinterleave(s);
            let ((left, top), (right, bottom)) =
                (early.0.deinterleave(late.0), early.1.deinterleave(late.1));
            for (first, last, sets) in [
                (left, right, 0..columns),
                (top, bottom, columns..columns + rows),
            ] {
                for (line, set) in sets.enumerate() {
                    // With AVX2, the compiler would combine two masks byte by byte.
                    let nearest = first.max(line as u8).min(last);
                    let members = nearest.simd_eq(line as u8).to_bitmask() & present;
                    self.members[set * words + word] = members;
                    self.sizes[set] += members.count_ones();
                    self.summaries[set * groups + word / 64] |=
                        u64::from(members != 0) << (word % 64);
                }
            }
        }
    }

    /// How many tiles the grid has.
    pub fn tiles(&self) -> usize {
        self.columns * (self.sizes.len() - self.columns)
    }

    /// Adds a `fraction` of about how many primitives each tile has, row by row, as if columns and
    /// rows were unrelated.
    pub fn add_loads(&self, loads: &mut [f32], fraction: f32) {
        let (columns, rows) = self.sizes.split_at(self.columns);
        for (loads, &row) in loads
            .chunks_mut(self.columns)
            .zip(rows)
            .filter(|(_, row)| **row > 0)
        {
            let part = fraction * row as f32 / self.total as f32;
            loads
                .iter_mut()
                .zip(columns)
                .for_each(|(load, &column)| *load += column as f32 * part);
        }
    }

    /// Calls `visit` with each primitive of one tile, in order.
    #[inline(always)]
    pub fn find(&self, [column, row]: [usize; 2], mut visit: impl FnMut(u32)) {
        let both = |sets: &[u64], length: usize, at: usize| {
            sets[column * length + at] & sets[(self.columns + row) * length + at]
        };
        let groups = self.words.div_ceil(64);
        for group in 0..groups {
            let members = |word: usize| both(&self.members, self.words, group * 64 + word);
            // Scattered primitives leave most words empty, which is better found without a branch.
            let mut words = 0;
            for word in set_bits(both(&self.summaries, groups, group)) {
                words |= u64::from(members(word) != 0) << word;
            }
            for word in set_bits(words) {
                for bit in set_bits(members(word)) {
                    visit(((group * 64 + word) * 64 + bit) as u32);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tile_gets_the_primitives_that_touch_it_in_order() {
        let rects: Vec<_> = (0..5000)
            .map(|i| Rect::new(i * 37 % 300, i * 91 % 200, 1 + i % 200, 1 + i % 7))
            .collect();
        let mut bins = Bins::default();
        let spans: Vec<_> = rects.iter().copied().map(tile_span).collect();
        fearless_simd::dispatch!(fearless_simd::Level::new(), simd => bins.fill(simd, &spans, [8, 4]));
        for (column, row) in (0..32).map(|tile| (tile % 8, tile / 8)) {
            let tile = Rect::new(column * TILE, row * TILE, TILE, TILE);
            let touches = |&index: &u32| !rects[index as usize].intersect(tile).is_empty();
            let mut found = Vec::new();
            bins.find([column as usize, row as usize], |primitive| {
                found.push(primitive)
            });
            assert_eq!(found, (0..5000).filter(touches).collect::<Vec<_>>());
        }
    }
}
