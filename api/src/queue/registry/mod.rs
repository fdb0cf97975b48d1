//! How long objects live.
//!
//! Each object has a slot in its device's registry, and commands name it by the slot's id.
//!
//! **The invariant: whatever may still send an object to the back end owns its slot, and a slot is
//! released when its last owner goes.** An owner is one of:
//!
//! - the [`Registration`] that the object's handles share;
//! - the slot of a bind group or a bundle that holds the object;
//! - an open recording that may use it.
//!
//! Counting a reference for each command would take about a tenth of a draw's time on a GPU. So a
//! recording only sets the object's bit in its [`Tracker`], and becomes an owner if the registration
//! goes first.
//!
//! `destroy` marks the object, and all that holds it, as unusable. No later recording can then reach
//! its memory, which so moves to a slot of its own that the open recordings own. Submitted work owns
//! nothing: a back end takes releases in order with submissions.

mod tracker;

use std::sync::{
    Arc, Weak,
    atomic::{AtomicBool, AtomicU64, Ordering},
};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use tracker::IdSet;
pub(crate) use tracker::Tracker;

use crate::{
    Error, ObjectName, Result,
    backend::{Handle, ObjectId, Objects},
};

/// The slots whose flags share an allocation.
const PAGE: usize = 512;

/// For each slot of a page, whether neither its object nor one of its parts was destroyed. A draw reads
/// these without the lock, and they stay in cache.
type Usable = [AtomicBool; PAGE];

/// A device's objects and its open recordings.
#[derive(Default)]
pub(crate) struct Registry {
    state: Mutex<State>,
    destructions: AtomicU64,
}

/// What a slot keeps until it is released.
#[derive(Default)]
pub(crate) struct Contents {
    /// The back end's object, if commands or writes name it.
    pub handle: Option<Handle>,
    /// What `destroy` frees.
    pub storage: Option<Storage>,
    /// The objects that a group or a bundle holds, each of which has an owner so far.
    pub parts: Vec<ObjectId>,
}

impl Contents {
    pub fn of(handle: Handle) -> Self {
        Self {
            handle: Some(handle),
            ..Self::default()
        }
    }
}

/// The memory of a buffer or a texture.
pub(crate) enum Storage {
    /// A buffer, with the CPU's copy if it has one.
    Buffer(Handle, Option<Weak<dyn HostCopy>>),
    Texture(Handle),
}

/// Memory that the CPU keeps for a buffer.
pub(crate) trait HostCopy: Send + Sync {
    fn free(&self);
}

#[derive(Default)]
struct State {
    /// By id.
    slots: Vec<Option<Slot>>,
    handles: Objects,
    usable: Vec<Arc<Usable>>,
    free: Vec<ObjectId>,
    recordings: Vec<OpenRecording>,
    /// Destroyed memory that has no owner left, for the queue to free.
    unowned: Vec<Storage>,
}

struct Slot {
    name: ObjectName,
    owners: usize,
    storage: Option<Storage>,
    parts: Vec<ObjectId>,
    /// The slots that have this one as a part.
    holders: FxHashSet<ObjectId>,
    /// The last one that was destroyed, of the object and its parts.
    destroyed: Option<ObjectId>,
}

struct OpenRecording {
    used: IdSet,
    owned: Vec<ObjectId>,
}

/// What released slots held. A back end may be slow to free it, so it is dropped without the lock.
type Released = Vec<(Option<Handle>, Option<Storage>)>;

impl Registry {
    /// Gives an object a slot.
    pub fn register(self: &Arc<Self>, name: &ObjectName, contents: Contents) -> Registration {
        let mut state = self.state.lock();
        let id = state.insert(name, contents, 1);
        Registration {
            id,
            usable: state.usable[id.index() / PAGE].clone(),
            registry: self.clone(),
        }
    }

    /// Opens a recording, which has used nothing.
    pub fn open(&self, tracker: &mut Tracker) {
        let mut state = self.state.lock();
        let used = tracker.restart(state.slots.len());
        state.recordings.push(OpenRecording {
            used,
            owned: Vec::new(),
        });
    }

    /// Notes that an open recording uses an object, which has an owner during this call.
    #[inline(always)]
    pub fn track(&self, tracker: &mut Tracker, id: ObjectId) -> ObjectId {
        if !tracker.insert(id) {
            self.grow_and_track(tracker, id);
        }
        id
    }

    #[cold]
    fn grow_and_track(&self, tracker: &mut Tracker, id: ObjectId) {
        let mut state = self.state.lock();
        let at = state.position_of(tracker);
        state.recordings[at].used = tracker.grow(state.slots.len());
        tracker.insert(id);
    }

    /// Closes a recording, once it is submitted or discarded.
    pub fn close(&self, tracker: &Tracker) {
        let mut released = Released::new();
        let mut state = self.state.lock();
        let at = state.position_of(tracker);
        for id in state.recordings.swap_remove(at).owned {
            state.disown(id, &mut released);
        }
    }

    /// A number that grows whenever an object is destroyed.
    #[inline]
    pub fn destructions(&self) -> u64 {
        self.destructions.load(Ordering::Acquire)
    }

    /// Checks that none of these objects, and none of their parts, was destroyed.
    #[cold]
    pub fn check_usable(&self, ids: impl IntoIterator<Item = ObjectId>) -> Result<()> {
        let mut state = self.state.lock();
        match ids.into_iter().find_map(|id| state.slot(id).destroyed) {
            Some(id) => Err(Error::Destroyed {
                object: state.slot(id).name.clone(),
            }),
            None => Ok(()),
        }
    }

    /// The name of an object that a recording uses.
    #[cold]
    pub fn name(&self, id: ObjectId) -> ObjectName {
        self.state.lock().slot(id).name.clone()
    }

    /// Gives a command list the back end's objects.
    pub fn copy_handles(&self, into: &mut Objects) {
        into.copy_from(&self.state.lock().handles);
    }

    /// Takes the destroyed memory that nothing can send to the back end any more.
    pub fn take_unowned(&self) -> Vec<Storage> {
        std::mem::take(&mut self.state.lock().unowned)
    }
}

impl State {
    fn slot(&mut self, id: ObjectId) -> &mut Slot {
        self.slots[id.index()]
            .as_mut()
            .expect("an id in use has an owner")
    }

    fn position_of(&self, tracker: &Tracker) -> usize {
        let mut recordings = self.recordings.iter();
        recordings
            .position(|open| tracker.writes(&open.used))
            .expect("the recording is open")
    }

    fn set_usable(&self, id: ObjectId, usable: bool) {
        self.usable[id.index() / PAGE][id.index() % PAGE].store(usable, Ordering::Release);
    }

    fn insert(&mut self, name: &ObjectName, contents: Contents, owners: usize) -> ObjectId {
        let id = self.free.pop().unwrap_or_else(|| self.add_slot());
        let (mut parts, mut destroyed) = (contents.parts, None);
        parts.retain(|&part| {
            let part = self.slot(part);
            // Another thread may have destroyed it since the caller looked.
            destroyed = destroyed.or(part.destroyed);
            let is_new = part.holders.insert(id);
            part.owners += usize::from(is_new);
            is_new
        });
        self.set_usable(id, destroyed.is_none());
        self.handles.replace(id, contents.handle);
        self.slots[id.index()] = Some(Slot {
            name: name.clone(),
            owners,
            storage: contents.storage,
            parts,
            holders: FxHashSet::default(),
            destroyed,
        });
        id
    }

    fn add_slot(&mut self) -> ObjectId {
        if self.slots.len().is_multiple_of(PAGE) {
            self.usable
                .push(Arc::new([const { AtomicBool::new(false) }; PAGE]));
        }
        self.slots.push(None);
        // Memory runs out long before 32 bits do.
        ObjectId(self.slots.len() as u32 - 1)
    }

    /// Takes one owner from a slot, and releases the slot if that was the last.
    fn disown(&mut self, id: ObjectId, released: &mut Released) {
        self.slot(id).owners -= 1;
        let Some(mut slot) = self.slots[id.index()].take_if(|slot| slot.owners == 0) else {
            return;
        };
        if slot.destroyed == Some(id) {
            self.unowned.extend(slot.storage.take());
        }
        released.push((self.handles.replace(id, None), slot.storage));
        self.free.push(id);
        for part in slot.parts {
            self.slot(part).holders.remove(&id);
            self.disown(part, released);
        }
    }

    /// Makes an object, and all that holds it, unusable because `cause` was destroyed.
    fn mark_destroyed(&mut self, id: ObjectId, cause: ObjectId) {
        self.set_usable(id, false);
        let slot = self.slot(id);
        if slot.destroyed != Some(id) {
            slot.destroyed = Some(cause);
        }
        for holder in Vec::from_iter(slot.holders.iter().copied()) {
            self.mark_destroyed(holder, cause);
        }
    }

    /// Moves a destroyed object's memory to the open recordings, any of which may use it through a
    /// group or a copy.
    fn retire_storage(&mut self, id: ObjectId) {
        let slot = self.slot(id);
        let (name, storage) = (slot.name.clone(), slot.storage.take());
        if storage.is_none() || self.recordings.is_empty() {
            return self.unowned.extend(storage);
        }
        let contents = Contents {
            storage,
            ..Contents::default()
        };
        let retired = self.insert(&name, contents, self.recordings.len());
        self.mark_destroyed(retired, retired);
        self.recordings
            .iter_mut()
            .for_each(|open| open.owned.push(retired));
    }
}

/// The ownership of a slot that an object's handles share.
pub(crate) struct Registration {
    id: ObjectId,
    usable: Arc<Usable>,
    registry: Arc<Registry>,
}

impl Registration {
    /// The slot's id. A recording that names it must [track](Registry::track) it.
    #[inline(always)]
    pub fn id(&self) -> ObjectId {
        self.id
    }

    /// Whether neither the object nor one of its parts was destroyed.
    #[inline(always)]
    pub fn is_usable(&self) -> bool {
        self.usable[self.id.index() % PAGE].load(Ordering::Acquire)
    }

    /// Whether the object itself was destroyed.
    pub fn is_destroyed(&self) -> bool {
        !self.is_usable() && self.registry.state.lock().slot(self.id).destroyed == Some(self.id)
    }

    /// Destroys the object. Its memory may be [unowned](Registry::take_unowned) on return.
    pub fn destroy(&self) {
        let mut state = self.registry.state.lock();
        state.mark_destroyed(self.id, self.id);
        state.retire_storage(self.id);
        self.registry.destructions.fetch_add(1, Ordering::Release);
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut released = Released::new();
        let mut state = self.registry.state.lock();
        let mut users = 0;
        for open in state
            .recordings
            .iter_mut()
            .filter(|open| open.used.contains(self.id))
        {
            open.owned.push(self.id);
            users += 1;
        }
        state.slot(self.id).owners += users;
        state.disown(self.id, &mut released);
    }
}

#[cfg(test)]
mod tests;
