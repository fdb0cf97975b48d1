//! The last step of both front ends: keeps what the entry point reaches, callees first.

use crate::{
    Diagnostic, Diagnostics,
    ir::{Block, Function, FunctionId, Module, Op, Span, StatementKind, Variable},
    limits,
};

/// Refuses recursion and what is too large, drops and orders the functions, and sets
/// [`Global::used`](crate::ir::Global).
pub(crate) fn finish(mut module: Module) -> Result<Module, Diagnostics> {
    let order = match callees_first(&module) {
        Ok(order) => order,
        Err(error) => return Err(Diagnostics::new(vec![error], module.sources)),
    };
    let mut functions = std::mem::take(&mut module.functions);
    let mut new_ids = vec![module.entry; functions.len()];
    for old in order {
        let mut function = std::mem::take(&mut functions[old.index()]);
        renumber_calls(&mut function.body, &new_ids);
        new_ids[old.index()] = FunctionId(module.functions.len() as u32);
        module.functions.push(function);
    }
    module.entry = new_ids[module.entry.index()];

    for global in &mut module.globals {
        global.used = false;
    }
    for variable in module.functions.iter().flat_map(mentioned_variables) {
        if let Variable::Global(id) = variable {
            module.globals[id.index()].used = true;
        }
    }
    match limits::check(&module) {
        Ok(()) => Ok(module),
        Err(error) => Err(Diagnostics::new(vec![error], module.sources)),
    }
}

fn mentioned_variables(function: &Function) -> impl Iterator<Item = Variable> {
    function
        .statements()
        .filter_map(|statement| match &statement.kind {
            StatementKind::Store(place, _) => Some(place.root),
            StatementKind::Let(value) => match &function.value(*value).op {
                Op::Resource(global, _) => Some(Variable::Global(*global)),
                op => op.place().map(|place| place.root),
            },
            _ => None,
        })
}

fn calls(function: &Function) -> impl Iterator<Item = (FunctionId, Span)> {
    function
        .statements()
        .filter_map(|statement| match statement.kind {
            StatementKind::Call { function, .. } => Some((function, statement.span)),
            _ => None,
        })
}

/// The functions that the entry point reaches. Recursion is an error in the others too.
fn callees_first(module: &Module) -> Result<Vec<FunctionId>, Diagnostic> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        Unseen,
        Open,
        Done,
    }
    let mut visits = vec![Visit::Unseen; module.functions.len()];
    let mut order = Vec::new();
    let all = (0..module.functions.len() as u32).map(FunctionId);
    for root in std::iter::once(module.entry).chain(all) {
        if visits[root.index()] == Visit::Done {
            continue;
        }
        let mut path = vec![(root, calls(module.function(root)))];
        while let Some((caller, remaining)) = path.last_mut() {
            visits[caller.index()] = Visit::Open;
            let Some((callee, span)) = remaining.next() else {
                visits[caller.index()] = Visit::Done;
                order.extend((root == module.entry).then_some(*caller));
                path.pop();
                continue;
            };
            match visits[callee.index()] {
                Visit::Unseen => path.push((callee, calls(module.function(callee)))),
                Visit::Open => {
                    let name = &module.function(callee).name;
                    let message = format!("recursion is not allowed: `{name}` calls itself");
                    return Err(Diagnostic::new(span, message));
                }
                Visit::Done => {}
            }
        }
    }
    Ok(order)
}

fn renumber_calls(body: &mut Block, new_ids: &[FunctionId]) {
    let mut blocks = vec![body];
    while let Some(block) = blocks.pop() {
        for statement in block {
            match &mut statement.kind {
                StatementKind::Call { function, .. } => *function = new_ids[function.index()],
                kind => blocks.extend(kind.blocks_mut()),
            }
        }
    }
}
