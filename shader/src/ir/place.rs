//! Variables and their parts, as loads and stores name them.

use super::{GlobalId, LocalId, ValueId};

/// A variable, or a part of one.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The variable.
    pub root: Variable,
    /// The way down through members, elements, columns and components.
    pub path: Vec<Step>,
}

impl Place {
    /// Its variable, unless that is a local.
    pub fn global(&self) -> Option<GlobalId> {
        match self.root {
            Variable::Global(id) => Some(id),
            Variable::Local(_) => None,
        }
    }
}

impl From<Variable> for Place {
    fn from(root: Variable) -> Self {
        let path = Vec::new();
        Self { root, path }
    }
}

/// A variable of the function or of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    /// One of the function's.
    Local(LocalId),
    /// One of the module's.
    Global(GlobalId),
}

/// One step from a composite to a direct part.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// A part known at compile time. It is in range, unless the array's length is not known.
    Constant(u32),
    /// A part chosen by an `i32` or `u32` value, which may be out of range; or by a
    /// [device address](super::Space::Addressed).
    Dynamic(ValueId),
}

impl Step {
    /// The index of a part that has the type of the one it leads to: its own, or 0 if that varies.
    pub fn typical_index(self) -> u32 {
        match self {
            Self::Constant(index) => index,
            Self::Dynamic(_) => 0,
        }
    }
}
