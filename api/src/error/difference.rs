//! What the `compare` device has found.

use std::fmt;

use super::{Error, ObjectName};

/// A buffer or a texture in which the two sides of the `compare` device differ after a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// When it was: `after compute pass "simulate", step 1 of frame 1`.
    pub place: String,
    /// The buffer or the texture.
    pub resource: ObjectName,
    /// The first wrong value, if there is one, and how many are wrong and unstable.
    pub description: String,
    /// Whether only unstable values differ, as they may on two devices that are both right.
    pub is_unstable: bool,
}

impl From<Difference> for Error {
    fn from(difference: Difference) -> Self {
        Self::BackendsDiffer {
            place: difference.place,
            resource: difference.resource,
            difference: difference.description,
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_unstable {
            true => write!(f, "{}: {}: {}", self.place, self.resource, self.description),
            false => Error::from(self.clone()).fmt(f),
        }
    }
}
