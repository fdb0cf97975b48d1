//! The state of a draw that set-up depends on.

use fearless_simd::Level;
use isogfx_api::{Format, PrimitiveState};

use super::clip::Frustum;
use crate::query::Statistics;
use crate::raster::primitive::{Rect, SUBPIXELS};
use crate::raster::vertex::{Shape, VertexLayout};

/// What is added to the depth of triangles in a target of `format`. See [`isogfx_api::DepthBias`].
#[derive(Clone, Copy)]
pub struct Bias {
    pub constant: f32,
    pub slope_scale: f32,
    pub clamp: f32,
    pub format: Format,
}

impl Bias {
    /// Itself, unless it adds nothing.
    pub fn if_any(self) -> Option<Self> {
        (self.constant != 0.0 || self.slope_scale != 0.0).then_some(self)
    }
}

/// How the primitives of one draw are set up.
#[derive(Clone, Copy)]
pub struct SetupState<'a> {
    /// The position of the draw in its scene.
    pub draw: u32,
    pub layout: &'a VertexLayout,
    pub shape: Shape,
    pub primitive: PrimitiveState,
    /// Whether the strips of a geometry shader take flat values from each primitive's last vertex.
    pub last_provokes: bool,
    pub bias: Option<Bias>,
    /// In pixels.
    pub line_width: f32,
    pub bresenham_lines: bool,
    pub samples: usize,
    /// Whether tiny triangles get stamps.
    pub makes_stamps: bool,
    pub frustum: Frustum,
    pub scissor: Rect,
    /// How many layers the targets have.
    pub layers: u32,
    /// `gl_ViewIndex`, which is the layer unless the shader picks one.
    pub view: u32,
    pub statistics: Statistics<'a>,
    pub level: Level,
    /// The states for each `gl_ViewportIndex` from 1 on.
    pub further_viewports: &'a [Self],
}

impl SetupState<'_> {
    /// What is added to the depth of a triangle, given that of each corner and its slopes.
    pub fn depth_bias(&self, depths: [f32; 3], slopes: [f32; 2]) -> f32 {
        let Some(bias) = &self.bias else {
            return 0.0;
        };
        let step = match bias.format {
            Format::Depth16Unorm | Format::Depth16UnormStencil8 => 1.0 / 65535.0,
            Format::Depth24Plus | Format::Depth24PlusStencil8 => 1.0 / 16_777_215.0,
            _ => {
                let deepest = depths.iter().fold(0.0, |most, depth| depth.abs().max(most));
                f32::from_bits(deepest.to_bits() & f32::INFINITY.to_bits()) * f32::EPSILON
            }
        };
        let steepest = slopes[0].abs().max(slopes[1].abs()) * SUBPIXELS as f32;
        let sum = bias.constant * step + bias.slope_scale * steepest;
        match bias.clamp {
            _ if sum.is_nan() => 0.0,
            clamp if clamp > 0.0 => sum.min(clamp),
            clamp if clamp < 0.0 => sum.max(clamp),
            _ => sum,
        }
    }
}
