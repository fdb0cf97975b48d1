//! A shaded vertex, as set-up sees it.

use super::clip::ScreenVertex;

/// A vertex on the screen, and its record.
#[derive(Clone, Copy, Default)]
pub struct Vertex {
    pub screen: ScreenVertex,
    /// One bit for each plane that it lies outside, cull distances last. Unless this is zero,
    /// `screen` may mean nothing.
    pub outcode: u32,
    /// The word address of its record.
    pub record: u32,
    /// See [`eye_distance`].
    pub eye_distance: f32,
}

impl Vertex {
    /// Whether inputs should rather be interpolated from `other` than from this vertex.
    ///
    /// An input is the first vertex's value plus weighted differences, so it rounds as that value does.
    /// A vertex that is far away, in depth or to a side, may have huge values and next to no weight.
    #[inline(always)]
    pub fn is_much_farther_than(&self, other: &Self) -> bool {
        /// Up to this ratio two bits are lost at most, and few primitives exceed it.
        const RATIO: f32 = 4.0;
        self.eye_distance > RATIO * other.eye_distance
    }
}

/// The largest magnitude among the x, y and w of a position in clip space.
#[inline(always)]
pub fn eye_distance([x, y, _, w]: [f32; 4]) -> f32 {
    // Magnitudes order as their bits do, which spares the care that `f32::max` takes of NaNs.
    let [x, y, w] = [x, y, w].map(|value| value.abs().to_bits());
    f32::from_bits(x.max(y).max(w))
}
