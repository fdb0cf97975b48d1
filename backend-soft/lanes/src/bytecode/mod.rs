//! A compiled lane program: steps over numbered registers.

mod listing;
mod verify;

use smallvec::SmallVec;

use crate::chunk::Grouping;
use crate::host::Position;
use crate::level::Level;
use crate::memory::{Access, MemoryInfo};
use crate::op::Op;
use crate::registers::Register;
use crate::routine::{Call, Callee};

/// What a load or store costs, in operations.
pub(crate) const ACCESS_COST: u32 = 8;

/// All that the interpreter and a code generator need of a program.
pub(crate) struct Bytecode {
    pub level: Level,
    /// Runs once in a session.
    pub prologue: Vec<Step>,
    /// Runs for each batch.
    pub body: Vec<Step>,
    /// The contents of the first uniform registers.
    pub constants: Vec<u32>,
    pub uniform_registers: usize,
    pub varying_registers: usize,
    /// How many [`ReadAhead`](crate::memory::ReadAhead)s the last of those make up.
    pub read_aheads: u8,
    pub memories: Vec<MemoryInfo>,
    pub calls: Vec<Call>,
    pub loops: Vec<LoopInfo>,
    pub order_dependent: bool,
    pub ordered_atomics: bool,
    pub has_waits: bool,
    pub grouping: Grouping,
}

/// Where a program can be entered.
#[derive(Clone, Copy)]
pub(crate) enum Entry {
    Prologue,
    Body,
}

impl Bytecode {
    pub fn steps(&self, entry: Entry) -> &[Step] {
        match entry {
            Entry::Prologue => &self.prologue,
            Entry::Body => &self.body,
        }
    }

    /// Whether no lane of a step can tell which lanes share its chunk, or whether those run.
    pub fn keeps_to_lanes(&self, step: &Step) -> bool {
        let all = |steps: &[Step]| steps.iter().all(|step| self.keeps_to_lanes(step));
        match step {
            Step::Run(Rate::Uniform, _) => true,
            Step::Run(Rate::Varying { in_order_from }, code) => {
                *in_order_from == code.len() && !code.iter().any(Instruction::crosses_lanes)
            }
            Step::Call(index) => matches!(self.calls[*index].callee, Callee::Packing(_)),
            Step::If(_, body) => all(body),
            Step::Loop(index, body, _) => !self.loops[*index].shows_dead_lanes && all(body),
        }
    }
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
    /// Roughly what it costs, in operations.
    pub fn cost(&self) -> u32 {
        match self {
            Self::Load { .. } | Self::Store { .. } => ACCESS_COST,
            Self::Compute { .. } | Self::Vote(_) => 1,
        }
    }

    /// Whether a lane reads other lanes of its chunk.
    pub fn crosses_lanes(&self) -> bool {
        match self {
            Self::Compute { op, .. } => op.crosses_lanes(),
            Self::Load { access, .. } => access.per_quad,
            Self::Store { .. } | Self::Vote(_) => false,
        }
    }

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
    /// Runs one of [`Bytecode::calls`].
    Call(usize),
    If(Test, Vec<Step>),
    /// One of [`Bytecode::loops`]. The test comes after each turn.
    Loop(usize, Vec<Step>, Test),
}

pub(crate) struct LoopInfo {
    pub position: Position,
    /// The loop around it.
    pub parent: Option<usize>,
    /// Whether live lanes may see what it leaves in lanes that were dead before it. That depends
    /// on how long their chunk goes on.
    pub shows_dead_lanes: bool,
}
