//! `VkDescriptorSet`.

use ash::vk;
use isogfx_api::backend::{self, GroupEntry, Handle, Resource};
use isogfx_api::{BindingKind, LayoutEntry};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::layout::SetLayout;
use crate::ffi::{Object, Owned};

/// A `VkDescriptorSet`.
///
/// Its descriptors hold the back end's objects, so one whose object was destroyed does no harm.
pub struct DescriptorSet {
    pub layout: Owned<SetLayout>,
    contents: Mutex<Contents>,
}

impl Object for DescriptorSet {
    type Handle = vk::DescriptorSet;
}

struct Contents {
    entries: Vec<GroupEntry>,
    /// The back end's group of those entries. An update drops it, and the next use makes it again.
    group: Option<Handle>,
}

impl DescriptorSet {
    /// A set in which nothing is written but the immutable samplers.
    pub(super) fn new(layout: Owned<SetLayout>) -> Self {
        let unwritten = |(entry, samplers): (&LayoutEntry, &Vec<Handle>)| GroupEntry {
            layout: *entry,
            resources: if entry.kind == BindingKind::Sampler && !samplers.is_empty() {
                samplers.iter().cloned().map(Resource::Sampler).collect()
            } else {
                vec![Resource::Nothing; entry.count.unwrap_or(1) as usize]
            },
        };
        let entries = layout.entries.iter().zip(&layout.samplers);
        Self {
            contents: Mutex::new(Contents {
                entries: entries.map(unwritten).collect(),
                group: None,
            }),
            layout,
        }
    }

    /// Its descriptors, to be changed.
    pub(super) fn edit(&self) -> MappedMutexGuard<'_, [GroupEntry]> {
        MutexGuard::map(self.contents.lock(), |contents| {
            contents.group = None;
            &mut contents.entries[..]
        })
    }

    /// Copies of `count` descriptors, from this one on.
    pub(super) fn read(&self, binding: u32, element: u32, count: u32) -> Vec<Resource> {
        let contents = self.contents.lock();
        let places = self.layout.places(binding, element).take(count as usize);
        places
            .map(|(entry, element)| contents.entries[entry].resources[element].clone())
            .collect()
    }

    /// The back end's group of its descriptors.
    pub fn group(&self, backend: &dyn backend::Device) -> isogfx_api::Result<Handle> {
        let mut contents = self.contents.lock();
        if let Some(group) = &contents.group {
            return Ok(group.clone());
        }
        let group = backend.create_bind_group("descriptor set", &contents.entries)?;
        Ok(contents.group.insert(group).clone())
    }
}
