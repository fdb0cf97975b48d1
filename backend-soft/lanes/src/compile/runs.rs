//! Collects instructions into runs.
//!
//! A run is as long as it can be, since native code keeps a run's values in CPU registers. It ends
//! at control flow, at a call, and where running chunk by chunk could differ from running
//! instruction by instruction: between a store and another access that may touch the same word.

use crate::bytecode::{Instruction, Rate, Step};
use crate::memory::Sharing;

/// Finished steps, and the two runs after them that are still growing.
#[derive(Default)]
pub(super) struct StepList {
    pub steps: Vec<Step>,
    /// Runs before `varying`: nothing uniform depends on anything that varies.
    uniform: Vec<Instruction>,
    varying: Vec<Instruction>,
    /// The kinds of memory that `varying` reaches, each with whether it writes.
    touched: Vec<(Sharing, bool)>,
    /// Where in `varying` the part that must run in order starts.
    in_order_from: Option<usize>,
}

impl StepList {
    pub fn end_runs(&mut self) {
        let in_order_from = self.in_order_from.as_mut().map(std::mem::take);
        let varying = Rate::Varying {
            in_order_from: in_order_from.unwrap_or(self.varying.len()),
        };
        for (rate, code) in [
            (Rate::Uniform, &mut self.uniform),
            (varying, &mut self.varying),
        ] {
            if !code.is_empty() {
                self.steps.push(Step::Run(rate, std::mem::take(code)));
            }
        }
        self.touched.clear();
    }

    pub fn push(&mut self, varying: bool, instruction: Instruction) {
        if varying {
            &mut self.varying
        } else {
            &mut self.uniform
        }
        .push(instruction);
    }

    /// Makes what follows finish each chunk before it starts the next.
    pub fn begin_in_order(&mut self) {
        // What is pending may join it, if it does not matter when that runs.
        let changes = |&(sharing, _): &_| !matches!(sharing, Sharing::Constant | Sharing::Batch);
        if self.touched.iter().any(changes) {
            self.end_runs();
        }
        self.in_order_from = Some(self.varying.len());
    }

    pub fn end_in_order(&mut self) {
        self.end_runs();
        self.in_order_from = None;
    }

    pub fn push_step(&mut self, step: Step) {
        self.end_runs();
        self.steps.push(step);
    }

    pub fn before_access(&mut self, sharing: Sharing, varying: bool, writes: bool) {
        let conflicts =
            |&(other, written): &(Sharing, bool)| other == sharing && (written || writes);
        let keeps_its_order =
            varying && (sharing == Sharing::PerLane || self.in_order_from.is_some());
        if !keeps_its_order && self.touched.iter().any(conflicts) {
            self.end_runs();
        }
        if varying && !self.touched.contains(&(sharing, writes)) {
            self.touched.push((sharing, writes));
        }
    }
}
