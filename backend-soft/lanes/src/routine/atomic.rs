//! Atomics. Lanes go in ascending order, so a batch's own result is fixed; between batches, either
//! the operations commute or the batches take turns.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::atomic_op::{AtomicOp, specialize};
use super::deferred::Update;
use super::{Batch, Routine};
use crate::chunk::{CHUNK_LANES, Chunk, Chunks};
use crate::memory::Memory;

/// A memory of no more words than this is likely to be in a cache.
const CACHED_WORDS: u32 = 1 << 16;

/// How the updates of other threads meet those of this one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Contention {
    /// No other thread can reach the memory.
    None,
    /// Other threads update it too, each when its turn has come.
    InTurn,
    /// Other threads update it at any time.
    Concurrent,
    /// Other threads update it at any time, and the program cannot tell when its own updates take effect.
    Unobserved,
}

/// The routine behind [`Builder::atomic`](crate::Builder::atomic).
pub(crate) struct Atomic {
    pub memory: Memory,
    pub op: AtomicOp,
    /// Whether it updates two words as one integer. Each operand is then a low and a high word.
    pub is_wide: bool,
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
            let lanes = batch.lanes(chunk);
            if lanes.0 == 0xffff {
                for lane in 0..CHUNK_LANES {
                    old[lane] = op.apply_alone(words, address[lane], operand[lane], extra[lane]);
                }
            } else {
                for lane in lanes.map(|lane| lane % CHUNK_LANES) {
                    old[lane] = op.apply_alone(words, address[lane], operand[lane], extra[lane]);
                }
            }
            if self.returns {
                batch.set_result(0, chunk, old);
            }
        }
    }

    /// Asks for the lanes' words all at once, and while an earlier batch may still have its turn.
    fn prefetch(&self, batch: &Batch<'_, '_>) {
        let words = batch.memory(self.memory);
        for chunk in batch.chunks().filter(|_| words.len() > CACHED_WORDS) {
            let address = batch.argument(0, chunk);
            let live = batch.lanes(chunk).map(|lane| address[lane % CHUNK_LANES]);
            for word in live.filter_map(|address| words.writable(address)) {
                branches::prefetch_read_data::<_, 0>(word);
            }
        }
    }

    fn run_wide(&self, batch: &mut Batch<'_, '_>) {
        // Updates that run in parallel are all of one operation and width, so no other meets these.
        static LOCK: Mutex<()> = Mutex::new(());
        let is_parallel = matches!(
            self.contention,
            Contention::Concurrent | Contention::Unobserved
        );
        let _held = is_parallel.then(|| LOCK.lock());

        let words = batch.memory(self.memory);
        let join = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        for chunk in batch.chunks() {
            let mut old = [[0; CHUNK_LANES]; 2];
            for lane in batch.lanes(chunk) {
                let argument = |index| batch.argument(index, chunk)[lane];
                let [Some(low), Some(high)] =
                    [0, 1].map(|word| words.writable(argument(0).saturating_add(word)))
                else {
                    continue;
                };
                (old[0][lane], old[1][lane]) = (low.load(Relaxed), high.load(Relaxed));
                let [operand, extra] =
                    [1, 3].map(|index| join(argument(index), argument(index + 1)));
                let new = self
                    .op
                    .apply_wide(join(old[0][lane], old[1][lane]), operand, extra);
                low.store(new as u32, Relaxed);
                high.store((new >> 32) as u32, Relaxed);
            }
            if self.returns {
                batch.set_result(0, chunk, old[0]);
                batch.set_result(1, chunk, old[1]);
            }
        }
    }

    fn store_bytes<const COUNT: usize>(&self, batch: &Batch<'_, '_>) {
        let words = batch.memory(self.memory);
        for chunk in batch.chunks() {
            let (address, value, shift) = (
                batch.argument(0, chunk),
                batch.argument(1, chunk),
                batch.argument(2, chunk),
            );
            let store = |lane: usize| {
                words.store_bytes::<COUNT>(address[lane], shift[lane] / 8, value[lane])
            };
            match batch.lanes(chunk) {
                Chunks(0xffff) if fill_whole_words::<COUNT>(address, shift) => {
                    let bits = 8 * COUNT as u32;
                    for (word, parts) in (0..).zip(value.chunks_exact(4 / COUNT)) {
                        let join = |all: u32, part: &u32| all >> bits | part << (32 - bits);
                        if let Some(word) = words.writable(address[0].wrapping_add(word)) {
                            word.store(parts.iter().fold(0, join), Relaxed);
                        }
                    }
                }
                Chunks(0xffff) => (0..CHUNK_LANES).for_each(store),
                lanes => lanes.for_each(|lane| store(lane % CHUNK_LANES)),
            }
        }
    }

    #[inline(always)]
    fn defer(&self, batch: &mut Batch<'_, '_>, op: AtomicOp) {
        for chunk in batch.chunks() {
            let (addresses, operands) = (*batch.argument(0, chunk), *batch.argument(1, chunk));
            let updates = batch.lanes(chunk).map(|lane| Update {
                memory: self.memory,
                address: addresses[lane % CHUNK_LANES],
                operand: operands[lane % CHUNK_LANES],
            });
            if batch.deferred.begin_chunk(op, batch.memories) {
                for update in updates {
                    batch.deferred.combine(op, update, batch.memories);
                }
            } else {
                for update in updates {
                    batch.deferred.log(update, batch.memories);
                }
            }
        }
    }
}

/// Whether the lanes' bytes follow one another from the start of a word.
#[inline(always)]
fn fill_whole_words<const COUNT: usize>(address: &Chunk, shift: &Chunk) -> bool {
    let mut astray = 0;
    for lane in 0..CHUNK_LANES {
        let byte = (lane * COUNT) as u32;
        astray |= address[lane] ^ address[0].wrapping_add(byte / 4) | shift[lane] ^ (byte % 4 * 8);
    }
    astray == 0
}

impl Routine for Atomic {
    fn run(&self, batch: &mut Batch<'_, '_>) {
        if self.contention == Contention::InTurn {
            self.prefetch(batch);
            batch.host.take_turn();
        }
        let op = self.op;
        match self.contention {
            _ if self.is_wide => self.run_wide(batch),
            _ if op == AtomicOp::StoreBytes(1) => self.store_bytes::<1>(batch),
            _ if op == AtomicOp::StoreBytes(2) => self.store_bytes::<2>(batch),
            Contention::None | Contention::InTurn => specialize!(op => self.run_alone(batch, op)),
            Contention::Concurrent | Contention::Unobserved => {
                specialize!(op => self.defer(batch, op))
            }
        }
        if self.contention == Contention::Concurrent {
            batch.deferred.flush(batch.memories);
        }
    }
}
