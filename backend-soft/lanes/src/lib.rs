//! Lane programs: the one form in which isogfx's CPU back end runs anything that happens for each
//! invocation. This crate knows nothing of shaders, textures or threads.
//!
//! An instruction works on a whole batch of lanes, so that the cost of interpreting it, about 5 ns,
//! is shared by hundreds of invocations. Shaders, sampling, format conversion and blending are all
//! written once against the [`Builder`], and are optimized together.
//!
//! - A value is an untyped 32-bit word in each lane. A mask is 0 or `!0`.
//! - A batch is up to 64 chunks of 16 lanes. Divergent code skips the chunks that have no live
//!   lane; within a chunk, dead lanes compute too, and only side effects are masked.
//! - A value that is the same in every lane is computed once for a batch, or once for a draw.
//! - A program and its host share nothing but [`Memory`].
//!
//! The interpreter defines the results, and generated code is only a faster way to the same bits.
//!
//! Each module uses only those above it:
//!
//! | Module | Holds |
//! |---|---|
//! | `chunk`, `lane_set`, `level`, `clock`, `host` | the shape of a batch; the CPU's instruction sets; time; the caller's side |
//! | `op`, `memory`, `registers` | the pure operations, and what they read and write |
//! | `routine` | Rust code that a program calls, such as atomics |
//! | `graph`, `steps`, `strides` | a program as it is built, and how its addresses move |
//! | `bytecode` | a program as it runs, and its verifier |
//! | `compile` | the passes from a graph to bytecode |
//! | `state` | all that a running batch works on |
//! | `interpreter`, `native` | the two ways to run bytecode |
//! | `forks` | the parts of a batch in which some lanes wait for others |
//! | `program` | bytecode with its native code |
//! | `build`, `machine` | the entry points, which make a program and run it |
//!
//! `unsafe` is confined to the borrowing of words (`memory::words`) and the mapping and entry of
//! generated code (`native`).

mod build;
mod bytecode;
mod chunk;
mod clock;
mod compile;
mod forks;
mod graph;
mod host;
mod interpreter;
mod lane_set;
mod level;
mod machine;
mod memory;
#[cfg(native)]
mod native;
mod op;
mod program;
mod registers;
mod routine;
mod state;
mod steps;
mod strides;

#[cfg(test)]
mod tests;

pub use build::{Builder, OpenLoop};
pub use chunk::{
    BATCH_CHUNKS, BATCH_LANES, CHUNK_LANES, Chunk, Chunks, Grouping, MAX_CHUNKS, ROW_LANES,
};
pub use clock::Instant;
pub use graph::Value;
pub use host::{Host, Position, TimedOut, Turns};
pub use level::Level;
pub use machine::{Machine, Session, Stuck};
pub use memory::{
    Distances, Elements, Memories, Memory, MemoryArray, OUT_OF_RANGE, Pattern, Sharing,
    WIDEST_ACCESS, Words,
};
pub use op::{NO_BYTE, Op, SIGN};
pub use program::Program;
pub use routine::{AtomicOp, Batch, Routine};
pub use strides::Strides;
