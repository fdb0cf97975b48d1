//! Finds the loads in which each lane *walks* through memory: on each turn of a loop it goes on by a
//! few words. Native code fetches those early. As with a pattern, a wrong guess costs only time.

use super::analyze::Facts;
use crate::chunk::{CHUNK_LANES, ROW_LANES};
use crate::graph::{Graph, Kind, Value};
use crate::memory::{Access, Pattern, ReadAhead, Sharing};
use crate::steps;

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
            && let Some(step) = steps::per_turn(graph, node)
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
