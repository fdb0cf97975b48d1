//! The memory layout of one element of a buffer or one texel of an image.

use half::f16;
use isogfx_api::{Format, Numeric};

/// The numeric part of a Vulkan format's name.
const NUMERIC_NAMES: [(&str, Numeric); 9] = [
    ("UINT", Numeric::Uint),
    ("SINT", Numeric::Sint),
    ("UNORM", Numeric::Unorm),
    ("SNORM", Numeric::Snorm),
    ("USCALED", Numeric::Uint),
    ("SSCALED", Numeric::Sint),
    ("SRGB", Numeric::Srgb),
    ("SFLOAT", Numeric::Float),
    ("UFLOAT", Numeric::Ufloat),
];

/// A value as it is stored: normalized numbers are integers here.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

/// One number in an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub first_bit: usize,
    pub bits: usize,
    pub numeric: Numeric,
}

impl Field {
    fn channel(first_bit: usize, bits: usize, numeric: Numeric, is_alpha: bool) -> Self {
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

    pub fn is_float(self) -> bool {
        matches!(self.numeric, Numeric::Float | Numeric::Ufloat)
    }

    pub fn is_integer(self) -> bool {
        matches!(self.numeric, Numeric::Uint | Numeric::Sint)
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    fn bytes(self) -> std::ops::Range<usize> {
        self.first_bit / 8..(self.first_bit + self.bits).div_ceil(8)
    }

    pub fn load_bits(self, element: &[u8]) -> u64 {
        let bytes = &element[self.bytes()];
        let mut word = [0; 8];
        word[..bytes.len()].copy_from_slice(bytes);
        (u64::from_le_bytes(word) >> (self.first_bit % 8)) & self.mask()
    }

    pub fn load(self, element: &[u8]) -> Number {
        self.decode(self.load_bits(element))
    }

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
            Numeric::Srgb => ((value + 0.055) / 1.055).powf(2.4),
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

/// The layout of one element of a buffer or one texel of an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    /// The Vulkan format with this layout, if there is one.
    pub(crate) format: Option<String>,
    /// Bytes from one element to the next.
    pub(crate) size: usize,
    pub(crate) alignment: usize,
    /// The numbers that a script gives for one element. A packed format has just one.
    pub(crate) values: Vec<Field>,
    /// Red, green, blue and alpha.
    pub(crate) colour: [Option<Field>; 4],
}

impl Element {
    /// The element with one of AmberScript's type names (`uint32`, `vec3<float>`,
    /// `mat4x4<float16>`) in std430, or with a Vulkan format's name (`R8G8B8A8_UNORM`).
    pub fn named(name: &str) -> Option<Self> {
        Self::of_type(name, false).or_else(|| Self::of_format(name))
    }

    /// The bytes from one element to the next.
    pub fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn of_type(name: &str, std140: bool) -> Option<Self> {
        let array = name.strip_suffix("[]");
        let name = array.unwrap_or(name);
        let (shape, scalar) = match name.strip_suffix('>') {
            Some(inner) => inner.split_once('<')?,
            None => ("", name),
        };
        let (columns, rows) = match *shape.as_bytes() {
            [] => (1, 1),
            [b'v', b'e', b'c', rows @ b'2'..=b'4'] => (1, rows - b'0'),
            [
                b'm',
                b'a',
                b't',
                columns @ b'2'..=b'4',
                b'x',
                rows @ b'2'..=b'4',
            ] => (columns - b'0', rows - b'0'),
            _ => return None,
        };
        let (bits, numeric) = match scalar {
            "float16" => ("16", "SFLOAT"),
            "float" => ("32", "SFLOAT"),
            "double" => ("64", "SFLOAT"),
            _ => match scalar.split_once("int")? {
                ("", bits) => (bits, "SINT"),
                ("u", bits) => (bits, "UINT"),
                _ => return None,
            },
        };
        let channels = &["R", "G", "B", "A"][..rows.into()];
        let mut column = Self::of_format(&format!("{}{bits}_{numeric}", channels.join(bits)))?;
        if std140 && (columns > 1 || array.is_some()) {
            column.size = column.values[0].bits / 8 * 4;
            column.alignment = column.size;
        }
        if columns == 1 {
            return Some(column);
        }
        let mut matrix = Self::empty_struct();
        for _ in 0..columns {
            matrix.append(&column, matrix.size);
        }
        Some(matrix)
    }

    /// The API's format, if the element was named after one.
    pub(crate) fn api_format(&self) -> Option<Format> {
        api_format(self.format.as_deref()?)
    }

    /// Reads the layout from the name of a format, Vulkan's or the API's. A depth format gives its
    /// depth alone, since stencil values are kept apart, after all the depths.
    pub(crate) fn of_format(name: &str) -> Option<Self> {
        if let Some(texel) = api_format(name) {
            let format = Some(name.to_owned());
            return Some(Self {
                format,
                ..texel.into()
            });
        }
        let layout = match name {
            "D16_UNORM_S8_UINT" => "D16_UNORM",
            "D24_UNORM_S8_UINT" | "X8_D24_UNORM_PACK32" => "X8D24_UNORM_PACK32",
            "D32_SFLOAT_S8_UINT" => "D32_SFLOAT",
            _ => name,
        };
        let (channels, rest) = layout.split_once('_')?;
        let (numeric, packed_bits) = match rest.split_once("_PACK") {
            Some((numeric, bits)) => (numeric, Some(bits.parse::<usize>().ok()?)),
            None => (rest, None),
        };
        let numeric = NUMERIC_NAMES.iter().find(|entry| entry.0 == numeric)?.1;
        let letters: String = channels.matches(|c: char| !c.is_ascii_digit()).collect();
        let widths = channels.split(|c: char| !c.is_ascii_digit()).skip(1);

        let mut element = Self::empty_struct();
        let mut total = 0;
        for (letter, width) in letters.chars().zip(widths) {
            let bits: usize = width.parse::<u8>().ok()?.into();
            let width_exists = match (numeric, packed_bits) {
                (Numeric::Ufloat, packed) => packed.is_some() && matches!(bits, 10 | 11),
                (Numeric::Float, _) => matches!(bits, 16 | 32 | 64),
                (_, Some(_)) => (1..32).contains(&bits),
                (_, None) => matches!(bits, 8 | 16 | 32 | 64),
            };
            // A packed format names its most significant bits first.
            let first_bit = packed_bits.map_or(Some(total), |all| all.checked_sub(total + bits))?;
            let field = Field::channel(first_bit, bits, numeric, letter == 'A');
            if let channel @ 0..4 = "RGBADSX".find(letter).filter(|_| width_exists)? {
                element.colour[channel] = Some(field);
            }
            element.values.push(field);
            total += bits;
        }
        if let Some(bits) = packed_bits {
            if bits != total || !matches!(bits, 8 | 16 | 32) {
                return None;
            }
            element.values = vec![Field {
                first_bit: 0,
                bits,
                numeric: Numeric::Uint,
            }];
        } else if letters == "RGB" {
            total = total / 3 * 4;
        }
        element.format = Some(name.to_owned());
        element.size = total / 8;
        element.alignment = element.size;
        (1..=4).contains(&letters.len()).then_some(element)
    }

    pub(crate) fn empty_struct() -> Self {
        Self {
            format: None,
            size: 0,
            alignment: 1,
            values: Vec::new(),
            colour: [None; 4],
        }
    }

    /// Adds a member to a struct, at byte `offset`.
    pub(crate) fn append(&mut self, member: &Self, offset: usize) {
        self.values.extend(member.values.iter().map(|field| Field {
            first_bit: field.first_bit + 8 * offset,
            ..*field
        }));
        self.size = offset + member.size;
        self.alignment = self.alignment.max(member.alignment);
    }

    /// The end of the last value, which is before any padding.
    pub(crate) fn unpadded_size(&self) -> usize {
        self.values.last().map_or(0, |field| field.bytes().end)
    }

    /// The stored components of one element, as text.
    pub(crate) fn show(&self, element: &[u8]) -> String {
        let shown = self
            .components()
            .into_iter()
            .map(|field| field.show(field.load(element)));
        shown.collect::<Vec<_>>().join(" ")
    }

    /// The colour channels in the order red, green, blue, alpha; or else the plain values.
    pub(crate) fn components(&self) -> Vec<Field> {
        match self.colour[0] {
            Some(_) => self.colour.iter().flatten().copied().collect(),
            None => self.values.clone(),
        }
    }
}

/// The format with this name of WebGPU's. One with stencil must go by Vulkan's.
fn api_format(name: &str) -> Option<Format> {
    let mut formats = Format::ALL.iter().copied();
    formats.find(|format| format.info().name == name && !format.info().stencil)
}

/// A texel of a format. Depth with stencil gives the depth alone, and a format whose channels
/// are no plain fields gives its bytes.
impl From<Format> for Element {
    fn from(format: Format) -> Self {
        let info = format.info();
        let mut element = Self::empty_struct();
        element.size = (info.block_bytes - u32::from(info.depth && info.stencil)) as usize;
        if format.is_compressed() || info.numeric == Numeric::SharedExponent {
            let byte = |index| Field::channel(8 * index, 8, Numeric::Uint, false);
            element.values = (0..element.size).map(byte).collect();
            return element;
        }
        for (index, channel) in info.channels.iter().enumerate() {
            let field = Field::channel(
                channel.shift.into(),
                channel.bits.into(),
                info.numeric,
                index == 3,
            );
            element.colour[index] = format.is_color().then_some(field);
            element.values.push(field);
        }
        element
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offsets(element: &Element) -> Vec<usize> {
        element
            .values
            .iter()
            .map(|field| field.first_bit / 8)
            .collect()
    }

    #[test]
    fn three_components_are_padded_to_four() {
        for name in ["vec3<float>", "R32G32B32_SFLOAT"] {
            let element = Element::named(name).unwrap();
            assert_eq!((element.size, offsets(&element)), (16, vec![0, 4, 8]));
        }
    }

    #[test]
    fn std140_spaces_only_arrays_and_matrices() {
        let size = |name| Element::of_type(name, true).unwrap().size;
        assert_eq!(
            [size("float"), size("float[]"), size("mat2x2<float>")],
            [4, 16, 32]
        );
        assert_eq!(Element::named("mat2x2<float>").unwrap().size, 16);
    }

    #[test]
    fn a_packed_format_names_its_high_bits_first() {
        let element = Element::named("A2B10G10R10_UINT_PACK32").unwrap();
        let texel = (3_u32 << 30 | 5 << 20 | 6 << 10 | 7).to_le_bytes();
        let channels = element.colour.map(|field| field.unwrap().load_bits(&texel));
        assert_eq!((channels, element.values.len()), ([7, 6, 5, 3], 1));
    }

    #[test]
    fn halves_are_truncated() {
        let field = Element::named("float16").unwrap().values[0];
        assert_eq!(field.encode(Number::Float(-1.0009)), 0xbc00);
        assert_eq!(field.encode(Number::Float(1.001)), 0x3c01);
    }

    #[test]
    fn impossible_names_are_refused() {
        let names = [
            "",
            "_UINT",
            "R0_UINT",
            "R7_UINT",
            "R8_SFLOAT",
            "R8G8_UINT_PACK8",
            "Ré8_UINT",
        ];
        for name in names
            .into_iter()
            .chain(["int", "uint9", "vec5<float>", "vec2<>"])
        {
            assert_eq!(Element::named(name), None, "{name}");
        }
    }
}
