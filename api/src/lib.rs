//! Objects, validation and back-end traits of isogfx.
//!
//! Every call is validated here, once, and recorded into a reused command list. A back end only
//! ever sees valid work, so the back ends' errors cannot differ.

#![forbid(unsafe_code)]

pub mod backend;
mod error;
mod types;

pub use error::*;
pub use types::*;
