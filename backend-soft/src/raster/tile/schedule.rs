//! How the tiles of a scene are handed to threads. No result depends on it.
//!
//! Tiles go in tasks of a few side by side, down one band of columns and then down another that does
//! not touch it. A CPU fetches ahead along a row: that helps if the next tile is the same thread's,
//! but if another is drawing it they fight over its memory, and blending takes half as long again.
//!
//! So that the threads end together, the tasks with clearly more primitives go first. A tile that
//! may hold too much of the work is cut into slices, and so are the last tiles.

use std::cmp::Reverse;
use std::ops::Range;

use crate::raster::primitive::TILE;

const TASKS_PER_THREAD: usize = 24;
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

/// The tasks of a grid of tiles, in the order in which threads take them.
pub struct Schedule {
    columns: usize,
    list: Vec<Task>,
    /// How many threads the work is worth.
    pub threads: usize,
}

/// The same rows of some tiles side by side, which are numbered row by row.
struct Task {
    tiles: Range<usize>,
    rows: Range<u32>,
}

impl Task {
    fn whole(tiles: Range<usize>) -> Self {
        Self {
            tiles,
            rows: 0..TILE,
        }
    }

    fn cut(self, parts: u32) -> impl Iterator<Item = Self> {
        let height = self.rows.len() as u32 / parts;
        self.rows.step_by(height as usize).map(move |top| Self {
            tiles: self.tiles.clone(),
            rows: top..top + height,
        })
    }
}

/// The tiles of each row of each band, with the even bands first.
fn bands([columns, rows]: [usize; 2], width: usize) -> impl Iterator<Item = Range<usize>> {
    let firsts = [0, width]
        .into_iter()
        .flat_map(move |first| (first..columns).step_by(2 * width));
    firsts.flat_map(move |first| {
        (0..rows).map(move |row| row * columns + first..row * columns + columns.min(first + width))
    })
}

impl Schedule {
    /// Whole tiles, in an order that does not depend on the threads.
    pub fn fixed(grid: [usize; 2]) -> Self {
        Self::in_bands(grid, 1, usize::MAX)
    }

    fn in_bands(grid: [usize; 2], width: usize, threads: usize) -> Self {
        Self {
            columns: grid[0],
            list: bands(grid, width).map(Task::whole).collect(),
            threads,
        }
    }

    /// The tasks for so many threads, given about how many primitives each tile has, row by row, and
    /// whether all their shaders are light.
    pub fn balanced(grid: [usize; 2], threads: usize, loads: &[f32], light: bool) -> Self {
        const FEW_TILES: usize = 16;
        let total: f32 = loads.iter().sum();
        if threads == 1 || light && loads.len() <= FEW_TILES && total < CROWDED {
            return Self::in_bands(grid, WIDEST, 1);
        }
        let width = (loads.len() / (TASKS_PER_THREAD * threads)).clamp(1, WIDEST);
        let too_much = (total / (4 * threads) as f32).max(if light { CROWDED } else { 0.0 });
        let mut list = Vec::new();
        for tiles in bands(grid, width) {
            if loads[tiles.clone()].iter().sum::<f32>() <= too_much {
                list.push(Task::whole(tiles));
                continue;
            }
            for tile in tiles {
                let parts = if loads[tile] > too_much { SLICES } else { 1 };
                list.extend(Task::whole(tile..tile + 1).cut(parts));
            }
        }
        // Loads within a factor of two keep their order. A slice looks at all its tile's primitives.
        let load = |task: &Task| loads[task.tiles.clone()].iter().sum::<f32>();
        list.sort_by_cached_key(|task| Reverse((load(task) as u32).checked_ilog2()));
        let busy = list.partition_point(|task| load(task) >= 1.0);
        let last = busy.saturating_sub(threads / 2)..busy;
        let halves: Vec<_> = list
            .drain(last.clone())
            .flat_map(|task| task.cut(2))
            .collect();
        list.splice(last.start..last.start, halves);
        Self {
            columns: grid[0],
            list,
            threads,
        }
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    /// The slices of tiles that a task draws.
    pub fn get(&self, task: usize) -> impl Iterator<Item = Slice> {
        let Task { tiles, rows } = &self.list[task];
        tiles.clone().map(|tile| Slice {
            tile: [tile % self.columns, tile / self.columns],
            rows: rows.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_of_each_tile_is_in_one_task_and_crowded_tiles_go_first() {
        for (columns, threads) in
            (2..70).flat_map(|columns| [2, 16].map(|threads| (columns, threads)))
        {
            let mut loads = vec![1.0; columns * 9];
            loads[columns + 1] = 1e4;
            let tasks = Schedule::balanced([columns, 9], threads, &loads, true);
            assert!(tasks.get(0).eq([Slice {
                tile: [1, 1],
                rows: 0..16
            }]));
            let mut seen = vec![0; loads.len() * TILE as usize];
            for Slice {
                tile: [column, row],
                rows,
            } in (0..tasks.count()).flat_map(|task| tasks.get(task))
            {
                rows.for_each(|y| seen[(row * columns + column) * TILE as usize + y as usize] += 1);
            }
            assert!(seen.iter().all(|&count| count == 1));
        }
    }
}
