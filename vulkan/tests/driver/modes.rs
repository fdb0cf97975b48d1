//! The dynamic state that the back end builds into its pipelines.

use ash::vk::{self, CullModeFlags as Cull, DynamicState};

use crate::harness::*;

#[test]
fn each_draw_has_the_modes_that_were_set_before_it() {
    let gpu = Gpu::open();
    let images = [FLOAT, vk::Format::D32_SFLOAT].map(|it| gpu.image(Image::describe(it, [8, 1])));
    let (colors, depth) = ([reference(0)], reference(1));
    let subpass = vk::SubpassDescription2::default()
        .color_attachments(&colors)
        .depth_stencil_attachment(&depth);
    let (pass, bindings) = (gpu.pass(&images, &[subpass]), gpu.bindings(&[]));
    let desc = PipelineDesc {
        dynamic: &[
            DynamicState::CULL_MODE,
            DynamicState::FRONT_FACE,
            DynamicState::RASTERIZER_DISCARD_ENABLE,
            DynamicState::DEPTH_TEST_ENABLE,
            DynamicState::DEPTH_COMPARE_OP,
        ],
        ..Default::default()
    };
    let dynamic = gpu.pipeline(pass, bindings, desc);
    let fixed = gpu.pipeline(pass, bindings, Default::default());
    gpu.run(|it| unsafe {
        let steps: [&dyn Fn(); 8] = [
            &|| gpu.cmd_set_cull_mode(it, Cull::NONE),
            &|| gpu.cmd_set_cull_mode(it, Cull::BACK),
            &|| gpu.cmd_set_front_face(it, vk::FrontFace::CLOCKWISE),
            &|| gpu.cmd_set_depth_test_enable(it, true),
            &|| gpu.cmd_set_depth_compare_op(it, vk::CompareOp::LESS),
            &|| gpu.cmd_set_rasterizer_discard_enable(it, true),
            &|| gpu.cmd_set_cull_mode(it, Cull::FRONT_AND_BACK),
            &|| gpu.cmd_bind_pipeline(it, GRAPHICS, fixed),
        ];
        gpu.cmd_bind_pipeline(it, GRAPHICS, dynamic);
        gpu.cmd_set_front_face(it, vk::FrontFace::COUNTER_CLOCKWISE);
        gpu.cmd_set_rasterizer_discard_enable(it, false);
        gpu.cmd_set_depth_test_enable(it, false);
        gpu.cmd_set_depth_compare_op(it, vk::CompareOp::GREATER);
        gpu.within(it, pass, &[gray(0.0), depth_stencil(0.5, 0)], || {
            for (x, step) in (0..).zip(steps) {
                step();
                gpu.aim(it, rect(x, 0, 1, 1));
                gpu.cover(it, bindings, 1.0, 0.25);
            }
        });
    });
    assert_eq!(
        gpu.floats(&images[0]),
        [1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0]
    );
}

#[test]
fn a_vertex_buffer_is_bound_with_a_stride_and_a_size() {
    const BY_INSTANCE: &str = "
        struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: f32 }
        @vertex fn main(@builtin(vertex_index) index: u32, @location(0) value: f32) -> Out {
            return Out(vec4f(f32(index & 1) * 4 - 1, f32(index & 2) * 2 - 1, 0, 1), value);
        }";
    const SHOW: &str = "
        @fragment fn main(@location(0) @interpolate(flat) value: f32) -> @location(0) vec4f {
            return vec4f(value);
        }";
    let gpu = Gpu::open();
    let ((image, pass), values) = (gpu.canvas([3, 1]), gpu.buffer(&[1.0_f32, 2.0, 3.0, 4.0]));
    let buffers =
        [vk::VertexInputBindingDescription::default().input_rate(vk::VertexInputRate::INSTANCE)];
    let attributes = [vk::VertexInputAttributeDescription::default().format(FLOAT)];
    let desc = PipelineDesc {
        vertex: spirv(BY_INSTANCE),
        fragment: spirv(SHOW),
        input: vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&buffers)
            .vertex_attribute_descriptions(&attributes),
        dynamic: &[DynamicState::VERTEX_INPUT_BINDING_STRIDE],
        ..Default::default()
    };
    let pipeline = gpu.pipeline(pass, gpu.bindings(&[]), desc);
    gpu.run(|it| unsafe {
        gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
        gpu.within(it, pass, &[gray(9.0)], || {
            for (x, (size, stride)) in (0..).zip([(16, 4), (vk::WHOLE_SIZE, 12), (12, 12)]) {
                let (sizes, strides) = (Some(&[size][..]), Some(&[stride][..]));
                gpu.cmd_bind_vertex_buffers2(it, 0, &[values.handle], &[0], sizes, strides);
                gpu.aim(it, rect(x, 0, 1, 1));
                gpu.cmd_draw(it, 3, 1, 0, 1);
            }
        });
    });
    assert_eq!(gpu.floats(&image), [2.0, 4.0, 0.0]);
}

#[test]
fn the_draws_of_a_multi_draw_write_colours_only_while_that_is_enabled() {
    use ash::ext::{color_write_enable, multi_draw};
    let gpu = Gpu::open_with(&[], &[color_write_enable::NAME, multi_draw::NAME]);
    let set_writes = color_write_enable::Device::new(&gpu.instance, &gpu)
        .fp()
        .cmd_set_color_write_enable_ext;
    let draw_multi = multi_draw::Device::new(&gpu.instance, &gpu)
        .fp()
        .cmd_draw_multi_ext;
    let ((image, pass), bindings) = (gpu.canvas([2, 1]), gpu.bindings(&[]));
    let desc = PipelineDesc {
        dynamic: &[DynamicState::COLOR_WRITE_ENABLE_EXT],
        ..Default::default()
    };
    let pipeline = gpu.pipeline(pass, bindings, desc);
    // Only the second draw has a triangle. A word lies between the two.
    let draws = [0_u32, 2, 0, 0, 3];
    gpu.run(|it| unsafe {
        gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
        gpu.push(it, bindings.layout, 0, &[5.0_f32, 0.0]);
        gpu.within(it, pass, &[gray(1.0)], || {
            for x in 0..2 {
                set_writes(it, 1, &(x as u32));
                gpu.aim(it, rect(x, 0, 1, 1));
                draw_multi(it, 2, draws.as_ptr().cast(), 1, 0, 12);
            }
        });
    });
    assert_eq!(gpu.floats(&image), [1.0, 5.0]);
}
