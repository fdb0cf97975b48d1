//! Handles. Each is the address of a counted [`Slot`].

use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Level;

/// What the loader expects in the first word of a dispatchable object, before it puts its table there.
const LOADER_MAGIC: usize = 0x01CD_C0DE;

/// What a handle stands for.
pub trait Object: Send + Sync {
    /// Vulkan's type for that handle.
    type Handle: vk::Handle + Copy;
    /// The level of the commands that take it first.
    const LEVEL: Level = Level::Device;
}

/// An object of any type. A [`Ref`] to it is only good for its private data, with which every slot starts.
pub struct AnyObject;

/// The words that the application keeps in an object, each with its key.
pub type PrivateData = Vec<(u64, u64)>;

#[repr(C)]
struct Slot<T> {
    loader_word: UnsafeCell<usize>,
    private_data: Mutex<PrivateData>,
    object: UnsafeCell<T>,
}

/// A handle of an object that is alive.
///
/// A command buffer may keep it: Vulkan lets none run once an object that it names is destroyed.
/// Whatever else outlasts the call must [`retain`](Self::retain) it.
#[repr(transparent)]
pub struct Ref<T>(NonNull<Slot<T>>);

// SAFETY: it only lends `&T`, and the loader's word is never touched.
unsafe impl<T: Send + Sync> Send for Ref<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Send + Sync> Sync for Ref<T> {}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<T> {}

impl<T> Deref for Ref<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the object is alive, and Vulkan allows no use of it beside one through a `Mut`.
        unsafe { &*self.0.as_ref().object.get() }
    }
}

impl<T> Ref<T> {
    /// Keeps the object alive, even if the application destroys it.
    pub fn retain(self) -> Owned<T> {
        // SAFETY: the pointer came from `Arc::into_raw`, and the object is alive.
        unsafe { Arc::increment_strong_count(self.0.as_ptr()) };
        Owned(self)
    }

    pub fn private_data(&self) -> &Mutex<PrivateData> {
        // SAFETY: the object is alive.
        unsafe { &self.0.as_ref().private_data }
    }

    /// Whether the driver made it. The loader's own surfaces start with the number of a window system.
    /// It does not tell for a dispatchable handle, whose first word the loader replaces.
    pub fn is_ours(self) -> bool {
        // SAFETY: both kinds of object start with four bytes that nothing changes.
        unsafe { self.0.cast::<[u8; 4]>().read() == LOADER_MAGIC.to_ne_bytes()[..4] }
    }

    /// The right to change the object.
    ///
    /// # Safety
    ///
    /// Nothing else may use the object while the result lasts.
    pub unsafe fn exclusive(self) -> Mut<T> {
        Mut(self)
    }
}

impl<T: Object> Ref<T> {
    /// The handle as a structure holds it.
    pub fn handle(self) -> T::Handle {
        vk::Handle::from_raw(self.0.expose_provenance().get() as u64)
    }
}

/// A handle that Vulkan calls externally synchronized: nothing else uses its object during the call.
#[repr(transparent)]
pub struct Mut<T>(Ref<T>);

impl<T> Deref for Mut<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Mut<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the object is alive, and nothing else uses it.
        unsafe { &mut *self.0.0.as_ref().object.get() }
    }
}

/// A handle that keeps its object alive. The application gets one when it creates an object, and
/// gives it back to destroy it.
#[repr(transparent)]
pub struct Owned<T>(Ref<T>);

impl<T> Owned<T> {
    pub fn new(object: T) -> Self {
        let slot = Arc::into_raw(Arc::new(Slot {
            loader_word: UnsafeCell::new(LOADER_MAGIC),
            private_data: Mutex::default(),
            object: UnsafeCell::new(object),
        }));
        Self(Ref(NonNull::new(slot.cast_mut()).expect("an allocation")))
    }

    /// The handle, for an application that may use it as long as its owner lives.
    pub fn lend(&self) -> Ref<T> {
        self.0
    }
}

impl<T> Clone for Owned<T> {
    fn clone(&self) -> Self {
        self.0.retain()
    }
}

impl<T> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `Arc::into_raw`, and this handle has one of its counts.
        unsafe { Arc::decrement_strong_count(self.0.0.as_ptr()) };
    }
}

/// The objects that were allocated from a pool, and end with it.
pub struct Children<T>(FxHashMap<usize, Owned<T>>);

impl<T> Default for Children<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> Children<T> {
    pub fn add(&mut self, object: T) -> Ref<T> {
        let owned = Owned::new(object);
        let child = owned.lend();
        self.0.insert(child.0.addr().get(), owned);
        child
    }

    /// Frees those of `children` that are not null.
    pub fn remove(&mut self, children: &[Option<Ref<T>>]) {
        for child in children.iter().flatten() {
            self.0.remove(&child.0.addr().get());
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = Ref<T>> {
        self.0.values().map(Owned::lend)
    }
}
