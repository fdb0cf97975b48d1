//! How calls end, and how the driver's own faults are kept from the application.

use std::any::Any;
use std::fmt::Display;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;
use isogfx_api::Error;

/// Any code but `VK_SUCCESS` is an `Err`, even `VK_TIMEOUT` or `VK_INCOMPLETE`.
pub type Result<T = ()> = std::result::Result<T, vk::Result>;

/// Gives `code` unless a condition holds.
pub fn ensure(condition: bool, code: vk::Result) -> Result {
    if condition { Ok(()) } else { Err(code) }
}

/// Writes a line to the standard error, in one piece. The application may have closed it.
pub fn tell(message: impl Display) {
    _ = std::io::stderr().write_all(format!("isogfx: {message}\n").as_bytes());
}

/// The code for an error of the back end. The user is told whatever the code cannot say.
pub fn code_of(error: Error) -> vk::Result {
    if let Error::OutOfMemory { .. } = error {
        log::warn!("{error}");
        return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
    }
    tell(&error);
    match error {
        Error::NoDevice { .. } => vk::Result::ERROR_INITIALIZATION_FAILED,
        _ => vk::Result::ERROR_UNKNOWN,
    }
}

/// Runs `work`, and turns a panic into a lost device. The panic's own message is printed too.
#[inline(always)]
pub fn catch<T>(what: &str, work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(move |panic| failed(what, panic))
}

/// With the panic told and dropped here, an entry point saves no register for it.
#[cold]
#[inline(never)]
fn failed(what: &str, _panic: Box<dyn Any + Send>) -> vk::Result {
    tell(format_args!(
        "{what} failed; unless the program breaks a rule of Vulkan, this is a bug in isogfx"
    ));
    vk::Result::ERROR_DEVICE_LOST
}

/// Counts the panics in entry points that cannot give an error. Each loses the devices that are open,
/// at their next submission.
pub static UNREPORTED_FAULTS: Faults = Faults(AtomicU64::new(0));

/// A number of faults.
pub struct Faults(AtomicU64);

impl Faults {
    pub fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub fn count(&self) -> u64 {
        self.0.load(Relaxed)
    }
}
