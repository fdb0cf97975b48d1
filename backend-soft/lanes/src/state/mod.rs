//! What the interpreter and native code share while they run a batch.

mod packing;
mod pause;

pub(crate) use packing::Swap;
pub(crate) use pause::Split;

use crate::bytecode::Bytecode;
use crate::chunk::{CHUNK_LANES, Chunks};
use crate::clock::Instant;
use crate::host::{Host, TimedOut};
use crate::memory::Reach;
use crate::registers::{Register, Registers};
use crate::routine::{Batch, Callee, Deferred, Notes};

/// Turns of any loop between two looks at the clock.
pub(crate) const TURNS_PER_CHECK: u32 = 1024;

/// All that a batch works on.
pub(crate) struct State<'a, 'host> {
    pub code: &'a Bytecode,
    pub registers: Registers<'a>,
    pub memories: Reach<'a>,
    pub host: &'a mut Host<'host>,
    pub watchdog: &'a mut Watchdog,
    pub deferred: &'a mut Deferred,
    pub notes: &'a mut Notes,
    /// The swaps that packing has not yet undone.
    pub swaps: &'a mut Vec<Swap>,
    /// The chunks of the batch.
    pub chunks: Chunks,
    /// Present once the batch has left lock-step.
    pub split: Option<Split>,
}

/// Why lanes stopped before the end of the program.
#[derive(Clone, Copy)]
pub(crate) enum Stop {
    TimedOut(TimedOut),
    /// Some must wait at the call with this number.
    Paused(usize),
}

/// Stops a batch whose loops do not end, and finds the loop that is to blame.
#[derive(Default)]
pub(crate) struct Watchdog {
    /// The first look at the clock. Most batches never take one.
    started: Option<Instant>,
    /// For each loop, nanoseconds from `started` to the first look since it was entered, or 0.
    pub entered: Vec<u64>,
    /// The turns that the interpreter has run since the last look.
    pub turns: u32,
}

impl Watchdog {
    pub fn reset(&mut self, loops: usize) {
        self.started = None;
        self.entered.resize(loops, 0);
    }
}

impl State<'_, '_> {
    /// Runs one of the program's calls from code that goes by halves of chunks. Such code only packs.
    pub fn call_on_halves(&mut self, index: usize, active: Chunks) {
        let call = &self.code.calls[index];
        if let Callee::Packing(packing) = call.callee {
            self.repack(packing, call, active, CHUNK_LANES / 2);
        }
    }

    /// Runs one of the program's calls.
    pub fn call(&mut self, index: usize, active: Chunks) -> Result<(), Stop> {
        let call = &self.code.calls[index];
        // Native code fills only as many lanes of a uniform register as one CPU register has.
        for &register in call.args.iter().chain([&call.mask]) {
            if let Register::Uniform(_) = register {
                let words = self.registers.get_mut(register, 0);
                *words = [words[0]; CHUNK_LANES];
            }
        }
        let routine = match call.callee {
            Callee::Routine(ref routine) => routine,
            Callee::Pause(pause) if self.must_pause(pause, call) => {
                return Err(Stop::Paused(index));
            }
            Callee::Pause(_) => return Ok(()),
            Callee::Packing(packing) => {
                self.repack(packing, call, active, CHUNK_LANES);
                return Ok(());
            }
        };
        let fork = self.split.as_ref().filter(|_| !call.uniform);
        routine.run(&mut Batch {
            host: self.host,
            call,
            chunks: if call.uniform {
                Chunks::first(1)
            } else {
                active
            },
            fork: fork.map(|split| &split.own),
            only: None,
            level: self.code.level,
            registers: self.registers.reborrow(),
            memories: self.memories,
            deferred: self.deferred,
            notes: self.notes,
        });
        Ok(())
    }

    /// Looks at the clock from inside one of the program's loops.
    pub fn check_time(&mut self, innermost: usize) -> Result<(), Stop> {
        let instant = self.host.now();
        let elapsed = instant - *self.watchdog.started.get_or_insert(instant);
        let now = elapsed.as_nanos() as u64 + 1;
        let loops = &self.code.loops;
        let mut blamed = None;
        for index in std::iter::successors(Some(innermost), |&index| loops[index].parent) {
            let entered = &mut self.watchdog.entered[index];
            if *entered == 0 {
                *entered = now;
            }
            if blamed.is_none() && (*entered < now / 2 || loops[index].parent.is_none()) {
                blamed = Some(loops[index].position);
            }
        }
        // Only the first failure of a job is reported, so abandoned work can end with any.
        let must_stop = elapsed > self.host.time_limit || self.host.is_abandoned();
        match blamed {
            Some(position) if must_stop => Err(Stop::TimedOut(TimedOut { position })),
            _ => Ok(()),
        }
    }
}
