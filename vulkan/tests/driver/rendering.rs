//! Dynamic rendering, and conditional rendering.

use ash::vk::{self, ImageAspectFlags as Aspects, RenderingFlags};

use crate::harness::*;

const DEPTH_STENCIL: vk::Format = vk::Format::D32_SFLOAT_S8_UINT;

fn cleared(image: &Image, value: vk::ClearValue) -> vk::RenderingAttachmentInfo<'static> {
    vk::RenderingAttachmentInfo::default()
        .image_view(image.view)
        .image_layout(GENERAL)
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .clear_value(value)
}

fn rendering<'a>(width: u32, colors: &'a [vk::RenderingAttachmentInfo]) -> vk::RenderingInfo<'a> {
    vk::RenderingInfo::default()
        .render_area(rect(0, 0, width, 1))
        .layer_count(1)
        .color_attachments(colors)
}

fn formats() -> vk::PipelineRenderingCreateInfo<'static> {
    vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FLOAT])
}

/// A function that paints one pixel of the first row with a value.
fn painting<'a>(
    gpu: &'a Gpu,
    desc: PipelineDesc,
) -> impl Fn(vk::CommandBuffer, i32, f32) + use<'a> {
    let bindings = gpu.bindings(&[]);
    let pipeline = gpu.pipeline(Pass::default(), bindings, desc);
    move |commands, x, value| {
        unsafe { gpu.cmd_bind_pipeline(commands, GRAPHICS, pipeline) };
        gpu.aim(commands, rect(x, 0, 1, 1));
        gpu.cover(commands, bindings, value, 0.0);
    }
}

#[test]
fn the_area_of_a_device_group_replaces_that_of_the_pass() {
    let gpu = Gpu::open();
    let image = gpu.image(Image::describe(FLOAT, [4, 1]));
    let (colors, areas) = ([cleared(&image, gray(1.0))], [rect(1, 0, 2, 1)]);
    gpu.run(|it| unsafe {
        let mut group = vk::DeviceGroupRenderPassBeginInfo::default()
            .device_mask(1)
            .device_render_areas(&areas);
        gpu.cmd_begin_rendering(it, &rendering(0, &colors).push_next(&mut group));
        gpu.cmd_end_rendering(it);
    });
    assert_eq!(gpu.floats(&image), [0.0, 1.0, 1.0, 0.0]);
}

#[test]
fn a_suspended_pass_is_cleared_once_and_resolved_once() {
    let gpu = Gpu::open();
    let (samples, plain) = (vk::SampleCountFlags::TYPE_4, Image::describe(FLOAT, [4, 1]));
    let (drawn, resolved) = (gpu.image(plain.samples(samples)), gpu.image(plain));
    let colors = [cleared(&drawn, gray(1.0))
        .resolve_mode(vk::ResolveModeFlags::AVERAGE)
        .resolve_image_view(resolved.view)
        .resolve_image_layout(GENERAL)];
    let desc = PipelineDesc {
        samples,
        formats: formats(),
        ..Default::default()
    };
    let paint = painting(&gpu, desc);
    let part = |flags, x, value| {
        gpu.record(|it| unsafe {
            gpu.cmd_begin_rendering(it, &rendering(3, &colors).flags(flags));
            paint(it, x, value);
            gpu.cmd_end_rendering(it);
        })
    };
    let parts = [
        part(RenderingFlags::SUSPENDING, 0, 2.0),
        part(RenderingFlags::RESUMING, 2, 3.0),
    ];
    let parts = parts.map(|it| vk::CommandBufferSubmitInfo::default().command_buffer(it));
    let batch = vk::SubmitInfo2::default().command_buffer_infos(&parts);
    let fence = gpu.fence();
    unsafe { gpu.queue_submit2(*gpu.queue.lock().unwrap(), &[batch], fence) }.unwrap();
    gpu.wait(fence);
    assert_eq!(gpu.floats(&resolved), [2.0, 1.0, 3.0, 0.0]);
}

#[test]
fn a_view_mask_clears_and_draws_the_layers_of_its_views() {
    let gpu = Gpu::open();
    let image = gpu.image(Image::describe(FLOAT, [2, 1]).array_layers(3));
    let colors = [cleared(&image, gray(1.0))];
    let desc = PipelineDesc {
        formats: formats().view_mask(0b101),
        ..Default::default()
    };
    let paint = painting(&gpu, desc);
    gpu.run(|it| unsafe {
        gpu.cmd_begin_rendering(it, &rendering(2, &colors).view_mask(0b101).layer_count(0));
        paint(it, 1, 5.0);
        gpu.cmd_end_rendering(it);
    });
    assert_eq!(gpu.floats(&image), [1.0, 5.0, 0.0, 0.0, 1.0, 5.0]);
}

#[test]
fn an_aspect_that_is_not_attached_is_neither_tested_nor_cleared() {
    let gpu = Gpu::open();
    let image = gpu.image(Image::describe(FLOAT, [1, 1]));
    let tested = gpu.image(Image::describe(DEPTH_STENCIL, [1, 1]));
    let (colors, depth) = (
        [cleared(&image, gray(1.0))],
        cleared(&tested, depth_stencil(1.0, 7)),
    );
    // Its stencil test would never pass.
    let tests = vk::PipelineDepthStencilStateCreateInfo::default().stencil_test_enable(true);
    let desc = PipelineDesc {
        formats: formats().depth_attachment_format(DEPTH_STENCIL),
        tests,
        ..Default::default()
    };
    let paint = painting(&gpu, desc);
    let clear = vk::ClearAttachment::default()
        .aspect_mask(Aspects::DEPTH | Aspects::STENCIL)
        .clear_value(depth_stencil(0.5, 9));
    let place = vk::ClearRect::default()
        .rect(rect(0, 0, 1, 1))
        .layer_count(1);
    gpu.run(|it| unsafe {
        gpu.cmd_begin_rendering(it, &rendering(1, &colors).depth_attachment(&depth));
        paint(it, 0, 5.0);
        gpu.cmd_clear_attachments(it, &[clear], &[place]);
        gpu.cmd_end_rendering(it);
    });
    assert_eq!(gpu.floats(&image), [5.0]);
    assert_eq!(gpu.texels::<f32>(&tested, Aspects::DEPTH), [0.5]);
    assert_eq!(gpu.texels::<u8>(&tested, Aspects::STENCIL), [0]);
}

#[test]
fn a_condition_is_read_as_its_draws_run() {
    let gpu = Gpu::open_with(&[], &[ash::ext::conditional_rendering::NAME]);
    let conditions = ash::ext::conditional_rendering::Device::new(&gpu.instance, &gpu);
    let (image, words) = (
        gpu.image(Image::describe(FLOAT, [5, 1])),
        gpu.buffer(&[0_u32; 2]),
    );
    let colors = [cleared(&image, gray(0.0))];
    let desc = PipelineDesc {
        formats: formats(),
        ..Default::default()
    };
    let paint = painting(&gpu, desc);
    gpu.run(|it| unsafe {
        gpu.cmd_fill_buffer(it, words.handle, 4, 4, 1 << 20);
        gpu.barrier(it);
        gpu.cmd_begin_rendering(it, &rendering(5, &colors));
        for (x, (offset, inverted)) in (0..).zip([(0, 0), (4, 0), (0, 1), (4, 1)]) {
            let info = vk::ConditionalRenderingBeginInfoEXT::default()
                .buffer(words.handle)
                .offset(offset)
                .flags(vk::ConditionalRenderingFlagsEXT::from_raw(inverted));
            (conditions.fp().cmd_begin_conditional_rendering_ext)(it, &info);
            paint(it, x, 1.0);
            (conditions.fp().cmd_end_conditional_rendering_ext)(it);
        }
        paint(it, 4, 1.0);
        gpu.cmd_end_rendering(it);
    });
    assert_eq!(gpu.floats(&image), [0.0, 1.0, 1.0, 0.0, 1.0]);
}

#[test]
fn a_draw_reads_one_attachment_and_writes_the_one_that_has_its_location() {
    const INPUT: vk::DescriptorType = vk::DescriptorType::INPUT_ATTACHMENT;
    let gpu = Gpu::open_with(&[], &[ash::khr::dynamic_rendering_local_read::NAME]);
    let local = ash::khr::dynamic_rendering_local_read::Device::new(&gpu.instance, &gpu);
    let images = [(); 2].map(|()| gpu.image(Image::describe(FLOAT, [2, 1])));
    let colors = [
        cleared(&images[0], gray(3.0)),
        cleared(&images[1], gray(1.0)),
    ];
    let bindings = gpu.bindings(&[binding(0, INPUT)]);
    let views = [vk::DescriptorImageInfo::default()
        .image_view(images[0].view)
        .image_layout(GENERAL)];
    unsafe { gpu.update_descriptor_sets(&[bindings.write(0, INPUT).image_info(&views)], &[]) };
    let locations = &[vk::ATTACHMENT_UNUSED, 0];
    let desc = PipelineDesc {
        fragment: crate::passes::doubler(),
        formats: formats().color_attachment_formats(&[FLOAT; 2]),
        locations,
        ..Default::default()
    };
    let pipeline = gpu.pipeline(Pass::default(), bindings, desc);
    let locations =
        vk::RenderingAttachmentLocationInfoKHR::default().color_attachment_locations(locations);
    gpu.run(|it| unsafe {
        gpu.cmd_begin_rendering(it, &rendering(2, &colors));
        (local.fp().cmd_set_rendering_attachment_locations_khr)(it, &locations);
        gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
        gpu.cmd_bind_descriptor_sets(it, GRAPHICS, bindings.layout, 0, &[bindings.set], &[]);
        gpu.aim(it, rect(1, 0, 1, 1));
        gpu.cover(it, bindings, 0.0, 0.0);
        gpu.cmd_end_rendering(it);
    });
    assert_eq!(images.map(|it| gpu.floats(&it)), [[3.0, 3.0], [1.0, 6.0]]);
}
