//! Loops that try a compare-and-swap until it succeeds.
//!
//! In lock-step, one lane would win a word on each turn, and all the others would try again. So
//! where the new word follows from the old one alone, a routine before the loop updates each lane's
//! word, in the order in which the lanes would have won. The loop then takes one turn, in which
//! each guess is right.

use std::sync::Arc;

use super::{Builder, OpenLoop};
use crate::graph::{Kind, Value};
use crate::memory::{Memory, Sharing};
use crate::op::Op;
use crate::routine::{AtomicOp, Callee, Update};

/// The routine computes one lane at a time, which repays only a short function.
const MAX_OPERATIONS: usize = 64;

/// A compare-and-swap that a loop tries again while it fails.
#[derive(Clone, Copy)]
pub(super) struct Retry {
    /// The result of the swap.
    found: Value,
    /// What it expects: a carried value, or the first word of a read in the same turn.
    guess: Value,
}

impl Builder {
    /// The swap, if a loop goes on just while one fails whose guess is what the word last held.
    /// Only another lane's success makes that fail, so the loop never waits.
    pub(super) fn retry(&self, open: &OpenLoop, next: &[Value], again: Value) -> Option<Retry> {
        let [success, Value::ALL, _] = self.operands(again, Op::Xor)? else {
            return None;
        };
        let [a, b, _] = self.operands(success, Op::IEq)?;
        // The bits of a float that was only moved are those that were read.
        let bits = |value| {
            self.operands(value, Op::CanonicalNan)
                .map_or(value, |it| it[0])
        };
        let mut orders = [[a, b], [b, a]].map(|pair| pair.map(bits)).into_iter();
        let [found, guess] = orders.find(|&[found, guess]| {
            let swap = self.graph.node(Value(found.0.saturating_sub(1)));
            let source = match open.carried.binary_search(&guess) {
                Ok(position) => bits(next[position]),
                Err(_) => guess,
            };
            matches!(swap.kind, Kind::Atomic(_, AtomicOp::CompareExchange, 1))
                && bits(swap.args[3]) == guess
                && source > open.live
                && self.word_read_as(source) == self.word_read_as(found)
        })?;
        Some(Retry { found, guess })
    }

    /// The memory and the address from which a value was read, if it is the first word of a read.
    fn word_read_as(&self, value: Value) -> Option<(Memory, (Value, u32))> {
        let read = self.graph.node(Value(value.0.checked_sub(1)?));
        match read.kind {
            Kind::Load(access) => Some((access.memory, (read.args[0], access.offset))),
            Kind::Atomic(memory, ..) => Some((memory, self.base_and_offset(read.args[1]))),
            _ => None,
        }
    }

    /// Does the swaps of a loop before it, if that is all that the loop does. It may add to `next`.
    pub(super) fn swap_beforehand(
        &mut self,
        open: &mut OpenLoop,
        next: &mut Vec<Value>,
        kept: &[Value],
        Retry { found, guess }: Retry,
    ) -> Option<()> {
        let (body, depth) = self.here();
        let swap = Value(found.0 - 1);
        let reads: &[Value] = match open.carried.contains(&guess) {
            true => &[found],
            false => &[found, guess],
        };
        let is_read = |value: &Value| reads.contains(&Value(value.0 + 1));
        let does_nothing_else = (open.live.0 + 1..self.size() as u32)
            .map(Value)
            .all(|value| {
                let node = self.graph.node(value);
                match node.kind {
                    Kind::Load(access) if is_read(&value) => {
                        node.block == body && access.words == 1
                    }
                    Kind::Atomic(_, op, 1) if is_read(&value) => {
                        node.block == body && (value == swap || self.only_reads(op, node.args[2]))
                    }
                    Kind::Constant(_) | Kind::Pure(_) | Kind::Part | Kind::Region(_) => true,
                    _ => node.depth < depth,
                }
            });
        let counts_turns = (0..next.len()).any(|position| {
            let sources = self.sources(open, next, next[position]);
            open.carried[position] != guess && sources.carried.contains(&position)
        });
        // The turns that fail are left out, so nothing that they carry on may leave the loop.
        let shows_failures = kept.iter().any(|&value| {
            let carried = self.sources(open, next, value).carried;
            carried.iter().any(|&it| open.carried[it] != guess)
        });
        let node = self.graph.node(swap);
        let (&Kind::Atomic(memory, ..), address, new) = (&node.kind, node.args[1], node.args[2])
        else {
            return None;
        };
        let has_one_address = self.graph.node(address).depth < depth;
        (does_nothing_else && !counts_turns && !shows_failures && has_one_address).then_some(())?;

        let (update, args) = self.update(memory, address, guess, new)?;
        if update.takes_turn {
            self.graph.updated.push(self.graph.whole(memory));
        }
        let outer = &self.open[self.open.len() - 2];
        let (home, args) = (
            (outer.block, depth - 1),
            [&[outer.mask], &args[..]].concat(),
        );
        let kind = Kind::Call {
            callee: Callee::Routine(Arc::new(update)),
            results: 1,
            pure: false,
        };
        let call = self.place(kind, &self.with_choice(memory, &args), home);
        self.add_parts(call, 1);

        // What was read becomes carried, since only a carried value may come from a later one.
        let old = Value(call.0 + 1);
        for &read in reads {
            self.graph.block_mut(body).retain(|it| it.0 != read.0 - 1);
            self.graph.nodes[read.index() - 1].kind = Kind::Constant(0);
            self.graph.nodes[read.index() - 1].args.clear();
            self.graph.nodes[read.index()].kind = Kind::Carried;
            self.graph.nodes[read.index()].args = [old, read][..].into();
            open.carried.push(read);
            next.push(read);
        }
        self.graph.nodes[guess.index()].args[0] = old;
        Some(())
    }

    /// Whether an atomic with this operand leaves its word as it is.
    fn only_reads(&self, op: AtomicOp, operand: Value) -> bool {
        matches!(op, AtomicOp::Apply(Op::IAdd | Op::Or)) && operand == Value::ZERO
    }

    /// The routine that computes `new` from `old` and from values made before the loop, and its
    /// arguments.
    fn update(
        &self,
        memory: Memory,
        address: Value,
        old: Value,
        new: Value,
    ) -> Option<(Update, Vec<Value>)> {
        let (mut args, mut steps, mut pending) = (vec![address], Vec::new(), vec![new]);
        while let Some(value) = pending.pop() {
            let node = self.graph.node(value);
            match node.kind {
                _ if value == old || args[1..].contains(&value) || steps.contains(&value) => {}
                _ if node.depth < self.here().1 => args.push(value),
                Kind::Pure(op) if !op.crosses_lanes() && !op.is_on_pairs() => {
                    (steps.len() < MAX_OPERATIONS).then_some(())?;
                    steps.push(value);
                    pending.extend(&node.args);
                }
                _ => return None,
            }
        }
        steps.sort_unstable();
        let list = [&[old], &args[..], &steps].concat();
        let position = |value: &Value| list.iter().rposition(|it| it == value).unwrap_or(0);
        let operation = |&step: &Value| match self.graph.node(step).kind {
            Kind::Pure(op) => Some((op, self.operands(step, op)?.each_ref().map(position))),
            _ => None,
        };
        let update = Update {
            memory,
            takes_turn: self.sharing(memory) == Sharing::Device,
            arguments: args.len(),
            operations: steps.iter().map(operation).collect::<Option<_>>()?,
            new: position(&new),
        };
        Some((update, args))
    }
}
