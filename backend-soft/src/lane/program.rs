//! A compiled lane program: steps over numbered registers.

use std::sync::Arc;

use isogfx_shader::ir::Span;
use smallvec::SmallVec;

use super::graph::{Access, Backing, MemoryInfo};
use super::{BATCH_CHUNKS, Level, MAX_CHUNKS, Op, Routine};

/// A lane program that is ready to run on a [`Machine`](super::Machine).
pub struct Program {
    pub(super) level: Level,
    /// Runs once in a session.
    pub(super) prologue: Vec<Step>,
    /// Runs for each batch.
    pub(super) body: Vec<Step>,
    /// The contents of the first uniform registers.
    pub(super) constants: Vec<u32>,
    pub(super) uniform_registers: usize,
    pub(super) varying_registers: usize,
    pub(super) memories: Vec<MemoryInfo>,
    pub(super) calls: Vec<Call>,
    pub(super) loops: Vec<LoopInfo>,
    pub(super) order_dependent: bool,
    pub(super) ordered_atomics: bool,
    #[cfg(target_arch = "x86_64")]
    pub(super) native: Option<super::native::Native>,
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
    pub fn has_loops(&self) -> bool {
        !self.loops.is_empty()
    }

    /// Whether it has atomics whose order matters.
    pub fn has_ordered_atomics(&self) -> bool {
        self.ordered_atomics
    }

    /// Whether it calls [`Host::take_turn`](super::Host), for such atomics or for the checker. Its
    /// batches must then run in a fixed order.
    pub fn is_order_dependent(&self) -> bool {
        self.order_dependent
    }
}

/// Where a value is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Register {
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
pub(super) struct Output {
    pub register: Register,
    /// Whether anything reads it after this run. Native code keeps the others out of memory.
    pub escapes: bool,
}

#[derive(Debug)]
pub(super) enum Instruction {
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
pub(super) enum Rate {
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
pub(super) enum Test {
    /// All or none, by a uniform mask.
    Uniform(Register),
    /// Those that the last [`Instruction::Vote`] noted.
    Votes,
}

#[derive(Debug)]
pub(super) enum Step {
    Run(Rate, Vec<Instruction>),
    /// Runs one of [`Program::calls`].
    Call(usize),
    If(Test, Vec<Step>),
    /// One of [`Program::loops`]. The test comes after each turn.
    Loop(usize, Vec<Step>, Test),
}

pub(super) struct Call {
    pub routine: Arc<dyn Routine>,
    /// Whether it runs on one chunk only.
    pub uniform: bool,
    pub mask: Register,
    pub args: Vec<Register>,
    /// No result shares a register with an argument.
    pub results: Vec<Register>,
}

pub(super) struct LoopInfo {
    pub span: Span,
    /// The loop around it.
    pub parent: Option<usize>,
}
