//! What a pass has bound at a draw or dispatch.

use std::sync::atomic::AtomicU32;

use isogfx_api::backend::MAX_GROUPS;

use super::bank::Bank;
use super::group::{BindGroup, Location};
use super::slot::Traits;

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

    pub(super) fn traits(&self, group: u32, location: Location) -> Traits {
        let bank = self.bank(group, location.array);
        let found = bank.and_then(|bank| bank.traits.get(location.slot as usize));
        found.copied().unwrap_or_default()
    }

    pub(super) fn words(&self, group: u32, location: Location) -> &'a [AtomicU32] {
        let found = self.groups[group as usize].and_then(|(group, offsets)| {
            let range = group
                .bank(location.array)?
                .ranges
                .get(location.slot as usize)?;
            let offset = location
                .dynamic_offset
                .and_then(|at| offsets.get(at as usize));
            Some(range.words(offset.map_or(0, |bytes| bytes / 4)))
        });
        found.unwrap_or_default()
    }
}
