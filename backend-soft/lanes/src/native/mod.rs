//! Lane programs as machine code.
//!
//! The interpreter moves every value through memory, which holds dense arithmetic to a fraction of
//! what the CPU can do. Here each run of instructions becomes one loop over the active chunks, with
//! its values in CPU registers. Registers, routines and results are the interpreter's own.
//!
//! `layout` arranges steps and runs, `halves` chooses their unit, and `allocator` assigns vector
//! registers, for any instruction set. An instruction set is a folder that implements `layout::Target`.

#[cfg(target_arch = "aarch64")]
mod aarch64;
mod access;
mod allocator;
mod constants;
mod context;
mod executable;
mod halves;
mod layout;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::mem::MaybeUninit;
use std::panic::resume_unwind;
use std::sync::OnceLock;

use crate::bytecode::{Bytecode, Entry};
use crate::chunk::{Line, MAX_CHUNKS};
use crate::state::{State, Stop, TURNS_PER_CHECK};
use context::{Context, Function};
use executable::Executable;
use layout::Unit;

/// A program's machine code.
#[derive(Debug)]
pub(crate) struct Native {
    text: Executable,
    /// Where each [`Entry`] starts.
    entries: [usize; 2],
    constants: Vec<Line>,
    /// The most chunks of a batch that it can run. The active set has room for only half as many
    /// if it counts halves.
    pub most_chunks: usize,
    /// The code for larger batches, once there is one.
    wide: OnceLock<Option<Box<Self>>>,
}

impl Native {
    /// `None` if the program's level has no generator, or the system refuses executable memory.
    pub fn generate(code: &Bytecode) -> Option<Self> {
        Self::with_units(code, Unit::Half)
    }

    /// The code that can run a batch of so many chunks.
    pub fn for_batch(&self, code: &Bytecode, chunks: usize) -> Option<&Self> {
        if chunks <= self.most_chunks {
            return Some(self);
        }
        let generate = || Self::with_units(code, Unit::Chunk).map(Box::new);
        self.wide.get_or_init(generate).as_deref()
    }

    fn with_units(code: &Bytecode, finest: Unit) -> Option<Self> {
        #[cfg(target_arch = "aarch64")]
        let target = code.level.native.then(|| aarch64::Generator::new(code))?;
        #[cfg(target_arch = "x86_64")]
        let target = x86::Generator::new(x86::Isa::of(code.level)?, code);
        let assembly = layout::assemble(code, target, finest)?;
        let text = Executable::new(&assembly.text)
            .inspect_err(|error| log::info!("interpreting, as code cannot be mapped: {error}"));
        Some(Self {
            text: text.ok()?,
            entries: assembly.entries,
            constants: assembly.constants,
            most_chunks: MAX_CHUNKS >> u32::from(assembly.has_halves),
            wide: OnceLock::new(),
        })
    }

    /// Does what the interpreter would. `state` must be that of the program that this was made from.
    pub fn run(&self, state: &mut State<'_, '_>, entry: Entry) -> Result<(), Stop> {
        let active = state.chunks.0;
        let chunks = (u64::BITS - active.leading_zeros()) as usize;
        let (code, registers) = (state.code, &mut state.registers);
        assert!(registers.lines.len() >= code.uniform_registers + chunks * code.varying_registers);
        assert!(chunks <= self.most_chunks);
        assert!(state.memories.as_ptr().len() >= code.memories.len());
        assert!(state.watchdog.entered.len() >= code.loops.len());
        let uniform = registers.lines.as_mut_ptr();
        let mut context = Context {
            scratch: MaybeUninit::uninit(),
            uniform,
            varying: uniform.wrapping_add(code.uniform_registers),
            constants: self.constants.as_ptr(),
            memories: state.memories.as_ptr().cast(),
            entered: state.watchdog.entered.as_mut_ptr(),
            stack: 0,
            control_words: [0; 2],
            fuel: TURNS_PER_CHECK,
            state: std::ptr::from_mut(state).cast(),
            outcome: Ok(Ok(())),
        };
        let start = self.text.start().wrapping_add(self.entries[entry as usize]);
        executable::prepare_thread();
        // SAFETY: the entry is a function of this signature, for a level that this CPU has. The
        // verifier keeps it within the registers, memories and loops that were just counted, and it
        // checks every address that it computes against the length of its memory.
        unsafe {
            let function = std::mem::transmute::<*const u8, Function>(start);
            function(&raw mut context, active);
        }
        context
            .outcome
            .unwrap_or_else(|payload| resume_unwind(payload))
    }
}
