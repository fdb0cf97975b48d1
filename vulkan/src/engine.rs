//! The back end of a device.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use ash::vk;
use isogfx_api::backend::{self, CommandList};
use isogfx_api::{DeviceOptions, Error};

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
        let defaults = DeviceOptions::default().with_all_offered();
        let report = Report::open();
        let options = DeviceOptions {
            coverage: report.wants_coverage(),
            print_lines: true,
            shader_time_limit: time_limit()?.unwrap_or(defaults.shader_time_limit),
            check: std::env::var_os("ISOGFX_CHECK").is_some_and(|value| value == "1"),
            ..defaults
        };
        // SAFETY: the driver turns valid use of Vulkan into calls that keep the contract.
        let backend = unsafe { isogfx_backend_soft::open_raw(&options) }.map_err(code_of)?;
        log::info!("opened a device on {}", backend.info().driver);
        Ok(Self {
            backend,
            report,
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

impl Drop for Engine {
    fn drop(&mut self) {
        if let Some(checker) = self.backend.checker() {
            self.report.save_coverage(checker);
        }
    }
}

/// How long a shader's loops may run, if `ISOGFX_TIME_LIMIT` says.
fn time_limit() -> Result<Option<Duration>> {
    let Some(text) = std::env::var_os("ISOGFX_TIME_LIMIT").filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let text = text.to_string_lossy();
    let seconds = text.trim().parse().ok().filter(|&seconds| seconds > 0.0);
    let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let reason = format!("ISOGFX_TIME_LIMIT: `{text}` is not a number of seconds, above 0");
    limit
        .map(Some)
        .ok_or_else(|| code_of(Error::NoDevice { reason }))
}

/// Tells why the work of the queue cannot go on.
pub fn lost(error: Error) -> vk::Result {
    match error {
        Error::ShaderTimeout { at, limit } => tell(format_args!(
            "the device is lost: the loop at {at} was stopped after {limit:?}; \
             if it does end, set ISOGFX_TIME_LIMIT to more seconds"
        )),
        error => tell(format_args!("the device is lost: {error}")),
    }
    vk::Result::ERROR_DEVICE_LOST
}
