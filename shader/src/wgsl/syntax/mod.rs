//! From text to a syntax tree.
//!
//! The parser is our own. `wgsl-parse` stops at the first error, gives names and types no spans,
//! lacks the strings of `debugPrintf`, and refuses runs such as `a && b || c`, which wgpu takes.

mod declarations;
mod expressions;
mod lexer;
mod literal;
mod parser;
mod statements;
pub(super) mod tree;

pub(super) use declarations::parse;
