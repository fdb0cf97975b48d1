//! Collects instructions into runs.
//!
//! A run is as long as it can be, since native code keeps a run's values in CPU registers. It ends
//! at control flow, at a call, and where running chunk by chunk could differ from running
//! instruction by instruction: between a store and another access that may touch the same word.
//! It also ends where its instructions have waited long on each other, because the CPU overlaps
//! chunks only while several fit in its window.

use rustc_hash::FxHashMap;

use crate::bytecode::{Instruction, Rate, Step};
use crate::graph::{Graph, Kind, Node, Value};
use crate::memory::Sharing;
use crate::op::Op;

/// The cycles of one chain of instructions after which a run ends. From 40 to 90 does about as well.
const LONGEST_CHAIN: u32 = 60;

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
    /// Roughly the cycle at which each value of `varying` is ready.
    ready: FxHashMap<Value, u32>,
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
        self.ready.clear();
    }

    /// Comes before a varying instruction, and ends the run if its operands come too late.
    pub fn limit_chain(&mut self, value: Value, node: &Node, may_end: bool) {
        let operands = node.args.iter().filter_map(|arg| self.ready.get(arg));
        let mut start = operands.copied().max().unwrap_or(0);
        if start > LONGEST_CHAIN && may_end && self.in_order_from.is_none() {
            self.end_runs();
            start = 0;
        }
        let (latency, parts) = match node.kind {
            Kind::Load(access) => (25, access.words.into()),
            Kind::Pure(Op::FDiv | Op::FSqrt | Op::RoundHalf) => (13, 0),
            Kind::Pure(op) if op.makes_nan() => (4, 0),
            _ => (2, 0),
        };
        let results = Graph::parts(value, parts).chain([value]);
        self.ready
            .extend(results.map(|result| (result, start + latency)));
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
