//! Where two results differ.

use std::fmt;

/// The names of the two back ends in messages.
pub const SIDES: [&str; 2] = ["soft", "wgpu"];

/// How two results compare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// How many elements or pixels were compared.
    pub elements: usize,
    /// The numbers of those that are outside their margin, and are not unstable.
    pub wrong: Vec<usize>,
    /// How many may be.
    pub allowed: usize,
    /// The first few of them.
    pub first: Vec<Mismatch>,
    /// The numbers of the others that were found to be unstable.
    pub unstable: Vec<usize>,
    /// Those of the unstable ones that are outside their margin.
    pub excused: Vec<usize>,
    /// Whether some count as wrong because, though each is unstable, together they are unlike `soft`'s.
    pub is_skewed: bool,
}

impl Comparison {
    /// Whether the results are within the tolerance, but for what is unstable.
    pub fn agrees(&self) -> bool {
        self.wrong.len() <= self.allowed
    }

    /// The first mismatch and the [`counts`](Self::counts), with these names for the two results.
    pub fn describe(&self, [left, right]: [&str; 2]) -> String {
        match self.first.first().filter(|_| !self.agrees()) {
            Some(Mismatch { place, values, .. }) => format!(
                "{place} is {} on {left} and {} on {right} ({})",
                values[0],
                values[1],
                self.counts()
            ),
            None => self.counts(),
        }
    }

    /// How many elements are wrong and how many are unstable, in words.
    pub fn counts(&self) -> String {
        let (wrong, unstable, elements) = (self.wrong.len(), self.unstable.len(), self.elements);
        let mut parts = Vec::new();
        if wrong > 0 || unstable == 0 {
            parts.push(match self.allowed {
                allowed @ 1.. if wrong > 0 => {
                    format!("{wrong} of {elements} differ, and {allowed} may")
                }
                _ => format!("{wrong} of {elements} differ"),
            });
        }
        if self.is_skewed {
            parts.push("each is unstable, but not their distribution".into());
        }
        if unstable > 0 {
            let verb = if unstable == 1 { "is" } else { "are" };
            parts.push(format!("{unstable} of {elements} {verb} unstable"));
        }
        if 2 * unstable > elements {
            parts.push("that is most of them, so a fault could go unseen here".into());
        }
        parts.join("; ")
    }
}

/// One element or pixel on which two results differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// Where it is.
    pub place: Place,
    /// The first byte of its first wrong value.
    pub byte: usize,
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
