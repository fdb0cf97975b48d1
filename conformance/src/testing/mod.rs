//! The helpers for users' tests that take a device. `isogfx::testing` adds those that open one.

mod compute;
mod snapshot;
mod unstable;

pub use compute::{Slice, compute};
pub use snapshot::{assert_snapshot, is_updating_snapshots};
pub use unstable::allowing_unstable_pixels;

/// Whether an environment variable is set to anything but nothing or `0`.
pub fn is_switched_on(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty() && value != "0")
}
