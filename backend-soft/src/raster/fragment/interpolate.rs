//! Interpolation, straight from the vertices' records. That takes as many loads as plane equations
//! would, and set-up does nothing for the primitives that end up hidden.
//!
//! Next to a horizon, a weight that is tiny on the screen decides the result. So each weight comes from
//! its own edge, right to its last few bits, and none is what the others leave over.

use std::ops::Range;

use isogfx_lanes::{Builder, Value};
use smallvec::{SmallVec, smallvec};

use super::lanes::FragmentLanes;
use crate::raster::vertex::Shape;

/// The word of a record that holds `1 / w`. Before it are x and y.
const RECIPROCAL_W: u32 = 2;

/// Values of `1 / w` with which no weight overflows or underflows.
const TAME_RECIPROCALS: Range<f32> = 1e-12..1e12;

/// Whether a triangle is *solid*: interpolation gives each word of its first record, in all lanes of any block
/// that it half covers. `words` are those that are interpolated.
pub fn is_solid([first, others @ ..]: [&[u32]; 3], mut words: impl Iterator<Item = usize>) -> bool {
    let agreed = |word: usize| {
        let is_agreed = others.iter().all(|other| other[word] == first[word]);
        is_agreed.then(|| f32::from_bits(first[word]))
    };
    // Finite weights times zero add nothing, but the sum would change a denormal, -0 or what is not finite.
    let is_affine = agreed(RECIPROCAL_W as usize).is_some_and(|it| TAME_RECIPROCALS.contains(&it));
    is_affine
        && words.all(|word| agreed(word).is_some_and(|it| it.is_normal() || it.to_bits() == 0))
}

/// One value for each vertex of a primitive.
type PerVertex = SmallVec<[Value; 3]>;

/// Builds the values of a primitive at one point of each lane's pixel.
pub struct Interpolator<'a> {
    pub lanes: &'a FragmentLanes,
    pub shape: Shape,
    /// The point, from 0 to 1 along each axis.
    pub in_pixel: [Value; 2],
}

impl Interpolator<'_> {
    /// A word of the records. It is built on differences from the first vertex, so it is exact where
    /// the vertices agree, and smooth where they nearly do.
    pub fn word(&self, b: &mut Builder, word: u32, perspective: bool) -> Value {
        let (mut weights, mut total) = self.screen_weights(b);
        if perspective && self.shape != Shape::Point {
            let reciprocals = self.of_each_vertex(b, RECIPROCAL_W);
            for (weight, &reciprocal) in weights.iter_mut().zip(&reciprocals).skip(1) {
                *weight = b.fmul(*weight, reciprocal);
            }
            let others = weights[2..]
                .iter()
                .fold(weights[1], |sum, &weight| b.fadd(sum, weight));
            total = b.fma(weights[0], reciprocals[0], others);
        }
        // Twice the weights take half the differences, which cannot overflow.
        let (two, half) = (b.float(2.0), b.float(0.5));
        let (scale, values) = (b.fdiv(two, total), self.of_each_vertex(b, word));
        let half_of_first = b.fmul(values[0], half);
        (weights.iter().zip(&values).skip(1)).fold(values[0], |sum, (&weight, &value)| {
            let (weight, difference) = (b.fmul(weight, scale), b.fms(value, half, half_of_first));
            b.fma(weight, difference, sum)
        })
    }

    /// `gl_FragCoord.w`. It is built on differences from its least value, so no terms cancel.
    pub fn reciprocal_w(&self, b: &mut Builder) -> Value {
        let ((weights, total), values) =
            (self.screen_weights(b), self.of_each_vertex(b, RECIPROCAL_W));
        let least = values[1..]
            .iter()
            .fold(values[0], |least, &value| b.fmin(least, value));
        let one = b.float(1.0);
        let scale = b.fdiv(one, total);
        weights
            .iter()
            .zip(&values)
            .fold(least, |sum, (&weight, &value)| {
                let (weight, difference) = (b.fmul(weight, scale), b.fsub(value, least));
                b.fma(weight, difference, sum)
            })
    }

    fn of_each_vertex(&self, b: &mut Builder, word: u32) -> PerVertex {
        (0..self.shape as usize)
            .map(|vertex| self.lanes.vertex_word(b, vertex, word))
            .collect()
    }

    /// The weight of each vertex on the screen, and what the weights come to.
    fn screen_weights(&self, b: &mut Builder) -> (PerVertex, Value) {
        match self.shape {
            Shape::Point => (smallvec![b.float(1.0)], b.float(1.0)),
            Shape::Line => {
                let (along, back) = (self.edge(b, 0, 1), self.edge(b, 1, 0));
                let [from_start, from_end] = [0, 1].map(|vertex| self.offset_from(b, vertex));
                (
                    smallvec![dot(b, from_end, back), dot(b, from_start, along)],
                    dot(b, along, along),
                )
            }
            Shape::Triangle => {
                let [to_second, to_third, across] =
                    [(0, 1), (0, 2), (1, 2)].map(|(from, to)| self.edge(b, from, to));
                let [from_first, from_second] = [0, 1].map(|vertex| self.offset_from(b, vertex));
                let weights = smallvec![
                    cross(b, across, from_second),
                    cross(b, from_first, to_third),
                    cross(b, to_second, from_first),
                ];
                (weights, cross(b, to_second, to_third))
            }
        }
    }

    /// The pixels from one vertex to another. Vertices lie on sub-pixels, so this is exact.
    fn edge(&self, b: &mut Builder, from: usize, to: usize) -> [Value; 2] {
        [0, 1].map(|axis| {
            let [from, to] = [from, to].map(|vertex| self.lanes.vertex_word(b, vertex, axis));
            b.fsub(to, from)
        })
    }

    /// The pixels from a vertex to the point: exact for a pixel's centre and for its samples.
    fn offset_from(&self, b: &mut Builder, vertex: usize) -> [Value; 2] {
        [0, 1].map(|axis| {
            let from = self.lanes.vertex_word(b, vertex, axis as u32);
            self.lanes.distance(b, axis, self.in_pixel[axis], from)
        })
    }
}

fn dot(b: &mut Builder, left: [Value; 2], right: [Value; 2]) -> Value {
    let first = b.fmul(left[0], right[0]);
    b.fma(left[1], right[1], first)
}

/// A cross product by Kahan's method, which adds back what rounding took from one product. So it is
/// right to two ulps however nearly the products cancel, and zero only if they are equal.
fn cross(b: &mut Builder, left: [Value; 2], right: [Value; 2]) -> Value {
    let second = b.fmul(left[1], right[0]);
    let (rounded, error) = (
        b.fms(left[0], right[1], second),
        b.fnma(left[1], right[0], second),
    );
    b.fadd(rounded, error)
}
