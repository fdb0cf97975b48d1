//! Rules that no other topic's tests break.

use isogfx::*;

use crate::support::*;

tests![
    rules_of_textures,
    rules_of_targets,
    rules_of_query_sets_and_layouts[OCCLUSION_QUERIES, BINDING_ARRAYS],
    rules_of_pipelines[TESSELLATION],
];

fn rules_of_textures(rig: &Rig) -> Result<()> {
    let usage = TextureUsage::RENDER_TARGET | TextureUsage::COPY_SRC;
    let smooth = TextureDesc::d2(2, 2, RGBA8, usage).with_samples(4);
    breaks!(
        rig.create_texture("smooth", smooth.with_levels(2)),
        MultisampledShape,
        "one level"
    );
    let (smooth, plain) = (
        rig.create_texture("smooth", smooth)?,
        rig.texture("plain", [2, 2], RGBA8)?,
    );
    breaks!(smooth.read::<u8>(), MultisampledBytes, "resolve");
    breaks!(
        rig.encoder().copy_texture(&smooth, &plain),
        CopySamples,
        "4 samples into 1"
    );
    breaks!(
        plain.view(ViewDesc {
            levels: 0..0,
            ..plain.view_desc().clone()
        }),
        EmptyView,
        "plain"
    );
    let depth = rig.texture("depth", [2, 2], Format::Depth16Unorm)?;
    breaks!(
        rig.encoder().generate_mipmaps(&depth),
        MipmapFormat,
        "depth"
    );
    Ok(())
}

fn rules_of_targets(rig: &Rig) -> Result<()> {
    let (flat, mut encoder) = (rig.texture("flat", [1, 1], RGBA8)?, rig.encoder());
    let sliced = ColorTarget {
        slice: Some(0),
        ..ColorTarget::load(&flat)
    };
    breaks!(encoder.render_pass("pass", sliced), TargetSlice, "flat");
    let both = rig.texture("both", [1, 1], Format::Depth24PlusStencil8)?;
    let stencil = both.aspect_view(Aspect::Stencil)?;
    breaks!(
        encoder.render_pass("pass", DepthStencilTarget::load(&stencil)),
        TargetAspects,
        "both"
    );
    Ok(())
}

fn rules_of_query_sets_and_layouts(rig: &Rig) -> Result<()> {
    breaks!(
        rig.create_query_set("none", QueryKind::Occlusion, 0),
        QueryCount,
        "1 to 4096"
    );
    let queries = rig.create_query_set("queries", QueryKind::Occlusion, 1)?;
    breaks!(
        rig.encoder().write_timestamp(&queries, 0),
        QueryKind,
        "Timestamp"
    );
    breaks!(
        rig.layout(&[LayoutEntry::new(0, BindingKind::Sampler).array(0)]),
        BindingArray,
        "array of 0"
    );
    Ok(())
}

fn rules_of_pipelines(rig: &Rig) -> Result<()> {
    let changed = |change: &dyn Fn(&mut RenderPipelineDesc)| {
        let mut desc = rig.painter()?.with_target(RGBA8);
        change(&mut desc);
        rig.pipeline(&desc)
    };
    breaks!(
        changed(&|desc| desc.state.multisample.alpha_to_coverage = true),
        AlphaToCoverage,
        "4 samples"
    );
    let mut tests = DepthStencilState::new(Format::Depth32Float, Compare::Less);
    tests.bias.clamp = f32::NAN;
    breaks!(
        changed(&|desc| desc.state.depth_stencil = Some(tests)),
        DepthBias,
        "finite"
    );

    let stage = |stage, modes| {
        rig.glsl(stage, &format!("{modes} void main() {{}}"))
            .map(|shader| ShaderStage::from(&shader))
    };
    let control = stage(Stage::TessellationControl, "layout(vertices = 3) out;")?;
    let evaluation = stage(Stage::TessellationEvaluation, "layout(triangles) in;")?;
    let large_patches = changed(&|desc| {
        desc.tessellation = Some([control.clone(), evaluation.clone()]);
        desc.state.primitive.topology = Topology::PatchList(33);
    });
    breaks!(large_patches, PatchSize, "33");
    Ok(())
}
