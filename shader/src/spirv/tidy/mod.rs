//! Passes over translated IR, in which a value is still visible wherever it dominates.
//!
//! Only `scopes` is needed for the IR to be right. The others bring back what the source had before
//! a compiler made SPIR-V of it, so that a shader is as fast by either way.

mod loops;
mod naga_guards;
mod scopes;
mod variables;

use crate::ir::{Block, Function, Module, Op, Statement, StatementKind, Type, Value, ValueId};

pub fn tidy(module: &mut Module) {
    let calls_may_discard = (module.functions.iter().enumerate())
        .filter(|(position, _)| *position != module.entry.index())
        .flat_map(|(_, function)| function.statements())
        .any(|it| it.kind == StatementKind::Terminate);
    naga_guards::drop_shared_zeroing(module);
    variables::simplify(module);
    for function in &mut module.functions {
        naga_guards::drop_loop_bounds(function);
        loops::shape(function, calls_may_discard);
        scopes::repair(function);
    }
}

/// Adds a value that is computed where `model` is, and gives the statement that computes it.
fn add_value(function: &mut Function, model: ValueId, op: Op, ty: Type) -> (ValueId, Statement) {
    let (id, model) = (ValueId(function.values.len() as u32), function.value(model));
    let (span, precise, synthetic) = (model.span, model.precise, model.synthetic);
    function.values.push(Value {
        op,
        ty,
        span,
        precise,
        synthetic,
    });
    let kind = StatementKind::Let(id);
    (id, Statement { kind, span })
}

/// Changes every block of a function, the inner ones first. The function lacks its body meanwhile.
fn for_each_block(function: &mut Function, change: &mut dyn FnMut(&mut Function, &mut Block)) {
    fn walk(
        function: &mut Function,
        block: &mut Block,
        change: &mut dyn FnMut(&mut Function, &mut Block),
    ) {
        for inner in block
            .iter_mut()
            .flat_map(|statement| statement.kind.blocks_mut())
        {
            walk(function, inner, change);
        }
        change(function, block);
    }
    let mut body = std::mem::take(&mut function.body);
    walk(function, &mut body, change);
    function.body = body;
}
