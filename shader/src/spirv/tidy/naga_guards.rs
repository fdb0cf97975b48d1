//! Drops what naga adds to make WGSL safe on a GPU, where the IR is safe without it.

use crate::ir::edit::for_each_block;
use crate::ir::{
    Binary, Constant, Function, LocalId, Module, Op, Place, Scalar, Space, Statement,
    StatementKind, Type, ValueId, Variable,
};

/// The statements at the start of a loop's body that count down from 2^64, and break at 0.
const BOUND_STATEMENTS: usize = 12;

/// Shared memory starts as zero, so one invocation need not clear it while the others wait.
pub fn drop_shared_zeroing(module: &mut Module) {
    let entry = module.function(module.entry);
    let is_shared = |place: &Place| matches!(place.root, Variable::Global(id) if module.global(id).space == Space::Shared);
    let leaves_shared_alone = |statement: &Statement| match &statement.kind {
        StatementKind::Let(id) => !entry.value(*id).op.place().is_some_and(is_shared),
        StatementKind::Store(place, _) => !is_shared(place),
        StatementKind::Declare(_) => true,
        _ => false,
    };
    let cleared = |statement: &Statement| match &statement.kind {
        StatementKind::Store(
            place @ Place {
                root: Variable::Global(id),
                path,
            },
            value,
        ) if is_shared(place) && path.is_empty() && has_bits(entry, *value, 0) => Some(*id),
        _ => None,
    };
    let at = entry
        .body
        .iter()
        .take_while(|it| leaves_shared_alone(it))
        .count();
    if let [first, second, ..] = &entry.body[at..]
        && let (StatementKind::If(_, stores, otherwise), StatementKind::Barrier(barrier)) =
            (&first.kind, &second.kind)
        && otherwise.is_empty()
        && barrier.waits_for_workgroup()
        && let Some(globals) = stores.iter().map(cleared).collect::<Option<Vec<_>>>()
    {
        module.modes.zeroed_shared.extend(globals);
        module.functions[module.entry.index()].body.remove(at);
    }
}

/// Whether a value is a constant whose every scalar has these bits.
fn has_bits(function: &Function, value: ValueId, bits: u64) -> bool {
    match &function.value(value).op {
        Op::Constant(Constant::Composite(parts)) => {
            parts.iter().all(|it| *it == Constant::Scalar(bits))
        }
        Op::Constant(constant) => constant.bits() == bits,
        _ => false,
    }
}

/// No loop runs 2^64 times, and the back ends have their own ways to end one that would.
pub fn drop_loop_bounds(function: &mut Function) {
    if !function
        .locals
        .iter()
        .any(|it| it.ty == Type::Vector(Scalar::U32, 2))
    {
        return;
    }
    // The uses of each value, and the accesses to each local, that are no part of a bound.
    let mut uses = vec![0_i32; function.values.len()];
    let mut accesses = vec![0_i32; function.locals.len()];
    for statement in function.statements() {
        function
            .operands(&statement.kind)
            .iter()
            .for_each(|it| uses[it.index()] += 1);
        let root = match &statement.kind {
            StatementKind::Let(id) => function.value(*id).op.place().map(|place| place.root),
            StatementKind::Store(_, value) if has_bits(function, *value, u32::MAX.into()) => None,
            StatementKind::Store(place, _) => Some(place.root),
            StatementKind::Declare(local) => Some(Variable::Local(*local)),
            _ => None,
        };
        if let Some(Variable::Local(local)) = root {
            accesses[local.index()] += 1;
        }
        if let StatementKind::Loop(repeat) = &statement.kind
            && let Some(counter) = bound_counter(function, &repeat.body)
        {
            let bound = repeat.body[..BOUND_STATEMENTS].iter();
            bound
                .flat_map(|it| function.operands(&it.kind))
                .for_each(|it| uses[it.index()] -= 1);
            accesses[counter.index()] -= 2;
        }
    }
    let is_used =
        |it: &Statement| matches!(it.kind, StatementKind::Let(id) if uses[id.index()] > 0);
    for_each_block(function, &mut |function, block| {
        for statement in block {
            if let StatementKind::Loop(repeat) = &mut statement.kind
                && bound_counter(function, &repeat.body).is_some_and(|it| accesses[it.index()] == 0)
                && !repeat.body[..BOUND_STATEMENTS].iter().any(is_used)
            {
                repeat.body.drain(..BOUND_STATEMENTS);
            }
        }
    });
}

/// The local that a body counts down, if it starts with
/// `if all(0 == n) { break; } n -= vec2(select(0, 1, n.y == 0), 1);`.
fn bound_counter(function: &Function, body: &[Statement]) -> Option<LocalId> {
    use StatementKind::{Break, If, Let, Store};
    let bound = body.get(..BOUND_STATEMENTS)?;
    let (If(is_spent, leave, stay), Store(counter, next)) = (&bound[5].kind, &bound[11].kind)
    else {
        return None;
    };
    let op = |value: ValueId| &function.value(value).op;
    let is = |value, bits| has_bits(function, value, bits);
    let (Let(count), Variable::Local(local)) = (&bound[0].kind, counter.root) else {
        return None;
    };
    let only_computes = bound.iter().filter(|it| match it.kind {
        Let(id) => !matches!(op(id), Op::Atomic(..)),
        _ => false,
    });
    let matches = only_computes.count() == BOUND_STATEMENTS - 2
        && matches!((&leave[..], &stay[..]), ([only], []) if only.kind == Break)
        && function.locals[local.index()].ty == Type::Vector(Scalar::U32, 2)
        && *op(*count) == Op::Load(counter.root.into())
        && matches!(*op(*is_spent), Op::Binary(Binary::And, x, y)
            if matches!((op(x), op(y)), (&Op::Extract(each, 0), &Op::Extract(same, 1))
                if each == same
                    && matches!(*op(each), Op::Binary(Binary::Equal, zero, n) if is(zero, 0) && n == *count)))
        && matches!(*op(*next), Op::Binary(Binary::Subtract, n, step)
            if n == *count && matches!(op(step), Op::Compose(parts)
                if is(parts[1], 1) && matches!(*op(parts[0]), Op::Select(_, one, zero) if is(one, 1) && is(zero, 0))));
    matches.then_some(local)
}
