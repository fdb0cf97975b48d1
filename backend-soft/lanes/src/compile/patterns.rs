//! Guesses how the addresses in a row of lanes lie, from the arithmetic that makes them.
//!
//! It works each address out for the first lanes of a batch. What only a running program knows, such
//! as the id of a workgroup, counts as zero, and no index is taken to be out of range. Native code
//! tests each guess, so a wrong one costs only time.

use std::rc::Rc;

use super::analyze::Facts;
use crate::chunk::ROW_LANES;
use crate::graph::{Graph, Kind, Node, Value};
use crate::memory::{Distances, OUT_OF_RANGE, Pattern};
use crate::op::Op;

/// The lanes that are worked out. Their rows must agree.
const LANES: usize = 64;
const ROW: usize = ROW_LANES as usize;

#[derive(Clone)]
enum Guess {
    Unknown,
    Constant(u32),
    /// The same in all lanes of a row.
    Flat,
    /// These words.
    Exact(Rc<[u32; LANES]>),
    /// These words, plus something that is the same in all lanes of a row and has its low bits clear.
    Relative(Rc<[u32; LANES]>),
}

use Guess::*;

/// Makes a [`Pattern::Likely`] of each [`Pattern::Any`] for which there is a guess.
pub(super) fn guess(graph: &mut Graph, facts: &Facts) {
    let guesses = guess_values(graph, facts);
    for node in &mut graph.nodes {
        if let Kind::Load(access) | Kind::Store(access) = &mut node.kind
            && access.pattern == Pattern::Any
            && !access.per_quad
            && let Some(distances) = guesses[node.args[0].index()].distances()
        {
            access.pattern = Pattern::Likely(distances);
        }
    }
}

/// A carried value is taken to lie as it does on the first turn, until its next turn tells otherwise.
fn guess_values(graph: &Graph, facts: &Facts) -> Vec<Guess> {
    let mut guesses = vec![Unknown; graph.nodes.len()];
    let mut is_refuted = vec![false; graph.nodes.len()];
    loop {
        for (index, node) in graph.nodes.iter().enumerate() {
            guesses[index] = match node.kind {
                Kind::Constant(bits) => Constant(bits),
                _ if !facts.varying[index] => Flat,
                _ if is_refuted[index] || !facts.needed[index] => Unknown,
                _ => guess_node(node, |arg| &guesses[arg.index()]),
            };
        }
        let mut is_settled = true;
        for (index, node) in graph.nodes.iter().enumerate() {
            if matches!(node.kind, Kind::Carried)
                && facts.varying[index]
                && let first @ Some(_) = guesses[index].distances()
                && guesses[node.args[1].index()].distances() != first
            {
                (is_refuted[index], is_settled) = (true, false);
            }
        }
        if is_settled {
            return guesses;
        }
    }
}

fn guess_node<'a>(node: &Node, of: impl Fn(Value) -> &'a Guess) -> Guess {
    let arg = |position| node.args.get(position).map_or(&Constant(0), |&it| of(it));
    match node.kind {
        Kind::Lane => Guess::of_lanes(false, |lane| lane as u32),
        Kind::Pure(op) => guess_operation(op, [0, 1, 2].map(arg)),
        Kind::Load(access) if access.pattern == Pattern::Chunks => Flat,
        Kind::Load(_) | Kind::Choose(..) if node.args.iter().all(|&it| of(it).is_flat()) => Flat,
        Kind::Part | Kind::Carried => arg(0).relative(),
        Kind::Latch if arg(1).is_flat() => arg(0).relative(),
        _ => Unknown,
    }
}

fn guess_operation(op: Op, args @ [a, b, c]: [&Guess; 3]) -> Guess {
    use Op::*;
    let evaluate =
        |is_exact| Guess::of_lanes(is_exact, |lane| op.evaluate(args.map(|it| it.word(lane))));
    match (op, b) {
        (Select, _) if matches!(c, Constant(OUT_OF_RANGE)) => b.clone(),
        (Shuffle, _) if b.is_flat() => Flat,
        _ if op.is_on_pairs() || op.crosses_lanes() => Unknown,
        _ if args.iter().any(|it| matches!(it, Unknown)) => Unknown,
        _ if args.iter().all(|it| it.is_flat()) => Flat,
        _ if args.iter().all(|it| matches!(it, Constant(_) | Exact(_))) => evaluate(true),
        (And, &Constant(bits)) => evaluate(bits < LANES as u32),
        (IAdd | ISub | Copy, _) | (IMul | UMulHigh | Shl | ShrU | ShrS | Or | Xor, Constant(_)) => {
            evaluate(false)
        }
        (IMin | IMax | UMin | UMax, _) if b.is_flat() => a.relative(),
        (IMin | IMax | UMin | UMax, _) if a.is_flat() => b.relative(),
        (Select, _) if a.is_flat() && b.distances() == c.distances() => b.relative(),
        _ => Unknown,
    }
}

impl Guess {
    fn of_lanes(is_exact: bool, word: impl Fn(usize) -> u32) -> Self {
        let words: [u32; LANES] = std::array::from_fn(word);
        match is_exact {
            _ if (0..LANES).all(|lane| words[lane] == words[lane / ROW * ROW]) => Flat,
            true => Exact(words.into()),
            false => Relative(words.into()),
        }
    }

    fn is_flat(&self) -> bool {
        matches!(self, Constant(_) | Flat)
    }

    /// The guess for a value that lies as this one does, but may start anywhere.
    fn relative(&self) -> Self {
        match self {
            Unknown => Unknown,
            Constant(_) | Flat => Flat,
            Exact(words) | Relative(words) => Relative(words.clone()),
        }
    }

    fn word(&self, lane: usize) -> u32 {
        match self {
            Unknown | Flat => 0,
            Constant(bits) => *bits,
            Exact(words) | Relative(words) => words[lane],
        }
    }

    /// The distances in a row, if they are short and the same in each.
    fn distances(&self) -> Option<Distances> {
        let words = match self {
            Unknown => return None,
            Constant(_) | Flat => return Some([0; ROW]),
            Exact(words) | Relative(words) => words,
        };
        let distance = |lane: usize| words[lane].wrapping_sub(words[lane / ROW * ROW]) as i32;
        let first: Distances = std::array::from_fn(|lane| distance(lane) as i16);
        let agrees = |lane| distance(lane) == i32::from(first[lane % ROW]);
        (0..LANES).all(agrees).then_some(first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::analyze::analyze;
    use crate::{Builder, Sharing};

    /// The pattern of a store at an address that is made of a lane's number and a uniform value.
    fn pattern(address: impl FnOnce(&mut Builder, Value, Value) -> Value) -> Pattern {
        let mut b = Builder::new();
        let [input, output] = [Sharing::Batch, Sharing::Device].map(|it| b.memory(it));
        let uniform = b.load_at(input, 0);
        let address = address(&mut b, Value::LANE, uniform);
        b.store(output, address, &[Value::LANE]);
        let mut graph = b.into_graph();
        let facts = analyze(&mut graph);
        guess(&mut graph, &facts);
        let mut stores = graph.nodes.iter().filter_map(|node| match node.kind {
            Kind::Store(access) => Some(access.pattern),
            _ => None,
        });
        stores.next_back().unwrap()
    }

    #[test]
    fn a_guess_sees_through_unknown_starts_and_bounds() {
        let tile = pattern(|b, lane, start| {
            let id = b.iadd(start, lane);
            let (row, column) = (b.with(Op::ShrU, id, 2), b.with(Op::And, id, 3));
            let first = b.with(Op::IMul, row, 17);
            let index = b.iadd(first, column);
            b.umin(index, start)
        });
        assert_eq!(tile, Pattern::Likely([0, 1, 2, 3, 17, 18, 19, 20]));
    }

    #[test]
    fn there_is_no_guess_where_rows_differ_or_strides_are_unknown() {
        assert_eq!(pattern(|b, lane, _| b.imul(lane, lane)), Pattern::Any);
        assert_eq!(pattern(|b, lane, any| b.imul(lane, any)), Pattern::Any);
        assert_eq!(pattern(|b, lane, any| b.and(lane, any)), Pattern::Any);
    }

    #[test]
    fn a_loop_keeps_a_guess_only_if_each_turn_does() {
        let after_loop = |op| {
            pattern(|b, lane, limit| {
                b.repeat(&[lane, Value::ZERO], |b, carried| {
                    let next = [b.with(op, carried[0], 3), b.with(Op::IAdd, carried[1], 1)];
                    (next.into(), b.ilt(next[1], limit))
                })[0]
            })
        };
        let in_line = Pattern::Likely([0, 1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(after_loop(Op::IAdd), in_line);
        assert_eq!(after_loop(Op::IMul), Pattern::Any);
    }
}
