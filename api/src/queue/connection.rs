//! A back end, for as long as it is not lost.

use std::sync::OnceLock;

use crate::{Error, Result, backend};

pub(crate) struct Connection {
    lost: OnceLock<String>,
    backend: Box<dyn backend::Device>,
}

impl Connection {
    pub fn new(backend: Box<dyn backend::Device>) -> Self {
        Self {
            lost: OnceLock::new(),
            backend,
        }
    }

    /// Calls the back end unless it is lost, and remembers if it turns out to be.
    pub fn call<T>(&self, call: impl FnOnce(&dyn backend::Device) -> Result<T>) -> Result<T> {
        self.check_alive()?;
        call(self.backend()).inspect_err(|error| {
            if let Error::DeviceLost { reason } = error {
                self.lose(reason);
            }
        })
    }

    /// The back end, for what works after a loss too.
    pub fn backend(&self) -> &dyn backend::Device {
        &*self.backend
    }

    pub fn lose(&self, reason: &str) {
        self.lost.get_or_init(|| reason.into());
    }

    #[inline]
    pub fn is_alive(&self) -> bool {
        self.lost.get().is_none()
    }

    pub fn check_alive(&self) -> Result<()> {
        match self.lost.get() {
            Some(reason) => Err(Error::DeviceLost {
                reason: reason.clone(),
            }),
            None => Ok(()),
        }
    }
}
