//! A shader that patches partial words, and many small runs of words, into a buffer.

use std::num::NonZeroU64;

use isogfx_api::{Limits, Result};

use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::memo::Memo;

/// One dispatch patches within an aligned window of this size, which every device can bind.
const WINDOW_BYTES: u64 = Limits::DEFAULT.max_storage_binding_size;
const WORKGROUP_SIZE: usize = 64;
const WINDOW_WORDS: u32 = (WINDOW_BYTES / 4) as u32;
const PATCHES_PER_DISPATCH: usize = 1 << 16;

/// Replaces the bits of `mask` in `count` words from `index` on, with the words from `source` on.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Patch {
    index: u32,
    source: u32,
    count: u32,
    mask: u32,
}

#[derive(Default)]
pub struct Patcher {
    pipeline: Memo<Kernel>,
    /// By rising index, in one buffer.
    patches: Vec<Patch>,
    /// Their words, in the same order.
    words: Vec<[u8; 4]>,
    /// Where the patches of a submission go, and how much of that is taken.
    ring: Option<wgpu::Buffer>,
    used: u64,
}

impl Patcher {
    /// Starts on the writes of a new submission.
    pub fn restart(&mut self) {
        self.used = 0;
    }

    /// Whether [`flush`](Self::flush) has nothing to do.
    pub fn is_empty(&self) -> bool {
        self.patches.is_empty()
    }

    /// Writes bytes that lie after all those written since the last flush.
    #[inline]
    pub fn write(
        &mut self,
        gpu: &Gpu,
        buffer: &wgpu::Buffer,
        offset: u64,
        data: &[u8],
        patch_all: bool,
    ) {
        let (head, rest) = data.split_at(
            data.len()
                .min((offset.next_multiple_of(4) - offset) as usize),
        );
        let (words, tail) = rest.as_chunks::<4>();
        let aligned = offset + head.len() as u64;
        self.patch_bytes(offset, head);
        // A patch lies in one window.
        let room = WINDOW_BYTES - aligned % WINDOW_BYTES;
        if patch_all && (1..=room / 4).contains(&(words.len() as u64)) {
            self.patch((aligned / 4) as u32, words, u32::MAX);
        } else if !words.is_empty() {
            gpu.queue
                .write_buffer(buffer, aligned, words.as_flattened());
        }
        self.patch_bytes(aligned + 4 * words.len() as u64, tail);
    }

    #[inline]
    fn patch(&mut self, index: u32, words: &[[u8; 4]], mask: u32) {
        self.patches.push(Patch {
            index,
            source: self.words.len() as u32,
            count: words.len() as u32,
            mask,
        });
        self.words.extend_from_slice(words);
    }

    #[inline]
    fn patch_bytes(&mut self, offset: u64, bytes: &[u8]) {
        for (offset, &byte) in (offset..).zip(bytes) {
            let (index, place) = ((offset / 4) as u32, (offset % 4) as usize);
            if self.patches.last().is_none_or(|last| last.index != index) {
                self.patch(index, &[[0; 4]], 0);
            }
            if let Some((last, word)) = self.patches.last_mut().zip(self.words.last_mut()) {
                (last.mask, word[place]) = (last.mask | 0xff << (8 * place), byte);
            }
        }
    }

    pub fn flush(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        buffer: &wgpu::Buffer,
    ) -> Result<()> {
        let mut patches = std::mem::take(&mut self.patches);
        for window in patches.chunk_by_mut(|a, b| a.index / WINDOW_WORDS == b.index / WINDOW_WORDS)
        {
            let start = u64::from(window[0].index / WINDOW_WORDS) * WINDOW_BYTES;
            window
                .iter_mut()
                .for_each(|patch| patch.index %= WINDOW_WORDS);
            let size = NonZeroU64::new((buffer.size() - start).min(WINDOW_BYTES));
            for patches in window.chunks_mut(PATCHES_PER_DISPATCH) {
                self.dispatch(
                    gpu,
                    encoder,
                    patches,
                    wgpu::BufferBinding {
                        buffer,
                        offset: start,
                        size,
                    },
                )?;
            }
        }
        patches.clear();
        self.patches = patches;
        self.words.clear();
        Ok(())
    }

    fn dispatch(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        patches: &mut [Patch],
        words: wgpu::BufferBinding<'_>,
    ) -> Result<()> {
        let (first, last) = (patches[0], patches[patches.len() - 1]);
        let data =
            self.words[first.source as usize..(last.source + last.count) as usize].as_flattened();
        let table_bytes = size_of_val(patches);
        for patch in &mut *patches {
            patch.source = patch.source - first.source + table_bytes as u32 / 4;
        }
        let size = (table_bytes + data.len()) as u64;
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
        // If this fails, wgpu has reported why.
        if let Some(mut staged) =
            NonZeroU64::new(size).and_then(|size| gpu.queue.write_buffer_with(ring, offset, size))
        {
            staged
                .slice(..table_bytes)
                .copy_from_slice(bytemuck::cast_slice(patches));
            staged.slice(table_bytes..).copy_from_slice(data);
        }
        let pipeline = self
            .pipeline
            .once(|| Kernel::new(gpu, wgpu::include_wgsl!("patch.wgsl"), "main", &[]))?;
        let table = wgpu::BufferBinding {
            buffer: ring,
            offset,
            size: NonZeroU64::new(size),
        };
        pipeline.dispatch(
            gpu,
            encoder,
            [table, words],
            patches.len().div_ceil(WORKGROUP_SIZE) as u32,
        );
        Ok(())
    }
}
