//! How the elements of a buffer or an image lie in its bytes.

use isogfx_api::Format;

use crate::{Element, Place};

/// How to read the bytes of a buffer or an image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Each element or texel.
    pub element: Element,
    /// An image's width, height and depth. Its rows are tightly packed.
    pub extent: Option<[u32; 3]>,
}

impl Layout {
    /// A buffer of these elements.
    pub fn buffer(element: Element) -> Self {
        Self {
            element,
            extent: None,
        }
    }

    /// An image of this format, and this width, height and depth.
    pub fn image(format: Format, extent: [u32; 3]) -> Self {
        Self {
            element: format.into(),
            extent: Some(extent),
        }
    }

    /// How many elements there are in so many bytes.
    pub(crate) fn elements_in(&self, bytes: usize) -> usize {
        let texels = |extent: [u32; 3]| extent.iter().map(|&side| side as usize).product();
        (bytes / self.element.size).min(self.extent.map_or(usize::MAX, texels))
    }

    /// The column, the row and the slice of an element. A buffer is one row.
    pub(crate) fn position(&self, index: usize) -> [usize; 3] {
        match self.extent.map(|extent| extent.map(|side| side as usize)) {
            Some([width, height, _]) => [
                index % width,
                index / width % height,
                index / (width * height),
            ],
            None => [index, 0, 0],
        }
    }

    pub(crate) fn place(&self, index: usize) -> Place {
        match self.extent {
            Some(_) => Place::Pixel(self.position(index)),
            None => Place::Element {
                index,
                byte: index * self.element.size,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::cast_slice;

    use super::*;
    use crate::{Comparison, Tolerance};

    fn buffers_agree<T: bytemuck::Pod>(
        element: impl Into<Element>,
        left: &[T],
        right: &[T],
    ) -> bool {
        let layout = Layout::buffer(element.into());
        layout
            .compare(cast_slice(left), cast_slice(right), &Tolerance::DEFAULT)
            .agrees()
    }

    /// Compares a grey image with one in which `pixels` are brighter by `steps`.
    fn brighter(format: Format, pixels: usize, steps: u8) -> Comparison {
        let grey = vec![100; 4 * 1000];
        let mut other = grey.clone();
        other[4 * 105..][..4 * pixels].fill(100 + steps);
        Layout::image(format, [100, 10, 1]).compare(&grey, &other, &Tolerance::DEFAULT)
    }

    #[test]
    fn integers_are_exact() {
        assert!(!buffers_agree(
            Format::R32Uint,
            &[u32::MAX],
            &[u32::MAX - 1]
        ));
        assert!(!brighter(Format::Rgba8Uint, 1, 1).agrees());
    }

    #[test]
    fn floats_get_a_margin_that_grows_with_them() {
        assert!(buffers_agree(
            Format::R32Float,
            &[0.0, 1000.0, f32::NAN],
            &[0.0004, 1000.4, -f32::NAN]
        ));
        for (left, right) in [
            (0.0, 0.001),
            (1000.0, 1001.0),
            (1.0, f32::NAN),
            (f32::MAX, f32::INFINITY),
        ] {
            assert!(
                !buffers_agree(Format::R32Float, &[left], &[right]),
                "{left} and {right}"
            );
        }
    }

    #[test]
    fn a_signed_normalized_number_may_round_either_way() {
        assert!(buffers_agree(Format::R8Snorm, &[-23_i8], &[-22]));
        assert!(!buffers_agree(Format::R8Snorm, &[-23_i8], &[-21]));
    }

    #[test]
    fn padding_is_ignored_and_lengths_are_not() {
        let padded = Element {
            size: 16,
            ..Format::Rgb32Sint.into()
        };
        assert!(buffers_agree(padded, &[1, 2, 3, 4], &[1, 2, 3, 5]));
        assert!(!buffers_agree(Format::R32Sint, &[1, 2], &[1]));
    }

    #[test]
    fn pixels_get_three_steps_and_a_few_outliers() {
        assert!(brighter(Format::Rgba8Unorm, 800, 3).agrees());
        assert!(brighter(Format::Rgba8Unorm, 2, 100).agrees());
        assert_eq!(
            brighter(Format::Rgba8Unorm, 3, 4).describe(["soft", "wgpu"]),
            "pixel (5, 1) is 100 100 100 100 on soft and 104 104 104 104 on wgpu \
             (3 of 1000 differ, and 2 may)"
        );
    }
}
