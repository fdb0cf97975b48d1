//! Signs, steps, blends and derivatives.

use super::Term;
use crate::ir::{Binary, Op, Scalar, Unary};

pub(crate) fn abs(x: Term<'_>) -> Term<'_> {
    match x.scalar() {
        scalar if scalar.is_float() || scalar.is_signed() => x.abs(),
        _ => x,
    }
}

pub(crate) fn sign(x: Term<'_>) -> Term<'_> {
    match x.scalar().is_float() {
        true => x.like(0).unless(x.above(0), 1).unless(x.below(0), -1),
        false => x.clamp(-1, 1),
    }
}

pub(crate) fn clamp<'a>(x: Term<'a>, low: Term<'a>, high: Term<'a>) -> Term<'a> {
    x.clamp(low, high)
}

/// The remainder with the sign of `y`: GLSL's `mod`.
pub(crate) fn modulo<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    x - y * (x / y).unary(Unary::Floor)
}

/// The remainder with the sign of `x`: WGSL's `%` on floats.
pub(crate) fn remainder<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    x - y * (x / y).unary(Unary::Trunc)
}

/// This form, unlike `x + (y - x) * weight`, gives exactly `y` at a weight of 1.
pub(crate) fn mix<'a>(x: Term<'a>, y: Term<'a>, weight: Term<'a>) -> Term<'a> {
    x * (weight.like(1) - weight) + y * weight
}

pub(crate) fn select<'a>(reject: Term<'a>, accept: Term<'a>, condition: Term<'a>) -> Term<'a> {
    reject.unless(condition, accept)
}

pub(crate) fn step<'a>(edge: Term<'a>, x: Term<'a>) -> Term<'a> {
    x.like(1).unless(x.below(edge), 0)
}

pub(crate) fn smoothstep<'a>(low: Term<'a>, high: Term<'a>, x: Term<'a>) -> Term<'a> {
    let t = ((x - low) / (high - low)).clamp(0, 1);
    t * t * (t * -2 + 3)
}

pub(crate) fn fma<'a>(a: Term<'a>, b: Term<'a>, c: Term<'a>) -> Term<'a> {
    a.build(|builder| builder.fma(a.id, b.id, c.id))
}

pub(crate) fn any(x: Term<'_>) -> Term<'_> {
    x.reduce(Binary::Or)
}

pub(crate) fn all(x: Term<'_>) -> Term<'_> {
    x.reduce(Binary::And)
}

/// Which derivative is wanted.
#[derive(Clone, Copy)]
pub(crate) enum Axis {
    X,
    Y,
    /// The sum of the magnitudes of both.
    Width,
}

pub(crate) fn derivative(x: Term<'_>, axis: Axis, fine: Option<bool>) -> Term<'_> {
    let single = x.to(Scalar::F32);
    let value = single.id;
    let along = |vertical| {
        single.emit(Op::Derivative {
            value,
            vertical,
            fine,
        })
    };
    let result = match axis {
        Axis::X => along(false),
        Axis::Y => along(true),
        Axis::Width => along(false).abs() + along(true).abs(),
    };
    result.to(x.scalar())
}
