//! The vertex stage: a draw is assembled into primitives, and their vertices are fetched and shaded.

mod assemble;
mod layout;
mod shader;

pub use assemble::{Assembled, Assembly, Indices, Segment, Stream};
pub use layout::{Shape, Varyings, VertexLayout, VertexMemories, VertexSink, float_locations};
pub use shader::{Bindings, DrawParameters, VertexStage};
