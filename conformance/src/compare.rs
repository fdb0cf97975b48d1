//! The one comparison of two results, shared by the `compare` device, the `isogfx` command, the
//! program generator and users' tests.
//!
//! Integers are exact. Floats and pixels get a [`Tolerance`].

use std::fmt;

use isogfx_api::{Format, Numeric};

use crate::element::{Element, Field};

/// The names of the two back ends in messages.
pub(crate) const SIDES: [&str; 2] = ["soft", "wgpu"];

/// How many mismatches a [`Comparison`] lists.
const LISTED_MISMATCHES: usize = 16;

/// How many elements are first compared as plain bytes, at once.
const BLOCK_ELEMENTS: usize = 64;

/// How far two results may be apart and still agree.
///
/// A margin is absolute for values up to 1, and a share of the larger value above that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    /// The margin of floats in buffers, and of depths.
    pub float: f64,
    /// The margin of a colour channel, in steps of 1/255, and of floats computed from images.
    pub steps: f64,
    /// The share of an image's pixels that may be outside their margin.
    pub outliers: f64,
}

impl Tolerance {
    /// Equal values, where any NaN equals any other.
    pub const EXACT: Self = Self {
        float: 0.0,
        steps: 0.0,
        outliers: 0.0,
    };

    /// What conforming devices may differ by.
    pub const DEFAULT: Self = Self {
        // The error that Vulkan allows `sin` and `cos`, the least precise of the built-ins.
        float: 1.0 / 2048.0,
        // Layered blending, the worst of interpolation, sRGB, bilinear filtering and blending.
        steps: 3.0,
        // Twice the share of line pixels on which rasterizers were seen to disagree.
        outliers: 0.002,
    };

    /// The tolerance of a buffer. Floats that are computed from images inherit their error.
    pub(crate) fn of_buffer(self, is_from_images: bool) -> Self {
        let float = if is_from_images {
            self.float.max(self.steps / 255.0)
        } else {
            self.float
        };
        Self { float, ..self }
    }

    /// The margin of one field. `None` for an integer.
    fn margin(&self, field: Field, is_colour: bool) -> Option<f64> {
        let margin = if is_colour {
            self.steps / 255.0
        } else {
            self.float
        };
        // Results within the margin may still round to neighbouring values when they are stored.
        let last_place = match (field.is_float(), field.bits) {
            _ if margin == 0.0 => 0.0,
            (true, 32..) => 0.0,
            (true, 16) => 1.0 / 1024.0,
            (true, bits) => 1.0 / f64::from(1 << (bits - 5)),
            (false, bits) if field.numeric == Numeric::Snorm => {
                1.0 / (2_f64.powi(bits as i32 - 1) - 1.0)
            }
            (false, bits) => 1.0 / (2_f64.powi(bits as i32) - 1.0),
        };
        // The factor keeps a distance of exactly the margin inside it, whatever the rounding.
        (!field.is_integer()).then_some(margin.max(last_place) * (1.0 + 1e-9))
    }
}

impl Default for Tolerance {
    fn default() -> Self {
        Self::DEFAULT
    }
}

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

/// What [`Layout::compare`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// How many elements or pixels were compared.
    pub elements: usize,
    /// How many of them are outside their margin.
    pub different: usize,
    /// How many may be.
    pub allowed: usize,
    /// The first few of those that are.
    pub first: Vec<Mismatch>,
}

impl Comparison {
    /// Whether the results are within the tolerance.
    pub fn agrees(&self) -> bool {
        self.different <= self.allowed
    }

    /// The first mismatch and the number of them, with these names for the two results.
    pub fn describe(&self, [left, right]: [&str; 2]) -> String {
        let Some(Mismatch { place, values }) = self.first.first() else {
            return "no difference".into();
        };
        let Self {
            different,
            elements,
            allowed,
            ..
        } = self;
        let budget = if *allowed > 0 {
            format!(", and {allowed} may")
        } else {
            String::new()
        };
        format!(
            "{place} is {} on {left} and {} on {right} ({different} of {elements} differ{budget})",
            values[0], values[1]
        )
    }
}

/// One element or pixel on which two results differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// Where it is.
    pub place: Place,
    /// Its stored values in each result, as text.
    pub values: [String; 2],
}

/// A position in a buffer or an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// An element of a buffer.
    Element {
        /// Its number.
        index: usize,
        /// Its offset.
        byte: usize,
    },
    /// The column, the row, and the layer or slice.
    Pixel([usize; 3]),
    /// A byte after the last element.
    Byte(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Element { index, byte } => write!(f, "element {index} (byte {byte})"),
            Self::Pixel([x, y, 0]) => write!(f, "pixel ({x}, {y})"),
            Self::Pixel([x, y, z]) => write!(f, "pixel ({x}, {y}, {z})"),
            Self::Byte(byte) => write!(f, "byte {byte}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::cast_slice;

    use super::*;

    fn buffers_agree<T: bytemuck::Pod>(ty: &str, left: &[T], right: &[T]) -> bool {
        let layout = Layout::buffer(Element::named(ty).unwrap());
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
        assert!(!buffers_agree("uint32", &[u32::MAX], &[u32::MAX - 1]));
        assert!(!brighter(Format::Rgba8Uint, 1, 1).agrees());
    }

    #[test]
    fn floats_get_a_margin_that_grows_with_them() {
        assert!(buffers_agree(
            "float",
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
                !buffers_agree("float", &[left], &[right]),
                "{left} and {right}"
            );
        }
    }

    #[test]
    fn a_signed_normalized_number_may_round_either_way() {
        assert!(buffers_agree("R8_SNORM", &[-23_i8], &[-22]));
        assert!(!buffers_agree("R8_SNORM", &[-23_i8], &[-21]));
    }

    #[test]
    fn padding_is_ignored_and_lengths_are_not() {
        assert!(buffers_agree("vec3<int32>", &[1, 2, 3, 4], &[1, 2, 3, 5]));
        assert!(!buffers_agree("int32", &[1, 2], &[1]));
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
