//! Atomics. Lanes go in ascending order, so a batch's own result is fixed; between batches, either
//! the operations commute or the batches take turns.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::deferred::Update;
use super::{Batch, Chunks, Routine};
use crate::lane::{CHUNK_LANES, Memory, Op};

/// How an atomic combines a word with its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    /// `IAdd`, `FAdd`, a minimum, a maximum or a bitwise operation.
    Apply(Op),
    /// The operand.
    Exchange,
    /// The operand, if the word equals the extra value.
    CompareExchange,
    /// The operand's bits where the extra value has ones.
    StoreBits,
}

impl AtomicOp {
    /// Whether a series of them gives one result in any order.
    pub(in crate::lane) fn commutes(self) -> bool {
        use Op::*;
        matches!(
            self,
            Self::Apply(IAdd | IMin | IMax | UMin | UMax | And | Or | Xor)
        )
    }

    pub(super) fn apply_atomically(self, word: &AtomicU32, operand: u32, extra: u32) {
        let changed = |old| Some(self.apply(old, operand, extra)).filter(|&new| new != old);
        match self {
            Self::Apply(Op::IAdd) => _ = word.fetch_add(operand, Relaxed),
            _ => _ = word.fetch_update(Relaxed, Relaxed, changed),
        }
    }

    /// What it makes of a word.
    #[inline(always)]
    pub fn apply(self, word: u32, operand: u32, extra: u32) -> u32 {
        match self {
            Self::Apply(Op::IAdd) => word.wrapping_add(operand),
            Self::Apply(op) => op.evaluate([word, operand, 0]),
            Self::CompareExchange if word != extra => word,
            Self::Exchange | Self::CompareExchange => operand,
            Self::StoreBits => Op::Select.evaluate([extra, operand, word]),
        }
    }
}

/// How the updates of other threads meet those of this one.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::lane) enum Contention {
    /// No other thread can reach the memory.
    None,
    /// Other threads update it too, each when its turn has come.
    InTurn,
    /// Other threads update it at any time.
    Concurrent,
    /// The same, and the program cannot tell when its own updates take effect.
    Unobserved,
}

/// The routine behind [`Builder::atomic`](crate::lane::Builder::atomic).
pub(in crate::lane) struct Atomic {
    pub memory: Memory,
    pub op: AtomicOp,
    pub contention: Contention,
    pub returns: bool,
}

impl Atomic {
    #[inline(always)]
    fn run_alone(&self, batch: &mut Batch<'_, '_>, op: AtomicOp) {
        let words = batch.memory(self.memory);
        for chunk in batch.chunks() {
            let (address, operand, extra) = (
                batch.argument(0, chunk),
                batch.argument(1, chunk),
                batch.argument(2, chunk),
            );
            let mut old = [0; CHUNK_LANES];
            let mut update = |lane: usize| {
                if let Some(word) = words.writable(address[lane]) {
                    old[lane] = word.load(Relaxed);
                    word.store(op.apply(old[lane], operand[lane], extra[lane]), Relaxed);
                }
            };
            match batch.lanes(chunk) {
                Chunks(0xffff) => (0..CHUNK_LANES).for_each(update),
                lanes => lanes.for_each(|lane| update(lane % CHUNK_LANES)),
            }
            if self.returns {
                batch.set_result(0, chunk, old);
            }
        }
    }

    fn defer(&self, batch: &mut Batch<'_, '_>) {
        let Self { memory, op, .. } = *self;
        for chunk in batch.chunks() {
            let (addresses, operands, extras) = (
                batch.argument(0, chunk),
                batch.argument(1, chunk),
                batch.argument(2, chunk),
            );
            for lane in batch.lanes(chunk).map(|lane| lane % CHUNK_LANES) {
                let update = Update {
                    memory,
                    address: addresses[lane],
                    op,
                    operand: operands[lane],
                    extra: extras[lane],
                };
                batch.deferred.add(update, batch.memories);
            }
        }
    }
}

impl Routine for Atomic {
    fn run(&self, batch: &mut Batch<'_, '_>) {
        match self.contention {
            Contention::None => {}
            Contention::InTurn => batch.host.take_turn(),
            Contention::Unobserved => return self.defer(batch),
            Contention::Concurrent => {
                self.defer(batch);
                return batch.deferred.flush(batch.memories);
            }
        }
        match self.op {
            // By far the most common, so it gets a loop of its own.
            AtomicOp::Apply(Op::IAdd) => self.run_alone(batch, AtomicOp::Apply(Op::IAdd)),
            op => self.run_alone(batch, op),
        }
    }
}
