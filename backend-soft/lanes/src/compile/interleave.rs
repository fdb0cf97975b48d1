//! Orders the instructions of each run for a CPU that overlaps only a few dozen of them.
//!
//! A shader computes one long chain after another, such as a polynomial for each channel. Here later
//! chains start while earlier ones wait, as far as the vector registers allow. Where instructions
//! still wait long, the run is cut, so that the CPU can overlap its chunks instead.

use super::dependences::{Dependences, Tracker};
use crate::bytecode::{Bytecode, Instruction, Rate, Step};
use crate::memory::Pattern;
use crate::op::Op;

/// Time counts in the operations that a CPU could start meanwhile, which are so many in a cycle.
const CYCLE: u32 = 3;
/// The CPU hides a wait of this length by itself.
const HIDDEN_WAIT: u32 = 12 * CYCLE;
/// An instruction that would wait longer than this starts a new run.
const LONGEST_WAIT: u32 = 30 * CYCLE;
/// A scattered load starts a new run if its address takes longer than this to compute. It is many machine
/// instructions, which would fill the CPU while they wait.
const SLOWEST_ADDRESS: u32 = 16 * CYCLE;
/// A longer run would not stay in the CPU's cache of decoded instructions.
const LONGEST_RUN: u32 = 400;
/// A run is not cut if fewer instructions than this are left.
const SHORTEST_RUN: usize = 6;
/// The most results that may wait in vector registers because they were computed early.
const MOST_AHEAD: usize = 8;
/// How many instructions are weighed for each place.
const CANDIDATES: usize = 16;

/// Registers must not be allocated yet, since values that share one could not pass each other.
pub(super) fn interleave(code: &mut Bytecode) {
    let mut tracker = Tracker::new(&code.memories, code.varying_registers);
    reorder(&mut code.body, &mut tracker);
}

fn reorder(steps: &mut Vec<Step>, tracker: &mut Tracker<'_>) {
    for mut step in std::mem::take(steps) {
        match &mut step {
            Step::If(_, body) | Step::Loop(_, body, _) => reorder(body, tracker),
            Step::Run(Rate::Varying { in_order_from }, code) if code.len() > SHORTEST_RUN => {
                // A vote must stay in the last run, for the test that follows.
                let is_vote = |it: &Instruction| matches!(it, Instruction::Vote(_));
                let vote = code[..*in_order_from].iter().position(is_vote);
                let fixed = code.split_off(vote.unwrap_or(*in_order_from));
                let mut runs = Order::new(tracker.dependences(code)).runs(std::mem::take(code));
                *code = runs.pop().unwrap_or_default();
                code.extend(fixed);
                for run in runs {
                    *in_order_from -= run.len();
                    let in_order_from = run.len();
                    steps.push(Step::Run(Rate::Varying { in_order_from }, run));
                }
            }
            _ => {}
        }
        steps.push(step);
    }
}

/// Roughly how long it takes until the result is there.
fn latency(instruction: &Instruction) -> u32 {
    let cycles = match *instruction {
        Instruction::Load { .. } => 25,
        Instruction::Compute { op, .. } => match op {
            Op::FDiv | Op::FSqrt | Op::RoundHalf => 13,
            Op::IMul | Op::IToF | Op::FToI | Op::FToIRound => 4,
            _ if op.makes_nan() => 4,
            _ => 1,
        },
        Instruction::Store { .. } | Instruction::Vote(_) => 1,
    };
    cycles * CYCLE
}

/// Whether it is a load whose lanes may each go to a place of their own.
fn is_scattered_load(instruction: &Instruction) -> bool {
    matches!(instruction, Instruction::Load { access, .. }
        if matches!(access.pattern, Pattern::Any | Pattern::Scattered))
}

/// A list scheduler. It names instructions by their old positions.
struct Order {
    /// What is not yet settled by the instructions that have been placed.
    pending: Vec<Dependences>,
    /// The instructions that may come next, last first, each with the time when its operands are there.
    free: Vec<(usize, u32)>,
    /// When the result of each placed instruction is there.
    done: Vec<Option<u32>>,
    /// The first instruction that has not been placed.
    front: usize,
    /// The placed instructions after it whose results are still to be read.
    ahead: Vec<usize>,
    now: u32,
}

impl Order {
    fn new(pending: Vec<Dependences>) -> Self {
        let unblocked = (0..pending.len()).filter(|&it| pending[it].blockers == 0);
        Self {
            free: unblocked.rev().map(|it| (it, 0)).collect(),
            done: vec![None; pending.len()],
            pending,
            front: 0,
            ahead: Vec::new(),
            now: 0,
        }
    }

    fn runs(mut self, code: Vec<Instruction>) -> Vec<Vec<Instruction>> {
        let mut code: Vec<_> = code.into_iter().map(Some).collect();
        let (mut runs, mut run, mut run_start) = (Vec::new(), Vec::new(), 0);
        // When each result would be there if only its operands held it up.
        let mut earliest = vec![0; code.len()];
        for left in (1..=code.len()).rev() {
            let (index, ready) = self.take_next();
            let instruction = code[index].take().expect("each is placed once");
            let sources = self.pending[index].sources.iter();
            let operands = sources.map(|&it| earliest[it as usize]).max().unwrap_or(0);
            let is_too_long = ready > self.now + LONGEST_WAIT
                || self.now > run_start + LONGEST_RUN
                || is_scattered_load(&instruction) && operands > run_start + SLOWEST_ADDRESS;
            if is_too_long && left >= SHORTEST_RUN {
                runs.push(std::mem::take(&mut run));
                // All that the last run began is done by then.
                self.now += 2 * LONGEST_WAIT;
                run_start = self.now;
            }
            earliest[index] = operands.max(run_start) + latency(&instruction);
            self.place(index, ready.max(self.now) + latency(&instruction));
            self.now += instruction.cost();
            run.push(instruction);
        }
        runs.push(run);
        runs
    }

    /// The first instruction that would not wait long, or else the one that would wait least.
    fn take_next(&mut self) -> (usize, u32) {
        let soon = self.now + HIDDEN_WAIT;
        let mut positions = (0..self.free.len()).rev().take(CANDIDATES);
        let mut best = positions.next().expect("the front is free");
        for position in positions {
            let (index, ready) = self.free[position];
            if self.free[best].1 <= soon {
                break;
            }
            if ready < self.free[best].1 && self.has_register(index) {
                best = position;
            }
        }
        self.free.remove(best)
    }

    /// Whether there is room for an early result, perhaps in the place of one that it reads last.
    fn has_register(&self, index: usize) -> bool {
        let reads_last = |&source: &u32| {
            self.pending[source as usize].readers == 1 && self.ahead.contains(&(source as usize))
        };
        self.ahead.len() < MOST_AHEAD || self.pending[index].sources.iter().any(reads_last)
    }

    fn place(&mut self, index: usize, done: u32) {
        self.done[index] = Some(done);
        for source in std::mem::take(&mut self.pending[index].sources) {
            self.pending[source as usize].readers -= 1;
        }
        for follower in std::mem::take(&mut self.pending[index].followers) {
            let (follower, ties) = (follower as usize, &mut self.pending[follower as usize]);
            ties.blockers -= 1;
            if ties.blockers == 0 {
                let operands = ties.sources.iter().filter_map(|&it| self.done[it as usize]);
                let position = self.free.partition_point(|&(it, _)| it > follower);
                (self.free).insert(position, (follower, operands.max().unwrap_or(0)));
            }
        }
        while self.done.get(self.front).is_some_and(Option::is_some) {
            self.front += 1;
        }
        self.ahead.push(index);
        (self.ahead).retain(|&it| it > self.front && self.pending[it].readers > 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::Builder;
    use crate::bytecode::Output;
    use crate::compile::compile;
    use crate::graph::Value;
    use crate::level::Level;
    use crate::memory::Sharing;
    use crate::registers::Register;

    /// Chains of square roots, one after another, each in place in a register of its own.
    fn runs_of(chains: u32, length: usize) -> Vec<Vec<u32>> {
        let root = |number| Instruction::Compute {
            op: Op::FSqrt,
            output: Output {
                register: Register::Varying(number),
                escapes: false,
            },
            args: [Register::Varying(number); 3],
        };
        let code = (0..chains).flat_map(|chain| vec![chain; length]).map(root);
        let code: Vec<_> = code.collect();
        let dependences = Tracker::new(&[], chains as usize).dependences(&code);
        let chain_of = |it: &Instruction| it.operands().0[0].number();
        let runs = Order::new(dependences).runs(code);
        let chains = |run: &Vec<_>| run.iter().map(chain_of).collect();
        runs.iter().map(chains).collect()
    }

    #[test]
    fn chains_take_turns() {
        assert_eq!(runs_of(3, 3), [[0, 1, 2, 0, 1, 2, 0, 1, 2]]);
    }

    #[test]
    fn a_chain_that_nothing_can_overlap_is_cut() {
        let lengths: Vec<_> = runs_of(1, 16).iter().map(Vec::len).collect();
        assert_eq!(lengths, [3, 3, 3, 7]);
    }

    #[test]
    fn a_scattered_load_starts_a_run_only_after_a_slow_address() {
        for (products, runs) in [(1, 1), (6, 2)] {
            let mut b = Builder::new();
            let [table, output] = [Sharing::Constant, Sharing::PerLane].map(|it| b.memory(it));
            let address = (0..products).fold(Value::LANE, |it, _| b.imul(it, it));
            let word = b.load(table, address);
            let result = (0..6).fold(word, |it, _| b.iadd(it, address));
            b.store(output, Value::LANE, &[result]);
            let level = Level {
                native: true,
                ..Level::best()
            };
            assert_eq!(compile(b.into_graph(), level).body.len(), runs);
        }
    }
}
