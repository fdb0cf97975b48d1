//! Helpers for the passes that change a function.

use super::{Block, Function, Op, Statement, StatementKind, Type, Value, ValueId};

/// Adds a value that is computed where `model` is, and gives the statement that computes it.
pub(crate) fn add_value(
    function: &mut Function,
    model: ValueId,
    op: Op,
    ty: Type,
) -> (ValueId, Statement) {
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
pub(crate) fn for_each_block(
    function: &mut Function,
    change: &mut dyn FnMut(&mut Function, &mut Block),
) {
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
