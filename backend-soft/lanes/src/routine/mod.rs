//! Rust code that a program calls, for what is too rare or too irregular to be an instruction.

mod atomic;
mod atomic_op;
mod deferred;
pub(crate) mod element;
mod notes;
mod update;

use std::sync::Arc;

pub(crate) use atomic::{Atomic, Contention};
pub use atomic_op::AtomicOp;
pub(crate) use deferred::Deferred;
pub(crate) use notes::Notes;
pub(crate) use update::Update;

use crate::chunk::{Chunk, Chunks};
use crate::host::{Host, Position};
use crate::lane_set::LaneSet;
use crate::level::Level;
use crate::memory::{Memory, Reach, Words};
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

/// What a call runs.
#[derive(Clone)]
pub(crate) enum Callee {
    Routine(Arc<dyn Routine>),
    Pause(Pause),
    Packing(Packing),
}

/// A change of the lanes' places in the registers that are its arguments. Its results are uniform.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Packing {
    /// Packs the lanes of the mask for a region of `cost` operations, if that is worth moving each
    /// lane `moves` times. It adds its swaps to the count in its result.
    Region { cost: u32, moves: u32 },
    /// The same for a loop, which was last looked at `turns` ago. A second result tells in how many
    /// turns to look again. It `has_rows` if its accesses expect neighbouring addresses in neighbouring lanes.
    Loop { turns: u32, has_rows: bool },
    /// Takes back as many swaps as its mask counts.
    Undo,
}

/// A place at which lanes may stop, to let others of their batch go on. Its arguments end with the
/// condition of each branch and loop around it, outermost first.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Pause {
    Barrier,
    /// The start of a late turn of a loop. The first arguments are whether the turn before read
    /// nothing new, and the number of the turn.
    Wait(Position),
}

impl Pause {
    /// How many arguments come before the conditions.
    pub fn own_args(self) -> usize {
        match self {
            Self::Barrier => 0,
            Self::Wait(_) => 2,
        }
    }
}

/// One place at which a program calls Rust code.
pub(crate) struct Call {
    pub callee: Callee,
    /// Whether it runs on one chunk only.
    pub uniform: bool,
    pub mask: Register,
    pub args: Vec<Register>,
    /// No result shares a register with an argument.
    pub results: Vec<Register>,
}

impl Call {
    /// For a pause, the condition of each branch and loop around it, outermost first.
    pub fn conditions(&self) -> &[Register] {
        match self.callee {
            Callee::Pause(pause) => &self.args[pause.own_args()..],
            Callee::Routine(_) | Callee::Packing(_) => &[],
        }
    }
}

/// What a [`Routine`] sees.
pub struct Batch<'a, 'host> {
    /// The caller of the program.
    pub host: &'a mut Host<'host>,
    pub(crate) call: &'a Call,
    pub(crate) chunks: Chunks,
    /// The lanes that run, if the batch is split.
    pub(crate) fork: Option<&'a LaneSet>,
    /// The lanes of the one chunk to work on, if the others have chosen other memories.
    pub(crate) only: Option<u16>,
    pub(crate) level: Level,
    pub(crate) registers: Registers<'a>,
    pub(crate) memories: Reach<'a>,
    pub(crate) deferred: &'a mut Deferred,
    pub(crate) notes: &'a mut Notes,
}

impl<'a> Batch<'a, '_> {
    /// The chunks to work on. Some may have no live lane.
    #[inline]
    pub fn chunks(&self) -> Chunks {
        self.chunks
    }

    /// Whether the batch has left lock-step, because some lanes waited for others. Each part of it
    /// then comes to a call by itself, and perhaps on another thread.
    #[inline]
    pub fn is_split(&self) -> bool {
        self.fork.is_some()
    }

    /// The lanes of a chunk that are live at the call.
    #[inline(always)]
    pub fn lanes(&self, chunk: usize) -> Chunks {
        let live = self.registers.lanes(self.call.mask, chunk) & self.only.unwrap_or(!0);
        Chunks(self.fork.map_or(live, |lanes| live & lanes.0[chunk]).into())
    }

    /// An argument in each lane of a chunk.
    #[inline(always)]
    pub fn argument(&self, index: usize, chunk: usize) -> &Chunk {
        self.registers.get(self.call.args[index], chunk)
    }

    /// Sets a result in each lane of a chunk.
    #[inline(always)]
    pub fn set_result(&mut self, index: usize, chunk: usize, words: Chunk) {
        match self.only {
            None => *self.registers.get_mut(self.call.results[index], chunk) = words,
            Some(lanes) => self.set_result_in(index, (chunk, Chunks(lanes.into())), &words),
        }
    }

    /// Sets a result in some lanes of a chunk, and leaves the others as they are.
    #[inline(always)]
    pub fn set_result_in(&mut self, index: usize, (chunk, lanes): (usize, Chunks), words: &Chunk) {
        let result = self.registers.get_mut(self.call.results[index], chunk);
        for (lane, (result, &word)) in result.iter_mut().zip(words).enumerate() {
            *result = if lanes.0 as u32 & 1 << lane != 0 {
                word
            } else {
                *result
            };
        }
    }

    /// The instructions that the program is compiled for.
    pub fn level(&self) -> Level {
        self.level
    }

    /// The words that are bound to a memory.
    #[inline]
    pub fn memory(&self, memory: Memory) -> Words<'a> {
        self.memories.get(memory)
    }
}
