//! Removes the copies of arrays that change nothing, so that a shader's time follows its accesses
//! and not the size of its variables.
//!
//! The languages pass arrays by value, and compilers to SPIR-V copy one whenever they index a value.
//! `tables` makes constants of the variables that only ever hold one, `calls` lets a function work
//! on its caller's variable, and `copies` does the same within a function. The last two ask
//! `accesses` what happens to a variable between two statements.

mod accesses;
mod calls;
mod copies;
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
    let mut effects = Effects::of_all(&module);
    let mut instances = Instances::default();
    // Callers come first, so that an instance is made from a function as it was written.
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
