//! Buffers.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};

use isogfx_api::{BufferUsage, Error, Result};
use wgpu::BufferUsages as Native;

use super::pool::{Allocation, Pool};
use super::require_usage;
use crate::gpu::Gpu;
use crate::memo::Memo;

/// Sizes are rounded up to this, so that a binding can be too: to a word, or to a uniform `vec4`.
pub const BUFFER_PADDING: u64 = 16;

/// wgpu zeroes a buffer at its first use, and a group with dynamic offsets that was made before that
/// pays for a check at every draw. So uniform buffers of these sizes are zeroed when they are made.
/// Smaller ones come by the thousand, and a submission for each would cost more than it saves.
const ZEROED_AT_ONCE: RangeInclusive<u64> = 8 << 10..=16 << 20;

#[repr(C)]
pub struct Buffer {
    memory: Memory,
    /// What stands in for the buffer where it is read in a pass that also writes it.
    snapshot: Memo<wgpu::Buffer>,
    is_shared: AtomicBool,
}

enum Memory {
    Own(wgpu::Buffer),
    Pooled(Allocation),
}

impl Buffer {
    /// A buffer that has a wgpu buffer to itself.
    pub fn new(gpu: &Gpu, label: &str, size: u64, usage: BufferUsage) -> Result<Self> {
        allocate(gpu, label, size, usage).map(|raw| Self::of(Memory::Own(raw)))
    }

    /// A slot of the pool if one suits, else as [`new`](Self::new).
    pub fn pooled(
        gpu: &Gpu,
        pool: &Pool,
        label: &str,
        size: u64,
        usage: BufferUsage,
    ) -> Result<Self> {
        match pool.allocate(gpu, size, usage)? {
            Some(slot) => Ok(Self::of(Memory::Pooled(slot))),
            None => Self::new(gpu, label, size, usage),
        }
    }

    /// Wraps a buffer of the rest of the program.
    pub fn imported(raw: wgpu::Buffer) -> Self {
        Self {
            is_shared: AtomicBool::new(true),
            ..Self::of(Memory::Own(raw))
        }
    }

    /// The wgpu buffer, for the rest of the program. From here on, wgpu frees it with its last user.
    pub fn share(&self) -> Result<wgpu::Buffer> {
        let Memory::Own(raw) = &self.memory else {
            let what = "exporting a small uniform buffer, which is a part of a larger one; give it the usage copy-src too";
            return Err(Error::Unsupported {
                what: what.to_owned(),
            });
        };
        self.is_shared.store(true, Ordering::Relaxed);
        Ok(raw.clone())
    }

    /// Refuses `purpose` if the wgpu buffer lacks a usage, as only an imported one can.
    pub fn require(&self, usage: Native, purpose: &str) -> Result<()> {
        require_usage("buffer", self.raw().usage(), usage, purpose)
    }

    fn of(memory: Memory) -> Self {
        Self {
            memory,
            snapshot: Memo::default(),
            is_shared: AtomicBool::new(false),
        }
    }

    /// The wgpu buffer that holds it. Only a small uniform buffer is not the whole of that.
    #[inline]
    pub fn raw(&self) -> &wgpu::Buffer {
        self.locate(0).0
    }

    /// Where one of its bytes lies.
    #[inline]
    pub fn locate(&self, offset: u64) -> (&wgpu::Buffer, u64) {
        match &self.memory {
            Memory::Own(raw) => (raw, offset),
            Memory::Pooled(slot) => (&slot.raw, slot.start + offset),
        }
    }

    /// A number that no other live buffer has.
    pub fn id(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    pub fn snapshot(&self, gpu: &Gpu) -> Result<&wgpu::Buffer> {
        self.snapshot.once(|| {
            self.require(Native::COPY_SRC, "reading and writing one buffer in a pass")?;
            gpu.buffer(
                "the copy of a buffer that a pass reads and writes",
                self.raw().size(),
                self.raw().usage() | Native::COPY_DST,
            )
        })
    }

    pub fn release(&self) {
        match &self.memory {
            Memory::Own(_) if self.is_shared.load(Ordering::Relaxed) => {}
            Memory::Own(raw) => raw.destroy(),
            Memory::Pooled(slot) => slot.release(),
        }
        if let Some(snapshot) = self.snapshot.first() {
            snapshot.destroy();
        }
    }
}

fn allocate(gpu: &Gpu, label: &str, size: u64, usage: BufferUsage) -> Result<wgpu::Buffer> {
    // Any buffer can be read and written, and a shader writes what is not whole words.
    let mut native = Native::COPY_SRC | Native::COPY_DST | Native::STORAGE;
    // A vertex shader may read its bases from the arguments of its draw.
    native.set(
        Native::VERTEX,
        usage.intersects(BufferUsage::VERTEX | BufferUsage::INDIRECT),
    );
    native.set(Native::INDEX, usage.contains(BufferUsage::INDEX));
    native.set(Native::UNIFORM, usage.contains(BufferUsage::UNIFORM));
    native.set(Native::INDIRECT, usage.contains(BufferUsage::INDIRECT));
    let raw = gpu.buffer(label, size.next_multiple_of(BUFFER_PADDING), native)?;
    if usage.contains(BufferUsage::UNIFORM) && ZEROED_AT_ONCE.contains(&size) {
        gpu.zero([(&raw, 0..raw.size())])?;
    }
    Ok(raw)
}
