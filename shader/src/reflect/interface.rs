//! A stage's inputs and outputs, location by location.

use std::ops::Range;

use crate::ir::{GlobalId, Link, Module, Scalar, Slot, Space, Type};

/// One scalar or vector among a stage's inputs or outputs.
#[derive(Clone, Debug, PartialEq)]
pub struct InterfaceSlot {
    /// The variable that it is, or is a part of.
    pub global: GlobalId,
    /// That variable's name.
    pub name: String,
    /// Where it is.
    pub slot: Slot,
    /// The type of its components.
    pub scalar: Scalar,
    /// The number of its components.
    pub width: u8,
    /// Whether there is one for a whole patch.
    pub patch: bool,
    /// Whether the code mentions the variable.
    pub used: bool,
}

impl InterfaceSlot {
    /// The 32-bit components that it takes, counted from the start of location 0.
    pub fn components(&self) -> Range<u64> {
        let start = u64::from(self.slot.location) * 4 + u64::from(self.slot.component);
        start..start + u64::from(self.width) * u64::from(self.scalar.size().div_ceil(4))
    }
}

pub(crate) fn slots(module: &Module, outputs: bool) -> Vec<InterfaceSlot> {
    let mut found = Vec::new();
    for (index, global) in module.globals.iter().enumerate() {
        let ((Space::Input(varying), false) | (Space::Output(varying), true)) =
            (&global.space, outputs)
        else {
            continue;
        };
        let Link::Slots(slots) = &varying.link else {
            continue;
        };
        let mut leaves = Vec::new();
        match varying.per_vertex {
            true => collect_leaves(&global.ty.part(0), &mut leaves),
            false => collect_leaves(&global.ty, &mut leaves),
        }
        found.extend(
            slots
                .iter()
                .zip(leaves)
                .map(|(&slot, (scalar, width))| InterfaceSlot {
                    global: GlobalId(index as u32),
                    name: global.name.clone(),
                    slot,
                    scalar,
                    width,
                    patch: varying.patch,
                    used: global.used,
                }),
        );
    }
    found.sort_by_key(|found| found.components().start);
    found
}

/// Adds the component type and the width of each scalar or vector in a type, depth first.
pub(crate) fn collect_leaves(ty: &Type, leaves: &mut Vec<(Scalar, u8)>) {
    if let Some(leaf) = ty.scalar().zip(ty.width()) {
        return leaves.push(leaf);
    }
    for index in 0..ty.part_count().unwrap_or(0) {
        collect_leaves(&ty.part(index), leaves);
    }
}
