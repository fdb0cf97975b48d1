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
