//! Reads results value by value, each with its margin.

use crate::{Comparison, Field, Layout, Mismatch, Place, Tolerance, tolerance::is_near};

/// How many mismatches a [`Comparison`] lists.
const LISTED_MISMATCHES: usize = 16;

/// How many elements are first compared as plain bytes, at once.
const BLOCK_ELEMENTS: usize = 64;

/// A layout under a tolerance. A value is named by the numbers of its element and of its field.
pub struct Values<'a> {
    layout: &'a Layout,
    /// Each field with its margin, which an integer does not have.
    fields: Vec<(Field, Option<f64>)>,
    /// The share of the elements that may be outside their margin.
    outliers: f64,
}

impl Layout {
    /// Compares two results. Padding is ignored, and any bytes after the last element are exact.
    pub fn compare(&self, left: &[u8], right: &[u8], tolerance: &Tolerance) -> Comparison {
        let values = Values::new(self, tolerance);
        values.comparison([left, right], &values.differing([left, right]))
    }
}

impl<'a> Values<'a> {
    pub fn new(layout: &'a Layout, tolerance: &Tolerance) -> Self {
        let is_image = layout.extent.is_some();
        let is_colour = is_image && layout.element.colour[0].is_some();
        let fields = layout.element.components();
        let has_outliers = is_image && !fields[0].is_integer();
        let with_margin = |field| (field, tolerance.margin(field, is_colour));
        Self {
            layout,
            fields: fields.into_iter().map(with_margin).collect(),
            outliers: if has_outliers {
                tolerance.outliers
            } else {
                0.0
            },
        }
    }

    pub fn field_count(&self) -> usize {
        self.fields.len()
    }

    pub fn margin(&self, field: usize) -> f64 {
        self.fields[field].1.unwrap_or(0.0)
    }

    pub fn load(&self, result: &[u8], element: usize, field: usize) -> f64 {
        let (field, _) = self.fields[field];
        field.load_scaled(&result[element * self.layout.element.size..])
    }

    pub fn elements_in(&self, [left, right]: [&[u8]; 2]) -> usize {
        self.layout.elements_in(left.len().min(right.len()))
    }

    /// The values that are outside their margin, in order.
    pub fn differing(&self, results: [&[u8]; 2]) -> Vec<(usize, usize)> {
        let size = self.layout.element.size;
        let end = self.elements_in(results) * size;
        let mut differing = Vec::new();
        let [left, right] = results.map(|bytes| bytes[..end].chunks(size * BLOCK_ELEMENTS));
        for (block, (left, right)) in left.zip(right).enumerate().filter(|(_, (a, b))| a != b) {
            let pairs = left.chunks_exact(size).zip(right.chunks_exact(size));
            let elements = (block * BLOCK_ELEMENTS..).zip(pairs);
            for (element, (left, right)) in elements.filter(|(_, (a, b))| a != b) {
                for (index, &(field, margin)) in self.fields.iter().enumerate() {
                    let is_close =
                        |margin| is_near(field.load_scaled(left), field.load_scaled(right), margin);
                    if field.load_bits(left) != field.load_bits(right)
                        && !margin.is_some_and(is_close)
                    {
                        differing.push((element, index));
                    }
                }
            }
        }
        differing
    }

    /// The comparison of two results in which these values are wrong. Any bytes after the last
    /// element must be equal.
    pub fn comparison(&self, results: [&[u8]; 2], wrong: &[(usize, usize)]) -> Comparison {
        let (elements, size) = (self.elements_in(results), self.layout.element.size);
        let by_element = || wrong.chunk_by(|a, b| a.0 == b.0).map(|values| values[0]);
        let mismatch = |(element, field): (usize, usize)| Mismatch {
            place: self.layout.place(element),
            byte: element * size + self.fields[field].0.bytes().start,
            values: results.map(|bytes| self.layout.element.show(&bytes[element * size..])),
        };
        let mut comparison = Comparison {
            elements,
            wrong: by_element().map(|(element, _)| element).collect(),
            allowed: (elements as f64 * self.outliers) as usize,
            first: by_element().take(LISTED_MISMATCHES).map(mismatch).collect(),
            unstable: Vec::new(),
            excused: Vec::new(),
            is_skewed: false,
        };
        let [left, right] = results.map(|bytes| &bytes[elements * size..]);
        if left != right {
            let at = left.iter().zip(right).take_while(|(a, b)| a == b).count();
            let show = |bytes: &[u8]| bytes.get(at).map_or("nothing".into(), u8::to_string);
            let byte = elements * size + at;
            let mismatch = Mismatch {
                place: Place::Byte(byte),
                byte,
                values: [show(left), show(right)],
            };
            comparison.first.insert(0, mismatch);
            comparison.wrong.push(elements);
            comparison.allowed = 0;
        }
        comparison
    }
}
