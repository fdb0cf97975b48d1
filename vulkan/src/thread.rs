//! The driver's own threads. An application's may have a small stack, and any floating-point mode.

use std::sync::Once;
use std::thread::{Builder, JoinHandle};

use ash::vk;

use crate::error::Result;

/// Compiling a shader takes up to 2 MB. What is not touched costs nothing.
const STACK_BYTES: usize = 8 << 20;

/// Starts a thread.
pub fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>> {
    let thread = builder(name).spawn(|| in_default_mode(work));
    thread.or(Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY))
}

/// Runs `work` on a thread of its own, and waits for it.
pub fn run<T: Send>(name: &str, work: impl FnOnce() -> T + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = builder(name).spawn_scoped(scope, || in_default_mode(work));
        let ended = thread.or(Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY))?.join();
        Ok(ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn builder(name: &str) -> Builder {
    static STAYS_LOADED: Once = Once::new();
    STAYS_LOADED.call_once(crate::system::stay_loaded);
    Builder::new().name(name.into()).stack_size(STACK_BYTES)
}

/// Leaves signals to the application's threads, but for those that a thread's own instructions raise.
#[cfg(unix)]
fn block_signals() {
    use libc::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    let mut signals = std::mem::MaybeUninit::uninit();
    // SAFETY: `sigfillset` initializes the set, and the mask is this thread's alone.
    unsafe {
        libc::sigfillset(signals.as_mut_ptr());
        for signal in [SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP] {
            libc::sigdelset(signals.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
    }
}

/// A new thread inherits the signals, the rounding, the flushing and the traps of the one that started it.
/// The pool's threads in turn inherit what is set here.
fn in_default_mode<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(unix)]
    block_signals();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this is the mode that Rust assumes: to nearest, with denormals, and with no trap.
    unsafe {
        std::arch::asm!("ldmxcsr [{}]", in(reg) &0x1f80_u32, options(nostack, readonly));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("msr fpcr, xzr", options(nostack));
    }
    work()
}
