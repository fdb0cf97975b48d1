//! The elements that a script's names for data types and formats stand for.

use isogfx_api::Numeric;
use isogfx_compare::{Element, Field};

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

/// The element with the name of a type or of a format.
pub(crate) fn named(name: &str, std140: bool) -> Option<Element> {
    of_type(name, std140).or_else(|| of_format(name))
}

/// The element of one of AmberScript's types, such as `uint32`, `vec3<float>` or `mat4x4<float16>`.
fn of_type(name: &str, std140: bool) -> Option<Element> {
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
            (_, bits) if bits.parse::<u8>().is_err() => return None,
            ("", bits) => (bits, "SINT"),
            ("u", bits) => (bits, "UINT"),
            _ => return None,
        },
    };
    let channels = &["R", "G", "B", "A"][..rows.into()];
    let mut column = of_format(&format!("{}{bits}_{numeric}", channels.join(bits)))?;
    if std140 && (columns > 1 || array.is_some()) {
        column.size = column.values[0].bits / 8 * 4;
        column.alignment = column.size;
    }
    if columns == 1 {
        return Some(column);
    }
    let mut matrix = Element::empty_struct();
    for _ in 0..columns {
        matrix.append(&column, matrix.size);
    }
    Some(matrix)
}

/// Reads the layout from the name of a format, Vulkan's or the API's. A depth format gives its
/// depth alone, since stencil values are kept apart, after all the depths.
fn of_format(name: &str) -> Option<Element> {
    if let Some(texel) = Element::of_api_format(name) {
        return Some(texel);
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

    let mut element = Element::empty_struct();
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

#[cfg(test)]
mod tests {
    use isogfx_compare::Number;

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
            let element = named(name, false).unwrap();
            assert_eq!((element.size, offsets(&element)), (16, vec![0, 4, 8]));
        }
    }

    #[test]
    fn std140_spaces_only_arrays_and_matrices() {
        let size = |name| of_type(name, true).unwrap().size;
        assert_eq!(
            [size("float"), size("float[]"), size("mat2x2<float>")],
            [4, 16, 32]
        );
        assert_eq!(named("mat2x2<float>", false).unwrap().size, 16);
    }

    #[test]
    fn a_packed_format_names_its_high_bits_first() {
        let element = named("A2B10G10R10_UINT_PACK32", false).unwrap();
        let texel = (3_u32 << 30 | 5 << 20 | 6 << 10 | 7).to_le_bytes();
        let channels = element.colour.map(|field| field.unwrap().load_bits(&texel));
        assert_eq!((channels, element.values.len()), ([7, 6, 5, 3], 1));
    }

    #[test]
    fn halves_are_truncated() {
        let field = named("float16", false).unwrap().values[0];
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
            .chain(["int", "uint9", "int8G64[]", "vec5<float>", "vec2<>"])
        {
            assert_eq!(named(name, false), None, "{name}");
        }
    }
}
