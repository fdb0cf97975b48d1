//! Code for x86-64, with AVX2 or AVX-512. With AVX2 a chunk is two slices, called its halves.
//!
//! `control` has the branches and calls. `compute`, `load`, `store`, `access`, `pattern`, `likely`
//! and `read_ahead` choose vector instructions, and `encode` writes their bytes.

/// Assembles general-register instructions.
macro_rules! assemble {
    ($code:expr; $($instructions:tt)*) => {
        dynasmrt::dynasm!($code.asm; .arch x64; $($instructions)*)
    };
}

mod access;
mod compute;
mod control;
mod encode;
mod likely;
mod load;
mod pattern;
mod read_ahead;
mod store;
#[cfg(test)]
mod tests;

pub(super) use control::Generator;
pub(super) use encode::Isa;

use super::allocator::{Allocator, Vector};
use super::context::scratch_offset;
use super::layout::Item;
use crate::bytecode::Instruction;
use crate::memory::{Pattern, ReadAhead};
use crate::registers::Register;
use encode::{Code, Operand, gpr};
use likely::{Pending, Row};

/// Chooses the machine instructions for one instruction of a run.
struct Emitter<'a> {
    code: &'a mut Code,
    vectors: &'a mut Allocator,
    /// The contents of the first uniform registers.
    constants: &'a [u32],
    varying_registers: usize,
    pending: &'a mut Pending,
}

impl Emitter<'_> {
    fn emit(&mut self, item: &Item<'_>) {
        let Item { reads, writes, .. } = item;
        match *item.instruction {
            Instruction::Compute { op, args, .. } => {
                let results: smallvec::SmallVec<[_; 2]> =
                    writes.iter().flatten().copied().collect();
                self.compute(op, args[1].constant(self.constants), reads, &results);
            }
            Instruction::Load {
                access, address, ..
            } => match address {
                Register::Uniform(_) => self.load_uniform(access, reads[0], writes),
                _ if access.pattern == Pattern::Chunks => {
                    self.load_uniform(access, reads[0], writes)
                }
                _ if access.per_quad => self.load_quads(access, reads[0], writes),
                _ if let Some(row) = Row::of(access, self.code.isa) => {
                    self.load_likely((access, row), reads[0], writes)
                }
                _ if let (Pattern::Steps(number), 1) = (access.pattern, access.words) => {
                    let buffer = ReadAhead::new(number, self.varying_registers);
                    self.load_ahead((access, buffer), item)
                }
                _ => self.load(access, reads[0], writes),
            },
            Instruction::Store { access, .. } => {
                self.store(access, reads[0], reads[1], &reads[2..])
            }
            Instruction::Vote(_) => self.vote(reads),
        }
    }

    fn temporaries<const N: usize>(&mut self) -> [Vector; N] {
        std::array::from_fn(|_| self.vectors.temporary(self.code))
    }
}

fn scratch(line: usize, bytes: usize) -> Operand {
    Operand::At(gpr::CONTEXT, scratch_offset(line, bytes))
}
