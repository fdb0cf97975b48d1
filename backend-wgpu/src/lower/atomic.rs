//! Atomic updates of a word that a pointer leads to.

use naga::{AtomicFunction, Expression, PredeclaredType, Statement};

use super::code::Val;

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
pub fn replace<'c>(pointer: Val<'c>, change: impl FnOnce(Val<'c>) -> Val<'c>) -> Val<'c> {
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
pub fn compare_exchange<'c>(pointer: Val<'c>, expected: Val<'c>, value: Val<'c>) -> Val<'c> {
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
