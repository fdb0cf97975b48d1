//! Packs into one word, a *taint*, the places that a suspect value comes from.

use isogfx_api::FindingKind;
use isogfx_lanes::{Builder, Op, Value};
use rustc_hash::FxHashMap;

use super::Subject;

/// The first origins of faults have one of these bits each, so that any of them can meet in a taint.
const OWN_BITS: u32 = 15;
const OWN_MASK: u32 = (1 << OWN_BITS) - 1;
/// Every other origin has a number above those bits, and where two meet the higher stays. This bit
/// ranks a fault above a NaN.
const FAULT: u32 = 1 << 29;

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

/// The origins in one shader. No taint of theirs is zero, or has either of the two highest bits.
#[derive(Default)]
pub(super) struct Origins {
    taints: FxHashMap<Origin, u32>,
    origins: FxHashMap<u32, Origin>,
    faults: u32,
}

impl Origins {
    /// The taint of what comes from this origin alone.
    pub fn taint(&mut self, origin: Origin) -> u32 {
        let number = (self.taints.len() as u32 + 1).min((FAULT >> OWN_BITS) - 1) << OWN_BITS;
        *self.taints.entry(origin).or_insert_with_key(|origin| {
            let taint = match origin.kind {
                FindingKind::Nan => number,
                _ if self.faults < OWN_BITS => 1 << self.faults,
                _ => number | FAULT,
            };
            self.faults += u32::from(origin.kind != FindingKind::Nan);
            self.origins.insert(taint, origin.clone());
            taint
        })
    }

    /// The origins in a taint.
    pub fn of(&self, taint: u32) -> impl Iterator<Item = &Origin> {
        let parts = (0..OWN_BITS)
            .map(|bit| 1 << bit)
            .chain([(2 * FAULT - 1) & !OWN_MASK]);
        parts.filter_map(move |part| self.origins.get(&(taint & part)))
    }
}

/// The taint of what is made from values with these taints.
pub fn merge_taints(b: &mut Builder, taints: &[Value]) -> Value {
    let highest = taints
        .iter()
        .fold(Value::ZERO, |highest, &taint| b.umax(highest, taint));
    let all = taints
        .iter()
        .fold(Value::ZERO, |all, &taint| b.or(all, taint));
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
