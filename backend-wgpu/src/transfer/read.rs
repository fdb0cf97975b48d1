//! Reads by the CPU.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use isogfx_api::Result;
use isogfx_api::backend::{PendingRead, room_for_read};

use crate::gpu::{Gpu, Submission, internal};
use crate::resource::Buffer;

/// A staging buffer on its way to the CPU.
pub struct Readback {
    staging: wgpu::Buffer,
    submission: Submission,
    mapped: Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>,
}

impl Readback {
    /// Submits the commands by which `fill` fills a staging buffer of `size` bytes.
    pub fn start(
        gpu: &Gpu,
        size: u64,
        fill: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer) -> Result<()>,
    ) -> Result<Self> {
        let staging = gpu.buffer(
            "a read by the CPU",
            size,
            wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        )?;
        let mut encoder = gpu.encoder();
        gpu.checked("a read by the CPU", || fill(&mut encoder, &staging))?;
        let submission = gpu.submit(Some(encoder))?;
        let mapped = Arc::new(OnceLock::new());
        let notice = Arc::clone(&mapped);
        gpu.checked("a read by the CPU", || {
            staging.map_async(wgpu::MapMode::Read, .., move |result| {
                drop(notice.set(result))
            });
            Ok(())
        })?;
        Ok(Self {
            staging,
            submission,
            mapped,
        })
    }

    pub fn is_ready(&self, gpu: &Gpu) -> bool {
        gpu.wait(self.submission, Some(Duration::ZERO)).is_err() || self.mapped.get().is_some()
    }

    fn wait(&self, gpu: &Gpu) -> Result<()> {
        loop {
            gpu.wait(self.submission, None)?;
            match self.mapped.get() {
                Some(result) => return result.clone().map_err(internal),
                // Another thread's wait has taken on the mapping.
                None => std::thread::yield_now(),
            }
        }
    }

    /// Waits, and shows the bytes to `read`.
    pub fn finish<T>(self, gpu: &Gpu, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        self.wait(gpu)?;
        Ok(read(&self.staging.get_mapped_range(..).map_err(internal)?))
    }
}

/// A read of any bytes of a buffer, as the whole words around them.
pub struct BufferRead {
    pub gpu: Arc<Gpu>,
    readback: Readback,
    wanted: Range<usize>,
}

impl BufferRead {
    pub fn start(gpu: &Arc<Gpu>, buffer: &Buffer, offset: u64, size: usize) -> Result<Self> {
        let (buffer, offset) = buffer.locate(offset);
        let lead = offset % 4;
        let words = (lead + size as u64).next_multiple_of(4);
        let readback = Readback::start(gpu, words, |encoder, staging| {
            encoder.copy_buffer_to_buffer(buffer, offset - lead, staging, 0, words);
            Ok(())
        })?;
        Ok(Self {
            gpu: Arc::clone(gpu),
            readback,
            wanted: lead as usize..lead as usize + size,
        })
    }

    pub fn finish_with<T>(self, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        self.readback
            .finish(&self.gpu, |bytes| read(&bytes[self.wanted]))
    }
}

impl PendingRead for BufferRead {
    fn is_ready(&self) -> bool {
        self.readback.is_ready(&self.gpu)
    }

    fn wait(&self) {
        // `finish` meets the same error.
        drop(self.readback.wait(&self.gpu));
    }

    fn finish(self: Box<Self>) -> Result<Vec<u8>> {
        let mut into = room_for_read(self.wanted.len())?;
        self.finish_with(|bytes| into.copy_from_slice(bytes))?;
        Ok(into)
    }
}
