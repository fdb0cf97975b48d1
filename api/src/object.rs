//! What every object has: a name, a device and a life.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering},
};

use crate::{Device, Error, ObjectName, Result, queue::Storage};

/// The identity of an object. Groups and bundles share it, to see when the object is destroyed.
pub(crate) struct Core {
    pub name: ObjectName,
    pub device: Device,
    alive: AtomicBool,
    storage: Option<Storage>,
}

impl Core {
    pub fn new(device: &Device, name: ObjectName) -> Arc<Self> {
        Self::with_storage(device, name, None)
    }

    /// The core of an object whose `destroy` frees memory.
    pub fn with_storage(device: &Device, name: ObjectName, storage: Option<Storage>) -> Arc<Self> {
        Arc::new(Self {
            name,
            device: device.clone(),
            alive: AtomicBool::new(true),
            storage,
        })
    }

    pub fn is_alive(&self) -> bool {
        self.alive.load(Ordering::Acquire) && self.device.is_alive()
    }

    pub fn destroy(&self) {
        let was_alive = self.alive.swap(false, Ordering::AcqRel);
        self.device.destructions().fetch_add(1, Ordering::Release);
        if was_alive && let Some(storage) = &self.storage {
            self.device.queue().release_later(storage.clone());
        }
    }

    pub fn check_alive(&self) -> Result<()> {
        if self.is_alive() {
            return Ok(());
        }
        self.device.check_alive()?;
        Err(Error::Destroyed {
            object: self.name.clone(),
        })
    }

    /// Checks that the object can be used with `device`.
    pub fn check(&self, device: &Device) -> Result<()> {
        if self.device != *device {
            return Err(Error::WrongDevice {
                object: self.name.clone(),
            });
        }
        self.check_alive()
    }
}

/// When an object, with all that it holds, was last seen alive. It lies beside what a draw reads of
/// the object, so that the draw need not fetch any [`Core`].
pub(crate) struct LastSeen {
    device: Device,
    /// The device's count of destructions at that time.
    destructions: AtomicU64,
}

impl LastSeen {
    pub fn never(device: &Device) -> Self {
        Self {
            device: device.clone(),
            destructions: AtomicU64::new(u64::MAX),
        }
    }

    /// Checks that the object can be used with `device`, by `look` if anything may have changed.
    #[inline(always)]
    pub fn check(&self, device: &Device, look: impl FnOnce() -> Result<()>) -> Result<()> {
        let destructions = device.destructions().load(Ordering::Acquire);
        if self.device != *device
            || !device.is_alive()
            || self.destructions.load(Ordering::Relaxed) != destructions
        {
            look()?;
            self.destructions.store(destructions, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// Gives a handle the methods that all objects share. The path leads from it to its [`Core`].
macro_rules! object {
    ($handle:ident, $($path:tt)+) => {
        impl $handle {
            pub(crate) fn core(&self) -> &std::sync::Arc<crate::object::Core> {
                &self.$($path)+
            }

            pub(crate) fn name(&self) -> &crate::ObjectName {
                &self.core().name
            }

            /// Its name in messages.
            pub fn label(&self) -> &str {
                &self.name().label
            }

            /// The device that made it.
            pub fn device(&self) -> &crate::Device {
                &self.core().device
            }

            /// Whether it can still be used.
            pub fn is_alive(&self) -> bool {
                self.core().is_alive()
            }

            /// Marks it dead, for every handle to it. Work that is already recorded still runs, and
            /// a buffer's or a texture's memory goes when that is done.
            pub fn destroy(&self) {
                self.core().destroy();
            }
        }

        impl PartialEq for $handle {
            fn eq(&self, other: &Self) -> bool {
                std::sync::Arc::ptr_eq(self.core(), other.core())
            }
        }

        impl Eq for $handle {}

        impl std::fmt::Debug for $handle {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self.name(), f)
            }
        }
    };
}
pub(crate) use object;
