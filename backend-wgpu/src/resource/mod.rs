//! The objects behind the API's handles.

mod buffer;
mod pool;

mod sampler;
mod texture;

pub use buffer::{BUFFER_PADDING, Buffer};
pub use pool::Pool;

pub use sampler::Sampler;
pub use texture::{Texture, View};
