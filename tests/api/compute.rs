//! Compute passes.

use std::ops::Range;

use isogfx::*;

use crate::support::*;

tests![
    direct_and_indirect_dispatches_run_their_workgroups,
    each_dispatch_sees_what_the_one_before_wrote,
    a_dispatch_can_write_the_next_ones_arguments,
    image_atomics_keep_the_writes_of_other_bindings,
    image_atomics_on_some_of_the_same_layers_lose_nothing,
    push_constants_start_as_zeros_and_outlive_pipelines,
    specialization_constants_are_set_by_id_or_name,
    a_dispatch_needs_a_pipeline_and_valid_arguments,
    a_shader_comes_from_the_bytes_of_spirv,
];

pub const COUNT: &str = "layout(local_size_x = 2) in;
    layout(binding = 0) buffer Counter { uint count; };
    void main() { atomicAdd(count, 1u); }";

fn direct_and_indirect_dispatches_run_their_workgroups(rig: &Rig) -> Result<()> {
    let (counter, arguments) = (
        rig.buffer("counter", &[0_u32])?,
        rig.buffer("arguments", &[9_u32, 5, 10, 2])?,
    );
    rig.in_compute_pass(|pass| {
        dispatch(
            pass,
            &rig.compute(COUNT)?,
            &rig.group_of(BindingKind::StorageBuffer, Resource::buffer(&counter))?,
        )?;
        pass.dispatch(2, 3, 4)?;
        pass.dispatch(7, 0, 7)?;
        pass.dispatch_indirect(&arguments, 4)
    })?;
    assert_eq!(counter.read::<u32>(..)?, [2 * (1 + 24 + 100)]);
    Ok(())
}

fn each_dispatch_sees_what_the_one_before_wrote(rig: &Rig) -> Result<()> {
    let (counter, image) = (
        rig.buffer("counter", &[0_u32])?,
        rig.texture("image", [1, 1], Format::R32Uint)?,
    );
    let pipeline = rig.compute(
        "layout(binding = 0) buffer Counter { uint count; };
        layout(binding = 1, r32ui) uniform uimage2D image;
        void main() { count++; imageStore(image, ivec2(0), imageLoad(image, ivec2(0)) + count); }",
    )?;
    let group = rig.group_for(
        &pipeline.bind_group_layout(0)?,
        &[Resource::buffer(&counter), Resource::View(&image)],
    )?;
    rig.in_compute_pass(|pass| (0..100).try_for_each(|_| dispatch(pass, &pipeline, &group)))?;
    assert_eq!(image.read::<u32>()?, [5050]);
    Ok(())
}

fn a_dispatch_can_write_the_next_ones_arguments(rig: &Rig) -> Result<()> {
    let (counter, arguments) = (
        rig.buffer("counter", &[0_u32])?,
        rig.buffer("arguments", &[0_u32, 1, 1])?,
    );
    let (pipeline, bind) = (rig.compute(COUNT)?, |buffer| {
        rig.group_of(BindingKind::StorageBuffer, Resource::buffer(buffer))
    });
    rig.in_compute_pass(|pass| {
        dispatch(pass, &pipeline, &bind(&arguments)?)?;
        // Two workgroups add 4 to the count that they were started with.
        pass.dispatch_indirect(&arguments, 0)?;
        pass.set_bind_group(0, &bind(&counter)?, &[])?;
        pass.dispatch_indirect(&arguments, 0)
    })?;
    assert_eq!(counter.read::<u32>(..)?, [12]);
    Ok(())
}

fn push_constants_start_as_zeros_and_outlive_pipelines(rig: &Rig) -> Result<()> {
    let log = rig.buffer("log", &[0_u32; 6])?;
    let group = rig.group_of(BindingKind::StorageBuffer, Resource::buffer(&log))?;
    let logger = |members: &str, value: &str| {
        rig.compute(&format!(
            "layout(push_constant) uniform P {{ {members} }};
            layout(binding = 0) buffer Log {{ uint count; uint entries[]; }};
            void main() {{ entries[count++] = {value}; }}"
        ))
    };
    let (short, long) = (
        logger("uint first;", "first")?,
        logger(
            "uint first; layout(offset = 124) uint last;",
            "first + last",
        )?,
    );
    rig.in_compute_pass(|pass| {
        dispatch(pass, &long, &group)?;
        pass.set_push_constants(124, &[500_u32])?;
        pass.set_push_constants(0, &[1_u32])?;
        dispatch(pass, &short, &group)?;
        dispatch(pass, &long, &group)?;
        pass.set_push_constants(0, &[2_u8])?;
        refused!(
            pass.set_push_constants(126, &[0_u32]),
            LimitExceeded,
            "130",
            "max_push_constant_size"
        );
        pass.dispatch(1, 1, 1)
    })?;
    rig.in_compute_pass(|pass| dispatch(pass, &long, &group))?;
    assert_eq!(log.read::<u32>(..)?, [5, 0, 1, 501, 502, 0]);
    Ok(())
}

fn specialization_constants_are_set_by_id_or_name(rig: &Rig) -> Result<()> {
    let results = rig.buffer("results", &[0_f32; 3])?;
    let shader = rig.glsl(
        Stage::Compute,
        "layout(local_size_x_id = 0) in;
        layout(constant_id = 1) const float scale = 1.0;
        layout(constant_id = 2) const int kept = 7;
        layout(binding = 0) buffer B { float results[]; };
        void main() { results[gl_LocalInvocationIndex] = scale * kept; }",
    )?;
    let stage = ShaderStage::from(&shader)
        .with_constant(0, 2)
        .with_constant("scale", 0.5);
    let pipeline =
        rig.create_compute_pipeline("scaled", &ComputePipelineDesc::new(stage.clone()))?;
    rig.run(&pipeline, &[Resource::buffer(&results)])?;
    assert_eq!(
        (pipeline.workgroup_size(), results.read::<f32>(..)?),
        ([2, 1, 1], vec![3.5, 3.5, 0.0])
    );
    let misspelt = ComputePipelineDesc::new(stage.with_constant("scael", 2.0));
    breaks!(
        rig.create_compute_pipeline("scaled", &misspelt),
        UnknownConstant,
        "`scael`"
    );
    Ok(())
}

fn a_dispatch_needs_a_pipeline_and_valid_arguments(rig: &Rig) -> Result<()> {
    let (arguments, plain) = (
        rig.buffer("arguments", &[0_u32; 4])?,
        rig.create_buffer("plain", 12, BufferUsage::STORAGE)?,
    );
    rig.in_compute_pass(|pass| {
        refused!(
            pass.dispatch(1, 1, 1),
            NotSet,
            "compute pass \"pass\"",
            "pipeline"
        );
        pass.set_pipeline(&rig.compute("void main() {}")?)?;
        refused!(
            pass.dispatch_indirect(&plain, 0),
            MissingUsage,
            "plain",
            "indirect"
        );
        refused!(pass.dispatch_indirect(&arguments, 2), Misaligned, "is 2");
        refused!(pass.dispatch_indirect(&arguments, 8), OutOfBounds, "8..20");
        Ok(())
    })
}

/// Shaders that add 1 to texel 0 of one image, and 2 to texel 1 of another, with and without atomics.
fn two_image_writers() -> [String; 2] {
    [
        "imageStore(b, ivec3(1, 0, 0), imageLoad(b, ivec3(1, 0, 0)) + 2u)",
        "imageAtomicAdd(b, ivec3(1, 0, 0), 2u)",
    ]
    .map(|second| {
        format!(
            "layout(binding = 0, r32ui) uniform uimage2DArray a;
            layout(binding = 1, r32ui) uniform uimage2DArray b;
            void main() {{ imageAtomicAdd(a, ivec3(0), 1u); {second}; }}"
        )
    })
}

/// Two layers of two texels of 10, and a view of each range of layers.
fn two_views(rig: &Rig, layers: [Range<u32>; 2]) -> Result<(Texture, [TextureView; 2])> {
    let desc = TextureDesc::new(
        Dimension::D2Array,
        [2, 1, 2],
        Format::R32Uint,
        TextureUsage::all(),
    );
    let image = rig.create_texture("image", desc)?;
    image.write(&[10_u32; 4])?;
    let [a, b] = layers.map(|layers| {
        image.view(ViewDesc {
            layers,
            ..image.view_desc().clone()
        })
    });
    Ok((image, [a?, b?]))
}

fn image_atomics_keep_the_writes_of_other_bindings(rig: &Rig) -> Result<()> {
    let target = rig.texture("target", [1, 1], RGBA8)?;
    for text in two_image_writers() {
        for (layers, expected) in [
            ([0..2, 0..2], [12, 14, 10, 10]),
            ([0..1, 1..2], [12, 10, 10, 14]),
        ] {
            let (image, [a, b]) = two_views(rig, layers)?;
            let views = [Resource::View(&a), Resource::View(&b)];
            rig.run(&rig.compute(&text)?, &views)?;
            rig.cover(&target, &text, &views)?;
            assert_eq!(image.read::<u32>()?, expected, "{text}");
        }
    }
    Ok(())
}

fn image_atomics_on_some_of_the_same_layers_lose_nothing(rig: &Rig) -> Result<()> {
    for text in two_image_writers() {
        let (image, [a, b]) = two_views(rig, [0..2, 1..2])?;
        let ran = rig.run(
            &rig.compute(&text)?,
            &[Resource::View(&a), Resource::View(&b)],
        );
        if rig.backend() == Backend::Soft {
            ran?;
            assert_eq!(image.read::<u32>()?, [11, 10, 10, 12]);
        } else {
            refused!(ran, Unsupported, "image atomics", "0..2", "1..2");
        }
    }
    Ok(())
}

fn a_shader_comes_from_the_bytes_of_spirv(rig: &Rig) -> Result<()> {
    #[rustfmt::skip]
    let words: &[u32] = &[
        0x0723_0203, 0x1_0000, 0, 11, 0,
        0x20011, 1, // OpCapability Shader
        0x3000e, 0, 1, // OpMemoryModel Logical GLSL450
        0x5000f, 5, 1, 0x6e69616d, 0, // OpEntryPoint GLCompute %1 "main"
        0x60010, 1, 17, 1, 1, 1, // OpExecutionMode %1 LocalSize 1 1 1
        0x30047, 2, 3, // OpDecorate %2 BufferBlock
        0x50048, 2, 0, 35, 0, // OpMemberDecorate %2 0 Offset 0
        0x40047, 3, 34, 0, // OpDecorate %3 DescriptorSet 0
        0x40047, 3, 33, 0, // OpDecorate %3 Binding 0
        0x20013, 4, // %4 = OpTypeVoid
        0x30021, 5, 4, // %5 = OpTypeFunction %4
        0x40015, 6, 32, 0, // %6 = OpTypeInt 32 0
        0x3001e, 2, 6, // %2 = OpTypeStruct %6
        0x40020, 7, 2, 2, // %7 = OpTypePointer Uniform %2
        0x4003b, 7, 3, 2, // %3 = OpVariable %7 Uniform
        0x4002b, 6, 8, 42, // %8 = OpConstant %6 42
        0x4002c, 2, 9, 8, // %9 = OpConstantComposite %2 %8
        0x50036, 4, 1, 0, 5, // %1 = OpFunction %4 None %5
        0x200f8, 10, // %10 = OpLabel
        0x3003e, 3, 9, // OpStore %3 %9
        0x100fd, // OpReturn
        0x10038, // OpFunctionEnd
    ];
    let shader = rig.create_spirv("store.spv", bytemuck::cast_slice(words))?;
    let pipeline = rig.create_compute_pipeline("store", &ComputePipelineDesc::new(&shader))?;
    let result = rig.buffer("result", &[0_u32])?;
    let group = rig.group_of(BindingKind::StorageBuffer, Resource::buffer(&result))?;
    rig.in_compute_pass(|pass| dispatch(pass, &pipeline, &group))?;
    assert_eq!(result.read::<u32>(..)?, [42]);
    Ok(())
}
