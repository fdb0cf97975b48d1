//! Takes apart the structure in which a function returns several results, as one that was translated
//! from a language with `inout` does.

use rustc_hash::FxHashMap;

use super::is_large;
use crate::ir::edit::{add_value, for_each_block};
use crate::ir::{Function, Module, Op, Statement, StatementKind, Type, ValueId};

/// Gives each function that only returns a new structure with an array its members as results.
pub(super) fn split(module: &mut Module) {
    let mut is_split = Vec::new();
    for function in &mut module.functions {
        receive_members(function, &is_split);
        is_split.push(return_members(function).is_some());
    }
}

fn return_members(function: &mut Function) -> Option<()> {
    let [whole @ Type::Struct(ty)] = &function.results[..] else {
        return None;
    };
    let composes = |statement: &Statement| match &statement.kind {
        StatementKind::Return(values) => matches!(function.value(values[0]).op, Op::Compose(_)),
        _ => true,
    };
    (is_large(whole) && function.missing_result.is_none() && function.statements().all(composes))
        .then_some(())?;
    function.results = ty.members.iter().map(|member| member.ty.clone()).collect();
    for_each_block(function, &mut |function, block| {
        if let Some(StatementKind::Return(values)) = block.last_mut().map(|last| &mut last.kind)
            && let Op::Compose(parts) = &function.value(values[0]).op
        {
            values.clone_from(parts);
        }
    });
    Some(())
}

/// A value that only extracts a member becomes the call's result for that member.
fn receive_members(caller: &mut Function, is_split: &[bool]) {
    if !is_split.contains(&true) {
        return;
    }
    let extracts = (0..).map(ValueId).zip(&caller.values);
    let extracts: FxHashMap<_, _> = extracts
        .filter_map(|(id, value)| match value.op {
            Op::Extract(whole, member) => Some(((whole, member), id)),
            _ => None,
        })
        .collect();
    for_each_block(caller, &mut |caller, block| {
        for mut statement in std::mem::take(block) {
            let mut compose = None;
            if let StatementKind::Call {
                function, results, ..
            } = &mut statement.kind
                && is_split[function.index()]
            {
                let (whole, span) = (results[0], statement.span);
                let ty = caller.value(whole).ty.clone();
                let receive = |member| match extracts.get(&(whole, member)) {
                    Some(&id) => {
                        caller.values[id.index()].op = Op::CallResult;
                        id
                    }
                    None => add_value(caller, whole, Op::CallResult, ty.part(member)).0,
                };
                *results = (0..ty.part_count().unwrap_or(0)).map(receive).collect();
                caller.values[whole.index()].op = Op::Compose(results.clone());
                let kind = StatementKind::Let(whole);
                compose = Some(Statement { kind, span });
            }
            block.push(statement);
            block.extend(compose);
        }
    });
    for_each_block(caller, &mut |caller, block| {
        let is_result = |id: ValueId| caller.value(id).op == Op::CallResult;
        block.retain(|it| !matches!(it.kind, StatementKind::Let(id) if is_result(id)));
    });
}
