//! Device addresses.
//!
//! The high word of an address is the number of a buffer, and the low word is an offset there. So to a shader all
//! buffers with an address are one more array, and no address leads outside them. Numbers follow from the order of
//! the calls alone, so addresses are the same on every run.

use std::collections::VecDeque;
use std::sync::Arc;

use isogfx_api::backend::{BufferRange, GroupEntry, MAX_GROUPS, Resource};
use isogfx_api::{BindingKind, Error, LayoutEntry, Result};
use isogfx_shader::ir::Binding;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::bank::MAX_ELEMENTS;
use super::group::BindGroup;

/// The array that addresses index. Its group comes after those that a pass can set.
pub const ADDRESSED: Binding = Binding {
    group: MAX_GROUPS as u32,
    binding: 0,
    count: Some(0),
};

/// The low word of a buffer's first byte. An address from before the start still has the buffer's number, so an
/// index can lead back from it.
pub const FIRST_BYTE: u32 = 1 << 31;

/// A number is used again only after so many others were freed, so that an address that outlives its buffer
/// most likely leads nowhere.
const QUARANTINE: usize = 4096;

/// The one entry in the layout of that group.
pub(super) fn layout_entry() -> LayoutEntry {
    LayoutEntry {
        count: Some(MAX_ELEMENTS),
        ..LayoutEntry::new(ADDRESSED.binding, BindingKind::StorageBuffer)
    }
}

/// Hands out a device's addresses, on any thread.
#[derive(Clone, Default)]
pub struct AddressSpace(Arc<Mutex<Ledger>>);

#[derive(Default)]
struct Ledger {
    /// The highest number so far. None has 0, so that null leads nowhere.
    last: u32,
    freed: VecDeque<u32>,
    /// What each number stands for, where the [`AddressTable`] does not know yet.
    news: FxHashMap<u32, Resource>,
}

/// Keeps an address valid.
pub struct Lease {
    space: AddressSpace,
    number: u32,
}

impl AddressSpace {
    /// Gives a range of a buffer an address. It starts at a multiple of 4, and may be used to the end of its last word.
    pub fn lease(&self, mut range: BufferRange) -> Result<(u64, Lease)> {
        let ledger = &mut *self.0.lock();
        let is_full = ledger.last + 1 == MAX_ELEMENTS;
        let number = if is_full || ledger.freed.len() > QUARANTINE {
            ledger.freed.pop_front().ok_or_else(|| Error::OutOfMemory {
                what: "one more device address".into(),
            })?
        } else {
            ledger.last += 1;
            ledger.last
        };
        range.size = range.size.next_multiple_of(4);
        ledger.news.insert(number, Resource::Buffer(range));
        let space = self.clone();
        Ok((
            u64::from(number) << 32 | u64::from(FIRST_BYTE),
            Lease { space, number },
        ))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let ledger = &mut *self.space.0.lock();
        ledger.news.insert(self.number, Resource::Nothing);
        ledger.freed.push_back(self.number);
    }
}

/// The buffers with an address, as shaders see them. It changes only between submissions.
pub struct AddressTable {
    space: AddressSpace,
    pub(super) group: BindGroup,
}

impl AddressTable {
    /// The table of an address space.
    pub fn new(space: AddressSpace) -> Self {
        let group = BindGroup::new(&[GroupEntry {
            layout: layout_entry(),
            resources: Vec::new(),
        }]);
        Self { space, group }
    }

    /// Takes in the addresses that were given out or ended since the last call.
    pub fn catch_up(&mut self) {
        let news = std::mem::take(&mut self.space.0.lock().news);
        for (number, resource) in news {
            self.group.arrays[0].set_element(number, &resource);
        }
    }
}
