//! Draws, and the state that they run with.

use ash::vk::{self, ImageAspectFlags as Aspects, StencilFaceFlags as Faces};

use crate::harness::*;

/// A pipeline that gives pixel `n` of a row of 4 its attribute, with the three vertices from `3 * n` on.
fn pixels(gpu: &Gpu, pass: Pass, format: vk::Format, stride: u32) -> vk::Pipeline {
    let vertex = "
        struct Out { @builtin(position) position: vec4f, @location(0) value: f32 }
        @vertex fn main(@builtin(vertex_index) index: u32, @location(0) value: f32) -> Out {
            let corner = vec2f(f32(index % 3 & 1), f32(index % 3 >> 1));
            return Out(vec4f((f32(index / 3) + corner.x * 1.25) / 2 - 1, corner.y * 8 - 1, 0, 1), value);
        }";
    let fragment = "
        @fragment fn main(@location(0) value: f32) -> @location(0) vec4f { return vec4f(round(value)); }";
    let buffers = [vk::VertexInputBindingDescription::default()
        .binding(15)
        .stride(stride)
        .input_rate(vk::VertexInputRate::INSTANCE)];
    let attributes = [vk::VertexInputAttributeDescription::default()
        .binding(15)
        .format(format)];
    let desc = PipelineDesc {
        vertex: spirv(vertex),
        fragment: spirv(fragment),
        input: vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&attributes),
        ..Default::default()
    };
    gpu.pipeline(pass, gpu.bindings(&[]), desc)
}

#[test]
fn vertices_lie_at_any_byte_and_are_zero_past_their_buffer() {
    let gpu = Gpu::open();
    let (image, pass) = gpu.canvas([4, 1]);
    let pipeline = pixels(&gpu, pass, vk::Format::R8_USCALED, 3);
    let values = gpu.buffer(&[0_u8, 10, 0, 0, 20, 0, 0, 30]);
    gpu.run(|it| {
        gpu.within(it, pass, &[gray(1.0)], || unsafe {
            gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
            gpu.cmd_bind_vertex_buffers(it, 15, &[values.handle], &[1]);
            (0..4).for_each(|pixel| gpu.cmd_draw(it, 3, 1, 3 * pixel, pixel));
        });
    });
    assert_eq!(gpu.floats(&image), [10.0, 20.0, 30.0, 0.0]);
}

#[test]
fn indirect_draws_take_a_stride_and_a_count_that_the_device_wrote() {
    let gpu = Gpu::open();
    let (image, pass) = gpu.canvas([4, 1]);
    let pipeline = pixels(&gpu, pass, FLOAT, 4);
    let values = gpu.buffer(&[10.0_f32, 20.0, 30.0, 40.0]);
    let indices = gpu.buffer(&[9_u16, 0, 1, 2]);
    let draws = [0, 1, 2, 3].map(|pixel: u32| [3, 1, 0, 3 * pixel, 3 - pixel, 99]);
    let (draws, count) = (gpu.buffer(&draws).handle, gpu.buffer(&[0_u32]).handle);
    for (written, expected) in [(2, [40.0, 30.0, 1.0, 1.0]), (9, [40.0, 30.0, 20.0, 1.0])] {
        gpu.run(|it| unsafe {
            gpu.cmd_fill_buffer(it, count, 0, vk::WHOLE_SIZE, written);
            gpu.barrier(it);
            gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
            gpu.cmd_bind_vertex_buffers(it, 15, &[values.handle], &[0]);
            gpu.cmd_bind_index_buffer(it, indices.handle, 2, vk::IndexType::UINT16);
            gpu.within(it, pass, &[gray(1.0)], || {
                gpu.cmd_draw_indexed_indirect_count(it, draws, 0, count, 0, 3, 24);
            });
        });
        assert_eq!(gpu.floats(&image), expected);
    }
}

#[test]
fn what_is_bound_lasts_from_one_pass_to_the_next() {
    let gpu = Gpu::open();
    let ((first, first_pass), (second, second_pass)) = (gpu.canvas([2, 1]), gpu.canvas([2, 1]));
    let bindings = gpu.bindings(&[]);
    let pipeline = gpu.pipeline(first_pass, bindings, Default::default());
    gpu.run(|it| unsafe {
        gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
        gpu.within(it, first_pass, &[gray(1.0)], || {
            gpu.cover(it, bindings, 5.0, 0.0)
        });
        gpu.within(it, second_pass, &[gray(1.0)], || {
            gpu.cmd_draw(it, 3, 1, 0, 0)
        });
    });
    assert_eq!([gpu.floats(&first), gpu.floats(&second)], [[5.0; 2]; 2]);
}

#[test]
fn each_face_has_its_own_stencil_values_and_a_negative_viewport_turns_a_triangle_over() {
    let gpu = Gpu::open();
    let images = [FLOAT, vk::Format::D32_SFLOAT_S8_UINT];
    let images = images.map(|format| gpu.image(Image::describe(format, [2, 1])));
    let (colors, depth) = ([reference(0)], reference(1));
    let subpass = vk::SubpassDescription2::default()
        .color_attachments(&colors)
        .depth_stencil_attachment(&depth);
    let (pass, bindings) = (gpu.pass(&images, &[subpass]), gpu.bindings(&[]));
    let replace = vk::StencilOpState::default()
        .compare_op(vk::CompareOp::ALWAYS)
        .pass_op(vk::StencilOp::REPLACE);
    let desc = PipelineDesc {
        tests: vk::PipelineDepthStencilStateCreateInfo::default()
            .stencil_test_enable(true)
            .front(replace.write_mask(0x0f))
            .back(replace.write_mask(0xf0)),
        dynamic: &[vk::DynamicState::STENCIL_REFERENCE],
        ..Default::default()
    };
    let pipeline = gpu.pipeline(pass, bindings, desc);
    let flipped = vk::Viewport::default()
        .x(1.0)
        .y(1.0)
        .width(1.0)
        .height(-1.0);
    gpu.run(|it| {
        gpu.within(
            it,
            pass,
            &[gray(0.0), depth_stencil(1.0, 0x11)],
            || unsafe {
                gpu.cmd_set_stencil_reference(it, Faces::FRONT, 0x23);
                gpu.cmd_set_stencil_reference(it, Faces::BACK, 0x45);
                gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
                gpu.cover(it, bindings, 0.0, 0.0);
                gpu.cmd_set_viewport(it, 0, &[flipped]);
                gpu.cover(it, bindings, 0.0, 0.0);
            },
        );
    });
    assert_eq!(gpu.texels::<u8>(&images[1], Aspects::STENCIL), [0x41, 0x43]);
}

#[test]
fn dynamic_depth_bounds_count_only_where_a_pipeline_tests_them_and_lines_are_wide() {
    let gpu = Gpu::open();
    let images = [FLOAT, vk::Format::D16_UNORM];
    let images = images.map(|format| gpu.image(Image::describe(format, [1, 5])));
    let (colors, depth) = ([reference(0)], reference(1));
    let subpass = vk::SubpassDescription2::default()
        .color_attachments(&colors)
        .depth_stencil_attachment(&depth);
    let (pass, bindings) = (gpu.pass(&images, &[subpass]), gpu.bindings(&[]));
    let across = "
        @vertex fn main(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
            return vec4f(f32(index) * 2 - 1, 0, 0, 1);
        }";
    let [bounded, unbounded] = [true, false].map(|is_bounded| {
        let desc = PipelineDesc {
            vertex: spirv(across),
            topology: vk::PrimitiveTopology::LINE_LIST,
            tests: vk::PipelineDepthStencilStateCreateInfo::default()
                .depth_bounds_test_enable(is_bounded),
            dynamic: &[vk::DynamicState::DEPTH_BOUNDS, vk::DynamicState::LINE_WIDTH],
            ..Default::default()
        };
        gpu.pipeline(pass, bindings, desc)
    });
    gpu.run(|it| {
        gpu.within(it, pass, &[gray(0.0), depth_stencil(0.5, 0)], || unsafe {
            for (pipeline, most, width, value) in [
                (bounded, 0.5, 3.0, 1.0),
                (bounded, 0.4, 5.0, 2.0),
                (unbounded, 0.4, 1.0, 3.0),
            ] {
                gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
                gpu.cmd_set_depth_bounds(it, 0.25, most);
                gpu.cmd_set_line_width(it, width);
                gpu.cover(it, bindings, value, 0.0);
            }
        });
    });
    assert_eq!(gpu.floats(&images[0]), [0.0, 1.0, 3.0, 1.0, 0.0]);
}

#[test]
fn a_fan_turns_about_its_first_vertex() {
    let gpu = Gpu::open();
    let ((image, pass), bindings) = (gpu.canvas([4, 4]), gpu.bindings(&[]));
    let square = "
        @vertex fn main(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
            return vec4f(f32((index + 1) & 2) - 1, f32(index & 2) - 1, 0, 1);
        }";
    let desc = PipelineDesc {
        vertex: spirv(square),
        topology: vk::PrimitiveTopology::TRIANGLE_FAN,
        ..Default::default()
    };
    let pipeline = gpu.pipeline(pass, bindings, desc);
    gpu.run(|it| {
        gpu.within(it, pass, &[gray(0.0)], || unsafe {
            gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
            gpu.push(it, bindings.layout, 0, &[2.0_f32; 4]);
            gpu.cmd_draw(it, 4, 1, 0, 0);
        });
    });
    assert_eq!(gpu.floats(&image), [2.0; 16]);
}

/// naga declares the mask as a scalar, against the specification.
#[test]
fn a_sample_mask_from_naga_is_read_and_written() {
    let gpu = Gpu::open();
    let ((image, pass), bindings) = (gpu.canvas([2, 1]), gpu.bindings(&[]));
    let odd_columns = "
        struct Out { @location(0) color: vec4f, @builtin(sample_mask) mask: u32 }
        @fragment fn main(@builtin(sample_mask) mask: u32, @builtin(position) at: vec4f) -> Out {
            return Out(vec4f(f32(mask)), u32(at.x));
        }";
    let desc = PipelineDesc {
        fragment: spirv(odd_columns),
        ..Default::default()
    };
    let pipeline = gpu.pipeline(pass, bindings, desc);
    gpu.run(|it| {
        gpu.within(it, pass, &[gray(9.0)], || {
            unsafe { gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline) };
            gpu.cover(it, bindings, 0.0, 0.0);
        });
    });
    assert_eq!(gpu.floats(&image), [9.0, 1.0]);
}
