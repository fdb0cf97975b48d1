//! The sRGB curve, as minimax polynomials: a table would cost a gather for each channel.

use isogfx_lanes::{Builder, Op, Value};

use crate::math::{clamp, polynomial};

/// The linear value of a byte, within 0.004% of it, and exact for 0 and 255.
pub fn decode(b: &mut Builder, byte: Value) -> Value {
    const CURVE: [f32; 8] = [
        8.473057e-4,
        1.3954872e-4,
        7.4107943e-6,
        5.2996647e-8,
        -2.0980226e-10,
        8.314293e-13,
        -2.0097381e-15,
        2.0847729e-18,
    ];
    let x = b.itof(byte);
    let curve = polynomial(b, x, &CURVE);
    let curve = b.with_float(Op::FMin, curve, 1.0);
    let line = b.with_float(Op::FMul, x, 1.0 / (255.0 * 12.92));
    let is_dark = b.with_float(Op::FLt, x, 0.04045 * 255.0);
    b.select(is_dark, line, curve)
}

/// The byte for a linear value: the nearest, unless it is within 0.002 of halfway between two.
pub fn encode(b: &mut Builder, linear: Value) -> Value {
    /// In the fourth root, where the curve is nearly a parabola.
    const CURVE: [f32; 6] = [
        -15.643603, 41.332897, 320.07526, -147.17749, 73.77325, -17.36204,
    ];
    let x = clamp(b, linear, 0.0, 1.0);
    let root = b.fsqrt(x);
    let root = b.fsqrt(root);
    let curve = polynomial(b, root, &CURVE);
    let line = b.with_float(Op::FMul, x, 255.0 * 12.92);
    let is_dark = b.with_float(Op::FLt, x, 0.0031308);
    let encoded = b.select(is_dark, line, curve);
    b.ftoi_round(encoded)
}
