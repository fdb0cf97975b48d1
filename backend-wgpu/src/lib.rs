//! The GPU back end of isogfx, on wgpu.
//!
//! wgpu wants to be told more than isogfx asks of its users, and offers less. So nothing is handed
//! to it before it is known what a draw or dispatch brings together:
//!
//! - `resource` wraps buffers, textures, samplers and queries.
//! - `binding` works out wgpu's layouts and groups from what a pipeline's shaders need and what the
//!   user's groups hold.
//! - `lower` turns the IR into naga's for one such layout, emulating what naga lacks.
//! - `pipeline` keeps a wgpu pipeline for each layout that it has met.
//! - `stages` runs tessellation and geometry shaders as compute kernels.
//! - `encode` replays a command list, and `transfer` moves bytes that wgpu's copies cannot.
//!
//! Everything built on the way is cached on the object that it belongs to, so in steady state a
//! draw takes no lock and allocates nothing.

mod adapter;
mod binding;
mod convert;
mod device;
mod driver;
mod encode;
mod gpu;
mod lower;
mod memo;
mod pipeline;
#[cfg(feature = "check-portability")]
mod portability;
mod resource;
mod stages;
mod surface;
mod transfer;

pub use adapter::{adapters, open};
