//! Updates words by a function of what they hold, as a loop around a compare-and-swap would.

use std::sync::atomic::Ordering::Relaxed;

use super::{Batch, Routine};
use crate::chunk::CHUNK_LANES;
use crate::memory::Memory;
use crate::op::Op;

/// A routine whose first argument is the address, and whose result is what the word held.
///
/// The function works on a list of words: the old one, the routine's arguments, and the result of
/// each operation in turn.
pub(crate) struct Update {
    pub memory: Memory,
    /// Whether other threads can reach the memory.
    pub takes_turn: bool,
    pub arguments: usize,
    /// Each with the positions of its operands in the list.
    pub operations: Vec<(Op, [usize; 3])>,
    /// The position of the new word.
    pub new: usize,
}

impl Routine for Update {
    fn run(&self, batch: &mut Batch<'_, '_>) {
        if self.takes_turn {
            batch.host.take_turn();
        }
        let words = batch.memory(self.memory);
        let mut list = vec![0; 1 + self.arguments + self.operations.len()];
        for chunk in batch.chunks() {
            let mut old = [0; CHUNK_LANES];
            for lane in batch.lanes(chunk).map(|lane| lane % CHUNK_LANES) {
                let Some(word) = words.writable(batch.argument(0, chunk)[lane]) else {
                    continue;
                };
                old[lane] = word.load(Relaxed);
                list[0] = old[lane];
                for index in 1..self.arguments {
                    list[1 + index] = batch.argument(index, chunk)[lane];
                }
                for (position, (op, [a, b, c])) in (1 + self.arguments..).zip(&self.operations) {
                    list[position] = op.evaluate([list[*a], list[*b], list[*c]]);
                }
                word.store(list[self.new], Relaxed);
            }
            batch.set_result(0, chunk, old);
        }
    }
}
