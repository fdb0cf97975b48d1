//! The constant vectors that generated code reads.

use rustc_hash::FxHashMap;

use crate::chunk::{Chunk, Line};

/// Vectors that are each kept once.
#[derive(Default)]
pub(super) struct Constants {
    pub lines: Vec<Line>,
    known: FxHashMap<Chunk, usize>,
}

impl Constants {
    /// Bytes from the first vector to this one, which is added if it is new.
    pub fn offset_of(&mut self, word_of_lane: impl Fn(u32) -> u32) -> i32 {
        let words = std::array::from_fn(|lane| word_of_lane(lane as u32));
        let index = *self.known.entry(words).or_insert_with(|| {
            self.lines.push(Line(words));
            self.lines.len() - 1
        });
        (index * size_of::<Line>()) as i32
    }
}
