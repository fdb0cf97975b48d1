//! Switches. Neighbouring cases share a branch on the range of their labels, so that a chunk finds
//! its few cases among many without a test of each.

use isogfx_api::Result;
use isogfx_lanes::{Builder, Op, Value};
use isogfx_shader::ir::{Case, ValueId};

use super::Lowering;
use super::control::{Flow, Jump};

/// The most branches side by side.
const FAN_OUT: usize = 6;

/// Cases that fall through, one to the next. No lane goes on from the last.
type Arm<'a> = &'a [Case];

struct Switch {
    selector: Value,
    /// The labels of all the cases, in ascending order.
    labels: Vec<u32>,
}

impl Switch {
    /// The lanes that start at a case.
    fn matches(&self, b: &mut Builder, case: &Case) -> Value {
        if let Some(label) = case.value {
            return b.with(Op::IEq, self.selector, label);
        }
        let ranges = self.labels.chunk_by(|low, high| high - low == 1);
        ranges.fold(Value::ALL, |unmatched, range| {
            let is_inside = self.is_between(b, range[0], range[range.len() - 1]);
            b.and_not(unmatched, is_inside)
        })
    }

    /// The lanes that start in some arms, and perhaps others.
    fn may_match(&self, b: &mut Builder, arms: &[Arm<'_>]) -> Value {
        let labels = || arms.iter().copied().flatten().map(|case| case.value);
        match (labels().min().flatten(), labels().max().flatten()) {
            (Some(low), Some(high)) => self.is_between(b, low, high),
            _ => Value::ALL,
        }
    }

    fn is_between(&self, b: &mut Builder, low: u32, high: u32) -> Value {
        if low == high {
            return b.with(Op::IEq, self.selector, low);
        }
        let above = b.with(Op::ISub, self.selector, low);
        b.with(Op::ULe, above, high - low)
    }
}

impl Lowering<'_> {
    pub(super) fn switch(&mut self, selector: ValueId, cases: &[Case]) -> Result<Flow> {
        let mut switch = Switch {
            selector: self.word(selector),
            labels: cases.iter().filter_map(|case| case.value).collect(),
        };
        switch.labels.sort_unstable();
        let ends_arm = |case: &Case| case.body.last().is_some_and(|last| last.kind.is_jump());
        let arms: Vec<_> = cases.split_inclusive(ends_arm).collect();
        self.arms(&switch, &arms)
    }

    fn arms(&mut self, switch: &Switch, arms: &[Arm<'_>]) -> Result<Flow> {
        let mut flow = Flow::ONWARD;
        for group in arms.chunks(arms.len().div_ceil(FAN_OUT).max(1)) {
            let piece = match group {
                [arm] => self.arm(switch, arm)?,
                _ => {
                    let condition = switch.may_match(self.b, group);
                    self.branch_if(condition, &|it| it.arms(switch, group))?
                }
            };
            if !flow.then(self.b, piece) {
                break;
            }
        }
        Ok(flow.finish(self.b))
    }

    /// A lane that breaks out is live again at the end of its arm, since it matches no other.
    fn arm(&mut self, switch: &Switch, arm: Arm<'_>) -> Result<Flow> {
        let mut entered = Value::ZERO;
        let entries: Vec<_> = (arm.iter())
            .map(|case| {
                let matches = switch.matches(self.b, case);
                entered = self.b.or(entered, matches);
                entered
            })
            .collect();
        self.branch_if(entered, &|it| {
            let mut flow = Flow::ONWARD;
            for (case, &entry) in arm.iter().zip(&entries) {
                let condition = if entry == entered { Value::ALL } else { entry };
                let piece = it.branch_if(condition, &|it| it.block(&case.body))?;
                if !flow.then(it.b, piece) {
                    break;
                }
            }
            let flow = flow.finish(it.b);
            Ok(it.land(flow, Jump::Break))
        })
    }
}
