//! From components to words. Everything rounds to the nearest and saturates.

use isogfx_api::Numeric;
use isogfx_lanes::{Builder, Op, Value};
use smallvec::smallvec;

use super::{Codec, Field, Parts, SHARED_EXPONENT_SHIFT, SHARED_EXPONENT_TO_STEP, srgb};
use crate::math::{ROUNDING_BIAS, affine, clamp};

impl Codec {
    /// The words of a texel. NaN is stored as zero, or as one fixed NaN in a format that has any.
    pub fn encode(self, b: &mut Builder, mut components: [Value; 4]) -> Parts {
        let mut words: Parts = smallvec![Value::ZERO; self.words() as usize];
        if self.numeric() == Numeric::SharedExponent {
            words[0] = share_exponent(b, &mut components[..3]);
        }
        for (channel, (field, value)) in self.fields().zip(components).enumerate() {
            let bits = match self.numeric_of(channel) {
                Numeric::Uint if field.bits < 32 => b.with(Op::UMin, value, field.largest()),
                Numeric::Sint if field.bits < 32 => {
                    let raised = b.with(Op::IMax, value, !field.largest_signed());
                    let clamped = b.with(Op::IMin, raised, field.largest_signed());
                    b.with(Op::And, clamped, field.largest())
                }
                Numeric::Uint | Numeric::Sint | Numeric::SharedExponent => value,
                Numeric::Unorm => {
                    let clamped = clamp(b, value, 0.0, 1.0);
                    round_product(b, clamped, field.largest())
                }
                Numeric::Snorm => {
                    let is_number = b.feq(value, value);
                    let number = b.and(value, is_number);
                    let clamped = clamp(b, number, -1.0, 1.0);
                    let whole = round_product(b, clamped, field.largest_signed());
                    b.with(Op::And, whole, field.largest())
                }
                Numeric::Srgb => srgb::encode(b, value),
                Numeric::Float if field.bits == 32 => b.canonical_nan(value),
                Numeric::Float => {
                    let value = b.canonical_nan(value);
                    b.pack_half(value)
                }
                Numeric::Ufloat => unsigned_float(b, value, field),
                Numeric::Uscaled | Numeric::Sscaled => unreachable!("only vertices are scaled"),
            };
            let placed = b.with(Op::Shl, bits, field.shift);
            words[field.word] = b.iadd(words[field.word], placed);
        }
        words
    }
}

/// The integer nearest to the exact product. A shift after it makes the subtraction fold away.
fn round_product(b: &mut Builder, value: Value, factor: u32) -> Value {
    let biased = affine(b, value, factor as f32, ROUNDING_BIAS);
    b.with(Op::ISub, biased, ROUNDING_BIAS.to_bits())
}

/// A float with no sign and five bits of exponent. A finite value stays finite.
fn unsigned_float(b: &mut Builder, value: Value, field: Field) -> Value {
    let mantissa_bits = field.bits - 5;
    let dropped = 23 - mantissa_bits;
    let infinity = 31 << mantissa_bits;
    let largest = 65536.0 - (32768 >> mantissa_bits) as f32;
    let finite = clamp(b, value, 0.0, largest);

    let odd = b.with(Op::ShrU, finite, dropped);
    let odd = b.with(Op::And, odd, 1);
    let rounded = b.iadd(finite, odd);
    let rounded = b.with(Op::IAdd, rounded, (1 << (dropped - 1)) - 1);
    let rebiased = b.with(Op::ISub, rounded, (127 - 15) << 23);
    let normal = b.with(Op::ShrU, rebiased, dropped);
    let denormal = round_product(b, finite, 1 << (14 + mantissa_bits));

    let cases = [
        (b.with_float(Op::FLt, finite, 1.0 / 16384.0), denormal),
        (
            b.with_float(Op::FEq, value, f32::INFINITY),
            b.uint(infinity),
        ),
        (
            b.fne(value, value),
            b.uint(infinity | 1 << (mantissa_bits - 1)),
        ),
    ];
    cases.into_iter().fold(normal, |other, (applies, bits)| {
        b.select(applies, bits, other)
    })
}

/// Replaces three floats by nine-bit mantissas, and gives their exponent, in its place in the word.
fn share_exponent(b: &mut Builder, channels: &mut [Value]) -> Value {
    let mut largest = b.float(1.0 / 65536.0);
    for channel in &mut *channels {
        *channel = clamp(b, *channel, 0.0, 511.0 * 128.0);
        largest = b.fmax(largest, *channel);
    }
    // Half a step is added first, since rounding the mantissa may carry into the exponent.
    let rounded = b.with(Op::IAdd, largest, 1 << 14);
    let exponent = b.with(Op::ShrU, rounded, 23);
    let step_exponent = b.with(Op::ISub, exponent, 8);
    let step = b.with(Op::Shl, step_exponent, 23);
    for channel in channels {
        let steps = b.fdiv(*channel, step);
        *channel = b.ftoi_round(steps);
    }
    let shared = b.with(Op::ISub, step_exponent, SHARED_EXPONENT_TO_STEP);
    b.with(Op::Shl, shared, SHARED_EXPONENT_SHIFT)
}
