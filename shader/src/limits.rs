//! Limits that hold in every language. Those on a whole module bound what a back end has to do once
//! it has inlined every call and split every value into scalars.

use crate::{
    Diagnostic,
    ir::{Function, Module, Space, StatementKind, Type},
};

/// Bytes of text, with every include counted each time that it is read.
pub(crate) const MAX_SOURCE_BYTES: usize = 4 << 20;
/// Arrays and structures inside one another.
pub(crate) const MAX_TYPE_DEPTH: u32 = 32;
/// Errors that are reported.
pub(crate) const MAX_ERRORS: usize = 100;
/// Scalar operations, with every call replaced by its function.
const MAX_INLINED_SIZE: u64 = 1 << 21;
/// Blocks and calls inside one another.
const MAX_INLINED_DEPTH: u32 = 256;
/// Bytes of one invocation's variables, along the chain of calls that needs the most.
const MAX_PRIVATE_BYTES: u64 = 1 << 18;

/// What a function costs, with all that it calls.
#[derive(Clone, Copy, Default)]
struct Cost {
    size: u64,
    depth: u32,
    bytes: u64,
}

/// Checks a module whose functions are ordered callees first.
pub(crate) fn check(module: &Module) -> Result<(), Diagnostic> {
    let globals = module.globals.iter();
    let private = globals.filter(|global| global.used && global.space == Space::Private);
    let global_bytes = bytes(private.map(|global| &global.ty));
    let mut costs = Vec::with_capacity(module.functions.len());
    for function in &module.functions {
        let cost = cost(function, &costs);
        let excess = if cost.size > MAX_INLINED_SIZE {
            format!("has more than {MAX_INLINED_SIZE} operations once its calls are inlined")
        } else if cost.depth > MAX_INLINED_DEPTH {
            format!("nests calls and blocks more than {MAX_INLINED_DEPTH} deep")
        } else if cost.bytes.saturating_add(global_bytes) > MAX_PRIVATE_BYTES {
            format!("needs more than {MAX_PRIVATE_BYTES} bytes of variables in each invocation")
        } else {
            costs.push(cost);
            continue;
        };
        return Err(Diagnostic::general(format!("`{}` {excess}", function.name)));
    }
    Ok(())
}

fn cost(function: &Function, callees: &[Cost]) -> Cost {
    let mut total = Cost::default();
    let mut blocks = vec![(&function.body, 0)];
    while let Some((block, depth)) = blocks.pop() {
        total.depth = total.depth.max(depth);
        for statement in block {
            let size = match statement.kind {
                StatementKind::Let(value) | StatementKind::Store(_, value) => {
                    function.value(value).ty.scalar_count()
                }
                StatementKind::Call { function, .. } => {
                    let callee = callees[function.index()];
                    total.depth = total.depth.max(depth + 1 + callee.depth);
                    total.bytes = total.bytes.max(callee.bytes);
                    callee.size + 1
                }
                _ => 1,
            };
            total.size = total.size.saturating_add(size);
            // Counting a large structure's scalars is slow, so do not go on past the limit.
            if total.size > MAX_INLINED_SIZE {
                return total;
            }
            let nested = statement.kind.blocks().into_iter();
            blocks.extend(nested.map(|block| (block, depth + 1)));
        }
    }
    // Those that a front end made up hold one value each, for a moment.
    let named = function
        .locals
        .iter()
        .filter(|local| !local.name.is_empty());
    total.bytes = total
        .bytes
        .saturating_add(bytes(named.map(|local| &local.ty)));
    total
}

/// Every scalar counts as four bytes.
fn bytes<'a>(types: impl Iterator<Item = &'a Type>) -> u64 {
    let scalars = types.map(Type::scalar_count).fold(0, u64::saturating_add);
    scalars.saturating_mul(4)
}
