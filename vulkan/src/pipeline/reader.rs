//! Reads the fixed-function state of a graphics pipeline. It follows no pointer that Vulkan ignores.

use ash::vk::{self, DynamicState};
use isogfx_api::backend::{ExtraState, LogicOp};
use isogfx_api::{
    Compare, DepthStencilState, Format, MultisampleState, Rect, RenderState, Viewport,
};

use super::dynamic::{FixedModes, FixedValues, Modes, Values};
use super::{blend, state};
use crate::ffi::{Given, Ref, fields};
use crate::render_pass::{Locations, RenderPass};
use crate::{convert, format};

pub(super) type Info<'a> = Given<vk::GraphicsPipelineCreateInfo<'a>>;

/// The formats that a pipeline draws into.
#[derive(Default)]
struct Targets {
    colors: Vec<Option<Format>>,
    depth: Option<Format>,
    stencil: Option<Format>,
}

impl Targets {
    /// # Safety
    ///
    /// The pipeline must be one that may rasterize.
    unsafe fn of(info: &Info<'_>) -> Self {
        if let Some(pass) = info.pass() {
            return Self::of_subpass(&pass, info.subpass as usize);
        }
        let Some(rendering) = info.next::<vk::PipelineRenderingCreateInfo>() else {
            return Self::default();
        };
        let used = |format| (format != vk::Format::UNDEFINED).then(|| format::of_texels(format));
        // SAFETY: Vulkan ignores the structure only beside a render pass, or with no rasterization.
        let colors = unsafe { rendering.colors() };
        Self {
            colors: colors.iter().map(|format| used(**format)).collect(),
            depth: used(rendering.depth_attachment_format),
            stencil: used(rendering.stencil_attachment_format),
        }
    }

    fn of_subpass(pass: &RenderPass, index: usize) -> Self {
        let subpass = &pass.subpasses[index];
        let format = |attachment: usize| pass.attachments[attachment].format;
        let tested = subpass.depth_stencil.map(|it| format(it.attachment));
        Self {
            colors: subpass.colors.iter().map(|it| it.map(format)).collect(),
            depth: tested.filter(|format| format.info().depth),
            stencil: tested.filter(|format| format.info().stencil),
        }
    }
}

/// What a pipeline's structures say. Whatever is dynamic means nothing here.
#[derive(Default)]
pub(super) struct Reader {
    targets: Targets,
    dynamic: Vec<DynamicState>,
    values: Values,
    modes: Modes,
    /// With `extra`, the state that is never dynamic.
    pub state: RenderState,
    pub extra: ExtraState,
    /// Empty if they are dynamic, as are the scissors.
    pub viewports: Vec<Viewport>,
    pub scissors: Vec<Rect>,
    pub locations: Locations,
    /// Whether the domain of tessellation has its origin at the lower left.
    pub mirrors_domain: bool,
}

impl Reader {
    pub fn read(info: &Info<'_>, has_tessellation: bool) -> Self {
        let dynamic = info.dynamic().map(|it| it.states()).unwrap_or_default();
        let mut reader = Self {
            locations: info.next().map(Locations::new).unwrap_or_default(),
            dynamic: dynamic.iter().map(|state| **state).collect(),
            ..Self::default()
        };
        reader.read_vertices(info);
        if has_tessellation {
            // SAFETY: the pipeline has tessellation shaders.
            let patches = unsafe { info.tessellation() };
            patches.inspect(|patches| reader.read_patches(patches));
        }
        reader.read_rasterization(info.rasterization());
        if !reader.modes.discards || reader.is_dynamic(&[DynamicState::RASTERIZER_DISCARD_ENABLE]) {
            // SAFETY: the pipeline may rasterize.
            unsafe {
                reader.targets = Targets::of(info);
                reader.read_fragments(info);
            }
        }
        reader
    }

    /// What the pipeline sets for its draws. The tests of an aspect that it lacks stay off.
    pub fn fixed(&self) -> (FixedValues, FixedModes) {
        let mut values = FixedValues::new(&self.values, &self.dynamic);
        let mut modes = FixedModes::new(&self.modes, &self.dynamic);
        if self.targets.depth.is_none() {
            (modes.tests_depth, values.tests_depth_bounds) = (Some(false), Some(false));
        }
        if self.targets.stencil.is_none() {
            modes.tests_stencil = Some(false);
        }
        (values, modes)
    }

    pub fn has_dynamic_modes(&self) -> bool {
        FixedModes::new(&self.modes, &self.dynamic) != FixedModes::new(&self.modes, &[])
    }

    fn is_dynamic(&self, names: &[DynamicState]) -> bool {
        names.iter().any(|name| self.dynamic.contains(name))
    }

    fn read_vertices(&mut self, info: &Info<'_>) {
        self.state.vertex_buffers = state::vertex_buffers(info.vertex_input());
        for (stride, buffer) in self
            .modes
            .strides
            .iter_mut()
            .zip(&self.state.vertex_buffers)
        {
            *stride = buffer.stride;
        }
        let divided = info
            .vertex_input()
            .next::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>();
        for it in divided.map(|it| it.divisors()).unwrap_or_default() {
            self.extra.instance_divisors[it.binding as usize] = Some(it.divisor);
        }
        self.extra.whole_attributes = true;
        self.modes.topology = info.assembly().topology;
        self.modes.restarts = info.assembly().primitive_restart_enable != vk::FALSE;
    }

    fn read_patches(&mut self, info: &Given<vk::PipelineTessellationStateCreateInfo>) {
        self.modes.patch_size = info.patch_control_points;
        self.mirrors_domain = info
            .next::<vk::PipelineTessellationDomainOriginStateCreateInfo>()
            .is_some_and(|it| it.domain_origin == vk::TessellationDomainOrigin::LOWER_LEFT);
    }

    fn read_rasterization(&mut self, info: &Given<vk::PipelineRasterizationStateCreateInfo>) {
        self.modes.discards = info.rasterizer_discard_enable != vk::FALSE;
        (self.modes.cull, self.modes.front_face) = (info.cull_mode, info.front_face);
        self.state.primitive.polygon_mode = state::polygon_mode(info.polygon_mode);
        self.state.primitive.depth_clamp = info.depth_clamp_enable != vk::FALSE;
        self.extra.clips_depth = info
            .next::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>()
            .map(|it| it.depth_clip_enable != vk::FALSE);
        self.extra.depth_leaves_viewport = true;
        self.extra.last_vertex_provokes = info
            .next::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>()
            .is_some_and(|it| it.provoking_vertex_mode == vk::ProvokingVertexModeEXT::LAST_VERTEX);
        self.extra.bresenham_lines = info
            .next::<vk::PipelineRasterizationLineStateCreateInfoEXT>()
            .is_some_and(|it| {
                it.line_rasterization_mode == vk::LineRasterizationModeEXT::BRESENHAM
            });
        self.values.line_width = info.line_width;
        self.values.has_depth_bias = info.depth_bias_enable != vk::FALSE;
        self.values.depth_bias = [
            info.depth_bias_constant_factor,
            info.depth_bias_slope_factor,
            info.depth_bias_clamp,
        ];
    }

    /// Reads all that follows the rasterizer.
    ///
    /// # Safety
    ///
    /// The pipeline must not discard every primitive.
    unsafe fn read_fragments(&mut self, info: &Info<'_>) {
        // SAFETY: the pipeline may rasterize, and has the targets that each state is for.
        unsafe {
            self.read_viewports(info.viewport());
            self.read_multisample(info.multisample());
            if let Some(format) = self.targets.depth.or(self.targets.stencil) {
                self.read_depth_stencil(format, info.depth_stencil());
            }
            if self.targets.colors.iter().any(Option::is_some) {
                self.read_colors(info.color_blend());
            }
        }
    }

    fn read_viewports(&mut self, info: &Given<vk::PipelineViewportStateCreateInfo>) {
        self.extra.depth_from_minus_one = info
            .next::<vk::PipelineViewportDepthClipControlCreateInfoEXT>()
            .is_some_and(|it| it.negative_one_to_one != vk::FALSE);
        if !self.is_dynamic(&[DynamicState::VIEWPORT, DynamicState::VIEWPORT_WITH_COUNT]) {
            // SAFETY: the viewports are not dynamic.
            let viewports = unsafe { info.viewports() };
            self.viewports = viewports.iter().map(|it| convert::viewport(it)).collect();
        }
        if !self.is_dynamic(&[DynamicState::SCISSOR, DynamicState::SCISSOR_WITH_COUNT]) {
            // SAFETY: the scissors are not dynamic.
            let scissors = unsafe { info.scissors() };
            self.scissors = scissors.iter().map(|it| convert::rect(**it)).collect();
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
        format: Format,
        info: &vk::PipelineDepthStencilStateCreateInfo,
    ) {
        self.state.depth_stencil = Some(DepthStencilState::read_only(format, Compare::Always));
        self.modes.tests_depth = info.depth_test_enable != vk::FALSE;
        self.modes.writes_depth = info.depth_write_enable != vk::FALSE;
        self.modes.depth_compare = info.depth_compare_op;
        self.values.tests_depth_bounds = info.depth_bounds_test_enable != vk::FALSE;
        self.values.depth_bounds = [info.min_depth_bounds, info.max_depth_bounds];
        let faces = [info.front, info.back];
        self.modes.tests_stencil = info.stencil_test_enable != vk::FALSE;
        self.modes.stencil_ops = faces.map(Into::into);
        self.values.stencil_compare_masks = faces.map(|face| face.compare_mask as u8);
        self.values.stencil_write_masks = faces.map(|face| face.write_mask as u8);
        self.values.stencil_references = faces.map(|face| face.reference as u8);
    }

    fn read_colors(&mut self, info: &Given<vk::PipelineColorBlendStateCreateInfo>) {
        let attachments = self.targets.colors.iter().zip(info.attachments());
        for (color, (format, state)) in attachments.enumerate() {
            let (Some(format), Some(location)) = (format, self.locations.of(color)) else {
                continue;
            };
            let targets = &mut self.state.targets;
            targets.resize(targets.len().max(location + 1), None);
            targets[location] = Some(blend::target(*format, state));
            self.extra.constant_alpha[location] = blend::constant_alpha(state);
        }
        if let Some(writes) = info.next::<vk::PipelineColorWriteCreateInfoEXT>()
            && !self.is_dynamic(&[DynamicState::COLOR_WRITE_ENABLE_EXT])
        {
            // SAFETY: the flags are not dynamic.
            self.modes.unwritten_colors = convert::unset_bits(unsafe { writes.flags() });
        }
        // The modes choose which.
        self.extra.logic_op = (info.logic_op_enable != vk::FALSE).then_some(LogicOp::Copy);
        self.modes.logic_op = info.logic_op;
        self.values.blend_constants = info.blend_constants;
    }
}

fields! {
    vk::GraphicsPipelineCreateInfo<'_> {
        vertex_input: &Given<vk::PipelineVertexInputStateCreateInfo> = p_vertex_input_state;
        assembly: &Given<vk::PipelineInputAssemblyStateCreateInfo> = p_input_assembly_state;
        unsafe tessellation: Option<&Given<vk::PipelineTessellationStateCreateInfo>> = p_tessellation_state;
        unsafe viewport: &Given<vk::PipelineViewportStateCreateInfo> = p_viewport_state;
        rasterization: &Given<vk::PipelineRasterizationStateCreateInfo> = p_rasterization_state;
        unsafe multisample: &Given<vk::PipelineMultisampleStateCreateInfo> = p_multisample_state;
        unsafe depth_stencil: &Given<vk::PipelineDepthStencilStateCreateInfo> = p_depth_stencil_state;
        unsafe color_blend: &Given<vk::PipelineColorBlendStateCreateInfo> = p_color_blend_state;
        dynamic: Option<&Given<vk::PipelineDynamicStateCreateInfo>> = p_dynamic_state;
        pass: Option<Ref<RenderPass>> = render_pass;
    }
    vk::PipelineRenderingCreateInfo<'_> {
        unsafe colors: &[Given<vk::Format>] = p_color_attachment_formats[color_attachment_count];
    }
    vk::PipelineVertexInputDivisorStateCreateInfoKHR<'_> {
        divisors: &[Given<vk::VertexInputBindingDivisorDescriptionKHR>] =
            p_vertex_binding_divisors[vertex_binding_divisor_count];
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
    vk::PipelineColorWriteCreateInfoEXT<'_> {
        unsafe flags: &[u32] = p_color_write_enables[attachment_count];
    }
    vk::PipelineDynamicStateCreateInfo<'_> {
        states: &[Given<DynamicState>] = p_dynamic_states[dynamic_state_count];
    }
}
