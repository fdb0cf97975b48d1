//! A draw, with all the state that its vertices and its tiles need.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use isogfx_api::DepthBias;

use super::fragment::{FragmentStage, Packing};
use super::pipeline::{Pipeline, Variant};
use super::primitive::Rect;
use super::scan::{Coverage, Tests};
use super::setup::{Frustum, SetupState};
use super::vertex::{Bindings, Stream};
use crate::engine::Engine;

/// One draw of a pass.
pub struct Draw<'a> {
    pub pipeline: &'a Pipeline,
    pub variant: Arc<Variant>,
    pub bindings: Bindings<'a>,
    pub stream: Stream<'a>,
    pub frustum: Frustum,
    /// The pixels inside both the scissor and the viewport.
    pub scissor: Rect,
    /// How many layers the targets have.
    pub layers: u32,
    pub tests: Tests,
    pub blend_constant: [f32; 4],
    pub level: fearless_simd::Level,
    pub query: Option<&'a AtomicU64>,
}

impl Draw<'_> {
    /// The state that set-up needs, for the draw at `position` of a scene.
    pub fn setup_state(&self, position: u32) -> SetupState<'_> {
        let state = &self.pipeline.desc.state;
        let biased = state
            .depth_stencil
            .filter(|state| state.bias != DepthBias::default());
        SetupState {
            draw: position,
            layout: self.variant.pre_raster.layout(),
            shape: self.pipeline.shape,
            primitive: state.primitive,
            bias: biased.map(|state| (state.bias, state.format)),
            samples: state.multisample.samples as usize,
            frustum: self.frustum,
            scissor: self.scissor,
            layers: self.layers,
            view: self.bindings.parameters.view,
            level: self.level,
        }
    }

    /// The fragment stage for another packing than quads, if it is compiled by now. `blocks` more are
    /// about to be shaded.
    pub fn stage_for(
        &self,
        packing: Packing,
        blocks: usize,
        engine: &Engine,
    ) -> Option<&FragmentStage> {
        let compile = || {
            self.pipeline
                .compile_again(&self.variant, packing, &self.bindings.bound, engine)
        };
        let stage = if packing == Packing::Blocks {
            &self.variant.for_blocks
        } else {
            &self.variant.for_pixels
        };
        stage.get(blocks, compile)
    }

    /// The samples of a block that the pipeline's mask leaves out.
    #[inline(always)]
    pub fn disabled_samples(&self) -> Coverage {
        let state = &self.pipeline.desc.state.multisample;
        let disabled = (0..state.samples).filter(|sample| state.mask >> sample & 1 == 0);
        disabled.map(|sample| 0xffff << (16 * sample)).sum()
    }

    /// Tells the open occlusion query, if there is one, that a sample passed the tests.
    pub fn report_visible(&self) {
        if let Some(query) = self.query {
            query.store(1, Relaxed);
        }
    }
}
