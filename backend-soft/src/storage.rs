//! The words of a buffer or a texture.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use isogfx_api::{Error, Result};

use crate::lane::OUT_OF_RANGE;

/// Words in a cache line.
pub const LINE_WORDS: usize = 16;

/// Words that start on a cache line, which any thread may read and write.
pub struct Storage {
    allocation: UnsafeCell<Box<[AtomicU32]>>,
    used: Range<usize>,
}

// SAFETY: only `release` changes the cell, and its caller rules out every other use.
unsafe impl Sync for Storage {}

impl Storage {
    /// `count` zeros, which take no memory until they are touched. `label` names them in an error.
    pub fn zeroed(label: &str, count: u64) -> Result<Self> {
        let addressable = (count < u64::from(OUT_OF_RANGE)).then_some(count as usize);
        let allocation: Box<[AtomicU32]> = addressable
            .and_then(|count| bytemuck::try_zeroed_slice_box(count + LINE_WORDS - 1).ok())
            .ok_or_else(|| Error::OutOfMemory {
                what: format!("the {} bytes of `{label}`", count.saturating_mul(4)),
            })?;
        #[cfg(target_os = "linux")]
        ask_for_huge_pages(&allocation);
        let start = allocation.as_ptr().addr().wrapping_neg() / 4 % LINE_WORDS;
        Ok(Self {
            allocation: UnsafeCell::new(allocation),
            used: start..start + count as usize,
        })
    }

    /// All the words; none, once they are released.
    pub fn words(&self) -> &[AtomicU32] {
        // SAFETY: `release` is not called while this borrow lasts.
        let allocation = unsafe { &*self.allocation.get() };
        allocation.get(self.used.clone()).unwrap_or_default()
    }

    /// Frees the words.
    ///
    /// # Safety
    ///
    /// No borrow of them may be alive, and no other thread may be using this storage.
    pub unsafe fn release(&self) {
        // SAFETY: the caller has sole access.
        unsafe { *self.allocation.get() = Box::default() };
    }

    /// Writes bytes at any offset.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        let (head, rest) = bytes.split_at((offset.wrapping_neg() % 4).min(bytes.len()));
        let (whole, tail) = rest.as_chunks();
        for (word, &bytes) in self.words()[offset.div_ceil(4)..].iter().zip(whole) {
            word.store(u32::from_le_bytes(bytes), Relaxed);
        }
        let ends = (offset..)
            .zip(head)
            .chain((offset + bytes.len() - tail.len()..).zip(tail));
        for (position, &byte) in ends {
            let word = &self.words()[position / 4];
            let mut bytes = word.load(Relaxed).to_le_bytes();
            bytes[position % 4] = byte;
            word.store(u32::from_le_bytes(bytes), Relaxed);
        }
    }

    /// Reads bytes at any offset.
    pub fn read(&self, offset: usize, into: &mut [u8]) {
        let end = offset + into.len();
        let (head, rest) = into.split_at_mut((offset.wrapping_neg() % 4).min(into.len()));
        let (whole, tail) = rest.as_chunks_mut();
        for (word, bytes) in self.words()[offset.div_ceil(4)..].iter().zip(whole) {
            *bytes = word.load(Relaxed).to_le_bytes();
        }
        for (position, byte) in (offset..).zip(head).chain((end - tail.len()..).zip(tail)) {
            *byte = self.words()[position / 4].load(Relaxed).to_le_bytes()[position % 4];
        }
    }

    /// Copies words to `to`, from its word `first` on.
    pub fn copy(&self, words: Range<usize>, to: &Self, first: usize) {
        for (from, to) in self.words()[words].iter().zip(&to.words()[first..]) {
            to.store(from.load(Relaxed), Relaxed);
        }
    }
}

/// Starts to load an element into the cache, where the CPU can be asked to. It need not exist.
#[inline(always)]
pub fn prefetch<T>(elements: &[T], index: usize) {
    let address = elements.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such CPU has the instruction, which reads nothing and never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T1);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Words as plain ones, which can be moved many at a time.
///
/// # Safety
///
/// While the result lasts, nothing else may read or write them.
#[allow(
    clippy::mut_from_ref,
    reason = "atomic words may be written through a shared borrow"
)]
pub unsafe fn exclusive(words: &[AtomicU32]) -> &mut [u32] {
    // SAFETY: the two types have one layout, and the caller has sole access.
    unsafe { std::slice::from_raw_parts_mut(words.as_ptr().cast_mut().cast(), words.len()) }
}

/// Large pages take a 512th of the faults to fill, and of the address translations to walk.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(words: &[AtomicU32]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = words.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let length = size_of_val(words).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        let start = words[skipped / 4..].as_ptr().cast_mut().cast();
        // SAFETY: the pages are within `words`, and the advice changes no contents. It may be refused.
        unsafe { libc::madvise(start, length, libc::MADV_HUGEPAGE) };
    }
}
