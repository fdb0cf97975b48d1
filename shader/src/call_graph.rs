//! The last step of every front end: keeps what the entry point reaches, callees first.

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

fn calls(function: &Function) -> impl Iterator<Item = (usize, Span)> {
    function
        .statements()
        .filter_map(|statement| match statement.kind {
            StatementKind::Call { function, .. } => Some((function.index(), statement.span)),
            _ => None,
        })
}

/// The functions that the entry point reaches. Recursion is an error in the others too.
fn callees_first(module: &Module) -> Result<Vec<FunctionId>, Diagnostic> {
    let (count, entry) = (module.functions.len(), module.entry.index());
    let mut error = None;
    let order = dependencies_first(
        count,
        std::iter::once(entry).chain(0..count),
        |caller| calls(&module.functions[caller]),
        |callee, span| {
            _ = error.get_or_insert_with(|| recursion(&module.functions[callee].name, span))
        },
    );
    let reached = order
        .into_iter()
        .take_while(|&index| index != entry)
        .chain([entry]);
    error.map_or_else(
        || Ok(reached.map(|index| FunctionId(index as u32)).collect()),
        Err,
    )
}

/// The error for a call that closes a cycle.
pub(crate) fn recursion(callee: &str, call: Span) -> Diagnostic {
    Diagnostic::new(
        call,
        format!("recursion is not allowed: `{callee}` calls itself"),
    )
}

/// The nodes that the roots reach, each after those that it needs. An edge is a node and the place
/// that names it, and `cycle` is told of each edge that closes one.
pub(crate) fn dependencies_first<E: Iterator<Item = (usize, Span)>>(
    count: usize,
    roots: impl IntoIterator<Item = usize>,
    edges: impl Fn(usize) -> E,
    mut cycle: impl FnMut(usize, Span),
) -> Vec<usize> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        Unseen,
        Open,
        Done,
    }
    let mut visits = vec![Visit::Unseen; count];
    let mut order = Vec::new();
    for root in roots {
        if visits[root] == Visit::Done {
            continue;
        }
        let mut path = vec![(root, edges(root))];
        while let Some((node, remaining)) = path.last_mut() {
            visits[*node] = Visit::Open;
            let Some((needed, span)) = remaining.next() else {
                visits[*node] = Visit::Done;
                order.push(*node);
                path.pop();
                continue;
            };
            match visits[needed] {
                Visit::Unseen => path.push((needed, edges(needed))),
                Visit::Open => cycle(needed, span),
                Visit::Done => {}
            }
        }
    }
    order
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
