//! A draw, with all the state that its vertices and its tiles need.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use isogfx_api::backend::Statistic;

use super::fragment::{FragmentStage, Fragments, Packing};
use super::pipeline::{RenderPipeline, RenderVariant};
use super::primitive::Rect;
use super::scan::{Block, Coverage, Tests, live_pixels};
use super::setup::{Bias, Frustum, SetupState};
use super::vertex::{Bindings, Stream};
use crate::engine::Engine;

/// One draw of a pass, as one viewport shows it.
#[derive(Clone)]
pub struct Draw<'a> {
    pub pipeline: &'a RenderPipeline,
    pub variant: Arc<RenderVariant>,
    pub bindings: Bindings<'a>,
    pub stream: Stream<'a>,
    pub frustum: Frustum,
    /// The pixels inside both the scissor and the viewport.
    pub scissor: Rect,
    /// How many layers the targets have.
    pub layers: u32,
    pub tests: Tests,
    pub bias: Option<Bias>,
    pub line_width: f32,
    pub blend_constant: [f32; 4],
    pub level: fearless_simd::Level,
    pub query: Option<&'a AtomicU64>,
}

impl Draw<'_> {
    /// The state that set-up needs, for the draw at `position` of a scene.
    pub fn setup_state(&self, position: u32) -> SetupState<'_> {
        let state = &self.pipeline.desc.state;
        SetupState {
            draw: position,
            layout: self.variant.pre_raster.layout(),
            shape: self.pipeline.shape,
            primitive: state.primitive,
            last_provokes: self.stream.order.last_provokes,
            bias: self.bias,
            line_width: self.line_width,
            bresenham_lines: self.pipeline.desc.extra.bresenham_lines,
            samples: state.multisample.samples as usize,
            // Stamps move the ends of batches.
            makes_stamps: (self.variant.fragment.as_ref()).is_none_or(|it| !it.batching_shows),
            frustum: self.frustum,
            scissor: self.scissor,
            layers: self.layers,
            view: self.bindings.parameters.view,
            statistics: self.bindings.statistics,
            level: self.level,
            further_viewports: &[],
        }
    }

    /// The fragment stage for other fragments than quads, if it is compiled by now. `blocks` more are
    /// about to be shaded.
    pub fn stage_for(
        &self,
        fragments: Fragments,
        blocks: usize,
        engine: &Engine,
    ) -> Option<&FragmentStage> {
        let compile = || {
            self.pipeline
                .compile_again(&self.variant, fragments, &self.bindings.bound, engine)
        };
        let stage = match fragments {
            Fragments::Any(Packing::Blocks) => &self.variant.for_blocks,
            Fragments::Any(_) => &self.variant.for_pixels,
            Fragments::Solid => &self.variant.for_solids,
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

    /// Adds the fragments of blocks that a stage is to shade to the statistics.
    #[cold]
    pub fn count_fragments(&self, stage: &FragmentStage, blocks: &[Block]) {
        let fragments = |&Block { coverage, .. }| {
            let pixels = live_pixels(coverage).into();
            if stage.per_sample { coverage } else { pixels }.count_ones() as usize
        };
        let count = blocks.iter().map(fragments).sum();
        self.bindings
            .statistics
            .add(Statistic::FragmentInvocations, count);
    }

    /// Adds the samples of blocks that passed the tests to the open occlusion query, if there is one.
    pub fn count_samples(&self, blocks: &[Block]) {
        if let Some(query) = self.query {
            let samples = blocks
                .iter()
                .map(|block| u64::from(block.coverage.count_ones()));
            query.fetch_add(samples.sum(), Relaxed);
        }
    }
}
