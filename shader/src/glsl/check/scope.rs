//! What names mean.

use rustc_hash::FxHashMap;

use super::references::Reference;
use super::{Checker, Name, Result};
use crate::Diagnostic;
use crate::glsl::{Fault, fault};
use crate::ir::{Constant, Span, Type};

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

/// The open scopes, from the global one inward.
pub struct Scopes<'a>(Vec<FxHashMap<&'a str, (Symbol<'a>, Span)>>);

impl<'a> Scopes<'a> {
    pub fn new() -> Self {
        Self(vec![FxHashMap::default()])
    }

    pub fn open(&mut self) {
        self.0.push(FxHashMap::default());
    }

    pub fn close(&mut self) {
        self.0.pop();
    }

    pub fn get(&self, name: &str) -> Option<&Symbol<'a>> {
        self.0
            .iter()
            .rev()
            .find_map(|scope| Some(&scope.get(name)?.0))
    }

    /// What the name means in the innermost scope itself.
    pub fn innermost(&mut self, name: &str) -> Option<&mut Symbol<'a>> {
        Some(&mut self.0.last_mut()?.get_mut(name)?.0)
    }

    /// Adds a built-in variable, which exists from its first mention on.
    pub fn set_global(&mut self, name: Name<'a>, symbol: Symbol<'a>) {
        self.0[0].insert(name.text, (symbol, name.span));
    }

    /// Adds a name to the innermost scope. Functions may share one, and so may blocks.
    pub fn insert(&mut self, name: Name<'a>, symbol: Symbol<'a>) -> Result {
        let depth = self.0.len() - 1;
        match (self.0[depth].get(name.text), symbol) {
            (None, symbol) => _ = self.0[depth].insert(name.text, (symbol, name.span)),
            (Some((Symbol::Function, _)), Symbol::Function)
            | (Some((Symbol::Block, _)), Symbol::Block) => {}
            (Some((_, first)), _) => {
                let error = Diagnostic::new(
                    name.span,
                    format!("{name} is already declared in this scope"),
                );
                return Err(error.label(*first, "first declared here").into());
            }
        }
        Ok(())
    }

    /// The declared name that a misspelt one most likely means.
    fn closest(&self, name: &str) -> Option<&'a str> {
        let names = self.0.iter().flat_map(|scope| scope.keys().copied());
        names.filter(|other| one_slip_apart(name, other)).min()
    }
}

/// Whether two names differ only in case, or in one letter or two neighbouring ones.
fn one_slip_apart(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let same = |(a, b): &(&u8, &u8)| a.eq_ignore_ascii_case(b);
    let prefix = a.iter().zip(b).take_while(same).count();
    let suffix = a[prefix..]
        .iter()
        .rev()
        .zip(b[prefix..].iter().rev())
        .take_while(same)
        .count();
    let differing = a.len().max(b.len()) - prefix - suffix;
    differing <= 2 && differing * 3 <= a.len()
}

impl<'a> Checker<'a, '_, '_> {
    /// Declares one of the shader's own names.
    pub(super) fn declare(&mut self, name: Name<'a>, symbol: Symbol<'a>) -> Result {
        check_unreserved(name)?;
        self.scopes.insert(name, symbol)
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
        let error = Diagnostic::new(name.span, format!("the {what} {name} is not declared"));
        match self.scopes.closest(name.text) {
            Some(other) => error.note(format!("did you mean `{other}`?")).into(),
            None => error.into(),
        }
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
