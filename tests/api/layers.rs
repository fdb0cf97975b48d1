//! Render passes into several layers: by `gl_Layer`, and by multiview.

use isogfx::*;

use crate::support::*;

tests![
    a_clear_covers_every_layer_of_the_view,
    a_vertex_shader_picks_the_layer,
    a_geometry_shader_picks_the_layer[GEOMETRY],
    an_evaluation_shader_picks_the_layer[TESSELLATION],
each_layer_has_its_own_depth,
a_fragment_is_shaded_once_whatever_the_layers[OCCLUSION_QUERIES],
    multiview_draws_into_every_layer[MULTIVIEW],
    multiview_runs_geometry_shaders_for_each_view[MULTIVIEW, GEOMETRY],
    multiview_runs_tessellation_shaders_for_each_view[MULTIVIEW, TESSELLATION],
layers_that_do_not_fit_are_refused[MULTIVIEW],
];

/// Covers the layer that the instance numbers, at the depth in the push constants.
const BY_INSTANCE: &str = "#extension GL_ARB_shader_viewport_layer_array : require
    layout(push_constant) uniform Depth { float depth; };
    layout(location = 0) flat out uint value;
    void main() {
        gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0, depth, 1.0);
        gl_Layer = gl_InstanceIndex;
        value = 10 + gl_InstanceIndex + uint(depth * 100.0);
    }";

const VALUE: &str = "layout(location = 0) flat in uint value;
    layout(location = 0) out uint color;
    void main() { color = value; }";

fn array(rig: &Rig, layers: u32, format: Format) -> Result<Texture> {
    let desc = TextureDesc::new(
        Dimension::D2Array,
        [1, 1, layers],
        format,
        usages_of(format),
    );
    rig.create_texture("layers", desc)
}

fn draw<'a>(
    rig: &Rig,
    targets: impl Into<RenderPassDesc<'a>>,
    desc: RenderPipelineDesc,
    instances: u32,
) -> Result<()> {
    let pipeline = rig.pipeline(&desc.with_target(Format::R32Uint))?;
    rig.in_render_pass(targets, |pass| {
        pass.set_pipeline(&pipeline)?;
        pass.draw(0..3, 0..instances)
    })
}

fn a_clear_covers_every_layer_of_the_view(rig: &Rig) -> Result<()> {
    let target = array(rig, 4, Format::R32Uint)?;
    let middle = target.view(ViewDesc {
        layers: 1..3,
        ..target.view_desc().clone()
    })?;
    let seven = "layout(location = 0) out uint color; void main() { color = 7; }";
    draw(
        rig,
        ColorTarget::clear(&middle, [5.0; 4]),
        rig.shaders(COVER, seven)?,
        1,
    )?;
    // Without `gl_Layer`, a primitive goes to the view's first layer.
    assert_eq!(target.read::<u32>()?, [0, 7, 5, 0]);
    Ok(())
}

fn a_vertex_shader_picks_the_layer(rig: &Rig) -> Result<()> {
    let target = array(rig, 3, Format::R32Uint)?;
    // The last two instances name layers that are not there.
    draw(
        rig,
        ColorTarget::load(&target),
        rig.shaders(BY_INSTANCE, VALUE)?,
        5,
    )?;
    assert_eq!(target.read::<u32>()?, [10, 11, 12]);
    Ok(())
}

fn a_geometry_shader_picks_the_layer(rig: &Rig) -> Result<()> {
    let desc = TextureDesc::new(
        Dimension::Cube,
        [1, 1, 6],
        Format::R32Uint,
        usages_of(Format::R32Uint),
    );
    let cube = rig.create_texture("cube", desc)?;
    let faces = "layout(triangles, invocations = 5) in;
        layout(triangle_strip, max_vertices = 3) out;
        void main() {
            for (int corner = 0; corner < 3; corner++) {
                gl_Position = gl_in[corner].gl_Position;
                gl_Layer = 5 - gl_InvocationID;
                EmitVertex();
            }
        }";
    let layer = "layout(location = 0) out uint color; void main() { color = 20 + gl_Layer; }";
    let mut desc = rig.shaders(COVER, layer)?;
    desc.geometry = Some((&rig.glsl(Stage::Geometry, faces)?).into());
    draw(rig, ColorTarget::clear(&cube, [1.0; 4]), desc, 1)?;
    assert_eq!(cube.read::<u32>()?, [1, 21, 22, 23, 24, 25]);
    Ok(())
}

/// A pipeline whose patches cover the target. `control` sets `number` for a patch, and `evaluation`
/// sets `value` from that.
fn tessellated(
    rig: &Rig,
    extension: &str,
    control: &str,
    evaluation: &str,
) -> Result<RenderPipelineDesc> {
    let control = format!(
        "#extension {extension} : require
        layout(vertices = 1) out;
        layout(location = 0) patch out uint number;
        void main() {{
            gl_TessLevelOuter = float[](1, 1, 1, 1);
            gl_TessLevelInner = float[](1, 1);
            {control}
        }}"
    );
    let evaluation = format!(
        "#extension {extension} : require
        layout(triangles) in;
        layout(location = 0) patch in uint number;
        layout(location = 0) flat out uint value;
        void main() {{
            gl_Position = vec4(gl_TessCoord.xy * 4.0 - 1.0, 0.0, 1.0);
            {evaluation}
        }}"
    );
    let mut desc = rig.shaders("void main() {}", VALUE)?;
    desc.tessellation = Some([
        (&rig.glsl(Stage::TessellationControl, &control)?).into(),
        (&rig.glsl(Stage::TessellationEvaluation, &evaluation)?).into(),
    ]);
    Ok(desc.with_topology(Topology::PatchList(1)))
}

fn an_evaluation_shader_picks_the_layer(rig: &Rig) -> Result<()> {
    let target = array(rig, 4, Format::R32Uint)?;
    let desc = tessellated(
        rig,
        "GL_ARB_shader_viewport_layer_array",
        "number = gl_PrimitiveID;",
        "gl_Layer = 3 - int(number); value = 30 + number;",
    )?;
    draw(rig, ColorTarget::load(&target), desc, 1)?;
    assert_eq!(target.read::<u32>()?, [0, 32, 31, 30]);
    Ok(())
}

fn each_layer_has_its_own_depth(rig: &Rig) -> Result<()> {
    let (color, depth) = (
        array(rig, 2, Format::R32Uint)?,
        array(rig, 2, Format::Depth32Float)?,
    );
    let tests = DepthStencilState::new(depth.format(), Compare::Less);
    let desc = rig.shaders(BY_INSTANCE, VALUE)?.with_target(color.format());
    let pipeline = rig.pipeline(&desc.with_depth_stencil(tests))?;
    let targets = RenderPassDesc::new([ColorTarget::load(&color)])
        .with_depth_stencil(DepthStencilTarget::clear(&depth, 1.0));
    rig.in_render_pass(targets, |pass| {
        pass.set_pipeline(&pipeline)?;
        pass.set_push_constants(0, &[0.25_f32])?;
        pass.draw(0..3, 0..1)?;
        pass.set_push_constants(0, &[0.5_f32])?;
        pass.draw(0..3, 0..2)
    })?;
    assert_eq!(color.read::<u32>()?, [35, 61]);
    assert_eq!(depth.read::<f32>()?, [0.25, 0.5]);
    Ok(())
}

fn a_fragment_is_shaded_once_whatever_the_layers(rig: &Rig) -> Result<()> {
    let (target, count) = (
        array(rig, 3, Format::R32Uint)?,
        rig.buffer("count", &[0_u32])?,
    );
    let counting = "layout(binding = 0) buffer Counter { uint count; };
        layout(location = 0) out uint color;
        void main() { color = 1; atomicAdd(count, 1); }";
    let pipeline = rig.pipeline(
        &rig.shaders(BY_INSTANCE, counting)?
            .with_target(target.format()),
    )?;
    let group = rig.group_for(&pipeline.bind_group_layout(0)?, &[Resource::buffer(&count)])?;
    let queries = rig.create_query_set("queries", QueryKind::Occlusion, 3)?;
    let targets = RenderPassDesc {
        occlusion_queries: Some(&queries),
        ..ColorTarget::load(&target).into()
    };
    rig.in_render_pass(targets, |pass| {
        pass.set_pipeline(&pipeline)?;
        pass.set_bind_group(0, &group, &[])?;
        for (query, layer) in [(0, 0), (1, 2), (2, 3)] {
            pass.begin_occlusion_query(query)?;
            pass.draw(0..3, layer..layer + 1)?;
            pass.end_occlusion_query()?;
        }
        Ok(())
    })?;
    assert_eq!(target.read::<u32>()?, [1, 0, 1]);
    assert_eq!(count.read::<u32>(..)?, [2]);
    assert_eq!(queries.read()?, [1, 1, 0]);
    Ok(())
}

fn multiview_draws_into_every_layer(rig: &Rig) -> Result<()> {
    let vertex = "#extension GL_EXT_multiview : require
        layout(location = 0) flat out uint value;
        void main() {
            gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0, 0.0, 1.0);
            value = 100 + 10 * gl_ViewIndex;
        }";
    let fragment = "#extension GL_EXT_multiview : require
        layout(location = 0) flat in uint value;
        layout(location = 0) out uint color;
        void main() { color = value + gl_ViewIndex; }";
    let pipeline = rig.pipeline(&rig.shaders(vertex, fragment)?.with_target(Format::R32Uint))?;
    let bundle = rig.create_render_bundle("cover", pipeline.target_formats(), |draws| {
        draws.set_pipeline(&pipeline)?;
        draws.draw(0..3, 0..1)
    })?;
    // One pipeline and one bundle serve every number of views, and ordinary passes.
    for (views, multiview) in [(1, true), (2, true), (2, false), (MAX_VIEWS, true)] {
        let target = array(rig, views, Format::R32Uint)?;
        let targets = RenderPassDesc {
            multiview,
            ..ColorTarget::load(&target).into()
        };
        rig.in_render_pass(targets, |pass| pass.run_bundle(&bundle))?;
        let drawn = |view| {
            if multiview || view == 0 {
                100 + 11 * view
            } else {
                0
            }
        };
        assert_eq!(
            target.read::<u32>()?,
            (0..views).map(drawn).collect::<Vec<_>>()
        );
    }
    Ok(())
}

fn multiview_runs_geometry_shaders_for_each_view(rig: &Rig) -> Result<()> {
    let geometry = "#extension GL_EXT_multiview : require
        layout(triangles) in;
        layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) flat out uint value;
        void main() {
            for (int corner = 0; corner < 3; corner++) {
                gl_Position = gl_in[corner].gl_Position;
                value = 40 + gl_ViewIndex;
                EmitVertex();
            }
        }";
    let target = array(rig, 2, Format::R32Uint)?;
    let mut desc = rig.shaders(COVER, VALUE)?;
    desc.geometry = Some((&rig.glsl(Stage::Geometry, geometry)?).into());
    draw(
        rig,
        RenderPassDesc::new([ColorTarget::load(&target)]).with_multiview(),
        desc,
        1,
    )?;
    assert_eq!(target.read::<u32>()?, [40, 41]);
    Ok(())
}

fn multiview_runs_tessellation_shaders_for_each_view(rig: &Rig) -> Result<()> {
    let target = array(rig, 3, Format::R32Uint)?;
    let desc = tessellated(
        rig,
        "GL_EXT_multiview",
        "number = 100 + 10 * gl_ViewIndex;",
        "value = number + gl_ViewIndex;",
    )?;
    let views = RenderPassDesc::new([ColorTarget::load(&target)]).with_multiview();
    draw(rig, views, desc, 1)?;
    assert_eq!(target.read::<u32>()?, [100, 111, 122]);
    Ok(())
}

fn layers_that_do_not_fit_are_refused(rig: &Rig) -> Result<()> {
    let views = |target| RenderPassDesc::new([ColorTarget::load(target)]).with_multiview();
    let (two, many) = (
        array(rig, 2, Format::R32Uint)?,
        array(rig, MAX_VIEWS + 1, Format::R32Uint)?,
    );
    let both = RenderPassDesc::new([ColorTarget::load(&two), ColorTarget::load(&many)]);
    breaks!(
        rig.in_render_pass(both, |_| Ok(())),
        TargetLayers,
        "9 layers",
        "must have 2"
    );
    breaks!(
        rig.in_render_pass(views(&many), |_| Ok(())),
        ViewCount,
        "9 layers"
    );
    breaks!(
        draw(rig, views(&two), rig.shaders(BY_INSTANCE, VALUE)?, 1),
        LayerInMultiview,
        "gl_Layer"
    );
    let viewports = BY_INSTANCE.replace("gl_Layer", "gl_ViewportIndex");
    breaks!(
        draw(
            rig,
            ColorTarget::load(&two),
            rig.shaders(&viewports, VALUE)?,
            1
        ),
        ViewportIndex,
        "gl_ViewportIndex"
    );

    let plain = rig.open(DeviceOptions::default())?;
    let target = array(&plain, 2, Format::R32Uint)?;
    refused!(
        plain.in_render_pass(views(&target), |_| Ok(())),
        MissingFeature,
        "multiview"
    );
    Ok(())
}
