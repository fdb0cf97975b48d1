//! The cubic filter: a Catmull-Rom spline through four texels along each axis.

use isogfx_lanes::{Builder, Value};

use super::axis::Tap;
use super::filter::Filtering;
use super::image::Level;
use crate::math::polynomial;
use crate::texel::Parts;

/// The weight of each of the four texels, as a polynomial in the way from the second to the third.
const SPLINE: [[f32; 4]; 4] = [
    [0.0, -0.5, 1.0, -0.5],
    [1.0, 0.0, -2.5, 1.5],
    [0.0, 0.5, 2.0, -1.5],
    [0.0, 0.0, -0.5, 0.5],
];

/// The texels along an axis, each with its weight.
type Span = [(Tap, Value); 4];

impl Filtering<'_> {
    /// Filters one level of an image that is no cube.
    pub fn cubic_in_level(&self, b: &mut Builder, coordinate: [Value; 3], level: Value) -> Parts {
        let site = self.site(b, coordinate, level);
        let spans = site.axes[..self.axis_count()].iter().map(|axis| {
            let (taps, way) = axis.four_around(b);
            std::array::from_fn(|at| (taps[at], polynomial(b, way, &SPLINE[at])))
        });
        let spans: Vec<Span> = spans.collect();
        self.weighted_sum(b, site.level, &spans, [Tap::FIRST; 3])
    }

    /// Sums over the first axes, at `taps` along the others.
    fn weighted_sum(
        &self,
        b: &mut Builder,
        level: Level,
        spans: &[Span],
        mut taps: [Tap; 3],
    ) -> Parts {
        let Some((span, inner)) = spans.split_last() else {
            return self.texels.single(b, level, taps);
        };
        let mut sums = Parts::from_elem(Value::ZERO, self.channel_count());
        for &(tap, weight) in span {
            taps[inner.len()] = tap;
            for (sum, channel) in sums
                .iter_mut()
                .zip(self.weighted_sum(b, level, inner, taps))
            {
                *sum = b.fma(channel, weight, *sum);
            }
        }
        sums
    }
}
