//! Bins: which primitives of a packet may touch a tile.
//!
//! Each row and each column of tiles has a set of primitives, one bit for each. A tile's primitives
//! are those in both its row and its column. So they come out in order with no sorting, and memory
//! does not grow with the area that they cover.

use super::primitive::{Rect, TILE};

/// The first and last column of tiles that a primitive touches, then its first and last row.
#[derive(Clone, Copy, Debug)]
pub struct TileSpan([u16; 4]);

impl TileSpan {
    #[inline(always)]
    pub fn of(pixels: Rect) -> Self {
        let edges = [pixels.left, pixels.right - 1, pixels.top, pixels.bottom - 1];
        Self(edges.map(|pixel| (pixel as u32 / TILE) as u16))
    }
}

/// The sets of all columns, then those of all rows.
#[derive(Debug, Default)]
pub struct Bins {
    /// The words of each set, one set after another.
    members: Vec<u64>,
    /// For each set, one bit for each of its words that is not zero.
    summaries: Vec<u64>,
    words: usize,
    columns: usize,
}

impl Bins {
    /// Sorts primitives into a grid of `columns` by `rows` tiles.
    pub fn fill(&mut self, spans: &[TileSpan], [columns, rows]: [usize; 2]) {
        self.words = spans.len().div_ceil(64);
        self.columns = columns;
        self.members.clear();
        self.members.resize((columns + rows) * self.words, 0);
        for (index, span) in spans.iter().enumerate() {
            let [left, right, top, bottom] = span.0.map(usize::from);
            let mut insert = |first: usize, last: usize| {
                let mut mark =
                    |set| self.members[set * self.words + index / 64] |= 1 << (index % 64);
                // Marking both ends first leaves no loop to mispredict for a small primitive.
                mark(first);
                mark(last);
                (first + 1..last).for_each(mark);
            };
            insert(left, right);
            insert(columns + top, columns + bottom);
        }
        self.summaries.clear();
        let sets = self.members.chunks(self.words.max(1));
        self.summaries
            .extend(sets.flat_map(|set| set.chunks(64)).map(|words| {
                words
                    .iter()
                    .rev()
                    .fold(0, |summary, &word| summary << 1 | u64::from(word != 0))
            }));
    }

    /// Replaces `found` with the primitives of one tile, in order.
    pub fn find(&self, [column, row]: [usize; 2], found: &mut Vec<u32>) {
        found.clear();
        let both = |sets: &[u64], length: usize, at: usize| {
            sets[column * length + at] & sets[(self.columns + row) * length + at]
        };
        let groups = self.words.div_ceil(64);
        for group in 0..groups {
            for word in set_bits(both(&self.summaries, groups, group)) {
                let word = group * 64 + word;
                let members = both(&self.members, self.words, word);
                found.extend(set_bits(members).map(|bit| (word * 64 + bit) as u32));
            }
        }
    }
}

/// The positions of the set bits, from the lowest up.
#[inline(always)]
pub fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    (0..bits.count_ones()).map(move |_| {
        let lowest = bits.trailing_zeros();
        bits &= bits - 1;
        lowest as usize
    })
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
        bins.fill(
            &rects.iter().copied().map(TileSpan::of).collect::<Vec<_>>(),
            [8, 4],
        );
        let mut found = Vec::new();
        for (column, row) in (0..32).map(|tile| (tile % 8, tile / 8)) {
            let tile = Rect::new(column * TILE, row * TILE, TILE, TILE);
            let touches = |&index: &u32| !rects[index as usize].intersect(tile).is_empty();
            bins.find([column as usize, row as usize], &mut found);
            assert_eq!(found, (0..5000).filter(touches).collect::<Vec<_>>());
        }
    }
}
