//! A viewport with its scissor, and what they mean for the draws of a pipeline.

use isogfx_api::{Variation, Viewport};

use crate::raster::pipeline::RenderPipeline;
use crate::raster::primitive::Rect;
use crate::raster::setup::Frustum;
use crate::vary::Leeway;

/// A viewport and its scissor.
#[derive(Clone, Copy)]
pub struct Pane {
    pub viewport: Viewport,
    pub scissor: Rect,
}

impl Pane {
    /// The depths of the near and of the far plane.
    fn depths(&self) -> [f32; 2] {
        [self.viewport.min_depth, self.viewport.max_depth].map(f32::abs)
    }

    /// The volume that a pipeline sees through it.
    #[inline]
    pub fn frustum(&self, pipeline: &RenderPipeline, variation: Option<Variation>) -> Frustum {
        let it = Leeway::of(variation).map_or(self.viewport, |it| it.shifted(self.viewport));
        let desc = &pipeline.desc;
        let clamps_depth = desc.state.primitive.depth_clamp;
        Frustum::new(
            [it.x, it.y, it.width, it.height],
            self.depths(),
            pipeline.y_points_up(),
            if desc.extra.depth_from_minus_one {
                -1.0
            } else {
                0.0
            },
            desc.extra.clips_depth.unwrap_or(!clamps_depth),
        )
    }

    /// The pixels that a pipeline may touch.
    #[inline]
    pub fn pixels(&self, pipeline: &RenderPipeline) -> Rect {
        if pipeline.culls_all {
            return Rect::default();
        }
        let Viewport {
            x,
            y,
            width,
            height,
            ..
        } = self.viewport;
        let [left, top, right, bottom] = [x, y + height.min(0.0), x + width, y + height.max(0.0)]
            .map(|edge| (edge - 0.5).ceil() as i32);
        self.scissor.intersect(Rect {
            left,
            top,
            right,
            bottom,
        })
    }

    /// The depths between which a pipeline's fragments are clamped.
    #[inline]
    pub fn depth_range(&self, pipeline: &RenderPipeline) -> [f32; 2] {
        let desc = &pipeline.desc;
        if desc.extra.depth_leaves_viewport && !desc.state.primitive.depth_clamp {
            [0.0, 1.0]
        } else {
            self.depths()
        }
    }
}
