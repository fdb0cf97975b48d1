//! From words to components.

use isogfx_api::Numeric;
use isogfx_lanes::{Builder, NO_BYTE, Op, Value};

use super::{Codec, Field, Parts, SHARED_EXPONENT_SHIFT, SHARED_EXPONENT_TO_STEP, srgb};
use crate::math::clamp;

/// A normalized byte is unpacked this many bits up, where a weighted sum of two leaves it.
const BYTE_SHIFT: u32 = 8;

impl Codec {
    /// The components of a texel. Those that the format lacks are 0, 0, 0 and 1.
    pub fn decode(self, b: &mut Builder, words: &[Value]) -> [Value; 4] {
        let channels = self.unpack(b, words);
        self.normalize(b, &channels)
    }

    /// Whether it is one word whose channels are normalized bytes, which [`blend_bytes`](Self::blend_bytes) takes.
    pub fn is_normalized_bytes(self) -> bool {
        self.numeric() == Numeric::Unorm && self.fields().all(|field| field.byte().is_some())
    }

    /// The unpacked channels of two texels, weighted. The second has `steps` of 256.
    ///
    /// A channel of both texels is put in the halves of one word, and weighed by one operation.
    pub fn blend_bytes(self, b: &mut Builder, [first, second]: [Value; 2], steps: Value) -> Parts {
        const SWAPPED: [u8; 4] = [2, 3, 0, 1];
        let moved = b.with(Op::IMul, steps, 0xffff);
        let weights = b.with(Op::IAdd, moved, 1 << BYTE_SHIFT);
        let second = pick(b, second, SWAPPED);
        // The high bytes come with the second texel before the first.
        let halves = [
            (b.join_halves(first, second), weights),
            (b.join_halves(second, first), pick(b, weights, SWAPPED)),
        ];
        let blend = |field: Field| {
            let (both, weights) = halves[field.shift as usize / 16];
            let pair = match field.shift % 16 {
                0 => b.with(Op::And, both, 0x00ff_00ff),
                _ => pick(b, both, [1, NO_BYTE, 3]),
            };
            let sum = b.dot_halves(pair, weights);
            b.itof(sum)
        };
        self.fields().map(blend).collect()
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
                    let whole = field.placed(b, word, field.kept_shift());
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
        self.placed(b, word, 0)
    }

    /// The channel alone, `shift` bits up.
    fn placed(self, b: &mut Builder, word: Value, shift: u32) -> Value {
        match (self.byte(), shift) {
            (Some(byte @ 1..3), 0) => pick(b, word, [byte]),
            (Some(byte @ (0 | 2..)), BYTE_SHIFT) => pick(b, word, [NO_BYTE, byte]),
            _ => {
                let lowered = b.with(Op::ShrU, word, self.shift - shift);
                b.with(Op::And, lowered, self.largest() << shift)
            }
        }
    }

    /// Which byte of its word it is, if it is one.
    fn byte(self) -> Option<u8> {
        (self.bits == 8 && self.shift.is_multiple_of(8)).then_some(self.shift as u8 / 8)
    }

    fn signed(self, b: &mut Builder, word: Value) -> Value {
        let raised = b.with(Op::Shl, word, 32 - self.shift - self.bits);
        b.with(Op::ShrS, raised, 32 - self.bits)
    }

    /// How many bits up a normalized channel is when it is converted. Unless it is a byte or has the sign
    /// bit, it stays where it lies, to save a shift.
    fn kept_shift(self) -> u32 {
        if self.byte().is_some() {
            BYTE_SHIFT
        } else if self.shift + self.bits < 32 {
            self.shift
        } else {
            0
        }
    }
}

/// The bytes of a word that these numbers name, lowest first, and zeros after them.
fn pick<const N: usize>(b: &mut Builder, word: Value, bytes: [u8; N]) -> Value {
    let mut picks = [NO_BYTE; 4];
    picks[..N].copy_from_slice(&bytes);
    b.with(Op::ShuffleBytes, word, u32::from_le_bytes(picks))
}

/// The float nearest to `value / divisor`, for every value that a channel can have. A product with
/// the rounded reciprocal alone misses that for half of all bytes.
fn divide(b: &mut Builder, value: Value, divisor: u32) -> Value {
    let reciprocal = 1.0 / f64::from(divisor);
    // With no negative term, the builder knows the range of the result, and drops clamps of it.
    let high = match reciprocal as f32 {
        nearest if f64::from(nearest) > reciprocal => nearest.next_down(),
        nearest => nearest,
    };
    let low = b.with_float(Op::FMul, value, (reciprocal - f64::from(high)) as f32);
    let high = b.float(high);
    b.fma(value, high, low)
}
