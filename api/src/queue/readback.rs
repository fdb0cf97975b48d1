//! Reads that do not block.

use std::{
    fmt,
    marker::PhantomData,
    mem,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use bytemuck::Pod;
use parking_lot::{Condvar, Mutex};

use super::Connection;
use crate::{
    Error, Result,
    backend::{Handle, PendingRead, room_for_read},
};

/// A read of a buffer that is under way. Await it, or ask [`is_ready`](Self::is_ready) once a frame
/// and then take it with [`wait`](Self::wait).
#[must_use = "the data is lost unless it is awaited or waited for"]
pub struct Readback<T> {
    slot: Arc<Slot>,
    element: PhantomData<fn() -> T>,
}

#[derive(Default)]
struct Slot {
    state: Mutex<(Progress, Option<Waker>)>,
    changed: Condvar,
}

#[derive(Default)]
enum Progress {
    /// It starts when the open frame ends.
    #[default]
    Requested,
    Started(Box<dyn PendingRead>),
    /// A thread waits for it, because a task must not.
    Awaited,
    Done(Result<Vec<u8>>),
}

impl Slot {
    fn advance(&self, progress: Progress) {
        let (_, waker) = mem::replace(&mut *self.state.lock(), (progress, None));
        self.changed.notify_all();
        if let Some(waker) = waker {
            waker.wake();
        }
    }
}

/// The queue's end of a [`Readback`].
pub(super) struct Request {
    buffer: Handle,
    offset: u64,
    size: usize,
    slot: Arc<Slot>,
}

impl Request {
    pub fn new<T>(buffer: Handle, offset: u64, size: usize) -> (Self, Readback<T>) {
        let slot = Arc::<Slot>::default();
        let readback = Readback {
            slot: slot.clone(),
            element: PhantomData,
        };
        (
            Self {
                buffer,
                offset,
                size,
                slot,
            },
            readback,
        )
    }

    pub fn start(self, connection: &Connection) {
        if self.size == 0 {
            return self.slot.advance(Progress::Done(Ok(Vec::new())));
        }
        match connection.call(|backend| backend.start_read(&self.buffer, self.offset, self.size)) {
            Ok(read) => self.slot.advance(Progress::Started(read)),
            Err(error) => self.fail(error),
        }
    }

    pub fn fail(self, error: Error) {
        self.slot.advance(Progress::Done(Err(error)));
    }
}

impl<T: Pod> Readback<T> {
    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        match &self.slot.state.lock().0 {
            Progress::Requested | Progress::Awaited => false,
            Progress::Started(read) => read.is_ready(),
            Progress::Done(_) => true,
        }
    }

    /// Waits for the data. That is an error while the frame that asked for it is open.
    pub fn wait(self) -> Result<Vec<T>> {
        let mut state = self.slot.state.lock();
        loop {
            match mem::replace(&mut state.0, Progress::Awaited) {
                Progress::Requested => {
                    return Err(Error::DuringFrame {
                        action: "wait for one of its reads".into(),
                    });
                }
                Progress::Started(read) => return elements(read.finish()),
                Progress::Awaited => self.slot.changed.wait(&mut state),
                Progress::Done(result) => return elements(result),
            }
        }
    }
}

impl<T: Pod> Future for Readback<T> {
    type Output = Result<Vec<T>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let mut state = self.slot.state.lock();
        match mem::replace(&mut state.0, Progress::Awaited) {
            Progress::Done(result) => return Poll::Ready(elements(result)),
            Progress::Started(read) if read.is_ready() => {
                return Poll::Ready(elements(read.finish()));
            }
            Progress::Started(read) => {
                let slot = self.slot.clone();
                // The thread does not finish it, or a dropped future would swallow earlier work's error.
                std::thread::spawn(move || {
                    read.wait();
                    slot.advance(Progress::Started(read));
                });
            }
            waiting => state.0 = waiting,
        }
        state.1 = Some(context.waker().clone());
        Poll::Pending
    }
}

impl<T> fmt::Debug for Readback<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Readback").finish_non_exhaustive()
    }
}

fn elements<T: Pod>(bytes: Result<Vec<u8>>) -> Result<Vec<T>> {
    bytemuck::try_cast_vec(bytes?).or_else(|(_, bytes)| {
        let mut elements = room_for_read::<T>(bytes.len() / size_of::<T>().max(1))?;
        bytemuck::cast_slice_mut::<T, u8>(&mut elements).copy_from_slice(&bytes);
        Ok(elements)
    })
}
