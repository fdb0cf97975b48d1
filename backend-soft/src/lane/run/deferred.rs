//! Atomic updates that wait for the end of a session.
//!
//! When threads update the same few words, nearly all their time goes to passing cache lines to and
//! fro. If the updates commute and the program cannot see them, each thread combines its own first.

use super::{AtomicOp, Words};
use crate::lane::Memory;

/// How many words can have an update waiting: the bins of a large histogram.
const SLOTS: usize = 4096;
/// Past this much waste the words are evidently all different, and waiting only makes them cold.
const MOST_WASTE: u32 = 256;
/// So then this many updates go straight to memory.
const DIRECT_UPDATES: u32 = 1 << 16;

/// An operand for one word.
#[derive(Clone, Copy)]
pub(super) struct Update {
    pub memory: Memory,
    pub address: u32,
    pub op: AtomicOp,
    pub operand: u32,
    pub extra: u32,
}

impl Update {
    fn commit(self, memories: &[Words<'_>]) {
        if let Some(word) = memories[self.memory.index()].writable(self.address) {
            self.op.apply_atomically(word, self.operand, self.extra);
        }
    }
}

#[derive(Default)]
pub(in crate::lane) struct Deferred {
    /// By a hash of the address. It is empty until a program needs it.
    slots: Vec<Option<Update>>,
    filled: Vec<usize>,
    /// Up for each update that pushed another out, and down for each that was combined.
    waste: u32,
}

impl Deferred {
    /// Combines an update with the one that waits for its word, or takes the place of another.
    #[inline(always)]
    pub(super) fn add(&mut self, update: Update, memories: &[Words<'_>]) {
        if self.waste >= MOST_WASTE {
            self.waste = (self.waste + 1) % (MOST_WASTE + DIRECT_UPDATES);
            return update.commit(memories);
        }
        if self.slots.is_empty() {
            self.slots.resize(SLOTS, None);
        }
        let index = (update.address as usize + update.memory.index() * 1021) % SLOTS;
        match &mut self.slots[index] {
            Some(waiting)
                if (waiting.memory, waiting.address) == (update.memory, update.address) =>
            {
                waiting.operand = update
                    .op
                    .apply(waiting.operand, update.operand, update.extra);
                waiting.extra |= update.extra;
                self.waste = self.waste.saturating_sub(4);
            }
            Some(waiting) => {
                std::mem::replace(waiting, update).commit(memories);
                self.waste += 1;
            }
            empty => {
                *empty = Some(update);
                self.filled.push(index);
            }
        }
    }

    /// Commits every update that waits.
    pub(super) fn flush(&mut self, memories: &[Words<'_>]) {
        self.waste = 0;
        for index in self.filled.drain(..) {
            self.slots[index]
                .take()
                .into_iter()
                .for_each(|update| update.commit(memories));
        }
    }
}
