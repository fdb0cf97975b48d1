//! Reading a buffer as commands do. A buffer itself is just its [`Storage`].

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use isogfx_api::backend::{BufferRange, Handle};

use crate::storage::Storage;

/// The words that hold a range of bytes, as far as the buffer has them.
pub fn words(range: BufferRange<&Handle>) -> &[AtomicU32] {
    let words = range.buffer.get::<Storage>().words();
    let ends = [
        range.offset / 4,
        range.offset.saturating_add(range.size).div_ceil(4),
    ];
    let [start, end] = ends.map(|word| word.min(words.len() as u64) as usize);
    &words[start..end]
}

/// The arguments of an indirect command.
pub fn arguments<const N: usize>(buffer: &Handle, offset: u64) -> [u32; N] {
    let words = &buffer.get::<Storage>().words()[(offset / 4) as usize..];
    std::array::from_fn(|word| words[word].load(Relaxed))
}
