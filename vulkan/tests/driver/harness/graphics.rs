//! Render passes and graphics pipelines.

use ash::vk;

use super::{Bindings, GENERAL, Gpu, Image, spirv};

pub const GRAPHICS: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;
pub const FLOAT: vk::Format = vk::Format::R32_SFLOAT;

/// A triangle over the whole viewport, at the depth of the second push constant. It is clockwise.
pub const COVER: &str = "
    var<immediate> constants: vec4f;
    @vertex fn main(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
        return vec4f(f32(index & 1) * 4 - 1, f32(index & 2) * 2 - 1, constants.y, 1);
    }";

/// Writes the first push constant.
pub const PAINT: &str = "
    var<immediate> constants: vec4f;
    @fragment fn main() -> @location(0) vec4f { return vec4f(constants.x); }";

pub fn rect(x: i32, y: i32, width: u32, height: u32) -> vk::Rect2D {
    vk::Rect2D {
        offset: vk::Offset2D { x, y },
        extent: vk::Extent2D { width, height },
    }
}

pub fn gray(value: f32) -> vk::ClearValue {
    let color = vk::ClearColorValue {
        float32: [value; 4],
    };
    vk::ClearValue { color }
}

pub fn depth_stencil(depth: f32, stencil: u32) -> vk::ClearValue {
    let depth_stencil = vk::ClearDepthStencilValue { depth, stencil };
    vk::ClearValue { depth_stencil }
}

pub fn reference(attachment: u32) -> vk::AttachmentReference2<'static> {
    vk::AttachmentReference2::default()
        .attachment(attachment)
        .layout(GENERAL)
        .aspect_mask(vk::ImageAspectFlags::COLOR)
}

/// A render pass and its framebuffer. The default stands for dynamic rendering.
#[derive(Clone, Copy, Default)]
pub struct Pass {
    pub handle: vk::RenderPass,
    pub framebuffer: vk::Framebuffer,
    pub area: vk::Rect2D,
}

/// A graphics pipeline with a dynamic viewport and scissor.
pub struct PipelineDesc<'a> {
    pub vertex: Vec<u32>,
    pub fragment: Vec<u32>,
    pub subpass: u32,
    pub formats: vk::PipelineRenderingCreateInfo<'a>,
    /// The location of each colour attachment, if there are several.
    pub locations: &'a [u32],
    pub input: vk::PipelineVertexInputStateCreateInfo<'a>,
    pub topology: vk::PrimitiveTopology,
    pub samples: vk::SampleCountFlags,
    pub tests: vk::PipelineDepthStencilStateCreateInfo<'a>,
    pub dynamic: &'a [vk::DynamicState],
}

impl Default for PipelineDesc<'_> {
    fn default() -> Self {
        Self {
            vertex: spirv(COVER),
            fragment: spirv(PAINT),
            subpass: 0,
            formats: Default::default(),
            locations: &[0],
            input: Default::default(),
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            samples: vk::SampleCountFlags::TYPE_1,
            tests: Default::default(),
            dynamic: &[],
        }
    }
}

impl Gpu {
    /// A pass that clears all its attachments, and whose subpasses each wait for those before.
    pub fn pass(&self, images: &[Image], subpasses: &[vk::SubpassDescription2]) -> Pass {
        let attachment = |image: &Image| {
            vk::AttachmentDescription2::default()
                .format(image.info.format)
                .samples(image.info.samples)
                .load_op(vk::AttachmentLoadOp::CLEAR)
                .stencil_load_op(vk::AttachmentLoadOp::CLEAR)
                .initial_layout(GENERAL)
                .final_layout(GENERAL)
        };
        let dependency = |(from, to): (usize, usize)| {
            let view_local = match subpasses[0].view_mask {
                0 => vk::DependencyFlags::empty(),
                _ => vk::DependencyFlags::VIEW_LOCAL,
            };
            vk::SubpassDependency2::default()
                .src_subpass(from as u32)
                .dst_subpass(to as u32)
                .src_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
                .dst_stage_mask(vk::PipelineStageFlags::FRAGMENT_SHADER)
                .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
                .dst_access_mask(vk::AccessFlags::INPUT_ATTACHMENT_READ)
                .dependency_flags(vk::DependencyFlags::BY_REGION | view_local)
        };
        let attachments = Vec::from_iter(images.iter().map(attachment));
        let pairs = (0..subpasses.len()).flat_map(|to| (0..=to).map(move |from| (from, to)));
        let dependencies = Vec::from_iter(pairs.map(dependency));
        let info = vk::RenderPassCreateInfo2::default()
            .attachments(&attachments)
            .subpasses(subpasses)
            .dependencies(&dependencies);
        let handle = unsafe { self.create_render_pass2(&info, None) };
        let handle = self.own(handle, ash::Device::destroy_render_pass);

        let views = Vec::from_iter(images.iter().map(|image| image.view));
        let vk::Extent3D { width, height, .. } = images[0].info.extent;
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(handle)
            .attachments(&views)
            .width(width)
            .height(height)
            .layers(1);
        let framebuffer = unsafe { self.create_framebuffer(&info, None) };
        Pass {
            handle,
            framebuffer: self.own(framebuffer, ash::Device::destroy_framebuffer),
            area: rect(0, 0, width, height),
        }
    }

    /// An image of one float a pixel, and a pass that draws into it.
    pub fn canvas(&self, size: [u32; 2]) -> (Image, Pass) {
        let (image, colors) = (self.image(Image::describe(FLOAT, size)), [reference(0)]);
        let subpass = vk::SubpassDescription2::default().color_attachments(&colors);
        (image, self.pass(&[image], &[subpass]))
    }

    pub fn pipeline(&self, pass: Pass, bindings: Bindings, desc: PipelineDesc) -> vk::Pipeline {
        let stages = [
            (vk::ShaderStageFlags::VERTEX, &desc.vertex),
            (vk::ShaderStageFlags::FRAGMENT, &desc.fragment),
        ];
        let stages = stages.map(|(stage, words)| {
            vk::PipelineShaderStageCreateInfo::default()
                .stage(stage)
                .module(self.shader(words))
                .name(c"main")
        });
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(desc.topology);
        // What Vulkan ignores may be garbage.
        let viewport = vk::PipelineViewportStateCreateInfo {
            viewport_count: 1,
            p_viewports: std::ptr::dangling(),
            scissor_count: 1,
            p_scissors: std::ptr::dangling(),
            ..Default::default()
        };
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let multisample =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(desc.samples);
        let target = vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA);
        let targets = vec![target; desc.locations.len()];
        let mut locations = vk::RenderingAttachmentLocationInfoKHR::default()
            .color_attachment_locations(desc.locations);
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
        let always = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
        let states = [&always, desc.dynamic].concat();
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states);
        let mut formats = desc.formats;
        let mut info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&desc.input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&multisample)
            .depth_stencil_state(&desc.tests)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(bindings.layout)
            .render_pass(pass.handle)
            .subpass(desc.subpass)
            .push_next(&mut formats);
        if desc.locations.len() > 1 {
            info = info.push_next(&mut locations);
        }
        info.p_tessellation_state = std::ptr::dangling();
        let made = unsafe { self.create_graphics_pipelines(Default::default(), &[info], None) };
        self.own(Ok(made.unwrap()[0]), ash::Device::destroy_pipeline)
    }

    /// Sets the viewport and the scissor to a rectangle.
    pub fn aim(&self, commands: vk::CommandBuffer, rect: vk::Rect2D) {
        let viewport = vk::Viewport {
            x: rect.offset.x as f32,
            y: rect.offset.y as f32,
            width: rect.extent.width as f32,
            height: rect.extent.height as f32,
            min_depth: 0.0,
            max_depth: 1.0,
        };
        unsafe {
            self.cmd_set_viewport(commands, 0, &[viewport]);
            self.cmd_set_scissor(commands, 0, &[rect]);
        }
    }

    /// Records a render pass around `inside`, aimed at its whole area.
    pub fn within(
        &self,
        commands: vk::CommandBuffer,
        pass: Pass,
        clears: &[vk::ClearValue],
        inside: impl FnOnce(),
    ) {
        let info = pass.begin_info().clear_values(clears);
        self.aim(commands, pass.area);
        unsafe { self.cmd_begin_render_pass(commands, &info, vk::SubpassContents::INLINE) };
        inside();
        unsafe { self.cmd_end_render_pass(commands) };
    }

    /// Draws [`COVER`] with these push constants.
    pub fn cover(&self, commands: vk::CommandBuffer, bindings: Bindings, value: f32, depth: f32) {
        self.push(commands, bindings.layout, 0, &[value, depth, 0.0, 0.0]);
        unsafe { self.cmd_draw(commands, 3, 1, 0, 0) };
    }
}

impl Pass {
    pub fn begin_info<'a>(self) -> vk::RenderPassBeginInfo<'a> {
        vk::RenderPassBeginInfo::default()
            .render_pass(self.handle)
            .framebuffer(self.framebuffer)
            .render_area(self.area)
    }
}
