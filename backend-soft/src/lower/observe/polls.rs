//! Finds the atomics by which an invocation waits for another: those that a loop with no barrier
//! repeats, unchanged, until their result ends it.

use isogfx_shader::ir::{AtomicOp, Function, Loop, Op, StatementKind, ValueId, Variable};
use rustc_hash::FxHashSet;

use crate::lower::counters::Blocks;
use crate::lower::survey::Survey;

/// The atomics by which a function waits.
pub(super) fn polls<'a>(
    function: &'a Function,
    survey: &'a Survey,
) -> impl Iterator<Item = ValueId> + 'a {
    function.statements().flat_map(|statement| {
        let StatementKind::Loop(repeat) = &statement.kind else {
            return Vec::new();
        };
        let (inside, mut written) = (flatten(&statement.kind), FxHashSet::default());
        for block in statement.kind.blocks() {
            survey.add_writes(block, &mut written);
        }
        let waits = |kind: &&StatementKind| matches!(kind, StatementKind::Barrier(it) if it.waits_for_workgroup());
        let may_poll = |kind: &&StatementKind| match **kind {
            StatementKind::Let(id) if let Op::Atomic(_, op, operand, _) = function.value(id).op => {
                let swaps = matches!(op, AtomicOp::Exchange | AtomicOp::CompareExchange(_));
                ((swaps || only_looks(function, op, operand)) && !takes_any(function, id, &written)).then_some(id)
            }
            _ => None,
        };
        let mut found: Vec<_> = inside.iter().filter_map(may_poll).collect();
        if !found.is_empty() {
            let (deciding, has_barrier) = (deciding(function, repeat, &inside), inside.iter().any(waits));
            found.retain(|atomic| deciding.contains(atomic) && !has_barrier);
        }
        found
    })
}

/// Whether an atomic is a load, or adds zero, which is how older GLSL loads atomically.
pub(super) fn only_looks(function: &Function, op: AtomicOp, operand: ValueId) -> bool {
    matches!(
        op,
        AtomicOp::Load | AtomicOp::Add | AtomicOp::Or | AtomicOp::Xor
    ) && matches!(&function.value(operand).op, Op::Constant(constant) if constant.bits() == 0)
}

/// A statement and all those within it, in the order of the source.
pub(super) fn flatten(outer: &StatementKind) -> Vec<&StatementKind> {
    let (mut all, mut pending) = (Vec::new(), vec![outer]);
    while let Some(kind) = pending.pop() {
        all.push(kind);
        pending.extend(kind.blocks().into_iter().flatten().rev().map(|it| &it.kind));
    }
    all
}

/// The values that decide when a loop with these statements ends.
fn deciding(function: &Function, repeat: &Loop, inside: &[&StatementKind]) -> FxHashSet<ValueId> {
    let mut values = FxHashSet::from_iter(repeat.test.iter().map(|test| test.condition));
    let mut variables = FxHashSet::default();
    loop {
        let known = values.len() + variables.len();
        for kind in inside.iter().rev() {
            let decides = |kind: &&StatementKind| match kind {
                StatementKind::Let(id) => values.contains(id),
                StatementKind::Store(place, _) => variables.contains(&place.root),
                other => other.is_jump(),
            };
            if flatten(kind).iter().any(decides) {
                values.extend(function.operands(kind));
                if let StatementKind::Let(id) = kind {
                    variables.extend(root(function, *id));
                }
            }
        }
        if values.len() + variables.len() == known {
            return values;
        }
    }
}

/// Whether the operands of an atomic are computed from these variables, or from its own.
fn takes_any(function: &Function, atomic: ValueId, variables: &FxHashSet<Variable>) -> bool {
    let is_wanted = |it| variables.contains(&it) || Some(it) == root(function, atomic);
    let (mut pending, mut seen) = (vec![atomic], FxHashSet::default());
    while let Some(id) = pending.pop() {
        if id != atomic && root(function, id).is_some_and(is_wanted) {
            return true;
        }
        let operands = function.operands(&StatementKind::Let(id));
        pending.extend(operands.into_iter().filter(|&operand| seen.insert(operand)));
    }
    false
}

/// The variable that a value is read from.
fn root(function: &Function, id: ValueId) -> Option<Variable> {
    function.value(id).op.place().map(|place| place.root)
}
