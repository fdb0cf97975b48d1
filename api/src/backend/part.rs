//! The parts of buffers and textures that bindings, commands and transfers name.

use super::Handle;
use crate::Region;

/// Some bytes of a buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BufferRange<B = Handle> {
    /// The buffer: its handle, or in a command its id.
    pub buffer: B,
    /// The first byte.
    pub offset: u64,
    /// The number of bytes, which need not be a multiple of 4.
    pub size: u64,
}

impl BufferRange {
    /// The same, with its handle borrowed.
    pub fn borrowed(&self) -> BufferRange<&Handle> {
        BufferRange {
            buffer: &self.buffer,
            offset: self.offset,
            size: self.size,
        }
    }
}

/// A box of a texture's texels.
#[derive(Clone, Debug)]
pub struct TextureRegion {
    /// The texture.
    pub texture: Handle,
    /// The box.
    pub region: Region,
}
