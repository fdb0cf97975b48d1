//! The IR's operations on the bits of one component, at compile time.
//!
//! Floats go through the `libm` crate, never the platform's library, and every computed NaN is the
//! same one, so that a shader compiles to the same bits everywhere.

use half::f16;

use crate::ir::{Binary, Constant, Scalar, Unary};

/// A scalar from one component's bits, or a vector from several.
pub(crate) fn gather(mut components: impl ExactSizeIterator<Item = u64>) -> Constant {
    match components.len() {
        1 => Constant::Scalar(components.next().unwrap_or(0)),
        _ => Constant::Composite(components.map(Constant::Scalar).collect()),
    }
}

fn bit_count(scalar: Scalar) -> u32 {
    match scalar {
        Scalar::Bool => 1,
        _ => scalar.size() * 8,
    }
}

/// The number that the bits of an integer or a `bool` stand for.
pub(crate) fn to_integer(scalar: Scalar, bits: u64) -> i128 {
    let spare = 64 - bit_count(scalar);
    match scalar.is_signed() {
        true => ((bits << spare).cast_signed() >> spare).into(),
        false => bits.into(),
    }
}

/// The bits of an integer, wrapped to the type.
pub(crate) fn from_integer(scalar: Scalar, integer: i128) -> u64 {
    integer as u64 & (u64::MAX >> (64 - bit_count(scalar)))
}

/// Whether an integer type holds this number.
pub(crate) fn fits(scalar: Scalar, integer: i128) -> bool {
    to_integer(scalar, from_integer(scalar, integer)) == integer
}

/// The number that the bits of a float stand for.
pub(crate) fn to_float(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F16 => f16::from_bits(bits as u16).to_f64(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of the nearest float of the type.
pub(crate) fn from_float(scalar: Scalar, float: f64) -> u64 {
    match (scalar, float.is_nan()) {
        (Scalar::F16, true) => 0x7e00,
        (Scalar::F32, true) => 0x7fc0_0000,
        (_, true) => 0x7ff8 << 48,
        (Scalar::F16, _) => f16::from_f32(float as f32).to_bits().into(),
        (Scalar::F32, _) => (float as f32).to_bits().into(),
        _ => float.to_bits(),
    }
}

/// [`Op::Convert`](crate::ir::Op::Convert) of the bits of one component.
pub fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    match (from.is_float(), to.is_float()) {
        (true, true) => from_float(to, to_float(from, bits)),
        (true, false) => from_integer(to, saturate(from, to, to_float(from, bits))),
        // Straight to `f32`: a stop at `f64` would round a 64-bit integer twice.
        (false, true) if to == Scalar::F32 => (to_integer(from, bits) as f32).to_bits().into(),
        (false, true) => from_float(to, to_integer(from, bits) as f64),
        (false, false) => from_integer(to, to_integer(from, bits)),
    }
}

/// The integer toward zero from `float`, among those that both types hold.
fn saturate(from: Scalar, to: Scalar, float: f64) -> i128 {
    let (digits, largest) = match from {
        Scalar::F16 => (f16::MANTISSA_DIGITS, f16::MAX.to_f64() as i128),
        Scalar::F32 => (f32::MANTISSA_DIGITS, i128::MAX),
        _ => (f64::MANTISSA_DIGITS, i128::MAX),
    };
    let magnitude_bits = bit_count(to) - u32::from(to.is_signed());
    let lowest = if to.is_signed() {
        -1 << magnitude_bits
    } else {
        0
    };
    let highest = (1 << magnitude_bits) - (1 << magnitude_bits.saturating_sub(digits));
    match float.is_nan() {
        true => lowest,
        false => (float as i128).clamp(lowest.max(-largest), highest.min(largest)),
    }
}

pub(super) fn bitcast(from: Scalar, width: u8, to: Scalar, constant: &Constant) -> Constant {
    let components = (0..width.into()).map(|index| constant.part(index).bits().to_le_bytes());
    let bytes = components.flat_map(|bytes| bytes.into_iter().take(from.size() as usize));
    let bytes: Vec<u8> = bytes.collect();
    let join = |chunk: &[u8]| {
        chunk
            .iter()
            .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
    };
    gather(bytes.chunks(to.size() as usize).map(join))
}

/// A unary operation on the bits of one component.
pub fn unary(op: Unary, scalar: Scalar, bits: u64) -> u64 {
    let sign = 1 << (bit_count(scalar) - 1);
    let float = |function: fn(f64) -> f64| from_float(scalar, function(to_float(scalar, bits)));
    match op {
        Unary::Negate if scalar.is_float() => bits ^ sign,
        Unary::Abs if scalar.is_float() => bits & !sign,
        Unary::Negate => from_integer(scalar, -to_integer(scalar, bits)),
        Unary::Abs => from_integer(scalar, to_integer(scalar, bits).abs()),
        Unary::Not => from_integer(scalar, (!bits).into()),
        Unary::Floor => float(libm::floor),
        Unary::Ceil => float(libm::ceil),
        Unary::Trunc => float(libm::trunc),
        Unary::RoundEven => float(libm::roundeven),
        Unary::Fract => float(|x| x - libm::floor(x)),
        Unary::Sqrt => float(libm::sqrt),
        Unary::InverseSqrt => float(|x| 1.0 / libm::sqrt(x)),
        Unary::Exp2 => float(libm::exp2),
        Unary::Log2 => float(libm::log2),
        Unary::Sin => float(libm::sin),
        Unary::Cos => float(libm::cos),
        Unary::BitCount => bits.count_ones().into(),
        Unary::BitReverse => (bits as u32).reverse_bits().into(),
        Unary::LeadingZeros => (bits as u32).leading_zeros().into(),
        Unary::PackHalf => convert(Scalar::F32, Scalar::F16, bits),
        Unary::UnpackHalf => convert(Scalar::F16, Scalar::F32, bits & 0xffff),
    }
}

/// A binary operation on the bits of two components.
pub fn binary(op: Binary, scalar: Scalar, left: u64, right: u64) -> u64 {
    if scalar.is_float() {
        return float_binary(op, scalar, to_float(scalar, left), to_float(scalar, right));
    }
    let (a, b) = (to_integer(scalar, left), to_integer(scalar, right));
    let count = right % u64::from(bit_count(scalar));
    let result = match op {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide => a.checked_div(b).unwrap_or(a),
        Binary::Remainder => a.checked_rem(b).unwrap_or(0),
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::ShiftLeft => a << count,
        Binary::ShiftRight => a >> count,
        Binary::Equal => (a == b).into(),
        Binary::NotEqual => (a != b).into(),
        Binary::Less => (a < b).into(),
        Binary::LessEqual => (a <= b).into(),
        Binary::Pow => unreachable!("{op:?} of integers"),
    };
    from_integer(scalar, result)
}

/// `f64` has over twice the digits of the smaller types, so rounding twice changes no result.
fn float_binary(op: Binary, scalar: Scalar, a: f64, b: f64) -> u64 {
    let result = match op {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide => a / b,
        Binary::Min => libm::fminimum_num(a, b),
        Binary::Max => libm::fmaximum_num(a, b),
        Binary::Pow => libm::pow(a, b),
        Binary::Equal => return (a == b).into(),
        Binary::NotEqual => return (a != b).into(),
        Binary::Less => return (a < b).into(),
        Binary::LessEqual => return (a <= b).into(),
        _ => unreachable!("{op:?} of floats"),
    };
    from_float(scalar, result)
}

/// `a * b + c` on the bits of three floats, rounded once.
pub fn fma(scalar: Scalar, operands: [u64; 3]) -> u64 {
    let [a, b, c] = operands.map(|bits| to_float(scalar, bits));
    match scalar {
        Scalar::F64 => from_float(scalar, libm::fma(a, b, c)),
        _ => from_float(scalar, libm::fmaf(a as f32, b as f32, c as f32).into()),
    }
}

/// The bits of the value that leaves the other operand of a subgroup's `op` as it is.
pub fn identity(op: Binary, scalar: Scalar) -> u64 {
    let ones = from_integer(scalar, -1);
    let float = |number: f64| convert(Scalar::F64, scalar, number.to_bits());
    match (op, scalar.is_float(), scalar.is_signed()) {
        (Binary::Multiply, ..) => float(1.0),
        (Binary::Min, true, _) => float(f64::INFINITY),
        (Binary::Max, true, _) => float(f64::NEG_INFINITY),
        (Binary::Min, _, true) => ones >> 1,
        (Binary::Max, _, true) => (ones >> 1) + 1,
        (Binary::Min | Binary::And, ..) => ones,
        _ => 0,
    }
}
