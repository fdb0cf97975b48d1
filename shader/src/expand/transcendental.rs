//! Exponentials, and trigonometric and hyperbolic functions and their inverses, on `f32`.
//!
//! Near 0, where the usual formula would cancel, an odd function is a polynomial. Each table holds
//! the coefficients of `x^3`, `x^5`, ... from a Remez fit with a relative error under 2^-23.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use super::Term;
use crate::ir::{Scalar, Unary};

/// Up to 1.
const ATAN: &[f64] = &[
    -0.333323916,
    0.199742141,
    -0.14041328,
    0.0996847382,
    -0.0602031416,
    0.0247340722,
    -0.00482253691,
];
/// Up to 0.5, as are the next three.
const ASIN: &[f64] = &[0.1666558, 0.0754053124, 0.0400349809, 0.0499531242];
const SINH: &[f64] = &[0.16666134, 0.00840245751];
const TANH: &[f64] = &[-0.333331439, 0.13325879, -0.0530454947, 0.0172414924];
const ASINH: &[f64] = &[-0.166662881, 0.0748475851, -0.0426993336, 0.0201219873];
/// Up to 0.25.
const ATANH: &[f64] = &[0.333338884, 0.199467709, 0.157199438];

/// Past this, `x * x ± 1` rounds to `x * x`, which further on would overflow.
const LARGE: f64 = 8192.0;

fn odd_polynomial<'a>(x: Term<'a>, coefficients: &[f64]) -> Term<'a> {
    let square = x * x;
    let (&highest, lower) = coefficients.split_last().expect("a coefficient");
    let sum = lower
        .iter()
        .rfold(x.like(highest), |sum, &next| sum * square + next);
    x * square * sum + x
}

/// An odd function, from its polynomial below `limit` and its value at `|x|` from there on.
fn odd<'a>(x: Term<'a>, coefficients: &[f64], limit: f64, at_magnitude: Term<'a>) -> Term<'a> {
    let near_zero = odd_polynomial(x, coefficients);
    negate_with(at_magnitude, x).unless(x.abs().below(limit), near_zero)
}

fn negate_with<'a>(value: Term<'a>, sign: Term<'a>) -> Term<'a> {
    value.unless(sign.below(0), -value)
}

pub(crate) fn radians(x: Term<'_>) -> Term<'_> {
    x * (PI / 180.0)
}

pub(crate) fn degrees(x: Term<'_>) -> Term<'_> {
    x * (180.0 / PI)
}

pub(crate) fn exp(x: Term<'_>) -> Term<'_> {
    (x * LOG2_E).unary(Unary::Exp2)
}

pub(crate) fn log(x: Term<'_>) -> Term<'_> {
    x.unary(Unary::Log2) * LN_2
}

pub(crate) fn tan(x: Term<'_>) -> Term<'_> {
    x.unary(Unary::Sin) / x.unary(Unary::Cos)
}

/// Whether `|x|` is above 0.5, and then `acos(|x|) / 2`; otherwise `asin(|x|)`.
fn reduced_asin(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let magnitude = x.abs();
    let outer = magnitude.above(0.5);
    let reduced = magnitude.unless(outer, (magnitude * -0.5 + 0.5).sqrt());
    (outer, odd_polynomial(reduced, ASIN))
}

pub(crate) fn asin(x: Term<'_>) -> Term<'_> {
    let (outer, angle) = reduced_asin(x);
    negate_with(angle.unless(outer, angle * -2 + FRAC_PI_2), x)
}

pub(crate) fn acos(x: Term<'_>) -> Term<'_> {
    let (outer, angle) = reduced_asin(x);
    let of_magnitude = (x.like(FRAC_PI_2) - angle).unless(outer, angle * 2);
    of_magnitude.unless(x.below(0), x.like(PI) - of_magnitude)
}

/// The angle in the first quadrant whose tangent is `ratio`, or its reciprocal where `steep`.
fn quadrant_angle<'a>(ratio: Term<'a>, steep: Term<'a>) -> Term<'a> {
    let angle = odd_polynomial(ratio, ATAN);
    angle.unless(steep, angle.like(FRAC_PI_2) - angle)
}

pub(crate) fn atan(x: Term<'_>) -> Term<'_> {
    let magnitude = x.abs();
    let steep = magnitude.above(1);
    negate_with(
        quadrant_angle(magnitude.unless(steep, x.like(1) / magnitude), steep),
        x,
    )
}

pub(crate) fn atan2<'a>(y: Term<'a>, x: Term<'a>) -> Term<'a> {
    let scalar = x.scalar();
    let (y, x) = (y.to(Scalar::F32), x.to(Scalar::F32));
    let (rise, run) = (y.abs(), x.abs());
    let (low, high) = (rise.min(run), rise.max(run));
    // Two infinities make a diagonal, and two zeros an angle of 0.
    let ratio = (low / high)
        .unless(low.equals(high), 1)
        .unless(high.equals(0), 0);
    let angle = quadrant_angle(ratio, rise.above(run));
    let angle = angle.unless(x.below(0), x.like(PI) - angle);
    // The sign bit, so that -0 is on the lower side of the cut.
    negate_with(angle, y.cast(Scalar::I32)).to(scalar)
}

/// `exp(|x|) / 2` and `exp(-|x|) / 2`. Halving in the exponent puts off the overflow.
fn half_exponentials(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let rising = (x.abs() * LOG2_E - 1).unary(Unary::Exp2);
    (rising, x.like(0.25) / rising)
}

pub(crate) fn sinh(x: Term<'_>) -> Term<'_> {
    let (rising, falling) = half_exponentials(x);
    odd(x, SINH, 0.5, rising - falling)
}

pub(crate) fn cosh(x: Term<'_>) -> Term<'_> {
    let (rising, falling) = half_exponentials(x);
    rising + falling
}

pub(crate) fn tanh(x: Term<'_>) -> Term<'_> {
    let growth = (x.abs() * (2.0 * LOG2_E)).unary(Unary::Exp2);
    odd(x, TANH, 0.5, x.like(1) - x.like(2) / (growth + 1))
}

/// `log(x + sqrt(radicand))`, where `radicand` is close to `x * x` once `x` is large.
fn log_with_root<'a>(x: Term<'a>, radicand: Term<'a>) -> Term<'a> {
    let large = x.above(LARGE);
    log((x + radicand.sqrt()).unless(large, x)) + x.like(0).unless(large, LN_2)
}

pub(crate) fn asinh(x: Term<'_>) -> Term<'_> {
    odd(x, ASINH, 0.5, log_with_root(x.abs(), x * x + 1))
}

pub(crate) fn acosh(x: Term<'_>) -> Term<'_> {
    log_with_root(x, (x - 1) * (x + 1))
}

pub(crate) fn atanh(x: Term<'_>) -> Term<'_> {
    let magnitude = x.abs();
    let ratio = (magnitude + 1) / (x.like(1) - magnitude);
    odd(x, ATANH, 0.25, ratio.unary(Unary::Log2) * (LN_2 / 2.0))
}
