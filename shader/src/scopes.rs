//! Names, and the nested scopes that give them a meaning.

use rustc_hash::FxHashMap;

use crate::Diagnostic;
use crate::errors::Fault;
use crate::ir::Span;

/// A name and where it is written. It shows in backquotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Name<'a> {
    pub(crate) text: &'a str,
    pub(crate) span: Span,
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", self.text)
    }
}

/// The open scopes, from the global one inward. `S` is what a name stands for.
pub(crate) struct Scopes<'a, S>(Vec<FxHashMap<&'a str, (S, Span)>>);

impl<'a, S> Scopes<'a, S> {
    pub(crate) fn new() -> Self {
        Self(vec![FxHashMap::default()])
    }

    pub(crate) fn open(&mut self) {
        self.0.push(FxHashMap::default());
    }

    pub(crate) fn close(&mut self) {
        self.0.pop();
    }

    pub(crate) fn get(&self, name: &str) -> Option<&S> {
        self.0
            .iter()
            .rev()
            .find_map(|scope| Some(&scope.get(name)?.0))
    }

    /// What the name means in the innermost scope itself.
    pub(crate) fn innermost(&mut self, name: &str) -> Option<&mut S> {
        Some(&mut self.0.last_mut()?.get_mut(name)?.0)
    }

    /// Adds a built-in variable, which exists from its first mention on.
    pub(crate) fn set_global(&mut self, name: Name<'a>, symbol: S) {
        self.0[0].insert(name.text, (symbol, name.span));
    }

    /// Adds a name to the innermost scope.
    pub(crate) fn insert(&mut self, name: Name<'a>, symbol: S) -> Result<(), Fault> {
        let depth = self.0.len() - 1;
        if let Some((_, first)) = self.0[depth].get(name.text) {
            let message = format!("{name} is already declared in this scope");
            let error = Diagnostic::new(name.span, message);
            return Err(error.label(*first, "first declared here").into());
        }
        self.0[depth].insert(name.text, (symbol, name.span));
        Ok(())
    }

    /// The error for a name that means nothing, with the declared name that it most likely stands
    /// for. `what` is what was wanted.
    pub(crate) fn undeclared(&self, what: &str, name: Name<'_>) -> Fault {
        let error = Diagnostic::new(name.span, format!("the {what} {name} is not declared"));
        let names = self.0.iter().flat_map(|scope| scope.keys().copied());
        match names.filter(|other| one_slip_apart(name.text, other)).min() {
            Some(other) => error.note(format!("did you mean `{other}`?")).into(),
            None => error.into(),
        }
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
