//! Rust code that a program calls, for what is too rare or too irregular to be an instruction.

mod atomic;
mod atomic_op;
mod deferred;

use std::sync::Arc;

pub(crate) use atomic::{Atomic, Contention};
pub use atomic_op::AtomicOp;
pub(crate) use deferred::Deferred;

use crate::chunk::{Chunk, Chunks};
use crate::host::Host;
use crate::memory::{Memory, Words};
use crate::registers::{Register, Registers};

/// Code that runs over a whole batch at one point of a program.
pub trait Routine: Send + Sync {
    /// Reads the arguments of each of the batch's chunks, and sets all their results.
    fn run(&self, batch: &mut Batch<'_, '_>);
}

impl<F: Fn(&mut Batch<'_, '_>) + Send + Sync> Routine for F {
    fn run(&self, batch: &mut Batch<'_, '_>) {
        self(batch);
    }
}

/// One place at which a program calls a routine.
pub(crate) struct Call {
    pub routine: Arc<dyn Routine>,
    /// Whether it runs on one chunk only.
    pub uniform: bool,
    pub mask: Register,
    pub args: Vec<Register>,
    /// No result shares a register with an argument.
    pub results: Vec<Register>,
}

/// What a [`Routine`] sees.
pub struct Batch<'a, 'host> {
    /// The caller of the program.
    pub host: &'a mut Host<'host>,
    pub(crate) call: &'a Call,
    pub(crate) chunks: Chunks,
    pub(crate) registers: Registers<'a>,
    pub(crate) memories: &'a [Words<'a>],
    pub(crate) deferred: &'a mut Deferred,
}

impl<'a> Batch<'a, '_> {
    /// The chunks to work on. Some may have no live lane.
    #[inline]
    pub fn chunks(&self) -> Chunks {
        self.chunks
    }

    /// The lanes of a chunk that are live at the call.
    #[inline(always)]
    pub fn lanes(&self, chunk: usize) -> Chunks {
        let mask = self.registers.get(self.call.mask, chunk);
        let mut bits = 0;
        for (lane, word) in mask.iter().enumerate() {
            bits |= word & (1 << lane);
        }
        Chunks(bits.into())
    }

    /// An argument in each lane of a chunk.
    #[inline(always)]
    pub fn argument(&self, index: usize, chunk: usize) -> &Chunk {
        self.registers.get(self.call.args[index], chunk)
    }

    /// Sets a result in each lane of a chunk.
    #[inline(always)]
    pub fn set_result(&mut self, index: usize, chunk: usize, words: Chunk) {
        *self.registers.get_mut(self.call.results[index], chunk) = words;
    }

    /// The words that are bound to a memory.
    #[inline]
    pub fn memory(&self, memory: Memory) -> Words<'a> {
        self.memories[memory.index()]
    }
}
