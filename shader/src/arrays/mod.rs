//! Removes the copies of arrays that change nothing, so that a shader's time follows its accesses
//! and not the size of its variables.
//!
//! The languages pass arrays by value, and compilers to SPIR-V copy one whenever they index a value.
//! `tables` makes constants of the variables that only ever hold one, `calls` lets a function work
//! on its caller's variable, and `copies` does the same within a function. The last two ask
//! `accesses` what happens to a variable between two statements. `results` prepares for `calls`.

mod accesses;
mod calls;
mod copies;
mod results;
pub(crate) mod tables;

use crate::call_graph;
use crate::ir::{FunctionId, Module, Type};
use accesses::Effects;
use calls::Instances;

/// An array of up to this many elements costs little to copy.
const LONGEST_SMALL_ARRAY: u32 = 4;
/// Each round removes one copy of a chain. Real chains are short.
const MAX_ROUNDS: usize = 24;

/// An equivalent module with fewer copies of arrays, or `None` if it has none to lose. Its globals
/// start with those of `module`.
pub fn without_array_copies(module: &Module) -> Option<Module> {
    let mut values = module.functions.iter().flat_map(|it| &it.values);
    if !values.any(|value| is_large(&value.ty)) {
        return None;
    }
    let mut module = module.clone();
    results::split(&mut module);
    let mut effects = Effects::of_all(&module);
    // A call looks at its callee, so that loses its own idle copies first.
    for id in (0..module.functions.len() as u32).map(FunctionId) {
        let _ = (0..MAX_ROUNDS).find(|_| !copies::remove_some(&mut module, id, &effects));
    }
    let mut instances = Instances::default();
    // Callers come first, so that an instance is made from a function whose locals are still its own.
    let mut pending: Vec<_> = (0..module.functions.len() as u32).map(FunctionId).collect();
    while let Some(id) = pending.pop() {
        for _ in 0..MAX_ROUNDS {
            let has_changed = copies::remove_some(&mut module, id, &effects)
                || instances.share_arguments(&mut module, id, &mut effects);
            if !has_changed {
                break;
            }
        }
        pending.extend(instances.first_called_by(module.function(id)));
    }
    tables::simplify(&mut module);
    call_graph::finish(module).ok()
}

fn is_large(ty: &Type) -> bool {
    match ty {
        Type::Array(element, length) => *length > Some(LONGEST_SMALL_ARRAY) || is_large(element),
        Type::Struct(ty) => ty.members.iter().any(|member| is_large(&member.ty)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Constant, Op, Stage, StatementKind};
    use crate::{Shader, ShaderSource, Specialization};

    /// How often a compute shader still loads, stores or passes a whole array, other than to clear it.
    fn copies_left(wgsl: &str) -> usize {
        let shader = Shader::parse(&ShaderSource::wgsl(wgsl)).unwrap();
        let module = shader.module(Stage::Compute, None, &Specialization::new());
        let module = without_array_copies(&module.unwrap()).unwrap();
        let copies = module.functions.iter().flat_map(|function| {
            let operands = function.statements().flat_map(|it| match it.kind {
                StatementKind::Let(id) => vec![id],
                ref other => function.operands(other),
            });
            operands.map(|id| function.value(id)).filter(|value| {
                is_large(&value.ty) && !matches!(value.op, Op::Constant(Constant::Zero))
            })
        });
        copies.count()
    }

    #[test]
    fn a_stack_that_goes_in_and_out_of_calls_by_value_is_never_copied() {
        let source = "
            struct Stack { size: u32, item: array<u32, 64> }
            struct Popped { top: u32, rest: Stack }
            @group(0) @binding(0) var<storage, read_write> sum: u32;
            fn push(old: Stack, value: u32) -> Stack {
                var s = Stack(); s = old; s.item[s.size] = value; s.size++; return s;
            }
            fn pop(old: Stack) -> Popped {
                var s = Stack(); s = old; s.size--; let top = s.item[s.size]; return Popped(top, s);
            }
            @compute @workgroup_size(1) fn main() {
                var s = Stack();
                s = push(s, sum);
                while s.size > 0 { let popped = pop(s); let top = popped.top; s = popped.rest; sum += top; }
            }";
        assert_eq!(copies_left(source), 0);
    }

    #[test]
    fn a_global_that_is_cleared_and_then_filled_once_is_a_table() {
        let source = "
            var<private> table: array<u32, 5>;
            @group(0) @binding(0) var<storage, read_write> word: u32;
            fn look_up() { word = table[word]; }
            fn fill() { table = array(1, 2, 3, 4, 5); look_up(); }
            @compute @workgroup_size(1) fn main() { table = array<u32, 5>(); fill(); }";
        assert_eq!(copies_left(source), 0);
    }
}
