//! How the tiles of a wave are handed to threads. No result depends on it.
//!
//! Most go in shares of a few side by side, down one band of columns and then down another that does
//! not touch it. A CPU fetches ahead along a row: that helps if the next tile is the same thread's,
//! but if another is drawing it they fight over its memory, and blending takes half as long again.
//!
//! A tile that may hold too much of the work for one thread goes first, cut into slices.

use std::ops::Range;

use super::primitive::TILE;

const SHARES_PER_THREAD: usize = 24;
/// The most columns in a band.
const WIDEST: usize = 8;
const SLICES: u32 = 4;
/// With light shaders, a tile with fewer primitives than this is done before help could come.
const CROWDED: f32 = 128.0;

/// Some rows of pixels of one tile.
#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    /// The tile's column and row.
    pub tile: [usize; 2],
    pub rows: Range<u32>,
}

/// The shares of a grid of tiles.
pub struct Shares {
    columns: usize,
    rows: usize,
    /// The columns in a band.
    width: usize,
    /// The numbers of the tiles that are sliced, in order.
    sliced: Vec<usize>,
    /// How many threads the work is worth.
    pub threads: usize,
}

impl Shares {
    /// Whole tiles, in an order that does not depend on the threads.
    pub fn fixed([columns, rows]: [usize; 2]) -> Self {
        Self {
            columns,
            rows,
            width: 1,
            sliced: Vec::new(),
            threads: usize::MAX,
        }
    }

    /// The shares for so many threads, given about how many primitives each tile has, row by row, and
    /// whether all their shaders are light.
    pub fn balanced(grid: [usize; 2], threads: usize, loads: &[f32], light: bool) -> Self {
        const FEW_TILES: usize = 16;
        let total: f32 = loads.iter().sum();
        if threads == 1 || light && loads.len() <= FEW_TILES && total < CROWDED {
            return Self {
                width: WIDEST,
                threads: 1,
                ..Self::fixed(grid)
            };
        }
        let too_much = (total / (4 * threads) as f32).max(if light { CROWDED } else { 0.0 });
        Self {
            width: (loads.len() / (SHARES_PER_THREAD * threads)).clamp(1, WIDEST),
            sliced: (0..loads.len())
                .filter(|&tile| loads[tile] > too_much)
                .collect(),
            ..Self::fixed(grid)
        }
    }

    fn bands(&self) -> usize {
        self.columns.div_ceil(self.width)
    }

    pub fn count(&self) -> usize {
        self.sliced.len() * SLICES as usize + self.bands() * self.rows
    }

    /// What a share is made of.
    pub fn get(&self, share: usize) -> impl Iterator<Item = Slice> {
        let (tiles, rows) = match share.checked_sub(self.sliced.len() * SLICES as usize) {
            None => {
                let (tile, slice) = (self.sliced[share / SLICES as usize], share as u32 % SLICES);
                (
                    tile..tile + 1,
                    slice * TILE / SLICES..(slice + 1) * TILE / SLICES,
                )
            }
            Some(share) => {
                let (turn, even_bands) = (share / self.rows, self.bands().div_ceil(2));
                let first = (turn % even_bands * 2 + turn / even_bands) * self.width;
                let row_start = share % self.rows * self.columns;
                (
                    row_start + first..row_start + self.columns.min(first + self.width),
                    0..TILE,
                )
            }
        };
        let is_whole = rows == (0..TILE);
        let own = tiles.filter(move |tile| !is_whole || self.sliced.binary_search(tile).is_err());
        own.map(move |tile| Slice {
            tile: [tile % self.columns, tile / self.columns],
            rows: rows.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_of_each_tile_is_in_one_share_and_crowded_tiles_go_first() {
        for (columns, threads) in
            (2..70).flat_map(|columns| [2, 16].map(|threads| (columns, threads)))
        {
            let mut loads = vec![1.0; columns * 9];
            loads[columns + 1] = 1e4;
            let shares = Shares::balanced([columns, 9], threads, &loads, true);
            assert!(shares.get(0).eq([Slice {
                tile: [1, 1],
                rows: 0..16
            }]));
            let mut seen = vec![0; loads.len() * TILE as usize];
            for Slice {
                tile: [column, row],
                rows,
            } in (0..shares.count()).flat_map(|share| shares.get(share))
            {
                rows.for_each(|y| seen[(row * columns + column) * TILE as usize + y as usize] += 1);
            }
            assert!(seen.iter().all(|&count| count == 1));
        }
    }
}
