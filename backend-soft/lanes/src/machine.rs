//! Runs programs.

use std::time::Duration;

use crate::bytecode::Entry;
use crate::chunk::{CHUNK_LANES, Line, MAX_CHUNKS};
use crate::host::{Host, TimedOut};
use crate::memory::{Backing, Memories, Memory, Words};
use crate::program::Program;
use crate::registers::{Register, Registers};
use crate::routine::Deferred;
use crate::state::{State, Watchdog};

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
        let code = &program.code;
        let count = code.uniform_registers + code.varying_registers * chunks;
        if self.registers.len() < count {
            self.registers.resize(count, Line::default());
        }
        let mut registers = Registers {
            lines: &mut self.registers[..count],
            uniform: code.uniform_registers,
            stride: code.varying_registers,
        };
        for (line, &bits) in registers.lines.iter_mut().zip(&code.constants) {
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
        let total = code
            .memories
            .iter()
            .map(|info| scratch_words(&info.backing))
            .sum();
        if self.scratch.len() < total {
            self.scratch.resize(total, 0);
        }
        let mut scratch = &mut self.scratch[..];
        let mut memories = memories.reborrow();
        memories.resize(code.memories.len());
        for (index, info) in code.memories.iter().enumerate() {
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
        let ran = session.execute(Entry::Prologue, 1, &[], &mut Host::new(Duration::MAX));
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
        self.execute(Entry::Body, chunks, extra, host)
    }

    fn execute(
        &mut self,
        entry: Entry,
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
        watchdog.reset(program.code.loops.len());
        memories.with_extra(extra, |memories| {
            let mut state = State {
                code: &program.code,
                registers: registers.reborrow(),
                memories,
                host,
                watchdog,
                deferred,
            };
            program.run(&mut state, entry, chunks)
        })
    }
}
