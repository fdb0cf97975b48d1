//! Two or four small numbers in one `u32`, the first in the lowest bits.

use super::Term;
use crate::ir::{
    Binary,
    Scalar::{self, F32, I32, U32},
    Unary,
};

/// The bit at which each of `count` fields starts.
fn starts(any: Term<'_>, count: u32) -> Term<'_> {
    Term::from_fn(count, |i| any.build(|b| b.uint(i * 32 / count)))
}

/// The largest unsigned number in one of `count` fields.
fn field_max(count: u32) -> i64 {
    (1 << (32 / count)) - 1
}

/// The low bits of each component of an integer vector.
pub(crate) fn pack(fields: Term<'_>) -> Term<'_> {
    let count = fields.count();
    ((fields.cast(U32) & field_max(count)) << starts(fields, count)).reduce(Binary::Or)
}

/// A vector of `count` fields, extended to `I32` or `U32`.
pub(crate) fn unpack(word: Term<'_>, count: u32, scalar: Scalar) -> Term<'_> {
    let spare = i64::from(32 - 32 / count);
    let starts = starts(word, count);
    word.cast(scalar) << (starts.like(spare) - starts) >> spare
}

pub(crate) fn pack_unorm(x: Term<'_>) -> Term<'_> {
    pack(
        (x.clamp(0, 1) * field_max(x.count()))
            .unary(Unary::RoundEven)
            .to(I32),
    )
}

pub(crate) fn pack_snorm(x: Term<'_>) -> Term<'_> {
    pack(
        (x.clamp(-1, 1) * (field_max(x.count()) / 2))
            .unary(Unary::RoundEven)
            .to(I32),
    )
}

/// WGSL's rounding of a scaled component is `floor(x + 0.5)`. This gives the sum, not fused.
fn half_above(x: Term<'_>, scale: i64) -> Term<'_> {
    x.precisely(|x| x * scale + 0.5)
}

pub(crate) fn pack_unorm_ties_up(x: Term<'_>) -> Term<'_> {
    // The conversion rounds a positive number down.
    pack(half_above(x.clamp(0, 1), field_max(x.count())).to(I32))
}

pub(crate) fn pack_snorm_ties_up(x: Term<'_>) -> Term<'_> {
    let sum = half_above(x.clamp(-1, 1), field_max(x.count()) / 2);
    pack(sum.unary(Unary::Floor).to(I32))
}

pub(crate) fn unpack_unorm(word: Term<'_>, count: u32) -> Term<'_> {
    // A field fits an `i32`, which CPUs convert faster.
    unpack(word, count, U32).cast(I32).to(F32) / field_max(count)
}

pub(crate) fn unpack_snorm(word: Term<'_>, count: u32) -> Term<'_> {
    (unpack(word, count, I32).to(F32) / (field_max(count) / 2)).max(-1)
}

pub(crate) fn pack_half(x: Term<'_>) -> Term<'_> {
    pack(x.unary(Unary::PackHalf))
}

pub(crate) fn unpack_half(word: Term<'_>) -> Term<'_> {
    (word >> starts(word, 2)).unary(Unary::UnpackHalf)
}
