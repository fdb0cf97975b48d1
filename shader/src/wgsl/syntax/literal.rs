//! The types and values of numbers.

use crate::builder::fold;
use crate::ir::Scalar;
use crate::wgsl::types::Leaf;

/// The type and bits of a number, or what is wrong with it.
pub fn number(text: &str) -> Result<(Leaf, u64), String> {
    let hexadecimal = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    let (rest, radix) = hexadecimal.map_or((text, 10), |rest| (rest, 16));
    // In hexadecimal, an `f` is a digit unless an exponent comes before it.
    let may_end_in_f = radix == 10 || rest.contains(['p', 'P']);
    let (digits, scalar) = match rest.as_bytes() {
        [.., b'l', b'i'] => (&rest[..rest.len() - 2], Some(Scalar::I64)),
        [.., b'l', b'u'] => (&rest[..rest.len() - 2], Some(Scalar::U64)),
        [.., b'l', b'f'] if may_end_in_f => (&rest[..rest.len() - 2], Some(Scalar::F64)),
        [.., b'i'] => (&rest[..rest.len() - 1], Some(Scalar::I32)),
        [.., b'u'] => (&rest[..rest.len() - 1], Some(Scalar::U32)),
        [.., b'f'] if may_end_in_f => (&rest[..rest.len() - 1], Some(Scalar::F32)),
        [.., b'h'] if may_end_in_f => (&rest[..rest.len() - 1], Some(Scalar::F16)),
        _ => (rest, None),
    };
    let is_whole = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    if is_whole && radix == 10 && digits.len() > 1 && digits.starts_with('0') {
        return Err(format!("`{text}` cannot start with 0"));
    }
    let leaf = match scalar {
        Some(scalar) => Leaf::Concrete(scalar),
        None if is_whole => Leaf::AbstractInt,
        None => Leaf::AbstractFloat,
    };
    let invalid = || format!("`{text}` is not a valid number");
    let scalar = leaf.scalar();
    let bits = if scalar.is_float() {
        let float = match radix {
            16 => hexadecimal_float(digits),
            // Straight to `f32`: a stop at `f64` would round twice.
            _ if scalar == Scalar::F32 => digits.parse::<f32>().ok().map(f64::from),
            _ => digits.parse().ok(),
        };
        let bits = fold::from_float(scalar, float.ok_or_else(invalid)?);
        fold::to_float(scalar, bits).is_finite().then_some(bits)
    } else if is_whole {
        let integer = u64::from_str_radix(digits, radix).ok();
        integer.filter(|&integer| fold::fits(scalar, integer.into()))
    } else {
        return Err(invalid());
    };
    let bits = bits.ok_or_else(|| format!("the number `{text}` does not fit in `{leaf}`"))?;
    Ok((leaf, bits))
}

/// The value of `1.8p3` and its like.
fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut significand = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if significand >> 60 == 0 {
            significand = significand << 4 | digit;
        } else {
            // A digit that has no room still decides a tie in rounding.
            significand |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    let exponent = exponent.clamp(-4096, 4096) as i32;
    Some(libm::ldexp(significand as f64, exponent))
}
