//! A finished program.

use crate::bytecode::{Bytecode, Entry, Instruction, Rate, Step};
use crate::chunk::{BATCH_CHUNKS, MAX_CHUNKS};
use crate::forks::Forks;
use crate::host::TimedOut;
use crate::interpreter::interpret;
use crate::memory::Backing;
#[cfg(native)]
use crate::native::Native;
use crate::state::{State, Stop};

/// A lane program that is ready to run on a [`Machine`](crate::Machine).
#[derive(Debug)]
pub struct Program {
    pub(crate) code: Bytecode,
    #[cfg(native)]
    native: Option<Native>,
}

impl Program {
    /// Verifies bytecode, and generates native code from it.
    ///
    /// # Panics
    ///
    /// If it breaks a rule, which is a fault of the compiler or a misuse of the builder.
    pub(crate) fn new(code: Bytecode) -> Self {
        log::trace!("{code:?}");
        if let Err(rule) = code.verify() {
            panic!("a lane program breaks the rule {rule:?}");
        }
        Self {
            #[cfg(native)]
            native: Native::generate(&code),
            code,
        }
    }

    /// Runs a whole batch, natively if it can, until it ends or some lanes must wait. Gives the
    /// lanes that are left then. `state` must be this program's.
    pub(crate) fn run(
        &self,
        state: &mut State<'_, '_>,
        entry: Entry,
    ) -> Result<Option<Forks>, TimedOut> {
        match self.run_in_lock_step(state, entry) {
            Ok(()) => Ok(None),
            Err(Stop::Paused(call)) => Ok(Some(Forks::new(state, call))),
            Err(Stop::TimedOut(timed_out)) => Err(timed_out),
        }
    }

    fn run_in_lock_step(&self, state: &mut State<'_, '_>, entry: Entry) -> Result<(), Stop> {
        #[cfg(native)]
        if let Some(native) = (self.native.as_ref())
            .and_then(|it| it.for_batch(&self.code, state.chunks.0.count_ones() as usize))
        {
            return native.run(state, entry);
        }
        interpret(state, entry)
    }

    /// How many chunks a batch should have, where no result depends on that: more than
    /// [`BATCH_CHUNKS`] if what they keep still fits in the first cache.
    pub fn batch_chunks(&self) -> usize {
        const CACHED_LINES: usize = 256;
        let scratch = self.code.memories.iter().map(|info| match info.backing {
            Backing::Scratch(words) => words as usize,
            _ => 0,
        });
        #[cfg(not(native))]
        let most = MAX_CHUNKS;
        #[cfg(native)]
        let most = self.native.as_ref().map_or(MAX_CHUNKS, |it| it.most_chunks);
        (CACHED_LINES / (self.code.varying_registers + scratch.sum::<usize>()))
            .clamp(BATCH_CHUNKS, most)
    }

    /// Roughly the operations that a lane takes, if half the lanes skip each branch and no loop repeats.
    pub fn cost(&self) -> u32 {
        fn cost(steps: &[Step]) -> u32 {
            let of_step = |step: &Step| match step {
                Step::Run(Rate::Uniform, _) | Step::Call(_) => 0,
                Step::Run(_, code) => code.iter().map(Instruction::cost).sum(),
                Step::If(_, body) => cost(body) / 2,
                Step::Loop(_, body, _) => cost(body),
            };
            steps.iter().map(of_step).sum()
        }
        cost(&self.code.body)
    }

    /// Whether any lane reads another lane.
    pub fn crosses_lanes(&self) -> bool {
        fn crosses(step: &Step) -> bool {
            match step {
                Step::Run(Rate::Uniform, _) | Step::Call(_) => false,
                Step::Run(_, code) => code.iter().any(Instruction::crosses_lanes),
                Step::If(_, body) | Step::Loop(_, body, _) => body.iter().any(crosses),
            }
        }
        self.code.body.iter().any(crosses)
    }

    /// Whether it loops, so that even one batch may take long.
    #[inline]
    pub fn has_loops(&self) -> bool {
        !self.code.loops.is_empty()
    }

    /// Whether it has a loop in which lanes may wait for others. The order of its lanes then
    /// depends on which share a batch.
    #[inline]
    pub fn has_waits(&self) -> bool {
        self.code.has_waits
    }

    /// Whether it has atomics whose order matters.
    #[inline]
    pub fn has_ordered_atomics(&self) -> bool {
        self.code.ordered_atomics
    }

    /// Whether it calls [`Host::take_turn`](crate::Host), for such atomics, waits or the checker. Its
    /// batches must then run in a fixed order.
    #[inline]
    pub fn is_order_dependent(&self) -> bool {
        self.code.order_dependent
    }
}
