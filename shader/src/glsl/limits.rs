//! What the front end refuses, so that no input can exhaust time, memory or a 2 MB stack.
//! `docs/limits.md` lists these for users.

/// Tokens that are read from files or made by macros.
pub const MAX_TOKENS: usize = 1 << 21;
/// Characters in a name.
pub const MAX_NAME_LENGTH: usize = 1024;
/// Includes inside includes.
pub const MAX_INCLUDE_DEPTH: usize = 64;
/// `#include` lines that are carried out.
pub const MAX_INCLUDES: usize = 4096;
/// Macro calls in the arguments of macro calls.
pub const MAX_MACRO_NESTING: u32 = 64;
/// Parameters of a macro or a function.
pub const MAX_PARAMETERS: usize = 255;
/// Expressions and statements inside one another. A run of binary operators counts once.
pub const MAX_NESTING: u32 = 256;
/// The height of the syntax tree, in which each operator of a run counts.
pub const MAX_TREE_HEIGHT: u32 = 4096;
/// Scalars in one type.
pub const MAX_TYPE_SCALARS: u64 = 1 << 28;
/// Members of one structure or block, with those of the structures in it.
pub const MAX_MEMBERS: u32 = 4096;
/// Bytes of one block.
pub const MAX_BLOCK_BYTES: u64 = u32::MAX as u64;
/// Values in all the functions, before any is inlined.
pub const MAX_VALUES: u64 = 1 << 20;
/// Overloads of one function.
pub const MAX_OVERLOADS: usize = 1024;
/// Locations of a stage's inputs, or of its outputs.
pub const MAX_LOCATIONS: u32 = 4096;
