//! Tests of surfaces and swapchains. Without a display, those of X11 are ignored.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each block is a valid use of Vulkan or Xlib"
)]

#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
#[path = "../driver/harness/mod.rs"]
mod harness;
mod headless;
mod rig;
#[cfg(target_os = "linux")]
mod x11;

use libtest_mimic::{Arguments, Trial};

/// Tests, each with its name.
macro_rules! named {
    ($($test:ident),* $(,)?) => { [$((stringify!($test), $test as fn(_))),*] };
}
use named;

fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn main() -> std::process::ExitCode {
    let trials = headless::trials().into_iter();
    #[cfg(target_os = "linux")]
    let trials = trials.chain(x11::trials());
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
