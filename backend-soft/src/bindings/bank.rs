//! Numbered resources: those of one array, or all the others of a bind group.

use std::sync::Arc;

use isogfx_api::backend::Resource;
use isogfx_lanes::{Elements, Words};
use parking_lot::Mutex;

use super::slot::Slot;
use crate::sample::{Description, ImageState, Property, SamplerState};

/// No array has more elements, so the address of a description never wraps.
pub(super) const MAX_ELEMENTS: u32 = 1 << 24;

/// Resources by number. It takes memory only up to the last one that was ever set.
#[derive(Default)]
pub struct Bank {
    pub(super) slots: Vec<Slot>,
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
            slots: Vec::with_capacity(count),
            descriptions: Vec::with_capacity(count),
            variety: Variety::default(),
        }
    }

    /// Sets an element of an array.
    pub(super) fn set_element(&mut self, index: u32, resource: &Resource) {
        let (slot, mut description) = Slot::of(resource);
        description.set(Property::Kind, self.variety.add(&slot));
        self.set(index, slot, description);
    }

    pub(super) fn set(&mut self, index: u32, slot: Slot, description: Description) {
        let index = index as usize;
        if self.slots.len() <= index {
            self.slots.resize_with(index + 1, Slot::default);
            self.descriptions.resize(index + 1, Description::default());
        }
        (self.slots[index], self.descriptions[index]) = (slot, description);
    }
}

impl Elements for Bank {
    fn words(&self, index: u32) -> Words<'_> {
        let slot = self.slots.get(index as usize);
        slot.map_or_else(Words::default, |slot| slot.words(&[]).into())
    }
}

impl Variety {
    pub fn kinds(&self) -> &[Kind] {
        self.kinds.as_deref().unwrap_or_default()
    }

    /// Takes in a resource, and gives the number of its kind, or 0 if it has none.
    fn add(&mut self, slot: &Slot) -> u32 {
        /// A kind has one number in all arrays, so that those with the same kinds share a program.
        static NUMBERED: Mutex<Vec<Kind>> = Mutex::new(Vec::new());

        self.ends_inside_word |= slot.ends_inside_word;
        // Adding a first layer of 0 is harmless, and saves a kind.
        let image = slot.image.map(|state| ImageState {
            skips_layers: true,
            ..state
        });
        let sampler = slot.sampler;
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
