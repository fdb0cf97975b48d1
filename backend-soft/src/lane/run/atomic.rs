//! Atomics. Lanes go in ascending order, so a batch's own result is fixed; between batches, either
//! the operations commute or the batches take turns.

use std::sync::atomic::Ordering::Relaxed;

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

#[derive(Clone, Copy, PartialEq)]
enum Contention {
    /// No other thread can reach the memory.
    None,
    /// Other threads update it too, each when its turn has come.
    InTurn,
    /// Other threads update it at any time.
    Concurrent,
}

/// The routine behind [`Builder::atomic`](crate::lane::Builder::atomic).
pub(in crate::lane) struct Atomic {
    memory: Memory,
    op: AtomicOp,
    contention: Contention,
    returns: bool,
}

impl Atomic {
    pub fn new(memory: Memory, op: AtomicOp, shared: bool, ordered: bool, returns: bool) -> Self {
        let contention = match (shared, ordered && op != AtomicOp::StoreBits) {
            (false, _) => Contention::None,
            (true, true) => Contention::InTurn,
            (true, false) => Contention::Concurrent,
        };
        Self {
            memory,
            op,
            contention,
            returns,
        }
    }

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

    /// A locked instruction is slow, so neighbours with one address are combined first.
    fn run_concurrently(&self, batch: &Batch<'_, '_>) {
        let (words, op) = (batch.memory(self.memory), self.op);
        let commit = |[address, operand, extra]: [u32; 3]| match (words.writable(address), op) {
            (Some(word), AtomicOp::Apply(Op::IAdd)) => _ = word.fetch_add(operand, Relaxed),
            (Some(word), _) => {
                let changed = |old| Some(op.apply(old, operand, extra)).filter(|&new| new != old);
                _ = word.fetch_update(Relaxed, Relaxed, changed);
            }
            (None, _) => {}
        };
        let mut pending: Option<[u32; 3]> = None;
        for chunk in batch.chunks() {
            let (addresses, operands, extras) = (
                batch.argument(0, chunk),
                batch.argument(1, chunk),
                batch.argument(2, chunk),
            );
            for lane in batch.lanes(chunk) {
                let next @ [address, operand, extra] =
                    [addresses[lane], operands[lane], extras[lane]];
                match &mut pending {
                    Some([at, sum, bits]) if *at == address => {
                        *sum = op.apply(*sum, operand, extra);
                        *bits |= extra;
                    }
                    _ => pending.replace(next).into_iter().for_each(commit),
                }
            }
        }
        pending.into_iter().for_each(commit);
    }
}

impl Routine for Atomic {
    fn run(&self, batch: &mut Batch<'_, '_>) {
        if self.contention == Contention::Concurrent {
            return self.run_concurrently(batch);
        }
        if self.contention == Contention::InTurn {
            (batch.host.take_turn)();
        }
        match self.op {
            // By far the most common, so it gets a loop of its own.
            AtomicOp::Apply(Op::IAdd) => self.run_alone(batch, AtomicOp::Apply(Op::IAdd)),
            op => self.run_alone(batch, op),
        }
    }
}
