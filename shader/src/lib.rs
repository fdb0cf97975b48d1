//! GLSL, WGSL and SPIR-V front ends of isogfx, and their shared IR.
//!
//! A [`ShaderSource`] is parsed once into a [`Shader`]. That gives an [`ir::Module`] for each entry
//! point and [`Specialization`]. [`Reflection`] tells what a module needs from its pipeline, and
//! [`check_link`] whether two stages fit together. Every failure is a set of [`Diagnostics`].

#![forbid(unsafe_code)]

mod arrays;
mod builder;
mod call_graph;
mod diagnostics;
mod errors;
mod expand;
pub mod external;
mod glsl;
pub mod ir;
mod limits;
mod link;
mod reflect;
mod scopes;
mod shader;
mod source;
mod specialization;
mod spirv;
pub mod stages;
mod wgsl;

pub use arrays::without_array_copies;
pub use diagnostics::{Diagnostic, Diagnostics};
pub use link::check_link;
pub use reflect::{ImageUse, InterfaceSlot, Reflection, Resource, ResourceKind, ShaderFeatures};
pub use shader::Shader;
pub use source::{Dialect, Include, IncludeRequest, IncludeResolver, ShaderSource};
pub use specialization::{ConstantKey, ConstantValue, Specialization};

/// The IR's operations on the bits of scalars, as constant folding defines them.
pub mod evaluate {
    pub use crate::builder::fold::{binary, convert, fma, identity, unary};
}
