//! The one comparison of two results, shared by the `compare` device, the `isogfx` command, the
//! program generator and users' tests.
//!
//! A [`Layout`] tells how to read a result as [`Element`]s, and gives the [`Comparison`] of two.
//! Integers are exact. Floats and pixels get a [`Tolerance`].

#![forbid(unsafe_code)]

mod comparison;
mod element;
mod field;
mod layout;
#[cfg(feature = "png")]
mod picture;
mod tolerance;

pub use comparison::{Comparison, Mismatch, Place, SIDES};
pub use element::Element;
pub use field::{Field, Number};
pub use layout::Layout;
#[cfg(feature = "png")]
pub use picture::{Notes, Picture};
pub use tolerance::Tolerance;
