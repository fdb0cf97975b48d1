//! Runs programs.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use crate::bytecode::Entry;
use crate::chunk::{CHUNK_LANES, Chunks, Line, MAX_CHUNKS};
use crate::forks::Forks;
use crate::host::{Host, TimedOut};
use crate::memory::{Backing, Memories, Memory, ReadAhead, Words};
use crate::program::Program;
use crate::registers::{Register, Registers};
use crate::routine::{Deferred, Notes};
use crate::state::{State, Swap, Watchdog};

/// The storage that one thread needs to run programs. Reusing it saves every allocation.
#[derive(Default)]
pub struct Machine {
    registers: Vec<Line>,
    scratch: Vec<u32>,
    watchdog: Watchdog,
    deferred: Deferred,
    notes: Notes,
    swaps: Vec<Swap>,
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
        // The prologue runs as a batch of one chunk.
        let chunks = chunks.max(1);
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
            for number in 0..code.read_aheads {
                let left = ReadAhead::new(number, code.varying_registers).left;
                *registers.get_mut(Register::Varying(left as u32), chunk) = [0; CHUNK_LANES];
            }
        }

        let scratch_size = |backing: &Backing| match *backing {
            Backing::Scratch(words) => words as usize * chunks * CHUNK_LANES,
            _ => 0,
        };
        let total = code
            .memories
            .iter()
            .map(|info| scratch_size(&info.backing))
            .sum();
        if self.scratch.len() < total {
            self.scratch.resize(total, 0);
        }
        let mut scratch = &mut self.scratch[..];
        let mut memories = memories.reborrow();
        memories.resize(code.memories.len());
        for (index, info) in code.memories.iter().enumerate() {
            let words = match &info.backing {
                Backing::Bound | Backing::Element(_) => continue,
                Backing::Table(words) => Words::from(&words[..]),
                backing => scratch
                    .split_off_mut(..scratch_size(backing))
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
            notes: &mut self.notes,
            swaps: &mut self.swaps,
            chunks,
        };
        let ran = session.with_state(1, &[], &mut Host::new(Duration::MAX), |state| {
            program.run(state, Entry::Prologue)
        });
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
    notes: &'a mut Notes,
    swaps: &'a mut Vec<Swap>,
    chunks: usize,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.memories
            .with_extra(&[], |memories| self.deferred.flush(memories));
    }
}

/// A batch whose lanes all wait for something outside it.
pub struct Stuck {
    forks: Forks,
    chunks: usize,
    /// The words of the scratch memories, one memory after another.
    scratch: Vec<u32>,
    notes: Notes,
}

impl Stuck {
    /// The bytes that it keeps.
    pub fn bytes(&self) -> usize {
        self.forks.bytes() + size_of_val(&self.scratch[..])
    }

    /// The error for a wait that the caller gives up on.
    pub fn timed_out(&self) -> TimedOut {
        TimedOut {
            position: self.forks.waits_at,
        }
    }
}

impl Session<'_> {
    /// Runs a batch of `chunks` chunks, with `extra` bound for this batch only.
    ///
    /// # Panics
    ///
    /// If the session was started for fewer chunks.
    pub fn run(
        &mut self,
        chunks: usize,
        extra: &[(Memory, Words<'_>)],
        host: &mut Host<'_>,
    ) -> Result<(), TimedOut> {
        if chunks == 0 {
            return Ok(());
        }
        let program = self.program;
        self.with_state(chunks, extra, host, |state| {
            if let Some(mut forks) = program.run(state, Entry::Body)? {
                while !forks.run(state)? {}
            }
            Ok(())
        })
    }

    /// As [`run`](Self::run) for at least one chunk, but gives the batch back if it waits for
    /// something outside it.
    pub fn run_until_stuck(
        &mut self,
        chunks: usize,
        extra: &[(Memory, Words<'_>)],
        host: &mut Host<'_>,
    ) -> Result<Option<Stuck>, TimedOut> {
        let program = self.program;
        self.with_state(chunks, extra, host, |state| {
            match program.run(state, Entry::Body)? {
                Some(forks) => run_forks(forks, chunks, state),
                None => Ok(None),
            }
        })
    }

    /// Goes on with a batch until it ends or is stuck again. It must come from a session that was
    /// started as this one was, and `extra` must hold the words that it left there.
    pub fn resume(
        &mut self,
        stuck: Stuck,
        extra: &[(Memory, Words<'_>)],
        host: &mut Host<'_>,
    ) -> Result<Option<Stuck>, TimedOut> {
        self.with_state(stuck.chunks, extra, host, |state| {
            for (word, saved) in scratch_words(state).zip(stuck.scratch) {
                word.store(saved, Relaxed);
            }
            *state.notes = stuck.notes;
            run_forks(stuck.forks, stuck.chunks, state)
        })
    }

    fn with_state<T>(
        &mut self,
        chunks: usize,
        extra: &[(Memory, Words<'_>)],
        host: &mut Host<'_>,
        run: impl FnOnce(&mut State<'_, '_>) -> T,
    ) -> T {
        assert!((1..=self.chunks).contains(&chunks));
        self.notes.pass_on();
        self.swaps.clear();
        self.watchdog.reset(self.program.code.loops.len());
        self.memories.with_extra(extra, |memories| {
            run(&mut State {
                code: &self.program.code,
                registers: self.registers.reborrow(),
                memories,
                host,
                watchdog: self.watchdog,
                deferred: self.deferred,
                notes: self.notes,
                swaps: self.swaps,
                chunks: Chunks::first(chunks),
                split: None,
            })
        })
    }
}

fn run_forks(
    mut forks: Forks,
    chunks: usize,
    state: &mut State<'_, '_>,
) -> Result<Option<Stuck>, TimedOut> {
    let has_finished = forks.run(state)?;
    Ok((!has_finished).then(|| Stuck {
        forks,
        chunks,
        notes: std::mem::take(state.notes),
        scratch: scratch_words(state)
            .map(|word| word.load(Relaxed))
            .collect(),
    }))
}

fn scratch_words<'a>(state: &State<'a, '_>) -> impl Iterator<Item = &'a AtomicU32> + use<'a> {
    let memories = state.memories;
    let infos = state.code.memories.iter().zip(0..);
    infos
        .filter(|(info, _)| matches!(info.backing, Backing::Scratch(_)))
        .map(move |(_, index)| memories.get(Memory(index)))
        .flat_map(|words| (0..words.len()).filter_map(move |address| words.writable(address)))
}
