//! A draw, with all the state that its vertices and its tiles need.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use isogfx_api::DepthBias;

use super::fragment::{Feed, FragmentStage};
use super::pipeline::{Pipeline, Variant};
use super::primitive::Rect;
use super::scan::{Coverage, Tests};
use super::setup::{Frustum, Rules};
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
    pub tests: Tests,
    pub blend_constant: [f32; 4],
    pub level: fearless_simd::Level,
    pub query: Option<&'a AtomicU64>,
}

impl Draw<'_> {
    /// How its primitives are set up, as the draw at `position` of a wave.
    pub fn rules(&self, position: u32) -> Rules<'_> {
        let state = &self.pipeline.desc.state;
        let biased = state
            .depth_stencil
            .filter(|state| state.bias != DepthBias::default());
        Rules {
            draw: position,
            layout: self.variant.front.layout(),
            shape: self.pipeline.shape,
            state: state.primitive,
            bias: biased.map(|state| (state.bias, state.format)),
            samples: state.multisample.samples as usize,
            frustum: self.frustum,
            scissor: self.scissor,
            level: self.level,
        }
    }

    /// Its fragment stage for another feed than quads, if it has one by now. `blocks` more are about
    /// to be shaded.
    pub fn stage_for(&self, feed: Feed, blocks: usize, engine: &Engine) -> Option<&FragmentStage> {
        let compile = || {
            self.pipeline
                .compile_again(&self.variant, feed, &self.bindings.bound, engine)
        };
        let shortcut = if feed == Feed::Blocks {
            &self.variant.for_blocks
        } else {
            &self.variant.for_pixels
        };
        shortcut.get(blocks, compile)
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
