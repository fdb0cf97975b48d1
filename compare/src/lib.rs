//! The one comparison of two results, shared by the `compare` device, the `isogfx` command, the
//! program generator and users' tests.
//!
//! A [`Layout`] tells how to read a result as [`Element`]s, and gives the [`Comparison`] of two.
//! Integers are exact. Floats and pixels get a [`Tolerance`]. Where that is not met, a [`Dispute`]
//! measures which values are unstable, and so may differ on devices that are both right.

#![forbid(unsafe_code)]

mod comparison;
mod element;
mod field;
mod layout;
#[cfg(feature = "png")]
mod picture;
mod tolerance;
mod uncertainty;
mod values;

pub use comparison::{Comparison, Mismatch, Place, SIDES};
pub use element::Element;
pub use field::{Field, Number};
pub use layout::Layout;
#[cfg(feature = "png")]
pub use picture::{Notes, Picture};
pub use tolerance::Tolerance;
pub use uncertainty::{Dispute, Ordered, settle};
