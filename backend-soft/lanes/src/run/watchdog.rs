//! Stops a batch whose loops do not end, and finds the loop that is to blame.

use std::time::Instant;

use super::State;
use crate::Position;

/// Turns of any loop between two looks at the clock.
pub(crate) const TURNS_PER_CHECK: u32 = 1024;

/// A batch ran past its time limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimedOut {
    /// The innermost loop that ran for most of that time.
    pub position: Position,
}

#[derive(Default)]
pub(crate) struct Watchdog {
    /// The first look at the clock. Most batches never take one.
    started: Option<Instant>,
    /// For each loop, nanoseconds from `started` to the first look since it was entered, or 0.
    pub entered: Vec<u64>,
}

impl Watchdog {
    pub(super) fn reset(&mut self, loops: usize) {
        self.started = None;
        self.entered.resize(loops, 0);
    }
}

impl State<'_, '_> {
    /// Looks at the clock from inside one of the program's loops.
    pub(crate) fn check_time(&mut self, innermost: usize) -> Result<(), TimedOut> {
        let instant = self.host.now();
        let elapsed = instant - *self.watchdog.started.get_or_insert(instant);
        let now = elapsed.as_nanos() as u64 + 1;
        let loops = &self.program.loops;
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
            Some(position) if must_stop => Err(TimedOut { position }),
            _ => Ok(()),
        }
    }
}
