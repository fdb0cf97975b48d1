//! Render pipelines, and their programs for each kind of bound resources.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use isogfx_api::Result;
use isogfx_api::backend::RenderPipelineDesc;
use isogfx_shader::Reflection;
use isogfx_shader::ir::{self, Language, Module};
use smallvec::SmallVec;

use super::fragment::{FragmentStage, Fragments, Packing, Setting, has_side_effects};
use super::scan::Tests;
use super::setup::Bias;
use super::stages::{BoundShader, Stages};
use super::vertex::{Misalignments, Shape, VertexLayout, VertexOrder, VertexStage};
use crate::bindings::{Bound, Interface, Key, Resources};
use crate::engine::{Engine, Variants};

/// A render pipeline. It is compiled at its first draw, when its textures are known.
pub struct RenderPipeline {
    pub(super) desc: RenderPipelineDesc,
    pub(super) order: VertexOrder,
    pub(super) tests: Tests,
    pub(super) bias: Option<Bias>,
    /// Whether no primitive gets past set-up.
    pub(super) culls_all: bool,
    /// Whether any of its shaders does more than give outputs.
    pub(super) has_side_effects: bool,
    /// The kind of primitive that reaches set-up.
    pub(super) shape: Shape,
    /// The interface of each shader before the rasterizer.
    vertex: Vec<Interface>,
    fragment: Option<Interface>,
    variants: Variants<VariantKey, RenderVariant>,
}

/// All that a pipeline's programs depend on beside the pipeline.
#[derive(PartialEq, Eq, Hash)]
struct VariantKey {
    vertex: SmallVec<[Key; 1]>,
    fragment: Option<Key>,
    misalignments: Misalignments,
    setting: Setting,
}

/// The programs of a pipeline.
pub(super) struct RenderVariant {
    pub pre_raster: PreRaster,
    /// The fragment stage for quads.
    pub fragment: Option<FragmentStage>,
    pub for_blocks: LazyStage,
    pub for_pixels: LazyStage,
    pub for_solids: LazyStage,
    /// Whether it draws triangles, and interpolates anything over them.
    pub may_have_solids: bool,
    setting: Setting,
}

/// A fragment stage for other fragments than quads. It only saves time, so it is compiled once that can pay.
#[derive(Default)]
pub(super) struct LazyStage {
    stage: OnceLock<Option<FragmentStage>>,
    blocks_shaded: AtomicUsize,
}

impl LazyStage {
    /// The stage, if there is one by now. `blocks` more are about to be shaded.
    pub fn get(
        &self,
        blocks: usize,
        compile: impl FnOnce() -> Option<FragmentStage>,
    ) -> Option<&FragmentStage> {
        /// Shading so many takes about as long as compiling does.
        const WORTH_COMPILING: usize = if cfg!(test) { 64 } else { 8192 };
        if let Some(stage) = self.stage.get() {
            return stage.as_ref();
        }
        // One thread compiles, and the others go on without it.
        let before = self.blocks_shaded.fetch_add(blocks, Relaxed);
        let is_due = (before..before + blocks).contains(&WORTH_COMPILING);
        is_due.then(|| self.stage.get_or_init(compile))?.as_ref()
    }
}

/// The programs that come before set-up.
pub(super) enum PreRaster {
    Vertex(Box<VertexStage<VertexLayout>>),
    Stages(Box<Stages>),
}

impl PreRaster {
    /// How set-up gets its vertices.
    pub fn layout(&self) -> &VertexLayout {
        match self {
            Self::Vertex(stage) => &stage.layout,
            Self::Stages(stages) => stages.layout(),
        }
    }

    /// Whether packets must take turns.
    pub fn is_order_dependent(&self) -> bool {
        match self {
            Self::Vertex(stage) => stage.program.is_order_dependent(),
            Self::Stages(stages) => stages.is_order_dependent(),
        }
    }
}

impl RenderPipeline {
    pub fn new(desc: &RenderPipelineDesc) -> Result<Self> {
        let before_rasterizer = || desc.before_rasterizer().map(Arc::as_ref);
        let modules: Vec<&Module> = before_rasterizer()
            .chain(desc.fragment.as_deref())
            .collect();
        let interface = |module: &Module| Interface::new(module, &desc.layout, &modules);
        let (shape, extra) = (Shape::of(desc), &desc.extra);
        let bias = desc.state.depth_stencil.map(|state| Bias {
            constant: state.bias.constant as f32,
            slope_scale: state.bias.slope_scale,
            clamp: state.bias.clamp,
            format: state.format,
        });
        Ok(Self {
            order: VertexOrder::of(desc),
            bias: bias.and_then(Bias::if_any),
            culls_all: extra.discard || extra.cull_both && shape == Shape::Triangle,
            tests: desc
                .state
                .depth_stencil
                .as_ref()
                .map(Tests::new)
                .unwrap_or_default(),
            has_side_effects: modules
                .iter()
                .any(|module| has_side_effects(module, &Reflection::of(module))),
            shape,
            vertex: before_rasterizer().map(interface).collect(),
            fragment: desc.fragment.as_deref().map(interface),
            variants: Variants::default(),
            desc: desc.clone(),
        })
    }

    /// Whether clip-space y points up, as the last shader before the rasterizer decides.
    pub(super) fn y_points_up(&self) -> bool {
        let last = self.desc.before_rasterizer().last();
        last.is_some_and(|module| module.language == Language::Wgsl)
    }

    /// The programs for what is bound.
    pub(super) fn variant(
        &self,
        bound: &Bound<'_>,
        misalignments: Misalignments,
        setting: Setting,
        engine: &Engine,
    ) -> Result<Arc<RenderVariant>> {
        let fragment = self.fragment.as_ref().map(|interface| interface.key(bound));
        let key = VariantKey {
            vertex: self.vertex.iter().map(|it| it.key(bound)).collect(),
            fragment,
            misalignments,
            setting,
        };
        self.variants.get(key, |key| self.compile(key, engine))
    }

    /// The fragment shader goes first, since what it reads is all that the vertices keep.
    fn compile(&self, key: &VariantKey, engine: &Engine) -> Result<RenderVariant> {
        let state = &self.desc.state;
        let shape = self.shape.drawn_as(state.primitive.polygon_mode);
        let fragment = match (&self.desc.fragment, &self.fragment, &key.fragment) {
            (Some(module), Some(interface), Some(bindings)) => {
                let declare = |b: &mut _| Resources::declare(b, interface, bindings);
                FragmentStage::new(
                    module,
                    declare,
                    &self.desc,
                    (Fragments::Any(Packing::Quads), shape),
                    key.setting,
                    engine,
                )?
            }
            _ => None,
        };
        let (fragment, varyings) = fragment.unzip();
        let varyings = varyings.unwrap_or_default();
        let pre_raster = if let ([interface], [bindings]) = (&self.vertex[..], &key.vertex[..]) {
            let module = &self.desc.vertex;
            PreRaster::Vertex(Box::new(VertexStage::new(
                &self.desc,
                |b| Resources::declare(b, interface, bindings),
                key.misalignments,
                |ports| VertexLayout::new(module, ports, varyings, shape),
                engine,
            )?))
        } else {
            let parts = self
                .desc
                .before_rasterizer()
                .zip(&self.vertex)
                .zip(&key.vertex);
            let shader = |((module, interface), key)| BoundShader {
                module,
                interface,
                key,
            };
            let shaders: Vec<_> = parts.map(shader).collect();
            PreRaster::Stages(Box::new(Stages::new(
                &self.desc,
                &shaders,
                key.misalignments,
                (varyings, shape),
                engine,
            )?))
        };
        Ok(RenderVariant {
            may_have_solids: shape == Shape::Triangle
                && pre_raster.layout().interpolated().next().is_some(),
            pre_raster,
            fragment,
            for_blocks: LazyStage::default(),
            for_pixels: LazyStage::default(),
            for_solids: LazyStage::default(),
            setting: key.setting,
        })
    }

    /// The fragment stage of a variant once more, for other fragments. There is none where the way that
    /// fragments are batched could show.
    pub(super) fn compile_again(
        &self,
        variant: &RenderVariant,
        fragments: Fragments,
        bound: &Bound<'_>,
        engine: &Engine,
    ) -> Option<FragmentStage> {
        let (module, interface) = (self.desc.fragment.as_ref()?, self.fragment.as_ref()?);
        variant
            .fragment
            .as_ref()
            .filter(|stage| !stage.per_sample && !stage.batching_shows)?;
        // The checker sees helpers too, and a variation may give each lane its own errors.
        let has_no_quads = fragments == Fragments::Any(Packing::Pixels);
        let lanes_show = engine.checker.observes() || engine.variation.is_some();
        if has_no_quads && lanes_show && module.reads_other_invocations() {
            return None;
        }
        // What is fused depends on which values are known to be equal, as an input and its interpolant may be.
        if fragments == Fragments::Solid
            && module.any_op(|op| matches!(op, ir::Op::Interpolate(..)))
        {
            return None;
        }
        let state = &self.desc.state;
        let shape = self.shape.drawn_as(state.primitive.polygon_mode);
        let declare = |b: &mut _| Resources::declare(b, interface, &interface.key(bound));
        let (stage, varyings) = FragmentStage::new(
            module,
            declare,
            &self.desc,
            (fragments, shape),
            variant.setting,
            engine,
        )
        .ok()??;
        let lacks_quads = has_no_quads && stage.shader.program.crosses_lanes();
        (!lacks_quads && varyings == variant.pre_raster.layout().varyings).then_some(stage)
    }
}
