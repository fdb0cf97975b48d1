//! Where the `wgpu` back end makes one pass, draw or sample of several, the result is still that of one.

use isogfx::*;

use crate::support::*;

tests![
    a_vertex_shader_that_picks_layers_stores_once[VERTEX_STORES, GEOMETRY],
    an_occlusion_query_sees_every_layer_and_starts_anew[OCCLUSION_QUERIES],
    draw_parameters_leave_the_vertex_buffers_as_they_were,
    each_of_very_many_draws_has_its_own_base,
    a_pass_that_is_cut_keeps_its_bases_labels_and_depths[GEOMETRY],
    the_level_that_a_shader_asks_for_follows_anisotropy,
    a_comparison_by_gradients_is_anisotropic,
];

/// A point in the middle of the target, with `value` for the fragment shader.
fn point(declarations: &str, body: &str) -> String {
    format!(
        "#extension GL_ARB_shader_viewport_layer_array : require
        #extension GL_ARB_shader_draw_parameters : require
        {declarations}
        layout(location = 0) flat out int value;
        void main() {{ gl_Position = vec4(0, 0, 0.5, 1); gl_PointSize = 1.0; {body} }}"
    )
}

const VALUE: &str = "layout(location = 0) flat in int value;
    layout(location = 0) out int color;
    void main() { color = value; }";

fn points(rig: &Rig, vertex: &str, fragment: &str) -> Result<RenderPipelineDesc> {
    let desc = rig.shaders(vertex, fragment)?;
    Ok(desc
        .with_topology(Topology::PointList)
        .with_target(Format::R32Sint))
}

fn layers(rig: &Rig, count: u32) -> Result<Texture> {
    let usage = TextureUsage::RENDER_TARGET | TextureUsage::COPY_SRC;
    rig.create_texture(
        "layers",
        TextureDesc::new(Dimension::D2Array, [1, 1, count], Format::R32Sint, usage),
    )
}

fn a_vertex_shader_that_picks_layers_stores_once(rig: &Rig) -> Result<()> {
    let vertex = point(
        "layout(binding = 0) buffer Counter { int count; };",
        "gl_Layer = atomicAdd(count, 1); value = 10 + gl_Layer;",
    );
    let (pipeline, target) = (
        rig.pipeline(&points(rig, &vertex, VALUE)?)?,
        layers(rig, 4)?,
    );
    let count = rig.buffer("count", &[0])?;
    let group = rig.group_for(&pipeline.bind_group_layout(0)?, &[Resource::buffer(&count)])?;
    rig.in_render_pass(ColorTarget::load(&target), |pass| {
        pass.set_pipeline(&pipeline)?;
        pass.set_bind_group(0, &group, &[])?;
        pass.draw(0..3, 0..1)
    })?;
    assert_eq!(
        (count.read::<i32>(..)?, target.read::<i32>()?),
        (vec![3], vec![10, 11, 12, 0])
    );
    Ok(())
}

fn an_occlusion_query_sees_every_layer_and_starts_anew(rig: &Rig) -> Result<()> {
    let pipeline = rig.pipeline(&points(
        rig,
        &point("", "gl_Layer = gl_VertexIndex; value = 1;"),
        VALUE,
    )?)?;
    let queries = rig.create_query_set("queries", QueryKind::Occlusion, 3)?;
    let seen = |layer_count, layer_of_each: &[u32]| -> Result<Vec<bool>> {
        let target = layers(rig, layer_count)?;
        let targets = RenderPassDesc {
            occlusion_queries: Some(&queries),
            ..ColorTarget::load(&target).into()
        };
        rig.in_render_pass(targets, |pass| {
            pass.set_pipeline(&pipeline)?;
            (0..).zip(layer_of_each).try_for_each(|(query, &layer)| {
                pass.begin_occlusion_query(query)?;
                pass.draw(layer..layer + 1, 0..1)?;
                pass.end_occlusion_query()
            })
        })?;
        Ok(queries
            .read()?
            .into_iter()
            .map(|samples| samples > 0)
            .collect())
    };
    assert_eq!(seen(3, &[0, 1, 3])?, [true, true, false]);
    // The second query is not made again, and so keeps its result.
    assert_eq!(seen(1, &[1])?, [false, true, false]);
    assert_eq!(seen(2, &[1, 2, 0])?, [true, false, true]);
    Ok(())
}

fn draw_parameters_leave_the_vertex_buffers_as_they_were(rig: &Rig) -> Result<()> {
    let emulated = point("", "gl_Layer = 0; value = gl_BaseInstanceARB;");
    let emulated = rig.pipeline(&points(rig, &emulated, VALUE)?)?;
    let plain = points(
        rig,
        &point("layout(location = 0) in int given;", "value = given;"),
        VALUE,
    )?;
    let plain = rig.pipeline(&plain.with_vertex_buffer(VertexStep::Vertex, &[Format::R32Sint]))?;
    let target = layers(rig, 1)?;
    rig.in_render_pass(ColorTarget::load(&target), |pass| {
        pass.set_vertex_buffer(0, &rig.buffer("vertices", &[77])?)?;
        pass.set_pipeline(&emulated)?;
        pass.draw(0..1, 5..6)?;
        pass.set_pipeline(&plain)?;
        pass.draw(0..1, 0..1)
    })?;
    assert_eq!(target.read::<i32>()?, [77]);
    Ok(())
}

fn each_of_very_many_draws_has_its_own_base(rig: &Rig) -> Result<()> {
    const DRAWS: u32 = 5000;
    let count_right = "layout(binding = 0) buffer Counter { int count; };
        layout(location = 0) flat in int value;
        layout(location = 0) out int color;
        void main() { atomicAdd(count, value); color = 0; }";
    let vertex = point(
        "",
        "gl_Layer = 0; value = int(gl_BaseVertexARB == gl_VertexIndex);",
    );
    let (pipeline, count) = (
        rig.pipeline(&points(rig, &vertex, count_right)?)?,
        rig.buffer("count", &[0])?,
    );
    let group = rig.group_for(&pipeline.bind_group_layout(0)?, &[Resource::buffer(&count)])?;
    rig.in_render_pass(ColorTarget::load(&*layers(rig, 1)?), |pass| {
        pass.set_pipeline(&pipeline)?;
        pass.set_bind_group(0, &group, &[])?;
        (1..=DRAWS).try_for_each(|first| pass.draw(first..first + 1, 0..1))
    })?;
    assert_eq!(count.read::<u32>(..)?, [DRAWS]);
    Ok(())
}

fn a_pass_that_is_cut_keeps_its_bases_labels_and_depths(rig: &Rig) -> Result<()> {
    let limits = Limits {
        max_storage_binding_size: 1 << 20,
        ..Limits::DEFAULT
    };
    let rig = &rig.open(DeviceOptions {
        features: rig.features(),
        limits,
        ..Default::default()
    })?;
    // The last point is the nearest but for the first, whose depth must outlast each cut.
    let vertex = point(
        "",
        "value = 1000 * gl_BaseVertexARB + 100 * gl_BaseInstanceARB + gl_VertexIndex % 100;
        gl_Position.z = gl_VertexIndex == 3 ? 0.25 : 0.5;",
    );
    let geometry = "layout(points) in;
        layout(points, max_vertices = 128) out;
        layout(location = 0) flat in int given[];
        layout(location = 0) flat out int value;
        void main() {
            for (int layer = 0; layer < 2; layer++) {
                gl_Position = vec4(0, 0, layer == 0 ? gl_in[0].gl_Position.z : 0.5, 1);
                gl_Layer = layer;
                value = given[0];
                EmitVertex();
            }
        }";
    let mut desc = points(rig, &vertex, VALUE)?.with_depth_stencil(DepthStencilState::new(
        Format::Depth32Float,
        Compare::LessEqual,
    ));
    desc.geometry = Some((&rig.glsl(Stage::Geometry, geometry)?).into());
    let (pipeline, target) = (rig.pipeline(&desc)?, layers(rig, 2)?);
    let depth = rig.create_texture(
        "depth",
        TextureDesc {
            format: Format::Depth32Float,
            ..*target.desc()
        },
    )?;
    let targets = RenderPassDesc {
        depth_store: Store::Discard,
        ..RenderPassDesc::from(ColorTarget::load(&target))
            .with_depth_stencil(DepthStencilTarget::clear(&depth, 1.0))
    };
    rig.in_render_pass(targets, |pass| {
        pass.push_debug_group("closed");
        pass.pop_debug_group()?;
        pass.push_debug_group("outer");
        pass.push_debug_group("inner");
        pass.set_pipeline(&pipeline)?;
        pass.draw(3..400, 2..3)?;
        pass.pop_debug_group()
    })?;
    assert_eq!(
        (target.read::<i32>()?, depth.read::<f32>()?),
        (vec![3203, 3299], vec![0.0; 2])
    );
    Ok(())
}

/// What a fragment shader makes of `lookup` in `t`, whose derivatives are 8 by 1 `texels`.
fn shade(
    rig: &Rig,
    (sampler_type, texture): (&str, &Texture),
    sampler: SamplerDesc,
    lookup: &str,
) -> Result<f32> {
    let target = rig.texture("target", [2, 2], Format::R32Float)?;
    let fragment = format!(
        "layout(binding = 0) uniform {sampler_type} t;
        layout(location = 0) out float result;
        void main() {{ vec2 texels = gl_FragCoord.xy * vec2(8, 1) / 16.0; result = {lookup}; }}"
    );
    rig.cover(
        &target,
        &fragment,
        &[Resource::Texture(texture, &rig.sampler(sampler)?)],
    )?;
    Ok(target.read::<f32>()?[0])
}

fn the_level_that_a_shader_asks_for_follows_anisotropy(rig: &Rig) -> Result<()> {
    let texture = rig.create_texture(
        "levels",
        TextureDesc::d2(16, 16, RGBA8, TextureUsage::SAMPLED).with_all_levels(),
    )?;
    let level = |anisotropy| {
        let sampler = SamplerDesc {
            anisotropy,
            ..SamplerDesc::LINEAR
        };
        shade(
            rig,
            ("sampler2D", &texture),
            sampler,
            "textureQueryLod(t, texels).x",
        )
    };
    assert_near(
        &[level(1)?, level(2)?, level(16)?],
        &[3.0, 2.0, 0.0],
        0.1,
        "a footprint of 8 by 1 texels",
    );
    Ok(())
}

fn a_comparison_by_gradients_is_anisotropic(rig: &Rig) -> Result<()> {
    // Only the two middle columns are far enough to pass.
    let row: [u16; 16] = std::array::from_fn(|x| if x == 7 || x == 8 { u16::MAX } else { 0 });
    let texture = rig.create_texture_with(
        "depths",
        TextureDesc::d2(16, 16, Format::Depth16Unorm, TextureUsage::SAMPLED),
        &[row; 16],
    )?;
    let lit = |anisotropy| {
        let sampler = SamplerDesc {
            anisotropy,
            ..SamplerDesc::LINEAR.with_compare(Compare::Less)
        };
        shade(
            rig,
            ("sampler2DShadow", &texture),
            sampler,
            "textureGrad(t, vec3(0.5), dFdx(texels), dFdy(texels))",
        )
    };
    assert_near(
        &[lit(1)?, lit(8)?],
        &[1.0, 0.25],
        0.01,
        "two of the eight columns in the footprint",
    );
    Ok(())
}
