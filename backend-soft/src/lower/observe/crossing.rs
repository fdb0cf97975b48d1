//! The taints of operations that look at other lanes: those of subgroups, and derivatives.

use isogfx_api::FindingKind;
use isogfx_lanes::{Builder, CHUNK_LANES, Op, Value};
use isogfx_shader::ir::{Binary, Level, Sample, Scalar, Scan, Subgroup, ValueId};

use super::Timing;
use crate::check::{join_taints, merge_taints};
use crate::lower::Lowering;
use crate::lower::words::Words;

impl Lowering<'_> {
    pub(super) fn subgroup_taints(&mut self, operation: Subgroup, size: usize) -> Words {
        match operation {
            Subgroup::Ballot(vote) => {
                let taint = self.taints(vote)[0];
                Words::from_elem(self.combined_taint(taint, Scan::Reduce), size)
            }
            Subgroup::Combine(_, scan, value) => {
                let taints = self.taints(value).into_iter();
                taints
                    .map(|taint| self.combined_taint(taint, scan))
                    .collect()
            }
            Subgroup::BroadcastFirst(value) => {
                let id = self.subgroup_id();
                let first = self.combine(Binary::Min, Scan::Reduce, Scalar::U32, &[id])[0];
                self.shuffled_taints(value, first)
            }
            Subgroup::Shuffle(value, source) => {
                let (id, of_id) = (self.word(source), self.taints(source)[0]);
                let live = self.b.mask();
                let (exists, is_live) = (
                    self.in_range(id, CHUNK_LANES as u32),
                    self.shuffled(&[live], id)[0],
                );
                let is_active = self.b.and(exists, is_live);
                let own = self.check_source(is_active, id);
                let taints = self.shuffled_taints(value, id).into_iter();
                let of_word = |taint| {
                    let taint = self.b.and(is_active, taint);
                    merge_taints(self.b, &[taint, of_id, own])
                };
                taints.map(of_word).collect()
            }
        }
    }

    fn check_source(&mut self, is_active: Value, id: Value) -> Value {
        if !self.observer().finds_faults {
            return Value::ZERO;
        }
        let (fails, subject) = (self.b.not(is_active), self.subject(None));
        self.report(
            (fails, Timing::OnUse),
            FindingKind::UndefinedOperation,
            subject,
            &[id],
            |[id, ..]| {
                let fault = match id < CHUNK_LANES as u32 {
                    true => "which is not active".into(),
                    false => format!("which has {CHUNK_LANES}"),
                };
                format!(
                    "a value is taken from invocation {} of the subgroup, {fault}",
                    id.cast_signed()
                )
            },
        )
    }

    fn shuffled_taints(&mut self, value: ValueId, id: Value) -> Words {
        let taints = self.taints(value);
        match taints.iter().all(|&taint| taint == Value::ZERO) {
            true => taints,
            false => self.shuffled(&taints, id),
        }
    }

    fn combined_taint(&mut self, taint: Value, scan: Scan) -> Value {
        if taint == Value::ZERO {
            return taint;
        }
        let [highest, all] =
            [Binary::Max, Binary::Or].map(|op| self.combine(op, scan, Scalar::U32, &[taint])[0]);
        join_taints(self.b, highest, all)
    }

    pub(super) fn derivative_taints(&mut self, value: ValueId) -> Words {
        let own = self
            .divergence_taint("a derivative is taken where only a part of a 2x2 quad is active");
        let taints = self.taints(value).into_iter();
        let of_word = |taint| {
            let of_quad = over_quad(self.b, taint, |b, one, other| {
                merge_taints(b, &[one, other])
            });
            // The lanes that are not active hold anything.
            let is_whole = self.b.ieq(own, Value::ZERO);
            self.b.select(is_whole, of_quad, own)
        };
        taints.map(of_word).collect()
    }

    /// The taint of a lookup, or if it `is_query` of the question for its level, for the derivatives
    /// that choose that level. They do no harm where every level gives the same.
    pub(super) fn level_taint(&mut self, sample: &Sample, is_query: bool) -> Value {
        if !matches!(sample.level, Level::Implicit | Level::Bias(_)) || sample.gather.is_some() {
            return Value::ZERO;
        }
        let taint = self.divergence_taint(
            "a texture's level is chosen where only a part of a 2x2 quad is active",
        );
        if is_query || taint == Value::ZERO {
            return taint;
        }
        let matters = self.filter(sample, 1, |it, image, sampler, _| {
            Words::from_slice(&[image.level_matters(it.b, sampler)])
        });
        self.b.and(matters[0], taint)
    }

    fn divergence_taint(&mut self, message: &'static str) -> Value {
        let live = self.b.mask();
        let is_whole = over_quad(self.b, live, |b, one, other| b.op(Op::And, &[one, other]));
        if is_whole == Value::ALL || !self.observer().finds_faults {
            return Value::ZERO;
        }
        let origin = self.origin(FindingKind::DivergentDerivative, None, message);
        self.b.and_not(origin, is_whole)
    }
}

/// A value combined over the four lanes of each quad, by an operation that leaves equal ones alone.
fn over_quad(
    b: &mut Builder,
    value: Value,
    combine: fn(&mut Builder, Value, Value) -> Value,
) -> Value {
    if b.constant(value).is_some() {
        return value;
    }
    let (left, right) = (b.quad_left(value), b.quad_right(value));
    let row = combine(b, left, right);
    let (top, bottom) = (b.quad_top(row), b.quad_bottom(row));
    combine(b, top, bottom)
}
