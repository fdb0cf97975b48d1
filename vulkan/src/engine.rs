//! The back end of a device.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use ash::vk;
use isogfx_api::DeviceOptions;
use isogfx_api::backend::{self, CommandList};

use crate::error::{Result, code_of, tell};
use crate::report::Report;

/// An open `soft`.
pub struct Engine {
    /// Any thread may make objects with it. All else is for the jobs of the queue, which take turns.
    pub backend: Box<dyn backend::Device>,
    report: Report,
    submitted: AtomicU64,
    opened: Instant,
}

impl Engine {
    /// Opens the back end as the environment asks.
    pub fn open() -> Result<Self> {
        let options = DeviceOptions {
            check: std::env::var_os("ISOGFX_CHECK").is_some_and(|value| value == "1"),
            ..DeviceOptions::default().with_all_offered()
        };
        // SAFETY: the driver turns valid use of Vulkan into calls that keep the contract.
        let backend = unsafe { isogfx_backend_soft::open_raw(&options) }.map_err(code_of)?;
        log::info!("opened a device on {}", backend.info().driver);
        Ok(Self {
            backend,
            report: Report::open(),
            submitted: AtomicU64::new(0),
            opened: Instant::now(),
        })
    }

    /// Runs a list to its end.
    pub fn run(&self, list: &CommandList) -> Result {
        let serial = self.submitted.fetch_add(1, Relaxed) + 1;
        self.backend.submit(serial, list).map_err(lost)
    }

    /// Passes on what shaders have printed, and what the checker has found in them.
    pub fn report(&self) {
        if let Some(checker) = self.backend.checker() {
            self.report.add(checker);
        }
    }

    /// Nanoseconds since the device was opened.
    pub fn timestamp(&self) -> u64 {
        self.opened.elapsed().as_nanos() as u64
    }
}

/// Tells why the work of the queue cannot go on.
pub fn lost(error: isogfx_api::Error) -> vk::Result {
    tell(format_args!("the device is lost: {error}"));
    vk::Result::ERROR_DEVICE_LOST
}
