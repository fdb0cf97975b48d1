//! Memory that holds machine code, and what the CPU needs before it runs that.

use std::io;

pub(super) use system::Executable;

/// Makes this thread fetch instructions anew. Another thread may have put code at an address from which
/// this one once ran other code.
#[inline]
pub(super) fn prepare_thread() {
    dynasmrt::cache_control::prepare_for_execution(&[]);
}

#[cfg(not(all(target_os = "macos", target_arch = "aarch64")))]
mod system {
    use dynasmrt::mmap::{ExecutableBuffer, MutableBuffer};

    use super::*;

    /// Pages that are first written and then made executable.
    #[derive(Debug)]
    pub struct Executable(ExecutableBuffer);

    impl Executable {
        pub fn new(text: &[u8]) -> io::Result<Self> {
            let mut buffer = MutableBuffer::new(text.len())?;
            buffer.set_len(text.len());
            buffer.copy_from_slice(text);
            let buffer = buffer.make_exec()?;
            synchronize_caches(&buffer);
            Ok(Self(buffer))
        }

        pub fn start(&self) -> *const u8 {
            self.0.as_ptr()
        }
    }

    #[cfg(not(windows))]
    use dynasmrt::cache_control::synchronize_icache as synchronize_caches;

    /// Windows on ARM does not let a program read the size of a cache line.
    #[cfg(windows)]
    fn synchronize_caches(text: &[u8]) {
        const THIS_PROCESS: isize = -1;
        #[link(name = "kernel32")]
        unsafe extern "system" {
            fn FlushInstructionCache(process: isize, start: *const u8, length: usize) -> i32;
        }
        // SAFETY: the bytes are mapped, and the call changes none.
        unsafe { FlushInstructionCache(THIS_PROCESS, text.as_ptr(), text.len()) };
    }
}

/// With the hardened runtime, macOS kills a program that runs unsigned pages, but refuses `MAP_JIT` with
/// an error if the program lacks the entitlement.
#[cfg(all(target_os = "macos", target_arch = "aarch64"))]
mod system {
    use super::*;

    /// Pages that each thread sees as either writable or executable.
    #[derive(Debug)]
    pub struct Executable {
        start: *mut u8,
        length: usize,
    }

    // SAFETY: it owns its pages, and they never change.
    unsafe impl Send for Executable {}
    // SAFETY: as above.
    unsafe impl Sync for Executable {}

    impl Executable {
        pub fn new(text: &[u8]) -> io::Result<Self> {
            let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
            let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_JIT;
            let length = text.len();
            // SAFETY: the mapping is new and as long as `text`, and this thread runs none of its kind
            // while it may write to them.
            unsafe {
                let start = libc::mmap(std::ptr::null_mut(), length, access, flags, -1, 0);
                if start == libc::MAP_FAILED {
                    return Err(io::Error::last_os_error());
                }
                let start = start.cast::<u8>();
                libc::pthread_jit_write_protect_np(0);
                start.copy_from_nonoverlapping(text.as_ptr(), length);
                libc::pthread_jit_write_protect_np(1);
                dynasmrt::cache_control::synchronize_icache(std::slice::from_raw_parts(
                    start, length,
                ));
                Ok(Self { start, length })
            }
        }

        pub fn start(&self) -> *const u8 {
            self.start
        }
    }

    impl Drop for Executable {
        fn drop(&mut self) {
            // SAFETY: the code runs only while `self` is borrowed.
            unsafe { libc::munmap(self.start.cast(), self.length) };
        }
    }
}
