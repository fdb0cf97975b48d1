//! What decorations say of ids and of the members of structures.

use rustc_hash::FxHashMap;
use spirv::Decoration::{self, *};

use super::Operands;
use crate::spirv::{Id, Result};

/// The decorations that change what a shader does. The others are hints.
#[rustfmt::skip]
const KEPT: [Decoration; 24] = [
    SpecId, BufferBlock, RowMajor, ArrayStride, MatrixStride, Offset, BuiltIn, NoPerspective, Flat,
    Patch, Centroid, Sample, Invariant, NonWritable, NonReadable, Location, Component, Index,
    Binding, DescriptorSet, NoContraction, FPRoundingMode, Coherent, Volatile,
];

/// An id, or a member of the structure with that id.
pub type Target = (Id, Option<u32>);

/// The decorations of one target, each with its first operand or with 0.
#[derive(Clone, Copy, Default)]
pub struct Decorations([Option<u32>; KEPT.len()]);

impl Decorations {
    pub fn get(&self, decoration: Decoration) -> Option<u32> {
        self.0[position(decoration).expect("only kept decorations are asked for")]
    }

    pub fn has(&self, decoration: Decoration) -> bool {
        self.get(decoration).is_some()
    }

    /// These, and those of `other` that these lack.
    pub fn or(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at].or(other.0[at])))
    }
}

fn position(decoration: Decoration) -> Option<usize> {
    KEPT.iter().position(|&kept| kept == decoration)
}

/// The decorations of a whole module.
#[derive(Default)]
pub struct DecorationTable {
    targets: FxHashMap<Target, Decorations>,
    /// The decorations that any target has.
    pub anywhere: Decorations,
}

impl DecorationTable {
    pub fn of(&self, id: Id) -> &Decorations {
        self.find((id, None))
    }

    pub fn of_member(&self, structure: Id, member: u32) -> &Decorations {
        self.find((structure, Some(member)))
    }

    fn find(&self, target: Target) -> &Decorations {
        const NONE: &Decorations = &Decorations([None; KEPT.len()]);
        self.targets.get(&target).unwrap_or(NONE)
    }

    /// Adds the decoration that the operands start with.
    pub(super) fn add(&mut self, target: Target, mut operands: Operands<'_>) -> Result {
        if let Some(at) = Decoration::from_u32(operands.word()?).and_then(position) {
            self.targets.entry(target).or_default().0[at] = Some(operands.next().unwrap_or(0));
            self.anywhere.0[at] = Some(0);
        }
        Ok(())
    }

    pub(super) fn add_group(&mut self, target: Target, group: Id) {
        let merged = self.find(target).or(self.of(group));
        self.targets.insert(target, merged);
    }
}
