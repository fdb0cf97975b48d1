//! Tessellation and geometry shaders, which wgpu lacks, as compute kernels.
//!
//! Before a render pass begins, each of its draws that has such stages runs a chain of kernels:
//!
//! | Kernels | Do |
//! |---|---|
//! | `plan`, `vertex` | find the primitives, and run the vertex shader |
//! | `control`, `sum`, `scan`, `evaluate` | count what each patch becomes, sum that, and make it |
//! | `geometry`, `sum`, `scan`, `connect` | emit vertices, sum their primitives, and list those in order |
//!
//! They leave vertices and indices in one scratch buffer, which they allocate from themselves, and the
//! arguments of one indexed draw. In the pass, that draw takes the place of the user's, with a
//! vertex shader that only reads the vertices back. The CPU never waits for a count.
//!
//! `chain` builds a pipeline's kernels from the GLSL in `kernels/`, and `draw` describes one draw to
//! them. `scratch` owns the memory, `slice` divides a draw that might not fit in it, and `overflow`
//! reports one that still did not.

mod attributes;
mod chain;

mod draw;
mod overflow;
mod scratch;
mod slice;
mod source;

pub use chain::{Chain, SharedKernels, split};
pub use draw::{Described, Draws, Inputs, StagedDraw};
pub use overflow::Overflows;
pub use scratch::{Scratch, ScratchBuffer};
pub use slice::{Origin, slices};

/// The bindings of the internal group, as `kernels/` declares them.
mod binding {
    pub const SCRATCH: u32 = 0;
    pub const DRAW: u32 = 1;
    pub const ALLOCATOR: u32 = 2;
    pub const ARGUMENTS: u32 = 3;
    pub const INDICES: u32 = 4;
    pub const INDIRECT: u32 = 5;
    /// The first of one for each slot.
    pub const VERTICES: u32 = 6;
}
