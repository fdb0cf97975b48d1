//! Inline uniform blocks. Those of a set lie one after another in a buffer of the back end, and each is a
//! uniform buffer to shaders.

use isogfx_api::backend::{self, Handle};
use isogfx_api::{BufferUsage, Result};

/// The bytes of a set's blocks.
pub(super) struct InlineBlocks {
    bytes: Vec<u8>,
    /// Their copy for the queue's thread, which is made at the set's first use.
    buffer: Option<Handle>,
    is_changed: bool,
}

impl InlineBlocks {
    pub fn new(size: usize) -> Self {
        Self {
            bytes: vec![0; size],
            buffer: None,
            is_changed: size > 0,
        }
    }

    pub fn read(&self, start: usize, count: usize) -> &[u8] {
        &self.bytes[start..][..count]
    }

    pub fn write(&mut self, start: usize, bytes: &[u8]) {
        self.bytes[start..][..bytes.len()].copy_from_slice(bytes);
        self.is_changed = true;
    }

    /// Brings the buffer up to date, and gives it if it is new.
    pub fn upload(&mut self, backend: &dyn backend::Device) -> Result<Option<Handle>> {
        if !std::mem::take(&mut self.is_changed) {
            return Ok(None);
        }
        let (is_new, size) = (self.buffer.is_none(), self.bytes.len() as u64);
        let buffer = match self.buffer.take() {
            Some(buffer) => buffer,
            None => backend.create_buffer("inline uniform blocks", size, BufferUsage::all())?,
        };
        backend.write_buffer(self.buffer.insert(buffer), 0, &self.bytes)?;
        Ok(self.buffer.clone().filter(|_| is_new))
    }
}
