//! Adds the calls that pack the live lanes of costly divergent code into fewer chunks.
//!
//! A region is packed as it is entered, and a loop again and again as its lanes leave. Registers
//! are not yet allocated, so each holds one variable.

use std::ops::Range;
use std::slice::from_mut;

use super::registers::{Walker, walk};
use crate::bytecode::{Bytecode, Instruction, Output, Rate, Step, Test};
use crate::graph::Value;
use crate::memory::{Backing, Pattern};
use crate::op::Op;
use crate::registers::Register;
use crate::routine::{Call, Callee, Packing};

/// A region of fewer operations than this cannot repay a call.
const CHEAPEST_REGION: u32 = 400;
/// The fewest operations of a loop between two looks at its lanes.
const SHORTEST_PERIOD: u32 = 1024;
/// Moving the lanes of one more register costs as much as this many operations on those it frees.
const PERIOD_PER_MOVE: u32 = 64;
/// How many turns a loop is guessed to take.
const LIKELY_TURNS: u32 = 4;

const ZERO: Register = Register::Uniform(Value::ZERO.0);
const MINUS_ONE: Register = Register::Uniform(Value::ALL.0);

/// Gives the constants that it adds, each with its register.
pub(super) fn add_calls(code: &mut Bytecode) -> Vec<(Value, u32)> {
    let mut body = std::mem::take(&mut code.body);
    let mentions = mentions(&mut body, &mut code.calls);
    let mut spans = vec![0..0; code.varying_registers];
    for (time, &number) in mentions.iter().enumerate() {
        let span = &mut spans[number as usize];
        *span = if span.end == 0 { time } else { span.start }..time + 1;
    }
    let mut packer = Packer {
        code,
        mentions,
        spans,
        now: 0,
        constants: Vec::new(),
    };
    packer.steps(&mut body, false);
    let constants = packer.constants;
    code.body = body;
    constants
}

/// The number of the varying register at each mention of one, in order.
fn mentions(steps: &mut [Step], calls: &mut [Call]) -> Vec<u32> {
    struct Mentions(Vec<u32>);
    impl Walker for Mentions {
        fn read(&mut self, register: &mut Register) {
            if let Register::Varying(number) = *register {
                self.0.push(number);
            }
        }

        fn write(&mut self, register: &mut Register) -> bool {
            self.read(register);
            false
        }
    }
    let mut mentions = Mentions(Vec::new());
    walk(steps, calls, &mut mentions);
    mentions.0
}

/// How to pack a region or a loop.
struct Plan {
    /// The lanes that go on.
    mask: Register,
    /// The operations of the region, or of one turn.
    cost: u32,
    /// The registers whose lanes are swapped.
    packed: Vec<Register>,
    /// The registers whose lanes are swapped back at the end.
    unpacked: Vec<Register>,
}

struct Packer<'a> {
    code: &'a mut Bytecode,
    /// Those of the whole program, before any call was added.
    mentions: Vec<u32>,
    /// For each varying register, from its first mention to its last.
    spans: Vec<Range<usize>>,
    /// The mentions before the step at hand.
    now: usize,
    constants: Vec<(Value, u32)>,
}

impl Packer<'_> {
    fn steps(&mut self, steps: &mut Vec<Step>, is_in_loop: bool) {
        for mut step in std::mem::take(steps) {
            let (plan, start) = (self.plan(&step, steps), self.now);
            match &mut step {
                Step::If(_, body) => self.steps(body, is_in_loop),
                Step::Loop(_, body, _) => self.steps(body, true),
                plain => self.now += mentions(from_mut(plain), &mut self.code.calls).len(),
            }
            let is_loop = matches!(step, Step::Loop(..));
            let plan = plan.map(|plan| self.add_registers(plan, start, [is_loop, is_in_loop]));
            match (plan, step) {
                (Some(plan), Step::If(_, body)) => steps.push(self.region(plan, body)),
                (Some(plan), Step::Loop(index, body, _)) => {
                    steps.extend(self.repeat(plan, index, body))
                }
                (_, step) => steps.push(step),
            }
        }
    }

    /// The plan for a step that comes after `before`, if packing is allowed and may be worth it.
    fn plan(&self, step: &Step, before: &[Step]) -> Option<Plan> {
        let (mask, cost) = match step {
            Step::If(Test::Votes, body) => (
                last_vote(before)?,
                self.cost(body).filter(|&cost| cost >= CHEAPEST_REGION)?,
            ),
            Step::Loop(_, body, Test::Votes) => (last_vote(body)?, self.cost(body)?),
            _ => return None,
        };
        self.code.keeps_to_lanes(step).then(|| Plan {
            mask,
            cost,
            packed: vec![mask],
            unpacked: vec![mask],
        })
    }

    /// Adds the registers that the step since the mention `start` shares with the rest of the program.
    fn add_registers(
        &self,
        mut plan: Plan,
        start: usize,
        [is_loop, is_in_loop]: [bool; 2],
    ) -> Plan {
        for &number in &self.mentions[start..self.now] {
            let (register, span) = (Register::Varying(number), &self.spans[number as usize]);
            let (comes_in, goes_out) = (span.start < start, span.end > self.now);
            // The numbers of the lanes are written once, for all batches.
            let is_fixed = number == Value::LANE.0;
            // A latch goes out of a loop with what it held when its lane left.
            if is_fixed || comes_in || goes_out && is_loop {
                plan.packed.push(register);
            }
            if is_fixed || comes_in && is_in_loop || goes_out {
                plan.unpacked.push(register);
            }
        }
        for registers in [&mut plan.packed, &mut plan.unpacked] {
            registers.sort_unstable();
            registers.dedup();
        }
        plan
    }

    /// The operations of some steps, or `None` if their lanes must keep their places.
    fn cost(&self, steps: &[Step]) -> Option<u32> {
        steps.iter().try_fold(0u32, |total, step| {
            let cost = match step {
                Step::Run(Rate::Uniform, _) => 0,
                Step::Run(_, code) => {
                    let cost = |it: &Instruction| self.can_move(it).then(|| it.cost());
                    code.iter().map(cost).sum::<Option<_>>()?
                }
                Step::Call(_) => return None,
                // A branch may be skipped.
                Step::If(_, body) => self.cost(body)? / 2,
                Step::Loop(_, body, _) => self.cost(body)?.saturating_mul(LIKELY_TURNS),
            };
            Some(total.saturating_add(cost))
        })
    }

    /// Whether an instruction does the same for a lane in any place.
    fn can_move(&self, instruction: &Instruction) -> bool {
        match instruction {
            Instruction::Compute { op, .. } => !op.is_on_pairs(),
            Instruction::Load { access, .. } => {
                use Pattern::*;
                matches!(access.pattern, Any | Scattered | Likely(_) | Steps(_))
            }
            // Where lanes can store to one word, their order matters.
            Instruction::Store { access, .. } => {
                let memory = &self.code.memories[access.memory.index()];
                matches!(memory.backing, Backing::Scratch(_))
            }
            Instruction::Vote(_) => true,
        }
    }

    fn region(&mut self, plan: Plan, body: Vec<Step>) -> Step {
        let swaps = self.new_uniform();
        let packing = Packing::Region {
            cost: plan.cost,
            moves: (plan.packed.len() + plan.unpacked.len()) as u32,
        };
        let mut steps = vec![once([(Op::Copy, swaps, ZERO, ZERO)])];
        steps.extend(self.pack(packing, &plan, vec![swaps]));
        steps.extend([Step::If(Test::Votes, body), self.unpack(plan, swaps)]);
        Step::If(Test::Votes, steps)
    }

    fn repeat(&mut self, plan: Plan, index: usize, mut body: Vec<Step>) -> [Step; 3] {
        let [swaps, period, countdown, is_due] = [(); 4].map(|()| self.new_uniform());
        let moves = (plan.packed.len() + plan.unpacked.len()) as u32;
        let turns = SHORTEST_PERIOD
            .max(moves * PERIOD_PER_MOVE)
            .div_ceil(plan.cost);
        self.constants.push((Value(period.number()), turns));
        let has_rows = has_rows(&body);
        let pack = self.pack(
            Packing::Loop { turns, has_rows },
            &plan,
            vec![swaps, countdown],
        );
        body.push(once([
            (Op::IAdd, countdown, countdown, MINUS_ONE),
            (Op::IEq, is_due, countdown, ZERO),
        ]));
        body.push(Step::If(Test::Uniform(is_due), pack.into()));
        [
            once([
                (Op::Copy, swaps, ZERO, ZERO),
                (Op::Copy, countdown, period, period),
            ]),
            Step::Loop(index, body, Test::Votes),
            self.unpack(plan, swaps),
        ]
    }

    /// The call, and a new vote on the lanes where they are then.
    fn pack(&mut self, packing: Packing, plan: &Plan, results: Vec<Register>) -> [Step; 2] {
        let call = self.call(packing, plan.mask, plan.packed.clone(), results);
        let rate = Rate::Varying { in_order_from: 1 };
        [call, Step::Run(rate, vec![Instruction::Vote(plan.mask)])]
    }

    fn unpack(&mut self, plan: Plan, swaps: Register) -> Step {
        let call = self.call(Packing::Undo, swaps, plan.unpacked, Vec::new());
        Step::If(Test::Uniform(swaps), vec![call])
    }

    fn call(
        &mut self,
        packing: Packing,
        mask: Register,
        args: Vec<Register>,
        results: Vec<Register>,
    ) -> Step {
        self.code.calls.push(Call {
            callee: Callee::Packing(packing),
            uniform: false,
            mask,
            args,
            results,
        });
        Step::Call(self.code.calls.len() - 1)
    }

    fn new_uniform(&mut self) -> Register {
        self.code.uniform_registers += 1;
        self.code.varying_registers += 1;
        Register::Uniform(self.code.uniform_registers as u32 - 1)
    }
}

/// Whether any access of some steps expects the addresses of neighbouring lanes to be near each other.
fn has_rows(steps: &[Step]) -> bool {
    let is_in_rows = |it: &Instruction| match it {
        Instruction::Load { access, .. } | Instruction::Store { access, .. } => {
            matches!(access.pattern, Pattern::Likely(_) | Pattern::Steps(_))
        }
        _ => false,
    };
    steps.iter().any(|step| match step {
        Step::Run(Rate::Uniform, _) | Step::Call(_) => false,
        Step::Run(_, code) => code.iter().any(is_in_rows),
        Step::If(_, body) | Step::Loop(_, body, _) => has_rows(body),
    })
}

/// The mask of the vote with which some steps end, if it is still in its register.
fn last_vote(steps: &[Step]) -> Option<Register> {
    let code = steps.iter().rev().find_map(|step| match step {
        Step::Run(Rate::Varying { .. }, code) => Some(code),
        _ => None,
    })?;
    let mut written = Vec::new();
    for instruction in code.iter().rev() {
        match *instruction {
            Instruction::Vote(mask) => {
                return (!mask.is_uniform() && !written.contains(&mask)).then_some(mask);
            }
            _ => written.extend((instruction.operands().1.iter().flatten()).map(|it| it.register)),
        }
    }
    None
}

/// A uniform run of operations, each with its result and two operands.
fn once<const N: usize>(operations: [(Op, Register, Register, Register); N]) -> Step {
    let instruction = |(op, register, a, b)| Instruction::Compute {
        op,
        output: Output {
            register,
            escapes: false,
        },
        args: [a, b, a],
    };
    Step::Run(Rate::Uniform, operations.map(instruction).into())
}
