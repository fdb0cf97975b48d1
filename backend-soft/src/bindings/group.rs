//! Bind groups, and where each of their resources is kept.

use isogfx_api::backend::{GroupEntry, Resource};
use isogfx_api::{BindingKind, LayoutEntry};

use super::bank::Bank;
use super::slot::Slot;
use crate::texture::{Plane, View};

/// A bind group.
pub struct BindGroup {
    /// The resources that are in no array, or have a dynamic offset.
    singles: Bank,
    pub(super) arrays: Vec<Bank>,
    /// The views through which shaders may store compressed blocks.
    pub(super) block_views: Vec<(Location, View)>,
}

/// Where a resource is in its group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Location {
    /// The position of its array among the group's, if it is in one.
    pub array: Option<u32>,
    pub slot: u32,
    /// Its position among the group's dynamic offsets, if it has one.
    pub dynamic_offset: Option<u32>,
}

impl Location {
    /// Each entry of a layout, with the location of its first resource.
    pub fn of_entries<'a>(
        entries: impl Iterator<Item = &'a LayoutEntry>,
    ) -> impl Iterator<Item = (&'a LayoutEntry, Self)> {
        let (mut arrays, mut singles, mut offsets) = (0, 0, 0);
        entries.map(move |entry| {
            let is_array = entry.count.is_some() && !entry.dynamic_offset;
            let first = Self {
                array: is_array.then_some(arrays),
                slot: if is_array { 0 } else { singles },
                dynamic_offset: entry.dynamic_offset.then_some(offsets),
            };
            match is_array {
                true => arrays += 1,
                false => singles += entry.count.unwrap_or(1),
            }
            offsets += entry.dynamic_offsets();
            (entry, first)
        })
    }

    /// The location so many elements further on.
    pub fn after(self, elements: u32) -> Self {
        Self {
            array: self.array,
            slot: self.slot + elements,
            dynamic_offset: self.dynamic_offset.map(|first| first + elements),
        }
    }
}

impl BindGroup {
    /// The group with these entries.
    pub fn new(entries: &[GroupEntry]) -> Self {
        let mut group = Self {
            singles: Bank::with_capacity(entries.len()),
            arrays: Vec::new(),
            block_views: Vec::new(),
        };
        let firsts = Location::of_entries(entries.iter().map(|entry| &entry.layout));
        for (entry, (layout, first)) in entries.iter().zip(firsts) {
            if first.array.is_some() {
                group
                    .arrays
                    .push(Bank::with_capacity(entry.resources.len()));
            }
            for (element, resource) in (0..).zip(&entry.resources) {
                group.set(layout, first.after(element), resource);
            }
        }
        group
    }

    /// Takes some resources anew from its entries. Each is named by the position of its entry and its own.
    pub fn update(&mut self, entries: &[GroupEntry], changed: &[(usize, usize)]) {
        let firsts = Location::of_entries(entries.iter().map(|entry| &entry.layout));
        let firsts: smallvec::SmallVec<[_; 16]> = firsts.collect();
        for &(entry, element) in changed {
            let (layout, first) = firsts[entry];
            let location = first.after(element as u32);
            self.block_views.retain(|(at, _)| *at != location);
            self.set(layout, location, &entries[entry].resources[element]);
        }
    }

    /// One of its arrays, or else the resources that are in none.
    pub(super) fn bank(&self, array: Option<u32>) -> Option<&Bank> {
        match array {
            Some(position) => self.arrays.get(position as usize),
            None => Some(&self.singles),
        }
    }

    fn set(&mut self, layout: &LayoutEntry, location: Location, resource: &Resource) {
        if let (BindingKind::StorageTexture, Resource::View(view)) = (layout.kind, resource)
            && view.get::<View>().plane() == Plane::Blocks
        {
            self.block_views
                .push((location, view.get::<View>().clone()));
        }
        if let Some(position) = location.array {
            return self.arrays[position as usize].set_element(location.slot, resource);
        }
        self.singles.set(location.slot, Slot::of(resource));
    }
}
