//! The front end for Vulkan GLSL.
//!
//! [`syntax`] turns text into glsl-lang's syntax tree, once. [`check`] walks that tree in one pass,
//! enforcing the language's rules and writing the IR as it goes. It runs again for each set of
//! specialization constants, so those are ordinary constants by the time the IR exists.

pub(crate) mod builtins;
mod check;
mod directives;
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

use crate::errors::{Errors, Fault, fault};
