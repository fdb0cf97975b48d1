//! From a graph to a program: find what is uniform and what is needed, cut that into runs, and give
//! each value a register.

mod analyze;
mod registers;
mod schedule;

use crate::graph::Graph;
use crate::{Level, Program};

pub(crate) fn compile(mut graph: Graph, level: Level) -> Program {
    let facts = analyze::analyze(&mut graph);
    let mut program = schedule::schedule(&graph, &facts, level);
    registers::allocate(&graph, &mut program);
    program.memories = graph.memories;
    log::trace!("{program:?}");
    #[cfg(target_arch = "x86_64")]
    {
        program.native = crate::native::Native::generate(&program);
    }
    program
}
