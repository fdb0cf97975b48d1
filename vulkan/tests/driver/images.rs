//! What shaders do with images and attachments beyond WGSL. Each test changes an instruction of naga's SPIR-V.

use ash::vk::{
    self, DescriptorType as Type, ImageAspectFlags as Aspects, ImageUsageFlags as Usage,
};
use spirv::{BuiltIn, Decoration, ImageFormat, ImageOperands, Op};

use crate::harness::*;

/// The SPIR-V of WGSL, after `change` has seen the operands of each instruction that is one of `ops`.
fn patched(wgsl: &str, ops: &[Op], mut change: impl FnMut(&mut Vec<u32>)) -> Vec<u32> {
    let given = spirv(wgsl);
    let (mut words, mut rest) = (given[..5].to_vec(), &given[5..]);
    while let Some(&first) = rest.first() {
        let (instruction, opcode) = (rest.split_off(..(first >> 16) as usize), first & 0xffff);
        let mut operands = instruction.unwrap()[1..].to_vec();
        if ops.iter().any(|&op| op as u32 == opcode) {
            change(&mut operands);
        }
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    words
}

/// Bindings of these views, from 0 on. Any sampler among them picks the nearest level.
fn views(gpu: &Gpu, compare: Option<vk::CompareOp>, views: &[(Type, vk::ImageView)]) -> Bindings {
    let info = vk::SamplerCreateInfo::default()
        .max_lod(vk::LOD_CLAMP_NONE)
        .compare_enable(compare.is_some())
        .compare_op(compare.unwrap_or_default());
    let sampler = gpu.own(
        unsafe { gpu.create_sampler(&info, None) },
        ash::Device::destroy_sampler,
    );
    let entries = (0..).zip(views).map(|(index, &(ty, _))| binding(index, ty));
    let bindings = gpu.bindings(&Vec::from_iter(entries));
    for (index, &(ty, image_view)) in (0..).zip(views) {
        let info = [vk::DescriptorImageInfo {
            sampler,
            image_view,
            image_layout: GENERAL,
        }];
        unsafe { gpu.update_descriptor_sets(&[bindings.write(index, ty).image_info(&info)], &[]) };
    }
    bindings
}

fn storage(format: vk::Format) -> vk::ImageCreateInfo<'static> {
    Image::describe(format, [1, 1])
        .usage(Usage::STORAGE | Usage::TRANSFER_SRC | Usage::TRANSFER_DST)
}

/// The texel of an image after a compute shader has had it.
fn after<T: bytemuck::Pod>(format: vk::Format, texel: T, shader: &[u32]) -> T {
    let gpu = Gpu::open_with(&[], &[ash::ext::shader_image_atomic_int64::NAME]);
    let image = gpu.image_of(storage(format), &[texel]);
    let bindings = views(&gpu, None, &[(Type::STORAGE_IMAGE, image.view)]);
    let pipeline = gpu
        .try_compute(shader, bindings, &Default::default())
        .unwrap();
    gpu.run(|it| gpu.dispatch(it, pipeline, bindings));
    gpu.texels(&image, Aspects::COLOR)[0]
}

#[test]
fn an_atomic_on_a_64_bit_image_sees_both_words() {
    let shader = "@group(0) @binding(0) var image: texture_storage_2d<r64uint, atomic>;
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) index: u32) {
            textureAtomicMax(image, vec2(0), (u64(index) << 32) | u64(9 - index));
        }";
    assert_eq!(
        after(vk::Format::R64_UINT, 77_u64, &spirv(shader)),
        3 << 32 | 6
    );
}

#[test]
fn the_format_of_an_image_decides_its_sign() {
    let shader = "@group(0) @binding(0) var image: texture_storage_2d<rgba8uint, read_write>;
        @compute @workgroup_size(1) fn main() {
            textureStore(image, vec2(0), textureLoad(image, vec2(0)) * 2);
        }";
    let signed = patched(shader, &[Op::TypeImage], |it| {
        it[7] = ImageFormat::Rgba8i as u32
    });
    assert_eq!(
        after(vk::Format::R8G8B8A8_SINT, [-3_i8, 3, -1, 0], &signed),
        [-6, 6, -2, 0]
    );
}

#[test]
fn min_lod_raises_the_level_of_detail() {
    let gpu = Gpu::open();
    let shader = "@group(0) @binding(0) var image: texture_2d<f32>;
        @group(0) @binding(1) var nearest: sampler;
        @fragment fn main() -> @location(0) vec4f { return textureSampleBias(image, nearest, vec2(0), 1); }";
    let fragment = patched(shader, &[Op::ImageSampleImplicitLod], |it| {
        it[4] = ImageOperands::MIN_LOD.bits()
    });
    let (levels, (target, pass)) = (
        gpu.image(Image::describe(FLOAT, [4, 4]).mip_levels(3)),
        gpu.canvas([1, 1]),
    );
    let bindings = views(
        &gpu,
        None,
        &[
            (Type::SAMPLED_IMAGE, levels.view),
            (Type::SAMPLER, levels.view),
        ],
    );
    let pipeline = gpu.pipeline(
        pass,
        bindings,
        PipelineDesc {
            fragment,
            ..Default::default()
        },
    );
    gpu.run(|it| unsafe {
        let second = [levels.range().base_mip_level(1).level_count(1)];
        gpu.cmd_clear_color_image(it, levels.handle, GENERAL, &gray(5.0).color, &second);
        gpu.barrier(it);
        gpu.within(it, pass, &[gray(9.0)], || {
            gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
            gpu.cmd_bind_descriptor_sets(it, GRAPHICS, bindings.layout, 0, &[bindings.set], &[]);
            gpu.cover(it, bindings, 0.0, 0.0);
        });
    });
    assert_eq!(gpu.floats(&target), [5.0]);
}

#[test]
fn an_array_of_cubes_is_compared_at_the_level_that_gradients_pick() {
    let gpu = Gpu::open();
    let shader = "@group(0) @binding(0) var cubes: texture_depth_cube_array;
        @group(0) @binding(1) var less: sampler_comparison;
        @group(0) @binding(2) var out: texture_storage_2d<r32float, write>;
        @compute @workgroup_size(1) fn main() {
            textureStore(out, vec2(0), vec4(textureSampleCompareLevel(cubes, less, vec3f(1, 0, 0), 0, 0.5)));
        }";
    // The direction serves as both gradients. It moves nowhere on the face, which picks the first level.
    let (ops, mut direction) = ([Op::CompositeConstruct, Op::ImageSampleDrefExplicitLod], 0);
    let shader = patched(shader, &ops, |it| match it.len() {
        7 => drop(it.splice(5.., [ImageOperands::GRAD.bits(), direction, direction])),
        _ => direction = it[2],
    });
    let info = Image::describe(vk::Format::D32_SFLOAT, [2, 2])
        .mip_levels(2)
        .array_layers(6);
    let (cube, out) = (
        gpu.image(info.flags(vk::ImageCreateFlags::CUBE_COMPATIBLE)),
        gpu.image(storage(FLOAT)),
    );
    let info = vk::ImageViewCreateInfo::default()
        .image(cube.handle)
        .view_type(vk::ImageViewType::CUBE_ARRAY)
        .format(cube.info.format)
        .subresource_range(cube.range());
    let view = gpu.own(
        unsafe { gpu.create_image_view(&info, None) },
        ash::Device::destroy_image_view,
    );
    let bound = [
        (Type::SAMPLED_IMAGE, view),
        (Type::SAMPLER, view),
        (Type::STORAGE_IMAGE, out.view),
    ];
    let bindings = views(&gpu, Some(vk::CompareOp::LESS), &bound);
    let pipeline = gpu
        .try_compute(&shader, bindings, &Default::default())
        .unwrap();
    gpu.run(|it| unsafe {
        let (deep, first) = (
            depth_stencil(0.75, 0).depth_stencil,
            cube.range().level_count(1),
        );
        gpu.cmd_clear_depth_stencil_image(it, cube.handle, GENERAL, &deep, &[first]);
        gpu.barrier(it);
        gpu.dispatch(it, pipeline, bindings);
    });
    assert_eq!(gpu.floats(&out), [1.0]);
}

#[test]
fn a_shader_gives_each_fragment_its_stencil_reference() {
    let gpu = Gpu::open_with(&[], &[ash::ext::shader_stencil_export::NAME]);
    let shader = "@fragment fn main(@builtin(position) at: vec4f) -> @location(7) i32 { return 255 + i32(at.x); }";
    let fragment = patched(shader, &[Op::Decorate], |it| {
        if it[1..] == [Decoration::Location as u32, 7] {
            it[1..].copy_from_slice(&[
                Decoration::BuiltIn as u32,
                BuiltIn::FragStencilRefEXT as u32,
            ]);
        }
    });
    let images =
        [FLOAT, vk::Format::D32_SFLOAT_S8_UINT].map(|it| gpu.image(Image::describe(it, [5, 1])));
    let (colors, tested) = ([reference(0)], reference(1));
    let subpass = vk::SubpassDescription2::default().color_attachments(&colors);
    let pass = gpu.pass(&images, &[subpass.depth_stencil_attachment(&tested)]);
    let face = vk::StencilOpState::default()
        .compare_op(vk::CompareOp::NOT_EQUAL)
        .pass_op(vk::StencilOp::REPLACE)
        .fail_op(vk::StencilOp::INVERT)
        .compare_mask(0xff)
        .write_mask(0xff);
    let tests = vk::PipelineDepthStencilStateCreateInfo::default()
        .stencil_test_enable(true)
        .front(face)
        .back(face);
    let bindings = gpu.layouts(&[], Default::default());
    let pipeline = gpu.pipeline(
        pass,
        bindings,
        PipelineDesc {
            fragment,
            tests,
            ..Default::default()
        },
    );
    gpu.run(|it| {
        gpu.within(it, pass, &[gray(0.0), depth_stencil(0.0, 2)], || {
            unsafe { gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline) };
            gpu.cover(it, bindings, 0.0, 0.0);
        });
    });
    assert_eq!(
        gpu.texels::<u8>(&images[1], Aspects::STENCIL),
        [255, 0, 1, !2, 3]
    );
}

#[test]
fn a_dispatch_samples_the_blocks_that_the_one_before_it_stored() {
    let gpu = Gpu::open();
    let shader = "@group(0) @binding(0) var blocks: texture_storage_2d<rg32uint, write>;
        @group(0) @binding(1) var decoded: texture_2d<f32>;
        @group(0) @binding(2) var out: texture_storage_2d<r32float, write>;
        @compute @workgroup_size(1) fn main() { STATEMENT; }";
    let flags = vk::ImageCreateFlags::MUTABLE_FORMAT
        | vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE
        | vk::ImageCreateFlags::EXTENDED_USAGE;
    let info = storage(vk::Format::BC1_RGB_UNORM_BLOCK)
        .flags(flags)
        .usage(Usage::STORAGE | Usage::SAMPLED);
    let (image, out) = (gpu.image(info), gpu.image(storage(FLOAT)));
    let blocks = gpu.view(&image, vk::Format::R32G32_UINT, Default::default());
    let bindings = views(
        &gpu,
        None,
        &[
            (Type::STORAGE_IMAGE, blocks),
            (Type::SAMPLED_IMAGE, image.view),
            (Type::STORAGE_IMAGE, out.view),
        ],
    );
    let [store_red, load] = [
        "textureStore(blocks, vec2(0), vec4u(0xf800, 0, 0, 0))",
        "textureStore(out, vec2(0), textureLoad(decoded, vec2(0), 0))",
    ]
    .map(|statement| gpu.compute(&shader.replace("STATEMENT", statement), bindings));
    gpu.run(|it| {
        gpu.dispatch(it, store_red, bindings);
        gpu.barrier(it);
        gpu.dispatch(it, load, bindings);
    });
    assert_eq!(gpu.floats(&out), [1.0]);
}
