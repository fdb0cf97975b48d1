//! Puts writes, submissions, reads and releases in one order.

mod connection;
mod readback;
mod registry;
mod upload;

use std::{fmt, sync::Arc};

pub(crate) use connection::Connection;
use parking_lot::{Mutex, MutexGuard};
pub use readback::Readback;
use readback::Request;
pub(crate) use registry::{Contents, HostCopy, Registration, Registry, Storage, Tracker};
use upload::ChangedUploads;
pub(crate) use upload::Upload;

use crate::{
    Error, Result,
    backend::{self, CommandList, Handle, ObjectId, Writes},
};

/// A device's back end, with its objects and the work that waits for it.
pub(crate) struct Queue {
    state: Mutex<State>,
    pub registry: Arc<Registry>,
    pub changed_uploads: ChangedUploads,
    pub connection: Connection,
}

#[derive(Default)]
struct State {
    last_serial: u64,
    next_frame: u64,
    frame_is_open: bool,
    /// For each frame slot, the submission of its last frame.
    slot_serials: Vec<u64>,
    /// The open frame's writes to device memory. They are a recording of their own.
    staged: Writes,
    staged_tracker: Tracker,
    /// Reads that start when the open frame ends.
    requests: Vec<Request>,
    /// Swapped with the list of changed upload buffers, to keep both allocations.
    flushing: Vec<Arc<Upload>>,
}

impl Queue {
    pub fn new(backend: Box<dyn backend::Device>, frames_in_flight: u32) -> Self {
        Self {
            state: Mutex::new(State {
                slot_serials: vec![0; frames_in_flight as usize],
                ..State::default()
            }),
            registry: Arc::default(),
            changed_uploads: ChangedUploads::default(),
            connection: Connection::new(backend),
        }
    }

    pub fn lock(&self) -> QueueGuard<'_> {
        QueueGuard {
            queue: self,
            state: self.state.lock(),
        }
    }

    /// Frees the destroyed memory that no recording can use any more.
    pub fn free_unowned(&self) {
        let unowned = self.registry.take_unowned();
        if unowned.is_empty() {
            return;
        }
        let (_order, backend) = (self.lock(), self.connection.backend());
        for storage in unowned {
            match storage {
                Storage::Buffer(buffer, host_copy) => {
                    if let Some(copy) = host_copy.and_then(|copy| copy.upgrade()) {
                        copy.free();
                    }
                    backend.release_buffer(&buffer);
                }
                Storage::Texture(texture) => backend.release_texture(&texture),
            }
        }
    }
}

/// The right to call the back end's ordered methods.
pub(crate) struct QueueGuard<'a> {
    queue: &'a Queue,
    state: MutexGuard<'a, State>,
}

impl QueueGuard<'_> {
    pub fn last_serial(&self) -> u64 {
        self.state.last_serial
    }

    pub fn check_between_frames(&self, action: impl fmt::Display) -> Result<()> {
        if self.state.frame_is_open {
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
        self.state.frame_is_open = true;
        self.queue.registry.open(&mut self.state.staged_tracker);
        Ok((number, *self.slot_serial(number)))
    }

    /// Submits the open frame, and starts the reads that waited for it.
    pub fn end_frame(&mut self, number: u64, list: &mut CommandList) -> Result<()> {
        list.frame = Some(number);
        let result = self.submit(list);
        self.state.frame_is_open = false;
        *self.slot_serial(number) = self.state.last_serial;
        for request in self.state.requests.drain(..) {
            match &result {
                Ok(()) => request.start(&self.queue.connection),
                Err(error) => request.fail(error.clone()),
            }
        }
        self.queue.registry.close(&self.state.staged_tracker);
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
        self.queue.changed_uploads.swap(&mut state.flushing);
        for upload in &state.flushing {
            upload.flush(&mut state.staged);
        }
        let is_empty = state.staged.list.is_empty() && list.steps.is_empty();
        if !is_empty {
            self.queue.registry.copy_handles(&mut list.objects);
        }
        // Until here they keep their buffers in the registry.
        state.flushing.clear();
        if is_empty {
            return self.queue.connection.check_alive();
        }
        state.last_serial += 1;
        // The list only borrows the writes, so that their memory serves the next frame.
        std::mem::swap(&mut list.writes, &mut state.staged);
        let submitted = self
            .queue
            .connection
            .call(|backend| backend.submit(state.last_serial, list));
        std::mem::swap(&mut list.writes, &mut state.staged);
        state.staged.clear();
        submitted
    }

    /// Writes to device memory: before the open frame's passes, or else now.
    #[inline]
    pub fn write_buffer(
        &mut self,
        (id, buffer): (ObjectId, &Handle),
        offset: u64,
        data: &[u8],
    ) -> Result<()> {
        if self.state.frame_is_open {
            let reserved = self.state.staged.bytes.try_reserve(data.len());
            reserved.map_err(|_| Error::OutOfMemory {
                what: "the frame's staged writes".into(),
            })?;
            self.queue
                .registry
                .track(&mut self.state.staged_tracker, id);
            self.state.staged.push(id, offset, data);
            return Ok(());
        }
        self.queue
            .connection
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
        if self.state.frame_is_open {
            self.state.requests.push(request);
        } else {
            self.flush()?;
            request.start(&self.queue.connection);
        }
        Ok(readback)
    }
}
