//! The random tree that a case grows from.
//!
//! Each node decides one thing, such as a statement, an operator or a setting, and its parts decide
//! what is inside that thing. Any tree makes a valid case, so proptest shrinks a case by pruning
//! its tree, and what a pruned node decided falls back to something plain.

use std::ops::RangeInclusive;

use proptest::{collection::vec, option, prelude::*};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How many parts the root may have, most of which it does.
const ROOT_PARTS: usize = 10;

/// The most parts of a node, from the deepest level up.
const PARTS_BY_LEVEL: [usize; 4] = [2, 3, 3, 4];

#[derive(Clone, Debug)]
pub(super) struct Gene {
    seed: u64,
    parts: Vec<Gene>,
}

impl Gene {
    pub fn strategy() -> BoxedStrategy<Self> {
        let node = |parts: BoxedStrategy<Vec<Self>>| {
            let pair = (any::<u64>().no_shrink(), parts);
            pair.prop_map(|(seed, parts)| Self { seed, parts }).boxed()
        };
        let leaf = node(Just(Vec::new()).boxed());
        let part = PARTS_BY_LEVEL
            .iter()
            .fold(leaf, |part, &most| node(vec(part, 0..=most).boxed()));
        let parts = vec(option::weighted(0.8, part), ROOT_PARTS);
        node(
            parts
                .prop_map(|parts| parts.into_iter().flatten().collect())
                .boxed(),
        )
    }

    pub fn dice(&self) -> Dice<'_> {
        Dice {
            state: self.seed,
            parts: self.parts.iter(),
        }
    }
}

/// The decisions of one node, and its parts that are not yet used.
pub(super) struct Dice<'a> {
    state: u64,
    parts: std::slice::Iter<'a, Gene>,
}

impl<'a> Dice<'a> {
    pub fn bits(&mut self) -> u64 {
        self.state = xxh3_64_with_seed(b"roll", self.state);
        self.state
    }

    pub fn range(&mut self, range: RangeInclusive<u32>) -> u32 {
        range.start() + (self.bits() % u64::from(range.end() - range.start() + 1)) as u32
    }

    /// A whole number of steps, where there are `steps` in 1.
    pub fn fraction(&mut self, range: RangeInclusive<i32>, steps: u32) -> f32 {
        let offset = self.range(0..=range.end().abs_diff(*range.start()));
        range.start().wrapping_add_unsigned(offset) as f32 / steps as f32
    }

    pub fn one_in(&mut self, outcomes: u32) -> bool {
        self.range(1..=outcomes) == 1
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.bits() as usize % choices.len()].clone()
    }

    /// One of the words of a text.
    pub fn word<'t>(&mut self, words: &'t str) -> &'t str {
        self.pick(&words.split_whitespace().collect::<Vec<_>>())
    }

    pub fn next_part(&mut self) -> Option<Self> {
        self.parts.next().map(Gene::dice)
    }

    pub fn parts_left(&self) -> usize {
        self.parts.len()
    }

    /// Dice with no parts, whose rolls leave this node's later ones as they are.
    pub fn aside(&mut self) -> Self {
        Self {
            state: !self.bits(),
            parts: [].iter(),
        }
    }
}
