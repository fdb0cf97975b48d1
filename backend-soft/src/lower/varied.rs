//! Gives results the errors that Vulkan allows them, on a device with a variation.
//!
//! A sum or a product that is exact stays so, as on every device. A product that has been through
//! here is no longer fused into a sum. Every result stays near the one that the usual lowering gives,
//! so that a fault there is in the variations too, and does not pass for instability.

use isogfx_lanes::{Builder, Op, Value};
use isogfx_shader::ir::{self, Binary, BuiltIn, Interpolation, Scalar, Subgroup, Unary, ValueId};

use super::words::{self, Words};
use super::{Lowering, Port, arithmetic, bits};
use crate::math;
use crate::sample::{Image, Lookup, Sampler};
use crate::vary::{Leeway, waves};

/// The bits of a half-precision float's mantissa.
const HALF_MANTISSA_BITS: u32 = 10;

/// Units in the last place of a quotient, a root or an interpolated input.
const APPROXIMATE_ULPS: f32 = 2.0;
/// Units in the last place of `exp2(x)` and `log2(x)`. The former has two more for each unit of `x`.
const TRANSCENDENTAL_ULPS: f32 = 3.0;
/// The absolute error of a logarithm near zero.
const LOGARITHM_ERROR: f32 = 1.0 / (1 << 21) as f32;
/// Half the absolute error of a sine. A comparison reaches twice as far as the variations do.
const SINE_ERROR: f32 = 1.0 / (1 << 12) as f32;

impl Lowering<'_> {
    /// Replaces a value that was just defined.
    pub(super) fn vary(&mut self, id: ValueId) {
        let Some(leeway) = Leeway::of(self.variation) else {
            return;
        };
        let ir::Value {
            op, ty, precise, ..
        } = self.frame.function.value(id);
        let Some(scalar) = ty.scalar() else { return };
        let rounding = Rounding { leeway, scalar };
        let varied = match *op {
            ir::Op::Unary(op @ Unary::PackHalf, a) => self.each_component([a], |it, [a]| {
                let moved = leeway.before_narrowing(it.b, a[0], HALF_MANTISSA_BITS);
                it.unary(op, Scalar::F32, &[moved])
            }),
            _ if !scalar.is_float() => return,
            ir::Op::Convert(a) if (self.scalar_of(a), scalar) == (Scalar::F32, Scalar::F16) => self
                .each_component([a], |it, [a]| {
                    let moved = leeway.before_narrowing(it.b, a[0], HALF_MANTISSA_BITS);
                    arithmetic::convert(it.b, Scalar::F32, scalar, &[moved])
                }),
            ir::Op::Binary(Binary::Add | Binary::Subtract | Binary::Multiply, ..)
            | ir::Op::Fma(..)
                if *precise =>
            {
                return;
            }
            ir::Op::Binary(Binary::Min | Binary::Max, ..) => return,
            ir::Op::Binary(..)
            | ir::Op::Fma(..)
            | ir::Op::Unary(Unary::Sqrt | Unary::InverseSqrt, _)
                if scalar == Scalar::F64 =>
            {
                self.each_component([id], |it, [result]| rounding.double(it.b, result))
            }
            _ if scalar == Scalar::F64 => return,
            ir::Op::Unary(op, a) => {
                self.vary_each([id, a], |b, words| rounding.unary(b, op, words))
            }
            ir::Op::Binary(op @ (Binary::Add | Binary::Subtract), x, y) => {
                self.each_component([x, y], |it, operands| {
                    let [x, y] = operands.map(|words| words[0]);
                    let usual =
                        [x, y].map(|word| *it.unvaried_products.get(&word).unwrap_or(&word));
                    let fused = it.binary(op, scalar, &usual[..1], &usual[1..], true)[0];
                    let y = if op == Binary::Subtract {
                        it.b.fneg(y)
                    } else {
                        y
                    };
                    Words::from_slice(&[rounding.sum(it.b, fused, x, y)])
                })
            }
            ir::Op::Binary(op, x, y) => {
                let usual = self.value(id);
                let varied = self.vary_each([id, x, y], |b, words| rounding.binary(b, op, words));
                if op == Binary::Multiply {
                    self.unvaried_products
                        .extend(varied.iter().copied().zip(usual));
                }
                varied
            }
            ir::Op::Fma(x, y, z) => self.vary_each([id, x, y, z], |b, [fused, x, y, z]| {
                let product = b.fmul(x, y);
                let product = bits::wrap(b, scalar, product);
                let product = rounding.binary(b, Binary::Multiply, [product, x, y]);
                rounding.sum(b, fused, product, z)
            }),
            ir::Op::Subgroup(Subgroup::Combine(Binary::Add | Binary::Multiply, ..)) => {
                self.vary_each([id], |b, [result]| rounding.approximate(b, result))
            }
            _ => return,
        };
        self.frame.values[id.index()] = varied;
    }

    /// An input, with the error of its interpolation.
    pub(super) fn vary_input(&mut self, port: Port, input: Value) -> Value {
        let is_interpolated = match port {
            Port::Slot(slot) => slot.interpolation != Interpolation::Flat,
            Port::BuiltIn(BuiltIn::FragCoord, component) => component >= 2,
            Port::BuiltIn(built_in, _) => built_in == BuiltIn::PointCoord,
        };
        match Leeway::of(self.variation) {
            Some(leeway) if is_interpolated && self.module.stage == ir::Stage::Fragment => {
                leeway.approximate(self.b, input, APPROXIMATE_ULPS)
            }
            _ => input,
        }
    }

    /// A filtered read or a gather.
    pub(super) fn vary_sample(
        &mut self,
        image: &Image,
        sampler: &Sampler,
        lookup: &Lookup<'_>,
    ) -> [Value; 4] {
        match Leeway::of(self.variation) {
            Some(leeway) => image.sample_varied(self.b, sampler, lookup, leeway),
            None => image.sample(self.b, sampler, lookup),
        }
    }

    /// A texel that is about to be stored in an image.
    pub(super) fn vary_texel(&mut self, image: &Image, texel: [Value; 4]) -> [Value; 4] {
        let format = image.state.codec.format();
        Leeway::of(self.variation).map_or(texel, |it| it.before_storing(self.b, format, texel))
    }

    /// Builds an atomic access, which a variation makes for some lanes at a time.
    pub(super) fn in_any_order(&mut self, mut access: impl FnMut(&mut Self) -> Words) -> Words {
        let Some(variation) = self.variation else {
            return access(self);
        };
        let mut found = Words::new();
        for wave in waves(self.b, variation) {
            let words = self.when(wave, &mut access);
            found.resize(words.len(), Value::ZERO);
            words::merge(self.b, wave, &words, &mut found);
        }
        found
    }

    /// [`each_component`](Self::each_component), for scalars of one word.
    fn vary_each<const N: usize>(
        &mut self,
        operands: [ValueId; N],
        vary: impl Fn(&mut Builder, [Value; N]) -> Value,
    ) -> Words {
        self.each_component(operands, |it, words| {
            Words::from_slice(&[vary(it.b, words.map(|words| words[0]))])
        })
    }
}

/// The errors of arithmetic on one type of float.
#[derive(Clone, Copy)]
struct Rounding {
    leeway: Leeway,
    scalar: Scalar,
}

impl Rounding {
    fn unary(self, b: &mut Builder, op: Unary, [result, x]: [Value; 2]) -> Value {
        match op {
            Unary::Sqrt | Unary::InverseSqrt => self.approximate(b, result),
            Unary::Exp2 => self.power(b, result, x, 2.0),
            Unary::Log2 => {
                let moved = self.leeway.approximate(b, result, TRANSCENDENTAL_ULPS);
                let error = self.leeway.error(b, result, LOGARITHM_ERROR);
                b.fadd(moved, error)
            }
            Unary::Sin | Unary::Cos => {
                // Reducing the angle to one turn costs its last places too.
                let angle = self.leeway.approximate(b, x, APPROXIMATE_ULPS);
                let function = if op == Unary::Sin {
                    math::sin
                } else {
                    math::cos
                };
                let (near, here) = (function(b, angle), function(b, x));
                let (change, error) =
                    (b.fsub(near, here), self.leeway.error(b, result, SINE_ERROR));
                let error = b.fadd(change, error);
                let moved = b.fadd(result, error);
                let (moved, magnitude) = (math::clamp(b, moved, -1.0, 1.0), b.fabs(x));
                let is_finite = b.with_float(Op::FLt, magnitude, f32::INFINITY);
                let is_zero = b.feq(x, Value::ZERO);
                let moves = b.and_not(is_finite, is_zero);
                b.select(moves, moved, result)
            }
            _ => result,
        }
    }

    fn binary(self, b: &mut Builder, op: Binary, [result, x, y]: [Value; 3]) -> Value {
        match op {
            Binary::Multiply => {
                let lost = b.fms(x, y, result);
                let is_inexact = b.fne(lost, Value::ZERO);
                self.rounded(b, result, is_inexact)
            }
            Binary::Divide => {
                // Even a device that multiplies by a reciprocal is exact for a power of two.
                let mantissa = b.with(Op::Shl, y, 9);
                let (is_exact, moved) = (b.ieq(mantissa, Value::ZERO), self.approximate(b, result));
                b.select(is_exact, result, moved)
            }
            Binary::Pow => {
                // The exponent magnifies the errors of the logarithm, absolute and relative.
                let logarithm = math::log2(b, x);
                let logarithm = b.fabs(logarithm);
                let exponent = b.fma(logarithm, y, y);
                self.power(b, result, exponent, 2.0 + TRANSCENDENTAL_ULPS)
            }
            _ => result,
        }
    }

    /// `x + y` with a rounding of its own, unless that is far from the `usual` result.
    fn sum(self, b: &mut Builder, usual: Value, x: Value, y: Value) -> Value {
        let sum = b.fadd(x, y);
        let sum = bits::wrap(b, self.scalar, sum);
        let [lost_y, lost_x] = [(x, y), (y, x)].map(|(one, other)| {
            let rest = b.fsub(sum, one);
            b.fne(rest, other)
        });
        let is_inexact = b.or(lost_x, lost_y);
        let varied = self.rounded(b, sum, is_inexact);

        let difference = b.fsub(varied, usual);
        let [distance, x, y] = [difference, x, y].map(|it| b.fabs(it));
        let (larger, last_place) = (b.fmax(x, y), f32::EPSILON * (1 << self.spare_bits()) as f32);
        let limit = b.with_float(Op::FMul, larger, 8.0 * last_place);
        let is_near = b.fle(distance, limit);
        b.select(is_near, varied, usual)
    }

    /// The nearest float to a result or, where that is inexact, perhaps one beside it.
    fn rounded(self, b: &mut Builder, nearest: Value, is_inexact: Value) -> Value {
        let steps = self.leeway.scatter(b, nearest, 1.49);
        let moved = self.stepped(b, nearest, steps);
        b.select(is_inexact, moved, nearest)
    }

    fn approximate(self, b: &mut Builder, result: Value) -> Value {
        let steps = self.leeway.error(b, result, APPROXIMATE_ULPS);
        self.stepped(b, result, steps)
    }

    /// The bits of an `f32` that are below this type's last place.
    fn spare_bits(self) -> u32 {
        match self.scalar {
            Scalar::F16 => f32::MANTISSA_DIGITS - 1 - HALF_MANTISSA_BITS,
            _ => 0,
        }
    }

    fn stepped(self, b: &mut Builder, value: Value, steps: Value) -> Value {
        let moved = Leeway::step(b, value, steps, self.spare_bits());
        bits::wrap(b, self.scalar, moved)
    }

    /// A power, whose error grows by so many last places with each unit of its exponent.
    fn power(self, b: &mut Builder, result: Value, exponent: Value, ulps: f32) -> Value {
        let magnitude = b.fabs(exponent);
        let most = math::affine(b, magnitude, ulps, TRANSCENDENTAL_ULPS);
        let (most, share) = (
            math::clamp(b, most, 0.0, 65536.0),
            self.leeway.error(b, result, 1.0),
        );
        let steps = b.fmul(share, most);
        Leeway::step(b, result, steps, 0)
    }

    /// A double whose last bit may be the other one, unless it is so round that it must be exact.
    fn double(self, b: &mut Builder, result: &[Value]) -> Words {
        let (side, is_round) = (
            self.leeway.scatter(b, result[0], 1.0),
            b.ieq(result[0], Value::ZERO),
        );
        let flips = b.flt(side, Value::ZERO);
        let flips = b.and_not(flips, is_round);
        let bit = b.with(Op::And, flips, 1);
        Words::from_slice(&[b.xor(result[0], bit), result[1]])
    }
}
