//! Encoders.

use std::{fmt, mem};

use super::debug::{self, DebugGroups};
use crate::{Device, ObjectName, QueryKind, QuerySet, Result, backend::Step, tracking::Recording};

/// Records passes and copies, which run in that order when it is submitted. Dropping it discards
/// them.
#[must_use = "nothing runs until it is submitted"]
pub struct Encoder {
    pub(super) device: Device,
    pub(super) recording: Recording,
    debug_groups: DebugGroups,
}

impl Device {
    /// Starts recording work outside the frame loop.
    pub fn encoder(&self) -> Encoder {
        let mut recording = self.0.spare_recordings.lock().pop().unwrap_or_default();
        self.registry().open(&mut recording.tracker);
        Encoder {
            device: self.clone(),
            recording,
            debug_groups: DebugGroups::default(),
        }
    }
}

impl Encoder {
    /// The device that it records for.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Stores, in a timestamp query, the time at which all that was recorded before is done.
    pub fn write_timestamp(&mut self, set: &QuerySet, index: u32) -> Result<()> {
        set.check(&self.device, QueryKind::Timestamp)?;
        set.check_index(index)?;
        self.push(Step::WriteTimestamp {
            set: set.handle.clone(),
            index,
        });
        Ok(())
    }

    /// Opens a group of passes and copies, which a GPU debugger shows under this label. Submission
    /// closes the groups that are still open.
    pub fn push_debug_group(&mut self, label: &str) {
        let label = self.debug_groups.push(&mut self.recording.list, label);
        self.push(Step::Debug(label));
    }

    /// Closes the innermost group.
    pub fn pop_debug_group(&mut self) -> Result<()> {
        let label = self.debug_groups.pop(&self.name())?;
        self.push(Step::Debug(label));
        Ok(())
    }

    /// Marks a place among the passes and copies, for a GPU debugger.
    pub fn insert_debug_marker(&mut self, label: &str) {
        let label = debug::marker(&mut self.recording.list, label);
        self.push(Step::Debug(label));
    }

    /// Runs what it recorded, after all earlier work. It need not be done on return.
    pub fn submit(mut self) -> Result<()> {
        self.close_debug_groups();
        self.device.lock_queue().submit(&mut self.recording.list)
    }

    pub(super) fn name(&self) -> ObjectName {
        ObjectName::new("encoder of", self.device.name())
    }

    pub(super) fn close_debug_groups(&mut self) {
        let ends = self.debug_groups.pop_all().map(Step::Debug);
        self.recording.list.steps.extend(ends);
    }

    pub(super) fn push(&mut self, step: Step) {
        self.recording.list.steps.push(step);
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        self.recording.list.clear();
        self.device.registry().close(&self.recording.tracker);
        let recording = mem::take(&mut self.recording);
        self.device.0.spare_recordings.lock().push(recording);
        self.device.queue().free_unowned();
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encoder")
            .field("steps", &self.recording.list.steps.len())
            .finish_non_exhaustive()
    }
}
