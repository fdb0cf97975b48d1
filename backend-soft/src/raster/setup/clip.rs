//! From clip space to the screen: the viewport, and clipping for what does not fit.
//!
//! Primitives are not cut at the sides of the viewport, which the scissor does for free, but at a
//! guard band far outside it. So only those that cross the near, the far or a user's plane, or are
//! enormous, come here.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x4, prelude::*};
use isogfx_api::backend::MAX_WIDTH;
use smallvec::SmallVec;

use crate::raster::primitive::SUBPIXELS;

/// How far from the origin a vertex may be, in sub-pixels. A point there stays within 2^23.
const GUARD_BAND: f32 = (32768.0 - MAX_WIDTH) * SUBPIXELS as f32;
/// Unclipped depths are kept below this, so that their slopes stay finite.
const DEPTH_LIMIT: f32 = 1e15;

/// The planes that every primitive is clipped to: four of the guard band, then near and far.
const FIXED_PLANES: usize = 6;
/// An outcode's bit for a vertex that is not finite. Its primitives are dropped.
pub const NOT_FINITE: u32 = 1 << 31;
/// An outcode's bit for a vertex that has no place on the screen.
const UNPROJECTED: u32 = 1 << 30;

/// The size of a point, or the width of a line, as it is drawn.
#[inline(always)]
pub fn drawn_width(pixels: f32) -> f32 {
    if pixels > 1.0 {
        pixels.min(MAX_WIDTH)
    } else {
        1.0
    }
}

/// A vertex on the screen.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ScreenVertex {
    /// In whole sub-pixels.
    pub at: [f32; 2],
    pub depth: f32,
    pub reciprocal_w: f32,
}

impl ScreenVertex {
    /// A primitive's depth is anchored at the vertex for which this is least. That is the farthest,
    /// where surfaces differ least in depth, unless its depth is far out of range.
    #[inline(always)]
    pub fn anchor_cost(&self) -> f32 {
        self.reciprocal_w * self.depth.abs().max(1.0)
    }
}

/// A corner of a clipped primitive.
#[derive(Clone, Copy, Debug)]
pub struct Corner {
    pub position: [f64; 4],
    /// How much of each of the primitive's vertices it is made of.
    pub weights: [f64; 3],
}

/// The corners of a clipped primitive.
pub type Polygon = SmallVec<[Corner; 8]>;

/// The volume that a draw sees, and how it maps to the screen.
#[derive(Clone, Copy, Debug)]
pub struct Frustum {
    /// From normalized device coordinates to sub-pixels and depth.
    scale: [f32; 4],
    offset: [f32; 4],
    /// The least and the most of x, y, z and 1, each divided by w, that need no clipping.
    limits: [[f32; 4]; 2],
    clips_depth: bool,
}

impl Frustum {
    /// `rect` is x, y, width and height in pixels. `near` is the `z / w` of the near plane: 0 or -1.
    pub fn new(rect: [f32; 4], depths: [f32; 2], y_up: bool, near: f32, clips_depth: bool) -> Self {
        let [x, y, width, height] = rect.map(|pixels| pixels * SUBPIXELS as f32);
        let down = if y_up { -0.5 } else { 0.5 };
        let deeper = (depths[1] - depths[0]) * (1.0 + 0.5 * near);
        let scale = [0.5 * width, down * height, deeper, 1.0];
        let offset = [
            x + 0.5 * width,
            y + 0.5 * height,
            depths[0] - near * deeper,
            0.0,
        ];
        let [across, down] = [0, 1]
            .map(|axis| ((GUARD_BAND - offset[axis].abs()) / scale[axis].abs()).min(f32::MAX));
        let [near, far] = if clips_depth {
            [near, 1.0]
        } else {
            [-DEPTH_LIMIT, DEPTH_LIMIT]
        };
        let limits = [
            [-across, -down, near, f32::MIN_POSITIVE],
            [across, down, far, f32::MAX],
        ];
        Self {
            scale,
            offset,
            limits,
            clips_depth,
        }
    }

    /// Puts a vertex on the screen, and gives an outcode. That only tells whether the vertex lies
    /// inside all the fixed planes; [`Frustum::outcode`] tells more.
    #[inline(always)]
    pub fn project<S: Simd>(&self, simd: S, [x, y, z, w]: [f32; 4]) -> (ScreenVertex, u32) {
        let divided = f32x4::load_array(simd, [x, y, z, 1.0]) / w;
        let inside = (divided.simd_ge(self.limits[0]) & divided.simd_le(self.limits[1])).all_true();
        let screen =
            divided * f32x4::load_array(simd, self.scale) + f32x4::load_array(simd, self.offset);
        let [x, y, ..] = screen.round_ties_even().to_array();
        let outcode = if inside { 0 } else { UNPROJECTED };
        (
            ScreenVertex {
                at: [x, y],
                depth: screen[2],
                reciprocal_w: divided[3],
            },
            outcode,
        )
    }

    /// Puts a corner of a clipped primitive on the screen, unless it lies in the eye.
    pub fn project_corner(&self, corner: &Corner) -> Option<ScreenVertex> {
        let w = corner.position[3];
        let reciprocal_w = (1.0 / w) as f32;
        let screen = |axis: usize, limit: f32| {
            let scaled = corner.position[axis] / w * f64::from(self.scale[axis]);
            (scaled + f64::from(self.offset[axis])).clamp((-limit).into(), limit.into())
        };
        let at = [0, 1].map(|axis| screen(axis, GUARD_BAND).round_ties_even() as f32);
        let vertex = ScreenVertex {
            at,
            depth: screen(2, DEPTH_LIMIT) as f32,
            reciprocal_w,
        };
        (w > 0.0 && reciprocal_w.is_finite()).then_some(vertex)
    }

    /// The planes that a vertex lies outside. `distances` are its clip and cull distances.
    pub fn outcode(&self, position: [f32; 4], distances: &[f32]) -> u32 {
        let is_finite = position
            .iter()
            .fold(true, |finite, value| finite & value.is_finite());
        let mut outcode = if is_finite { 0 } else { NOT_FINITE };
        for plane in 0..FIXED_PLANES {
            outcode |= u32::from(self.distance(plane, position.map(f64::from)) < 0.0) << plane;
        }
        for (plane, &distance) in (FIXED_PLANES..).zip(distances) {
            outcode |= if distance.is_nan() {
                NOT_FINITE
            } else {
                u32::from(distance < 0.0) << plane
            };
        }
        outcode
    }

    #[inline(always)]
    fn distance(&self, plane: usize, position: [f64; 4]) -> f64 {
        let [_, _, z, w] = position;
        match plane {
            0..4 => {
                let axis = plane / 2;
                let at =
                    position[axis] * f64::from(self.scale[axis]) + f64::from(self.offset[axis]) * w;
                f64::from(GUARD_BAND) * w + if plane.is_multiple_of(2) { at } else { -at }
            }
            _ if !self.clips_depth => 0.0,
            4 => z - f64::from(self.limits[0][2]) * w,
            _ => w - z,
        }
    }

    /// What is left of a point, a line or a triangle, given the position and the clip distances of
    /// each vertex, and the planes that any of them lies `outside`.
    pub fn clip(&self, vertices: &[([f32; 4], &[f32])], outside: u32) -> Polygon {
        let corners = vertices
            .iter()
            .enumerate()
            .map(|(index, (position, _))| Corner {
                position: position.map(f64::from),
                weights: Corner::weights_of(index),
            });
        let mut polygon: Polygon = corners.collect();
        for plane in
            (0..FIXED_PLANES + vertices[0].1.len()).filter(|plane| outside >> plane & 1 != 0)
        {
            let distance = |corner: &Corner| match plane.checked_sub(FIXED_PLANES) {
                None => self.distance(plane, corner.position),
                Some(user) => (vertices.iter().zip(corner.weights))
                    .map(|((_, distances), weight)| {
                        f64::from(distances[user].min(f32::MAX)) * weight
                    })
                    .sum(),
            };
            polygon = cut(&polygon, vertices.len() == 3, distance);
        }
        polygon
    }
}

/// Whether the primitive with these outcodes cannot be seen at all.
#[inline(always)]
pub fn is_rejected(outcodes: impl Iterator<Item = u32>) -> bool {
    let (all, any) = outcodes.fold((!0, 0), |(all, any), code| (all & code, any | code));
    all & !UNPROJECTED != 0 || any & NOT_FINITE != 0
}

/// The part of a polygon, or of an open chain, where `distance` is not negative.
fn cut(corners: &[Corner], closed: bool, distance: impl Fn(&Corner) -> f64) -> Polygon {
    let mut kept = Polygon::new();
    for (index, corner) in corners.iter().enumerate() {
        let next = &corners[(index + 1) % corners.len()];
        let (here, there) = (distance(corner), distance(next));
        if here >= 0.0 {
            kept.push(*corner);
        }
        if (here >= 0.0) != (there >= 0.0) && (closed || index + 1 < corners.len()) {
            kept.push(Corner::between([(corner, here), (next, there)]));
        }
    }
    kept
}

impl Corner {
    /// The point between two corners, each with its distance from a plane, that lies on the plane.
    ///
    /// Both fractions come from the distances, so a small one keeps its precision, and two triangles
    /// cut a shared edge at one point whichever way they run along it.
    fn between([(one, here), (other, there)]: [(&Self, f64); 2]) -> Self {
        let (of_one, of_other) = (there / (there - here), here / (here - there));
        let mix = |one: f64, other: f64| one * of_one + other * of_other;
        Self {
            position: std::array::from_fn(|axis| mix(one.position[axis], other.position[axis])),
            weights: std::array::from_fn(|vertex| mix(one.weights[vertex], other.weights[vertex])),
        }
    }

    /// The vertex of the primitive that it is, if clipping left it alone.
    pub fn vertex(&self) -> Option<usize> {
        (0..3).find(|&vertex| self.weights == Self::weights_of(vertex))
    }

    fn weights_of(vertex: usize) -> [f64; 3] {
        [0, 1, 2].map(|other| f64::from(other == vertex))
    }
}
