//! Graphics pipelines.

use std::sync::Arc;

use ash::vk;
use isogfx_api::backend::{self, Handle, MAX_VIEWPORTS, RenderPipelineDesc};
use isogfx_api::{Rect, Viewport};
use isogfx_shader::ir::{Module, Stage};
use isogfx_shader::{Reflection, ShaderFeatures};

use super::dynamic::{Dynamic, FixedValues, Values};
use super::layout::{PipelineLayout, Usage};
use super::reader::{Info, Reader};
use super::shader;
use super::variants::Variants;
use crate::device::Device;
use crate::error::{Result, code_of};
use crate::ffi::{Given, Ref, fields};

/// A `VkPipeline` for draws.
pub struct GraphicsPipeline {
    pub usage: Usage,
    /// The samples in each pixel: 1 if it never rasterizes.
    pub samples: u32,
    variants: Variants,
    values: FixedValues,
    /// Empty if they are dynamic, as are the scissors.
    viewports: Vec<Viewport>,
    scissors: Vec<Rect>,
    /// How many viewports its shaders can choose from.
    viewport_count: usize,
}

impl GraphicsPipeline {
    pub(super) fn new(device: &Device, info: &Info<'_>) -> Result<Self> {
        let modules = info.stages().iter().map(shader::compile);
        let modules = modules.collect::<Result<Vec<_>>>()?;
        let stage = |stage| modules.iter().find(|it| it.stage == stage).cloned();
        let mut tessellation: Option<[_; 2]> = stage(Stage::TessellationControl)
            .zip(stage(Stage::TessellationEvaluation))
            .map(Into::into);
        let read = Reader::read(info, tessellation.is_some());
        if read.mirrors_domain {
            tessellation.iter_mut().flatten().for_each(reverse_winding);
        }

        let reflections = Vec::from_iter(modules.iter().map(|module| Reflection::of(module)));
        let chooses_viewport =
            |it: &Reflection| it.features.contains(ShaderFeatures::VIEWPORT_INDEX);
        let (usage, (values, modes)) = (Usage::of(&reflections), read.fixed());
        let has_dynamic_modes = read.has_dynamic_modes();
        let base = RenderPipelineDesc {
            label: "graphics pipeline".into(),
            vertex: stage(Stage::Vertex).expect("a pipeline has a vertex shader"),
            tessellation,
            geometry: stage(Stage::Geometry),
            fragment: stage(Stage::Fragment),
            layout: info.layout().for_backend(usage),
            state: read.state,
            extra: read.extra,
        };
        let samples = base.state.multisample.samples;
        let mut variants = Variants::new(base, modes, read.locations);
        if !has_dynamic_modes {
            variants.settle(device.backend()).map_err(code_of)?;
        }
        Ok(Self {
            usage,
            samples,
            variants,
            values,
            viewports: read.viewports,
            scissors: read.scissors,
            viewport_count: match reflections.iter().any(chooses_viewport) {
                true => MAX_VIEWPORTS,
                false => 1,
            },
        })
    }

    /// The back end's pipeline for a draw, given what its command buffer has set.
    pub fn handle(
        &self,
        dynamic: &Dynamic,
        backend: &dyn backend::Device,
    ) -> isogfx_api::Result<Handle> {
        self.variants.get(&dynamic.modes, backend)
    }

    /// The values of such a draw.
    pub fn values(&self, dynamic: &Dynamic) -> Values {
        self.values.complete(&dynamic.values)
    }

    /// The viewports that such a draw can reach, each with its scissor.
    pub fn viewports(&self, dynamic: &Dynamic) -> impl Iterator<Item = (Viewport, Rect)> {
        (0..self.viewport_count).map(|index| {
            let viewport = self
                .viewports
                .get(index)
                .unwrap_or(&dynamic.viewports[index]);
            let scissor = self.scissors.get(index).unwrap_or(&dynamic.scissors[index]);
            (*viewport, *scissor)
        })
    }
}

/// A domain whose origin is at the lower left is mirrored, which only shows in its winding.
fn reverse_winding(module: &mut Arc<Module>) {
    if let Some(clockwise) = module.modes.clockwise {
        Arc::make_mut(module).modes.clockwise = Some(!clockwise);
    }
}

fields! {
    vk::GraphicsPipelineCreateInfo<'_> {
        stages: &[Given<vk::PipelineShaderStageCreateInfo>] = p_stages[stage_count];
        layout: Ref<PipelineLayout> = layout;
    }
}
