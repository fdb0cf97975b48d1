//! Small uniform buffers, as slots of large wgpu buffers.
//!
//! wgpu pays for each buffer and group that a frame uses, and for each buffer that it writes. Slots
//! of one block share their wgpu group, and their writes land in one dispatch.

use std::sync::{Arc, Weak};

use isogfx_api::{BUFFER_OFFSET_ALIGNMENT, BufferUsage, Result};
use parking_lot::Mutex;

use crate::gpu::Gpu;

const BLOCK_BYTES: u64 = 1 << 20;
/// A slot's size is the alignment of a binding, doubled fewer times than this.
const SLOT_SIZES: usize = 5;
/// Zeroing returned slots takes a submission, so they wait until there are this many.
const FEWEST_TO_ZERO: usize = 64;

/// The free slots of each size.
#[derive(Default)]
pub struct Pool([Arc<Mutex<SizeClass>>; SLOT_SIZES]);

#[derive(Default)]
struct SizeClass {
    zeroed: Vec<FreeSlot>,
    returned: Vec<FreeSlot>,
    /// Other blocks go with their last buffer. This one stays, for programs that keep few at a time.
    newest: Option<Arc<Block>>,
}

/// Its memory goes with its last allocation, though released buffers and their groups still name it.
struct Block(Arc<wgpu::Buffer>);

impl Drop for Block {
    fn drop(&mut self) {
        self.0.destroy();
    }
}

struct FreeSlot {
    block: Weak<Block>,
    start: u64,
}

/// A slot that is in use.
pub struct Allocation {
    pub raw: Arc<wgpu::Buffer>,
    pub start: u64,
    class: Arc<Mutex<SizeClass>>,
    /// Until it is released.
    block: Mutex<Option<Arc<Block>>>,
}

impl Pool {
    /// A slot of zeros, unless such a buffer needs a wgpu buffer of its own.
    ///
    /// wgpu keeps a block from being read and written at once, in a pass or by a copy, and does not
    /// hold a stray vertex index to a range. So a slot is never a source, storage or vertices.
    pub fn allocate(&self, gpu: &Gpu, size: u64, usage: BufferUsage) -> Result<Option<Allocation>> {
        if usage - BufferUsage::COPY_DST != BufferUsage::UNIFORM {
            return Ok(None);
        }
        let slot_bytes = size.max(BUFFER_OFFSET_ALIGNMENT).next_power_of_two();
        let doublings = (slot_bytes / BUFFER_OFFSET_ALIGNMENT).ilog2();
        let Some(class) = self.0.get(doublings as usize) else {
            return Ok(None);
        };
        let (block, start) = class.lock().take(gpu, slot_bytes)?;
        Ok(Some(Allocation {
            raw: Arc::clone(&block.0),
            start,
            class: Arc::clone(class),
            block: Mutex::new(Some(block)),
        }))
    }
}

impl SizeClass {
    fn take(&mut self, gpu: &Gpu, slot_bytes: u64) -> Result<(Arc<Block>, u64)> {
        loop {
            match self.zeroed.pop() {
                Some(slot) => {
                    if let Some(block) = slot.block.upgrade() {
                        return Ok((block, slot.start));
                    }
                }
                None if self.returned.len() >= FEWEST_TO_ZERO => self.recycle(gpu, slot_bytes)?,
                None => self.grow(gpu, slot_bytes)?,
            }
        }
    }

    fn grow(&mut self, gpu: &Gpu, slot_bytes: u64) -> Result<()> {
        use wgpu::BufferUsages as Native;
        let usage = Native::UNIFORM | Native::COPY_SRC | Native::COPY_DST | Native::STORAGE;
        let raw = gpu.buffer("small uniform buffers", BLOCK_BYTES, usage)?;
        gpu.zero([(&raw, 0..BLOCK_BYTES)])?;
        let block = Arc::new(Block(Arc::new(raw)));
        // Buffers that are made in a row then lie in a row, and their writes come sorted.
        let slots = (0..BLOCK_BYTES / slot_bytes).rev().map(|index| FreeSlot {
            block: Arc::downgrade(&block),
            start: index * slot_bytes,
        });
        self.zeroed.extend(slots);
        self.newest = Some(block);
        Ok(())
    }

    /// Zeroes the returned slots. All work that uses them is submitted, so the queue runs it first.
    fn recycle(&mut self, gpu: &Gpu, slot_bytes: u64) -> Result<()> {
        self.returned
            .sort_unstable_by_key(|slot| (slot.block.as_ptr(), slot.start));
        let runs: Vec<_> = self
            .returned
            .chunk_by(|a, b| a.block.ptr_eq(&b.block) && a.start + slot_bytes == b.start)
            .filter_map(|run| {
                let (block, start) = (run[0].block.upgrade()?, run[0].start);
                Some((block, start..start + slot_bytes * run.len() as u64))
            })
            .collect();
        gpu.zero(runs.iter().map(|(block, bytes)| (&*block.0, bytes.clone())))?;
        self.zeroed.extend(self.returned.drain(..).rev());
        Ok(())
    }
}

impl Allocation {
    /// Gives the slot back. Nothing may read or write it afterwards.
    pub fn release(&self) {
        if let Some(block) = self.block.lock().take() {
            self.class.lock().returned.push(FreeSlot {
                block: Arc::downgrade(&block),
                start: self.start,
            });
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.release();
    }
}
