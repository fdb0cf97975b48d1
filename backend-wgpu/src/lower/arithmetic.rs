//! Operators and conversions, with the results that the IR defines and naga leaves open.

use isogfx_shader::evaluate;
use isogfx_shader::ir::{Binary, Constant, Scalar, Type, Unary};
use naga::{BinaryOperator, MathFunction as Math};

use super::code::Val;
use super::types::{from_words, held_as, is_small, to_words, word_count, wrap};

pub fn unary(op: Unary, value: Val<'_>, scalar: Scalar) -> Val<'_> {
    let function = match op {
        Unary::Negate => return wrap(-value, scalar),
        Unary::Not => return wrap(!value, scalar),
        Unary::Abs => return wrap(value.apply(Math::Abs), scalar),
        // The bound only changes one NaN to another. Without it, NVIDIA's compiler takes packing and
        // unpacking again to do nothing, and drops the rounding.
        Unary::PackHalf => return value.map(pack_half).min(0xfffe),
        Unary::UnpackHalf => return value.map(unpack_half),
        Unary::Floor => Math::Floor,
        Unary::Ceil => Math::Ceil,
        Unary::Trunc => Math::Trunc,
        Unary::RoundEven => Math::Round,
        Unary::Fract => Math::Fract,
        Unary::Sqrt => Math::Sqrt,
        Unary::InverseSqrt => Math::InverseSqrt,
        Unary::Exp2 => Math::Exp2,
        Unary::Log2 => Math::Log2,
        Unary::Sin => Math::Sin,
        Unary::Cos => Math::Cos,
        Unary::BitCount => Math::CountOneBits,
        Unary::BitReverse => Math::ReverseBits,
        Unary::LeadingZeros => Math::CountLeadingZeros,
    };
    value.apply(function)
}

pub fn pack_half(value: Val<'_>) -> Val<'_> {
    value
        .code
        .vector([value, value.like(0)])
        .apply(Math::Pack2x16float)
}

pub fn unpack_half(bits: Val<'_>) -> Val<'_> {
    bits.apply(Math::Unpack2x16float).at(0)
}

/// `scalar` is the type of the left operand's components.
pub fn binary<'c>(op: Binary, a: Val<'c>, b: Val<'c>, scalar: Scalar) -> Val<'c> {
    let count = || {
        let mask = 8 * scalar.size() - 1;
        b.known()
            .map_or_else(|| b & mask, |count| b.code.u32(count & mask))
    };
    match op {
        Binary::Add => wrap(a + b, scalar),
        Binary::Subtract => wrap(a - b, scalar),
        Binary::Multiply => wrap(a * b, scalar),
        Binary::Divide => wrap(a / b, scalar),
        Binary::Remainder => a % b,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::Pow => a.math(Math::Pow, &[b]),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor if scalar == Scalar::Bool => a.binary(BinaryOperator::NotEqual, b),
        Binary::Xor => a ^ b,
        Binary::ShiftLeft => wrap(a << count(), scalar),
        Binary::ShiftRight => a >> count(),
        Binary::Equal => a.eq(b),
        // naga's own `!=` is false for NaN.
        Binary::NotEqual => !a.eq(b),
        Binary::Less => a.lt(b),
        Binary::LessEqual => a.le(b),
    }
}

/// Whether each component is a NaN, by its bits, which fast math leaves alone.
pub fn is_nan(value: Val<'_>) -> Val<'_> {
    let magnitude = value.convert(naga::Scalar::F32).cast(naga::Scalar::U32) & 0x7fff_ffff;
    magnitude.like(f32::INFINITY.to_bits()).lt(magnitude)
}

/// As [`binary`] of floats, for a compiler that takes no float for a NaN.
pub fn binary_with_nans<'c>(op: Binary, a: Val<'c>, b: Val<'c>, scalar: Scalar) -> Val<'c> {
    let plain = binary(op, a, b, scalar);
    match op {
        Binary::Min | Binary::Max => is_nan(a).select(b, is_nan(b).select(a, plain)),
        Binary::Equal => plain & !(is_nan(a) | is_nan(b)),
        Binary::NotEqual => plain | is_nan(a) | is_nan(b),
        _ => plain,
    }
}

/// As [`convert`] from floats to integers, for such a compiler.
pub fn convert_with_nans(value: Val<'_>, from: Scalar, to: Scalar) -> Val<'_> {
    let nan = evaluate::convert(Scalar::F32, from, f32::NAN.to_bits().into());
    let of_nan = Constant::Scalar(evaluate::convert(from, to, nan));
    let of_nan = value.code.constant(&of_nan, &Type::Scalar(to));
    is_nan(value).select(of_nan.splat(value.width()), convert(value, from, to))
}

/// Floats that no compiler can fuse or reorder with what uses them, since naga has no `precise`. The
/// bound on their bits only changes one NaN to another.
pub fn rounded(value: Val<'_>, scalar: Scalar) -> Val<'_> {
    if scalar == Scalar::F32 {
        return value
            .cast(naga::Scalar::U32)
            .min(u32::MAX - 1)
            .cast(naga::Scalar::F32);
    }
    let bound = if scalar == Scalar::F16 {
        0xfffe
    } else {
        u32::MAX - 1
    };
    value.map(|component| {
        let mut words = to_words(component, scalar);
        let highest = words.len() - 1;
        words[highest] = words[highest].min(bound);
        from_words(&words, scalar)
    })
}

/// A constant integer divisor with 1 for each 0, which naga refuses. The results are the same.
pub fn nonzero_divisor(divisor: &Constant, ty: &Type) -> Constant {
    match (divisor, ty) {
        (Constant::Composite(parts), _) => Constant::Composite(
            parts
                .iter()
                .map(|part| nonzero_divisor(part, &ty.part(0)))
                .collect(),
        ),
        (Constant::Zero, &Type::Vector(_, width)) => {
            Constant::Composite(vec![Constant::Scalar(1); width.into()].into())
        }
        (Constant::Zero | Constant::Scalar(0), _) => Constant::Scalar(1),
        (Constant::Scalar(_), _) => divisor.clone(),
    }
}

pub fn convert(value: Val<'_>, from: Scalar, to: Scalar) -> Val<'_> {
    let target = held_as(to);
    if from.is_integer() && to.is_integer() {
        // Done in one step, naga would extend by the target's sign and not by the source's.
        let resized = value.convert(naga::Scalar {
            width: target.width,
            ..held_as(from)
        });
        return wrap(resized.cast(target), to);
    }
    if from.is_float() && is_small(to) {
        let values = 1 << (8 * to.size());
        let lowest: i32 = if to.is_signed() { -values / 2 } else { 0 };
        return value.convert(target).clamp(lowest, lowest + values - 1);
    }
    value.convert(target)
}

pub fn bitcast(value: Val<'_>, from: Scalar, to: Scalar, width: u8) -> Val<'_> {
    if !is_small(from) && !is_small(to) {
        return value.reshape(held_as(to), width);
    }
    let mut words: Vec<Val<'_>> = Vec::new();
    for (index, component) in (0..).zip(value.components()) {
        let (bits, shift) = (to_words(component, from), 8 * (index * from.size() % 4));
        match words.last_mut() {
            Some(word) if shift != 0 => *word = *word | bits[0] << shift,
            _ => words.extend(bits),
        }
    }
    value.code.vector((0..u32::from(width)).map(|index| {
        let offset = index * to.size();
        let first = (offset / 4) as usize;
        match word_count(to) {
            1 => from_words(&[words[first] >> (8 * (offset % 4))], to),
            _ => from_words(&words[first..], to),
        }
    }))
}
