//! Foresees loops in which the lanes would push each other's lines out of the cache.
//!
//! That happens where each lane has a row of its own, and rows are a large power of two apart. The length
//! of a row is mostly a uniform, so the addresses of two neighbours are worked out before each session.

use smallvec::SmallVec;

use crate::graph::{Graph, Kind, Value};
use crate::memory::{Access, Memories, Memory, Sharing};
use crate::op::Op;
use crate::steps::{per_turn, weight};

/// Addresses that are a multiple of this many words apart share two sets of a first-level cache.
const CONFLICT_WORDS: u32 = 512;
/// A miss in each lane costs more than this many operations gain from a full batch.
const OPERATIONS_PER_MISS: u64 = 160;
/// No more terms than this are worked out, so that a small dispatch stays quick.
const MAX_TERMS: usize = 256;

/// A value on the first turn of its loops. Its operands are positions of earlier terms.
enum Term {
    Constant(u32),
    Counter,
    Pure(Op, SmallVec<[usize; 3]>),
    /// The word at an offset from an address.
    Load(Memory, usize, u32),
}

/// The addresses that a program's loops go to.
#[derive(Default)]
pub struct Strides {
    terms: Vec<Term>,
    /// The term of each, and the [`weight`] of its access.
    addresses: Vec<(usize, u64)>,
    /// The weight of the whole program.
    work: u64,
}

impl Strides {
    /// Those of a graph in which each of `counters` goes up by one from lane to lane. It is empty if the
    /// lanes may need each other to end a loop.
    pub(crate) fn of(graph: &Graph, counters: &[Value]) -> Self {
        let mut strides = Self::default();
        let mut known = vec![None; graph.nodes.len()];
        for node in &graph.nodes {
            strides.work += weight(node);
            if let Kind::Load(access) | Kind::Store(access) = node.kind
                && node.depth > 0
                && access.streams
                && !may_read_ahead(graph, access, per_turn(graph, node))
            {
                let term = strides.term((graph, counters), node.args[0], &mut known, 0);
                (strides.addresses).extend(term.map(|term| (term, weight(node))));
            }
        }
        match !strides.is_empty() && may_poll(graph) {
            true => Self::default(),
            false => strides,
        }
    }

    /// Whether it has no address, so that nothing can conflict.
    pub fn is_empty(&self) -> bool {
        self.addresses.is_empty()
    }

    /// Whether misses would take most of the time, unless only a few lanes run at once.
    pub fn conflict(&self, memories: &Memories<'_>) -> bool {
        // The first lane is often at a border, where indices are clamped.
        let [own, next] = [1, 2].map(|counter| self.evaluate(counter, memories));
        let conflicts = self.addresses.iter().filter(|&&(term, _)| {
            let stride = next[term].wrapping_sub(own[term]);
            stride != 0 && stride.is_multiple_of(CONFLICT_WORDS)
        });
        conflicts.map(|(_, weight)| weight).sum::<u64>() * OPERATIONS_PER_MISS > self.work
    }

    fn evaluate(&self, counter: u32, memories: &Memories<'_>) -> Vec<u32> {
        let mut words = Vec::with_capacity(self.terms.len());
        for term in &self.terms {
            words.push(match *term {
                Term::Constant(bits) => bits,
                Term::Counter => counter,
                Term::Pure(op, ref args) => {
                    op.evaluate([0, 1, 2].map(|arg| args.get(arg).map_or(0, |&it| words[it])))
                }
                Term::Load(memory, address, offset) => memories
                    .get(memory)
                    .load(offset.wrapping_add(words[address])),
            });
        }
        words
    }

    /// The term of a value, unless only a running program can know it. `known` has those that were asked for.
    fn term(
        &mut self,
        context @ (graph, counters): (&Graph, &[Value]),
        value: Value,
        known: &mut [Option<Option<usize>>],
        depth: usize,
    ) -> Option<usize> {
        if let Some(position) = known[value.index()] {
            return position;
        }
        // That stands if an operand has no term.
        known[value.index()] = Some(None);
        if self.terms.len() + depth >= MAX_TERMS {
            return None;
        }
        let node = graph.node(value);
        let mut of = |value| self.term(context, value, known, depth + 1);
        let term = match node.kind {
            Kind::Constant(bits) => Term::Constant(bits),
            _ if counters.contains(&value) => Term::Counter,
            Kind::Lane => Term::Constant(0),
            Kind::Carried => Term::Pure(Op::Copy, [of(node.args[0])?].into_iter().collect()),
            Kind::Pure(op) if !op.is_on_pairs() && !op.crosses_lanes() => Term::Pure(
                op,
                node.args
                    .iter()
                    .map(|&arg| of(arg))
                    .collect::<Option<_>>()?,
            ),
            Kind::Part
                if let load = graph.node(node.args[0])
                    && let Kind::Load(Access { memory, offset, .. }) = load.kind
                    && matches!(graph.sharing(memory), Sharing::Constant | Sharing::Batch) =>
            {
                let word = value.0 - node.args[0].0 - 1;
                Term::Load(memory, of(load.args[0])?, offset.wrapping_add(word))
            }
            _ => return None,
        };
        self.terms.push(term);
        *known[value.index()].insert(Some(self.terms.len() - 1))
    }
}

/// Whether the end of any loop depends on what another lane may store.
fn may_poll(graph: &Graph) -> bool {
    let loops = graph
        .nodes
        .iter()
        .filter(|it| matches!(it.kind, Kind::Loop(_)));
    let mut open: Vec<Value> = loops.flat_map(|it| it.args.iter().copied()).collect();
    let mut is_seen = vec![false; graph.nodes.len()];
    while let Some(value) = open.pop() {
        let node = graph.node(value);
        if matches!(node.kind, Kind::Load(it) if graph.sharing(it.memory) == Sharing::Device) {
            return true;
        }
        if !std::mem::replace(&mut is_seen[value.index()], true) {
            open.extend(&node.args);
        }
    }
    false
}

/// Whether native code may take several turns' words at once. The answer is the same for every CPU.
fn may_read_ahead(graph: &Graph, access: Access, step: Option<u32>) -> bool {
    graph.sharing(access.memory) == Sharing::Constant && step == Some(1)
}

#[cfg(test)]
mod tests {
    use crate::{Builder, Memories, Op, Sharing, Value};

    #[test]
    fn rows_conflict_only_at_large_powers_of_two_and_in_light_loops() {
        let conflict = |row_words: u32, operations: u32| {
            let mut b = Builder::new();
            let [uniforms, rows] = [Sharing::Constant, Sharing::Device].map(|it| b.memory(it));
            let length = b.load_at(uniforms, 1);
            let start = b.imul(Value::LANE, length);
            b.repeat(&[Value::ZERO], |b, carried| {
                let word = (0..operations).fold(carried[0], |it, _| b.imul(it, it));
                let address = b.iadd(start, carried[0]);
                b.store(rows, address, &[word]);
                let next = b.with(Op::IAdd, carried[0], 1);
                (vec![next], b.ilt(next, length))
            });
            let (words, mut memories) = ([0, row_words], Memories::default());
            memories.bind(uniforms, &words[..]);
            b.strides(&[Value::LANE]).conflict(&memories)
        };
        assert!(conflict(2048, 5) && conflict(1536, 5));
        assert!(!conflict(2000, 5) && !conflict(128, 5) && !conflict(0, 5));
        assert!(!conflict(2048, 500));
    }
}
