//! The one typed IR that all front ends produce and both back ends consume.
//!
//! It is small on purpose, so that the back ends have little to disagree about:
//!
//! - A [`Module`] is one entry point, with its specialization constants already folded in.
//! - Values are immutable and computed by a [`StatementKind::Let`], in statement order. A value is
//!   visible to the rest of its block and to the blocks nested there.
//! - Variables are reached through a [`Place`]. There are no pointers: a function takes values and
//!   returns several, which is how `out` parameters travel.
//! - Arithmetic works on scalars and vectors of one shape. Front ends insert every conversion and
//!   splat, and expand matrix algebra and the built-ins that are only arithmetic.
//! - Types carry no memory layout. A block's offsets and strides are in its [`Layout`].
//! - Every variable starts as zero. A read out of range gives zero; a write does nothing.

mod barrier;
pub(crate) mod edit;
mod function;
mod image;
mod module;
mod op;
mod operands;
mod place;
pub(crate) mod spill;
mod types;
mod walk;

pub use barrier::*;
pub use function::*;
pub use image::*;
pub use module::*;
pub use op::*;
pub use place::*;
pub use types::*;

/// A range of bytes in one of a module's [`Source`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// Index into [`Module::sources`].
    pub source: u32,
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

/// One file of shader text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    /// The name that messages show.
    pub name: String,
    /// The text that spans index.
    pub text: std::sync::Arc<str>,
    /// The number of the text's first line: above 1 for a shader embedded in a larger file.
    pub first_line: u32,
}

impl Source {
    /// The number of the line that holds byte `offset`.
    pub fn line_of(&self, offset: u32) -> u32 {
        let before = self.text.bytes().take(offset as usize);
        self.first_line + before.filter(|&byte| byte == b'\n').count() as u32
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in the list that this id refers to.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// Index into [`Module::globals`].
    GlobalId,
    /// Index into [`Module::functions`].
    FunctionId,
    /// Index into [`Function::locals`].
    LocalId,
    /// Index into [`Function::values`].
    ValueId,
}
