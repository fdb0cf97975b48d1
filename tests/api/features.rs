//! Optional features.

use isogfx::{BindingKind as Kind, *};

use crate::{drawing::pixels, support::*};

tests![
    each_feature_is_refused_by_name_without_it,
    occlusion_queries_tell_whether_a_sample_passed[OCCLUSION_QUERIES],
    timestamps_follow_the_work[TIMESTAMP_QUERIES],
    binding_arrays_hold_textures_samplers_and_buffers[BINDING_ARRAYS],
    an_unsized_binding_array_takes_its_size_from_the_layout[BINDING_ARRAYS],
    wireframe_draws_edges[WIREFRAME],
    depth_is_clamped_instead_of_clipped[DEPTH_CLAMP],
    clip_and_cull_distances_cut_primitives[CLIP_DISTANCES, CULL_DISTANCES],
    fragments_know_their_primitive[PRIMITIVE_ID],
    vertex_shaders_store[VERTEX_STORES],
    subgroups_exchange_values[SUBGROUPS],
    wide_types_keep_their_bits[F64, I64],
    float_atomics_add[FLOAT_ATOMICS],
    each_sample_of_a_storage_texture_is_its_own[MULTISAMPLED_STORAGE],
    later_stages_see_bind_groups_and_run_in_bundles[GEOMETRY, TESSELLATION],
];

const SQUARES: &str = "layout(points) in;
    layout(triangle_strip, max_vertices = 4) out;
    layout(binding = 0) uniform U { float side; };
    void main() {
        for (int corner = 0; corner < 4; corner++) {
            gl_Position = gl_in[0].gl_Position + vec4(corner & 1, corner >> 1, 0, 0) * side;
            EmitVertex();
        }
    }";

/// Makes a point at each corner of the target's upper left quarter.
fn tessellation(rig: &Rig) -> Result<[ShaderStage; 2]> {
    let control = "layout(vertices = 1) out;
        void main() {
            for (int edge = 0; edge < 4; edge++) gl_TessLevelOuter[edge] = 1.0;
            gl_TessLevelInner[0] = gl_TessLevelInner[1] = 1.0;
        }";
    let evaluation = "layout(quads, point_mode) in; void main() { gl_Position = vec4(gl_TessCoord.xy - 1.0, 0, 1); }";
    Ok([
        (&rig.glsl(Stage::TessellationControl, control)?).into(),
        (&rig.glsl(Stage::TessellationEvaluation, evaluation)?).into(),
    ])
}

fn each_feature_is_refused_by_name_without_it(rig: &Rig) -> Result<()> {
    let plain = rig.painter()?.with_target(RGBA8);
    let with = |primitive| rig.pipeline(&plain.clone().with_primitive(primitive));
    let geometry = Some((&rig.glsl(Stage::Geometry, SQUARES)?).into());
    refused!(
        rig.pipeline(&RenderPipelineDesc {
            geometry,
            ..plain.clone()
        }),
        MissingFeature,
        "feature geometry"
    );
    refused!(
        rig.pipeline(&RenderPipelineDesc {
            tessellation: Some(tessellation(rig)?),
            ..plain.clone()
        }),
        MissingFeature,
        "feature tessellation"
    );
    refused!(
        with(PrimitiveState {
            polygon_mode: PolygonMode::Line,
            ..Default::default()
        }),
        MissingFeature,
        "wireframe"
    );
    refused!(
        with(PrimitiveState {
            depth_clamp: true,
            ..Default::default()
        }),
        MissingFeature,
        "depth-clamp"
    );
    refused!(
        rig.texture("texture", [4, 4], Format::Bc1RgbaUnorm),
        MissingFeature,
        "bc-formats"
    );
    refused!(
        rig.texture("texture", [4, 4], Format::R16Unorm),
        MissingFeature,
        "norm16-formats"
    );
    refused!(
        rig.create_query_set("queries", QueryKind::Timestamp, 1),
        MissingFeature,
        "timestamp-queries"
    );
    refused!(
        rig.create_query_set("queries", QueryKind::Occlusion, 1),
        MissingFeature,
        "occlusion-queries"
    );
    refused!(
        rig.layout(&[LayoutEntry::new(0, Kind::Texture).array(2)]),
        MissingFeature,
        "binding-arrays"
    );
    refused!(
        rig.compute(&INCREMENT.replace("uint", "double")),
        MissingFeature,
        "f64"
    );
    refused!(
        rig.pipeline(&rig.shaders(INCREMENT, PAINT)?.with_target(RGBA8)),
        MissingFeature,
        "vertex-stores"
    );
    refused!(
        rig.pipeline(
            &rig.shaders("void main() { gl_ClipDistance[0] = 1.0; }", PAINT)?
                .with_target(RGBA8)
        ),
        MissingFeature,
        "clip-distances"
    );
    Ok(())
}

fn occlusion_queries_tell_whether_a_sample_passed(rig: &Rig) -> Result<()> {
    let (queries, depth) = (
        rig.create_query_set("seen", QueryKind::Occlusion, 5)?,
        rig.texture("depth", [8, 8], Format::Depth16Unorm)?,
    );
    let desc = RenderPipelineDesc {
        fragment: None,
        ..rig.painter()?
    };
    let pipeline = rig.pipeline(
        &desc.with_depth_stencil(DepthStencilState::new(Format::Depth16Unorm, Compare::Less)),
    )?;
    let targets = RenderPassDesc {
        occlusion_queries: Some(&queries),
        ..DepthStencilTarget::clear(&depth, 1.0).into()
    };
    rig.in_render_pass(targets, |pass| {
        breaks!(pass.end_occlusion_query(), QueryNotOpen, "begin one");
        refused!(pass.begin_occlusion_query(5), OutOfBounds, "seen", "5..6");
        for (index, depth) in [(0, 0.5), (1, 0.75)] {
            pass.begin_occlusion_query(index)?;
            breaks!(pass.begin_occlusion_query(4), QueryOpen, "is open");
            rig.paint(pass, &pipeline, &everything(depth), WHITE)?;
            pass.end_occlusion_query()?;
        }
        breaks!(pass.begin_occlusion_query(1), QueryRepeated, "query 1");
        pass.begin_occlusion_query(3)?;
        rig.paint(pass, &pipeline, &rectangle([0.0; 2], [1.0; 2], 0.25), WHITE)
    })?;
    assert_eq!(queries.read()?, [1, 0, 0, 1, 0]);
    Ok(())
}

fn timestamps_follow_the_work(rig: &Rig) -> Result<()> {
    let (times, counter) = (
        rig.create_query_set("times", QueryKind::Timestamp, 3)?,
        rig.buffer("counter", &[0_u32])?,
    );
    let mut frame = rig.begin_frame()?;
    frame.write_timestamp(&times, 0)?;
    dispatch(
        &mut frame.compute_pass("work"),
        &rig.compute(INCREMENT)?,
        &rig.group_of(Kind::StorageBuffer, Resource::buffer(&counter))?,
    )?;
    frame.write_timestamp(&times, 1)?;
    refused!(frame.write_timestamp(&times, 3), OutOfBounds, "times");
    refused!(times.read(), DuringFrame, "times");
    frame.end()?;
    let read = times.read()?;
    assert!(read[0] < read[1] && read[2] == 0, "{read:?}");
    Ok(())
}

fn binding_arrays_hold_textures_samplers_and_buffers(rig: &Rig) -> Result<()> {
    let buffers = [1_f32, 2.0, 3.0].map(|value| rig.buffer("element", &[value]).unwrap());
    let textures = [10_f32, 20.0].map(|value| {
        rig.create_texture_with(
            "element",
            TextureDesc::d2(2, 1, Format::R32Float, TextureUsage::SAMPLED),
            &[0.0, value],
        )
        .unwrap()
    });
    let samplers = [
        rig.sampler(SamplerDesc::NEAREST)?,
        rig.sampler(SamplerDesc::LINEAR)?,
    ];
    let read = rig.evaluate(
        "layout(binding = 0) buffer B { float value; } buffers[3];
        layout(binding = 1) uniform texture2D textures[2];
        layout(binding = 2) uniform sampler samplers[2];",
        &[
            Resource::Array(buffers.iter().map(Resource::buffer).collect()),
            Resource::Array(
                textures
                    .iter()
                    .map(|texture| Resource::View(texture))
                    .collect(),
            ),
            Resource::Array(samplers.iter().map(Resource::Sampler).collect()),
        ],
        &[
            "buffers[int(buffers[1].value)].value",
            "textureLod(sampler2D(textures[int(buffers[0].value)], samplers[0]), vec2(0.625), 0)",
            "textureLod(sampler2D(textures[0], samplers[int(buffers[0].value)]), vec2(0.625), 0)",
        ],
    )?;
    assert_near(&reds(read), &[3.0, 20.0, 7.5], 0.05, "elements");
    let layout = rig.layout(&[LayoutEntry::new(0, Kind::StorageBuffer).array(2)])?;
    breaks!(
        rig.group_for(
            &layout,
            &[Resource::Array(vec![Resource::buffer(&buffers[0])])]
        ),
        ArrayLength,
        "exactly 2"
    );
    breaks!(
        rig.compute_with(INCREMENT, &[&layout]),
        BindingCount,
        "an array of 2"
    );
    Ok(())
}

fn an_unsized_binding_array_takes_its_size_from_the_layout(rig: &Rig) -> Result<()> {
    let text = "#extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 3) in;
        layout(binding = 0) buffer B { uint value; } buffers[];
        void main() { buffers[nonuniformEXT(gl_LocalInvocationIndex)].value = 10u + gl_LocalInvocationIndex; }";
    breaks!(rig.compute(text), UnsizedArray, "binding 0", "has no size");
    let buffers = [(); 3].map(|()| rig.buffer("element", &[0_u32]).unwrap());
    let pipeline = rig.compute_with(
        text,
        &[&rig.layout(&[LayoutEntry::new(0, Kind::StorageBuffer).array(3)])?],
    )?;
    rig.run(
        &pipeline,
        &[Resource::Array(
            buffers.iter().map(Resource::buffer).collect(),
        )],
    )?;
    assert_eq!(
        buffers.map(|buffer| buffer.read::<u32>(..).unwrap()[0]),
        [10, 11, 12]
    );
    Ok(())
}

fn wireframe_draws_edges(rig: &Rig) -> Result<()> {
    let primitive = PrimitiveState {
        polygon_mode: PolygonMode::Line,
        ..Default::default()
    };
    let pipeline = rig.pipeline(&rig.painter()?.with_target(RGBA8).with_primitive(primitive))?;
    // Rasterizers may differ at the corners, so those lie outside the target.
    let triangle = [[-7.5, 1.5, 0.0], [15.5, 1.5, 0.0], [3.5, 12.5, 0.0]];
    let drawn = rig.picture(|pass| {
        pass.set_viewport(Viewport::new(-8.0, -8.0, 24.0, 24.0))?;
        rig.paint(
            pass,
            &pipeline,
            &triangle.map(|[x, y, z]| [(x + 8.0) / 3.0, (y + 8.0) / 3.0, z]),
            WHITE,
        )
    })?;
    assert_eq!(drawn, picture_of(|_, y| y == 1));
    Ok(())
}

fn depth_is_clamped_instead_of_clipped(rig: &Rig) -> Result<()> {
    // Depth runs from -1.5 to 2.5, so it is within 0 to 1 in columns 3 and 4.
    let slope = everything(0.0).map(|[x, y, _]| [x, y, x / 2.0 - 1.5]);
    for (depth_clamp, expected) in [
        (false, [0.5, 0.5, 0.5, 0.25, 0.75, 0.5, 0.5, 0.5]),
        (true, [0.0, 0.0, 0.0, 0.25, 0.75, 1.0, 1.0, 1.0]),
    ] {
        let (depth, desc) = (
            rig.texture("depth", [8, 8], Format::Depth32Float)?,
            RenderPipelineDesc {
                fragment: None,
                ..rig.painter()?
            },
        );
        let desc = desc.with_primitive(PrimitiveState {
            depth_clamp,
            ..Default::default()
        });
        let pipeline = rig.pipeline(&desc.with_depth_stencil(DepthStencilState::new(
            Format::Depth32Float,
            Compare::Always,
        )))?;
        rig.in_render_pass(DepthStencilTarget::clear(&depth, 0.5), |pass| {
            rig.paint(pass, &pipeline, &slope, WHITE)
        })?;
        assert_near(&depth.read::<f32>()?[..8], &expected, 1e-3, depth_clamp);
    }
    Ok(())
}

/// Draws so many instances of the covering triangle, whose shader also runs `more`.
fn cover_with(
    rig: &Rig,
    declarations: &str,
    more: &str,
    instances: u32,
    group: Option<&BindGroup>,
) -> Result<Vec<String>> {
    let vertex = format!("{declarations} {} {more} }}", COVER.trim_end_matches('}'));
    rig.picture(|pass| {
        pass.set_pipeline(&rig.pipeline(&rig.shaders(&vertex, PAINT)?.with_target(RGBA8))?)?;
        group
            .map(|group| pass.set_bind_group(0, group, &[]))
            .transpose()?;
        pass.set_push_constants(0, &WHITE)?;
        pass.draw(0..3, 0..instances)
    })
}

fn clip_and_cull_distances_cut_primitives(rig: &Rig) -> Result<()> {
    let clip = "gl_ClipDistance[0] = uv.x - 0.25; gl_ClipDistance[1] = 0.5 - uv.y;";
    assert_eq!(
        cover_with(rig, "", clip, 1, None)?,
        picture_of(|x, y| x >= 2 && y < 4)
    );
    assert_eq!(
        cover_with(rig, "", "gl_CullDistance[0] = uv.x - 1.5;", 1, None)?,
        picture_of(|_, _| true)
    );
    assert_eq!(
        cover_with(rig, "", "gl_CullDistance[0] = uv.x - 2.5;", 1, None)?,
        pixels(&[])
    );
    Ok(())
}

fn fragments_know_their_primitive(rig: &Rig) -> Result<()> {
    let second = rig.glsl(
        Stage::Fragment,
        "layout(location = 0) out vec4 color; void main() { color = vec4(gl_PrimitiveID / 2); }",
    )?;
    let pipeline = rig.pipeline(
        &RenderPipelineDesc {
            fragment: Some((&second).into()),
            ..rig.painter()?
        }
        .with_target(RGBA8),
    )?;
    let halves = [
        rectangle([0.0; 2], [4.0, 8.0], 0.0),
        rectangle([4.0, 0.0], [8.0; 2], 0.0),
    ];
    assert_eq!(
        rig.picture(|pass| rig.paint(pass, &pipeline, halves.as_flattened(), WHITE))?,
        picture_of(|x, _| x >= 4)
    );
    Ok(())
}

fn vertex_shaders_store(rig: &Rig) -> Result<()> {
    let seen = rig.buffer("seen", &[0; 6])?;
    let (group, store) = (
        rig.group_of(Kind::StorageBuffer, Resource::buffer(&seen))?,
        "seen[3 * gl_InstanceIndex + gl_VertexIndex] = 1 + gl_VertexIndex;",
    );
    cover_with(
        rig,
        "layout(binding = 0) buffer B { int seen[]; };",
        store,
        2,
        Some(&group),
    )?;
    assert_eq!(seen.read::<i32>(..)?, [1, 2, 3, 1, 2, 3]);
    Ok(())
}

fn subgroups_exchange_values(rig: &Rig) -> Result<()> {
    // The size of a subgroup differs between devices, so each result is made free of it.
    let results = rig.buffer("results", &[[0_u32; 6]; 128])?;
    let pipeline = rig.compute(
        "#extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_KHR_shader_subgroup_ballot : require
        #extension GL_KHR_shader_subgroup_shuffle : require
        #extension GL_KHR_shader_subgroup_vote : require
        layout(local_size_x = 128) in;
        layout(binding = 0) buffer B { uint results[][6]; };
        void main() {
            uint lane = gl_SubgroupInvocationID, size = gl_SubgroupSize, odd = 0u;
            if (lane % 2u == 1u) odd = subgroupAdd(2u);
            results[gl_LocalInvocationIndex] = uint[](
                subgroupAdd(lane) - size * (size - 1u) / 2u + 1u,
                subgroupInclusiveAdd(2u) - 2u * lane,
                subgroupBallotBitCount(subgroupBallot(lane < 3u)),
                subgroupShuffleXor(lane, 1u) ^ lane ^ 5u,
                subgroupBroadcastFirst(lane + 4u) + uint(subgroupAny(lane == 1u)) + uint(subgroupAll(lane == 1u)),
                odd - lane % 2u * size + 6u);
        }",
    )?;
    rig.run(&pipeline, &[Resource::buffer(&results)])?;
    assert_eq!(results.read::<[u32; 6]>(..)?, [[1, 2, 3, 4, 5, 6]; 128]);
    Ok(())
}

fn wide_types_keep_their_bits(rig: &Rig) -> Result<()> {
    let numbers = rig.buffer(
        "numbers",
        &[(1.0 + 2_f64.powi(-40)).to_bits(), (1 << 40) + 1],
    )?;
    let pipeline = rig.compute(
        "#extension GL_ARB_gpu_shader_int64 : require
        layout(binding = 0) buffer B { double real; uint64_t whole; };
        void main() { real *= 3.0; whole *= 3ul; }",
    )?;
    rig.run(&pipeline, &[Resource::buffer(&numbers)])?;
    assert_eq!(
        numbers.read::<u64>(..)?,
        [(3.0 + 3.0 * 2_f64.powi(-40)).to_bits(), (3 << 40) + 3]
    );
    Ok(())
}

fn float_atomics_add(rig: &Rig) -> Result<()> {
    let sum = rig.buffer("sum", &[1.0_f32])?;
    let pipeline = rig.compute(
        "#extension GL_EXT_shader_atomic_float : require
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer B { float sum; };
        void main() { atomicAdd(sum, 0.5); }",
    )?;
    rig.run(&pipeline, &[Resource::buffer(&sum)])?;
    assert_eq!(sum.read::<f32>(..)?, [5.0]);
    Ok(())
}

fn each_sample_of_a_storage_texture_is_its_own(rig: &Rig) -> Result<()> {
    let usage = TextureUsage::RENDER_TARGET | TextureUsage::STORAGE;
    let desc = TextureDesc::d2(2, 2, RGBA8, usage).with_samples(4);
    let image = rig.create_texture("image", desc)?;
    let reds = rig.buffer("reds", &[0_u32; 4])?;
    let pipeline = rig.compute(
        "layout(binding = 0) buffer B { uint reds[4]; };
        layout(binding = 1, rgba8) uniform image2DMS image;
        void main() {
            for (int i = 0; i < imageSamples(image); i++) imageStore(image, ivec2(1), i, vec4(i + 1) / 255.0);
            for (int i = 0; i < 4; i++) reds[i] = uint(round(imageLoad(image, ivec2(1), 3 - i).r * 255.0));
        }",
    )?;
    rig.run(
        &pipeline,
        &[Resource::buffer(&reds), Resource::View(&image)],
    )?;
    assert_eq!(reds.read::<u32>(..)?, [4, 3, 2, 1]);
    Ok(())
}

fn later_stages_see_bind_groups_and_run_in_bundles(rig: &Rig) -> Result<()> {
    let desc = RenderPipelineDesc {
        tessellation: Some(tessellation(rig)?),
        geometry: Some((&rig.glsl(Stage::Geometry, SQUARES)?).into()),
        ..rig
            .shaders("void main() {}", PAINT)?
            .with_target(RGBA8)
            .with_topology(Topology::PatchList(1))
    };
    let layout =
        |stages| rig.layout(&[LayoutEntry::new(0, Kind::UniformBuffer).visible_to(stages)]);
    breaks!(
        rig.pipeline(&desc.clone().with_layout(&layout(Stages::VERTEX)?)),
        BindingVisibility,
        "hidden from the geometry shader"
    );
    breaks!(
        rig.pipeline(&RenderPipelineDesc {
            tessellation: None,
            ..desc.clone().with_topology(Topology::LineList)
        }),
        GeometryInput,
        "takes Points, but gets Lines"
    );
    let pipeline = rig.pipeline(&desc.with_layout(&layout(Stages::GEOMETRY)?))?;
    let group = rig.group_for(
        &layout(Stages::GEOMETRY)?,
        &[Resource::buffer(&rig.buffer("side", &[0.5_f32])?)],
    )?;
    let bundle = rig.create_render_bundle("patch", pipeline.target_formats(), |draws| {
        draws.set_pipeline(&pipeline)?;
        draws.set_bind_group(0, &group, &[])?;
        draws.set_push_constants(0, &WHITE)?;
        draws.draw(0..1, 0..1)
    })?;
    assert_eq!(
        rig.picture(|pass| pass.run_bundle(&bundle))?,
        picture_of(|x, y| x % 4 < 2 && y % 4 < 2)
    );
    Ok(())
}
