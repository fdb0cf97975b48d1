//! The front end for Vulkan GLSL.
//!
//! [`syntax`] turns text into glsl-lang's syntax tree, once. [`check`] walks that tree in one pass,
//! enforcing the language's rules and writing the IR as it goes. It runs again for each set of
//! specialization constants, so those are ordinary constants by the time the IR exists.

pub(crate) mod builtins;
mod check;
mod language;
mod layout;
pub(crate) mod limits;
mod syntax;
mod types;

pub(crate) use check::{
    MAX_DISTANCES, MAX_GEOMETRY_INVOCATIONS, MAX_GEOMETRY_VERTICES, MAX_PATCH_VERTICES,
    STORAGE_FORMATS, built_in_type, check, format_scalar, has_built_in,
};
pub(crate) use syntax::{Unit, parse};
pub(crate) use types::Spelled;

use crate::{Diagnostic, Diagnostics, ir::Source};
use limits::MAX_ERRORS;

/// Why a piece of a shader was given up. It is boxed to keep the recursive checker's frames small.
pub(crate) struct Fault(Option<Box<Diagnostic>>);

impl Fault {
    /// The result of an error that is already reported.
    const CONSEQUENCE: Self = Self(None);
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self(Some(Box::new(error)))
    }
}

/// `Err` with a [`Fault`] at a span, and a message as `format!` takes it.
macro_rules! fault {
    ($span:expr, $($message:tt)+) => {
        Err($crate::glsl::Fault::new($span, format_args!($($message)+)))
    };
}
use fault;

impl Fault {
    fn new(span: crate::ir::Span, message: std::fmt::Arguments<'_>) -> Self {
        Diagnostic::new(span, message.to_string()).into()
    }
}

/// The errors found so far.
#[derive(Default)]
struct Errors(Vec<Diagnostic>);

impl Errors {
    /// Records the fault, if there is one, so that work can go on.
    fn keep<T>(&mut self, result: Result<T, Fault>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(Fault(Some(error))) if !self.is_full() && !self.0.contains(&error) => {
                self.0.push(*error);
            }
            Err(_) => {}
        }
        None
    }

    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn is_full(&self) -> bool {
        self.0.len() == MAX_ERRORS
    }

    /// An unsupported extension that is merely enabled is harmless until something fails. Then it
    /// is the likely cause, and comes first.
    fn finish(mut self, language: &language::Language, sources: &[Source]) -> Diagnostics {
        if self.is_full() {
            self.0.push(Diagnostic::general(format!(
                "stopped after {MAX_ERRORS} errors"
            )));
        }
        self.0.splice(..0, language.unsupported.iter().cloned());
        Diagnostics::new(self.0, sources.to_vec())
    }
}
