//! Blending, and the depth and stencil tests.

use isogfx::{BlendFactor as Factor, *};

use crate::support::*;

tests![
    every_blend_factor_weighs_either_colour,
    every_blend_operation_joins_the_colours,
    the_second_source_feeds_its_factors[DUAL_SOURCE_BLENDING],
    srgb_targets_blend_in_linear_light,
    the_write_mask_keeps_channels,
    every_depth_compare_decides,
    every_stencil_compare_decides,
    every_stencil_operation_runs_at_each_outcome,
    stencil_masks_and_faces_are_separate,
    depth_bias_adds_steps_and_slope_up_to_its_clamp,
];

const NEW: [f32; 4] = [0.9, 0.5, 0.1, 0.7];
const STORED: [f32; 4] = [0.2, 0.4, 0.8, 0.6];
const CONSTANT: [f32; 4] = [0.15, 0.35, 0.55, 0.95];

/// Draws `NEW` over `STORED`.
fn blend(rig: &Rig, desc: &RenderPipelineDesc, state: ColorTargetState) -> Result<Texture> {
    let (target, pipeline) = (
        rig.texture("target", [1, 1], state.format)?,
        rig.pipeline(&desc.clone().with_target(state))?,
    );
    rig.in_render_pass(ColorTarget::clear(&target, STORED.map(f64::from)), |pass| {
        pass.set_blend_constant(CONSTANT);
        rig.paint(pass, &pipeline, &everything(0.0), NEW)
    })?;
    Ok(target)
}

/// Checks an equation on a float target and on an 8-bit one, which take different paths.
fn check(
    rig: &Rig,
    desc: &RenderPipelineDesc,
    equation: Blend,
    expected: impl Fn(usize) -> f32,
) -> Result<()> {
    let (expected, state) = ([0, 1, 2, 3].map(expected), |format: Format| {
        ColorTargetState {
            blend: Some(equation),
            ..format.into()
        }
    });
    assert_near(
        &blend(rig, desc, state(Format::Rgba32Float))?.read::<f32>()?,
        &expected,
        1e-3,
        equation,
    );
    let constant = |factor| matches!(factor, Factor::Constant | Factor::OneMinusConstant);
    let uses_constant = constant(equation.color.src) || constant(equation.color.dst);
    if uses_constant && rig.info().driver.contains("llvmpipe Mesa 26") {
        eprintln!(
            "SKIPPED on 8 bits, where lavapipe 26 rotates the constant's channels: {:?}",
            equation.color
        );
        return Ok(());
    }
    let bytes = blend(rig, desc, state(RGBA8))?.read::<[u8; 4]>()?[0].map(f32::from);
    assert_near(
        &bytes,
        &expected.map(|value| value.clamp(0.0, 1.0) * 255.0),
        1.5,
        equation,
    );
    Ok(())
}

fn check_factors(
    rig: &Rig,
    desc: &RenderPipelineDesc,
    factors: &[(Factor, [f32; 4])],
) -> Result<()> {
    for (index, &(src, src_weights)) in factors.iter().enumerate() {
        let (dst, dst_weights) = factors[(index + 1) % factors.len()];
        let equation = Blend::both(BlendComponent::add(src, dst));
        check(rig, desc, equation, |channel| {
            NEW[channel] * src_weights[channel] + STORED[channel] * dst_weights[channel]
        })?;
    }
    Ok(())
}

fn inverse(color: [f32; 4]) -> [f32; 4] {
    color.map(|value| 1.0 - value)
}

fn every_blend_factor_weighs_either_colour(rig: &Rig) -> Result<()> {
    let factors = [
        (Factor::One, [1.0; 4]),
        (Factor::Zero, [0.0; 4]),
        (Factor::SrcAlphaSaturated, [0.4, 0.4, 0.4, 1.0]),
        (Factor::Src, NEW),
        (Factor::OneMinusSrc, inverse(NEW)),
        (Factor::SrcAlpha, [0.7; 4]),
        (Factor::OneMinusSrcAlpha, [0.3; 4]),
        (Factor::Dst, STORED),
        (Factor::OneMinusDst, inverse(STORED)),
        (Factor::DstAlpha, [0.6; 4]),
        (Factor::OneMinusDstAlpha, [0.4; 4]),
        (Factor::Constant, CONSTANT),
        (Factor::OneMinusConstant, inverse(CONSTANT)),
    ];
    check_factors(rig, &rig.painter()?, &factors)
}

fn every_blend_operation_joins_the_colours(rig: &Rig) -> Result<()> {
    let join = |op, new: f32, stored: f32| match op {
        BlendOp::Add => 0.7 * new + stored,
        BlendOp::Subtract => 0.7 * new - stored,
        BlendOp::ReverseSubtract => stored - 0.7 * new,
        BlendOp::Min => new.min(stored),
        BlendOp::Max => new.max(stored),
    };
    let ops = [
        BlendOp::Add,
        BlendOp::Subtract,
        BlendOp::ReverseSubtract,
        BlendOp::Min,
        BlendOp::Max,
        BlendOp::Add,
    ];
    for pair in ops.windows(2) {
        let [color, alpha] = [pair[0], pair[1]].map(|op| BlendComponent {
            src: Factor::SrcAlpha,
            dst: Factor::One,
            op,
        });
        check(rig, &rig.painter()?, Blend { color, alpha }, |channel| {
            join(pair[channel / 3], NEW[channel], STORED[channel])
        })?;
    }
    Ok(())
}

fn the_second_source_feeds_its_factors(rig: &Rig) -> Result<()> {
    let fragment = "layout(push_constant) uniform Paint { vec4 paint; };
        layout(location = 0, index = 0) out vec4 color;
        layout(location = 0, index = 1) out vec4 second;
        void main() { color = paint; second = vec4(0.1, 0.3, 0.5, 0.25); }";
    let desc = RenderPipelineDesc {
        fragment: Some((&rig.glsl(Stage::Fragment, fragment)?).into()),
        ..rig.painter()?
    };
    let second = [0.1, 0.3, 0.5, 0.25];
    let factors = [
        (Factor::Src1, second),
        (Factor::OneMinusSrc1, inverse(second)),
        (Factor::Src1Alpha, [0.25; 4]),
        (Factor::OneMinusSrc1Alpha, [0.75; 4]),
    ];
    check_factors(rig, &desc, &factors)?;
    breaks!(
        check_factors(rig, &rig.painter()?, &factors),
        DualSource,
        "second output"
    );
    Ok(())
}

fn srgb_targets_blend_in_linear_light(rig: &Rig) -> Result<()> {
    let state = ColorTargetState {
        blend: Some(Blend::ALPHA),
        ..Format::Rgba8UnormSrgb.into()
    };
    let encode = |channel: usize| {
        255.0 * (1.055 * (0.7 * NEW[channel] + 0.3 * STORED[channel]).powf(1.0 / 2.4) - 0.055)
    };
    let bytes = blend(rig, &rig.painter()?, state)?.read::<[u8; 4]>()?[0].map(f32::from);
    assert_near(
        &bytes,
        &[encode(0), encode(1), encode(2), 255.0 * 0.88],
        1.5,
        state,
    );
    Ok(())
}

fn the_write_mask_keeps_channels(rig: &Rig) -> Result<()> {
    let state = ColorTargetState {
        write_mask: ColorMask::RED | ColorMask::ALPHA,
        ..Format::Bgra8Unorm.into()
    };
    let bytes = blend(rig, &rig.painter()?, state)?.read::<[u8; 4]>()?[0].map(f32::from);
    assert_near(&bytes, &[204.0, 102.0, 229.5, 178.5], 0.5, state);
    Ok(())
}

const BOTH: Format = Format::Depth32FloatStencil8;

/// What a pass leaves in the first pixels of the first row.
struct Left {
    drawn: Vec<bool>,
    depths: Vec<f32>,
    stencils: Vec<u8>,
}

/// Draws into a depth of 0.5 and this stencil value: one pixel for each depth and reference.
fn test(rig: &Rig, state: DepthStencilState, stencil: u8, draws: &[(f32, u8)]) -> Result<Left> {
    let (color, tests) = (
        rig.texture("color", [8, 8], RGBA8)?,
        rig.texture("tests", [8, 8], state.format)?,
    );
    let pipeline = rig.pipeline(&rig.painter()?.with_target(RGBA8).with_depth_stencil(state))?;
    let start = DepthStencilTarget {
        clear_stencil: Some(stencil),
        ..DepthStencilTarget::clear(&tests, 0.5)
    };
    rig.in_render_pass(
        RenderPassDesc::new([ColorTarget::clear(&color, BLACK)]).with_depth_stencil(start),
        |pass| {
            (0_u8..)
                .map(f32::from)
                .zip(draws)
                .try_for_each(|(x, &(depth, reference))| {
                    pass.set_stencil_reference(reference);
                    rig.paint(
                        pass,
                        &pipeline,
                        &rectangle([x, 0.0], [x + 1.0, 1.0], depth),
                        WHITE,
                    )
                })
        },
    )?;
    Ok(Left {
        drawn: color.read::<u32>()?[..draws.len()]
            .iter()
            .map(|&pixel| pixel != 0)
            .collect(),
        depths: tests.level(0).aspect(Aspect::Depth).read()?[..draws.len()].to_vec(),
        stencils: tests.level(0).aspect(Aspect::Stencil).read()?[..draws.len()].to_vec(),
    })
}

fn every_depth_compare_decides(rig: &Rig) -> Result<()> {
    let draws = [(0.25, 0), (0.5, 0), (0.75, 0)];
    for compare in COMPARES {
        let left = test(rig, DepthStencilState::new(BOTH, compare), 0, &draws)?;
        assert_eq!(left.drawn, outcomes(compare), "{compare:?}");
        assert_eq!(
            left.depths,
            [0, 1, 2].map(|x| if left.drawn[x] { draws[x].0 } else { 0.5 }),
            "{compare:?}"
        );
    }
    let left = test(
        rig,
        DepthStencilState {
            depth_write: false,
            ..DepthStencilState::new(BOTH, Compare::Less)
        },
        0,
        &draws,
    )?;
    assert_eq!(
        (left.drawn, left.depths),
        (vec![true, false, false], vec![0.5; 3])
    );
    Ok(())
}

fn with_stencil(stencil: StencilState) -> DepthStencilState {
    DepthStencilState {
        stencil,
        ..DepthStencilState::new(BOTH, Compare::Less)
    }
}

fn every_stencil_compare_decides(rig: &Rig) -> Result<()> {
    for compare in COMPARES {
        let state = with_stencil(StencilState::both(StencilFace {
            compare,
            ..StencilFace::IGNORE
        }));
        assert_eq!(
            test(rig, state, 130, &[(0.0, 5), (0.0, 130), (0.0, 200)])?.drawn,
            outcomes(compare),
            "{compare:?}"
        );
    }
    Ok(())
}

fn every_stencil_operation_runs_at_each_outcome(rig: &Rig) -> Result<()> {
    let change = |op, stored: u8, reference| match op {
        StencilOp::Keep => stored,
        StencilOp::Zero => 0,
        StencilOp::Replace => reference,
        StencilOp::Invert => !stored,
        StencilOp::IncrementClamp => stored.saturating_add(1),
        StencilOp::DecrementClamp => stored.saturating_sub(1),
        StencilOp::IncrementWrap => stored.wrapping_add(1),
        StencilOp::DecrementWrap => stored.wrapping_sub(1),
    };
    use StencilOp::*;
    let ops = [
        Keep,
        Zero,
        Replace,
        Invert,
        IncrementClamp,
        DecrementClamp,
        IncrementWrap,
        DecrementWrap,
    ];
    for index in 0..8 {
        let [fail, depth_fail, pass] = [0, 1, 2].map(|next| ops[(index + next) % 8]);
        let state = with_stencil(StencilState::both(StencilFace {
            compare: Compare::NotEqual,
            fail,
            depth_fail,
            pass,
        }));
        for stored in [0, 255] {
            let left = test(rig, state, stored, &[(0.0, stored), (1.0, 7), (0.0, 9)])?;
            assert_eq!(
                left.stencils,
                [
                    change(fail, stored, stored),
                    change(depth_fail, stored, 7),
                    change(pass, stored, 9)
                ],
                "{state:?}"
            );
        }
    }
    Ok(())
}

fn stencil_masks_and_faces_are_separate(rig: &Rig) -> Result<()> {
    // The rectangles wind clockwise, so they are back faces.
    let back = StencilFace {
        compare: Compare::Equal,
        pass: StencilOp::Replace,
        ..StencilFace::IGNORE
    };
    let front = StencilFace {
        compare: Compare::Never,
        fail: StencilOp::Zero,
        ..StencilFace::IGNORE
    };
    let state = with_stencil(StencilState {
        front,
        back,
        read_mask: 0x0f,
        write_mask: 0x30,
    });
    let left = test(rig, state, 0x55, &[(0.0, 0xa5), (0.0, 0x54)])?;
    assert_eq!(
        (left.drawn, left.stencils),
        (vec![true, false], vec![0x65, 0x55])
    );
    Ok(())
}

fn depth_bias_adds_steps_and_slope_up_to_its_clamp(rig: &Rig) -> Result<()> {
    // Depth rises by 1/16 from each column to the next, so it is 9/32 in the middle of the first.
    let slope = [[0.0, 0.0, 0.25], [8.0, 0.0, 0.75], [0.0, 8.0, 0.25]];
    for (bias, added) in [
        (
            DepthBias {
                constant: 100,
                ..Default::default()
            },
            100.0,
        ),
        (
            DepthBias {
                slope_scale: 2.0,
                ..Default::default()
            },
            8192.0,
        ),
        (
            DepthBias {
                constant: 0,
                slope_scale: -2.0,
                clamp: -1.0 / 64.0,
            },
            -1024.0,
        ),
    ] {
        let (format, desc) = (
            Format::Depth16Unorm,
            RenderPipelineDesc {
                fragment: None,
                ..rig.painter()?
            },
        );
        let state = DepthStencilState {
            bias,
            ..DepthStencilState::new(format, Compare::Always)
        };
        let (target, pipeline) = (
            rig.texture("depth", [8, 8], format)?,
            rig.pipeline(&desc.with_depth_stencil(state))?,
        );
        rig.in_render_pass(DepthStencilTarget::clear(&target, 1.0), |pass| {
            rig.paint(pass, &pipeline, &slope, WHITE)
        })?;
        // Vulkan lets a step of a normalized format be up to twice its last place.
        let margin = 2.0 + bias.constant as f32;
        let stored = f32::from(target.read::<u16>()?[0]) - 18432.0;
        assert!(
            (added - 2.0..=added + margin).contains(&stored),
            "{bias:?} added {stored}"
        );
    }
    Ok(())
}
