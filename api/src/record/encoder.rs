//! Encoders and frames.

use std::{
    fmt, mem,
    ops::{Deref, DerefMut},
    sync::Arc,
};

use rustc_hash::FxHashMap;

use super::debug::{self, DebugGroups};
use crate::{
    Device, ObjectName, QueryKind, QuerySet, RenderBundle, Result, Surface,
    backend::{CommandList, Step},
    queue::{Mark, Ticket},
    tracking::{Hazards, Signature},
};

/// The memory that recording fills. The device keeps it for the next encoder.
#[derive(Default)]
pub(crate) struct Recording {
    pub(super) list: CommandList,
    pub(super) hazards: Hazards,
    /// Those of the groups that the open pass has set, by their addresses.
    pub(super) signatures: FxHashMap<usize, Arc<Signature>>,
    pub(super) mark: Mark,
    /// Those that it ran, which hold the objects of their commands.
    pub(super) bundles: Vec<RenderBundle>,
}

/// Records passes and copies, which run in that order when it is submitted. Dropping it discards
/// them.
#[must_use = "nothing runs until it is submitted"]
pub struct Encoder {
    pub(super) device: Device,
    pub(super) recording: Recording,
    ticket: Ticket,
    debug_groups: DebugGroups,
}

impl Device {
    /// Starts recording work outside the frame loop.
    pub fn encoder(&self) -> Encoder {
        let spare = self.0.spare_recordings.lock().pop().unwrap_or_default();
        let (ticket, mark) = self.0.registry.begin_recording();
        Encoder {
            device: self.clone(),
            recording: Recording { mark, ..spare },
            ticket,
            debug_groups: DebugGroups::default(),
        }
    }

    /// Begins the next frame, once the last one with the same slot is done.
    pub fn begin_frame(&self) -> Result<Frame> {
        self.check_alive()?;
        let encoder = self.encoder();
        let (number, slot_serial) = self.queue().begin_frame()?;
        let frame = Frame {
            encoder,
            number,
            ended: false,
        };
        self.wait_for(slot_serial)?;
        Ok(frame)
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
        self.device.queue().submit(&mut self.recording.list)
    }

    fn name(&self) -> ObjectName {
        ObjectName::new("encoder of", self.device.name())
    }

    fn close_debug_groups(&mut self) {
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
        self.recording.bundles.clear();
        self.device
            .0
            .spare_recordings
            .lock()
            .push(mem::take(&mut self.recording));
        self.device.0.registry.end_recording(self.ticket);
        self.device.queue().release_unused();
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Encoder")
            .field("steps", &self.recording.list.steps.len())
            .finish_non_exhaustive()
    }
}

/// One turn of a frame loop. It dereferences to its [`Encoder`].
///
/// Dropping it without [`end`](Self::end) discards its passes; its buffer writes still land.
#[must_use = "nothing runs until it ends"]
#[derive(Debug)]
pub struct Frame {
    encoder: Encoder,
    number: u64,
    ended: bool,
}

impl Frame {
    /// Its number, counted from 0.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Its slot, from 0 to one less than the frames in flight. No earlier frame with this slot is
    /// still running.
    pub fn slot(&self) -> usize {
        (self.number % u64::from(self.device.frames_in_flight())) as usize
    }

    /// Lands its writes and runs its passes. They need not be done on return.
    pub fn end(mut self) -> Result<()> {
        self.encoder.close_debug_groups();
        self.submit_frame()
    }

    /// Ends it, and shows the surface's [`texture`](Surface::texture) in its window.
    pub fn present(self, surface: &Surface) -> Result<()> {
        let usable = surface.core().check(&self.device);
        self.end()?;
        usable?;
        surface.present()
    }

    fn submit_frame(&mut self) -> Result<()> {
        self.ended = true;
        let Encoder {
            device, recording, ..
        } = &mut self.encoder;
        device.queue().end_frame(self.number, &mut recording.list)
    }
}

impl Drop for Frame {
    fn drop(&mut self) {
        if !self.ended {
            self.encoder.recording.list.clear();
            if let Err(error) = self.submit_frame() {
                log::error!("the writes of frame {} did not land: {error}", self.number);
            }
        }
    }
}

impl Deref for Frame {
    type Target = Encoder;

    fn deref(&self) -> &Encoder {
        &self.encoder
    }
}

impl DerefMut for Frame {
    fn deref_mut(&mut self) -> &mut Encoder {
        &mut self.encoder
    }
}
