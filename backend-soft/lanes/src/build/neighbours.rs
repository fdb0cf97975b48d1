//! Quads with no helper lanes: a lane computes for itself what it would read from a neighbour.
//!
//! That is the same computation once more, from the neighbour's place in the picture. It pays where
//! most lanes of a quad would be helpers, and derivatives are taken early in a long program.

use rustc_hash::FxHashMap;

use super::Builder;
use crate::graph::{Kind, Value};
use crate::memory::Sharing;
use crate::op::Op;

/// The most values that are looked at for all the neighbours of a program.
const MOST_STEPS: u32 = 1 << 14;
/// The longest chain of computations that is repeated.
const DEEPEST: u32 = 128;
/// Among the sources of a value, after one bit for each axis: something that cannot be repeated.
const UNREPEATABLE: u8 = 1 << 2;

pub(super) struct Neighbours {
    /// Along each axis: the lane's own place, and the first and the second place of its quad.
    places: [[Value; 3]; 2],
    /// What each value so far is computed from.
    sources: Vec<u8>,
    steps: u32,
}

/// One move within a quad.
struct Move {
    axis: usize,
    /// The neighbour's values that are known.
    values: FxHashMap<Value, Value>,
}

impl Builder {
    /// Makes each lane a pixel of its own, at a column and a row. From here on, the operations on quads
    /// compute a neighbour's value from its place, if they can; [`Program::crosses_lanes`] tells whether
    /// one could not. Nothing else may tell the pixels of a quad apart than the place that this gives back.
    ///
    /// [`Program::crosses_lanes`]: crate::Program::crosses_lanes
    pub fn emulate_quads(&mut self, place: [Value; 2]) -> [Value; 2] {
        let places = place.map(|at| {
            // Nothing folds through a copy, so all that depends on the place names it.
            let own = self.place(Kind::Pure(Op::Copy), &[at], self.here());
            self.graph.nodes[own.index()].bound = self.bound(at);
            [own, self.with(Op::And, at, !1), self.with(Op::Or, at, 1)]
        });
        let mut sources = vec![0; self.size()];
        sources[Value::LANE.index()] = UNREPEATABLE;
        for (axis, [own, ..]) in places.iter().enumerate() {
            sources[own.index()] = 1 << axis;
        }
        self.neighbours = Some(Neighbours {
            places,
            sources,
            steps: 0,
        });
        places.map(|[own, ..]| own)
    }

    /// The result of an operation on quads, if they are emulated and it can be.
    pub(super) fn of_neighbour(&mut self, op: Op, value: Value) -> Option<Value> {
        let (axis, side) = match op {
            Op::QuadLeft => (0, 1),
            Op::QuadRight => (0, 2),
            Op::QuadTop => (1, 1),
            Op::QuadBottom => (1, 2),
            _ => return None,
        };
        let mut neighbours = self.neighbours.take()?;
        self.trace_sources(&mut neighbours.sources);
        let places = neighbours.places[axis];
        let values = FxHashMap::from_iter([(places[0], places[side])]);
        let result = self.moved(value, &mut Move { axis, values }, &mut neighbours, 0);
        self.neighbours = Some(neighbours);
        result
    }

    /// Adds the sources of the values that are new.
    fn trace_sources(&self, sources: &mut Vec<u8>) {
        for node in &self.graph.nodes[sources.len()..] {
            let is_repeatable = match &node.kind {
                Kind::Constant(_) | Kind::Part => true,
                Kind::Pure(op) => !op.crosses_lanes(),
                Kind::Load(access) => {
                    let is_element = self.choices.contains_key(&access.memory);
                    let sharing = self.sharing(access.memory);
                    matches!(sharing, Sharing::Constant | Sharing::Batch) && !is_element
                }
                _ => false,
            };
            let of_args = node.args.iter().map(|arg| sources[arg.index()]);
            let own = is_repeatable.then(|| of_args.fold(0, |all, bits| all | bits));
            sources.push(own.unwrap_or(UNREPEATABLE));
        }
    }

    /// A value as it is after a move.
    fn moved(
        &mut self,
        value: Value,
        to: &mut Move,
        neighbours: &mut Neighbours,
        depth: u32,
    ) -> Option<Value> {
        let (node, sources) = (self.graph.node(value), neighbours.sources[value.index()]);
        neighbours.steps = neighbours.steps.saturating_add(1);
        if sources & UNREPEATABLE != 0 || depth > DEEPEST || neighbours.steps > MOST_STEPS {
            return None;
        }
        // A region that has ended may have run for the neighbour and not for this lane.
        if sources >> to.axis & 1 == 0 && self.is_open[node.block.0 as usize] {
            return Some(value);
        }
        if let Some(&known) = to.values.get(&value) {
            return Some(known);
        }
        let mut args = node.args.clone();
        let result = if let Kind::Pure(op) = node.kind {
            for arg in &mut args {
                *arg = self.moved(*arg, to, neighbours, depth + 1)?;
            }
            self.op(op, &args)
        } else {
            let (load, word) = (
                self.graph.node(args[0]),
                value.index() - args[0].index() - 1,
            );
            let Kind::Load(access) = load.kind else {
                unreachable!("only the parts of a load are repeatable")
            };
            let base = self.moved(load.args[0], to, neighbours, depth + 1)?;
            let address = self.with(Op::IAdd, base, access.offset);
            self.load_words(access.memory, address, access.words.into())[word]
        };
        to.values.insert(value, result);
        Some(result)
    }
}
