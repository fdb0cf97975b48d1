//! Accesses to the memories of an array.
//!
//! Where a whole batch has one index, [`choose`] binds that element, and ordinary loads and stores follow.
//! Elsewhere each access is a routine, whose last argument is the index. So the time that a load or store
//! takes does not depend on how many elements there are, or on how many a batch reaches.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Batch, Routine};
use crate::chunk::{CHUNK_LANES, Chunk, Chunks};
use crate::memory::{Access, Elements, Memory, MemoryArray, Words};

/// The routine that binds `memory` to the element that the first lane names.
pub(crate) fn choose(memory: Memory, array: MemoryArray) -> Arc<dyn Routine> {
    Arc::new(move |batch: &mut Batch<'_, '_>| batch.choose(memory, array, batch.indices(0)[0]))
}

/// The routine that loads at the address in its first argument. It has a result for each word.
pub(crate) fn load(access: Access, array: MemoryArray) -> Arc<dyn Routine> {
    Arc::new(move |batch: &mut Batch<'_, '_>| match access.words {
        1 => load_words::<1>(batch, access, array),
        2 => load_words::<2>(batch, access, array),
        3 => load_words::<3>(batch, access, array),
        _ => load_words::<4>(batch, access, array),
    })
}

/// The routine that stores. Its arguments start with the address and the words.
pub(crate) fn store(access: Access, array: MemoryArray) -> Arc<dyn Routine> {
    Arc::new(move |batch: &mut Batch<'_, '_>| match access.words {
        1 => store_words::<1>(batch, access, array),
        2 => store_words::<2>(batch, access, array),
        3 => store_words::<3>(batch, access, array),
        _ => store_words::<4>(batch, access, array),
    })
}

/// Runs `routine` for the live lanes that name each element, with `memory` bound to that one.
pub(crate) fn for_each(
    memory: Memory,
    array: MemoryArray,
    routine: Arc<dyn Routine>,
) -> Arc<dyn Routine> {
    Arc::new(move |batch: &mut Batch<'_, '_>| {
        let chunks = batch.chunks;
        let first_live = |chunk| Some(batch.indices(chunk)[batch.lanes(chunk).next()?]);
        let first = { chunks }.find_map(first_live).unwrap_or(0);
        let agrees =
            |chunk| batch.lanes(chunk).0 as u16 & !lanes_of(batch.indices(chunk), first) == 0;
        if { chunks }.all(agrees) {
            batch.choose(memory, array, first);
            return routine.run(batch);
        }
        for chunk in chunks {
            batch.only = None;
            let (indices, mut left) = (*batch.indices(chunk), batch.lanes(chunk).0 as u16);
            (0..batch.call.results.len())
                .for_each(|result| batch.set_result(result, chunk, [0; CHUNK_LANES]));
            while left != 0 {
                let index = indices[left.trailing_zeros() as usize];
                let lanes = lanes_of(&indices, index);
                batch.choose(memory, array, index);
                (batch.chunks, batch.only) = (Chunks(1 << chunk), Some(lanes));
                routine.run(batch);
                left &= !lanes;
            }
        }
    })
}

impl Batch<'_, '_> {
    #[inline(always)]
    fn indices(&self, chunk: usize) -> &Chunk {
        self.argument(self.call.args.len() - 1, chunk)
    }

    fn choose(&mut self, memory: Memory, array: MemoryArray, index: u32) {
        // The updates that wait name their memory, not its words.
        let flush = || self.deferred.flush(self.memories);
        self.memories.choose(memory, (array, index), flush);
    }
}

/// One bit for each lane that has this index.
#[inline(always)]
fn lanes_of(indices: &Chunk, index: u32) -> u16 {
    let bit = |lane: usize| u32::from(indices[lane] == index) << lane;
    (0..CHUNK_LANES).map(bit).fold(0, |all, bit| all | bit) as u16
}

/// The elements that were last looked up, by the low bits of their index.
struct Recent<'a> {
    elements: &'a dyn Elements,
    found: [Option<(u32, Words<'a>)>; 8],
}

impl<'a> Recent<'a> {
    fn new(batch: &Batch<'a, '_>, array: MemoryArray) -> Self {
        Self {
            elements: batch.memories.elements(array),
            found: [None; _],
        }
    }

    #[inline(always)]
    fn words(&mut self, index: u32) -> Words<'a> {
        let place = index as usize % self.found.len();
        match &mut self.found[place] {
            Some((known, words)) if *known == index => *words,
            other => other.insert((index, self.elements.words(index))).1,
        }
    }

    /// Calls `access` with each lane, in order, and the words of its element.
    #[inline(always)]
    fn each_lane(&mut self, indices: &Chunk, mut access: impl FnMut(usize, Words<'a>)) {
        if indices
            .iter()
            .fold(0, |all, index| all | index ^ indices[0])
            == 0
        {
            let words = self.words(indices[0]);
            (0..CHUNK_LANES).for_each(|lane| access(lane, words));
        } else {
            (0..CHUNK_LANES).for_each(|lane| access(lane, self.words(indices[lane])));
        }
    }
}

fn load_words<const N: usize>(batch: &mut Batch<'_, '_>, access: Access, array: MemoryArray) {
    let mut recent = Recent::new(batch, array);
    for chunk in batch.chunks() {
        let (addresses, mut loaded) = (batch.argument(0, chunk), [[0; CHUNK_LANES]; N]);
        recent.each_lane(
            batch.indices(chunk),
            #[inline(always)]
            |lane, words| {
                let first = addresses[lane].wrapping_add(access.offset);
                for (result, word) in loaded.iter_mut().zip(words.load_run::<N>(first)) {
                    result[lane] = word;
                }
            },
        );
        for (result, words) in loaded.into_iter().enumerate() {
            batch.set_result(result, chunk, words);
        }
    }
}

fn store_words<const N: usize>(batch: &Batch<'_, '_>, access: Access, array: MemoryArray) {
    let mut recent = Recent::new(batch, array);
    for chunk in batch.chunks() {
        let (addresses, live) = (batch.argument(0, chunk), batch.lanes(chunk).0);
        let values: [_; N] = std::array::from_fn(|word| batch.argument(1 + word, chunk));
        recent.each_lane(
            batch.indices(chunk),
            #[inline(always)]
            |lane, words| {
                let first = addresses[lane].wrapping_add(access.offset);
                if live >> lane & 1 != 0
                    && let Some(targets) = words.writable_run::<N>(first)
                {
                    for (target, value) in targets.iter().zip(values) {
                        target.store(value[lane], Relaxed);
                    }
                }
            },
        );
    }
}
