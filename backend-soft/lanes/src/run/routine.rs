//! Rust code that a program calls, for what is too rare or too irregular to be an instruction.

use super::{Deferred, Host, Registers, State, Words};
use crate::program::{Call, Register};
use crate::{CHUNK_LANES, Chunk, Memory};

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

/// A set of chunks, or of the lanes of one, which iterates in ascending order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunks(pub u64);

impl Chunks {
    /// The first `count`, from 1 to 64.
    pub(crate) fn first(count: usize) -> Self {
        Self(u64::MAX >> (64 - count))
    }
}

impl Iterator for Chunks {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lowest = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(lowest)
    }
}

/// What a [`Routine`] sees.
pub struct Batch<'a, 'host> {
    /// The caller of the program.
    pub host: &'a mut Host<'host>,
    call: &'a Call,
    chunks: Chunks,
    registers: Registers<'a>,
    pub(super) memories: &'a [Words<'a>],
    pub(super) deferred: &'a mut Deferred,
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

impl State<'_, '_> {
    /// Runs one of the program's calls.
    pub(crate) fn call(&mut self, index: usize, active: Chunks) {
        let call = &self.program.calls[index];
        // Native code fills only as many lanes of a uniform register as one CPU register has.
        for &register in call.args.iter().chain([&call.mask]) {
            if let Register::Uniform(_) = register {
                let words = self.registers.get_mut(register, 0);
                *words = [words[0]; CHUNK_LANES];
            }
        }
        call.routine.run(&mut Batch {
            host: self.host,
            call,
            chunks: if call.uniform {
                Chunks::first(1)
            } else {
                active
            },
            registers: Registers {
                lines: &mut *self.registers.lines,
                ..self.registers
            },
            memories: self.memories,
            deferred: self.deferred,
        });
    }
}
