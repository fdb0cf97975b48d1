//! The objects that a recording has used, as one bit for each id.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use crate::backend::ObjectId;

const WORD_BITS: usize = u64::BITS as usize;

/// The registry's end of a [`Tracker`].
///
/// A bit is set through a handle, and read when the last handle is dropped. The handles' reference
/// count orders the two, so the words need no ordering of their own.
#[derive(Clone, Default)]
pub(super) struct IdSet(Arc<[AtomicU64]>);

impl IdSet {
    pub fn contains(&self, id: ObjectId) -> bool {
        let word = self.0.get(id.index() / WORD_BITS);
        word.is_some_and(|word| word.load(Relaxed) & bit(id) != 0)
    }
}

fn bit(id: ObjectId) -> u64 {
    1 << (id.index() % WORD_BITS)
}

/// A recording's end of the set. It is the only writer, so a use costs no atomic exchange.
#[derive(Default)]
pub(crate) struct Tracker(IdSet);

impl Tracker {
    /// The ids in the set, in rising order.
    pub fn ids(&self) -> Vec<ObjectId> {
        let mut ids = Vec::new();
        for (first, word) in (0..).step_by(WORD_BITS).zip(self.words()) {
            let mut bits = word.load(Relaxed);
            while bits != 0 {
                ids.push(ObjectId(first + bits.trailing_zeros()));
                bits &= bits - 1;
            }
        }
        ids
    }

    /// Adds an id, or tells that there is no room for it.
    #[inline(always)]
    pub(super) fn insert(&mut self, id: ObjectId) -> bool {
        let word = self.words().get(id.index() / WORD_BITS);
        word.map(|word| word.store(word.load(Relaxed) | bit(id), Relaxed))
            .is_some()
    }

    /// Empties the set, with room for `ids` ids, and gives the other end.
    pub(super) fn restart(&mut self, ids: usize) -> IdSet {
        self.words().iter().for_each(|word| word.store(0, Relaxed));
        // Never empty, since empty sets may share an address.
        if self.words().len() * WORD_BITS <= ids {
            return self.grow(ids);
        }
        self.0.clone()
    }

    /// Moves the set to room for twice `ids` ids, and gives the new other end.
    pub(super) fn grow(&mut self, ids: usize) -> IdSet {
        let word = |at| {
            self.words()
                .get(at)
                .map_or(0, |word: &AtomicU64| word.load(Relaxed))
        };
        let words = (0..=2 * ids / WORD_BITS).map(word).map(AtomicU64::new);
        self.0 = IdSet(words.collect());
        self.0.clone()
    }

    /// Whether `set` is its other end.
    pub(super) fn writes(&self, set: &IdSet) -> bool {
        Arc::ptr_eq(&self.0.0, &set.0)
    }

    #[inline(always)]
    fn words(&self) -> &[AtomicU64] {
        &self.0.0
    }
}
