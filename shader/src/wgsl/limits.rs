//! What the front end refuses, so that no input can exhaust time, memory or a 2 MB stack.
//! `docs/limits.md` lists these for users.

/// Brackets, prefix operators and statements inside one another. A run of operators counts once.
pub const MAX_NESTING: u32 = 256;
/// Expressions, statements, values and converted scalars, in all the functions that are checked.
pub const MAX_WORK: u64 = 1 << 22;
/// Functions of one entry point, counting each way that pointers are passed to one.
pub const MAX_INSTANCES: usize = 20_000;
/// Members of one structure, with those of the structures in it.
pub const MAX_MEMBERS: u32 = 1 << 16;
/// Bytes of one type.
pub const MAX_TYPE_BYTES: u64 = i32::MAX as u64;
/// Invocations along one axis of a workgroup.
pub const MAX_WORKGROUP_SIZE: u32 = 1 << 14;
