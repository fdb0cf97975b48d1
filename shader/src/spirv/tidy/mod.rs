//! Passes over translated IR, in which a value is still visible wherever it dominates.
//!
//! Only spilling is needed for the IR to be right. The others bring back what the source had before
//! a compiler made SPIR-V of it, so that a shader is as fast by either way.

mod loops;
mod naga_guards;

use crate::arrays::tables;
use crate::ir::{Module, StatementKind, spill::spill_escaping_values};

pub fn tidy(module: &mut Module) {
    let calls_may_discard = (module.functions.iter().enumerate())
        .filter(|(position, _)| *position != module.entry.index())
        .flat_map(|(_, function)| function.statements())
        .any(|it| it.kind == StatementKind::Terminate);
    naga_guards::drop_shared_zeroing(module);
    tables::simplify(module);
    for function in &mut module.functions {
        naga_guards::drop_loop_bounds(function);
        loops::shape(function, calls_may_discard);
        spill_escaping_values(function);
    }
}
