//! Finds the loads in which each lane *walks* through memory: on each turn of a loop it goes on by a
//! few words. Native code fetches those early. As with a pattern, a wrong guess costs only time.

use super::analyze::Facts;
use crate::chunk::{CHUNK_LANES, ROW_LANES};
use crate::graph::{Graph, Kind, Value};
use crate::memory::{Access, Pattern, ReadAhead, Sharing};
use crate::op::Op;
use crate::steps;

/// How many operations back [`step`] looks.
const DEEPEST: u32 = 8;
/// The most loads of one program that read ahead, since each takes registers in every chunk.
const MAX_READ_AHEADS: u8 = 8;

/// Marks the loads that walk, and gives how many of them got a [`Pattern::Steps`].
pub(super) fn find(graph: &mut Graph, facts: &Facts) -> u8 {
    let mut count = 0;
    for load in (0..graph.nodes.len() as u32).map(Value) {
        let node = graph.node(load);
        if let Kind::Load(mut access) = node.kind
            && access.streams
            && facts.varying[load.index()]
            && let Some(step) = step(graph, node.args[0], node.depth, DEEPEST)
            && (1..=CHUNK_LANES as u32).contains(&step)
        {
            let needed =
                Graph::parts(load, access.words.into()).filter(|it| facts.needed[it.index()]);
            access.walks = true;
            if (step, needed.count()) == (1, 1)
                && count < MAX_READ_AHEADS
                && suits_reading_ahead(graph, access)
            {
                access.pattern = Pattern::Steps(count);
                count += 1;
            }
            graph.nodes[load.index()].kind = Kind::Load(access);
        }
    }
    count
}

/// Whether a load's words stay good for the whole session, and its lanes may well be far apart.
fn suits_reading_ahead(graph: &Graph, access: Access) -> bool {
    let is_sparse = match access.pattern {
        Pattern::Any => true,
        Pattern::Likely(distances) => (1..ROW_LANES as usize).all(|lane| {
            usize::from(distances[lane].abs_diff(distances[lane - 1])) >= ReadAhead::WORDS
        }),
        _ => false,
    };
    // Forks would split a buffer's registers by lanes.
    is_sparse
        && !access.per_quad
        && !graph.has_waits
        && graph.sharing(access.memory) == Sharing::Constant
        && graph.whole(access.memory) == access.memory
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
        _ => steps::of_operation(graph, node, of),
    }
}
