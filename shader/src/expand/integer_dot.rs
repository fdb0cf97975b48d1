//! Dot products of integer vectors. Each operand is extended as its own component type asks, so
//! the two may differ in signedness.

use super::{Term, packing};
use crate::ir::Scalar;

/// The low bits of the dot product, as an integer at least as wide as the components.
pub(crate) fn dot<'a>(a: Term<'a>, b: Term<'a>, result: Scalar) -> Term<'a> {
    a.to(result).dot(b.to(result))
}

/// The dot product plus `accumulator`, clamped to the range of the accumulator's type. Only that
/// last addition saturates.
pub(crate) fn dot_saturating<'a>(a: Term<'a>, b: Term<'a>, accumulator: Term<'a>) -> Term<'a> {
    let scalar = accumulator.scalar();
    let product = dot(a, b, scalar);
    let sum = product + accumulator;
    if !scalar.is_signed() {
        return sum.unless(sum.below(accumulator), -1);
    }
    let sign_bit = i64::from(scalar.size() * 8 - 1);
    let overflows = ((sum ^ product) & (sum ^ accumulator)).below(0);
    let bound = !(accumulator >> sign_bit) ^ (sum.like(1) << sign_bit);
    sum.unless(overflows, bound)
}

/// The four bytes of an `i32` or a `u32`, lowest first, as a vector of that type.
pub(crate) fn unpack(word: Term<'_>) -> Term<'_> {
    packing::unpack(word, 4, word.scalar())
}
