//! The values of numbers and strings.

use crate::ir::Scalar;

/// A number or a string in the source.
#[derive(Clone, Debug)]
pub enum Literal {
    /// Its type and its bits.
    Number(Scalar, u64),
    String(String),
}

/// The type and bits of a number, or what is wrong with it.
pub fn number(text: &str) -> Result<(Scalar, u64), String> {
    let lower = text.to_ascii_lowercase();
    if let Some(digits) = lower.strip_prefix("0x") {
        integer(text, digits, 16)
    } else if lower.contains(['.', 'e']) {
        float(&lower).ok_or_else(|| format!("`{text}` is not a valid floating-point number"))
    } else {
        integer(text, &lower, if lower.starts_with('0') { 8 } else { 10 })
    }
}

fn integer(text: &str, lower: &str, radix: u32) -> Result<(Scalar, u64), String> {
    let invalid = || match radix {
        16 => format!("`{text}` is not a valid hexadecimal number"),
        _ if lower.ends_with('f') => format!("`{text}` needs a decimal point or an exponent"),
        8 => format!("`{text}` starts with 0, but is not a valid octal number"),
        _ => format!("`{text}` is not a valid number"),
    };
    let length = lower.chars().take_while(|c| c.is_digit(radix)).count();
    let (digits, suffix) = lower.split_at(length);
    let scalar = match suffix {
        _ if digits.is_empty() => return Err(invalid()),
        "" => Scalar::I32,
        "u" => Scalar::U32,
        "l" => Scalar::I64,
        "ul" => Scalar::U64,
        "s" => Scalar::I16,
        "us" => Scalar::U16,
        _ => return Err(invalid()),
    };
    // Any pattern of bits that fits is allowed, so `0xFFFFFFFF` is the `int` -1.
    let bits = 8 * scalar.size();
    match u64::from_str_radix(digits, radix) {
        Ok(value) if value <= u64::MAX >> (64 - bits) => Ok((scalar, value)),
        _ => Err(format!("the number `{text}` does not fit in {bits} bits")),
    }
}

fn float(lower: &str) -> Option<(Scalar, u64)> {
    Some(if let Some(digits) = lower.strip_suffix("lf") {
        (Scalar::F64, digits.parse::<f64>().ok()?.to_bits())
    } else if let Some(digits) = lower.strip_suffix("hf") {
        let value = half::f16::from_f64_const(digits.parse().ok()?);
        (Scalar::F16, value.to_bits().into())
    } else {
        let digits = lower.strip_suffix('f').unwrap_or(lower);
        (Scalar::F32, digits.parse::<f32>().ok()?.to_bits().into())
    })
}

/// The text between the quotes, with its escapes resolved.
pub fn string(quoted: &str) -> Result<String, String> {
    let mut characters = quoted.chars().skip(1).peekable();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        text.push(match character {
            '"' => return Ok(text),
            '\\' => match characters.next() {
                Some('n') => '\n',
                Some('t') => '\t',
                Some('r') => '\r',
                Some('a') => '\x07',
                Some('b') => '\x08',
                Some('v') => '\x0b',
                Some('f') => '\x0c',
                Some(first @ ('x' | '0'..='7')) => {
                    let radix = if first == 'x' { 16 } else { 8 };
                    let digits =
                        std::iter::from_fn(|| characters.next_if(|next| next.is_digit(radix)));
                    let digits = digits.take(2).filter_map(|digit| digit.to_digit(radix));
                    char::from(digits.fold(first.to_digit(8).unwrap_or(0), |code, digit| {
                        code * radix + digit
                    }) as u8)
                }
                Some(other @ ('\\' | '"' | '\'' | '?')) => other,
                Some(other) => return Err(format!("the escape `\\{other}` is not supported")),
                None => break,
            },
            other => other,
        });
    }
    Err("this string has no closing quote".to_owned())
}
