//! Finds the API's format for a script's, and converts the data where there is no twin.

use isogfx_api::{Format, FormatCapabilities, Numeric};
use isogfx_compare::{Element, Field, Number};

use super::Fault;

/// Vulkan's depth and stencil formats.
const DEPTH_FORMATS: [(&str, Format); 6] = [
    ("D16_UNORM", Format::Depth16Unorm),
    ("X8_D24_UNORM_PACK32", Format::Depth24Plus),
    ("D24_UNORM_S8_UINT", Format::Depth24PlusStencil8),
    ("D32_SFLOAT", Format::Depth32Float),
    ("D32_SFLOAT_S8_UINT", Format::Depth32FloatStencil8),
    ("S8_UINT", Format::Stencil8),
];

/// Whether shaders see the element's integers as floats.
fn is_scaled(element: &Element) -> bool {
    element
        .format
        .as_deref()
        .is_some_and(|name| name.contains("SCALED"))
}

fn find(needs: FormatCapabilities, fits: impl Fn([Option<Field>; 4]) -> bool) -> Option<Format> {
    let mut formats = Format::ALL.iter().copied();
    formats.find(|&format| format.supports(needs) && fits(Element::from(format).colour))
}

/// The format whose channels lie exactly where the element's do.
pub(super) fn twin(element: &Element, needs: FormatCapabilities) -> Option<Format> {
    if let Some(format) = element.api_format() {
        return format.supports(needs).then_some(format);
    }
    if element.colour[0].is_none() {
        let named = DEPTH_FORMATS
            .iter()
            .find(|entry| element.format.as_deref() == Some(entry.0));
        return named
            .map(|entry| entry.1)
            .filter(|format| format.supports(needs));
    }
    find(needs, |colour| colour == element.colour).filter(|_| !is_scaled(element))
}

/// A format with the same channels, in any order: data converts both ways without loss.
pub(super) fn reordered(element: &Element, needs: FormatCapabilities) -> Option<Format> {
    let kinds = |colour: [Option<Field>; 4]| colour.map(|field| field.map(|f| (f.bits, f.numeric)));
    let is_plain = element.colour[0].is_some() && !is_scaled(element);
    // Shaders declare a storage image's format, and can only name those in RGBA order.
    let can_be_named = |format: &Format| {
        format.info().glsl_name.is_some() || !needs.contains(FormatCapabilities::STORAGE)
    };
    twin(element, needs).filter(can_be_named).or_else(|| {
        find(needs, |colour| {
            is_plain && kinds(colour) == kinds(element.colour)
        })
    })
}

/// A format of four 32-bit channels, from which shaders read what they would from the element.
pub(super) fn widened(element: &Element) -> Option<Format> {
    let red = element.colour[0].filter(|red| red.bits <= 32)?;
    Some(match red.numeric {
        Numeric::Uint if !is_scaled(element) => Format::Rgba32Uint,
        Numeric::Sint if !is_scaled(element) => Format::Rgba32Sint,
        _ => Format::Rgba32Float,
    })
}

/// Says that no format can stand in for the element's, in this role.
pub(super) fn lacking(element: &Element, role: std::fmt::Arguments) -> Fault {
    match &element.format {
        Some(format) => Fault::Lacks(format!("the format {format} for {role}")),
        None => Fault::Invalid(format!(
            "{role} needs a format, a scalar or a vector as its type"
        )),
    }
}

/// Whether the bytes of `element` can serve as texels of `format` as they are.
pub(super) fn is_same_layout(element: &Element, format: Format) -> bool {
    let texel = Element::from(format);
    !format.is_color() || (texel.colour == element.colour && texel.size == element.size)
}

/// Whether one is BGRA and the other RGBA: the only conversion that whole frames commonly need.
fn swaps_red_and_blue(from: &Element, to: &Element) -> bool {
    let [red, green, blue, alpha] = from.colour;
    to.colour == [blue, green, red, alpha]
        && red.is_some_and(|red| red.bits == 8 && red.first_bit % 16 == 0)
}

/// Converts elements that are `stride` bytes apart. Missing channels become (0, 0, 0, 1).
pub(super) fn convert(bytes: &[u8], stride: usize, from: &Element, to: &Element) -> Vec<u8> {
    if stride == 4 && to.size == 4 && swaps_red_and_blue(from, to) {
        let mut swapped = bytes.to_vec();
        swapped
            .chunks_exact_mut(4)
            .for_each(|texel| texel.swap(0, 2));
        return swapped;
    }
    let count = (bytes.len() + stride).saturating_sub(from.unpadded_size()) / stride;
    let mut converted = vec![0; count * to.size];
    for (index, target) in converted.chunks_exact_mut(to.size).enumerate() {
        let source = &bytes[index * stride..];
        for (channel, (old, new)) in from.colour.iter().zip(to.colour).enumerate() {
            match (*old, new) {
                (_, None) => {}
                (None, Some(new)) => new.store(target, Number::Integer((channel == 3).into())),
                (Some(old), Some(new)) if (old.bits, old.numeric) == (new.bits, new.numeric) => {
                    new.store_bits(target, old.load_bits(source));
                }
                (Some(old), Some(new)) => {
                    new.store(target, Number::Float(old.load_as_shader(source)))
                }
            }
        }
    }
    converted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn element(name: &str) -> Element {
        crate::type_name::named(name, false).unwrap()
    }

    #[test]
    fn twins_are_found_by_their_layout() {
        let twin = |name| twin(&element(name), FormatCapabilities::empty());
        assert_eq!(twin("A8B8G8R8_SRGB_PACK32"), Some(Format::Rgba8UnormSrgb));
        assert_eq!(twin("B10G11R11_UFLOAT_PACK32"), Some(Format::Rg11b10Ufloat));
        assert_eq!(twin("vec3<float>"), Some(Format::Rgb32Float));
        assert_eq!(twin("R8_USCALED"), None);
        assert_eq!(twin("mat2x2<float>"), None);
    }

    #[test]
    fn channels_are_reordered() {
        let from = element("B8G8R8A8_UINT");
        let to = reordered(&from, FormatCapabilities::RENDER).unwrap();
        assert_eq!(convert(&[1, 2, 3, 4], 4, &from, &to.into()), [3, 2, 1, 4]);
    }

    #[test]
    fn widening_gives_what_a_shader_reads() {
        let from = element("R5G6B5_UNORM_PACK16");
        let wide = convert(
            &0xf800_u16.to_le_bytes(),
            2,
            &from,
            &widened(&from).unwrap().into(),
        );
        assert_eq!(wide, bytemuck::cast_slice::<f32, u8>(&[1.0, 0.0, 0.0, 1.0]));
    }
}
