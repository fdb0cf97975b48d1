//! What render passes draw into.

use isogfx::*;

use crate::support::*;

tests![
    targets_are_loaded_or_cleared,
    several_targets_get_their_own_outputs,
    samples_are_resolved,
    the_sample_mask_and_alpha_thin_the_coverage,
    levels_layers_and_slices_are_drawn_into,
    the_next_pass_samples_what_one_drew,
    targets_are_checked,
    a_pipeline_must_match_the_targets,
];

fn multisampled(rig: &Rig, format: Format) -> Result<Texture> {
    rig.create_texture(
        "samples",
        TextureDesc::d2(8, 8, format, TextureUsage::RENDER_TARGET).with_samples(4),
    )
}

fn targets_are_loaded_or_cleared(rig: &Rig) -> Result<()> {
    let (color, tests) = (
        rig.texture("color", [2, 1], Format::R8Unorm)?,
        rig.texture("tests", [2, 1], Format::Depth32FloatStencil8)?,
    );
    color.write(&[1_u8, 2])?;
    tests.level(0).aspect(Aspect::Stencil).write(&[3_u8, 4])?;
    let depth_alone = DepthStencilTarget {
        clear_depth: Some(0.5),
        ..DepthStencilTarget::load(&tests)
    };
    rig.in_render_pass(
        RenderPassDesc::new([ColorTarget::load(&color)]).with_depth_stencil(depth_alone),
        |_| Ok(()),
    )?;
    assert_eq!(
        (
            color.read::<u8>()?,
            tests.level(0).aspect(Aspect::Stencil).read::<u8>()?
        ),
        (vec![1, 2], vec![3, 4])
    );
    let stencil_alone = DepthStencilTarget {
        clear_stencil: Some(5),
        ..DepthStencilTarget::load(&tests)
    };
    rig.in_render_pass(
        RenderPassDesc::new([ColorTarget::clear(&color, [2.0; 4])])
            .with_depth_stencil(stencil_alone),
        |_| Ok(()),
    )?;
    assert_eq!(
        (
            color.read::<u8>()?,
            tests.level(0).aspect(Aspect::Depth).read::<f32>()?
        ),
        (vec![255; 2], vec![0.5; 2])
    );
    Ok(())
}

fn several_targets_get_their_own_outputs(rig: &Rig) -> Result<()> {
    let fragment = "layout(location = 0) out float first;
        layout(location = 1) out vec4 dropped;
        layout(location = 2) out ivec2 third;
        void main() { first = 2.5; dropped = vec4(1); third = ivec2(-3, 4); }";
    let formats = [Format::R32Float, Format::Rg16Sint, Format::R8Uint];
    let [first, third, unwritten] =
        formats.map(|format| rig.texture("target", [1, 1], format).unwrap());
    let mut desc = rig.shaders(COVER, fragment)?;
    desc.state.targets = vec![
        Some(formats[0].into()),
        None,
        Some(formats[1].into()),
        Some(formats[2].into()),
    ];
    let mut targets = RenderPassDesc::new(
        [&first, &first, &third, &unwritten].map(|view| ColorTarget::clear(view, [7.0; 4])),
    );
    targets.colors[1] = None;
    rig.in_render_pass(targets, |pass| {
        pass.set_pipeline(&rig.pipeline(&desc)?)?;
        pass.draw(0..3, 0..1)
    })?;
    assert_eq!(
        (
            first.read::<f32>()?,
            third.read::<i16>()?,
            unwritten.read::<u8>()?
        ),
        (vec![2.5], vec![-3, 4], vec![7])
    );
    Ok(())
}

/// Paints into four samples, and gives the first pixels' resolved red, in samples.
fn coverage(
    rig: &Rig,
    multisample: MultisampleState,
    right: f32,
    color: [f32; 4],
) -> Result<Vec<u8>> {
    let (samples, resolved) = (
        multisampled(rig, RGBA8)?,
        rig.texture("resolved", [8, 8], RGBA8)?,
    );
    let mut desc = rig.painter()?.with_target(RGBA8);
    desc.state.multisample = MultisampleState {
        samples: 4,
        ..multisample
    };
    let (pipeline, shape) = (rig.pipeline(&desc)?, rectangle([0.0; 2], [right, 8.0], 0.0));
    rig.in_render_pass(ColorTarget::clear(&samples, BLACK), |pass| {
        rig.paint(pass, &pipeline, &shape, color)
    })?;
    rig.in_render_pass(ColorTarget::load(&samples).resolve_into(&resolved), |_| {
        Ok(())
    })?;
    Ok(resolved.read::<[u8; 4]>()?[..3]
        .iter()
        .map(|pixel| (f32::from(pixel[0]) / 63.75).round() as u8)
        .collect())
}

fn samples_are_resolved(rig: &Rig) -> Result<()> {
    for (right, covered) in [(1.25, 1), (1.5, 2), (1.75, 3)] {
        assert_eq!(
            coverage(rig, MultisampleState::default(), right, WHITE)?,
            [4, covered, 0]
        );
    }
    Ok(())
}

fn the_sample_mask_and_alpha_thin_the_coverage(rig: &Rig) -> Result<()> {
    assert_eq!(
        coverage(
            rig,
            MultisampleState {
                mask: 0b1011,
                ..Default::default()
            },
            1.5,
            WHITE
        )?,
        [3, 1, 0]
    );
    let by_alpha = MultisampleState {
        alpha_to_coverage: true,
        ..Default::default()
    };
    for (alpha, covered) in [(0.0, 0), (0.5, 2), (1.0, 4)] {
        assert_eq!(
            coverage(rig, by_alpha, 2.0, [1.0, 1.0, 1.0, alpha])?,
            [covered, covered, 0]
        );
    }
    Ok(())
}

fn levels_layers_and_slices_are_drawn_into(rig: &Rig) -> Result<()> {
    let make = |dimension, size| {
        rig.create_texture(
            "target",
            TextureDesc::new(dimension, size, Format::R8Uint, TextureUsage::all()).with_levels(2),
        )
    };
    let (cube, volume) = (
        make(Dimension::Cube, [2, 2, 6])?,
        make(Dimension::D3, [2, 2, 6])?,
    );
    rig.cover(
        &cube.layer_view(1, 4)?,
        "layout(location = 0) out uint id; void main() { id = 9u; }",
        &[],
    )?;
    rig.in_render_pass(
        ColorTarget {
            slice: Some(1),
            ..ColorTarget::clear(&volume.level_view(1)?, [8.0; 4])
        },
        |_| Ok(()),
    )?;
    assert_eq!(
        (cube.level(1).read::<u8>()?, cube.read::<u8>()?),
        (vec![0, 0, 0, 0, 9, 0], vec![0; 24])
    );
    assert_eq!(
        (volume.level(1).read::<u8>()?, volume.read::<u8>()?),
        (vec![0, 8, 0], vec![0; 24])
    );
    Ok(())
}

fn the_next_pass_samples_what_one_drew(rig: &Rig) -> Result<()> {
    let fragment = "layout(binding = 0) uniform sampler2D before;
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        void main() { color = texture(before, vec2(1.0 - uv.x, uv.y)) * 2.0 + floor(gl_FragCoord.x); }";
    let textures = [
        rig.texture("ping", [2, 1], Format::R32Float)?,
        rig.texture("pong", [2, 1], Format::R32Float)?,
    ];
    let (pipeline, sampler) = (
        rig.pipeline(&rig.shaders(COVER, fragment)?.with_target(Format::R32Float))?,
        rig.sampler(SamplerDesc::NEAREST)?,
    );
    let mut frame = rig.begin_frame()?;
    for turn in 0..4 {
        let mut pass = frame.render_pass("turn", ColorTarget::load(&textures[1 - turn % 2]))?;
        pass.set_pipeline(&pipeline)?;
        pass.set_bind_group(
            0,
            &rig.group_of(
                BindingKind::Texture,
                Resource::Texture(&textures[turn % 2], &sampler),
            )?,
            &[],
        )?;
        pass.draw(0..3, 0..1)?;
    }
    frame.end()?;
    // (0, 1), then (2, 1), then (2, 5).
    assert_eq!(textures[0].read::<f32>()?, [10.0, 5.0]);
    Ok(())
}

fn targets_are_checked(rig: &Rig) -> Result<()> {
    let begin = |desc: RenderPassDesc<'_>| rig.in_render_pass(desc, |_| Ok(()));
    let (color, small) = (
        rig.texture("color", [8, 8], RGBA8)?,
        rig.texture("small", [4, 8], RGBA8)?,
    );
    let (depth, ids) = (
        rig.texture("depth", [8, 8], Format::Depth16Unorm)?,
        rig.texture("ids", [8, 8], Format::R8Uint)?,
    );
    let sampled = rig.create_texture(
        "sampled",
        TextureDesc::d2(8, 8, RGBA8, TextureUsage::SAMPLED).with_levels(2),
    )?;
    let mips = rig.create_texture(
        "mips",
        TextureDesc::d2(8, 8, RGBA8, TextureUsage::all()).with_levels(2),
    )?;
    let load = ColorTarget::load;
    breaks!(begin(RenderPassDesc::default()), TargetCount, "no target");
    refused!(
        begin(load(&sampled).into()),
        MissingUsage,
        "sampled",
        "render-target"
    );
    breaks!(
        begin(load(&mips).into()),
        TargetLevels,
        "mips",
        "layer_view"
    );
    breaks!(
        begin(load(&depth).into()),
        TargetFormat,
        "colour target",
        "depth16unorm"
    );
    breaks!(
        begin(DepthStencilTarget::load(&color).into()),
        TargetFormat,
        "rgba8unorm"
    );
    breaks!(
        begin(DepthStencilTarget::clear(&depth, 1.5).into()),
        ClearValue,
        "1.5"
    );
    breaks!(
        begin(ColorTarget::clear(&ids, [256.0; 4]).into()),
        ClearValue,
        "256",
        "r8uint"
    );
    breaks!(
        begin(RenderPassDesc::new([load(&color), load(&small)])),
        TargetSize,
        "small",
        "4x8",
        "8x8"
    );
    breaks!(
        begin(RenderPassDesc::new([load(&color), load(&color)])),
        TargetRepeated,
        "two of its targets"
    );
    breaks!(
        begin(load(&color).resolve_into(&small).into()),
        ResolveSamples,
        "nothing to resolve"
    );
    let (samples, integer_samples) = (
        multisampled(rig, RGBA8)?,
        multisampled(rig, Format::R8Uint)?,
    );
    breaks!(
        begin(load(&samples).resolve_into(&ids).into()),
        ResolveFormat,
        "rgba8unorm, not r8uint"
    );
    refused!(
        begin(load(&integer_samples).resolve_into(&ids).into()),
        FormatNotCapable,
        "resolve"
    );
    breaks!(
        begin(RenderPassDesc::new([load(&samples), load(&color)])),
        TargetSize,
        "with 4 samples"
    );
    Ok(())
}

fn a_pipeline_must_match_the_targets(rig: &Rig) -> Result<()> {
    let desc = rig.painter()?;
    let depth = DepthStencilState::new(Format::Depth16Unorm, Compare::Less);
    rig.picture(|pass| {
        for (desc, fact) in [
            (desc.clone().with_target(Format::Bgra8Unorm), "[bgra8unorm]"),
            (
                desc.clone().with_target(RGBA8).with_samples(4),
                "samples: 4",
            ),
            (
                desc.clone().with_target(RGBA8).with_depth_stencil(depth),
                "depth16unorm",
            ),
        ] {
            breaks!(
                pass.set_pipeline(&rig.pipeline(&desc)?),
                TargetMismatch,
                "render pipeline",
                "[rgba8unorm]",
                fact
            );
        }
        Ok(())
    })
    .map(drop)
}
