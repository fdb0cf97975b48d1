//! What every object has: a name, a device and a life.

use crate::{
    Device, Error, ObjectName, Result,
    backend::{Handle, ObjectId},
    queue::{Contents, Registration},
};

/// The identity of an object, which all its handles share. What a draw reads comes first.
#[repr(C)]
pub(crate) struct Core {
    registration: Registration,
    pub device: Device,
    pub name: ObjectName,
}

impl Core {
    /// The core of an object that no command names by id.
    pub fn new(device: &Device, name: ObjectName) -> Self {
        Self::with_contents(device, name, Contents::default())
    }

    /// The core of an object that commands name by id.
    pub fn with_handle(device: &Device, name: ObjectName, handle: Handle) -> Self {
        Self::with_contents(device, name, Contents::of(handle))
    }

    pub fn with_contents(device: &Device, name: ObjectName, contents: Contents) -> Self {
        Self {
            registration: device.registry().register(&name, contents),
            device: device.clone(),
            name,
        }
    }

    #[inline(always)]
    pub fn id(&self) -> ObjectId {
        self.registration.id()
    }

    pub fn is_alive(&self) -> bool {
        !self.registration.is_destroyed() && self.device.is_alive()
    }

    pub fn destroy(&self) {
        self.registration.destroy();
        self.device.queue().free_unowned();
    }

    /// Checks that the device is not lost, and that neither the object nor what it holds was
    /// destroyed.
    pub fn check_alive(&self) -> Result<()> {
        self.check(&self.device)
    }

    /// Checks that the object can be used with `device`.
    #[inline(always)]
    pub fn check(&self, device: &Device) -> Result<()> {
        if self.device == *device && self.registration.is_usable() && device.is_alive() {
            return Ok(());
        }
        self.explain(device)
    }

    #[cold]
    fn explain(&self, device: &Device) -> Result<()> {
        if self.device != *device {
            return Err(Error::WrongDevice {
                object: self.name.clone(),
            });
        }
        device.check_alive()?;
        device.registry().check_usable([self.id()])
    }
}

/// Gives a handle the methods that all objects share. The path leads from it to its [`Core`].
macro_rules! object {
    ($handle:ident, $($path:tt)+) => {
        impl $handle {
            #[inline(always)]
            pub(crate) fn core(&self) -> &crate::object::Core {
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
                std::ptr::eq(self.core(), other.core())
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
