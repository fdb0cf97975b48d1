//! The words of a buffer or a texture.

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use isogfx_api::{Error, Result};
use isogfx_lanes::OUT_OF_RANGE;

/// Words in a cache line.
pub const LINE_WORDS: usize = 16;

/// Words that start on a cache line, which any thread may read and write.
pub struct Storage {
    /// Empty for a part of another storage.
    allocation: UnsafeCell<Box<[AtomicU32]>>,
    /// The storage that this one is a part of.
    whole: Option<Arc<Storage>>,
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
        ask_for_huge_pages(&allocation);
        let start = allocation.as_ptr().addr().wrapping_neg() / 4 % LINE_WORDS;
        Ok(Self {
            allocation: UnsafeCell::new(allocation),
            whole: None,
            used: start..start + count as usize,
        })
    }

    /// Some words of another storage, from a cache line on. They go when that one is released.
    pub fn part(whole: Arc<Self>, used: Range<usize>) -> Self {
        Self {
            allocation: UnsafeCell::default(),
            whole: Some(whole),
            used,
        }
    }

    /// All the words; none, once they are released.
    pub fn words(&self) -> &[AtomicU32] {
        match &self.whole {
            Some(whole) => whole.words().get(self.used.clone()).unwrap_or_default(),
            None => self.own_words(),
        }
    }

    #[inline(always)]
    fn own_words(&self) -> &[AtomicU32] {
        // SAFETY: `release` is not called while this borrow lasts.
        let all = unsafe { &**self.allocation.get() };
        all.get(self.used.clone()).unwrap_or_default()
    }

    /// Frees the words, unless they are a part of another storage.
    ///
    /// # Safety
    ///
    /// No borrow of them may be alive, and no other thread may be using this storage.
    pub unsafe fn release(&self) {
        // SAFETY: the caller has sole access.
        unsafe { *self.allocation.get() = Box::default() };
    }
}

/// Some words of a storage, kept so that few steps find them.
#[derive(Default)]
pub struct WordRange {
    /// It is no part of another.
    storage: Option<Arc<Storage>>,
    first: u32,
    count: u32,
}

impl WordRange {
    /// No words.
    pub const EMPTY: Self = Self {
        storage: None,
        first: 0,
        count: 0,
    };

    /// Up to `count` words from `first` on.
    pub fn new(storage: Arc<Storage>, first: usize, count: usize) -> Self {
        let count = count.min(storage.used.len().saturating_sub(first));
        match &storage.whole {
            _ if count == 0 => Self::EMPTY,
            Some(whole) => Self::new(whole.clone(), storage.used.start + first, count),
            None => Self {
                storage: Some(storage),
                first: first as u32,
                count: count as u32,
            },
        }
    }

    /// Its words, moved on by `offset` words, as far as the storage has them; none, once that is released.
    #[inline(always)]
    pub fn words(&self, offset: u32) -> &[AtomicU32] {
        let all = self.storage.as_deref().map_or(&[][..], Storage::own_words);
        let rest = all
            .get(self.first as usize + offset as usize..)
            .unwrap_or_default();
        &rest[..rest.len().min(self.count as usize)]
    }
}

/// Starts to load an element into the cache, where the CPU can be asked to. It need not exist.
#[inline(always)]
pub fn prefetch<T>(elements: &[T], index: usize) {
    prefetch_address(elements.as_ptr().wrapping_add(index).addr());
}

/// As [`prefetch`], for whatever is at an address.
#[inline(always)]
pub fn prefetch_address(address: usize) {
    const SECOND_CACHE: i32 = 1;
    branches::prefetch_read_data::<u8, SECOND_CACHE>(std::ptr::without_provenance(address));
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

/// Some bytes of words as plain ones. The others may be in use, even in the first and the last word.
///
/// # Safety
///
/// While the result lasts, nothing else may read or write those bytes.
#[allow(
    clippy::mut_from_ref,
    reason = "atomic words may be written through a shared borrow"
)]
pub unsafe fn exclusive_bytes(words: &[AtomicU32], bytes: Range<usize>) -> &mut [u8] {
    assert!(bytes.start <= bytes.end && bytes.end <= size_of_val(words));
    // SAFETY: the bytes are within the words, and the caller has sole access to them.
    unsafe {
        let first = words.as_ptr().cast_mut().cast::<u8>().add(bytes.start);
        std::slice::from_raw_parts_mut(first, bytes.len())
    }
}

/// Words as plain ones that are only read, which other threads may do too.
///
/// # Safety
///
/// While the result lasts, nothing may write them.
pub unsafe fn unchanging(words: &[AtomicU32]) -> &[u32] {
    // SAFETY: the two types have one layout, and the caller rules out writes.
    unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) }
}

/// Large pages take a 512th of the faults to fill, and of the address translations to walk.
pub fn ask_for_huge_pages<T>(memory: &[T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = memory.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let length = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the pages are within `memory`, and the advice changes no contents. It may be refused.
        unsafe {
            let start = memory.as_ptr().byte_add(skipped).cast_mut().cast();
            libc::madvise(start, length, libc::MADV_HUGEPAGE);
        }
    }
}
