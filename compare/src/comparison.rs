//! Where two results differ.

use std::fmt;

/// The names of the two back ends in messages.
pub const SIDES: [&str; 2] = ["soft", "wgpu"];

/// What [`Layout::compare`](crate::Layout::compare) found.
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
