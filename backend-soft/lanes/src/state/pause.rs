//! Decides whether lanes stop at a wait or a barrier, to let the rest of their batch go on.

use super::State;
use crate::lane_set::LaneSet;
use crate::registers::Register;
use crate::routine::{Call, Pause};

/// A loop whose lanes keep reading new values may be working, or may be spinning on a counter. It
/// lets the lanes outside it go on after each this many turns.
const TIME_SLICE: u32 = 16_384;
/// The time slice in a batch that is already split, where that costs little.
const SPLIT_TIME_SLICE: u32 = 64;

/// The part of a split batch that runs.
#[derive(Clone, Copy)]
pub(crate) struct Split {
    /// Only these lanes have effects and votes.
    pub own: LaneSet,
    /// The other lanes that have not finished.
    pub elsewhere: LaneSet,
}

impl State<'_, '_> {
    /// The lanes that run.
    pub fn lanes(&self) -> LaneSet {
        self.split
            .map_or_else(|| LaneSet::of(self.chunks), |split| split.own)
    }

    /// The members of `lanes` in which a mask is set.
    pub fn narrowed(&self, mut lanes: LaneSet, mask: Register) -> LaneSet {
        for chunk in lanes.chunks() {
            lanes.0[chunk] &= self.registers.lanes(mask, chunk);
        }
        lanes
    }

    /// The lanes that are inside all the branches and loops with these conditions.
    pub fn inside(&self, conditions: &[Register]) -> LaneSet {
        let narrow = |lanes, &condition| self.narrowed(lanes, condition);
        conditions.iter().fold(self.lanes(), narrow)
    }

    /// The workgroups that cannot pass a barrier yet, since some of their lanes are elsewhere.
    pub fn incomplete_workgroups(&self, barrier: &Call) -> impl Iterator<Item = LaneSet> + use<> {
        let elsewhere = self.split.map_or(LaneSet::NONE, |split| split.elsewhere);
        let arriving = self.inside(barrier.conditions());
        let groups = arriving.groups(self.code.grouping.workgroup);
        groups.filter(move |&group| !(group & elsewhere).is_empty())
    }

    pub(super) fn must_pause(&self, pause: Pause, call: &Call) -> bool {
        match (pause, &call.args[..]) {
            (Pause::Barrier, _) => {
                self.split.is_some() && self.incomplete_workgroups(call).next().is_some()
            }
            (Pause::Wait(_), &[is_idle, turn, ..]) => {
                let looping = self.inside(call.conditions());
                let turn = self.registers.get(turn, 0)[0];
                let slice_has_ended = match self.split {
                    Some(_) => turn.is_multiple_of(SPLIT_TIME_SLICE),
                    None => turn.is_multiple_of(TIME_SLICE) && looping != self.lanes(),
                };
                slice_has_ended || self.narrowed(looping, is_idle) == looping
            }
            (Pause::Wait(_), _) => unreachable!("the verifier counts the arguments"),
        }
    }
}
