//! What names mean.

use super::references::Reference;
use super::{Checker, Name, Result};
use crate::glsl::{Fault, fault};
use crate::ir::{Constant, Type};

/// What a name stands for.
#[derive(Clone)]
pub enum Symbol<'a> {
    Variable(Box<Reference<'a>>),
    Constant {
        ty: Type,
        value: Constant,
        /// Whether it depends on a specialization constant.
        specialized: bool,
    },
    Struct(Type),
    /// The name of one or more functions.
    Function,
    /// The name of a block, which only reserves it.
    Block,
    /// Its declaration has an error, so its uses are not checked.
    Faulty,
}

impl<'a> Checker<'a, '_, '_> {
    /// Declares one of the shader's own names. Functions may share one, and so may blocks.
    pub(super) fn declare(&mut self, name: Name<'a>, symbol: Symbol<'a>) -> Result {
        check_unreserved(name)?;
        match (self.scopes.innermost(name.text), &symbol) {
            (Some(Symbol::Function), Symbol::Function) | (Some(Symbol::Block), Symbol::Block) => {
                Ok(())
            }
            _ => self.scopes.insert(name, symbol),
        }
    }

    /// Keeps a name whose declaration failed from causing more errors.
    pub(super) fn declare_faulty(&mut self, name: Name<'a>) {
        _ = self.scopes.insert(name, Symbol::Faulty);
    }

    /// The error for a name that means nothing. `what` is what was wanted.
    pub(super) fn undeclared(&self, what: &str, name: Name<'_>) -> Fault {
        if self.errors.is_full() {
            return Fault::CONSEQUENCE;
        }
        self.scopes.undeclared(what, name)
    }
}

pub fn check_unreserved(name: Name<'_>) -> Result {
    if name.text.starts_with("gl_") {
        return fault!(
            name.span,
            "{name} cannot be declared: names that start with `gl_` are reserved"
        );
    }
    Ok(())
}
