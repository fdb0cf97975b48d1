//! From a graph to bytecode. Each pass has a module, and [`compile`] lists them in their order.

mod analyze;
mod coalesce;
mod dependences;
mod freeze;
mod interleave;
mod merges;
mod packing;
mod patterns;
mod registers;
mod runs;
mod schedule;
mod sink;
mod tables;
mod timeline;
mod walks;

use crate::bytecode::Bytecode;
use crate::graph::Graph;
use crate::level::Level;
use crate::memory::ReadAhead;

pub(crate) fn compile(mut graph: Graph, level: Level) -> Bytecode {
    tables::share(&mut graph);
    sink::sink(&mut graph);
    let mut facts = analyze::analyze(&mut graph);
    let mut read_aheads = 0;
    if level.native {
        patterns::guess(&mut graph, &facts);
        read_aheads = walks::find(&mut graph, &facts);
    }
    freeze::freeze(&mut graph, &mut facts);
    merges::move_into_regions(&mut graph, &mut facts);
    let owners = coalesce::owners(&graph, &facts);
    let mut code = schedule::schedule(&graph, &facts, &owners, level);
    code.memories = std::mem::take(&mut graph.memories);
    // The interpreter neither reorders nor packs, so that it stays a plain definition of the results.
    let mut periods = Vec::new();
    if level.native {
        interleave::interleave(&mut code);
        periods = packing::add_calls(&mut code);
    }
    registers::allocate(graph.constants().chain(periods), &mut code);
    code.read_aheads = read_aheads;
    // With an even number, the same register of all chunks would crowd into few sets of the cache.
    code.varying_registers |= 1;
    code.varying_registers += usize::from(read_aheads) * ReadAhead::REGISTERS;
    code
}
