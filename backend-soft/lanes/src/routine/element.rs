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
    Arc::new(move |batch: &mut Batch<'_, '_>| {
        let mut lookup = Lookup::new(batch, array);
        for chunk in batch.chunks() {
            let addresses = batch.addresses(chunk, access);
            let same = lookup.same(batch.indices(chunk));
            let mut results = (0..).zip(&batch.call.results);
            // The first word is in range, so no later address wraps.
            let is_done = same.is_some_and(|words| {
                results.all(|(word, &result)| {
                    words.gather(&addresses, word, batch.registers.get_mut(result, chunk))
                })
            });
            if !is_done {
                load_lanes(batch, chunk, &addresses, lookup.elements);
            }
        }
    })
}

/// Loads in a chunk whose lanes name different elements, or reach outside theirs.
#[inline(never)]
fn load_lanes(batch: &mut Batch<'_, '_>, chunk: usize, addresses: &Chunk, elements: &dyn Elements) {
    let words = elements.of_lanes(batch.indices(chunk));
    for (word, &result) in (0..).zip(&batch.call.results) {
        let loaded = batch.registers.get_mut(result, chunk);
        for lane in 0..CHUNK_LANES {
            loaded[lane] = words[lane].load(addresses[lane].saturating_add(word));
        }
    }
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

impl<'a> Batch<'a, '_> {
    /// The memories that are bound to an array.
    pub fn elements(&self, array: MemoryArray) -> &'a dyn Elements {
        self.memories.elements(array)
    }

    /// The lanes of a chunk, live or not, in which an argument has this value.
    #[inline(always)]
    pub fn lanes_with(&self, index: usize, chunk: usize, value: u32) -> Chunks {
        Chunks(lanes_of(self.argument(index, chunk), value).into())
    }

    #[inline(always)]
    fn indices(&self, chunk: usize) -> &Chunk {
        self.argument(self.call.args.len() - 1, chunk)
    }

    #[inline(always)]
    fn addresses(&self, chunk: usize, access: Access) -> Chunk {
        self.argument(0, chunk)
            .map(|it| it.wrapping_add(access.offset))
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

/// Finds the elements of one chunk after another. Neighbouring chunks mostly name the same one.
struct Lookup<'a> {
    elements: &'a dyn Elements,
    last: Option<(u32, Words<'a>)>,
}

impl<'a> Lookup<'a> {
    fn new(batch: &Batch<'a, '_>, array: MemoryArray) -> Self {
        Self {
            elements: batch.elements(array),
            last: None,
        }
    }

    /// The element of a chunk whose lanes all name the same one.
    #[inline(always)]
    fn same(&mut self, indices: &Chunk) -> Option<Words<'a>> {
        let first = indices[0];
        let differences = indices.iter().fold(0, |all, index| all | index ^ first);
        (differences == 0).then(|| match &mut self.last {
            Some((index, words)) if *index == first => *words,
            other => other.insert((first, self.elements.words(first))).1,
        })
    }
}

fn store_words<const N: usize>(batch: &Batch<'_, '_>, access: Access, array: MemoryArray) {
    let mut lookup = Lookup::new(batch, array);
    for chunk in batch.chunks() {
        let (addresses, live) = (batch.addresses(chunk, access), batch.lanes(chunk));
        let values: [_; N] = std::array::from_fn(|word| batch.argument(1 + word, chunk));
        let store = |lane: usize, words: Words<'_>| {
            if let Some(targets) = words.writable_run::<N>(addresses[lane]) {
                for (target, value) in targets.iter().zip(values) {
                    target.store(value[lane], Relaxed);
                }
            }
        };
        let lanes = live.map(|lane| lane % CHUNK_LANES);
        if let Some(words) = lookup.same(batch.indices(chunk)) {
            lanes.for_each(|lane| store(lane, words));
        } else {
            let words = lookup.elements.of_lanes(batch.indices(chunk));
            lanes.for_each(|lane| store(lane, words[lane]));
        }
    }
}
