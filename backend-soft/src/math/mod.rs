//! Transcendental functions, as polynomials in lane operations, so that every CPU gives the same
//! bits.
//!
//! Each polynomial is a minimax fit. As on GPUs, a denormal argument of `log2` counts as zero, and
//! so does a denormal result of `exp2`.

use isogfx_lanes::{Builder, Op, Value};

#[cfg(test)]
mod tests;

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LOG2_E, PI};

/// Added to a float below 2^22, this leaves the nearest integer in the sum's low bits.
pub const ROUNDING_BIAS: f32 = (3 << 22) as f32;

const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;

/// The polynomial with these coefficients, lowest power first.
pub fn polynomial(b: &mut Builder, x: Value, coefficients: &[f32]) -> Value {
    let (&highest, rest) = coefficients.split_last().expect("a coefficient");
    rest.iter().rfold(b.float(highest), |sum, &coefficient| {
        let coefficient = b.float(coefficient);
        b.fma(sum, x, coefficient)
    })
}

/// `x * factor + addend`, rounded once.
pub fn affine(b: &mut Builder, x: Value, factor: f32, addend: f32) -> Value {
    polynomial(b, x, &[addend, factor])
}

/// `x` between two floats. NaN gives `low`.
pub fn clamp(b: &mut Builder, x: Value, low: f32, high: f32) -> Value {
    let (low, high) = (b.float(low), b.float(high));
    clamp_between(b, x, low, high)
}

/// As [`clamp`], with bounds that are values.
pub fn clamp_between(b: &mut Builder, x: Value, low: Value, high: Value) -> Value {
    let raised = b.fmax(x, low);
    b.fmin(raised, high)
}

/// `x` between two floats. NaN stays NaN.
fn clamp_number(b: &mut Builder, x: Value, low: f32, high: f32) -> Value {
    let (low, high) = (b.float(low), b.float(high));
    let raised = b.fmax(low, x);
    b.fmin(high, raised)
}

/// `2^x`, within 3 units in the last place, and exact for an integer.
pub fn exp2(b: &mut Builder, x: Value) -> Value {
    /// `2^x` from 0 to 1, exact at both ends.
    const POWER: [f32; 6] = [
        1.0,
        0.6931517,
        0.24015927,
        0.055818677,
        0.008990994,
        0.0018793193,
    ];
    // At these bounds the scale is zero and infinity.
    let x = clamp_number(b, x, -127.0, 128.0);
    let whole = b.floor(x);
    let fraction = b.fsub(x, whole);
    let power = polynomial(b, fraction, &POWER);
    let exponent = b.with_float(Op::FAdd, whole, ROUNDING_BIAS + 127.0);
    let scale = b.with(Op::Shl, exponent, MANTISSA_BITS);
    b.fmul(power, scale)
}

/// The base 2 logarithm, with a relative error below 4e-7, and exact for a power of two.
pub fn log2(b: &mut Builder, x: Value) -> Value {
    /// `log2(1 + t) / t`.
    const QUOTIENT: [f32; 8] = [
        LOG2_E,
        -0.72135276,
        0.48092294,
        -0.3602421,
        0.2871107,
        -0.24885571,
        0.23392762,
        -0.1457329,
    ];
    let (exponent, t) = split_exponent(b, x, FRAC_1_SQRT_2);
    let quotient = polynomial(b, t, &QUOTIENT);

    // `t` is always finite, so a special exponent becomes the result.
    let tiny = b.with_float(Op::FLt, x, f32::MIN_POSITIVE);
    let finite = b.with_float(Op::FLt, x, f32::INFINITY);
    let negative = b.flt(x, Value::ZERO);
    let minus_infinity = b.float(f32::NEG_INFINITY);
    let exponent = b.select(tiny, minus_infinity, exponent);
    let exponent = b.select(finite, exponent, x);
    let exponent = b.or(exponent, negative);
    b.fma(t, quotient, exponent)
}

/// The base 2 logarithm of a finite number that is not negative, within 0.001, and exact for a
/// power of two. Zero gives -127.
pub fn rough_log2(b: &mut Builder, x: Value) -> Value {
    let (exponent, t) = split_exponent(b, x, 1.0);
    let quotient = polynomial(b, t, &[1.4228653, -0.5820854, 0.15922005]);
    b.fma(t, quotient, exponent)
}

/// The floats `e` and `t` for which `x = 2^e * (1 + t)`, with `1 + t` from `lowest` to twice that.
fn split_exponent(b: &mut Builder, x: Value, lowest: f32) -> (Value, Value) {
    let above = b.with(Op::ISub, x, lowest.to_bits());
    let exponent = b.with(Op::ShrS, above, MANTISSA_BITS);
    let mantissa = b.with(Op::And, above, (1 << MANTISSA_BITS) - 1);
    let reduced = b.with(Op::IAdd, mantissa, lowest.to_bits());
    (b.itof(exponent), b.with_float(Op::FSub, reduced, 1.0))
}

/// `x^y`. It is 1 where `y` is zero, and else NaN for a negative `x`, unless `y` is a small constant
/// integer.
pub fn pow(b: &mut Builder, x: Value, y: Value) -> Value {
    match b.constant(y).map(f32::from_bits) {
        Some(0.5) => b.fsqrt(x),
        Some(count @ 1.0..=16.0) if count.fract() == 0.0 => multiply_out(b, x, count as u32),
        _ => {
            let logarithm = log2(b, x);
            let exponent = b.fmul(logarithm, y);
            let nonzero = b.fne(y, Value::ZERO);
            let exponent = b.and(exponent, nonzero);
            exp2(b, exponent)
        }
    }
}

fn multiply_out(b: &mut Builder, x: Value, count: u32) -> Value {
    if count == 1 {
        return x;
    }
    let root = multiply_out(b, x, count / 2);
    let square = b.fmul(root, root);
    if count % 2 == 1 {
        b.fmul(square, x)
    } else {
        square
    }
}

/// The sine, within 2e-7 for an angle up to 100,000, and from -1 to 1 for every finite one.
pub fn sin(b: &mut Builder, x: Value) -> Value {
    let biased = affine(b, x, FRAC_1_PI, ROUNDING_BIAS);
    let half_turns = b.with_float(Op::FSub, biased, ROUNDING_BIAS);
    sine_from(b, x, half_turns, biased)
}

/// The cosine, as precise as [`sin`].
pub fn cos(b: &mut Builder, x: Value) -> Value {
    let ahead = affine(b, x, FRAC_1_PI, 0.5);
    let biased = b.with_float(Op::FAdd, ahead, ROUNDING_BIAS);
    let whole = b.with_float(Op::FSub, biased, ROUNDING_BIAS);
    let half_turns = b.with_float(Op::FSub, whole, 0.5);
    sine_from(b, x, half_turns, biased)
}

/// The sine of `x - half_turns * pi`, negated where the lowest bit of `parity` is set.
fn sine_from(b: &mut Builder, x: Value, half_turns: Value, parity: Value) -> Value {
    /// `sin(r) / r` in `r^2`, without its leading 1. The last is raised so that the peak reaches 1.
    const TAIL: [f32; 4] = [-0.1666666, 0.008333056, -0.00019808822, 2.6051e-6];
    const PI_REST: f32 = (std::f64::consts::PI - PI as f64) as f32;
    let reduced = [PI, PI_REST].into_iter().fold(x, |angle, part| {
        let part = b.float(part);
        b.fnma(half_turns, part, angle)
    });
    let sign = b.with(Op::Shl, parity, 31);
    let r = b.xor(reduced, sign);
    let square = b.fmul(r, r);
    let (cube, tail) = (b.fmul(square, r), polynomial(b, square, &TAIL));
    let sine = b.fma(cube, tail, r);
    clamp_number(b, sine, -1.0, 1.0)
}
