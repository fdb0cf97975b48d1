//! Moves bytes between the CPU, buffers and textures, without wgpu's rules of alignment.

mod patch;
mod read;
mod texels;
mod write;

pub use read::{BufferRead, Readback};
pub use texels::{Direction, copy_texels, read_texture, write_texture};
pub use write::Writer;
