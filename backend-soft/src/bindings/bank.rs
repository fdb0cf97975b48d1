//! Numbered resources: those of one array, or all the others of a bind group.

use std::sync::Arc;

use isogfx_api::backend::Resource;
use isogfx_lanes::{Elements, Words};
use parking_lot::Mutex;

use super::slot::{Slot, Traits};
use crate::sample::{Description, ImageState, Property, SamplerState};
use crate::storage::WordRange;

/// No array has more elements, so the address of a description never wraps.
pub(super) const MAX_ELEMENTS: u32 = 1 << 24;

/// Resources by number. It takes memory only up to the last one that was ever set. The parts of its slots are kept
/// apart, so that lanes which each look up another touch little memory.
#[derive(Default)]
pub struct Bank {
    pub(super) ranges: Vec<WordRange>,
    pub(super) traits: Vec<Traits>,
    pub(super) descriptions: Vec<Description>,
    /// Only an array keeps track of this.
    pub(super) variety: Variety,
}

/// All that a program depends on in an array that it indexes. It covers whatever the array has ever held, so
/// updates stop changing it, and the program, once each kind has been seen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Variety {
    /// Sorted by number. An array of buffers has none.
    pub kinds: Option<Arc<[Kind]>>,
    /// Whether any is a buffer's range that has only a part of its last word.
    pub ends_inside_word: bool,
}

/// What code is specialized on in an image, a sampler or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Kind {
    /// Its [`Property::Kind`].
    pub number: u32,
    pub image: Option<ImageState>,
    pub sampler: Option<SamplerState>,
}

impl Bank {
    pub(super) fn with_capacity(count: usize) -> Self {
        Self {
            ranges: Vec::with_capacity(count),
            traits: Vec::with_capacity(count),
            descriptions: Vec::with_capacity(count),
            variety: Variety::default(),
        }
    }

    /// Sets an element of an array.
    pub(super) fn set_element(&mut self, index: u32, resource: &Resource) {
        let mut slot = Slot::of(resource);
        slot.description
            .set(Property::Kind, self.variety.add(slot.traits));
        self.set(index, slot);
    }

    pub(super) fn set(&mut self, index: u32, slot: Slot) {
        let index = index as usize;
        if self.ranges.len() <= index {
            self.ranges.resize_with(index + 1, WordRange::default);
            self.traits.resize(index + 1, Traits::default());
            self.descriptions.resize(index + 1, Description::default());
        }
        self.ranges[index] = slot.words;
        (self.traits[index], self.descriptions[index]) = (slot.traits, slot.description);
    }
}

impl Elements for Bank {
    #[inline(always)]
    fn words(&self, index: u32) -> Words<'_> {
        let range = self.ranges.get(index as usize);
        range.map_or_else(Words::default, |it| it.words(0).into())
    }
}

impl Variety {
    pub fn kinds(&self) -> &[Kind] {
        self.kinds.as_deref().unwrap_or_default()
    }

    /// Takes in a resource, and gives the number of its kind, or 0 if it has none.
    fn add(&mut self, traits: Traits) -> u32 {
        /// A kind has one number in all arrays, so that those with the same kinds share a program.
        static NUMBERED: Mutex<Vec<Kind>> = Mutex::new(Vec::new());

        self.ends_inside_word |= traits.ends_inside_word;
        // Adding a first layer of 0 is harmless, and saves a kind.
        let image = traits.image.map(|state| ImageState {
            skips_layers: true,
            ..state
        });
        let sampler = traits.sampler;
        if image.is_none() && sampler.is_none() {
            return 0;
        }
        let find = |kinds: &[Kind]| {
            let mut kinds = kinds.iter().copied();
            kinds.find(|kind| (kind.image, kind.sampler) == (image, sampler))
        };
        if let Some(known) = find(self.kinds()) {
            return known.number;
        }
        let mut numbered = NUMBERED.lock();
        let kind = find(&numbered).unwrap_or_else(|| {
            let number = numbered.len() as u32 + 1;
            numbered.push(Kind {
                number,
                image,
                sampler,
            });
            numbered[numbered.len() - 1]
        });
        let mut kinds = [self.kinds(), &[kind]].concat();
        kinds.sort_unstable_by_key(|kind| kind.number);
        self.kinds = Some(kinds.into());
        kind.number
    }
}
