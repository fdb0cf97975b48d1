//! Graphics and compute that runs on GPUs through wgpu, and bit-reproducibly on the CPU with no
//! driver.
//!
//! [`open`] gives a [`Device`], which makes every other object. Each call is validated before a
//! back end sees it, so a program gets the same errors on all of them.
//!
//! ```
//! use isogfx::{Backend, BufferUsage, ComputePipelineDesc, Resource, Stage};
//!
//! let device = isogfx::open(Backend::Auto)?;
//! let shader = device.create_glsl(
//!     "square.comp",
//!     Stage::Compute,
//!     "#version 450
//!      layout(local_size_x = 4) in;
//!      layout(binding = 0) buffer Numbers { uint numbers[]; };
//!      void main() { numbers[gl_GlobalInvocationID.x] *= numbers[gl_GlobalInvocationID.x]; }",
//! )?;
//! let pipeline = device.create_compute_pipeline("square", &ComputePipelineDesc::new(&shader))?;
//! let usage = BufferUsage::STORAGE | BufferUsage::COPY_SRC;
//! let numbers = device.create_buffer_with("numbers", &[1_u32, 2, 3, 4], usage)?;
//! let layout = pipeline.bind_group_layout(0)?;
//! let group = device.create_bind_group("numbers", &layout, &[(0, Resource::buffer(&numbers))])?;
//!
//! let mut encoder = device.encoder();
//! let mut pass = encoder.compute_pass("square");
//! pass.set_pipeline(&pipeline)?;
//! pass.set_bind_group(0, &group, &[])?;
//! pass.dispatch(1, 1, 1)?;
//! pass.end();
//! encoder.submit()?;
//! assert_eq!(numbers.read::<u32>(..)?, [1, 4, 9, 16]);
//! # Ok::<(), isogfx::Error>(())
//! ```

#![forbid(unsafe_code)]

#[cfg(doctest)]
mod manual;
mod open;
#[cfg(feature = "png")]
mod png;
#[cfg(feature = "testing")]
pub mod testing;

/// Vectors and matrices that go straight into buffers.
pub use glam;
pub use isogfx_api::public::*;
#[cfg(feature = "wgpu")]
pub use isogfx_backend_wgpu::sharing;
pub use open::{adapters, open};
#[cfg(feature = "png")]
pub use png::save_png;
#[cfg(feature = "wgpu")]
pub use {isogfx_compare::Tolerance, open::open_compare};
