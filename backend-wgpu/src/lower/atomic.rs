//! Atomic updates of a word that a pointer leads to.

use isogfx_shader::ir::{AtomicOp, Scalar};
use naga::{AtomicFunction, Expression, PredeclaredType, Statement};

use super::body::Body;
use super::code::Val;
use super::types::held_as;

/// Applies `fun` and gives what was there before.
pub fn update<'c>(pointer: Val<'c>, fun: AtomicFunction, value: Val<'c>) -> Val<'c> {
    let code = pointer.code;
    let comparison = matches!(fun, AtomicFunction::Exchange { compare: Some(_) });
    let ty = if comparison {
        let outcome = PredeclaredType::AtomicCompareExchangeWeakResult(value.scalar());
        code.module().generate_predeclared_type(outcome)
    } else {
        value.ty()
    };
    let result = code.result(Expression::AtomicResult { ty, comparison });
    let (pointer, value) = (pointer.handle, value.handle);
    code.push(Statement::Atomic {
        pointer,
        fun,
        value,
        result: Some(result.handle),
    });
    result
}

/// Replaces what is there by `change` of it, trying again until no one else comes between.
fn replace<'c>(pointer: Val<'c>, change: impl FnOnce(Val<'c>) -> Val<'c>) -> Val<'c> {
    let seen = pointer.load().spill();
    pointer.code.repeat(|| {
        let before = seen.load();
        let outcome = update(
            pointer,
            AtomicFunction::Exchange {
                compare: Some(before.handle),
            },
            change(before),
        );
        seen.store(outcome.at(0));
        pointer.code.break_if(outcome.at(1));
    });
    seen.load()
}

/// naga's exchange may fail for no reason, and the IR's may not.
fn compare_exchange<'c>(pointer: Val<'c>, expected: Val<'c>, value: Val<'c>) -> Val<'c> {
    let seen = pointer.code.variable(value.ty());
    pointer.code.repeat(|| {
        let outcome = update(
            pointer,
            AtomicFunction::Exchange {
                compare: Some(expected.handle),
            },
            value,
        );
        seen.store(outcome.at(0));
        pointer
            .code
            .break_if(outcome.at(1) | !outcome.at(0).eq(expected));
    });
    seen.load()
}

impl<'c> Body<'c> {
    /// Updates a `scalar` that is declared as an atomic of type `declared`.
    pub fn atomic(
        &self,
        pointer: Val<'c>,
        declared: naga::Scalar,
        op: AtomicOp,
        value: Val<'c>,
        scalar: Scalar,
    ) -> Val<'c> {
        let (held, bits) = (held_as(scalar), value.cast(declared));
        let by_retrying = |combine: fn(Val<'c>, Val<'c>) -> Val<'c>| {
            replace(pointer, |before| {
                combine(before.cast(held), value).cast(declared)
            })
        };
        let before = match op {
            AtomicOp::Add if scalar.is_float() => by_retrying(|a, b| a + b),
            AtomicOp::Min if held != declared => by_retrying(Val::min),
            AtomicOp::Max if held != declared => by_retrying(Val::max),
            AtomicOp::Add => update(pointer, AtomicFunction::Add, bits),
            AtomicOp::Min => update(pointer, AtomicFunction::Min, bits),
            AtomicOp::Max => update(pointer, AtomicFunction::Max, bits),
            AtomicOp::And => update(pointer, AtomicFunction::And, bits),
            AtomicOp::Or => update(pointer, AtomicFunction::InclusiveOr, bits),
            AtomicOp::Xor => update(pointer, AtomicFunction::ExclusiveOr, bits),
            AtomicOp::Exchange => update(pointer, AtomicFunction::Exchange { compare: None }, bits),
            AtomicOp::CompareExchange(expected) => {
                compare_exchange(pointer, self.value(expected).cast(declared), bits)
            }
        };
        before.cast(held)
    }
}
