//! How far values move when something that they are made of goes up by one. These are guesses, and a
//! wrong one costs only time.

use crate::chunk::CHUNK_LANES;
use crate::graph::{Graph, Kind, Node, Value};
use crate::memory::OUT_OF_RANGE;
use crate::op::Op;

/// How many operations back [`per_turn`] looks.
const DEEPEST: u32 = 8;

/// How often a node is taken to run.
pub(crate) fn weight(node: &Node) -> u64 {
    8u64.pow(node.depth.min(4))
}

/// What the address of an access gains from one turn of its loop to the next.
pub(crate) fn per_turn(graph: &Graph, access: &Node) -> Option<u32> {
    step(graph, access.args[0], access.depth, DEEPEST)
}

/// What a value gains from one turn of the loop at `depth` to the next, as long as it meets no limit.
fn step(graph: &Graph, value: Value, depth: u32, reach: u32) -> Option<u32> {
    let node = graph.node(value);
    if node.depth < depth {
        return Some(0);
    }
    let of = |position: usize| step(graph, node.args[position], depth, reach.checked_sub(1)?);
    match node.kind {
        Kind::Carried => {
            let next = graph.node(node.args[1]);
            let counts = matches!(next.kind, Kind::Pure(Op::IAdd)) && next.args[0] == value;
            counts.then(|| graph.constant(next.args[1]))?
        }
        _ => of_operation(graph, node, of),
    }
}

/// The step of an operation's result, as long as it meets no limit. `of` gives that of an operand, by its position.
fn of_operation(graph: &Graph, node: &Node, of: impl Fn(usize) -> Option<u32>) -> Option<u32> {
    let constant = |position: usize| graph.constant(node.args[position]);
    match node.kind {
        Kind::Pure(op @ (Op::IAdd | Op::ISub)) => Some(op.evaluate([of(0)?, of(1)?, 0])),
        Kind::Pure(op @ (Op::IMul | Op::Shl)) => Some(op.evaluate([of(0)?, constant(1)?, 0])),
        Kind::Pure(Op::IMin | Op::IMax | Op::UMin | Op::UMax) => match (of(0)?, of(1)?) {
            (step, 0) | (0, step) => Some(step),
            _ => None,
        },
        Kind::Pure(Op::Select) if constant(2) == Some(OUT_OF_RANGE) => of(1),
        _ => None,
    }
}

/// How far apart neighbouring lanes are in the memories that they stream through, if each of
/// `counters` goes up by one from lane to lane. It is a sum over all accesses, of a cache line at most.
pub(crate) fn spread(graph: &Graph, counters: &[Value]) -> u64 {
    let (mut steps, mut spread) = (Vec::<Option<u32>>::with_capacity(graph.nodes.len()), 0u64);
    for (value, node) in (0..).map(Value).zip(&graph.nodes) {
        let of = |position: usize| *steps.get(node.args[position].index())?;
        if let Kind::Load(access) | Kind::Store(access) = node.kind
            && access.streams
        {
            let words = of(0).map_or(u32::MAX, |step| step.cast_signed().unsigned_abs());
            let words = u64::from(words.min(CHUNK_LANES as u32));
            spread += words * weight(node);
        }
        let step = match node.kind {
            Kind::Constant(_) => Some(0),
            _ if counters.contains(&value) => Some(1),
            Kind::Carried | Kind::Latch => of(0),
            _ if (0..node.args.len()).all(|position| of(position) == Some(0)) => Some(0),
            // A guard chooses between an index and something fixed.
            Kind::Pure(Op::Select) if of(1) == Some(0) => of(2),
            Kind::Pure(Op::Select) if of(2) == Some(0) => of(1),
            _ => of_operation(graph, node, of),
        };
        steps.push(step);
    }
    spread
}

#[cfg(test)]
mod tests {
    use crate::{Builder, Op, Sharing, Value};

    #[test]
    fn accesses_lie_closest_along_the_counter_with_the_shortest_step() {
        let mut b = Builder::new();
        let [sizes, matrix] = [Sharing::Batch, Sharing::Device].map(|it| b.memory(it));
        let row = b.with(Op::And, Value::LANE, 15);
        let (column, width) = (b.with(Op::ShrU, Value::LANE, 4), b.load_at(sizes, 0));
        let start = b.imul(row, width);
        let index = b.iadd(start, column);
        let index = b.umin(index, width);
        let address = b.with(Op::IMul, index, 2);
        b.store(matrix, address, &[row, column]);
        assert_eq!(
            [row, column, Value::ZERO].map(|it| b.spread(&[it])),
            [16, 2, 0]
        );
    }
}
