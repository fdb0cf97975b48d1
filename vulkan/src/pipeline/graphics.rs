//! Graphics pipelines.

use std::sync::Arc;

use ash::vk;
use isogfx_api::backend::{ExtraState, RenderPipelineDesc};
use isogfx_api::{MultisampleState, RenderState, Topology};
use isogfx_shader::ir::{Module, Stage};

use super::cache::PipelineCache;
use super::{
    DrawState, FixedState, Pipeline, PipelineLayout, Usage, blend, create_each, shader, state,
};
use crate::convert;
use crate::device::Device;
use crate::error::{Result, code_of};
use crate::ffi::{Allocator, Given, Owned, Ref, Slots, entry_points, fields};
use crate::render_pass::{RenderPass, Subpass};

/// Reads a pipeline's state, one structure at a time. It follows no pointer that Vulkan ignores.
struct Reader<'a> {
    info: &'a Given<vk::GraphicsPipelineCreateInfo<'a>>,
    pass: &'a RenderPass,
    subpass: &'a Subpass,
    dynamic: &'a [vk::DynamicState],
    state: RenderState,
    extra: ExtraState,
    values: DrawState,
    tests_depth_bounds: bool,
}

impl Reader<'_> {
    fn read_primitives(&mut self, tessellation: Option<&mut [Arc<Module>; 2]>) {
        let (assembly, rasterization) = (self.info.assembly(), self.info.rasterization());
        let topology = match tessellation {
            Some(stages) => {
                // SAFETY: the pipeline has tessellation shaders.
                let info = unsafe { self.info.tessellation() };
                let domain = info.next::<vk::PipelineTessellationDomainOriginStateCreateInfo>();
                let origin = domain.map(|it| it.domain_origin);
                if origin == Some(vk::TessellationDomainOrigin::LOWER_LEFT) {
                    stages.iter_mut().for_each(reverse_winding);
                }
                Topology::PatchList(info.patch_control_points)
            }
            None => state::topology(assembly.topology),
        };
        self.state.vertex_buffers = state::vertex_buffers(self.info.vertex_input());
        self.state.primitive = state::primitive(topology, rasterization);
        self.extra.whole_attributes = true;
        self.extra.primitive_restart = Some(assembly.primitive_restart_enable != vk::FALSE);
        self.extra.fan = assembly.topology == vk::PrimitiveTopology::TRIANGLE_FAN;
        self.extra.cull_both = rasterization.cull_mode == vk::CullModeFlags::FRONT_AND_BACK;
        self.extra.discard = rasterization.rasterizer_discard_enable != vk::FALSE;
        self.extra.last_vertex_provokes = rasterization
            .next::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>()
            .is_some_and(|it| it.provoking_vertex_mode == vk::ProvokingVertexModeEXT::LAST_VERTEX);
        self.extra.bresenham_lines = rasterization
            .next::<vk::PipelineRasterizationLineStateCreateInfoEXT>()
            .is_some_and(|it| {
                it.line_rasterization_mode == vk::LineRasterizationModeEXT::BRESENHAM
            });
        self.extra.depth_leaves_viewport = true;
        self.values.line_width = rasterization.line_width;
        self.values.depth_bias = [
            rasterization.depth_bias_constant_factor,
            rasterization.depth_bias_slope_factor,
            rasterization.depth_bias_clamp,
        ];
    }

    /// All that follows the rasterizer.
    fn read_fragments(&mut self) {
        let mut targets = self.subpass.targets();
        let samples = targets.next().map(|it| self.pass.attachments[it].samples);
        self.state.multisample.samples = samples.unwrap_or(1);
        if self.extra.discard {
            return;
        }
        // SAFETY: the pipeline rasterizes, and its subpass has the attachments that each state is for.
        unsafe {
            self.read_viewport(self.info.viewport());
            self.read_multisample(self.info.multisample());
            if let Some(used) = self.subpass.depth_stencil {
                self.read_depth_stencil(used.attachment, self.info.depth_stencil());
            }
            if self.subpass.colors.iter().any(Option::is_some) {
                self.read_colors(self.info.color_blend());
            }
        }
    }

    fn read_viewport(&mut self, info: &Given<vk::PipelineViewportStateCreateInfo>) {
        if !self.dynamic.contains(&vk::DynamicState::VIEWPORT) {
            // SAFETY: the viewport is not dynamic.
            self.values.viewport = convert::viewport(&unsafe { info.viewports() }[0]);
        }
        if !self.dynamic.contains(&vk::DynamicState::SCISSOR) {
            // SAFETY: the scissor is not dynamic.
            self.values.scissor = convert::rect(*unsafe { info.scissors() }[0]);
        }
    }

    fn read_multisample(&mut self, info: &Given<vk::PipelineMultisampleStateCreateInfo>) {
        let samples = info.rasterization_samples.as_raw();
        self.state.multisample = MultisampleState {
            samples,
            mask: info.mask().copied().unwrap_or(u32::MAX),
            alpha_to_coverage: info.alpha_to_coverage_enable != vk::FALSE,
        };
        self.extra.alpha_to_one = info.alpha_to_one_enable != vk::FALSE;
        self.extra.sample_shading = info.sample_shading_enable != vk::FALSE
            && info.min_sample_shading * samples as f32 > 1.0;
    }

    fn read_depth_stencil(
        &mut self,
        attachment: usize,
        info: &vk::PipelineDepthStencilStateCreateInfo,
    ) {
        let format = self.pass.attachments[attachment].format;
        self.state.depth_stencil = Some(state::depth_stencil(format, info));
        self.values.depth_bounds = [info.min_depth_bounds, info.max_depth_bounds];
        self.tests_depth_bounds = info.depth_bounds_test_enable != vk::FALSE;
        let faces = [info.front, info.back];
        self.values.stencil_compare_masks = faces.map(|face| face.compare_mask as u8);
        self.values.stencil_write_masks = faces.map(|face| face.write_mask as u8);
        self.values.stencil_references = faces.map(|face| face.reference as u8);
    }

    fn read_colors(&mut self, info: &Given<vk::PipelineColorBlendStateCreateInfo>) {
        let attachments = self.subpass.colors.iter().zip(info.attachments());
        for (location, (attachment, state)) in attachments.enumerate() {
            let format = attachment.map(|it| self.pass.attachments[it].format);
            self.state
                .targets
                .push(format.map(|format| blend::target(format, state)));
            self.extra.constant_alpha[location] = blend::constant_alpha(state);
        }
        let has_logic_op = info.logic_op_enable != vk::FALSE;
        self.extra.logic_op = has_logic_op.then(|| blend::logic_op(info.logic_op));
        self.values.blend_constants = info.blend_constants;
    }

    /// What the pipeline sets for its draws. What it turns off stays off, whatever is set dynamically.
    fn fixed_state(&self) -> FixedState {
        let mut fixed = FixedState::new(&self.values, self.dynamic);
        if self.info.rasterization().depth_bias_enable == vk::FALSE {
            fixed.depth_bias = Some([0.0; 3]);
        }
        if !self.tests_depth_bounds {
            fixed.depth_bounds = Some(DrawState::ALL_DEPTHS);
        }
        fixed
    }
}

/// A domain whose origin is at the lower left is mirrored, which only shows in its winding.
fn reverse_winding(module: &mut Arc<Module>) {
    if let Some(clockwise) = module.modes.clockwise {
        Arc::make_mut(module).modes.clockwise = Some(!clockwise);
    }
}

fn create(device: &Device, info: &Given<vk::GraphicsPipelineCreateInfo>) -> Result<Pipeline> {
    let modules = info.stages().iter().map(shader::compile);
    let modules = modules.collect::<Result<Vec<_>>>()?;
    let stage = |stage| modules.iter().find(|it| it.stage == stage).cloned();
    let mut tessellation = stage(Stage::TessellationControl)
        .zip(stage(Stage::TessellationEvaluation))
        .map(Into::into);

    let pass = info.pass();
    let dynamic = info.dynamic().map(|it| it.states()).unwrap_or_default();
    let mut reader = Reader {
        info,
        pass: &pass,
        subpass: &pass.subpasses[info.subpass as usize],
        dynamic: &Vec::from_iter(dynamic.iter().map(|state| **state)),
        state: RenderState::default(),
        extra: ExtraState::default(),
        values: DrawState::default(),
        tests_depth_bounds: false,
    };
    reader.read_primitives(tessellation.as_mut());
    let fragment = stage(Stage::Fragment).filter(|_| !reader.extra.discard);
    reader.read_fragments();

    let (usage, fixed) = (Usage::of(&modules), reader.fixed_state());
    let samples = reader.state.multisample.samples;
    let desc = RenderPipelineDesc {
        label: "graphics pipeline".into(),
        vertex: stage(Stage::Vertex).expect("a pipeline has a vertex shader"),
        tessellation,
        geometry: stage(Stage::Geometry),
        fragment,
        layout: usage.backend_layout(&info.layout()),
        state: reader.state,
        extra: reader.extra,
    };
    let handle = device.backend().create_render_pipeline(&desc);
    Ok(Pipeline {
        handle: handle.map_err(code_of)?,
        usage,
        fixed,
        samples,
    })
}

fields! {
    vk::GraphicsPipelineCreateInfo<'_> {
        stages: &[Given<vk::PipelineShaderStageCreateInfo>] = p_stages[stage_count];
        vertex_input: &Given<vk::PipelineVertexInputStateCreateInfo> = p_vertex_input_state;
        assembly: &Given<vk::PipelineInputAssemblyStateCreateInfo> = p_input_assembly_state;
        unsafe tessellation: &Given<vk::PipelineTessellationStateCreateInfo> = p_tessellation_state;
        unsafe viewport: &Given<vk::PipelineViewportStateCreateInfo> = p_viewport_state;
        rasterization: &Given<vk::PipelineRasterizationStateCreateInfo> = p_rasterization_state;
        unsafe multisample: &Given<vk::PipelineMultisampleStateCreateInfo> = p_multisample_state;
        unsafe depth_stencil: &Given<vk::PipelineDepthStencilStateCreateInfo> = p_depth_stencil_state;
        unsafe color_blend: &Given<vk::PipelineColorBlendStateCreateInfo> = p_color_blend_state;
        dynamic: Option<&Given<vk::PipelineDynamicStateCreateInfo>> = p_dynamic_state;
        layout: Ref<PipelineLayout> = layout;
        pass: Ref<RenderPass> = render_pass;
    }
    vk::PipelineViewportStateCreateInfo<'_> {
        unsafe viewports: &[Given<vk::Viewport>] = p_viewports[viewport_count];
        unsafe scissors: &[Given<vk::Rect2D>] = p_scissors[scissor_count];
    }
    vk::PipelineMultisampleStateCreateInfo<'_> {
        mask: Option<&u32> = p_sample_mask;
    }
    vk::PipelineColorBlendStateCreateInfo<'_> {
        attachments: &[Given<vk::PipelineColorBlendAttachmentState>] = p_attachments[attachment_count];
    }
    vk::PipelineDynamicStateCreateInfo<'_> {
        states: &[Given<vk::DynamicState>] = p_dynamic_states[dynamic_state_count];
    }
}

entry_points!(
    fn vkCreateGraphicsPipelines(
        device: Ref<Device>,
        _cache: Option<Ref<PipelineCache>>,
        count: u32,
        #[len(count)] infos: &[Given<vk::GraphicsPipelineCreateInfo>],
        _allocator: Allocator,
        #[len(count)] out: Slots<Option<Owned<Pipeline>>>,
    ) -> Result {
        create_each(infos, out, |info| create(&device, info))
    }
);
