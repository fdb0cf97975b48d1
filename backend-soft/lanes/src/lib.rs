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
//! `build` makes a graph, `compile` orders it into a [`Program`], and `run` interprets that. The
//! interpreter defines the results; `native` is only a faster way to the same bits.

mod build;
mod compile;
mod graph;
mod level;
mod listing;
#[cfg(target_arch = "x86_64")]
mod native;
mod op;
mod program;
mod run;

#[cfg(test)]
mod tests;

pub use build::{Builder, OpenLoop};
pub use graph::{Memory, OUT_OF_RANGE, Pattern, Position, Sharing, Value};
pub use level::Level;
pub use op::{Op, SIGN};
pub use program::Program;
pub use run::{
    AtomicOp, Batch, Chunks, Host, Machine, Memories, Routine, Session, TimedOut, Turns, Words,
};

/// Lanes in a chunk. It is also the size of a subgroup.
pub const CHUNK_LANES: usize = 16;

/// Lanes in half a chunk. Generated code loads and stores this many neighbouring words at once.
pub const ROW_LANES: u32 = 8;

/// The most chunks that a batch can have.
pub const MAX_CHUNKS: usize = 64;

/// Chunks in a full batch, unless a workgroup needs more. It is the same on every CPU, since it
/// decides the order of atomics.
pub const BATCH_CHUNKS: usize = 16;

/// Lanes in a full batch.
pub const BATCH_LANES: u32 = (BATCH_CHUNKS * CHUNK_LANES) as u32;

/// One word for each lane of a chunk.
pub type Chunk = [u32; CHUNK_LANES];
