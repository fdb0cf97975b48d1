//! How a front end gives up one piece of a shader, and goes on to find the other errors.

use crate::ir::{Source, Span};
use crate::limits::MAX_ERRORS;
use crate::{Diagnostic, Diagnostics};

/// Why a piece of a shader was given up. It is boxed to keep the recursive checker's frames small.
pub(crate) struct Fault(Option<Box<Diagnostic>>);

impl Fault {
    /// The result of an error that is already reported.
    pub(crate) const CONSEQUENCE: Self = Self(None);
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Self(Some(Box::new(error)))
    }
}

/// `Err` with a [`Fault`] at a span, and a message as `format!` takes it.
macro_rules! fault {
    ($span:expr, $($message:tt)+) => {
        Err($crate::errors::Fault::new($span, format_args!($($message)+)))
    };
}
pub(crate) use fault;

impl Fault {
    pub(crate) fn new(span: Span, message: std::fmt::Arguments<'_>) -> Self {
        Diagnostic::new(span, message.to_string()).into()
    }
}

/// The errors found so far.
#[derive(Default)]
pub(crate) struct Errors(Vec<Diagnostic>);

impl Errors {
    /// Records the fault, if there is one, so that work can go on.
    pub(crate) fn keep<T>(&mut self, result: Result<T, Fault>) -> Option<T> {
        match result {
            Ok(value) => return Some(value),
            Err(Fault(Some(error))) if !self.is_full() && !self.0.contains(&error) => {
                self.0.push(*error);
            }
            Err(_) => {}
        }
        None
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.0.len() == MAX_ERRORS
    }

    /// For a front end that checks declarations out of their order.
    pub(crate) fn in_source_order(mut self) -> Self {
        self.0.sort_by_key(|error| error.span);
        self
    }

    /// An unsupported extension that is merely enabled is harmless until something fails. Then it
    /// is the likely cause, and comes first.
    pub(crate) fn finish(mut self, unsupported: &[Diagnostic], sources: &[Source]) -> Diagnostics {
        if self.is_full() {
            self.0.push(Diagnostic::general(format!(
                "stopped after {MAX_ERRORS} errors"
            )));
        }
        self.0.splice(..0, unsupported.iter().cloned());
        Diagnostics::new(self.0, sources.to_vec())
    }
}
