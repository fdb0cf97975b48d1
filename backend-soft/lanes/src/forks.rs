//! Runs a batch in which some lanes wait for others.
//!
//! In lock-step, a lane that has taken a lock would stay at the end of its loop until the lanes that
//! spin on that lock left too. So when a loop only reads what it read before, the batch splits into
//! *forks*: one of the lanes in the loop, and one of the rest. Each has a copy of the registers, and
//! they take turns in the interpreter, from one pause to the next. A fork never joins another; a
//! barrier holds it until the rest of its workgroup has arrived.
//!
//! Every decision follows from the program's values, so the order is the same on every run. A batch
//! that never waits pays only for a count of its turns.

use crate::chunk::Line;
use crate::host::{Position, TimedOut};
use crate::interpreter::resume;
use crate::lane_set::LaneSet;
use crate::routine::{Callee, Pause};
use crate::state::{Split, State, Stop};

/// A batch is stuck if, for this many rounds, each workgroup waits and no fork ends or splits.
const IDLE_ROUNDS: u32 = 16;

/// Some lanes of a batch, stopped at a pause.
struct Fork {
    lanes: LaneSet,
    /// The call after which they go on.
    call: usize,
    /// Whether they wait at a barrier. They are then of one workgroup.
    is_held: bool,
    /// The uniform registers, and those of the lanes' chunks.
    registers: Vec<Line>,
}

/// The lanes of a batch that have not finished.
pub(crate) struct Forks {
    list: Vec<Fork>,
    unfinished: LaneSet,
    /// The lanes that have stopped at a wait since the last progress.
    waited: LaneSet,
    /// The loop of the latest wait.
    pub waits_at: Position,
}

impl Forks {
    /// Splits a whole batch that has stopped at a call.
    pub fn new(state: &mut State<'_, '_>, call: usize) -> Self {
        state.registers.widen_uniforms();
        let mut forks = Self {
            list: Vec::new(),
            unfinished: state.lanes(),
            waited: LaneSet::NONE,
            waits_at: Position::default(),
        };
        forks.split(state, call);
        forks
    }

    /// The bytes that the forks keep.
    pub fn bytes(&self) -> usize {
        self.list
            .iter()
            .map(|fork| size_of_val(&fork.registers[..]))
            .sum()
    }

    /// Runs until all lanes have finished, or the batch is stuck. Gives whether they have finished.
    pub fn run(&mut self, state: &mut State<'_, '_>) -> Result<bool, TimedOut> {
        let mut idle_rounds = 0;
        self.waited = LaneSet::NONE;
        while !self.list.is_empty() {
            if self.round(state)? {
                (idle_rounds, self.waited) = (0, LaneSet::NONE);
                continue;
            }
            idle_rounds += 1;
            if idle_rounds == IDLE_ROUNDS {
                let waiting = self.waited.widened(state.code.grouping.workgroup);
                if (self.unfinished - waiting).is_empty() {
                    return Ok(false);
                }
                (idle_rounds, self.waited) = (0, LaneSet::NONE);
            }
        }
        Ok(true)
    }

    /// Gives a turn to each fork that no barrier holds. Gives whether any ended or split.
    fn round(&mut self, state: &mut State<'_, '_>) -> Result<bool, TimedOut> {
        let mut forks = std::mem::take(&mut self.list);
        forks.sort_by_cached_key(|fork| fork.is_held.then(|| fork.lanes.chunks().next()));
        let on_their_way = forks.iter().filter(|fork| !fork.is_held);
        let on_their_way = on_their_way.fold(LaneSet::NONE, |all, fork| all | fork.lanes);
        let incomplete = on_their_way.widened(state.code.grouping.workgroup);
        let mut has_progressed = false;
        for fork in forks {
            if fork.is_held && !(fork.lanes & incomplete).is_empty() {
                self.list.push(fork);
                continue;
            }
            let before = self.list.len();
            state
                .registers
                .restore(fork.lanes.chunks(), &fork.registers);
            state.split = Some(Split {
                own: fork.lanes,
                elsewhere: self.unfinished - fork.lanes,
            });
            match resume(state, fork.call) {
                Ok(()) => self.unfinished = self.unfinished - fork.lanes,
                Err(Stop::Paused(call)) => self.split(state, call),
                Err(Stop::TimedOut(timed_out)) => return Err(timed_out),
            }
            has_progressed |= self.list.len() != before + 1;
        }
        Ok(has_progressed)
    }

    /// Makes forks of the running lanes, which have stopped at a call: first one of the lanes that
    /// can go on, then those of the lanes that cannot.
    fn split(&mut self, state: &State<'_, '_>, index: usize) {
        let (call, lanes) = (&state.code.calls[index], state.lanes());
        let (blocked, is_held) = match call.callee {
            Callee::Pause(Pause::Wait(position)) => {
                let looping = state.inside(call.conditions());
                (self.waited, self.waits_at) = (self.waited | looping, position);
                (
                    vec![looping.widened(state.code.grouping.indivisible)],
                    false,
                )
            }
            _ => {
                let parts = |workgroup| (lanes & workgroup).groups(state.code.grouping.released);
                (
                    state.incomplete_workgroups(call).flat_map(parts).collect(),
                    true,
                )
            }
        };
        let free = blocked.iter().fold(lanes, |free, &group| free - group);
        let blocked = blocked.into_iter().map(|group| (group & lanes, is_held));
        for (lanes, is_held) in [(free, false)].into_iter().chain(blocked) {
            if !lanes.is_empty() {
                self.list.push(Fork {
                    lanes,
                    call: index,
                    is_held,
                    registers: state.registers.save(lanes.chunks()),
                });
            }
        }
    }
}
