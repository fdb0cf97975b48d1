//! From words to components.

use isogfx_api::Numeric;
use isogfx_lanes::{Builder, Op, Value};

use super::{Codec, Field, Parts, SHARED_EXPONENT_SHIFT, SHARED_EXPONENT_TO_STEP, srgb};
use crate::math::clamp;

impl Codec {
    /// The components of a texel. Those that the format lacks are 0, 0, 0 and 1.
    pub fn decode(self, b: &mut Builder, words: &[Value]) -> [Value; 4] {
        let channels = self.unpack(b, words);
        self.normalize(b, &channels)
    }

    /// The first half of [`decode`](Self::decode): each channel as a multiple of its value, which
    /// can be filtered. A normalized channel is still a whole number, so an 8-bit one filters with
    /// no rounding at all.
    pub fn unpack(self, b: &mut Builder, words: &[Value]) -> Parts {
        let unpack = |(channel, field): (usize, Field)| {
            let word = words[field.word];
            match self.numeric_of(channel) {
                Numeric::Uint => field.unsigned(b, word),
                Numeric::Sint => field.signed(b, word),
                Numeric::Uscaled => {
                    let whole = field.unsigned(b, word);
                    b.itof(whole)
                }
                Numeric::Sscaled => {
                    let whole = field.signed(b, word);
                    b.itof(whole)
                }
                Numeric::Unorm => {
                    let lowered = b.with(Op::ShrU, word, field.shift - field.kept_shift());
                    let whole = b.with(Op::And, lowered, field.largest() << field.kept_shift());
                    b.itof(whole)
                }
                Numeric::Snorm => {
                    let whole = field.signed(b, word);
                    let whole = b.with(Op::IMax, whole, field.largest_signed().wrapping_neg());
                    b.itof(whole)
                }
                Numeric::Srgb => {
                    let byte = field.unsigned(b, word);
                    srgb::decode(b, byte)
                }
                Numeric::Float if field.bits == 32 => word,
                Numeric::Float => {
                    let half = b.with(Op::ShrU, word, field.shift);
                    b.unpack_half(half)
                }
                Numeric::Ufloat => {
                    let small = field.unsigned(b, word);
                    let half = b.with(Op::Shl, small, 15 - field.bits);
                    b.unpack_half(half)
                }
                Numeric::SharedExponent => {
                    let exponent = b.with(Op::ShrU, word, SHARED_EXPONENT_SHIFT);
                    let exponent = b.with(Op::IAdd, exponent, SHARED_EXPONENT_TO_STEP);
                    let step = b.with(Op::Shl, exponent, 23);
                    let mantissa = field.unsigned(b, word);
                    let steps = b.itof(mantissa);
                    b.fmul(steps, step)
                }
            }
        };
        self.fields().enumerate().map(unpack).collect()
    }

    /// The second half of [`decode`](Self::decode).
    pub fn normalize(self, b: &mut Builder, channels: &[Value]) -> [Value; 4] {
        let mut components = [Value::ZERO, Value::ZERO, Value::ZERO, b.uint(self.one())];
        for (channel, (field, &value)) in self.fields().zip(channels).enumerate() {
            components[channel] = match self.numeric_of(channel) {
                Numeric::Unorm => divide(b, value, field.largest() << field.kept_shift()),
                Numeric::Snorm => divide(b, value, field.largest_signed()),
                _ => value,
            };
        }
        components
    }

    /// The channels that [`normalize`](Self::normalize) makes these components of, kept within the range of
    /// a normalized format. Nothing is rounded to the format's steps.
    pub fn denormalize(self, b: &mut Builder, components: [Value; 4]) -> Parts {
        let scale = |(channel, (field, value)): (usize, (Field, Value))| {
            let (lowest, factor) = match self.numeric_of(channel) {
                Numeric::Unorm => (0.0, field.largest() << field.kept_shift()),
                Numeric::Snorm => (-1.0, field.largest_signed()),
                Numeric::Srgb => (0.0, 1),
                _ => return value,
            };
            let clamped = clamp(b, value, lowest, 1.0);
            b.with_float(Op::FMul, clamped, factor as f32)
        };
        self.fields()
            .zip(components)
            .enumerate()
            .map(scale)
            .collect()
    }
}

impl Field {
    fn unsigned(self, b: &mut Builder, word: Value) -> Value {
        let lowered = b.with(Op::ShrU, word, self.shift);
        b.with(Op::And, lowered, self.largest())
    }

    fn signed(self, b: &mut Builder, word: Value) -> Value {
        let raised = b.with(Op::Shl, word, 32 - self.shift - self.bits);
        b.with(Op::ShrS, raised, 32 - self.bits)
    }

    /// A normalized channel is converted where it lies, to save a shift, unless it has the sign bit.
    fn kept_shift(self) -> u32 {
        if self.shift + self.bits < 32 {
            self.shift
        } else {
            0
        }
    }
}

/// The float nearest to `value / divisor`, for every value that a channel can have. A product with
/// the rounded reciprocal alone misses that for half of all bytes.
fn divide(b: &mut Builder, value: Value, divisor: u32) -> Value {
    let reciprocal = 1.0 / f64::from(divisor);
    let high = reciprocal as f32;
    let low = b.with_float(Op::FMul, value, (reciprocal - f64::from(high)) as f32);
    let high = b.float(high);
    b.fma(value, high, low)
}
