//! Compares two buffers or images, element by element.

use isogfx_api::Format;

use crate::{Comparison, Element, Field, Mismatch, Place, Tolerance};

/// How many mismatches a [`Comparison`] lists.
const LISTED_MISMATCHES: usize = 16;

/// How many elements are first compared as plain bytes, at once.
const BLOCK_ELEMENTS: usize = 64;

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

    /// Compares two results. Padding is ignored, and any bytes after the last element are exact.
    pub fn compare(&self, left: &[u8], right: &[u8], tolerance: &Tolerance) -> Comparison {
        let size = self.element.size;
        let elements = self.elements_in(left.len().min(right.len()));
        let has_budget = self.extent.is_some() && !self.element.components()[0].is_integer();
        let mut comparison = Comparison {
            elements,
            different: 0,
            allowed: if has_budget {
                (elements as f64 * tolerance.outliers) as usize
            } else {
                0
            },
            first: Vec::new(),
        };
        self.for_each_mismatch([left, right], tolerance, &mut |index| {
            comparison.different += 1;
            if comparison.first.len() < LISTED_MISMATCHES {
                let values = [left, right].map(|bytes| self.element.show(&bytes[index * size..]));
                comparison.first.push(Mismatch {
                    place: self.place(index),
                    values,
                });
            }
        });
        let [left, right] = [left, right].map(|bytes| &bytes[elements * size..]);
        if left != right {
            let at = left
                .iter()
                .zip(right)
                .take_while(|(left, right)| left == right)
                .count();
            let show = |bytes: &[u8]| bytes.get(at).map_or("nothing".into(), u8::to_string);
            let place = Place::Byte(elements * size + at);
            comparison.first.insert(
                0,
                Mismatch {
                    place,
                    values: [show(left), show(right)],
                },
            );
            comparison.different += 1;
            comparison.allowed = 0;
        }
        comparison
    }

    /// How many elements there are in so many bytes.
    pub(crate) fn elements_in(&self, bytes: usize) -> usize {
        let texels = |extent: [u32; 3]| extent.iter().map(|&side| side as usize).product();
        (bytes / self.element.size).min(self.extent.map_or(usize::MAX, texels))
    }

    /// Gives `found` the index of each element that is outside the tolerance.
    pub(crate) fn for_each_mismatch(
        &self,
        results: [&[u8]; 2],
        tolerance: &Tolerance,
        found: &mut dyn FnMut(usize),
    ) {
        let size = self.element.size;
        let end = self.elements_in(results[0].len().min(results[1].len())) * size;
        let is_colour = self.extent.is_some() && self.element.colour[0].is_some();
        let fields = self.element.components().into_iter();
        let fields: Vec<_> = fields
            .map(|field| (field, tolerance.margin(field, is_colour)))
            .collect();

        let [left, right] = results.map(|bytes| bytes[..end].chunks(size * BLOCK_ELEMENTS));
        for (block, (left, right)) in left.zip(right).enumerate().filter(|(_, (a, b))| a != b) {
            let pairs = left.chunks_exact(size).zip(right.chunks_exact(size));
            for (index, (left, right)) in (block * BLOCK_ELEMENTS..).zip(pairs) {
                let agrees = |&(field, margin): &(Field, Option<f64>)| match margin {
                    Some(margin) => {
                        is_near(field.load_scaled(left), field.load_scaled(right), margin)
                    }
                    None => field.load_bits(left) == field.load_bits(right),
                };
                if left != right && !fields.iter().all(agrees) {
                    found(index);
                }
            }
        }
    }

    fn place(&self, index: usize) -> Place {
        let Some([width, height, _]) = self.extent.map(|extent| extent.map(|side| side as usize))
        else {
            return Place::Element {
                index,
                byte: index * self.element.size,
            };
        };
        Place::Pixel([
            index % width,
            index / width % height,
            index / (width * height),
        ])
    }
}

fn is_near(left: f64, right: f64, margin: f64) -> bool {
    let distance = (left - right).abs();
    left == right
        || (left.is_nan() && right.is_nan())
        || (distance.is_finite() && distance <= margin * left.abs().max(right.abs()).max(1.0))
}

#[cfg(test)]
mod tests {
    use bytemuck::cast_slice;

    use super::*;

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
