//! Writes to buffers, of any bytes.
//!
//! wgpu writes only whole words, and each of its writes costs a staging buffer and a barrier. So
//! writes that touch are joined, and a shader patches in partial words and swarms of small writes.

use std::num::NonZeroU64;

use isogfx_api::backend::BufferWrite;
use isogfx_api::{Limits, Result};

use crate::gpu::Gpu;
use crate::memo::Memo;
use crate::resource::Buffer;

/// From this many writes to one buffer on, the small ones are patched in.
const SWARM: usize = 16;
const SMALL_WRITE_BYTES: usize = 512;
/// One dispatch patches within an aligned window of this size, which every device can bind.
const WINDOW_BYTES: u64 = Limits::DEFAULT.max_storage_binding_size;
const WORKGROUP_SIZE: usize = 64;
const PATCHES_PER_DISPATCH: usize = 1 << 20;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Patch {
    index: u32,
    mask: u32,
    bits: u32,
}

/// Its memory is kept from one use to the next.
#[derive(Default)]
pub struct Writer {
    /// Each write's buffer, offset and position in the list.
    order: Vec<(usize, u64, usize)>,
    joined: Vec<u8>,
    patcher: Patcher,
}

#[derive(Default)]
struct Patcher {
    pipeline: Memo<(wgpu::ComputePipeline, wgpu::BindGroupLayout)>,
    /// By rising index, in one buffer.
    patches: Vec<Patch>,
    /// Where the patches of a submission go, and how much of that is taken.
    ring: Option<wgpu::Buffer>,
    used: u64,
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
        self.patcher.used = 0;
        self.patcher.write(gpu, buffer, offset, data, false);
        if self.patcher.patches.is_empty() {
            return Ok(None);
        }
        let mut encoder = gpu.encoder();
        self.patcher.flush(gpu, &mut encoder, buffer)?;
        Ok(Some(encoder))
    }

    /// Lands writes, with their data in `bytes`, before what is encoded next.
    pub fn write_all(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        writes: &[BufferWrite],
        bytes: &[u8],
    ) -> Result<()> {
        self.patcher.used = 0;
        self.order.clear();
        self.order.extend(
            writes
                .iter()
                .enumerate()
                .map(|(at, write)| (write.buffer.get::<Buffer>().id(), write.offset, at)),
        );
        self.order.sort_unstable();
        for mut rest in self.order.chunk_by_mut(|a, b| a.0 == b.0) {
            let (buffer, swarm) = (
                writes[rest[0].2].buffer.get::<Buffer>(),
                rest.len() >= SWARM,
            );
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
                    swarm && data.len() <= SMALL_WRITE_BYTES,
                );
            }
            self.patcher.flush(gpu, encoder, buffer)?;
        }
        Ok(())
    }
}

impl Patcher {
    /// Writes bytes that lie after all those written since the last flush.
    fn write(&mut self, gpu: &Gpu, buffer: &Buffer, offset: u64, data: &[u8], patch_all: bool) {
        let (head, rest) = data.split_at(
            data.len()
                .min((offset.next_multiple_of(4) - offset) as usize),
        );
        let (words, tail) = rest.as_chunks::<4>();
        let aligned = offset + head.len() as u64;
        self.patch_bytes(offset, head);
        if patch_all {
            let patch = |(index, word): (u32, &[u8; 4])| Patch {
                index,
                mask: u32::MAX,
                bits: u32::from_le_bytes(*word),
            };
            self.patches
                .extend(((aligned / 4) as u32..).zip(words).map(patch));
        } else if !words.is_empty() {
            gpu.queue
                .write_buffer(&buffer.raw, aligned, words.as_flattened());
        }
        self.patch_bytes(aligned + 4 * words.len() as u64, tail);
    }

    fn patch_bytes(&mut self, offset: u64, bytes: &[u8]) {
        for (offset, &byte) in (offset..).zip(bytes) {
            let (index, shift) = ((offset / 4) as u32, 8 * (offset % 4));
            let (mask, bits) = (0xff << shift, u32::from(byte) << shift);
            match self.patches.last_mut() {
                Some(last) if last.index == index => {
                    (last.mask, last.bits) = (last.mask | mask, last.bits | bits)
                }
                _ => self.patches.push(Patch { index, mask, bits }),
            }
        }
    }

    fn flush(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        buffer: &Buffer,
    ) -> Result<()> {
        const WINDOW_WORDS: u32 = (WINDOW_BYTES / 4) as u32;
        let mut patches = std::mem::take(&mut self.patches);
        for window in patches.chunk_by_mut(|a, b| a.index / WINDOW_WORDS == b.index / WINDOW_WORDS)
        {
            let start = u64::from(window[0].index / WINDOW_WORDS) * WINDOW_BYTES;
            window
                .iter_mut()
                .for_each(|patch| patch.index %= WINDOW_WORDS);
            let size = NonZeroU64::new((buffer.raw.size() - start).min(WINDOW_BYTES));
            for patches in window.chunks(PATCHES_PER_DISPATCH) {
                self.dispatch(
                    gpu,
                    encoder,
                    patches,
                    wgpu::BufferBinding {
                        buffer: &buffer.raw,
                        offset: start,
                        size,
                    },
                )?;
            }
        }
        patches.clear();
        self.patches = patches;
        Ok(())
    }

    fn dispatch(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        patches: &[Patch],
        words: wgpu::BufferBinding<'_>,
    ) -> Result<()> {
        let size = size_of_val(patches) as u64;
        let ring = match self.ring.take() {
            Some(ring) if self.used + size <= ring.size() => ring,
            // The queue keeps the old ring for the patches that are already in it.
            _ => {
                let needed = (std::mem::take(&mut self.used) + size)
                    .next_power_of_two()
                    .min(WINDOW_BYTES);
                gpu.buffer(
                    "a frame's small writes",
                    needed,
                    wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_DST,
                )?
            }
        };
        let (ring, offset) = (&*self.ring.insert(ring), self.used);
        self.used = (offset + size).next_multiple_of(isogfx_api::BUFFER_OFFSET_ALIGNMENT);
        gpu.queue
            .write_buffer(ring, offset, bytemuck::cast_slice(patches));
        let (pipeline, layout) = self.pipeline.once(|| patch_pipeline(gpu))?;
        let entry = |binding, buffer| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(buffer),
        };
        let entries = &[
            entry(
                0,
                wgpu::BufferBinding {
                    buffer: ring,
                    offset,
                    size: NonZeroU64::new(size),
                },
            ),
            entry(1, words),
        ];
        let group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries,
        });
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(patches.len().div_ceil(WORKGROUP_SIZE) as u32, 1, 1);
        Ok(())
    }
}

fn patch_pipeline(gpu: &Gpu) -> Result<(wgpu::ComputePipeline, wgpu::BindGroupLayout)> {
    gpu.checked("the shader that writes bytes", || {
        let pipeline = gpu
            .device
            .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some("patch"),
                layout: None,
                module: &gpu
                    .device
                    .create_shader_module(wgpu::include_wgsl!("patch.wgsl")),
                entry_point: None,
                compilation_options: wgpu::PipelineCompilationOptions::default(),
                cache: None,
            });
        let layout = pipeline.get_bind_group_layout(0);
        Ok((pipeline, layout))
    })
}
