//! Puts writes, submissions, reads and releases in one order.

mod readback;
mod registry;
mod upload;

use std::{fmt, sync::Arc};

use parking_lot::MutexGuard;
pub use readback::Readback;
use readback::Request;
pub(crate) use registry::{Mark, Registered, Registry, Ticket};
pub(crate) use upload::{ChangedUploads, Upload};

use crate::{
    Device, Error, Result,
    backend::{CommandList, Handle, Writes},
};

/// The memory of a buffer or a texture.
#[derive(Clone)]
pub(crate) enum Storage {
    Buffer(Handle, Option<Arc<Upload>>),
    Texture(Handle),
}

/// Memory that was destroyed while work might still use it.
struct Destroyed {
    storage: Storage,
    /// Only recordings before this one can use it.
    first_safe_ticket: Ticket,
    /// The last submission that can use it, known once those recordings have ended.
    last_serial: Option<u64>,
}

#[derive(Default)]
pub(crate) struct QueueState {
    last_serial: u64,
    next_frame: u64,
    /// While a frame is open, its staged writes are a recording of their own.
    frame: Option<(Ticket, Mark)>,
    /// For each slot, the submission of its last frame.
    slot_serials: Vec<u64>,
    /// The open frame's writes to device memory.
    staged: Writes,
    /// Reads that start when the open frame ends.
    requests: Vec<Request>,
    destroyed: Vec<Destroyed>,
    /// Swapped with the device's list of changed upload buffers, to keep both allocations.
    flushing: Vec<Arc<Upload>>,
}

impl QueueState {
    pub fn new(frames_in_flight: u32) -> Self {
        Self {
            slot_serials: vec![0; frames_in_flight as usize],
            ..Self::default()
        }
    }
}

/// The right to call the back end's ordered methods.
pub(crate) struct Queue<'a> {
    device: &'a Device,
    state: MutexGuard<'a, QueueState>,
}

impl<'a> Queue<'a> {
    pub fn lock(device: &'a Device) -> Self {
        Self {
            device,
            state: device.0.queue.lock(),
        }
    }

    pub fn last_serial(&self) -> u64 {
        self.state.last_serial
    }

    pub fn check_between_frames(&self, action: impl fmt::Display) -> Result<()> {
        if self.state.frame.is_some() {
            return Err(Error::DuringFrame {
                action: action.to_string(),
            });
        }
        Ok(())
    }

    /// Opens a frame. Gives its number, and the submission that last used its slot.
    pub fn begin_frame(&mut self) -> Result<(u64, u64)> {
        self.check_between_frames("begin a frame")?;
        let number = self.state.next_frame;
        self.state.next_frame += 1;
        self.state.frame = Some(self.device.0.registry.begin_recording());
        Ok((number, *self.slot_serial(number)))
    }

    /// Submits the open frame, and starts the reads that waited for it.
    pub fn end_frame(&mut self, number: u64, list: &mut CommandList) -> Result<()> {
        list.frame = Some(number);
        let result = self.submit(list);
        if let Some((ticket, _)) = self.state.frame.take() {
            self.device.0.registry.end_recording(ticket);
        }
        *self.slot_serial(number) = self.state.last_serial;
        for request in self.state.requests.drain(..) {
            match &result {
                Ok(()) => request.start(self.device),
                Err(error) => request.fail(error.clone()),
            }
        }
        result
    }

    fn slot_serial(&mut self, frame: u64) -> &mut u64 {
        let slots = &mut self.state.slot_serials;
        let slot = frame % slots.len() as u64;
        &mut slots[slot as usize]
    }

    /// Submits `list`, behind every write that has not landed yet.
    pub fn submit(&mut self, list: &mut CommandList) -> Result<()> {
        let state = &mut *self.state;
        self.device.0.changed_uploads.swap(&mut state.flushing);
        for upload in &state.flushing {
            upload.flush(&mut state.staged);
        }
        let is_empty = state.staged.list.is_empty() && list.steps.is_empty();
        if !is_empty {
            self.device.0.registry.copy_to(&mut list.objects);
        }
        // Until here they keep their buffers in the registry.
        state.flushing.clear();
        if is_empty {
            return self.device.check_alive();
        }
        state.last_serial += 1;
        // The list only borrows the writes, so that their memory serves the next frame.
        std::mem::swap(&mut list.writes, &mut state.staged);
        let submitted = self
            .device
            .call(|backend| backend.submit(state.last_serial, list));
        std::mem::swap(&mut list.writes, &mut state.staged);
        state.staged.clear();
        submitted
    }

    /// Writes to device memory: before the open frame's passes, or else now.
    #[inline]
    pub fn write_buffer(
        &mut self,
        (registered, buffer): (&Registered, &Handle),
        offset: u64,
        data: &[u8],
    ) -> Result<()> {
        if let Some((_, mark)) = self.state.frame {
            let reserved = self.state.staged.bytes.try_reserve(data.len());
            reserved.map_err(|_| Error::OutOfMemory {
                what: "the frame's staged writes".into(),
            })?;
            self.state.staged.push(registered.id(mark), offset, data);
            return Ok(());
        }
        self.device
            .call(|backend| backend.write_buffer(buffer, offset, data))
    }

    /// Lands the changes to upload buffers, so that a read sees them.
    pub fn flush(&mut self) -> Result<()> {
        let capacity = self.state.staged.bytes.capacity();
        let submitted = self.submit(&mut CommandList::default());
        // Only what frames need is worth keeping.
        self.state.staged.bytes.shrink_to(capacity);
        submitted
    }

    /// Starts a read: after the open frame's passes, or else now.
    pub fn read_later<T>(
        &mut self,
        buffer: &Handle,
        offset: u64,
        size: usize,
    ) -> Result<Readback<T>> {
        let (request, readback) = Request::new(buffer.clone(), offset, size);
        if self.state.frame.is_some() {
            self.state.requests.push(request);
        } else {
            self.flush()?;
            request.start(self.device);
        }
        Ok(readback)
    }

    pub fn release_later(&mut self, storage: Storage) {
        let first_safe_ticket = self.device.0.registry.next_ticket();
        self.state.destroyed.push(Destroyed {
            storage,
            first_safe_ticket,
            last_serial: None,
        });
        self.release_unused();
    }

    /// Frees the destroyed memory that no recording or submission can use any more.
    pub fn release_unused(&mut self) {
        let (state, backend) = (&mut *self.state, self.device.raw());
        let oldest_open = self.device.0.registry.oldest_open();
        let mut unfinished = u64::MAX;
        state.destroyed.retain_mut(|destroyed| {
            if oldest_open < destroyed.first_safe_ticket {
                return true;
            }
            let serial = *destroyed.last_serial.get_or_insert(state.last_serial);
            if serial >= unfinished || (serial > 0 && !backend.is_done(serial)) {
                unfinished = unfinished.min(serial);
                return true;
            }
            match &destroyed.storage {
                Storage::Buffer(buffer, upload) => {
                    upload.iter().for_each(|upload| upload.release());
                    backend.release_buffer(buffer);
                }
                Storage::Texture(texture) => backend.release_texture(texture),
            }
            false
        });
    }
}
