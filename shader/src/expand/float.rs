//! Functions that take a float apart or put one together.

use super::Term;
use crate::ir::{Scalar, Unary};

/// Where the exponent lies in the 32 highest bits of an `f32` or `f64`.
struct ExponentField {
    shift: i64,
    bias: i64,
}

impl ExponentField {
    fn of(x: Term<'_>) -> Self {
        match x.scalar() {
            Scalar::F64 => Self {
                shift: 20,
                bias: 1023,
            },
            _ => Self {
                shift: 23,
                bias: 127,
            },
        }
    }

    fn mask(&self) -> i64 {
        (2 * self.bias + 1) << self.shift
    }
}

/// An `f16` as the `f32` that holds it exactly.
fn widen(x: Term<'_>) -> Term<'_> {
    match x.scalar() {
        Scalar::F16 => x.to(Scalar::F32),
        _ => x,
    }
}

fn high_word(x: Term<'_>) -> Term<'_> {
    match x.scalar() {
        Scalar::F64 => Term::from_fn(x.count(), |i| x.at(i).cast(Scalar::U32).at(1)),
        _ => x.cast(Scalar::U32),
    }
}

fn with_high_word<'a>(x: Term<'a>, high: Term<'a>) -> Term<'a> {
    match x.scalar() {
        Scalar::F64 => Term::from_fn(x.count(), |i| {
            let words = [x.at(i).cast(Scalar::U32).at(0), high.at(i)];
            Term::from_fn(2, |word| words[word as usize]).cast(Scalar::F64)
        }),
        scalar => high.cast(scalar),
    }
}

/// On the bits, since drivers fold `x != x` away. A conversion to `f32` keeps a NaN.
pub(crate) fn is_nan(x: Term<'_>) -> Term<'_> {
    (x.to(Scalar::F32).cast(Scalar::U32) & 0x7fff_ffff).above(0x7f80_0000)
}

pub(crate) fn is_infinite(x: Term<'_>) -> Term<'_> {
    match x.scalar() {
        Scalar::F64 => x.abs().above(f64::MAX),
        _ => (high_word(widen(x)) & 0x7fff_ffff).equals(0x7f80_0000),
    }
}

/// The fraction and the whole part.
pub(crate) fn modf<'a>(arguments: &[Term<'a>]) -> [Term<'a>; 2] {
    let x = arguments[0];
    let whole = x.unary(Unary::Trunc);
    [(x - whole).unless(is_infinite(x), 0), whole]
}

/// The significand, from 0.5 up to 1, and the exponent.
pub(crate) fn frexp<'a>(arguments: &[Term<'a>]) -> [Term<'a>; 2] {
    const DENORMAL_SHIFT: i64 = 60;
    let x = widen(arguments[0]);
    let field = ExponentField::of(x);
    let denormal = (high_word(x) & field.mask()).equals(0);
    let x = x.unless(denormal, x * (1 << DENORMAL_SHIFT));
    let high = high_word(x);
    let biased = ((high & field.mask()) >> field.shift).cast(Scalar::I32);
    let exponent = biased
        - biased
            .like(field.bias - 1)
            .unless(denormal, field.bias - 1 + DENORMAL_SHIFT);
    let significand = with_high_word(x, high & !field.mask() | (field.bias - 1) << field.shift);
    let zero = biased.equals(0);
    [
        significand.unless(zero, x).to(arguments[0].scalar()),
        exponent.unless(zero, 0),
    ]
}

pub(crate) fn ldexp<'a>(x: Term<'a>, exponent: Term<'a>) -> Term<'a> {
    let field = ExponentField::of(widen(x));
    // Three normal powers of two span the way from the least float to the greatest.
    let scale = |mut product: Term<'a>| {
        let mut remaining = exponent.to(Scalar::I32);
        for _ in 0..3 {
            let step = remaining.clamp(1 - field.bias, field.bias);
            let high = ((step + field.bias) << field.shift).cast(Scalar::U32);
            product = product * with_high_word(product.like(0), high);
            remaining = remaining - step;
        }
        product
    };
    widen(x).precisely(scale).to(x.scalar())
}

pub(crate) fn quantize_to_f16(x: Term<'_>) -> Term<'_> {
    x.unary(Unary::PackHalf).unary(Unary::UnpackHalf)
}
