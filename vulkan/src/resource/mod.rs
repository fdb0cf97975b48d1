//! Memory, the buffers and images in it, their views, and samplers.

mod buffer;
mod buffer_view;
mod image;
mod image_view;
mod memory;
mod sampler;

pub use buffer::Buffer;
pub use buffer_view::BufferView;
pub use image::Image;
pub use image_view::ImageView;
pub use memory::Memory;
pub use sampler::Sampler;

use crate::ffi::EntryPoint;

pub static TABLES: &[&[EntryPoint]] = &[
    buffer::ENTRY_POINTS,
    buffer_view::ENTRY_POINTS,
    image::ENTRY_POINTS,
    image_view::ENTRY_POINTS,
    memory::ENTRY_POINTS,
    sampler::ENTRY_POINTS,
];
