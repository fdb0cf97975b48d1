//! Connects the bound groups to a stage's lane program.
//!
//! A pipeline has an [`Interface`] for each stage. At a draw, that gives the [`Key`] of what is
//! [`Bound`]. A program is built once for each key, against [`Resources`], which then bind its
//! memories at every draw without allocating.
//!
//! An array that a shader indexes is bound as a whole, and its program has code for each kind of image
//! and sampler in it. So no cost grows with the length of an array.

mod addresses;
mod bank;
mod binder;
mod bound;
mod group;
mod interface;
mod resources;
mod slot;

pub use addresses::{ADDRESSED, AddressSpace, AddressTable, FIRST_BYTE};
pub use binder::{Binder, Gathered};
pub use bound::Bound;
pub use group::BindGroup;
pub use interface::{Interface, Key};
pub use resources::{Candidate, Resources};
