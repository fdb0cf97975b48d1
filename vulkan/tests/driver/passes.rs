//! Render passes, subpasses and secondary command buffers.

use ash::vk::{self, ImageAspectFlags as Aspects};

use crate::harness::*;

const INPUT: vk::DescriptorType = vk::DescriptorType::INPUT_ATTACHMENT;

fn subpass<'a>(colors: &'a [vk::AttachmentReference2]) -> vk::SubpassDescription2<'a> {
    vk::SubpassDescription2::default().color_attachments(colors)
}

/// A fragment shader that writes twice what its input attachment holds. WGSL has no such thing.
#[rustfmt::skip]
pub fn doubler() -> Vec<u32> {
    use spirv::{Capability, Decoration, Dim, ExecutionMode, ExecutionModel, Op::*, StorageClass};
    let [main, out, input, void, function, float, vec4, int, ivec2, image, out_pointer, input_pointer,
         origin, label, loaded, texel, sum, bound] = std::array::from_fn(|id| id as u32 + 1);
    let (output, uniform) = (StorageClass::Output as u32, StorageClass::UniformConstant as u32);
    let code: &[(spirv::Op, &[u32])] = &[
        (spirv::Op::Capability, &[Capability::Shader as u32]),
        (spirv::Op::Capability, &[Capability::InputAttachment as u32]),
        (MemoryModel, &[0, 1]),
        (EntryPoint, &[ExecutionModel::Fragment as u32, main, u32::from_le_bytes(*b"main"), 0, out]),
        (spirv::Op::ExecutionMode, &[main, ExecutionMode::OriginUpperLeft as u32]),
        (Decorate, &[out, Decoration::Location as u32, 0]),
        (Decorate, &[input, Decoration::DescriptorSet as u32, 0]),
        (Decorate, &[input, Decoration::Binding as u32, 0]),
        (Decorate, &[input, Decoration::InputAttachmentIndex as u32, 0]),
        (TypeVoid, &[void]),
        (TypeFunction, &[function, void]),
        (TypeFloat, &[float, 32]),
        (TypeVector, &[vec4, float, 4]),
        (TypeInt, &[int, 32, 1]),
        (TypeVector, &[ivec2, int, 2]),
        (TypeImage, &[image, float, Dim::DimSubpassData as u32, 0, 0, 0, 2, 0]),
        (TypePointer, &[out_pointer, output, vec4]),
        (TypePointer, &[input_pointer, uniform, image]),
        (ConstantNull, &[ivec2, origin]),
        (Variable, &[out_pointer, out, output]),
        (Variable, &[input_pointer, input, uniform]),
        (Function, &[void, main, 0, function]),
        (Label, &[label]),
        (Load, &[image, loaded, input]),
        (ImageRead, &[vec4, texel, loaded, origin]),
        (FAdd, &[vec4, sum, texel, texel]),
        (Store, &[out, sum]),
        (Return, &[]),
        (FunctionEnd, &[]),
    ];
    assemble(code, bound)
}

/// A pipeline of [`doubler`] that reads `input`, and a function that draws with it.
fn doubling(gpu: &Gpu, pass: Pass, subpass: u32, input: &Image) -> impl Fn(vk::CommandBuffer) {
    let bindings = gpu.bindings(&[binding(0, INPUT)]);
    let views = [vk::DescriptorImageInfo::default()
        .image_view(input.view)
        .image_layout(GENERAL)];
    unsafe { gpu.update_descriptor_sets(&[bindings.write(0, INPUT).image_info(&views)], &[]) };
    let desc = PipelineDesc {
        fragment: doubler(),
        subpass,
        ..Default::default()
    };
    let pipeline = gpu.pipeline(pass, bindings, desc);
    move |commands| unsafe {
        gpu.cmd_bind_pipeline(commands, GRAPHICS, pipeline);
        gpu.cmd_bind_descriptor_sets(commands, GRAPHICS, bindings.layout, 0, &[bindings.set], &[]);
        gpu.cover(commands, bindings, 0.0, 0.0);
    }
}

/// A function that paints a rectangle with a value, in the first subpass.
fn painting(gpu: &Gpu, pass: Pass) -> impl Fn(vk::CommandBuffer, vk::Rect2D, f32) {
    let bindings = gpu.bindings(&[]);
    let pipeline = gpu.pipeline(pass, bindings, Default::default());
    move |commands, rect, value| {
        unsafe { gpu.cmd_bind_pipeline(commands, GRAPHICS, pipeline) };
        gpu.aim(commands, rect);
        gpu.cover(commands, bindings, value, 0.0);
    }
}

#[test]
fn a_subpass_reads_what_the_one_before_it_drew() {
    let gpu = Gpu::open();
    let images = [(); 2].map(|()| gpu.image(Image::describe(FLOAT, [4, 1])));
    let (first, second) = ([reference(0)], [reference(1)]);
    let subpasses = [subpass(&first), subpass(&second).input_attachments(&first)];
    let pass = gpu.pass(&images, &subpasses);
    let (paint, double) = (painting(&gpu, pass), doubling(&gpu, pass, 1, &images[0]));
    gpu.run(|it| {
        gpu.within(it, pass, &[gray(1.0), gray(9.0)], || {
            paint(it, rect(1, 0, 1, 1), 3.0);
            unsafe { gpu.cmd_next_subpass(it, vk::SubpassContents::INLINE) };
            gpu.aim(it, rect(0, 0, 3, 1));
            double(it);
        });
    });
    assert_eq!(gpu.floats(&images[0]), [1.0, 3.0, 1.0, 1.0]);
    assert_eq!(gpu.floats(&images[1]), [2.0, 6.0, 2.0, 9.0]);
}

#[test]
fn after_a_barrier_a_subpass_reads_what_it_drew_itself() {
    let gpu = Gpu::open();
    let (image, only) = (gpu.image(Image::describe(FLOAT, [2, 1])), [reference(0)]);
    let pass = gpu.pass(&[image], &[subpass(&only).input_attachments(&only)]);
    let double = doubling(&gpu, pass, 0, &image);
    let barriers = [vk::MemoryBarrier::default()
        .src_access_mask(vk::AccessFlags::COLOR_ATTACHMENT_WRITE)
        .dst_access_mask(vk::AccessFlags::INPUT_ATTACHMENT_READ)];
    let before = vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT;
    let (after, flags) = (
        vk::PipelineStageFlags::FRAGMENT_SHADER,
        vk::DependencyFlags::BY_REGION,
    );
    gpu.run(|it| {
        gpu.within(it, pass, &[gray(1.0)], || {
            for width in [2, 1, 1] {
                unsafe { gpu.cmd_pipeline_barrier(it, before, after, flags, &barriers, &[], &[]) };
                gpu.aim(it, rect(0, 0, width, 1));
                double(it);
            }
        });
    });
    assert_eq!(gpu.floats(&image), [8.0, 2.0]);
}

#[test]
fn a_pass_clears_only_its_area_and_a_clear_keeps_its_place_among_draws() {
    let gpu = Gpu::open();
    let (image, pass) = gpu.canvas([6, 1]);
    let (paint, area) = (painting(&gpu, pass), rect(1, 0, 4, 1));
    let clear = vk::ClearAttachment {
        aspect_mask: Aspects::COLOR,
        color_attachment: 0,
        clear_value: gray(4.0),
    };
    let part = vk::ClearRect::default()
        .rect(rect(3, 0, 2, 1))
        .layer_count(1);
    gpu.run(|it| {
        gpu.within(it, pass, &[gray(1.0)], || {});
        gpu.barrier(it);
        gpu.within(it, Pass { area, ..pass }, &[gray(2.0)], || {
            paint(it, rect(2, 0, 3, 1), 3.0);
            unsafe { gpu.cmd_clear_attachments(it, &[clear], &[part]) };
            paint(it, rect(4, 0, 1, 1), 5.0);
        });
    });
    assert_eq!(gpu.floats(&image), [1.0, 2.0, 3.0, 4.0, 5.0, 1.0]);
}

#[test]
fn each_view_is_cleared_by_the_first_subpass_that_has_it() {
    let gpu = Gpu::open();
    let image = gpu.image_of(
        Image::describe(FLOAT, [2, 1]).array_layers(4),
        &[7.0_f32; 8],
    );
    let colors = [reference(0)];
    let subpasses = [0b0001, 0b1011].map(|mask| subpass(&colors).view_mask(mask));
    let pass = gpu.pass(&[image], &subpasses);
    let paint = painting(&gpu, pass);
    gpu.run(|it| {
        gpu.within(it, pass, &[gray(1.0)], || {
            paint(it, rect(0, 0, 1, 1), 3.0);
            unsafe { gpu.cmd_next_subpass(it, vk::SubpassContents::INLINE) };
        });
    });
    assert_eq!(gpu.floats(&image), [3.0, 1.0, 1.0, 1.0, 7.0, 7.0, 1.0, 1.0]);
}

#[test]
fn colour_and_depth_are_resolved_at_the_end_of_their_subpass() {
    let gpu = Gpu::open();
    let samples = vk::SampleCountFlags::TYPE_4;
    let [color, depth] = [FLOAT, vk::Format::D32_SFLOAT].map(|it| Image::describe(it, [2, 1]));
    let images = [color.samples(samples), color, depth.samples(samples), depth];
    let images = images.map(|info| gpu.image(info));
    let references = [0, 1, 2, 3].map(reference);
    let mut resolve = vk::SubpassDescriptionDepthStencilResolve::default()
        .depth_resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO)
        .depth_stencil_resolve_attachment(&references[3]);
    let only = subpass(&references[..1])
        .resolve_attachments(&references[1..2])
        .depth_stencil_attachment(&references[2])
        .push_next(&mut resolve);
    let (pass, bindings) = (gpu.pass(&images, &[only]), gpu.bindings(&[]));
    let tests = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(true)
        .depth_write_enable(true)
        .depth_compare_op(vk::CompareOp::LESS);
    let desc = PipelineDesc {
        samples,
        tests,
        ..Default::default()
    };
    let pipeline = gpu.pipeline(pass, bindings, desc);
    let clears = [
        gray(1.0),
        gray(9.0),
        depth_stencil(0.5, 0),
        depth_stencil(1.0, 0),
    ];
    gpu.run(|it| {
        gpu.within(it, pass, &clears, || {
            unsafe { gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline) };
            gpu.cover(it, bindings, 2.0, 0.75);
            gpu.aim(it, rect(1, 0, 1, 1));
            gpu.cover(it, bindings, 3.0, 0.25);
        });
    });
    assert_eq!(gpu.floats(&images[1]), [1.0, 3.0]);
    assert_eq!(gpu.texels::<f32>(&images[3], Aspects::DEPTH), [0.5, 0.25]);
}

#[test]
fn an_imageless_framebuffer_draws_into_the_views_that_its_pass_begins_with() {
    let gpu = Gpu::open();
    let ((first, pass), (second, _)) = (gpu.canvas([1, 1]), gpu.canvas([1, 1]));
    let formats = [FLOAT];
    let images = [vk::FramebufferAttachmentImageInfo::default()
        .usage(first.info.usage)
        .width(1)
        .height(1)
        .layer_count(1)
        .view_formats(&formats)];
    let mut images =
        vk::FramebufferAttachmentsCreateInfo::default().attachment_image_infos(&images);
    let mut info = vk::FramebufferCreateInfo::default()
        .flags(vk::FramebufferCreateFlags::IMAGELESS)
        .render_pass(pass.handle)
        .attachment_count(1)
        .width(1)
        .height(1)
        .layers(1)
        .push_next(&mut images);
    info.p_attachments = std::ptr::dangling();
    let framebuffer = unsafe { gpu.create_framebuffer(&info, None) };
    let framebuffer = gpu.own(framebuffer, ash::Device::destroy_framebuffer);
    gpu.run(|it| unsafe {
        for (views, clears) in [([first.view], [gray(1.0)]), ([second.view], [gray(2.0)])] {
            let mut views = vk::RenderPassAttachmentBeginInfo::default().attachments(&views);
            let info = pass.begin_info().framebuffer(framebuffer);
            let info = info.clear_values(&clears).push_next(&mut views);
            gpu.cmd_begin_render_pass2(it, &info, &Default::default());
            gpu.cmd_end_render_pass2(it, &Default::default());
        }
    });
    assert_eq!([gpu.floats(&first), gpu.floats(&second)], [[1.0], [2.0]]);
}

#[test]
fn secondary_buffers_draw_in_the_order_of_their_execution() {
    let gpu = Gpu::open();
    let (image, pass) = gpu.canvas([4, 1]);
    let paint = painting(&gpu, pass);
    let inheritance = vk::CommandBufferInheritanceInfo::default().render_pass(pass.handle);
    let [left, right] = [(0, 2.0), (1, 3.0)].map(|(x, value)| {
        gpu.record_within(Some(&inheritance), |it| paint(it, rect(x, 0, 2, 1), value))
    });
    for (order, expected) in [
        ([left, right, left], [2.0, 2.0, 3.0, 1.0]),
        ([left, left, right], [2.0, 3.0, 3.0, 1.0]),
    ] {
        gpu.run(|it| unsafe {
            let clears = [gray(1.0)];
            let info = pass.begin_info().clear_values(&clears);
            gpu.cmd_begin_render_pass(it, &info, vk::SubpassContents::SECONDARY_COMMAND_BUFFERS);
            gpu.cmd_execute_commands(it, &order);
            gpu.cmd_end_render_pass(it);
        });
        assert_eq!(gpu.floats(&image), expected);
    }
}

#[test]
fn vertex_shaders_run_in_a_pass_whose_area_is_empty() {
    let gpu = Gpu::open();
    let vertex = spirv(
        "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
        @vertex fn main() -> @builtin(position) vec4f { atomicAdd(&count, 1); return vec4f(); }",
    );
    let (count, (_, mut pass)) = (gpu.buffer(&[0_u32]), gpu.canvas([1, 1]));
    let bindings = gpu.storage(&[count]);
    let pipeline = gpu.pipeline(
        pass,
        bindings,
        PipelineDesc {
            vertex,
            ..Default::default()
        },
    );
    pass.area = rect(0, 0, 0, 0);
    gpu.run(|it| {
        gpu.within(it, pass, &[gray(0.0)], || unsafe {
            gpu.aim(it, rect(0, 0, 1, 1));
            gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
            gpu.cmd_bind_descriptor_sets(it, GRAPHICS, bindings.layout, 0, &[bindings.set], &[]);
            gpu.cover(it, bindings, 0.0, 0.0);
        });
    });
    assert_eq!(gpu.read::<u32>(count), [3]);
}
