//! Upload memory: a copy on the CPU, whose changes go out with the next submission.
//!
//! wgpu cannot keep a buffer mapped during a submission, and one write for many small changes is
//! several times faster than a write for each.

use std::{ops::Range, sync::Arc};

use parking_lot::Mutex;

use super::{HostCopy, Registration};
use crate::{BufferUsage, Error, ObjectName, Result, backend::Writes};

/// Bytes that are tracked together where only the CPU writes, so that neighbouring changes join.
const COARSE_GRAIN: usize = 256;

/// The upload buffers that changed since the last submission.
#[derive(Default)]
pub(crate) struct ChangedUploads(Mutex<Vec<Arc<Upload>>>);

impl ChangedUploads {
    pub(super) fn swap(&self, empty: &mut Vec<Arc<Upload>>) {
        std::mem::swap(&mut *self.0.lock(), empty);
    }
}

pub(crate) struct Upload {
    /// Its own slot, since its changes must land after the user has dropped the buffer.
    buffer: Registration,
    /// Bytes for each bit of `changed`. It is 1 where the device writes too, since the CPU's copy of
    /// a neighbouring byte may then be stale.
    grain: usize,
    contents: Mutex<Bytes>,
}

#[derive(Default)]
struct Bytes {
    bytes: Vec<u8>,
    changed: Vec<u64>,
    /// The grains between the first and the last change.
    bounds: Option<Range<usize>>,
}

impl Upload {
    pub fn new(
        name: &ObjectName,
        buffer: Registration,
        size: usize,
        usage: BufferUsage,
    ) -> Result<Self> {
        let device_writes =
            BufferUsage::STORAGE | BufferUsage::STORAGE_TEXEL | BufferUsage::COPY_DST;
        let grain = if usage.intersects(device_writes) {
            1
        } else {
            COARSE_GRAIN
        };
        let out_of_memory = |()| Error::OutOfMemory {
            what: name.to_string(),
        };
        let contents = Bytes {
            bytes: bytemuck::try_zeroed_vec(size).map_err(out_of_memory)?,
            changed: bytemuck::try_zeroed_vec(size.div_ceil(grain * 64)).map_err(out_of_memory)?,
            bounds: None,
        };
        Ok(Self {
            buffer,
            grain,
            contents: Mutex::new(contents),
        })
    }

    pub fn write(self: &Arc<Self>, offset: usize, data: &[u8], list: &ChangedUploads) {
        let contents = &mut *self.contents.lock();
        let end = offset + data.len();
        // Another thread may have destroyed the buffer since the caller looked.
        let Some(bytes) = contents.bytes.get_mut(offset..end) else {
            return;
        };
        bytes.copy_from_slice(data);
        let grains = offset / self.grain..end.div_ceil(self.grain);
        set_bits(&mut contents.changed, grains.clone());
        contents.bounds = Some(match contents.bounds.take() {
            Some(old) => old.start.min(grains.start)..old.end.max(grains.end),
            None => {
                list.0.lock().push(self.clone());
                grains
            }
        });
    }

    /// Moves each run of changed bytes into `writes`.
    pub(super) fn flush(&self, writes: &mut Writes) {
        let contents = &mut *self.contents.lock();
        let Some(bounds) = contents.bounds.take() else {
            return;
        };
        let words = &mut contents.changed[..bounds.end.div_ceil(64)];
        let mut start = bounds.start;
        while start < bounds.end {
            let end = next_bit(words, start, false);
            let bytes = start * self.grain..(end * self.grain).min(contents.bytes.len());
            writes.push(self.buffer.id(), bytes.start as u64, &contents.bytes[bytes]);
            start = next_bit(words, end, true);
        }
        words[bounds.start / 64..].fill(0);
    }
}

impl HostCopy for Upload {
    fn free(&self) {
        *self.contents.lock() = Bytes::default();
    }
}

fn set_bits(words: &mut [u64], bits: Range<usize>) {
    let mut bit = bits.start;
    while bit < bits.end {
        let count = (64 - bit % 64).min(bits.end - bit);
        words[bit / 64] |= (u64::MAX >> (64 - count)) << (bit % 64);
        bit += count;
    }
}

/// The first bit from `bit` on that equals `wanted`, or the number of bits.
fn next_bit(words: &[u64], mut bit: usize, wanted: bool) -> usize {
    while let Some(&word) = words.get(bit / 64) {
        let matches = if wanted { word } else { !word } >> (bit % 64);
        if matches != 0 {
            return bit + matches.trailing_zeros() as usize;
        }
        bit = (bit / 64 + 1) * 64;
    }
    bit
}
