//! A compiled lane program: steps over numbered registers.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::graph::{Access, Backing, MemoryInfo};
use crate::{BATCH_CHUNKS, Level, MAX_CHUNKS, Op, Position, Routine};

/// A lane program that is ready to run on a [`Machine`](crate::Machine).
pub struct Program {
    pub(crate) level: Level,
    /// Runs once in a session.
    pub(crate) prologue: Vec<Step>,
    /// Runs for each batch.
    pub(crate) body: Vec<Step>,
    /// The contents of the first uniform registers.
    pub(crate) constants: Vec<u32>,
    pub(crate) uniform_registers: usize,
    pub(crate) varying_registers: usize,
    pub(crate) memories: Vec<MemoryInfo>,
    pub(crate) calls: Vec<Call>,
    pub(crate) loops: Vec<LoopInfo>,
    pub(crate) order_dependent: bool,
    pub(crate) ordered_atomics: bool,
    #[cfg(target_arch = "x86_64")]
    pub(crate) native: Option<crate::native::Native>,
}

impl Program {
    /// How many chunks a batch should have, where no result depends on that: more than
    /// [`BATCH_CHUNKS`] if what they keep still fits in the first cache.
    pub fn batch_chunks(&self) -> usize {
        const CACHED_LINES: usize = 256;
        let scratch = self.memories.iter().map(|info| match info.backing {
            Backing::Scratch(words) => words as usize,
            _ => 0,
        });
        (CACHED_LINES / (self.varying_registers + scratch.sum::<usize>()))
            .clamp(BATCH_CHUNKS, MAX_CHUNKS)
    }

    /// Whether it loops, so that even one batch may take long.
    #[inline]
    pub fn has_loops(&self) -> bool {
        !self.loops.is_empty()
    }

    /// Whether it has atomics whose order matters.
    #[inline]
    pub fn has_ordered_atomics(&self) -> bool {
        self.ordered_atomics
    }

    /// Whether it calls [`Host::take_turn`](crate::Host), for such atomics or for the checker. Its
    /// batches must then run in a fixed order.
    #[inline]
    pub fn is_order_dependent(&self) -> bool {
        self.order_dependent
    }
}

/// Where a value is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Register {
    /// One for the whole batch.
    Uniform(u32),
    /// One for each chunk.
    Varying(u32),
}

impl Register {
    /// Always holds the number of the lane.
    pub const LANE: Self = Self::Varying(0);
}

/// The register that an instruction writes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Output {
    pub register: Register,
    /// Whether anything reads it after this run. Native code keeps the others out of memory.
    pub escapes: bool,
}

#[derive(Debug)]
pub(crate) enum Instruction {
    Compute {
        op: Op,
        output: Output,
        args: [Register; 3],
    },
    Load {
        access: Access,
        address: Register,
        outputs: [Option<Output>; 4],
    },
    Store {
        access: Access,
        address: Register,
        mask: Register,
        words: SmallVec<[Register; 4]>,
    },
    /// Notes the chunks in which a mask has any lane, for the next [`Test::Votes`].
    Vote(Register),
}

impl Instruction {
    /// The registers that it reads, and those that it writes.
    pub fn operands(&self) -> (SmallVec<[Register; 6]>, SmallVec<[Option<Output>; 4]>) {
        use smallvec::smallvec;
        match self {
            Self::Compute { op, output, args } => {
                (args[..op.arity()].into(), smallvec![Some(*output)])
            }
            Self::Load {
                address, outputs, ..
            } => (smallvec![*address], outputs[..].into()),
            Self::Store {
                address,
                mask,
                words,
                ..
            } => (
                [address, mask].into_iter().chain(words).copied().collect(),
                smallvec![],
            ),
            Self::Vote(mask) => (smallvec![*mask], smallvec![]),
        }
    }
}

/// How a run of instructions goes over the batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rate {
    /// Once.
    Uniform,
    /// For each active chunk.
    Varying {
        /// Up to this instruction no chunk's loads depend on another's stores, so any order will
        /// do. The rest must finish each chunk before it starts the next.
        in_order_from: usize,
    },
}

/// Which chunks go on.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Test {
    /// All or none, by a uniform mask.
    Uniform(Register),
    /// Those that the last [`Instruction::Vote`] noted.
    Votes,
}

#[derive(Debug)]
pub(crate) enum Step {
    Run(Rate, Vec<Instruction>),
    /// Runs one of [`Program::calls`].
    Call(usize),
    If(Test, Vec<Step>),
    /// One of [`Program::loops`]. The test comes after each turn.
    Loop(usize, Vec<Step>, Test),
}

pub(crate) struct Call {
    pub routine: Arc<dyn Routine>,
    /// Whether it runs on one chunk only.
    pub uniform: bool,
    pub mask: Register,
    pub args: Vec<Register>,
    /// No result shares a register with an argument.
    pub results: Vec<Register>,
}

pub(crate) struct LoopInfo {
    pub position: Position,
    /// The loop around it.
    pub parent: Option<usize>,
}
