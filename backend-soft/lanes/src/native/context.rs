//! What generated code and Rust pass to each other.

use std::mem::{MaybeUninit, offset_of};
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::chunk::{Chunks, Line};
use crate::memory::Words;
use crate::state::{State, Stop, TURNS_PER_CHECK};

/// What the code and its caller share.
#[repr(C)]
pub(super) struct Context {
    /// Vectors that are taken apart or put together in memory.
    pub scratch: MaybeUninit<[Line; 6]>,
    pub uniform: *mut Line,
    pub varying: *mut Line,
    pub constants: *const Line,
    pub memories: *const Words<'static>,
    pub entered: *mut u64,
    /// The stack pointer to return with.
    pub stack: usize,
    /// The caller's floating-point control word, and the one that flushes denormals. The code fills
    /// both in. Rust code must only ever run with the first.
    pub control_words: [u32; 2],
    /// Turns of loops until the next look at the clock.
    pub fuel: u32,
    /// A `State`, whose lifetimes end after the call.
    pub state: *mut (),
    /// What the last callback gave, or its panic.
    pub outcome: std::thread::Result<Result<(), Stop>>,
}

/// Bytes from the context to a byte of its scratch lines.
pub(super) fn scratch_offset(line: usize, bytes: usize) -> i32 {
    (offset_of!(Context, scratch) + line * size_of::<Line>() + bytes) as i32
}

impl Context {
    /// A panic must not unwind through generated code, so it is carried past it.
    fn enter(&mut self, work: impl FnOnce(&mut State<'_, '_>) -> Result<(), Stop>) -> bool {
        // SAFETY: `Native::run` lent its state for the whole call, and the code is waiting for us.
        let state = unsafe { &mut *self.state.cast::<State<'_, '_>>() };
        self.outcome = catch_unwind(AssertUnwindSafe(|| work(state)));
        matches!(self.outcome, Ok(Ok(())))
    }
}

/// Declares all that crosses between Rust and the code, with one calling convention.
macro_rules! functions {
    ($abi:literal) => {
        /// An entry point of the code. It takes the active chunks.
        pub(super) type Function = extern $abi fn(*mut Context, u64);

        /// A function that the code calls with a call's or loop's number and the active chunks. It
        /// gives whether to go on.
        pub(super) type Callback = extern $abi fn(&mut Context, usize, u64) -> bool;

        pub(super) extern $abi fn call_routine(context: &mut Context, index: usize, active: u64) -> bool {
            context.enter(|state| state.call(index, Chunks(active)))
        }

        pub(super) extern $abi fn call_on_halves(context: &mut Context, index: usize, active: u64) -> bool {
            context.enter(|state| {
                state.call_on_halves(index, Chunks(active));
                Ok(())
            })
        }

        pub(super) extern $abi fn check_time(context: &mut Context, index: usize, _: u64) -> bool {
            context.fuel = TURNS_PER_CHECK;
            context.enter(|state| state.check_time(index))
        }
    };
}

// So Windows needs no code of its own.
#[cfg(target_arch = "x86_64")]
functions!("sysv64");
#[cfg(target_arch = "aarch64")]
functions!("C");
