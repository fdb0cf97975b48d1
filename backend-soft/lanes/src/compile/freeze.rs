//! Turns the latches of a divergent loop into carried values that stand still in the lanes that have left.
//!
//! One select in place then does the work of a select, a latch and a copy on each turn. And one mask serves as both
//! the loop's live lanes and its test.

use rustc_hash::FxHashMap;

use super::analyze::Facts;
use crate::graph::{Graph, Kind, Loop, Node, Value};
use crate::op::Op;

/// How many operations back a loop's test is searched for a mask.
const DEEPEST_TEST: u32 = 6;

pub(super) fn freeze(graph: &mut Graph, facts: &mut Facts) {
    // This changes what dead lanes hold, which other lanes or other forks might see.
    if facts.dead_lanes_matter || graph.has_waits {
        return;
    }
    let mut masks = Vec::new();
    for repeat in (0..graph.nodes.len() as u32).map(Value) {
        let node = graph.node(repeat);
        if let (Kind::Loop(info), &[again, _, entering, inside]) = (&node.kind, &node.args[..])
            && facts.varying[repeat.index()]
            && entering != Value::ZERO
        {
            masks.push((inside, info.live));
            let mut freezer = Freezer {
                info: Loop::clone(info),
                again,
                graph,
                facts,
                masks: FxHashMap::default(),
            };
            let going_on = freezer.latches();
            let info = freezer.info;
            graph.nodes[info.live.index()].args[..].copy_from_slice(&[entering, going_on]);
            let node = &mut graph.nodes[repeat.index()];
            (node.kind, node.args[1]) = (Kind::Loop(Box::new(info)), going_on);
        }
    }
    if masks.is_empty() {
        return;
    }
    let mut replacements: Vec<_> = (0..graph.nodes.len() as u32).map(Value).collect();
    for (inside, live) in masks {
        replacements[inside.index()] = live;
    }
    graph.replace_arguments(&replacements);
    facts.find_needed(graph);
}

struct Freezer<'a> {
    graph: &'a mut Graph,
    facts: &'a mut Facts,
    info: Loop,
    again: Value,
    /// The live lanes in which a mask is set, or clear.
    masks: FxHashMap<(Value, bool), Value>,
}

impl Freezer<'_> {
    /// Gives the mask of the lanes that go round again.
    fn latches(&mut self) -> Value {
        let mut by_next = FxHashMap::<Value, Vec<Value>>::default();
        for &carried in self.info.carried.iter().filter(|&&it| self.may_freeze(it)) {
            let next = self.going_on(self.graph.node(carried).args[1]);
            by_next.entry(next).or_default().push(carried);
        }
        let latches: Vec<_> = self.facts.those_needed(&self.info.latches).collect();
        for latch in latches {
            let kept = self.graph.node(latch).args[0];
            let (carried, mask, new) =
                match by_next.get_mut(&self.going_on(kept)).and_then(Vec::pop) {
                    Some(carried) => {
                        let (mask, new) = self.change(kept, carried);
                        (carried, mask, new)
                    }
                    None => (self.carry(), self.among_live(self.again, false), kept),
                };
            let frozen = self.append(Op::Select, &[mask, new, carried]);
            self.facts.varying[carried.index()] = true;
            self.graph.nodes[carried.index()].args[1] = frozen;
            self.graph.nodes[latch.index()].args[..].copy_from_slice(&[frozen, Value::ALL]);
        }
        // It comes last, so that it can take the register of the live lanes.
        self.masks.clear();
        self.among_live(self.again, true)
    }

    /// Analysis left a value that never changes without users, so it is free to hold what lanes leave with.
    fn may_freeze(&self, carried: Value) -> bool {
        let (args, index) = (&self.graph.node(carried).args, carried.index());
        match self.facts.needed[index] {
            true => self.facts.varying[index] && carried != self.info.live,
            false => args[0] == args[1],
        }
    }

    /// The earliest value that equals this one in the lanes that go round again.
    fn going_on(&self, mut value: Value) -> Value {
        while let Some([mask, a, b]) = self.graph.operands(value, Op::Select)
            && let Some(is_set) = self.implied(self.again, true, mask, DEEPEST_TEST)
        {
            value = if is_set { a } else { b };
        }
        value
    }

    /// Whether `mask` is set in the lanes where `known` has the state `is_set`, if that decides it.
    fn implied(&self, known: Value, is_set: bool, mask: Value, reach: u32) -> Option<bool> {
        if known == mask {
            return Some(is_set);
        }
        let node = self.graph.node(known);
        let by = |side: usize, is_set| {
            self.implied(node.args[side], is_set, mask, reach.checked_sub(1)?)
        };
        match (&node.kind, is_set) {
            (Kind::Pure(Op::And), true) | (Kind::Pure(Op::Or), false) => {
                by(0, is_set).or_else(|| by(1, is_set))
            }
            (Kind::Pure(Op::AndNot), true) => by(0, true).or_else(|| by(1, false)),
            (Kind::Pure(Op::Xor), _) if node.args[1] == Value::ALL => by(0, !is_set),
            _ => None,
        }
    }

    /// The live lanes in which `kept` may differ from `carried`, and what it is there.
    fn change(&mut self, kept: Value, carried: Value) -> (Value, Value) {
        let args = &self.graph.node(carried).args;
        let is_carried = |it: Value| it == carried || args[..] == [it, it];
        match self.graph.operands(kept, Op::Select) {
            Some([mask, new, old]) if is_carried(old) => (self.among_live(mask, true), new),
            Some([mask, old, new]) if is_carried(old) => (self.among_live(mask, false), new),
            _ => (self.info.live, kept),
        }
    }

    fn among_live(&mut self, mask: Value, is_set: bool) -> Value {
        if let Some([opposite, Value::ALL, _]) = self.graph.operands(mask, Op::Xor) {
            return self.among_live(opposite, !is_set);
        }
        if let Some(&known) = self.masks.get(&(mask, is_set)) {
            return known;
        }
        let op = if is_set { Op::And } else { Op::AndNot };
        let lanes = self.append(op, &[self.info.live, mask]);
        self.masks.insert((mask, is_set), lanes);
        lanes
    }

    fn carry(&mut self) -> Value {
        let carried = self.add(Kind::Carried, &[Value::ZERO; 2]);
        self.info.carried.push(carried);
        carried
    }

    /// Adds an operation to the end of the turn.
    fn append(&mut self, op: Op, args: &[Value]) -> Value {
        let value = self.add(Kind::Pure(op), args);
        self.graph.block_mut(self.info.body).push(value);
        value
    }

    fn add(&mut self, kind: Kind, args: &[Value]) -> Value {
        let node = Node {
            kind,
            args: args.into(),
            ..*self.graph.node(self.info.live)
        };
        self.facts.add(self.graph, node, true)
    }
}
