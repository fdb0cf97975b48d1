//! Writes a shader's numbers as text, also by the conversions of C's `printf`.

use std::fmt;

use isogfx_shader::ir::Scalar;

/// The largest width or precision.
const MAX_WIDTH: usize = 400;

/// One component of a shader's value.
#[derive(Clone, Copy, Debug)]
pub enum Number {
    /// An integer or a `bool`, and how many bits it has.
    Integer(i128, u32),
    /// A float of up to 32 bits.
    Float(f32),
    /// A `double`.
    Double(f64),
}

impl Number {
    /// Takes one from the words that a lane holds it in.
    pub fn read(scalar: Scalar, words: &mut impl Iterator<Item = u32>) -> Self {
        let mut next = || words.next().unwrap_or(0);
        let low = next();
        let wide = u64::from(low)
            | if scalar.size() == 8 {
                u64::from(next()) << 32
            } else {
                0
            };
        match scalar {
            Scalar::Bool => Self::Integer((low & 1).into(), 32),
            Scalar::F16 | Scalar::F32 => Self::Float(f32::from_bits(low)),
            Scalar::F64 => Self::Double(f64::from_bits(wide)),
            Scalar::I64 => Self::Integer(wide.cast_signed().into(), 64),
            Scalar::U64 => Self::Integer(wide.into(), 64),
            _ if scalar.is_signed() => Self::Integer(low.cast_signed().into(), 32),
            _ => Self::Integer(low.into(), 32),
        }
    }

    fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value, _) => value as f64,
            Self::Float(value) => value.into(),
            Self::Double(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value, _) => write!(formatter, "{value}"),
            Self::Float(value) => write!(formatter, "{value:?}"),
            Self::Double(value) => write!(formatter, "{value:?}"),
        }
    }
}

/// The format with its conversions replaced. One that is not understood, or has no argument, stays.
pub(super) fn expand(format: &str, mut arguments: impl Iterator<Item = Vec<Number>>) -> String {
    let (mut text, mut rest) = (String::new(), format);
    while let Some((before, after)) = rest.split_once('%') {
        text.push_str(before);
        match Conversion::parse(after).and_then(|parsed| Some((parsed, arguments.next()?))) {
            Some(((conversion, after), components)) => {
                let components: Vec<_> = components
                    .into_iter()
                    .map(|number| conversion.apply(number))
                    .collect();
                text.push_str(&components.join(", "));
                rest = after;
            }
            None => {
                text.push('%');
                rest = after.strip_prefix('%').unwrap_or(after);
            }
        }
    }
    text + rest
}

/// What follows a `%`, as in C. The size of a vector and the `l` of a wide type are read and
/// ignored, since the argument's type is known.
struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    letter: char,
}

impl<'a> Conversion<'a> {
    /// The conversion at the start of a text, and the text after it.
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let split = |text: &'a str, set: &str| {
            text.split_at(text.len() - text.trim_start_matches(|it| set.contains(it)).len())
        };
        let number = |text| {
            let (digits, rest) = split(text, "0123456789");
            (digits.parse().unwrap_or(0).min(MAX_WIDTH), rest)
        };
        let (flags, rest) = split(text, "-+ #0");
        let (width, rest) = number(rest);
        let (precision, rest) = rest
            .strip_prefix('.')
            .map(number)
            .map_or((None, rest), |(digits, rest)| (Some(digits), rest));
        let rest = rest.strip_prefix('v').map_or(rest, |rest| number(rest).1);
        let mut rest = split(rest, "l").1.chars();
        let letter = rest
            .next()
            .filter(|&letter| "diuoxXfFeEgGaA".contains(letter))?;
        Some((
            Self {
                flags,
                width,
                precision,
                letter,
            },
            rest.as_str(),
        ))
    }

    fn apply(&self, number: Number) -> String {
        let (head, digits, may_pad_with_zeros) = match (number, self.letter.to_ascii_lowercase()) {
            (Number::Integer(value, bits), letter @ ('d' | 'i' | 'u' | 'o' | 'x')) => {
                let (head, digits) = self.integer(value, bits, letter);
                (head.to_owned(), digits, self.precision.is_none())
            }
            (number, letter) => {
                let value = number.to_f64();
                let sign = self.sign(value.is_sign_negative() && !value.is_nan());
                let base = if letter == 'a' && value.is_finite() {
                    "0x"
                } else {
                    ""
                };
                (
                    [sign, base].concat(),
                    self.float(value.abs(), letter),
                    value.is_finite(),
                )
            }
        };
        let width = self.width;
        let text = if self.flags.contains('-') {
            format!("{:<width$}", head + &digits)
        } else if self.flags.contains('0') && may_pad_with_zeros {
            format!("{head}{digits:0>0$}", width.saturating_sub(head.len()))
        } else {
            format!("{:>width$}", head + &digits)
        };
        if self.letter.is_ascii_uppercase() {
            text.to_ascii_uppercase()
        } else {
            text
        }
    }

    /// What a signed number starts with.
    fn sign(&self, is_negative: bool) -> &'static str {
        let mut asked = ["+", " "]
            .into_iter()
            .filter(|&flag| self.flags.contains(flag));
        if is_negative {
            "-"
        } else {
            asked.next().unwrap_or("")
        }
    }

    /// The sign or the mark of the base, and the digits.
    fn integer(&self, value: i128, bits: u32, letter: char) -> (&'static str, String) {
        let (unsigned, least) = (value.rem_euclid(1 << bits), self.precision.unwrap_or(1));
        let base = |mark| {
            if self.flags.contains('#') && value != 0 {
                mark
            } else {
                ""
            }
        };
        match letter {
            'u' => ("", format!("{unsigned:0least$}")),
            'o' => (base("0"), format!("{unsigned:0least$o}")),
            'x' => (base("0x"), format!("{unsigned:0least$x}")),
            _ => (self.sign(value < 0), format!("{:0least$}", value.abs())),
        }
    }

    /// The digits of a float without its sign. Under an integer's letter they are those of `%g`.
    fn float(&self, size: f64, letter: char) -> String {
        let precision = self.precision.unwrap_or(6);
        let scientific = |precision: usize| {
            let text = format!("{size:.precision$e}");
            let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
            (mantissa.to_owned(), exponent.parse::<i32>().unwrap_or(0))
        };
        let trimmed = |digits: String| match digits.contains('.') {
            true => digits
                .trim_end_matches('0')
                .trim_end_matches('.')
                .to_owned(),
            false => digits,
        };
        match letter {
            _ if size.is_nan() => "nan".to_owned(),
            _ if size.is_infinite() => "inf".to_owned(),
            'f' => format!("{size:.precision$}"),
            'e' => {
                let (mantissa, exponent) = scientific(precision);
                format!("{mantissa}e{exponent:+03}")
            }
            'a' => {
                let (biased, fraction) =
                    ((size.to_bits() >> 52) as i32, size.to_bits() % (1 << 52));
                let mantissa = trimmed(format!("{}.{fraction:013x}", biased.min(1)));
                format!(
                    "{mantissa}p{:+}",
                    if size == 0.0 { 0 } else { biased.max(1) - 1023 }
                )
            }
            _ => match scientific(precision.max(1) - 1) {
                (_, exponent @ -4..) if exponent < precision.max(1) as i32 => trimmed(format!(
                    "{size:.0$}",
                    (precision.max(1) as i32 - 1 - exponent) as usize
                )),
                (mantissa, exponent) => format!("{}e{exponent:+03}", trimmed(mantissa)),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Number::{Double, Float, Integer};
    use super::*;

    #[test]
    fn conversions_follow_c() {
        let cases = [
            (
                "%d|%5d|%-5d|%05d|%+.3i",
                Integer(-42, 32),
                "-42|  -42|-42  |-0042|-042",
            ),
            (
                "%u %x %#X %o",
                Integer(-2, 32),
                "4294967294 fffffffe 0XFFFFFFFE 37777777776",
            ),
            ("%lu %lx", Integer(1 << 40, 64), "1099511627776 10000000000"),
            (
                "%f %.1f %8.2e %G %a",
                Float(1234.5),
                "1234.500000 1234.5 1.23e+03 1234.5 0x1.34ap+10",
            ),
            (
                "%g %.2g %E",
                Double(-0.000_012_5),
                "-1.25e-05 -1.3e-05 -1.250000E-05",
            ),
            ("%#x %#o %+u %+d %05.2d", Integer(0, 32), "0 0 0 +0    00"),
            ("%05f %a", Float(f32::INFINITY), "  inf inf"),
            ("%08a", Float(1.0), "0x001p+0"),
            ("%g %g", Float(100_000.0), "100000 100000"),
            ("%f %F", Float(-f32::NAN), "nan NAN"),
            ("100%% of %s é%", Float(0.0), "100% of %s é%"),
        ];
        for (format, number, wanted) in cases {
            assert_eq!(expand(format, std::iter::repeat(vec![number])), wanted);
        }
    }

    #[test]
    fn vectors_are_lists_and_a_conversion_without_an_argument_stays() {
        let vector = vec![Float(1.0), Float(-2.5)];
        assert_eq!(
            expand("(%.1v2f) %d", [vector].into_iter()),
            "(1.0, -2.5) %d"
        );
    }
}
