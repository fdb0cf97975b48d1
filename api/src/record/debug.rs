//! Debug groups and markers.

use std::{mem, ops::Range};

use crate::{
    ObjectName, Result,
    backend::{CommandList, DebugLabel},
    error::ensure,
};

/// The number of groups that an encoder, a pass or a bundle has open.
#[derive(Default)]
pub(super) struct DebugGroups(usize);

impl DebugGroups {
    pub fn push(&mut self, list: &mut CommandList, label: &str) -> DebugLabel {
        self.0 += 1;
        DebugLabel::PushGroup(store(list, label))
    }

    pub fn pop(&mut self, owner: &ObjectName) -> Result<DebugLabel> {
        ensure!(
            self.0 > 0,
            owner,
            DebugGroupNotOpen,
            "it has no open debug group; push one first"
        );
        self.0 -= 1;
        Ok(DebugLabel::PopGroup)
    }

    pub fn pop_all(&mut self) -> impl Iterator<Item = DebugLabel> + use<> {
        std::iter::repeat_n(DebugLabel::PopGroup, mem::take(&mut self.0))
    }
}

pub(super) fn marker(list: &mut CommandList, label: &str) -> DebugLabel {
    DebugLabel::Marker(store(list, label))
}

fn store(list: &mut CommandList, label: &str) -> Range<usize> {
    let start = list.labels.len();
    list.labels.push_str(label);
    start..list.labels.len()
}
