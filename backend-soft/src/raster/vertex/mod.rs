//! The vertex stage: a draw is assembled into primitives, and their vertices are fetched and shaded.

mod assemble;
mod fetch;
mod layout;
mod order;
mod shader;

pub use assemble::{Assembled, Assembly, Indices, Segment, Stream};
pub use fetch::Misalignments;
pub use layout::{Shape, Varyings, VertexLayout, VertexMemories, VertexSink, float_locations};
pub use order::VertexOrder;
pub use shader::{Bindings, DrawParameters, VertexStage};
