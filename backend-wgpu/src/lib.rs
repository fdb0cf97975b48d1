//! The GPU back end of isogfx, on wgpu.
//!
//! wgpu wants to be told more than isogfx asks of its users, and offers less. So nothing is handed
//! to it before it is known what a draw or dispatch brings together:
//!
//! - `driver` tells what the driver does, and `gpu` makes wgpu's errors values.
//! - `lower` turns the IR into naga's for one layout, emulating what naga lacks.
//! - `resource` wraps buffers, textures and samplers.
//! - `transfer` moves bytes that wgpu's copies cannot, and `query` reads queries.
//! - `binding` works out wgpu's layouts and groups from what shaders need and what the user's
//!   groups hold.
//! - `program` keeps a wgpu pipeline for each layout that its shaders have met.
//! - `stages` runs tessellation and geometry shaders as compute kernels, and a `pipeline` is a
//!   program with any such kernels.
//! - `encode` replays a command list.
//! - `device` is the back end that the API sees, and `adapter` opens it.
//!
//! Each of these imports only those before it.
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
#[cfg(any(test, feature = "check-portability"))]
mod portability;
mod program;
mod query;
mod resource;
mod stages;
mod surface;
mod transfer;

pub use adapter::{adapters, open};
