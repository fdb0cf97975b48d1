//! What a pass leaves in its targets: discarded and read-only ones, and reversed depth.

use isogfx::*;

use crate::support::*;

tests![
    a_discarded_color_reads_as_zero,
    a_discarded_target_is_still_resolved,
    depth_and_stencil_are_discarded_apart,
    read_only_depth_is_tested_and_sampled,
    one_aspect_is_sampled_while_the_other_is_written,
    what_would_change_a_read_only_aspect_is_refused,
    a_viewports_depths_may_be_reversed,
    reversed_depths_are_clamped_and_tested_early[DEPTH_CLAMP],
];

const BOTH: Format = Format::Depth32FloatStencil8;

const REPLACE: StencilState = StencilState::both(StencilFace {
    pass: StencilOp::Replace,
    ..StencilFace::IGNORE
});

fn aspects(texture: &Texture) -> Result<(f32, u8)> {
    let aspect = |aspect| texture.level(0).aspect(aspect);
    Ok((
        aspect(Aspect::Depth).read()?[0],
        aspect(Aspect::Stencil).read()?[0],
    ))
}

fn start(texture: &Texture, depth: f32, stencil: u8) -> DepthStencilTarget<'_> {
    DepthStencilTarget {
        clear_stencil: Some(stencil),
        ..DepthStencilTarget::clear(texture, depth)
    }
}

fn a_discarded_color_reads_as_zero(rig: &Rig) -> Result<()> {
    let (kept, lost) = (
        rig.texture("kept", [8, 8], RGBA8)?,
        rig.texture("lost", [8, 8], RGBA8)?,
    );
    lost.write(&[9_u8; 256])?;
    let pipeline = rig.pipeline(&rig.painter()?.with_target(RGBA8).with_target(RGBA8))?;
    let targets = RenderPassDesc::new([
        ColorTarget::load(&lost).discarded(),
        ColorTarget::clear(&kept, [1.0; 4]),
    ]);
    rig.in_render_pass(targets, |pass| {
        rig.paint(pass, &pipeline, &everything(0.0), WHITE)
    })?;
    let fetched = rig.evaluate(
        "layout(binding = 0) uniform sampler2D lost;",
        &[Resource::Texture(
            &lost,
            &rig.sampler(SamplerDesc::NEAREST)?,
        )],
        &["texelFetch(lost, ivec2(3), 0)"],
    )?;
    assert_eq!(fetched, [[0.0; 4]]);
    assert_eq!(lost.read::<u8>()?, [0; 256]);
    assert_eq!(kept.read::<u8>()?, [255; 256]);
    Ok(())
}

fn a_discarded_target_is_still_resolved(rig: &Rig) -> Result<()> {
    let desc = TextureDesc::d2(8, 8, RGBA8, TextureUsage::RENDER_TARGET).with_samples(4);
    let (samples, resolved) = (
        rig.create_texture("samples", desc)?,
        rig.texture("resolved", [8, 8], RGBA8)?,
    );
    let pipeline = rig.pipeline(&rig.painter()?.with_target(RGBA8).with_samples(4))?;
    let target = ColorTarget::load(&samples).resolve_into(&resolved);
    rig.in_render_pass(target.discarded(), |pass| {
        rig.paint(pass, &pipeline, &everything(0.0), WHITE)
    })?;
    assert_eq!(resolved.read::<u8>()?, [255; 256]);
    rig.in_render_pass(target, |_| Ok(()))?;
    assert_eq!(resolved.read::<u8>()?, [0; 256]);
    Ok(())
}

fn depth_and_stencil_are_discarded_apart(rig: &Rig) -> Result<()> {
    use Store::{Discard, Keep};
    let tests = rig.texture("tests", [8, 8], BOTH)?;
    for (depth_store, stencil_store, left) in [
        (Discard, Keep, (0.0, 7)),
        (Keep, Discard, (0.5, 0)),
        (Discard, Discard, (0.0, 0)),
    ] {
        let targets = RenderPassDesc {
            depth_store,
            stencil_store,
            ..start(&tests, 0.5, 7).into()
        };
        rig.in_render_pass(targets, |_| Ok(()))?;
        assert_eq!(aspects(&tests)?, left);
    }
    Ok(())
}

/// Draws at the depth 0.5 what the fragment shader fetches from `sampled`, under these tests.
fn draw_fetched(
    rig: &Rig,
    targets: RenderPassDesc<'_>,
    sampled: &TextureView,
    tests: DepthStencilState,
) -> Result<Vec<f32>> {
    let prefix = if sampled.format().info().depth {
        ""
    } else {
        "u"
    };
    let fragment = format!(
        "layout(binding = 0) uniform {prefix}sampler2D tests;
        layout(location = 0) out float color;
        void main() {{ color = float(texelFetch(tests, ivec2(gl_FragCoord.xy), 0).r); }}"
    );
    let color = rig.texture("color", [8, 8], Format::R32Float)?;
    let mut desc = rig
        .painter()?
        .with_target(color.format())
        .with_depth_stencil(tests);
    desc.fragment = Some((&rig.glsl(Stage::Fragment, &fragment)?).into());
    let (pipeline, sampler) = (rig.pipeline(&desc)?, rig.sampler(SamplerDesc::NEAREST)?);
    let group = rig.group_for(
        &pipeline.bind_group_layout(0)?,
        &[Resource::Texture(sampled, &sampler)],
    )?;
    let colors = RenderPassDesc::new([ColorTarget::clear(&color, [-1.0; 4])]).colors;
    rig.in_render_pass(RenderPassDesc { colors, ..targets }, |pass| {
        pass.set_bind_group(0, &group, &[])?;
        pass.set_stencil_reference(3);
        rig.paint(pass, &pipeline, &everything(0.5), WHITE)
    })?;
    color.read()
}

fn read_only_depth_is_tested_and_sampled(rig: &Rig) -> Result<()> {
    for format in [Format::Depth32Float, BOTH] {
        let depth = rig.texture("depth", [8, 8], format)?;
        let mut near = rig
            .painter()?
            .with_depth_stencil(DepthStencilState::new(format, Compare::Always));
        near.fragment = None;
        rig.in_render_pass(DepthStencilTarget::clear(&depth, 0.75), |pass| {
            rig.paint(
                pass,
                &rig.pipeline(&near)?,
                &rectangle([0.0; 2], [2.0, 8.0], 0.25),
                WHITE,
            )
        })?;
        let targets = RenderPassDesc::from(DepthStencilTarget::load(&depth))
            .with_depth_stencil_store(Store::ReadOnly);
        let drawn = draw_fetched(
            rig,
            targets,
            &depth,
            DepthStencilState::read_only(format, Compare::Less),
        )?;
        assert_eq!(drawn[..4], [-1.0, -1.0, 0.75, 0.75], "{format}");
        assert_eq!(
            depth.level(0).aspect(Aspect::Depth).read::<f32>()?[..4],
            [0.25, 0.25, 0.75, 0.75]
        );
    }
    Ok(())
}

fn one_aspect_is_sampled_while_the_other_is_written(rig: &Rig) -> Result<()> {
    let tests = rig.texture("tests", [8, 8], BOTH)?;
    rig.in_render_pass(start(&tests, 0.75, 7), |_| Ok(()))?;
    let load = || RenderPassDesc::from(DepthStencilTarget::load(&tests));
    let (depth, stencil) = (
        tests.aspect_view(Aspect::Depth)?,
        tests.aspect_view(Aspect::Stencil)?,
    );

    let marks = DepthStencilState {
        stencil: REPLACE,
        ..DepthStencilState::read_only(BOTH, Compare::Less)
    };
    let targets = RenderPassDesc {
        depth_store: Store::ReadOnly,
        ..load()
    };
    refused!(
        draw_fetched(rig, targets.clone(), &stencil, marks),
        TargetIsBound,
        "tests"
    );
    assert_eq!(draw_fetched(rig, targets, &depth, marks)?, [0.75; 64]);
    assert_eq!(aspects(&tests)?, (0.75, 3));

    let nearer = DepthStencilState::new(BOTH, Compare::Less);
    let targets = RenderPassDesc {
        stencil_store: Store::ReadOnly,
        ..load()
    };
    refused!(
        draw_fetched(rig, targets.clone(), &depth, nearer),
        TargetIsBound,
        "tests"
    );
    assert_eq!(draw_fetched(rig, targets, &stencil, nearer)?, [3.0; 64]);
    assert_eq!(aspects(&tests)?, (0.5, 3));
    Ok(())
}

fn what_would_change_a_read_only_aspect_is_refused(rig: &Rig) -> Result<()> {
    let tests = rig.texture("tests", [8, 8], BOTH)?;
    let read_only = |target| {
        RenderPassDesc::default()
            .with_depth_stencil(target)
            .with_depth_stencil_store(Store::ReadOnly)
    };
    breaks!(
        rig.in_render_pass(read_only(start(&tests, 0.5, 0)), |_| Ok(())),
        ReadOnlyAspect,
        "read-only"
    );
    let pipeline = |tests| {
        rig.pipeline(&RenderPipelineDesc {
            fragment: None,
            ..rig.painter()?.with_depth_stencil(tests)
        })
    };
    let harmless = DepthStencilState::read_only(BOTH, Compare::Less);
    let masked = StencilState {
        write_mask: 0,
        ..REPLACE
    };
    rig.in_render_pass(read_only(DepthStencilTarget::load(&tests)), |pass| {
        for (tests, aspect) in [
            (DepthStencilState::new(BOTH, Compare::Less), "writes depth"),
            (
                DepthStencilState {
                    stencil: REPLACE,
                    ..harmless
                },
                "writes stencil",
            ),
        ] {
            let writer = pipeline(tests)?;
            let bundle = rig.create_render_bundle("writer", writer.target_formats(), |draws| {
                draws.set_pipeline(&writer)
            })?;
            breaks!(pass.set_pipeline(&writer), ReadOnlyAspect, aspect);
            breaks!(pass.run_bundle(&bundle), ReadOnlyAspect, aspect);
        }
        pass.set_stencil_reference(3);
        rig.paint(
            pass,
            &pipeline(DepthStencilState {
                stencil: masked,
                ..harmless
            })?,
            &everything(0.0),
            WHITE,
        )
    })?;
    assert_eq!(aspects(&tests)?, (0.0, 0));
    Ok(())
}

fn a_viewports_depths_may_be_reversed(rig: &Rig) -> Result<()> {
    let (color, depth) = (
        rig.texture("color", [8, 8], Format::R32Float)?,
        rig.texture("depth", [8, 8], Format::Depth32Float)?,
    );
    let viewport = Viewport {
        min_depth: 0.75,
        max_depth: 0.25,
        ..Viewport::new(0.0, 0.0, 8.0, 8.0)
    };
    // A written depth is clamped between the two, whichever is the greater.
    for (statement, stored) in [
        ("", 0.625),
        ("gl_FragDepth = 0.5;", 0.5),
        ("gl_FragDepth = 0.0;", 0.25),
    ] {
        let fragment = format!(
            "layout(location = 0) out float color; void main() {{ color = gl_FragCoord.z; {statement} }}"
        );
        let tests = DepthStencilState::new(depth.format(), Compare::Greater);
        let mut desc = rig
            .painter()?
            .with_target(color.format())
            .with_depth_stencil(tests);
        desc.fragment = Some((&rig.glsl(Stage::Fragment, &fragment)?).into());
        let targets = RenderPassDesc::new([ColorTarget::clear(&color, BLACK)])
            .with_depth_stencil(DepthStencilTarget::clear(&depth, 0.0));
        rig.in_render_pass(targets, |pass| {
            pass.set_viewport(viewport)?;
            rig.paint(pass, &rig.pipeline(&desc)?, &everything(0.25), WHITE)
        })?;
        assert_near(&color.read()?, &[0.625; 64], 1e-6, statement);
        assert_near(&depth.read()?, &[stored; 64], 1e-6, statement);
    }
    Ok(())
}

fn reversed_depths_are_clamped_and_tested_early(rig: &Rig) -> Result<()> {
    let (color, depth) = (
        rig.texture("color", [8, 8], Format::R32Float)?,
        rig.texture("depth", [8, 8], Format::Depth32Float)?,
    );
    let viewport = Viewport {
        min_depth: 0.75,
        max_depth: 0.25,
        ..Viewport::new(0.0, 0.0, 8.0, 8.0)
    };
    let fragment = "layout(early_fragment_tests) in;
        layout(location = 0) out float color;
        void main() { color = 1.0; }";
    // The target starts at 0.5, and the greater depth wins. Without the clamp, z is clipped to 0 to 1.
    for (z, depth_clamp, stored) in [
        (-3.0, true, 0.75),
        (-3.0, false, 0.5),
        (0.25, false, 0.625),
        (0.75, true, 0.5),
        (4.0, true, 0.5),
    ] {
        let mut desc = rig
            .painter()?
            .with_target(color.format())
            .with_depth_stencil(DepthStencilState::new(depth.format(), Compare::Greater))
            .with_primitive(PrimitiveState {
                depth_clamp,
                ..Default::default()
            });
        desc.fragment = Some((&rig.glsl(Stage::Fragment, fragment)?).into());
        let targets = RenderPassDesc::new([ColorTarget::clear(&color, BLACK)])
            .with_depth_stencil(DepthStencilTarget::clear(&depth, 0.5));
        rig.in_render_pass(targets, |pass| {
            pass.set_viewport(viewport)?;
            pass.set_pipeline(&rig.pipeline(&desc)?)?;
            pass.set_vertex_buffer(0, &rig.buffer("vertices", &everything(z))?)?;
            pass.draw(0..6, 0..1)
        })?;
        assert_near(&color.read()?, &[f32::from(stored > 0.5); 64], 0.0, z);
        assert_near(&depth.read()?, &[stored; 64], 1e-6, z);
    }
    Ok(())
}
