//! The margins within which results agree.

use isogfx_api::Numeric;

use crate::Field;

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
    pub fn of_buffer(self, is_from_images: bool) -> Self {
        let float = if is_from_images {
            self.float.max(self.steps / 255.0)
        } else {
            self.float
        };
        Self { float, ..self }
    }

    /// The margin of one field. `None` for an integer.
    pub(crate) fn margin(&self, field: Field, is_colour: bool) -> Option<f64> {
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
                1.0 / (libm::scalbn(1.0, bits as i32 - 1) - 1.0)
            }
            (false, bits) => 1.0 / (libm::scalbn(1.0, bits as i32) - 1.0),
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

/// Whether two values are within a margin of each other. Any NaN equals any other.
pub(crate) fn is_near(left: f64, right: f64, margin: f64) -> bool {
    let distance = (left - right).abs();
    left == right
        || (left.is_nan() && right.is_nan())
        || (distance.is_finite() && distance <= margin * left.abs().max(right.abs()).max(1.0))
}
