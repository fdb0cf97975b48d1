//! The words behind a program's memories.
//!
//! Shaders may race, so every access is a relaxed atomic one. On every CPU that we run on, that is
//! a plain load or store.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use smallvec::SmallVec;

use super::{Memory, MemoryArray, OUT_OF_RANGE};
use crate::chunk::{CHUNK_LANES, Chunk};

/// Borrowed words. Stores to those that were borrowed as `&[u32]` do nothing.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Words<'a> {
    pub(crate) start: *const AtomicU32,
    /// At most [`OUT_OF_RANGE`].
    pub(crate) readable: u32,
    /// At most `readable`.
    pub(crate) writable: u32,
    borrow: PhantomData<&'a [AtomicU32]>,
}

// SAFETY: it stands for a `&[AtomicU32]`.
unsafe impl Send for Words<'_> {}
// SAFETY: it stands for a `&[AtomicU32]`.
unsafe impl Sync for Words<'_> {}

impl<'a> Words<'a> {
    #[inline]
    fn new(start: *const AtomicU32, length: usize, writable: bool) -> Self {
        let readable = length.min(OUT_OF_RANGE as usize) as u32;
        Self {
            start,
            readable,
            writable: if writable { readable } else { 0 },
            borrow: PhantomData,
        }
    }

    /// The same words, of which the last `count` are only read. If those are zero, they stand for no
    /// words at all, but spare wide loads near the end their slow way.
    #[inline]
    pub fn with_padding(self, count: u32) -> Self {
        Self {
            writable: self.writable.saturating_sub(count),
            ..self
        }
    }

    /// The number of words.
    #[inline]
    pub fn len(self) -> u32 {
        self.readable
    }

    /// Whether there are no words.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.readable == 0
    }

    /// The address of the first word, which tells whether two memories overlap.
    #[inline]
    pub fn address(self) -> usize {
        self.start.addr()
    }

    /// The word at an address, or zero.
    #[inline(always)]
    pub fn load(self, address: u32) -> u32 {
        // SAFETY: the word is inside the borrow, and a relaxed load is allowed on read-only memory.
        let word = (address < self.readable).then(|| unsafe { &*self.start.add(address as usize) });
        word.map_or(0, |word| word.load(Relaxed))
    }

    /// The word at an address, if it may be written.
    #[inline(always)]
    pub fn writable(self, address: u32) -> Option<&'a AtomicU32> {
        // SAFETY: the word is inside a borrow that was atomic or exclusive.
        (address < self.writable).then(|| unsafe { &*self.start.add(address as usize) })
    }

    /// Loads the word at each lane's address, if all are in range. It gives whether they are.
    #[inline(always)]
    pub(crate) fn gather(self, addresses: &Chunk, offset: u32, loaded: &mut Chunk) -> bool {
        let at = |lane: usize| addresses[lane].wrapping_add(offset);
        let outside =
            (0..CHUNK_LANES).fold(0, |any, lane| any | u32::from(at(lane) >= self.readable));
        if outside != 0 {
            return false;
        }
        // Reading the addresses again costs less than taking apart the vectors that tested them.
        let addresses = std::hint::black_box(addresses);
        for (loaded, address) in loaded.iter_mut().zip(addresses) {
            // SAFETY: as in `load`.
            *loaded =
                unsafe { &*self.start.add(address.wrapping_add(offset) as usize) }.load(Relaxed);
        }
        true
    }

    /// The `N` words from an address on, if all may be written.
    #[inline(always)]
    pub(crate) fn writable_run<const N: usize>(self, address: u32) -> Option<&'a [AtomicU32; N]> {
        let fits = u64::from(address) + N as u64 <= self.writable.into();
        // SAFETY: as in `writable`.
        fits.then(|| unsafe { &*self.start.add(address as usize).cast() })
    }

    /// Writes the lowest one or two bytes of `value` into a word, from its byte `first` on. Another
    /// thread may write the word's other bytes meanwhile.
    #[inline(always)]
    pub(crate) fn store_bytes<const COUNT: usize>(self, address: u32, first: u32, value: u32) {
        let Some(word) = self.writable(address) else {
            return;
        };
        let first = first as usize & (4 - COUNT);
        // Rust has no atomic store to a part of an atomic, and the loop below takes ten times as long.
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the bytes are within a word that may be written, and the CPU writes them as one.
        unsafe {
            let bytes = word.as_ptr().byte_add(first);
            match COUNT {
                1 => {
                    std::arch::asm!("mov [{}], {:l}", in(reg) bytes, in(reg) value, options(nostack, preserves_flags))
                }
                _ => {
                    std::arch::asm!("mov [{}], {:x}", in(reg) bytes, in(reg) value, options(nostack, preserves_flags))
                }
            }
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: as above.
        unsafe {
            let bytes = word.as_ptr().byte_add(first);
            match COUNT {
                1 => {
                    std::arch::asm!("strb {:w}, [{}]", in(reg) value, in(reg) bytes, options(nostack, preserves_flags))
                }
                _ => {
                    std::arch::asm!("strh {:w}, [{}]", in(reg) value, in(reg) bytes, options(nostack, preserves_flags))
                }
            }
        }
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        {
            let bits = (u32::MAX >> (32 - 8 * COUNT)) << (8 * first);
            word.update(Relaxed, Relaxed, |old| {
                old & !bits | value << (8 * first) & bits
            });
        }
    }
}

impl Default for Words<'_> {
    #[inline]
    fn default() -> Self {
        Self::from(&[] as &[u32])
    }
}

impl<'a> From<&'a [u32]> for Words<'a> {
    #[inline]
    fn from(words: &'a [u32]) -> Self {
        Self::new(words.as_ptr().cast(), words.len(), false)
    }
}

impl<'a> From<&'a mut [u32]> for Words<'a> {
    #[inline]
    fn from(words: &'a mut [u32]) -> Self {
        Self::new(words.as_mut_ptr().cast_const().cast(), words.len(), true)
    }
}

impl<'a> From<&'a [AtomicU32]> for Words<'a> {
    #[inline]
    fn from(words: &'a [AtomicU32]) -> Self {
        Self::new(words.as_ptr(), words.len(), true)
    }
}

/// The memories of a [`MemoryArray`].
pub trait Elements: Sync {
    /// The words of the memory with this number, or none.
    fn words(&self, index: u32) -> Words<'_>;

    /// The words of the memory of each lane, in one call.
    fn of_lanes(&self, indices: &Chunk) -> [Words<'_>; CHUNK_LANES] {
        let mut words = [Words::default(); CHUNK_LANES];
        for (words, &index) in words.iter_mut().zip(indices) {
            *words = self.words(index);
        }
        words
    }
}

impl<const N: usize> Elements for [Words<'_>; N] {
    fn words(&self, index: u32) -> Words<'_> {
        self.get(index as usize).copied().unwrap_or_default()
    }
}

/// The words that are bound to each memory of a program.
#[derive(Clone, Default)]
pub struct Memories<'a> {
    words: SmallVec<[Words<'a>; 24]>,
    arrays: SmallVec<[(MemoryArray, &'a dyn Elements); 2]>,
}

impl<'a> Memories<'a> {
    /// A copy to which shorter-lived words can be bound.
    #[inline]
    pub fn reborrow(&self) -> Memories<'_> {
        Memories {
            words: SmallVec::from_slice(&self.words),
            arrays: SmallVec::from_slice(&self.arrays),
        }
    }

    /// Binds a memory.
    #[inline]
    pub fn bind(&mut self, memory: Memory, words: impl Into<Words<'a>>) {
        self.resize(memory.index() + 1);
        self.words[memory.index()] = words.into();
    }

    /// Binds an array of memories.
    pub fn bind_array(&mut self, array: MemoryArray, elements: &'a dyn Elements) {
        self.arrays.retain(|(bound, _)| *bound != array);
        self.arrays.push((array, elements));
    }

    /// The words that are bound to a memory, or none.
    pub(crate) fn get(&self, memory: Memory) -> Words<'a> {
        self.words.get(memory.index()).copied().unwrap_or_default()
    }

    /// Makes room for at least `count` memories.
    #[inline]
    pub(crate) fn resize(&mut self, count: usize) {
        if self.words.len() < count {
            self.words.resize(count, Words::default());
        }
    }

    /// Calls `run` with these memories and the shorter-lived `extra` ones, which are unbound after.
    pub(crate) fn with_extra<T>(
        &mut self,
        extra: &[(Memory, Words<'_>)],
        run: impl FnOnce(Reach<'_>) -> T,
    ) -> T {
        struct Unbind<'s, 'a, 'e>(&'s mut [Words<'a>], &'s [(Memory, Words<'e>)]);
        impl Drop for Unbind<'_, '_, '_> {
            fn drop(&mut self) {
                for (memory, _) in self.1 {
                    self.0[memory.index()] = Words::default();
                }
            }
        }
        let bound = Unbind(&mut self.words, extra);
        for &(
            memory,
            Words {
                start,
                readable,
                writable,
                ..
            },
        ) in extra
        {
            // This stretches the borrow, but `run` cannot keep it, and `Unbind` ends it in time.
            bound.0[memory.index()] = Words {
                start,
                readable,
                writable,
                borrow: PhantomData,
            };
        }
        let cells = std::ptr::from_mut(bound.0) as *const [Cell<Words<'static>>];
        run(Reach {
            // SAFETY: a cell has the layout of its contents, and the words are borrowed exclusively.
            words: unsafe { &*cells },
            arrays: &self.arrays,
        })
    }
}

/// All the memory that a running program can reach.
#[derive(Clone, Copy)]
pub(crate) struct Reach<'a> {
    /// They last as long as the [`Memories`] that they are in, and are given out only for `'a`.
    words: &'a [Cell<Words<'static>>],
    arrays: &'a [(MemoryArray, &'a dyn Elements)],
}

impl<'a> Reach<'a> {
    #[inline(always)]
    pub fn get(self, memory: Memory) -> Words<'a> {
        self.words[memory.index()].get()
    }

    /// The words of each memory, for native code.
    #[cfg_attr(not(native), allow(dead_code))]
    pub fn as_ptr(self) -> *const [Words<'static>] {
        std::ptr::from_ref(self.words) as *const [Words<'static>]
    }

    /// The memories of an array. Left unbound, it has none.
    pub fn elements(self, array: MemoryArray) -> &'a dyn Elements {
        const NONE: &[Words<'_>; 0] = &[];
        let found = self.arrays.iter().find(|(bound, _)| *bound == array);
        found.map_or(NONE, |&(_, elements)| elements)
    }

    /// Binds `memory` to an element of an array. `before_change` runs first, unless it already has those words.
    pub fn choose(
        self,
        memory: Memory,
        (array, index): (MemoryArray, u32),
        before_change: impl FnOnce(),
    ) {
        let (old, new) = (self.get(memory), self.elements(array).words(index));
        if (old.start, old.readable, old.writable) != (new.start, new.readable, new.writable) {
            before_change();
            // The array is borrowed for as long as the `Memories` last, and so are its words.
            self.words[memory.index()].set(Words {
                start: new.start,
                readable: new.readable,
                writable: new.writable,
                borrow: PhantomData,
            });
        }
    }
}
