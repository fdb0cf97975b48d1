//! Packs into one word, a *taint*, the places that a suspect value comes from.

use isogfx_api::FindingKind;
use isogfx_lanes::{Builder, Op, Value};
use rustc_hash::FxHashMap;

use super::Subject;

/// The first origins of faults have one of these bits each, so that any of them can meet in a taint.
const OWN_BITS: u32 = 17;
const OWN_MASK: u32 = (1 << OWN_BITS) - 1;
/// So many of those bits may go to an [`Origin`]. The rest are [spare](Origins::spare).
const FIXED_BITS: u32 = 15;
/// Every other origin has a number above those bits, and where two meet the higher stays. This bit
/// ranks a fault above a NaN.
const FAULT: u32 = 1 << 30;
const LAST_NUMBER: u32 = (FAULT >> OWN_BITS) - 1;
const NUMBER_MASK: u32 = FAULT | LAST_NUMBER << OWN_BITS;

/// A place that makes values which become a finding if the shader relies on them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The kind of finding.
    pub kind: FindingKind,
    /// What it is about.
    pub subject: Subject,
    /// What happened.
    pub message: &'static str,
}

/// The origins in one shader. No taint of theirs is zero, or has the highest bit.
#[derive(Default)]
pub(super) struct Origins {
    taints: FxHashMap<Origin, u32>,
    origins: FxHashMap<u32, Origin>,
    faults: u32,
}

impl Origins {
    /// The taint of what comes from this origin alone.
    pub fn taint(&mut self, origin: Origin) -> u32 {
        let number = (self.taints.len() as u32 + 1).min(LAST_NUMBER) << OWN_BITS;
        *self.taints.entry(origin).or_insert_with_key(|origin| {
            let taint = match origin.kind {
                FindingKind::Nan => number,
                _ if self.faults < FIXED_BITS => 1 << self.faults,
                _ => number | FAULT,
            };
            self.faults += u32::from(origin.kind != FindingKind::Nan);
            self.origins.insert(taint, origin.clone());
            taint
        })
    }

    /// The next taint that no origin has, for a batch that has already `taken` that many spare ones.
    pub fn spare(&self, taken: usize) -> u32 {
        let (taken, bits) = (taken as u32, OWN_BITS - self.faults.min(FIXED_BITS));
        match taken.checked_sub(bits) {
            None => 1 << (OWN_BITS - 1 - taken),
            Some(numbers) => FAULT | LAST_NUMBER.saturating_sub(numbers) << OWN_BITS,
        }
    }

    /// The origins in a taint.
    pub fn of(&self, taint: u32) -> impl Iterator<Item = &Origin> {
        let parts = (0..OWN_BITS).map(|bit| 1 << bit).chain([NUMBER_MASK]);
        parts.filter_map(move |part| self.origins.get(&(taint & part)))
    }
}

/// Whether a taint has the one origin of another.
pub(super) fn includes(taint: u32, single: u32) -> bool {
    taint & single & OWN_MASK != 0 || taint & NUMBER_MASK == single
}

/// The taint of what is made from values with these taints.
pub fn merge_taints(b: &mut Builder, taints: &[Value]) -> Value {
    let highest = taints
        .iter()
        .fold(Value::ZERO, |highest, &taint| b.umax(highest, taint));
    let all = taints
        .iter()
        .fold(Value::ZERO, |all, &taint| b.or(all, taint));
    join_taints(b, highest, all)
}

/// As [`merge_taints`], given the highest of the taints and the bits of them all.
pub fn join_taints(b: &mut Builder, highest: Value, all: Value) -> Value {
    if all == highest {
        return all;
    }
    let own = b.with(Op::And, all, OWN_MASK);
    b.or(highest, own)
}

/// A taint that has a NaN's origin just where `is_nan` is set: the one that it had, or else `origin`.
pub fn taint_nan(b: &mut Builder, taint: Value, is_nan: Value, origin: Value) -> Value {
    let has_no_number = b.with(Op::ULe, taint, OWN_MASK);
    let added = b.and(has_no_number, origin);
    let with_nan = b.or(taint, added);
    let (has_no_fault_number, own) = (
        b.with(Op::ULe, taint, FAULT),
        b.with(Op::And, taint, OWN_MASK),
    );
    let without_nan = b.select(has_no_fault_number, own, taint);
    b.select(is_nan, with_nan, without_nan)
}
