//! From a graph to bytecode: find what is uniform and what is needed, cut that into runs, and give
//! each value a register.

mod analyze;
mod registers;
mod schedule;
mod sink;

use crate::bytecode::Bytecode;
use crate::graph::Graph;
use crate::level::Level;

pub(crate) fn compile(mut graph: Graph, level: Level) -> Bytecode {
    sink::sink(&mut graph);
    let facts = analyze::analyze(&mut graph);
    let mut code = schedule::schedule(&graph, &facts, level);
    registers::allocate(&graph, &mut code);
    code.memories = graph.memories;
    code
}
