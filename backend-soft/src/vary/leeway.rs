//! The size and the direction of a variation's errors.

use isogfx_api::{Format, Numeric, Variation, Viewport};
use isogfx_lanes::{Builder, Op, Value};

use super::{hash, hash_lanes};
use crate::math::clamp;

/// The pairs of variations, after the one that only reorders, whose errors all lean one way.
const LEANING_PAIRS: u32 = 2;

/// Nearly half a step: a number that is moved by this rounds to either neighbour, unless it is exact.
const UNDER_HALF: f32 = 0.49;

/// How many pixels a vertex may move along an axis. GPUs snap vertices to 256ths of a pixel.
const SNAPPING_ERROR: f32 = 1.4 / 256.0;

/// Something that a device does in one way throughout.
#[derive(Clone, Copy)]
pub enum Choice {
    /// Where vertices snap along an axis.
    Snapping(u32),
    /// Where a lookup lands along an axis.
    Coordinate(u32),
    /// Which row, or column, of a quad gives the derivative along an axis.
    Quad(u32),
    /// Where the lookups of an anisotropic filter lie along an axis of the screen.
    Footprint(u32),
    /// How a level of detail is estimated.
    Lod,
    /// Whether it comes from the ellipse that a pixel covers.
    Ellipse,
    /// How much anisotropic filtering there is.
    Anisotropy,
    /// Which alphas cover a sample, and whether an overflow saturates.
    Limits,
}

/// A variation that changes numbers. These come in pairs with opposite errors, so that one of each
/// pair pushes a value towards any threshold that is near.
#[derive(Clone, Copy, Debug)]
pub struct Leeway {
    pair: u32,
    sign: f32,
}

impl Leeway {
    /// The leeway of a device's variation, if it has one that changes numbers.
    pub fn of(variation: Option<Variation>) -> Option<Self> {
        let index = variation.filter(|it| !it.only_reorders())?.index();
        Some(Self {
            pair: index / 2,
            sign: if index % 2 == 0 { -1.0 } else { 1.0 },
        })
    }

    /// A number from -1 to 1 for a choice. The leaning variations take the extremes.
    pub fn choose(self, choice: Choice) -> f32 {
        let key = match choice {
            Choice::Snapping(axis) => axis,
            Choice::Coordinate(axis) => 2 + axis,
            Choice::Limits => 5,
            Choice::Lod => 6,
            Choice::Anisotropy => 7,
            Choice::Ellipse => 13,
            Choice::Quad(axis) => 8 + axis,
            Choice::Footprint(axis) => 10 + axis,
        };
        self.sign
            * match self.pair {
                LEANING_PAIRS if key % 2 == 1 => -1.0,
                ..=LEANING_PAIRS => 1.0,
                pair => hash(pair << 8 | key) as i32 as f32 / -(i32::MIN as f32),
            }
    }

    /// How far the alpha at which a sample is covered moves, in samples.
    pub fn alpha_to_coverage_error(self) -> f32 {
        UNDER_HALF * self.choose(Choice::Limits)
    }

    /// A viewport that is moved so little that only the snapping of vertices changes.
    pub fn shifted(self, viewport: Viewport) -> Viewport {
        let [x, y] = [0, 1].map(|axis| SNAPPING_ERROR * self.choose(Choice::Snapping(axis)));
        Viewport {
            x: viewport.x + x,
            y: viewport.y + y,
            ..viewport
        }
    }

    /// Builds a number up to `most` either way. It follows from the bits of `result`, so that, as on
    /// any one device, the same computation gives the same result everywhere.
    pub fn scatter(self, b: &mut Builder, result: Value, most: f32) -> Value {
        let random = hash_lanes(b, result, self.pair);
        let random = b.itof(random);
        b.with_float(Op::FMul, random, self.sign * most / i32::MIN as f32)
    }

    /// As [`scatter`](Self::scatter), for an error that a device may make in one direction only.
    pub fn error(self, b: &mut Builder, result: Value, most: f32) -> Value {
        match self.pair {
            ..=LEANING_PAIRS => b.float(self.sign * most),
            _ => self.scatter(b, result, most),
        }
    }

    /// A float that is larger by the whole number nearest to `steps`, each of `2^bits` last places.
    /// Zeros, infinities and their neighbours stay as they are.
    pub fn step(b: &mut Builder, value: Value, steps: Value, bits: u32) -> Value {
        let steps = b.ftoi_round(steps);
        let places = b.with(Op::Shl, steps, bits);
        let (moved, magnitude) = (b.iadd(value, places), b.fabs(value));
        let is_tiny = b.with_float(Op::FLt, magnitude, 4.0 * f32::MIN_POSITIVE);
        let has_room = b.with_float(Op::FLt, magnitude, f32::MAX / 4.0);
        let may_move = b.and_not(has_room, is_tiny);
        b.select(may_move, moved, value)
    }

    /// A float with an [`error`](Self::error) of up to `most` units in the last place.
    pub fn approximate(self, b: &mut Builder, value: Value, most: f32) -> Value {
        let steps = self.error(b, value, most + UNDER_HALF);
        Self::step(b, value, steps, 0)
    }

    /// A float that rounds to either of its neighbours with five bits of exponent and so many of
    /// mantissa. Past the largest, it may become that one.
    pub fn before_narrowing(self, b: &mut Builder, value: Value, mantissa_bits: u32) -> Value {
        let step = 1 << (f32::MANTISSA_DIGITS - 1 - mantissa_bits);
        let steps = self.error(b, value, UNDER_HALF * step as f32);
        let moved = Self::step(b, value, steps, 0);
        if self.choose(Choice::Limits) > 0.0 {
            return moved;
        }
        let largest = 65536.0 - (32768 >> mantissa_bits) as f32;
        let (saturated, magnitude) = (clamp(b, moved, -largest, largest), b.fabs(value));
        let is_finite = b.with_float(Op::FLt, magnitude, f32::INFINITY);
        b.select(is_finite, saturated, value)
    }

    /// A colour whose channels round to either of their neighbours in a format.
    pub fn before_storing(
        self,
        b: &mut Builder,
        format: Format,
        mut color: [Value; 4],
    ) -> [Value; 4] {
        let info = format.info();
        for (index, (value, channel)) in color.iter_mut().zip(info.channels).enumerate() {
            let bits = u32::from(channel.bits);
            let steps = match info.numeric {
                Numeric::Unorm | Numeric::Srgb => (1 << bits) - 1,
                Numeric::Snorm => (1 << (bits - 1)) - 1,
                Numeric::Float | Numeric::Ufloat if bits <= 16 => {
                    *value = self.before_narrowing(b, *value, bits.min(15) - 5);
                    continue;
                }
                _ => continue,
            };
            let mut error = self.error(b, *value, UNDER_HALF / steps as f32);
            if info.numeric == Numeric::Srgb && index < 3 {
                // A little under the slope of the curve that decodes sRGB.
                let slope = clamp(b, *value, 0.0, 1.0);
                let slope = b.fsqrt(slope);
                let slope = b.with_float(Op::FMul, slope, 1.4);
                error = b.fmul(error, slope);
            }
            *value = b.fadd(*value, error);
        }
        color
    }
}
