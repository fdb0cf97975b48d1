//! Shaders and render pipelines.

use isogfx::*;

use crate::support::*;

tests![
    a_shader_error_marks_its_line,
    stages_must_fit_together,
    vertex_attributes_are_checked,
    targets_and_outputs_are_checked,
    each_stage_has_its_own_constants,
    settings_that_could_do_nothing_are_refused,
    includes_and_defines_reach_the_shader,
];

fn a_shader_error_marks_its_line(rig: &Rig) -> Result<()> {
    let text = "#version 450\nvoid main() {\n    int x = missing;\n}";
    refused!(
        rig.create_glsl("broken.comp", Stage::Compute, text),
        Shader,
        "broken.comp:3",
        "int x = missing;"
    );
    let vertex = ComputePipelineDesc::new(&rig.glsl(Stage::Vertex, COVER)?);
    refused!(
        rig.create_compute_pipeline("compute", &vertex),
        Shader,
        "no compute entry point"
    );
    Ok(())
}

fn stages_must_fit_together(rig: &Rig) -> Result<()> {
    let fragment = "layout(location = 3) in vec4 tint; layout(location = 0) out vec4 color; void main() { color = tint; }";
    refused!(
        rig.pipeline(&rig.shaders(COVER, fragment)?.with_target(RGBA8)),
        Shader,
        "`tint`",
        "location 3"
    );
    let with = |topology| rig.pipeline(&rig.painter()?.with_target(RGBA8).with_topology(topology));
    breaks!(with(Topology::PatchList(3)), PatchTopology, "tessellation");
    refused!(
        with(Topology::LineListAdjacency),
        MissingFeature,
        "geometry"
    );
    Ok(())
}

fn vertex_attributes_are_checked(rig: &Rig) -> Result<()> {
    let with = |stride, attributes: &[(u32, Format, u32)]| {
        let mut desc = rig.painter()?.with_target(RGBA8);
        let attributes = attributes
            .iter()
            .map(|&(location, format, offset)| VertexAttribute {
                location,
                format,
                offset,
            });
        desc.state.vertex_buffers = vec![VertexBufferLayout {
            stride,
            step: VertexStep::Vertex,
            attributes: attributes.collect(),
        }];
        rig.pipeline(&desc)
    };
    let floats = Format::Rgb32Float;
    breaks!(
        with(12, &[(1, floats, 0)]),
        AttributeMissing,
        "`position`",
        "location 0"
    );
    breaks!(
        with(12, &[(0, Format::Rgb32Uint, 0)]),
        AttributeType,
        "`position`",
        "floats, not rgb32uint"
    );
    refused!(with(14, &[(0, floats, 0)]), Misaligned, "stride", "14");
    refused!(
        with(16, &[(0, floats, 2)]),
        Misaligned,
        "offset of attribute 0"
    );
    breaks!(
        with(12, &[(0, floats, 4)]),
        AttributeExtent,
        "byte 16",
        "stride of 12"
    );
    breaks!(
        with(12, &[(0, floats, 0), (0, floats, 0)]),
        AttributeRepeated,
        "two attributes"
    );
    refused!(
        with(12, &[(0, Format::Rgba8UnormSrgb, 0)]),
        FormatNotCapable,
        "vertex"
    );
    with(0, &[(0, Format::Rg8Snorm, 6), (9, floats, 0)]).map(drop)
}

fn targets_and_outputs_are_checked(rig: &Rig) -> Result<()> {
    let with = |target: ColorTargetState| rig.pipeline(&rig.painter()?.with_target(target));
    breaks!(rig.pipeline(&rig.painter()?), TargetCount, "no target");
    breaks!(
        with(Format::R32Uint.into()),
        OutputType,
        "`color`",
        "floats, not r32uint"
    );
    refused!(
        with(Format::Rgb9e5Ufloat.into()),
        FormatNotCapable,
        "render"
    );
    refused!(
        rig.pipeline(
            &rig.painter()?
                .with_target(Format::Rgba32Float)
                .with_samples(4)
        ),
        FormatNotCapable,
        "multisample"
    );
    let blended = ColorTargetState {
        blend: Some(Blend::ADD),
        ..Format::R8Uint.into()
    };
    refused!(
        rig.pipeline(&rig.painter()?.with_target(RGBA8).with_target(blended)),
        FormatNotCapable,
        "target 1",
        "blend"
    );
    Ok(())
}

fn each_stage_has_its_own_constants(rig: &Rig) -> Result<()> {
    let constant = "layout(constant_id = 0) const float k = 0.0;";
    let mut desc = rig.shaders(
        &format!("{constant} {}", COVER.replace("0.0, 1.0", "k, 1.0")),
        &format!("{constant} layout(location = 0) out vec2 color; void main() {{ color = vec2(gl_FragCoord.z, k); }}"),
    )?;
    desc.vertex.constants.set(0, 0.25);
    desc.fragment = desc.fragment.map(|stage| stage.with_constant(0, 8.0));
    let target = rig.texture("target", [1, 1], Format::Rg32Float)?;
    rig.in_render_pass(ColorTarget::load(&target), |pass| {
        pass.set_pipeline(&rig.pipeline(&desc.with_target(Format::Rg32Float))?)?;
        pass.draw(0..3, 0..1)
    })?;
    assert_eq!(target.read::<f32>()?, [0.25, 8.0]);
    Ok(())
}

fn includes_and_defines_reach_the_shader(rig: &Rig) -> Result<()> {
    let text = "#version 450\n#extension GL_GOOGLE_include_directive : require\n#include \"counter.glsl\"\nvoid main() { count = VALUE; }";
    let block = "layout(binding = 0) buffer Counter { uint count; };\n";
    let source = ShaderSource::glsl(Stage::Compute, text)
        .define("VALUE", 42)
        .include_resolver(|request| {
            Ok(Include {
                name: request.path.into(),
                text: block.into(),
            })
        });
    let counter = rig.buffer("counter", &[0_u32])?;
    let pipeline = rig.create_compute_pipeline(
        "included",
        &ComputePipelineDesc::new(&rig.create_shader(&source)?),
    )?;
    rig.run(&pipeline, &[Resource::buffer(&counter)])?;
    assert_eq!(counter.read::<u32>(..)?, [42]);
    Ok(())
}

fn settings_that_could_do_nothing_are_refused(rig: &Rig) -> Result<()> {
    let painter = rig.painter()?.with_target(RGBA8);
    let testing = |tests| rig.pipeline(&painter.clone().with_depth_stencil(tests));
    breaks!(
        testing(DepthStencilState::new(Format::Stencil8, Compare::Less)),
        TestedAspect,
        "depth",
        "stencil8"
    );
    let stencil = StencilState::both(StencilFace {
        compare: Compare::Equal,
        ..StencilFace::IGNORE
    });
    let depth_alone = DepthStencilState::new(Format::Depth32Float, Compare::Less);
    breaks!(
        testing(DepthStencilState {
            stencil,
            ..depth_alone
        }),
        TestedAspect,
        "stencil",
        "depth32float"
    );

    let fragment = "layout(constant_id = 3) const float red = 0.0;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(red); }";
    let mut desc = rig.shaders(COVER, fragment)?.with_target(RGBA8);
    // An id may be that of another stage.
    desc.vertex.constants.set(3, 1.0);
    rig.pipeline(&desc)?;
    desc.vertex.constants.set(4, 1.0);
    breaks!(rig.pipeline(&desc), UnknownConstant, "4");
    Ok(())
}
