//! Bind groups, and setting them.

use isogfx::{BindingKind as Kind, *};

use crate::support::*;

tests![
    a_group_has_one_entry_for_each_binding_in_any_order,
    a_wrong_kind_or_a_missing_usage_names_the_binding,
    a_buffer_entry_binds_a_range_at_a_multiple_of_256,
    a_texel_range_has_whole_texels,
    new_contents_need_no_new_group,
    a_group_lists_its_textures,
    groups_are_set_at_index_0_to_3,
    dynamic_offsets_move_ranges_in_binding_order,
    a_bad_dynamic_offset_gives_its_position_and_value,
    a_group_fits_every_pipeline_with_the_same_entries,
    setting_a_pipeline_keeps_the_groups,
    resources_must_fit_the_shaders_declarations,
    one_buffer_may_be_bound_read_only_and_writable,
    a_buffer_may_feed_vertices_and_take_stores_in_one_pass,
    many_groups_each_see_their_range_of_one_uniform_buffer,
    a_group_like_the_one_before_is_checked_and_named_itself,
];

fn a_group_has_one_entry_for_each_binding_in_any_order(rig: &Rig) -> Result<()> {
    let (pipeline, from, to) = (
        rig.compute(COPY_WORD)?,
        rig.buffer("from", &[6_u32])?,
        rig.buffer("to", &[0_u32])?,
    );
    let layout = pipeline.bind_group_layout(0)?;
    let group = |bindings: &[u32]| {
        let entry = |&binding: &u32| {
            (
                binding,
                Resource::buffer(if binding == 0 { &from } else { &to }),
            )
        };
        rig.create_bind_group(
            "material",
            &layout,
            &bindings.iter().map(entry).collect::<Vec<_>>(),
        )
    };
    refused!(group(&[0]), Entry, "material", "binding 1", "has no entry");
    refused!(group(&[0, 1, 5]), Entry, "binding 5", "not in the layout");
    refused!(group(&[1, 0, 1]), Entry, "binding 1", "more than once");
    rig.in_compute_pass(|pass| dispatch(pass, &pipeline, &group(&[1, 0])?))?;
    assert_eq!(to.read::<u32>(..)?, [6]);
    Ok(())
}

fn a_wrong_kind_or_a_missing_usage_names_the_binding(rig: &Rig) -> Result<()> {
    let buffer = rig.create_buffer("plain", 16, BufferUsage::VERTEX)?;
    let texture = rig.create_texture(
        "plain",
        TextureDesc::d2(1, 1, RGBA8, TextureUsage::COPY_SRC),
    )?;
    let sampler = rig.sampler(SamplerDesc::NEAREST)?;
    refused!(
        rig.group_of(Kind::Texture, Resource::View(&texture)),
        Entry,
        "binding 0",
        "with a sampler",
        "a texture alone"
    );
    refused!(
        rig.group_of(Kind::StorageTexture, Resource::Texture(&texture, &sampler)),
        Entry,
        "storage texture"
    );
    refused!(
        rig.group_of(Kind::UniformTexelBuffer, Resource::buffer(&buffer)),
        Entry,
        "texel buffer"
    );
    for (kind, resource, usage) in [
        (
            Kind::UniformBuffer,
            Resource::buffer(&buffer),
            "usage uniform,",
        ),
        (
            Kind::StorageBuffer,
            Resource::buffer(&buffer),
            "usage storage,",
        ),
        (
            Kind::ReadOnlyStorageBuffer,
            Resource::buffer(&buffer),
            "usage storage,",
        ),
        (
            Kind::Texture,
            Resource::Texture(&texture, &sampler),
            "usage sampled,",
        ),
        (
            Kind::StorageTexture,
            Resource::View(&texture),
            "usage storage,",
        ),
        (
            Kind::UniformTexelBuffer,
            Resource::texel_buffer(&buffer, RGBA8),
            "usage uniform-texel,",
        ),
        (
            Kind::StorageTexelBuffer,
            Resource::texel_buffer(&buffer, RGBA8),
            "usage storage-texel,",
        ),
        (
            Kind::SampledTexture,
            Resource::View(&texture),
            "usage sampled,",
        ),
        (
            Kind::ExternalTexture,
            Resource::View(&texture),
            "usage sampled,",
        ),
    ] {
        refused!(
            rig.group_of(kind, resource),
            MissingUsage,
            "plain",
            "binding 0",
            usage
        );
    }
    Ok(())
}

fn a_buffer_entry_binds_a_range_at_a_multiple_of_256(rig: &Rig) -> Result<()> {
    assert_eq!(BUFFER_OFFSET_ALIGNMENT, 256);
    let buffer = rig.buffer("ramp", &(0..100).collect::<Vec<u32>>())?;
    let declaration = "layout(binding = 0) buffer B { uint words[]; };";
    for (slice, expected) in [
        (buffer.slice(..), [0.0, 100.0]),
        (buffer.slice(256..), [64.0, 36.0]),
        (buffer.slice(256..268), [64.0, 3.0]),
    ] {
        let results = rig.evaluate(
            declaration,
            &[Resource::buffer(slice)],
            &["words[0]", "words.length()"],
        )?;
        assert_eq!(reds(results), expected);
    }
    let bind = |slice: BufferSlice<'_>| rig.group_of(Kind::UniformBuffer, Resource::buffer(slice));
    refused!(
        bind(buffer.slice(64..)),
        Misaligned,
        "ramp",
        "binding 0",
        "is 64",
        "256"
    );
    refused!(bind(buffer.slice(256..404)), OutOfBounds, "256..404", "400");
    breaks!(bind(buffer.slice(256..256)), EmptyRange, "empty");
    Ok(())
}

fn a_texel_range_has_whole_texels(rig: &Rig) -> Result<()> {
    let buffer = rig.buffer("texels", &[0_u8; 10])?;
    let bind = |format| {
        rig.group_of(
            Kind::UniformTexelBuffer,
            Resource::texel_buffer(&buffer, format),
        )
    };
    refused!(
        bind(RGBA8),
        Misaligned,
        "binding 0",
        "is 10",
        "multiple of 4"
    );
    refused!(
        bind(Format::Depth16Unorm),
        FormatNotCapable,
        "depth16unorm",
        "uniform-texel"
    );
    bind(Format::Rg8Unorm).map(drop)
}

fn new_contents_need_no_new_group(rig: &Rig) -> Result<()> {
    let (pipeline, from, to) = (
        rig.compute(COPY_WORD)?,
        rig.buffer("from", &[0_u32])?,
        rig.buffer("to", &[0_u32])?,
    );
    let group = rig.group_for(
        &pipeline.bind_group_layout(0)?,
        &[Resource::buffer(&from), Resource::buffer(&to)],
    )?;
    for value in [3_u32, 4] {
        from.write(0, &[value])?;
        rig.in_compute_pass(|pass| dispatch(pass, &pipeline, &group))?;
        assert_eq!(to.read::<u32>(..)?, [value]);
    }
    Ok(())
}

fn a_group_lists_its_textures(rig: &Rig) -> Result<()> {
    let (first, second) = (
        rig.texture("first", [1, 1], RGBA8)?,
        rig.texture("second", [1, 1], RGBA8)?,
    );
    let layout =
        rig.layout(&[0, 1, 2].map(|binding| LayoutEntry::new(binding, Kind::SampledTexture)))?;
    let group = rig.group_for(
        &layout,
        &[
            Resource::View(&first),
            Resource::View(&second),
            Resource::View(&first.level_view(0)?),
        ],
    )?;
    assert_eq!(group.textures(), [first, second]);
    Ok(())
}

fn groups_are_set_at_index_0_to_3(rig: &Rig) -> Result<()> {
    let counter = rig.buffer("counter", &[0_u32])?;
    let group = rig.group_of(Kind::StorageBuffer, Resource::buffer(&counter))?;
    rig.in_compute_pass(|pass| {
        pass.set_pipeline(&rig.compute(&INCREMENT.replace("binding", "set = 3, binding"))?)?;
        breaks!(
            pass.set_bind_group(4, &group, &[]),
            GroupIndex,
            "bind group 4",
            "0 to 3"
        );
        refused!(pass.dispatch(1, 1, 1), NotSet, "bind group 3");
        pass.set_bind_group(3, &group, &[])?;
        pass.dispatch(1, 1, 1)
    })?;
    assert_eq!(counter.read::<u32>(..)?, [1]);
    Ok(())
}

/// A pipeline and a group that copy a word, with dynamic offsets into buffers of 193 words.
fn dynamic_copy(rig: &Rig) -> Result<(ComputePipeline, BindGroup, Buffer)> {
    let (from, to) = (
        rig.buffer("from", &(0..193).collect::<Vec<u32>>())?,
        rig.buffer("to", &[0_u32; 193])?,
    );
    let layout = rig.layout(&[
        LayoutEntry::new(1, Kind::StorageBuffer).dynamic(),
        LayoutEntry::new(0, Kind::UniformBuffer).dynamic(),
    ])?;
    let group = rig.group_for(
        &layout,
        &[
            Resource::buffer(from.slice(256..260)),
            Resource::buffer(to.slice(..4)),
        ],
    )?;
    Ok((rig.compute_with(COPY_WORD, &[&layout])?, group, to))
}

fn dynamic_offsets_move_ranges_in_binding_order(rig: &Rig) -> Result<()> {
    let (pipeline, group, to) = dynamic_copy(rig)?;
    rig.in_compute_pass(|pass| {
        pass.set_pipeline(&pipeline)?;
        [[512, 0], [0, 768], [256, 256]]
            .iter()
            .try_for_each(|offsets| {
                pass.set_bind_group(0, &group, offsets)?;
                pass.dispatch(1, 1, 1)
            })
    })?;
    assert_eq!(
        to.read::<u32>(..)?
            .into_iter()
            .step_by(64)
            .collect::<Vec<_>>(),
        [192, 128, 0, 64]
    );
    Ok(())
}

fn a_bad_dynamic_offset_gives_its_position_and_value(rig: &Rig) -> Result<()> {
    let (_, group, _) = dynamic_copy(rig)?;
    rig.in_compute_pass(|pass| {
        breaks!(
            pass.set_bind_group(0, &group, &[0, 100]),
            DynamicOffsetAlignment,
            "offset 1 is 100",
            "multiple of 256"
        );
        breaks!(
            pass.set_bind_group(0, &group, &[768, 0]),
            DynamicOffsetRange,
            "offset 0 is 768",
            "from",
            "at most 512"
        );
        breaks!(
            pass.set_bind_group(0, &group, &[0]),
            DynamicOffsetCount,
            "takes 2",
            "got 1"
        );
        Ok(())
    })
}

fn a_group_fits_every_pipeline_with_the_same_entries(rig: &Rig) -> Result<()> {
    let (counter, entry) = (
        rig.buffer("counter", &[0_u32])?,
        LayoutEntry::new(0, Kind::StorageBuffer),
    );
    let pipeline = rig.compute_with(INCREMENT, &[&rig.layout(&[entry])?])?;
    let group = |entry| rig.group_for(&rig.layout(&[entry])?, &[Resource::buffer(&counter)]);
    rig.in_compute_pass(|pass| {
        breaks!(
            dispatch(pass, &pipeline, &group(entry.visible_to(Stages::COMPUTE))?),
            GroupLayout,
            "binding 0",
            "stages compute"
        );
        breaks!(
            dispatch(
                pass,
                &pipeline,
                &group(LayoutEntry::new(0, Kind::UniformBuffer))?
            ),
            GroupLayout,
            "uniform buffer"
        );
        dispatch(pass, &pipeline, &group(entry)?)
    })?;
    assert_eq!(counter.read::<u32>(..)?, [1]);
    Ok(())
}

fn setting_a_pipeline_keeps_the_groups(rig: &Rig) -> Result<()> {
    let (counter, other) = (
        rig.buffer("counter", &[1_u32])?,
        rig.buffer("other", &[0_u32])?,
    );
    let elsewhere = rig.compute(&INCREMENT.replace("binding", "set = 1, binding"))?;
    rig.in_compute_pass(|pass| {
        pass.set_bind_group(
            1,
            &rig.group_of(Kind::StorageBuffer, Resource::buffer(&other))?,
            &[],
        )?;
        dispatch(
            pass,
            &rig.compute(INCREMENT)?,
            &rig.group_of(Kind::StorageBuffer, Resource::buffer(&counter))?,
        )?;
        for pipeline in [elsewhere, rig.compute(&INCREMENT.replace("++", " *= 5u"))?] {
            pass.set_pipeline(&pipeline)?;
            pass.dispatch(1, 1, 1)?;
        }
        Ok(())
    })?;
    assert_eq!(
        (counter.read::<u32>(..)?, other.read::<u32>(..)?),
        (vec![10], vec![1])
    );
    Ok(())
}

fn resources_must_fit_the_shaders_declarations(rig: &Rig) -> Result<()> {
    let (color, depth) = (
        rig.texture("color", [1, 1], RGBA8)?,
        rig.texture("depth", [1, 1], Format::Depth16Unorm)?,
    );
    let (plain, shadow) = (
        rig.sampler(SamplerDesc::NEAREST)?,
        rig.sampler(SamplerDesc::NEAREST.with_compare(Compare::Less))?,
    );
    let small = rig.buffer("small", &[0_u32; 3])?;
    let shadow_read = "textureLod(x, vec3(0), 0)";
    for (declaration, expression, resource, rule, fact) in [
        (
            ") uniform U { vec4 x; }",
            "x",
            Resource::buffer(&small),
            Rule::BoundSize,
            "takes 16 bytes, but has only 12",
        ),
        (
            ") uniform sampler3D x",
            "textureSize(x, 0).x",
            Resource::Texture(&color, &plain),
            Rule::BoundShape,
            "needs a 3D view, but has a 2D",
        ),
        (
            ") uniform sampler2DMS x",
            "textureSize(x).x",
            Resource::Texture(&color, &plain),
            Rule::BoundSamples,
            "4 samples",
        ),
        (
            ") uniform usampler2D x",
            "textureSize(x, 0).x",
            Resource::Texture(&color, &plain),
            Rule::BoundFormat,
            "unsigned integers, but has rgba8unorm",
        ),
        (
            ") uniform sampler2DShadow x",
            shadow_read,
            Resource::Texture(&color, &shadow),
            Rule::BoundFormat,
            "a depth format",
        ),
        (
            ") uniform sampler2DShadow x",
            shadow_read,
            Resource::Texture(&depth, &plain),
            Rule::BoundSampler,
            "no compare function",
        ),
        (
            ") uniform sampler2D x",
            "textureLod(x, vec2(0), 0)",
            Resource::Texture(&depth, &shadow),
            Rule::BoundSampler,
            "does not compare",
        ),
        (
            ", r32f) uniform image2D x",
            "imageSize(x).x",
            Resource::View(&color),
            Rule::BoundFormat,
            "declared format r32f",
        ),
        (
            ") uniform isamplerBuffer x",
            "textureSize(x)",
            Resource::texel_buffer(&small, RGBA8),
            Rule::BoundFormat,
            "signed integers",
        ),
    ] {
        let evaluated = rig.evaluate(
            &format!("layout(binding = 0{declaration};"),
            &[resource],
            &[expression],
        );
        assert_eq!(evaluated.clone().unwrap_err().rule(), Some(rule), "{fact}");
        refused!(
            evaluated,
            ShaderBinding,
            "(group 0, binding 0)",
            "bind group \"group\"",
            fact
        );
    }
    Ok(())
}

fn one_buffer_may_be_bound_read_only_and_writable(rig: &Rig) -> Result<()> {
    let buffer = rig.buffer("buffer", &(0..128).collect::<Vec<u32>>())?;
    let pipeline = rig.compute(
        "layout(binding = 0) uniform U { uvec4 fixed_words; };
        layout(binding = 1) readonly buffer R { uint read_words[]; };
        layout(binding = 2) uniform usamplerBuffer texels;
        layout(binding = 3) buffer W { uint sum; };
        void main() { sum += fixed_words.y + read_words[2] + texelFetch(texels, 4).x; }",
    )?;
    let (whole, texels) = (
        Resource::buffer(&buffer),
        Resource::texel_buffer(&buffer, Format::R32Uint),
    );
    for _ in 0..2 {
        rig.run(
            &pipeline,
            &[
                whole.clone(),
                whole.clone(),
                texels.clone(),
                Resource::buffer(buffer.slice(256..)),
            ],
        )?;
    }
    assert_eq!(buffer.read::<u32>(256..260)?, [64 + 2 * 7]);
    Ok(())
}

fn a_buffer_may_feed_vertices_and_take_stores_in_one_pass(rig: &Rig) -> Result<()> {
    let buffer = rig.create_buffer("buffer", 260, BufferUsage::all())?;
    buffer.write(0, &rectangle([0.0; 2], [3.0, 2.0], 0.0))?;
    let count =
        "layout(binding = 0) buffer B { uint count; }; void main() { atomicAdd(count, 1u); }";
    let fragment = Some((&rig.glsl(Stage::Fragment, count)?).into());
    let pipeline = rig.pipeline(
        &RenderPipelineDesc {
            fragment,
            ..rig.painter()?
        }
        .with_target(RGBA8),
    )?;
    rig.picture(|pass| {
        pass.set_pipeline(&pipeline)?;
        pass.set_bind_group(
            0,
            &rig.group_of(Kind::StorageBuffer, Resource::buffer(buffer.slice(256..)))?,
            &[],
        )?;
        pass.set_vertex_buffer(0, &buffer)?;
        pass.draw(0..6, 0..1)
    })?;
    assert_eq!(buffer.read::<u32>(256..)?, [6]);
    Ok(())
}

fn many_groups_each_see_their_range_of_one_uniform_buffer(rig: &Rig) -> Result<()> {
    const RANGES: u32 = 64;
    let pipeline = rig.compute_with(
        "layout(binding = 0) uniform A { uint place; };
        layout(binding = 1) uniform B { uint moved; };
        layout(binding = 2) uniform C { uint mirrored; };
        layout(binding = 3) buffer Seen { uvec2 seen[]; };
        void main() { seen[place] = uvec2(moved, mirrored); }",
        &[&rig.layout(&[
            LayoutEntry::new(0, Kind::UniformBuffer),
            LayoutEntry::new(1, Kind::UniformBuffer).dynamic(),
            LayoutEntry::new(2, Kind::UniformBuffer),
            LayoutEntry::new(3, Kind::StorageBuffer),
        ])?],
    )?;
    let layout = pipeline.bind_group_layout(0)?;
    let words = Vec::from_iter((0..RANGES + 1).map(|range| [range; 64]));
    let numbers = rig.buffer("numbers", &words)?;
    let range =
        |at: u32| Resource::buffer(numbers.slice(u64::from(at) * 256..u64::from(at) * 256 + 4));
    let apart = rig.buffer("seen", &[[0_u32; 2]; RANGES as usize / 2])?;
    // The results go to a buffer of their own, and then to the one that is read.
    for results in [apart.slice(..), numbers.slice(u64::from(RANGES) * 256..)] {
        rig.in_compute_pass(|pass| {
            pass.set_pipeline(&pipeline)?;
            (0..RANGES / 2).try_for_each(|at| {
                let resources = [
                    range(at),
                    range(1),
                    range(RANGES - 1 - at),
                    Resource::buffer(results),
                ];
                pass.set_bind_group(0, &rig.group_for(&layout, &resources)?, &[at * 256])?;
                pass.dispatch(1, 1, 1)
            })
        })?;
    }
    let expected = Vec::from_iter((0..RANGES / 2).map(|at| [at + 1, RANGES - 1 - at]));
    assert_eq!(apart.read::<[u32; 2]>(..)?, expected);
    assert_eq!(
        numbers.read::<[u32; 2]>(u64::from(RANGES) * 256..)?,
        expected
    );
    Ok(())
}

fn a_group_like_the_one_before_is_checked_and_named_itself(rig: &Rig) -> Result<()> {
    let (narrow, wide) = (
        rig.compute(INCREMENT)?,
        rig.compute(&INCREMENT.replace("uint", "uvec2"))?,
    );
    let layout = narrow.bind_group_layout(0)?;
    let make = |label| -> Result<_> {
        let counter = rig.buffer("counter", &[0_u32])?;
        let group = rig.create_bind_group(label, &layout, &[(0, Resource::buffer(&counter))])?;
        Ok((group, counter))
    };
    let ((first, one), (second, two), (third, gone)) =
        (make("first")?, make("second")?, make("third")?);
    gone.destroy();
    rig.in_compute_pass(|pass| {
        dispatch(pass, &narrow, &first)?;
        refused!(dispatch(pass, &narrow, &third), Destroyed, "counter");
        dispatch(pass, &narrow, &second)?;
        for group in [&second, &first] {
            breaks!(
                dispatch(pass, &wide, group),
                BoundSize,
                group.label(),
                "only 4"
            );
        }
        dispatch(pass, &narrow, &second)
    })?;
    assert_eq!([one.read::<u32>(..)?, two.read::<u32>(..)?], [[1], [2]]);
    Ok(())
}
