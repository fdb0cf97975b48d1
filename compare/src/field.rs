//! One number among the bits of an element.

use half::f16;
use isogfx_api::Numeric;

/// A value as it is stored: normalized numbers are integers here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// An integer of either sign.
    Integer(i128),
    /// A float of any size.
    Float(f64),
}

impl Number {
    /// The nearest `f64`.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

/// One number in an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its lowest bit, counted from the start of the element.
    pub first_bit: usize,
    /// Its width.
    pub bits: usize,
    /// How its bits become a number.
    pub numeric: Numeric,
}

impl Field {
    /// A channel of a texel. Alpha never has the sRGB curve.
    pub fn channel(first_bit: usize, bits: usize, numeric: Numeric, is_alpha: bool) -> Self {
        let numeric = if is_alpha && numeric == Numeric::Srgb {
            Numeric::Unorm
        } else {
            numeric
        };
        Self {
            first_bit,
            bits,
            numeric,
        }
    }

    /// Whether it is a float of any size.
    pub fn is_float(self) -> bool {
        matches!(self.numeric, Numeric::Float | Numeric::Ufloat)
    }

    /// Whether it is an integer that is not normalized.
    pub fn is_integer(self) -> bool {
        matches!(self.numeric, Numeric::Uint | Numeric::Sint)
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    pub(crate) fn bytes(self) -> std::ops::Range<usize> {
        self.first_bit / 8..(self.first_bit + self.bits).div_ceil(8)
    }

    /// Its bits in an element.
    pub fn load_bits(self, element: &[u8]) -> u64 {
        let bytes = &element[self.bytes()];
        let mut word = [0; 8];
        word[..bytes.len()].copy_from_slice(bytes);
        (u64::from_le_bytes(word) >> (self.first_bit % 8)) & self.mask()
    }

    /// Its stored value in an element.
    pub fn load(self, element: &[u8]) -> Number {
        self.decode(self.load_bits(element))
    }

    /// The value that these bits store.
    pub fn decode(self, bits: u64) -> Number {
        let spare = 64 - self.bits;
        match (self.is_float(), self.bits) {
            (true, 64) => Number::Float(f64::from_bits(bits)),
            (true, 32) => Number::Float(f32::from_bits(bits as u32).into()),
            (true, 16) => Number::Float(f16::from_bits(bits as u16).to_f64()),
            // The 10- and 11-bit floats are the leading bits of a positive half.
            (true, width) => Number::Float(f16::from_bits((bits << (15 - width)) as u16).to_f64()),
            _ if matches!(self.numeric, Numeric::Sint | Numeric::Snorm) => {
                Number::Integer((((bits << spare) as i64) >> spare).into())
            }
            _ => Number::Integer(bits.into()),
        }
    }

    /// The bits of `value`. Integers wrap around, and halves are truncated as Amber's are.
    pub fn encode(self, value: Number) -> u64 {
        match (self.is_float(), self.bits, value) {
            (true, 64, _) => value.to_f64().to_bits(),
            (true, 32, _) => (value.to_f64() as f32).to_bits().into(),
            (true, width @ ..16, _) => {
                let half = f16::from_f32(value.to_f64().max(0.0) as f32);
                u64::from(half.to_bits()) >> (15 - width)
            }
            (true, _, _) => {
                let single = value.to_f64() as f32;
                let nearest = f16::from_f32(single);
                u64::from(nearest.to_bits()) - u64::from(nearest.to_f32().abs() > single.abs())
            }
            (false, _, Number::Integer(integer)) => integer as u64 & self.mask(),
            (false, _, Number::Float(float)) => float as i128 as u64 & self.mask(),
        }
    }

    /// Stores into a field that is still zero.
    pub fn store_bits(self, element: &mut [u8], bits: u64) {
        let shifted = (bits << (self.first_bit % 8)).to_le_bytes();
        element[self.bytes()]
            .iter_mut()
            .zip(shifted)
            .for_each(|(byte, new)| *byte |= new);
    }

    /// Stores into a field that is still zero.
    pub fn store(self, element: &mut [u8], value: Number) {
        self.store_bits(element, self.encode(value));
    }

    /// Whether the field can hold `value`, read as signed or as unsigned.
    pub fn holds(self, value: Number) -> bool {
        let range = -(1_i128 << (self.bits - 1))..1 << self.bits;
        match value {
            _ if self.is_float() => true,
            Number::Integer(integer) => range.contains(&integer),
            Number::Float(float) => float.fract() == 0.0 && range.contains(&(float as i128)),
        }
    }

    /// The stored value with normalized integers scaled to their range, and sRGB left encoded.
    pub fn load_scaled(self, element: &[u8]) -> f64 {
        let stored = self.load(element).to_f64();
        match self.numeric {
            Numeric::Unorm | Numeric::Srgb => stored / self.mask() as f64,
            Numeric::Snorm => (stored / (self.mask() >> 1) as f64).max(-1.0),
            _ => stored,
        }
    }

    /// The value that a shader reads.
    pub fn load_as_shader(self, element: &[u8]) -> f64 {
        let value = self.load_scaled(element);
        match self.numeric {
            Numeric::Srgb if value <= 0.04045 => value / 12.92,
            Numeric::Srgb => libm::pow((value + 0.055) / 1.055, 2.4),
            _ => value,
        }
    }

    /// `value` in the fewest digits that tell it from the field's other values.
    pub fn show(self, value: Number) -> String {
        match value {
            Number::Integer(integer) => integer.to_string(),
            Number::Float(float) if self.bits == 64 => format!("{float:?}"),
            Number::Float(float) => format!("{:?}", float as f32),
        }
    }
}
