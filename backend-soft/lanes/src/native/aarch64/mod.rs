//! Code for AArch64, with NEON. A vector is a pair of registers, so a chunk is two slices as with
//! AVX2, and one instruction loads or stores a slice.
//!
//! `control` has the branches and calls. `compute`, `access` and `pattern` choose vector
//! instructions, and `encode` writes their bytes. `replay` makes products underflow as on x86.

#![allow(
    clippy::useless_conversion,
    clippy::unnecessary_cast,
    reason = "dynasm converts every register and immediate that is chosen at run time"
)]

/// Assembles instructions whose opcode is known here.
macro_rules! assemble {
    ($code:expr; $($instructions:tt)*) => {
        dynasmrt::dynasm!($code.asm; .arch aarch64; $($instructions)*)
    };
}

mod access;
mod compute;
mod control;
mod encode;
mod pattern;
mod replay;
#[cfg(test)]
mod tests;

use dynasmrt::DynamicLabel;
use rustc_hash::FxHashSet;

pub(super) use control::Generator;

use super::allocator::{Allocator, Virtual};
use super::layout::Item;
use crate::bytecode::Instruction;
use crate::memory::Pattern;
use crate::registers::Register;
use encode::{Code, Pair};

/// Chooses the machine instructions for one instruction of a run.
struct Emitter<'a> {
    code: &'a mut Code,
    vectors: &'a mut Allocator,
    /// The contents of the first uniform registers.
    constants: &'a [u32],
    /// The values of this run that are known to be neither denormal nor a signalling NaN.
    tidy: &'a mut FxHashSet<Virtual>,
}

impl Emitter<'_> {
    fn emit(&mut self, item: &Item<'_>) {
        let Item { reads, writes, .. } = item;
        match *item.instruction {
            Instruction::Compute { op, args, .. } => match writes[..] {
                [Some(result)] => self.compute(op, args, reads, result),
                _ => self.cross_lanes(op, reads, writes),
            },
            Instruction::Load {
                access, address, ..
            } => match address {
                Register::Uniform(_) => self.load_uniform(access, reads[0], writes),
                _ if access.pattern == Pattern::Chunks => {
                    self.load_uniform(access, reads[0], writes)
                }
                _ if access.per_quad => self.load_quads(access, reads[0], writes),
                _ => self.load(access, reads[0], writes),
            },
            Instruction::Store { access, .. } => {
                self.store(access, reads[0], reads[1], &reads[2..])
            }
            Instruction::Vote(_) => self.vote(reads),
        }
    }

    /// A value in registers, to read.
    fn source(&mut self, value: Virtual) -> Pair {
        Pair::of(self.vectors.register(self.code, value))
    }

    fn temporaries<const N: usize>(&mut self) -> [Pair; N] {
        std::array::from_fn(|_| Pair::of(self.vectors.temporary(self.code)))
    }

    fn define(&mut self, value: Virtual, registers: Pair) {
        self.vectors.define(self.code, value, registers.vector());
    }

    fn labels<const N: usize>(&mut self) -> [DynamicLabel; N] {
        std::array::from_fn(|_| self.code.asm.new_dynamic_label())
    }
}
