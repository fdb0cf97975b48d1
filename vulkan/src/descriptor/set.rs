//! `VkDescriptorSet`.

use ash::vk;
use isogfx_api::backend::{self, BufferRange, GroupEntry, Handle, Resource};
use isogfx_api::{BindingKind, LayoutEntry};
use parking_lot::{Mutex, MutexGuard};

use super::inline::InlineBlocks;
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

/// The descriptors of a set. An application may change those that are not in use while the queue runs, so the
/// queue's thread has a copy of its own, the back end's group, which it brings up to date between passes.
pub(super) struct Contents {
    /// An array is only as long as its last written descriptor, so its declared or variable length costs nothing.
    entries: Vec<GroupEntry>,
    /// The descriptors in all the entries.
    count: usize,
    group: Option<Handle>,
    /// The entry and the element of each descriptor that was written since the group was up to date.
    changed: Vec<(usize, usize)>,
    pub inline: InlineBlocks,
}

impl Contents {
    /// A descriptor, to be written.
    #[inline]
    pub fn place(&mut self, entry: usize, element: usize) -> &mut Resource {
        if self.group.is_some() {
            self.note_change(entry, element);
        }
        if self.entries[entry].resources.len() <= element {
            self.lengthen(entry, element + 1);
        }
        &mut self.entries[entry].resources[element]
    }

    #[inline(never)]
    fn note_change(&mut self, entry: usize, element: usize) {
        self.changed.push((entry, element));
        // By now a new group costs less than the changes.
        if self.changed.len() > self.count + 1 {
            self.group = None;
            self.changed.clear();
        }
    }

    #[cold]
    fn lengthen(&mut self, entry: usize, length: usize) {
        let resources = &mut self.entries[entry].resources;
        self.count += length - resources.len();
        resources.resize(length, Resource::Nothing);
    }
}

impl DescriptorSet {
    /// A set in which nothing is written but the immutable samplers.
    pub(super) fn new(layout: Owned<SetLayout>) -> Self {
        let unwritten = |(entry, samplers): (&LayoutEntry, &Vec<Handle>)| GroupEntry {
            layout: *entry,
            resources: if entry.kind == BindingKind::Sampler && !samplers.is_empty() {
                samplers.iter().cloned().map(Resource::Sampler).collect()
            } else {
                vec![Resource::Nothing]
            },
        };
        let entries = layout.entries.iter().zip(&layout.samplers);
        let entries = entries.map(unwritten).collect();
        Self::with_entries(layout, entries)
    }

    /// A set to push descriptors into. It starts as the one that was pushed before it, if that is alike.
    pub fn after(earlier: Option<&Self>, layout: Owned<SetLayout>) -> Self {
        let is_alike = |it: &&Self| {
            it.layout.entries == layout.entries && it.layout.samplers == layout.samplers
        };
        match earlier.filter(is_alike) {
            Some(earlier) => Self::with_entries(layout, earlier.edit().entries.clone()),
            None => Self::new(layout),
        }
    }

    fn with_entries(layout: Owned<SetLayout>, entries: Vec<GroupEntry>) -> Self {
        let inline_size = layout
            .inline_blocks
            .last()
            .map_or(0, |(_, bytes)| bytes.end);
        Self {
            contents: Mutex::new(Contents {
                count: entries.iter().map(|entry| entry.resources.len()).sum(),
                entries,
                group: None,
                changed: Vec::new(),
                inline: InlineBlocks::new(inline_size),
            }),
            layout,
        }
    }

    /// Its descriptors, to be changed.
    pub(super) fn edit(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock()
    }

    /// Changes its descriptors. A lock would cost more than all the rest of a write, so it is left out if no
    /// one else can use the set. Programs do update sets that the queue is using, against the rules.
    ///
    /// # Safety
    ///
    /// The caller must have Vulkan's right to update the set. If `is_unused`, no work that uses it is pending.
    #[inline(always)]
    pub(super) unsafe fn update(&self, is_unused: bool, change: impl FnOnce(&mut Contents)) {
        let _guard = (!is_unused || self.layout.is_shared).then(|| self.contents.lock());
        // SAFETY: either this holds the lock, or neither the queue nor another thread may touch the set.
        change(unsafe { &mut *self.contents.data_ptr() });
    }

    /// Copies of `count` descriptors, from this one on.
    pub(super) fn read(&self, binding: u32, element: u32, count: u32) -> Vec<Resource> {
        let contents = self.contents.lock();
        let places = self.layout.places(binding, element).take(count as usize);
        places
            .map(|(entry, element)| contents.entries[entry].resources.get(element))
            .map(|written| written.cloned().unwrap_or(Resource::Nothing))
            .collect()
    }

    /// The back end's group of its descriptors.
    pub fn group(&self, backend: &dyn backend::Device) -> isogfx_api::Result<Handle> {
        let contents = &mut *self.contents.lock();
        if let Some(buffer) = contents.inline.upload(backend)? {
            for (entry, bytes) in &self.layout.inline_blocks {
                *contents.place(*entry, 0) = Resource::Buffer(BufferRange {
                    buffer: buffer.clone(),
                    offset: bytes.start as u64,
                    size: bytes.len() as u64,
                });
            }
        }
        let Some(group) = &mut contents.group else {
            let group = backend.create_bind_group("descriptor set", &contents.entries)?;
            return Ok(contents.group.insert(group).clone());
        };
        // The update fails if the pass that is being gathered holds the group. That pass was submitted before the
        // changes, so it must not use them, and they can wait.
        if !contents.changed.is_empty()
            && backend.update_bind_group(group, &contents.entries, &contents.changed)
        {
            contents.changed.clear();
        }
        Ok(group.clone())
    }
}
