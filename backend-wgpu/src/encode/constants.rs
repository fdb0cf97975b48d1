//! Memory for the inputs of draws that wgpu lacks, such as the layer and `gl_DrawID`.

use isogfx_api::Result;

use crate::gpu::Gpu;

const PAIRS_PER_BUFFER: usize = 8192;

/// Pairs of words in vertex buffers, which hold them from the start of the next submission.
#[derive(Default)]
pub struct Constants {
    /// The queue writes it after earlier submissions, so each submission can begin it again.
    buffer: Option<wgpu::Buffer>,
    pairs: Vec<[u32; 2]>,
}

impl Constants {
    /// Where a pair will lie.
    pub fn add(&mut self, gpu: &Gpu, pair: [u32; 2]) -> Result<wgpu::BufferSlice<'_>> {
        if self.pairs.last() != Some(&pair) {
            if self.pairs.len() == PAIRS_PER_BUFFER {
                self.flush(gpu);
                self.buffer = None;
            }
            self.pairs.push(pair);
        }
        let pair_bytes = size_of_val(&pair) as u64;
        let buffer = match self.buffer.take() {
            Some(buffer) => buffer,
            None => {
                let usage = wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::COPY_DST;
                gpu.buffer(
                    "the built-in inputs of draws",
                    PAIRS_PER_BUFFER as u64 * pair_bytes,
                    usage,
                )?
            }
        };
        let end = self.pairs.len() as u64 * pair_bytes;
        Ok(self.buffer.insert(buffer).slice(end - pair_bytes..end))
    }

    /// Writes the pairs that were added. A submission needs this once it is encoded.
    pub fn flush(&mut self, gpu: &Gpu) {
        if let Some(buffer) = self.buffer.as_ref().filter(|_| !self.pairs.is_empty()) {
            gpu.queue
                .write_buffer(buffer, 0, bytemuck::cast_slice(&self.pairs));
        }
        self.pairs.clear();
    }
}
