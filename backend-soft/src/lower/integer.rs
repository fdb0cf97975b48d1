//! Integer operations that no CPU has as one SIMD instruction.

use isogfx_lanes::{Builder, Op, SIGN, Value};

/// Signed `a / divisor` or, with `remainder`, what that leaves.
pub(super) fn divide_signed(b: &mut Builder, a: Value, divisor: Value, remainder: bool) -> Value {
    let divisor = without_guard(b, a, divisor).unwrap_or(divisor);
    let (top, bottom) = (b.iabs(a), b.iabs(divisor));
    let (magnitude, signs) = match remainder {
        true => (b.remainder(top, bottom), a),
        false => (b.divide(top, bottom), b.xor(a, divisor)),
    };
    let negative = b.with(Op::ShrS, signs, 31);
    let flipped = b.xor(magnitude, negative);
    b.isub(flipped, negative)
}

/// A divisor as it was before WGSL's rule made it 1 where the quotient would not exist. Division here
/// has the same results there, and the rule makes a divisor differ among lanes if `a` does.
fn without_guard(b: &mut Builder, a: Value, guarded: Value) -> Option<Value> {
    let [_, _, divisor] = b.operands(guarded, Op::Select)?;
    let [is_zero, is_least, is_minus_one] = [(divisor, 0), (a, SIGN), (divisor, u32::MAX)]
        .map(|(value, bits)| b.with(Op::IEq, value, bits));
    let overflows = b.and(is_least, is_minus_one);
    let (fails, one) = (b.or(is_zero, overflows), b.uint(1));
    (b.select(fails, one, divisor) == guarded).then_some(divisor)
}

/// The bits of `a` that `mask` picks, and those `distance` above them, both moved to `mask`.
fn fields(b: &mut Builder, a: Value, distance: u32, mask: u32) -> (Value, Value) {
    let moved = b.with(Op::ShrU, a, distance);
    (b.with(Op::And, a, mask), b.with(Op::And, moved, mask))
}

const FIELDS: [(u32, u32); 5] = [
    (1, 0x5555_5555),
    (2, 0x3333_3333),
    (4, 0x0f0f_0f0f),
    (8, 0x00ff_00ff),
    (16, 0xffff),
];

pub(super) fn bit_count(b: &mut Builder, mut a: Value) -> Value {
    for &(distance, mask) in &FIELDS[..3] {
        let (low, high) = fields(b, a, distance, mask);
        a = b.iadd(low, high);
    }
    let sums = b.with(Op::IMul, a, 0x0101_0101);
    b.with(Op::ShrU, sums, 24)
}

pub(super) fn bit_reverse(b: &mut Builder, mut a: Value) -> Value {
    for (distance, mask) in FIELDS {
        let (low, high) = fields(b, a, distance, mask);
        let raised = b.with(Op::Shl, low, distance);
        a = b.or(raised, high);
    }
    a
}

pub(super) fn leading_zeros(b: &mut Builder, a: Value) -> Value {
    // Without the bit below the highest, the conversion cannot round up to the next power of two.
    let below = b.with(Op::ShrU, a, 1);
    let thinned = b.and_not(a, below);
    let float = b.utof(thinned);
    let (exponent, of_top_bit) = (b.with(Op::ShrU, float, 23), b.uint(127 + 31));
    let zeros = b.isub(of_top_bit, exponent);
    b.with(Op::UMin, zeros, 32)
}
