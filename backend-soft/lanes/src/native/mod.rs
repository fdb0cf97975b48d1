//! Lane programs as x86-64 code, for AVX2 and AVX-512.
//!
//! The interpreter moves every value through memory, which holds dense arithmetic to a fraction of
//! what the CPU can do. Here each run of instructions becomes one loop over the active chunks, with
//! its values in CPU registers. Registers, routines and results are the interpreter's own.
//!
//! `control` lays out steps and runs, `compute`, `access` and `pattern` choose instructions, `cache` assigns
//! CPU registers, and `encode` writes the bytes.

mod access;
mod cache;
mod compute;
mod control;
mod encode;
mod pattern;

use std::any::Any;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use dynasmrt::AssemblyOffset;
use dynasmrt::mmap::{ExecutableBuffer, MutableBuffer};

use crate::run::{Line, Part, State, TURNS_PER_CHECK};
use crate::{Chunks, Program, TimedOut, Words};
use encode::Isa;

/// MXCSR with every exception masked, and with flush-to-zero and denormals-are-zero.
const FLUSH_DENORMALS: u32 = 0x9fc0;

/// A program's machine code.
pub(crate) struct Native {
    code: ExecutableBuffer,
    /// Where the prologue and the body start.
    entries: [AssemblyOffset; 2],
    constants: Vec<Line>,
}

/// What the code and its caller share.
#[repr(C)]
struct Context {
    /// Vectors that are taken apart or put together in memory.
    scratch: MaybeUninit<[Line; 5]>,
    uniform: *mut Line,
    varying: *mut Line,
    constants: *const Line,
    memories: *const Words<'static>,
    entered: *mut u64,
    /// The stack pointer to return with.
    stack: usize,
    /// The caller's floating-point control word, and the one that flushes denormals. Rust code must
    /// only ever run with the first.
    control_words: [u32; 2],
    /// Turns of loops until the next look at the clock.
    fuel: u32,
    /// A `State`, whose lifetimes end after the call.
    state: *mut (),
    stop: Option<Stop>,
}

enum Stop {
    TimedOut(TimedOut),
    Panicked(Box<dyn Any + Send>),
}

/// A function that the code calls with a call's or loop's number and the active chunks. It gives
/// whether to go on.
type Callback = extern "sysv64" fn(&mut Context, usize, u64) -> bool;

impl Native {
    /// `None` if the program's level has no generator, or the system refuses executable memory.
    pub fn generate(program: &Program) -> Option<Self> {
        let simd = program.level.native.then_some(program.level.simd)?;
        let isa = simd
            .as_avx512()
            .map(|_| Isa::Avx512)
            .or(simd.as_avx2().map(|_| Isa::Avx2))?;
        let (bytes, entries, constants) = control::generate(program, isa)?;
        let executable = MutableBuffer::new(bytes.len()).and_then(|mut buffer| {
            buffer.set_len(bytes.len());
            buffer.copy_from_slice(&bytes);
            buffer.make_exec()
        });
        let code = executable
            .inspect_err(|error| log::info!("interpreting, as code cannot be mapped: {error}"));
        Some(Self {
            code: code.ok()?,
            entries,
            constants,
        })
    }

    /// Does what the interpreter would. `state` must be that of the program that this was made from.
    pub fn run(
        &self,
        state: &mut State<'_, '_>,
        part: Part,
        chunks: usize,
    ) -> Result<(), TimedOut> {
        let (program, registers) = (state.program, &mut state.registers);
        assert!(
            registers.lines.len() >= program.uniform_registers + chunks * program.varying_registers
        );
        assert!(state.memories.len() >= program.memories.len());
        assert!(state.watchdog.entered.len() >= program.loops.len());
        let uniform = registers.lines.as_mut_ptr();
        let mut context = Context {
            scratch: MaybeUninit::uninit(),
            uniform,
            varying: uniform.wrapping_add(program.uniform_registers),
            constants: self.constants.as_ptr(),
            memories: state.memories.as_ptr().cast(),
            entered: state.watchdog.entered.as_mut_ptr(),
            stack: 0,
            control_words: [0, FLUSH_DENORMALS],
            fuel: TURNS_PER_CHECK,
            state: std::ptr::from_mut(state).cast(),
            stop: None,
        };
        let entry = self.code.ptr(self.entries[part as usize]);
        // SAFETY: the entry is a function of this signature, for a level that this CPU has. It stays
        // within the registers, memories and loops that were just counted, and it checks every
        // address that it computes against the length of its memory.
        unsafe {
            let entry: extern "sysv64" fn(*mut Context, u64) = std::mem::transmute(entry);
            entry(&raw mut context, Chunks::first(chunks).0);
        }
        match context.stop {
            None => Ok(()),
            Some(Stop::TimedOut(timed_out)) => Err(timed_out),
            Some(Stop::Panicked(payload)) => resume_unwind(payload),
        }
    }
}

impl Context {
    /// A panic must not unwind through generated code, so it is carried past it.
    fn enter(&mut self, work: impl FnOnce(&mut State<'_, '_>) -> Result<(), TimedOut>) -> bool {
        // SAFETY: `Native::run` lent its state for the whole call, and the code is waiting for us.
        let state = unsafe { &mut *self.state.cast::<State<'_, '_>>() };
        self.stop = match catch_unwind(AssertUnwindSafe(|| work(state))) {
            Ok(result) => result.err().map(Stop::TimedOut),
            Err(payload) => Some(Stop::Panicked(payload)),
        };
        self.stop.is_none()
    }
}

extern "sysv64" fn call_routine(context: &mut Context, index: usize, active: u64) -> bool {
    context.enter(|state| {
        state.call(index, Chunks(active));
        Ok(())
    })
}

extern "sysv64" fn check_time(context: &mut Context, index: usize, _: u64) -> bool {
    context.fuel = TURNS_PER_CHECK;
    context.enter(|state| state.check_time(index))
}
