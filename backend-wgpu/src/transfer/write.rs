//! Writes to buffers, of any bytes.
//!
//! wgpu writes only whole words, and each of its writes costs a staging buffer and a barrier. So
//! writes that touch are joined, and a shader patches in partial words and large numbers of small writes.

use isogfx_api::Result;
use isogfx_api::backend::{BufferWrite, CommandList};

use wgpu::BufferUsages as Native;

use super::patch::Patcher;
use crate::gpu::Gpu;
use crate::resource::Buffer;

/// From this many writes to one wgpu buffer on, the small ones are patched in.
const MANY_WRITES: usize = 16;
const SMALL_WRITE_BYTES: usize = 512;

/// Its memory is kept from one use to the next.
#[derive(Default)]
pub struct Writer {
    /// The address of each write's wgpu buffer, its offset there, and its position in the list.
    order: Vec<(usize, u64, usize)>,
    joined: Vec<u8>,
    patcher: Patcher,
}

impl Writer {
    /// Writes at the start of the next submission. An encoder that this gives must be submitted.
    pub fn write(
        &mut self,
        gpu: &Gpu,
        buffer: &Buffer,
        offset: u64,
        data: &[u8],
    ) -> Result<Option<wgpu::CommandEncoder>> {
        check(buffer, offset, data.len())?;
        let (buffer, offset) = buffer.locate(offset);
        self.patcher.restart();
        self.patcher.write(gpu, buffer, offset, data, false);
        if self.patcher.is_empty() {
            return Ok(None);
        }
        let mut encoder = gpu.encoder();
        self.patcher.flush(gpu, &mut encoder, buffer)?;
        Ok(Some(encoder))
    }

    /// Lands the writes of a list, before what is encoded next.
    pub fn write_all(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        list: &CommandList,
    ) -> Result<()> {
        let (writes, bytes) = (&list.writes.list, &list.writes.bytes);
        let buffer_of = |write: &BufferWrite| list.objects[write.buffer].get::<Buffer>();
        self.patcher.restart();
        self.order.clear();
        self.order
            .extend(writes.iter().enumerate().map(|(at, write)| {
                let (buffer, offset) = buffer_of(write).locate(write.offset);
                (std::ptr::from_ref(buffer).addr(), offset, at)
            }));
        self.order.sort_unstable();
        for mut rest in self.order.chunk_by_mut(|a, b| a.0 == b.0) {
            let target = buffer_of(&writes[rest[0].2]);
            let buffer = target.raw();
            let is_patchable = buffer.usage().contains(Native::COPY_DST | Native::STORAGE);
            if !is_patchable {
                rest.iter().try_for_each(|&(_, offset, at)| {
                    check(target, offset, writes[at].data.len())
                })?;
            }
            let many = rest.len() >= MANY_WRITES && is_patchable;
            while let Some(&(_, start, first)) = rest.first() {
                let (mut end, mut count) = (start, 0);
                while let Some(&(_, offset, at)) = rest.get(count).filter(|next| next.1 <= end) {
                    (end, count) = (end.max(offset + writes[at].data.len() as u64), count + 1);
                }
                let run;
                (run, rest) = rest.split_at_mut(count);
                let data = if count == 1 {
                    &bytes[writes[first].data.clone()]
                } else {
                    // Where they overlap, the later write wins.
                    run.sort_unstable_by_key(|&(.., at)| at);
                    self.joined.resize((end - start) as usize, 0);
                    for &mut (_, offset, at) in run {
                        let data = &bytes[writes[at].data.clone()];
                        self.joined[(offset - start) as usize..][..data.len()]
                            .copy_from_slice(data);
                    }
                    &self.joined
                };
                self.patcher.write(
                    gpu,
                    buffer,
                    start,
                    data,
                    many && data.len() <= SMALL_WRITE_BYTES,
                );
            }
            self.patcher.flush(gpu, encoder, buffer)?;
        }
        Ok(())
    }
}

/// Refuses a write that an imported buffer lacks the usage for.
fn check(buffer: &Buffer, offset: u64, size: usize) -> Result<()> {
    buffer.require(Native::COPY_DST, "a write")?;
    match offset.is_multiple_of(4) && size.is_multiple_of(4) {
        true => Ok(()),
        false => buffer.require(Native::STORAGE, "a write that is not whole words"),
    }
}
