//! What a pass has bound at a draw or dispatch.

use std::sync::atomic::AtomicU32;

use isogfx_api::backend::MAX_GROUPS;

use super::bank::Bank;
use super::group::{BindGroup, Location};
use super::slot::Slot;

/// What a pass has set.
#[derive(Clone, Copy, Default)]
pub struct Bound<'a> {
    /// Each group, with its dynamic offsets. The last is that of the buffers with an address.
    pub groups: [Option<(&'a BindGroup, &'a [u32])>; MAX_GROUPS + 1],
    /// The push constants.
    pub push_constants: &'a [u32],
}

impl<'a> Bound<'a> {
    pub(super) fn bank(&self, group: u32, array: Option<u32>) -> Option<&'a Bank> {
        self.groups[group as usize]?.0.bank(array)
    }

    pub(super) fn slot(&self, group: u32, location: Location) -> &'a Slot {
        static NOTHING: Slot = Slot::NOTHING;
        let bank = self.bank(group, location.array);
        let found = bank.and_then(|bank| bank.slots.get(location.slot as usize));
        found.unwrap_or(&NOTHING)
    }

    pub(super) fn words(&self, group: u32, location: Location) -> &'a [AtomicU32] {
        let offsets = self.groups[group as usize].map(|(_, offsets)| offsets);
        self.slot(group, location)
            .words(offsets.unwrap_or_default())
    }
}
