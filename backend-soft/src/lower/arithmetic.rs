//! Operations on one component.
//!
//! Most use lane operations. The rare 64-bit ones call the definitions that constant folding uses.

use std::sync::Arc;

use isogfx_lanes::{Batch, Builder, CHUNK_LANES, Op, Value};
use isogfx_shader::evaluate;
use isogfx_shader::ir::{Binary, Scalar, Unary};

use super::words::{self, Words};
use super::{Lowering, bits, integer, wide};
use crate::math;
use crate::texel::padded;

impl Lowering<'_> {
    pub(super) fn unary(&mut self, op: Unary, scalar: Scalar, operand: &[Value]) -> Words {
        let b = &mut *self.b;
        let &[a] = operand else {
            if let Some(result) = wide::unary(b, op, scalar, padded(operand)) {
                return result[..].into();
            }
            return by_definition(b, [(scalar, operand)], scalar, move |[a]| {
                evaluate::unary(op, scalar, a)
            });
        };
        let result = match op {
            Unary::Negate if scalar.is_float() => b.fneg(a),
            Unary::Abs if scalar.is_float() => b.fabs(a),
            Unary::Negate => b.isub(Value::ZERO, a),
            Unary::Abs => b.iabs(a),
            Unary::Not => b.not(a),
            Unary::Floor => b.floor(a),
            Unary::Ceil => b.ceil(a),
            Unary::Trunc => b.trunc(a),
            Unary::RoundEven => b.round(a),
            Unary::Fract => {
                let whole = b.floor(a);
                b.fsub(a, whole)
            }
            Unary::Sqrt => b.fsqrt(a),
            Unary::InverseSqrt => {
                let (one, root) = (b.float(1.0), b.fsqrt(a));
                b.fdiv(one, root)
            }
            Unary::Exp2 => math::exp2(b, a),
            Unary::Log2 => math::log2(b, a),
            Unary::Sin => math::sin(b, a),
            Unary::Cos => math::cos(b, a),
            Unary::BitCount => integer::bit_count(b, a),
            Unary::BitReverse => integer::bit_reverse(b, a),
            Unary::LeadingZeros => integer::leading_zeros(b, a),
            Unary::PackHalf => bits::encode(b, Scalar::F16, operand)[0],
            Unary::UnpackHalf => b.unpack_half(a),
        };
        Words::from_slice(&[bits::wrap(b, scalar, result)])
    }

    /// `fusable` allows a product to be fused into a sum, with one rounding.
    pub(super) fn binary(
        &mut self,
        op: Binary,
        scalar: Scalar,
        left: &[Value],
        right: &[Value],
        fusable: bool,
    ) -> Words {
        let compares = matches!(
            op,
            Binary::Equal | Binary::NotEqual | Binary::Less | Binary::LessEqual
        );
        let result_type = if compares { Scalar::Bool } else { scalar };
        let (&[x], &[y]) = (left, right) else {
            if let Some(result) = wide::binary(self.b, op, scalar, padded(left), padded(right)) {
                return result[..words::per_scalar(result_type)].into();
            }
            let define = move |[x, y]: [u64; 2]| evaluate::binary(op, scalar, x, y);
            return by_definition(
                self.b,
                [(scalar, left), (scalar, right)],
                result_type,
                define,
            );
        };
        let result = match scalar.is_float() {
            true => self.float_binary(op, scalar, [x, y], fusable),
            false => integer_binary(self.b, op, scalar, x, y),
        };
        Words::from_slice(&[bits::wrap(self.b, result_type, result)])
    }

    fn float_binary(
        &mut self,
        op: Binary,
        scalar: Scalar,
        [x, y]: [Value; 2],
        fusable: bool,
    ) -> Value {
        let b = &mut *self.b;
        let factors = [x, y].map(|operand| {
            let product = match scalar {
                Scalar::F16 => b.operands(operand, Op::RoundHalf)?[0],
                _ => operand,
            };
            b.operands(product, Op::FMul)
                .filter(|_| fusable && self.products.contains(&operand))
        });
        match (op, factors) {
            (Binary::Add, [_, Some([p, q, _])]) => b.fma(p, q, x),
            (Binary::Add, [Some([p, q, _]), _]) => b.fma(p, q, y),
            (Binary::Add, _) => b.fadd(x, y),
            // Fused, `a * k - b * k` would not be zero where `a` equals `b`.
            (Binary::Subtract, [Some(left), Some(right)])
                if left[..2].iter().any(|factor| right[..2].contains(factor)) =>
            {
                b.fsub(x, y)
            }
            (Binary::Subtract, [_, Some([p, q, _])]) => b.fnma(p, q, x),
            (Binary::Subtract, [Some([p, q, _]), _]) => b.fms(p, q, y),
            (Binary::Subtract, _) => b.fsub(x, y),
            (Binary::Multiply, _) => {
                let product = b.fmul(x, y);
                let product = bits::wrap(b, scalar, product);
                if fusable {
                    self.products.insert(product);
                }
                product
            }
            (Binary::Divide, _) => b.fdiv(x, y),
            (Binary::Min, _) => b.extreme(Op::FMin, x, y),
            (Binary::Max, _) => b.extreme(Op::FMax, x, y),
            (Binary::Pow, _) => math::pow(b, x, y),
            (Binary::Equal, _) => b.feq(x, y),
            (Binary::NotEqual, _) => b.fne(x, y),
            (Binary::Less, _) => b.flt(x, y),
            (Binary::LessEqual, _) => b.fle(x, y),
            _ => unreachable!("{op:?} of floats"),
        }
    }
}

pub(super) fn fma(b: &mut Builder, scalar: Scalar, operands: [&[Value]; 3]) -> Words {
    let [&[x], &[y], &[z]] = operands else {
        return wide::on_doubles(b, Op::DFma, &operands.map(padded))[..].into();
    };
    let result = b.fma(x, y, z);
    Words::from_slice(&[bits::wrap(b, scalar, result)])
}

pub(super) fn convert(b: &mut Builder, from: Scalar, to: Scalar, operand: &[Value]) -> Words {
    let a = operand[0];
    let result = match (from, to) {
        _ if from.is_integer() && to.is_integer() && to.size() == 8 => {
            let extension = if from.is_signed() {
                b.with(Op::ShrS, a, 31)
            } else {
                Value::ZERO
            };
            return Words::from_slice(&[a, operand.get(1).copied().unwrap_or(extension)]);
        }
        _ if from.is_integer() && to.is_integer() => a,
        (_, Scalar::F64) if from.is_integer() => {
            let extended = convert(b, from, Scalar::I64, operand);
            return wide::to_double(b, padded(&extended), from.is_signed())[..].into();
        }
        (Scalar::F64, _) if to.is_integer() => {
            let integer = wide::to_integer(b, padded(operand), to);
            return convert(b, Scalar::I64, to, &integer);
        }
        (Scalar::F16 | Scalar::F32, Scalar::F16 | Scalar::F32) => a,
        (Scalar::I8 | Scalar::I16 | Scalar::I32, Scalar::F16 | Scalar::F32) => b.itof(a),
        (Scalar::U8 | Scalar::U16 | Scalar::U32, Scalar::F16 | Scalar::F32) => b.utof(a),
        (Scalar::F16 | Scalar::F32, Scalar::F64) => return wide::widen(b, a)[..].into(),
        (Scalar::F64, Scalar::F16 | Scalar::F32) => wide::narrow(b, padded(operand)),
        (Scalar::F32, Scalar::I32) => {
            // In this order a NaN passes, and converts to the most negative integer.
            let highest = b.float(2_147_483_520.0);
            let limited = b.fmin(highest, a);
            b.ftoi(limited)
        }
        (Scalar::F32, Scalar::U32) => {
            let positive = b.fmax(a, Value::ZERO);
            let limited = b.with_float(Op::FMin, positive, 4_294_967_040.0);
            b.ftou(limited)
        }
        _ => {
            return by_definition(b, [(from, operand)], to, move |[a]| {
                evaluate::convert(from, to, a)
            });
        }
    };
    Words::from_slice(&[bits::wrap(b, to, result)])
}

fn integer_binary(b: &mut Builder, op: Binary, scalar: Scalar, x: Value, y: Value) -> Value {
    let signed = scalar.is_signed();
    let by_sign = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
    let (op, x, y, negated) = match op {
        Binary::Divide | Binary::Remainder if signed => {
            return integer::divide_signed(b, x, y, op == Binary::Remainder);
        }
        Binary::Divide => return b.divide(x, y),
        Binary::Remainder => return b.remainder(x, y),
        Binary::Less if !signed => return b.ult(x, y),
        Binary::Add => (Op::IAdd, x, y, false),
        Binary::Subtract => (Op::ISub, x, y, false),
        Binary::Multiply => (Op::IMul, x, y, false),
        Binary::Min => (by_sign(Op::IMin, Op::UMin), x, y, false),
        Binary::Max => (by_sign(Op::IMax, Op::UMax), x, y, false),
        Binary::And => (Op::And, x, y, false),
        Binary::Or => (Op::Or, x, y, false),
        Binary::Xor => (Op::Xor, x, y, false),
        Binary::ShiftLeft | Binary::ShiftRight => {
            let shift = if op == Binary::ShiftLeft {
                Op::Shl
            } else {
                by_sign(Op::ShrS, Op::ShrU)
            };
            (shift, x, b.with(Op::And, y, 8 * scalar.size() - 1), false)
        }
        Binary::Equal => (Op::IEq, x, y, false),
        Binary::NotEqual => (Op::IEq, x, y, true),
        Binary::Less => (Op::ILt, x, y, false),
        Binary::LessEqual if signed => (Op::ILt, y, x, true),
        Binary::LessEqual => (Op::ULe, x, y, false),
        Binary::Pow => unreachable!("{op:?} of integers"),
    };
    let result = b.op(op, &[x, y]);
    if negated { b.not(result) } else { result }
}

/// Calls a function on the bits of scalars, lane by lane.
fn by_definition<const N: usize>(
    b: &mut Builder,
    operands: [(Scalar, &[Value]); N],
    result: Scalar,
    define: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
) -> Words {
    let mut args = Vec::new();
    for (scalar, held) in operands {
        let bits = bits::encode(b, scalar, held);
        args.extend(padded::<2>(&bits));
    }
    let count = words::per_scalar(result);
    let routine = move |batch: &mut Batch<'_, '_>| {
        for chunk in batch.chunks() {
            let halves: [_; N] =
                std::array::from_fn(|it| [0, 1].map(|half| batch.argument(2 * it + half, chunk)));
            let results: [u64; CHUNK_LANES] = std::array::from_fn(|lane| {
                define(
                    halves
                        .each_ref()
                        .map(|[low, high]| u64::from(low[lane]) | u64::from(high[lane]) << 32),
                )
            });
            for half in 0..count {
                batch.set_result(
                    half,
                    chunk,
                    results.map(|bits| (bits >> (32 * half)) as u32),
                );
            }
        }
    };
    let bits = b.call_pure(Arc::new(routine), &args, count as u32);
    bits::decode(b, result, &bits)
}
