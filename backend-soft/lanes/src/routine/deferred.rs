//! Atomic updates that commute, and so may wait.
//!
//! When threads update the same few words, nearly all their time goes to passing cache lines to and
//! fro, so each thread first combines its own updates. What is left is sorted by stripe of memory,
//! and applied under that stripe's lock: a CPU's atomic instruction costs several plain updates.

use parking_lot::{Mutex, MutexGuard};

use super::atomic_op::{AtomicOp, specialize};
use crate::memory::{Memory, Reach};

/// How many words can have a combined update waiting: the bins of a large histogram.
const SLOTS: usize = 4096;
/// Past this much waste the words are evidently all different, and combining only takes time.
const MOST_WASTE: u32 = 256;
/// So then the updates of this many chunks skip it.
const UNCOMBINED_CHUNKS: u32 = 4096;

const STRIPES: usize = 16;
const STRIPE_BYTES: usize = 64 << 10;
/// The updates of a stripe are applied when this many wait.
const LOG_LENGTH: usize = 1024;

#[repr(align(128))]
struct Lock(Mutex<()>);

impl Lock {
    /// A stripe is held for a few microseconds, which is less than it takes to sleep and wake.
    fn acquire(&self) -> MutexGuard<'_, ()> {
        const SPINS_BEFORE_SLEEPING: u32 = 8192;
        for _ in 0..SPINS_BEFORE_SLEEPING {
            if let Some(guard) = self.0.try_lock() {
                return guard;
            }
            std::hint::spin_loop();
        }
        self.0.lock()
    }
}

/// A word's stripe follows from its place in the process, so two bindings of a buffer agree on it.
static LOCKS: [Lock; STRIPES] = [const { Lock(Mutex::new(())) }; STRIPES];

/// An operand for one word.
#[derive(Clone, Copy)]
pub(super) struct Update {
    pub memory: Memory,
    pub address: u32,
    pub operand: u32,
}

/// Updates of one operation.
#[derive(Default)]
pub(crate) struct Deferred {
    op: Option<AtomicOp>,
    /// By a hash of the address. It is empty until a program needs it.
    slots: Vec<Option<Update>>,
    filled: Vec<usize>,
    /// Up for each update that pushed another out, and down for each that was combined.
    waste: u32,
    logs: [Vec<Update>; STRIPES],
}

impl Deferred {
    /// Prepares for the updates of a chunk, and tells whether to [`combine`](Self::combine) them.
    #[inline(always)]
    pub(super) fn begin_chunk(&mut self, op: AtomicOp, memories: Reach<'_>) -> bool {
        if self.op != Some(op) {
            self.flush(memories);
            self.slots.resize(SLOTS, None);
            self.op = Some(op);
        }
        let combines = self.waste < MOST_WASTE;
        if !combines {
            self.waste = (self.waste + 1) % (MOST_WASTE + UNCOMBINED_CHUNKS);
        }
        combines
    }

    /// Combines an update with the one that waits for its word, or takes the place of another.
    #[inline(always)]
    pub(super) fn combine(&mut self, op: AtomicOp, update: Update, memories: Reach<'_>) {
        let index = (update.address as usize + update.memory.index() * 1021) % SLOTS;
        match &mut self.slots[index] {
            Some(waiting)
                if (waiting.memory, waiting.address) == (update.memory, update.address) =>
            {
                waiting.operand = op.apply(waiting.operand, update.operand, 0);
                self.waste = self.waste.saturating_sub(4);
            }
            Some(waiting) => {
                let earlier = std::mem::replace(waiting, update);
                self.log(earlier, memories);
                self.waste += 1;
            }
            empty => {
                *empty = Some(update);
                self.filled.push(index);
            }
        }
    }

    /// Lines an update up as it is.
    #[inline(always)]
    pub(super) fn log(&mut self, update: Update, memories: Reach<'_>) {
        let place = memories
            .get(update.memory)
            .address()
            .wrapping_add(4 * update.address as usize);
        let stripe = place / STRIPE_BYTES % STRIPES;
        self.logs[stripe].push(update);
        if self.logs[stripe].len() == LOG_LENGTH {
            self.apply_log(stripe, memories);
        }
    }

    #[inline(never)]
    fn apply_log(&mut self, stripe: usize, memories: Reach<'_>) {
        let (Some(op), lock) = (self.op, &LOCKS[stripe]) else {
            return;
        };
        let _held = lock.acquire();
        specialize!(op => for update in self.logs[stripe].drain(..) {
            let words = memories.get(update.memory);
            op.apply_alone(words, update.address, update.operand, 0);
        });
    }

    /// Applies every update that waits.
    pub(crate) fn flush(&mut self, memories: Reach<'_>) {
        if self.op.is_none() {
            return;
        }
        while let Some(index) = self.filled.pop() {
            if let Some(update) = self.slots[index].take() {
                self.log(update, memories);
            }
        }
        for stripe in 0..STRIPES {
            if !self.logs[stripe].is_empty() {
                self.apply_log(stripe, memories);
            }
        }
        (self.op, self.waste) = (None, 0);
    }
}
