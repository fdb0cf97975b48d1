//! Runs programs.

mod atomic;
mod deferred;
mod host;
mod interpreter;
mod routine;
mod watchdog;
mod words;

use std::time::Duration;

pub use atomic::AtomicOp;
pub(crate) use atomic::{Atomic, Contention};
pub use host::{Host, Turns};
pub use routine::{Batch, Chunks, Routine};
pub use watchdog::TimedOut;
pub use words::{Memories, Words};

use crate::graph::Backing;
use crate::program::Register;
use crate::{CHUNK_LANES, Chunk, MAX_CHUNKS, Memory, Program};
use deferred::Deferred;
pub(crate) use watchdog::TURNS_PER_CHECK;
use watchdog::Watchdog;

/// A chunk that fills one cache line.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct Line(pub Chunk);

/// The storage that one thread needs to run programs. Reusing it saves every allocation.
#[derive(Default)]
pub struct Machine {
    registers: Vec<Line>,
    scratch: Vec<u32>,
    watchdog: Watchdog,
    deferred: Deferred,
}

impl Machine {
    /// Prepares to run batches of up to `chunks` chunks, and computes what they have in common.
    ///
    /// # Panics
    ///
    /// If `chunks` is above [`MAX_CHUNKS`].
    pub fn start<'a>(
        &'a mut self,
        program: &'a Program,
        memories: &'a Memories<'_>,
        chunks: usize,
    ) -> Session<'a> {
        assert!(chunks <= MAX_CHUNKS);
        let count = program.uniform_registers + program.varying_registers * chunks;
        if self.registers.len() < count {
            self.registers.resize(count, Line::default());
        }
        let mut registers = Registers {
            lines: &mut self.registers[..count],
            uniform: program.uniform_registers,
            stride: program.varying_registers,
        };
        for (line, &bits) in registers.lines.iter_mut().zip(&program.constants) {
            line.0 = [bits; CHUNK_LANES];
        }
        for chunk in 0..chunks {
            let lanes = std::array::from_fn(|lane| (chunk * CHUNK_LANES + lane) as u32);
            *registers.get_mut(Register::LANE, chunk) = lanes;
        }

        let scratch_words = |backing: &Backing| match *backing {
            Backing::Scratch(words) => words as usize * chunks * CHUNK_LANES,
            _ => 0,
        };
        let total = program
            .memories
            .iter()
            .map(|info| scratch_words(&info.backing))
            .sum();
        if self.scratch.len() < total {
            self.scratch.resize(total, 0);
        }
        let mut scratch = &mut self.scratch[..];
        let mut memories = memories.reborrow();
        memories.resize(program.memories.len());
        for (index, info) in program.memories.iter().enumerate() {
            let words = match &info.backing {
                Backing::Bound => continue,
                Backing::Table(words) => Words::from(&words[..]),
                backing => scratch
                    .split_off_mut(..scratch_words(backing))
                    .unwrap_or_default()
                    .into(),
            };
            memories.bind(Memory(index as u32), words);
        }

        let mut session = Session {
            program,
            registers,
            memories,
            watchdog: &mut self.watchdog,
            deferred: &mut self.deferred,
            chunks,
        };
        let ran = session.execute(Part::Prologue, 1, &[], &mut Host::new(Duration::MAX));
        debug_assert!(ran.is_ok(), "a prologue has no loops");
        session
    }
}

/// A program that is ready for batches. Its atomics may take effect only when it is dropped.
pub struct Session<'a> {
    program: &'a Program,
    registers: Registers<'a>,
    memories: Memories<'a>,
    watchdog: &'a mut Watchdog,
    deferred: &'a mut Deferred,
    chunks: usize,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.memories
            .with_extra(&[], |memories| self.deferred.flush(memories));
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Prologue,
    Body,
}

impl Session<'_> {
    /// Runs a batch of `chunks` chunks, with `extra` bound for this batch only.
    ///
    /// # Panics
    ///
    /// If the session was started for fewer chunks.
    #[inline]
    pub fn run(
        &mut self,
        chunks: usize,
        extra: &[(Memory, Words<'_>)],
        host: &mut Host<'_>,
    ) -> Result<(), TimedOut> {
        assert!(chunks <= self.chunks);
        if chunks == 0 {
            return Ok(());
        }
        self.execute(Part::Body, chunks, extra, host)
    }

    fn execute(
        &mut self,
        part: Part,
        chunks: usize,
        extra: &[(Memory, Words<'_>)],
        host: &mut Host<'_>,
    ) -> Result<(), TimedOut> {
        let Self {
            program,
            registers,
            memories,
            watchdog,
            deferred,
            ..
        } = self;
        watchdog.reset(program.loops.len());
        memories.with_extra(extra, |memories| {
            let registers = Registers {
                lines: &mut *registers.lines,
                ..*registers
            };
            let mut state = State {
                program,
                registers,
                memories,
                host,
                watchdog,
                deferred,
            };
            #[cfg(target_arch = "x86_64")]
            if let Some(native) = &state.program.native {
                return native.run(&mut state, part, chunks);
            }
            interpreter::interpret(&mut state, part, Chunks::first(chunks))
        })
    }
}

/// The uniform registers, then the varying ones of each chunk in turn.
pub(crate) struct Registers<'a> {
    pub lines: &'a mut [Line],
    pub uniform: usize,
    pub stride: usize,
}

impl Registers<'_> {
    /// The register's line for chunk 0, and the distance to that of the next chunk.
    #[inline(always)]
    fn locate(&self, register: Register) -> (usize, usize) {
        match register {
            Register::Uniform(number) => (number as usize, 0),
            Register::Varying(number) => (self.uniform + number as usize, self.stride),
        }
    }

    #[inline(always)]
    fn get(&self, register: Register, chunk: usize) -> &Chunk {
        let (first, stride) = self.locate(register);
        &self.lines[first + chunk * stride].0
    }

    #[inline(always)]
    fn get_mut(&mut self, register: Register, chunk: usize) -> &mut Chunk {
        let (first, stride) = self.locate(register);
        &mut self.lines[first + chunk * stride].0
    }
}

/// All that a batch works on.
pub(crate) struct State<'a, 'host> {
    pub program: &'a Program,
    pub registers: Registers<'a>,
    pub memories: &'a [Words<'a>],
    pub host: &'a mut Host<'host>,
    pub watchdog: &'a mut Watchdog,
    pub deferred: &'a mut Deferred,
}
