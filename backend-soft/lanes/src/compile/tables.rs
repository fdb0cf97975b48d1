//! Keeps one copy for a whole batch of a variable in scratch memory that is the same in every lane.
//!
//! Shaders often fill a private array with constants or uniforms, and then only look things up in it. Its
//! stores then run once, and what is loaded by a uniform index is uniform too.

use super::analyze::{spread, varies};
use crate::graph::{Graph, Kind, Node, Value, VariableStore};
use crate::memory::Memory;

/// How far a difference between lanes is followed from one variable into the next. Past that, none is shared.
const LONGEST_CHAIN: usize = 8;

/// Replaces each [`Kind::Variable`] by zero if its memory is shared, and else by the lane's own address.
pub(super) fn share(graph: &mut Graph) {
    let is_variable = |node: &Node| matches!(node.kind, Kind::Variable(_));
    if !graph.nodes.iter().any(is_variable) {
        return;
    }
    let alike = alike_in_all_lanes(graph);
    let is_shared = |memory: Memory| alike.as_ref().is_some_and(|it| it[memory.index()]);
    for store in &graph.variable_stores {
        if is_shared(store.memory) {
            graph.nodes[store.node.index()].args[1] = store.mask;
        }
    }
    let replacements: Vec<_> = ((0..).map(Value).zip(&graph.nodes))
        .map(|(value, node)| match node.kind {
            Kind::Variable(memory) if is_shared(memory) => Value::ZERO,
            Kind::Variable(_) => node.args[0],
            _ => value,
        })
        .collect();
    graph.replace_arguments(&replacements);
}

/// For each memory, whether all lanes store the same words in it.
fn alike_in_all_lanes(graph: &Graph) -> Option<Vec<bool>> {
    // The forks of a batch would reach one copy at different times.
    if graph.has_waits {
        return None;
    }
    let mut alike = vec![true; graph.memories.len()];
    for _ in 0..LONGEST_CHAIN {
        let varying = spread(graph, |node, varying| match node.kind {
            Kind::Variable(memory) => !alike[memory.index()],
            _ => varies(node, varying),
        });
        let mut is_settled = true;
        for &VariableStore { memory, node, mask } in &graph.variable_stores {
            let args = &graph.node(node).args;
            let mut operands = args[2..].iter().chain([&args[0], &mask]);
            if operands.any(|it| varying[it.index()]) {
                is_settled &= !std::mem::replace(&mut alike[memory.index()], false);
            }
        }
        if is_settled {
            return Some(alike);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::Builder;
    use crate::compile::analyze::analyze;
    use crate::op::Op;

    /// Whether the first word of a variable differs between lanes, once `fill` has stored to it. Only some lanes
    /// have the variable.
    fn differs(fill: impl FnOnce(&mut Builder, Memory, Value)) -> bool {
        let mut b = Builder::new();
        let (memory, some) = (b.scratch(2), b.with(Op::ULe, Value::LANE, 9));
        let word = b.when(some, |b| {
            let start = b.begin_variable(memory, 2);
            b.store(memory, start, &[Value::ZERO]);
            fill(b, memory, start);
            b.load(memory, start)
        });
        let mut graph = b.into_graph();
        share(&mut graph);
        analyze(&mut graph).varying[word.index()]
    }

    #[test]
    fn a_variable_is_shared_only_if_all_its_lanes_store_alike() {
        assert!(!differs(|b, memory, start| b.store(
            memory,
            start,
            &[Value::ALL]
        )));
        assert!(differs(|b, memory, start| b.store(
            memory,
            start,
            &[Value::LANE]
        )));
        assert!(differs(|b, memory, start| {
            let offset = b.with(Op::And, Value::LANE, 16);
            let address = b.iadd(start, offset);
            b.store(memory, address, &[Value::ALL])
        }));
        assert!(differs(|b, memory, start| {
            let is_first = b.ieq(Value::LANE, Value::ZERO);
            b.when(is_first, |b| b.store(memory, start, &[Value::ALL]))
        }));
    }
}
