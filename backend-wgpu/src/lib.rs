//! The GPU back end of isogfx, on wgpu.
//!
//! wgpu wants to be told more than isogfx asks of its users, and offers less. So nothing is handed
//! to it before it is known what a draw or dispatch brings together:
//!
//! - `driver` tells what the driver does, `gpu` makes wgpu's errors values, and `kernel` runs the
//!   back end's own WGSL.
//! - `lower` turns the IR into naga's for one layout, emulating what naga lacks.
//! - `resource` wraps buffers, textures and samplers, and `interop` those of other code.
//! - `transfer` moves bytes that wgpu's copies cannot, and `query` makes the results of queries.
//! - `binding` works out wgpu's layouts and groups from what shaders need and what the user's
//!   groups hold.
//! - `program` keeps a wgpu pipeline for each layout that its shaders have met.
//! - `stages` runs tessellation and geometry shaders as compute kernels, and a `pipeline` is a
//!   program with any such kernels.
//! - `encode` replays a command list.
//! - `device` is the back end that the API sees. `adapter` opens it, and [`sharing`] opens it on
//!   another program's device.
//!
//! Each of these imports only those before it.
//!
//! Everything built on the way is cached on the object that it belongs to, so in steady state a
//! draw takes no lock and allocates nothing.

mod adapter;
mod binding;
mod command;
mod convert;
mod device;
mod driver;
mod encode;
mod gpu;
mod interop;
mod kernel;
mod lower;
mod memo;
mod pipeline;
#[cfg(any(test, feature = "check-portability"))]
mod portability;
mod program;
mod query;
mod resource;
pub mod sharing;
mod stages;
mod surface;
mod transfer;

pub use adapter::{adapters, open, open_raw};
