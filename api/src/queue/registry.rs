//! Keeps the objects that commands name, for as long as a recording may name them.
//!
//! Commands hold no reference. Instead each open recording has a mark, which it leaves on the objects
//! that it uses. An object that is dropped waits for the open recordings whose mark it bears.

use std::sync::{
    Arc,
    atomic::{AtomicU16, Ordering::Relaxed},
};

use parking_lot::Mutex;

use crate::{
    Device, ObjectName,
    backend::{Handle, ObjectId, Objects},
};

/// Tells recordings apart. They are numbered in the order in which they began.
pub(crate) type Ticket = u64;

/// The marks that an object has room for. The first is common to all who have no other.
const PLACES: usize = 8;

/// A recording's own place on each object, and the number that it writes there. No other open
/// recording writes to that place, so marking needs no atomic exchange.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    place: usize,
    stamp: u16,
}

impl Mark {
    /// For recordings beyond the places, whose objects may then wait longer than they need, and for
    /// what holds its objects itself, as a bundle does.
    pub const COMMON: Self = Self { place: 0, stamp: 1 };
}

impl Default for Mark {
    fn default() -> Self {
        Self::COMMON
    }
}

/// A device's objects and its open recordings.
#[derive(Default)]
pub(crate) struct Registry(Mutex<State>);

#[derive(Default)]
struct State {
    objects: Objects,
    /// By id, for messages.
    names: Vec<ObjectName>,
    free: Vec<ObjectId>,
    /// Oldest first.
    open: Vec<Open>,
    next_ticket: Ticket,
}

struct Open {
    ticket: Ticket,
    mark: Mark,
    waiting: Vec<Dropped>,
}

struct Dropped {
    id: ObjectId,
    stamps: [u16; PLACES],
    /// Only recordings before this one can name it.
    first_safe_ticket: Ticket,
}

impl Registry {
    pub fn begin_recording(&self) -> (Ticket, Mark) {
        let state = &mut *self.0.lock();
        let ticket = state.next_ticket;
        let is_free = |&place: &usize| state.open.iter().all(|open| open.mark.place != place);
        // A stamp that comes round again only delays a release.
        let stamp = (ticket % u64::from(u16::MAX)) as u16 + 1;
        let mark = (1..PLACES)
            .find(is_free)
            .map_or(Mark::COMMON, |place| Mark { place, stamp });
        state.next_ticket += 1;
        state.open.push(Open {
            ticket,
            mark,
            waiting: Vec::new(),
        });
        (ticket, mark)
    }

    pub fn end_recording(&self, ticket: Ticket) {
        let mut state = self.0.lock();
        let ended = state
            .open
            .extract_if(.., |open| open.ticket == ticket)
            .next();
        let waiting = ended.into_iter().flat_map(|open| open.waiting);
        let _released: Vec<_> = waiting.filter_map(|it| state.release(it)).collect();
        // A back end may be slow to free an object, so that is done without the lock.
        drop(state);
    }

    /// The ticket that the next recording will get.
    pub fn next_ticket(&self) -> Ticket {
        self.0.lock().next_ticket
    }

    /// The ticket of the oldest recording that has not ended, or the highest there is.
    pub fn oldest_open(&self) -> Ticket {
        let state = self.0.lock();
        state
            .open
            .first()
            .map_or(Ticket::MAX, |oldest| oldest.ticket)
    }

    /// Gives a command list the objects as they are now.
    pub fn copy_to(&self, objects: &mut Objects) {
        objects.copy_from(&self.0.lock().objects);
    }

    /// The name of an object that a recording names.
    #[cold]
    pub fn name(&self, id: ObjectId) -> ObjectName {
        self.0.lock().names[id.0 as usize].clone()
    }
}

impl State {
    /// Takes an object out, or leaves it to a recording that may name it.
    fn release(&mut self, dropped: Dropped) -> Option<Handle> {
        let may_name = |open: &&mut Open| {
            open.ticket < dropped.first_safe_ticket
                && dropped.stamps[open.mark.place] == open.mark.stamp
        };
        if let Some(open) = self.open.iter_mut().find(may_name) {
            open.waiting.push(dropped);
            return None;
        }
        self.free.push(dropped.id);
        self.objects.replace(dropped.id, None)
    }
}

/// An object's place in the [`Registry`], which it gives up when this is dropped.
pub(crate) struct Registered {
    id: ObjectId,
    stamps: [AtomicU16; PLACES],
    registry: Arc<Registry>,
}

impl Registered {
    pub fn new(device: &Device, name: &ObjectName, handle: Handle) -> Self {
        let state = &mut *device.0.registry.0.lock();
        let id = match state.free.pop() {
            Some(id) => {
                state.names[id.0 as usize] = name.clone();
                id
            }
            None => {
                state.names.push(name.clone());
                // Memory runs out long before 32 bits do.
                ObjectId(state.names.len() as u32 - 1)
            }
        };
        state.objects.replace(id, Some(handle));
        Self {
            id,
            stamps: Default::default(),
            registry: device.0.registry.clone(),
        }
    }

    /// Its id, which stays its own until the recording with this mark has ended.
    #[inline(always)]
    pub fn id(&self, mark: Mark) -> ObjectId {
        let stamp = &self.stamps[mark.place % PLACES];
        // Threads that set one object again and again must not fight over its cache line.
        if stamp.load(Relaxed) != mark.stamp {
            stamp.store(mark.stamp, Relaxed);
        }
        self.id
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        let mut state = self.registry.0.lock();
        let dropped = Dropped {
            id: self.id,
            stamps: self.stamps.each_mut().map(|stamp| *stamp.get_mut()),
            first_safe_ticket: state.next_ticket,
        };
        let _released = state.release(dropped);
        drop(state);
    }
}
