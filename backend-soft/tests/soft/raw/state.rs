//! Fixed-function state.

use isogfx_api::backend::{ExtraCommand, LogicOp, ResolveMode, StencilValues};
use isogfx_api::{
    Blend, BlendComponent, BlendFactor, Compare, DepthStencilState, StencilFace, StencilOp,
    StencilState, Topology, VertexBufferLayout, VertexStep, Viewport,
};

use super::*;

#[test]
fn a_negative_viewport_turns_the_picture_and_its_faces_over() {
    let vertex = COVER.replace(
        "void main() {",
        "layout(location = 0) out float y; void main() { y = (gl_VertexIndex >> 1) * 4.0;",
    );
    let fragment = "layout(location = 0) in float y;
        layout(location = 0) out float result;
        void main() { result = gl_FrontFacing ? y : -y; }";
    let (raw, desc) = (
        &mut Raw::new(),
        pipeline(&vertex, fragment, Format::R32Float),
    );
    for (y, height, expected) in [
        (1.0, 2.0, [0.0, -0.5, -1.5, 0.0]),
        (3.0, -2.0, [0.0, 1.5, 0.5, 0.0]),
    ] {
        let viewport = Command::SetViewport(Viewport::new(0.0, y, 1.0, height));
        assert_eq!(
            raw.picture::<f32>([1, 4], &desc, &[viewport, TRIANGLE]),
            expected
        );
    }
}

#[test]
fn culling_both_faces_spares_lines_and_discarding_spares_nothing() {
    let vertex = "void main() { gl_Position = vec4(vec2[](vec2(-2, 0), vec2(2, 0), vec2(0, 9))[gl_VertexIndex] - vec2(0, 0.1), 0, 1); }";
    let (raw, mut desc) = (&mut Raw::new(), pipeline(vertex, SEVEN, Format::R32Uint));
    for (topology, cull_both, discard, expected) in [
        (Topology::TriangleList, false, false, 7),
        (Topology::TriangleList, true, false, 0),
        (Topology::LineList, true, false, 7),
        (Topology::LineList, false, true, 0),
    ] {
        (
            desc.state.primitive.topology,
            desc.extra.cull_both,
            desc.extra.discard,
        ) = (topology, cull_both, discard);
        assert_eq!(raw.picture::<u32>([1, 1], &desc, &[TRIANGLE]), [expected]);
    }
}

#[test]
fn lines_have_a_width() {
    let vertex = "void main() { gl_Position = vec4(gl_VertexIndex * 2 - 1, 0, 0, 1); }";
    let mut desc = pipeline(vertex, SEVEN, Format::R32Uint);
    desc.state.primitive.topology = Topology::LineList;
    let commands = [Command::Extra(ExtraCommand::SetLineWidth(3.0)), draw(0..2)];
    assert_eq!(
        Raw::new().picture::<u32>([1, 5], &desc, &commands),
        [0, 7, 7, 7, 0]
    );
}

/// Whether a line leaves the diamond of a pixel: it comes within half a pixel of the centre, and ends farther away.
fn leaves_diamond([start, end]: [[f32; 2]; 2], pixel: [u32; 2]) -> bool {
    let distance = |share: f32| -> f32 {
        let along = |axis: usize| {
            start[axis] + share * (end[axis] - start[axis]) - pixel[axis] as f32 - 0.5
        };
        along(0).abs() + along(1).abs()
    };
    distance(1.0) >= 0.5 && (0..2000).any(|step| distance(step as f32 / 2000.0) < 0.5)
}

#[test]
fn bresenham_lines_cover_the_whole_pixels_whose_diamonds_they_leave() {
    let vertex = "layout(location = 0) in vec2 pixels; void main() { gl_Position = vec4(pixels / 4.0 - 1.0, 0, 1); }";
    let (raw, mut desc) = (&mut Raw::new(), pipeline(vertex, SEVEN, Format::R32Uint));
    desc.state.vertex_buffers = vec![VertexBufferLayout::packed(
        VertexStep::Vertex,
        0,
        &[Format::Rg32Float],
    )];
    (desc.state.primitive.topology, desc.extra.bresenham_lines) = (Topology::LineList, true);
    // At centres, past them within a diamond and before them, and outside every diamond.
    // No line passes through a corner of a diamond, where rounding decides.
    let points = [
        [0.5, 0.5],
        [7.5, 0.5],
        [7.625, 5.375],
        [1.375, 6.6875],
        [3.875, 3.125],
        [3.75, 3.5625],
    ];
    for (start, end) in points
        .iter()
        .flat_map(|&start| points.map(|end| (start, end)))
    {
        let commands = [
            Command::SetVertexBuffer {
                slot: 0,
                range: raw.range(bytemuck::cast_slice(&[start, end]), 0),
            },
            draw(0..2),
        ];
        let expected =
            (0..64).map(|at| 7 * u32::from(leaves_diamond([start, end], [at % 8, at / 8])));
        let expected: Vec<_> = expected.collect();
        desc.state.multisample.samples = 1;
        assert_eq!(
            raw.picture::<u32>([8, 8], &desc, &commands),
            expected,
            "{start:?} to {end:?}"
        );

        desc.state.multisample.samples = 4;
        let [samples, resolved] =
            [4, 1].map(|count| raw.image(flat([8, 8], Format::R32Uint).with_samples(count)));
        raw.draw(raw.pass(&samples), &desc, &commands);
        for mode in [ResolveMode::Min, ResolveMode::Max] {
            let (from, to) = (samples.whole(), resolved.whole());
            raw.run_extra(ExtraStep::Resolve { from, to, mode });
            assert_eq!(
                raw.read::<u32>(&resolved.whole()),
                expected,
                "{start:?} to {end:?}"
            );
        }
    }
}

#[test]
fn each_face_has_its_own_stencil_values_and_a_discarded_fragment_writes_none() {
    let fragment = "layout(location = 0) out uint result;
        void main() { if (gl_FragCoord.y > 1.0) discard; result = 7; }";
    let (raw, mut desc) = (&mut Raw::new(), pipeline(COVER, fragment, Format::R32Uint));
    let face = StencilFace {
        compare: Compare::Equal,
        pass: StencilOp::Replace,
        ..StencilFace::IGNORE
    };
    desc.state.depth_stencil = Some(DepthStencilState {
        stencil: StencilState {
            write_mask: 0,
            ..StencilState::both(face)
        },
        ..DepthStencilState::read_only(Format::Stencil8, Compare::Always)
    });
    let values =
        [(0xa5, 0x0f, 0xf0), (0x1c, 0xf0, 0x0f)].map(|(reference, read_mask, write_mask)| {
            StencilValues {
                reference,
                read_mask,
                write_mask,
            }
        });
    let (target, stencil) = (
        raw.image(flat([2, 2], Format::R32Uint)),
        raw.filled(flat([2, 2], Format::Stencil8), &[0x15u8; 4]),
    );
    let pass = RenderPass {
        depth_stencil: raw.tested(&stencil, None),
        ..raw.pass(&target)
    };
    let commands = [
        Command::Extra(ExtraCommand::SetStencil(values)),
        Command::SetViewport(Viewport::new(0.0, 2.0, 1.0, -2.0)),
        TRIANGLE,
        Command::SetViewport(Viewport::new(1.0, 0.0, 1.0, 2.0)),
        TRIANGLE,
    ];
    raw.draw(pass, &desc, &commands);
    assert_eq!(raw.read::<u8>(&stencil.whole()), [0xa5, 0x1c, 0x15, 0x15]);
}

/// The depths that commands leave in a row that starts with `depths`.
fn depths_after(extra: ExtraState, depths: [f32; 3], commands: &[Command]) -> Vec<f32> {
    let (raw, mut desc) = (&mut Raw::new(), pipeline(COVER, SEVEN, Format::R32Uint));
    desc.state.depth_stencil = Some(DepthStencilState::new(
        Format::Depth32Float,
        Compare::Always,
    ));
    desc.extra = extra;
    let depth = raw.filled(flat([3, 1], Format::Depth32Float), &depths);
    let pass = RenderPass {
        depth_stencil: raw.tested(&depth, None),
        ..raw.pass(&raw.image(flat([3, 1], Format::R32Uint)))
    };
    raw.draw(pass, &desc, commands);
    raw.read(&depth.whole())
}

#[test]
fn a_command_sets_a_bias_which_may_leave_the_viewport() {
    // At a depth of 1/4 a step is 2^-25.
    let bias = ExtraCommand::SetDepthBias {
        constant: 3.0 * (1 << 22) as f32,
        slope_scale: 0.0,
        clamp: 0.0,
    };
    let viewport = Viewport {
        max_depth: 0.5,
        ..Viewport::new(0.0, 0.0, 3.0, 1.0)
    };
    let commands = [
        Command::Extra(bias),
        Command::SetViewport(viewport),
        TRIANGLE,
    ];
    for (depth_leaves_viewport, expected) in [(false, 0.5), (true, 0.625)] {
        let extra = ExtraState {
            depth_leaves_viewport,
            ..ExtraState::default()
        };
        assert_eq!(depths_after(extra, [0.0; 3], &commands), [expected; 3]);
    }
}

#[test]
fn depth_bounds_test_what_is_stored() {
    let commands = [
        Command::Extra(ExtraCommand::SetDepthBounds([0.2, 0.7])),
        TRIANGLE,
    ];
    assert_eq!(
        depths_after(ExtraState::default(), [0.1, 0.7, 0.8], &commands),
        [0.1, 0.5, 0.8]
    );
}

#[test]
fn every_logic_operation_follows_its_formula() {
    use LogicOp::*;
    let fragment = "layout(location = 0) out uint result; void main() { result = 0x3c; }";
    let (raw, mut desc) = (&mut Raw::new(), pipeline(COVER, fragment, Format::R8Uint));
    let (s, d) = (0x3cu8, 0x5au8);
    for (op, expected) in [
        (Clear, 0),
        (And, s & d),
        (AndReverse, s & !d),
        (Copy, s),
        (AndInverted, !s & d),
        (NoOp, d),
        (Xor, s ^ d),
        (Or, s | d),
        (Nor, !(s | d)),
        (Equivalent, !(s ^ d)),
        (Invert, !d),
        (OrReverse, s | !d),
        (CopyInverted, !s),
        (OrInverted, !s | d),
        (Nand, !(s & d)),
        (Set, 0xff),
    ] {
        desc.extra.logic_op = Some(op);
        let target = raw.filled(flat([1, 1], Format::R8Uint), &[d]);
        raw.draw(raw.pass(&target), &desc, &[TRIANGLE]);
        assert_eq!(raw.read::<u8>(&target.whole()), [expected], "{op:?}");
    }
}

#[test]
fn one_factor_takes_the_constants_alpha_and_alpha_becomes_one() {
    let fragment = "layout(location = 0) out vec4 result; void main() { result = vec4(8); }";
    let (raw, mut desc) = (
        &mut Raw::new(),
        pipeline(COVER, fragment, Format::Rgba32Float),
    );
    let equation = BlendComponent::add(BlendFactor::Constant, BlendFactor::OneMinusConstant);
    desc.state.targets[0].as_mut().unwrap().blend = Some(Blend::both(equation));
    (desc.extra.constant_alpha[0], desc.extra.alpha_to_one) = ([false, true], true);
    let target = raw.filled(flat([1, 1], Format::Rgba32Float), &[100f32; 4]);
    let commands = [Command::SetBlendConstant([0.0, 0.5, 1.0, 0.25]), TRIANGLE];
    raw.draw(raw.pass(&target), &desc, &commands);
    assert_eq!(
        raw.read::<[f32; 4]>(&target.whole()),
        [[75.0, 79.0, 83.0, 75.25]]
    );
}

#[test]
fn sample_shading_takes_every_input_at_the_sample() {
    let vertex = COVER.replace(
        "void main() {",
        "layout(location = 0) out float x; void main() { x = (gl_VertexIndex & 1) * 2.0;",
    );
    let fragment = "layout(location = 0) in float x;
        layout(location = 0) out vec2 result;
        void main() { result = vec2(x, -gl_FragCoord.y); }";
    let (raw, mut desc) = (
        &mut Raw::new(),
        pipeline(&vertex, fragment, Format::Rg32Float),
    );
    desc.state.multisample.samples = 4;
    let texel = flat([1, 1], Format::Rg32Float);
    let (samples, highest) = (raw.image(texel.with_samples(4)), raw.image(texel));
    for (sample_shading, expected) in [(false, [0.5, -0.5]), (true, [0.875, -0.125])] {
        desc.extra.sample_shading = sample_shading;
        raw.draw(raw.pass(&samples), &desc, &[TRIANGLE]);
        raw.run_extra(ExtraStep::Resolve {
            from: samples.whole(),
            to: highest.whole(),
            mode: ResolveMode::Max,
        });
        assert_eq!(raw.read::<[f32; 2]>(&highest.whole()), [expected]);
    }
}

#[test]
fn packed_formats_start_at_the_highest_bit() {
    let fragment =
        "layout(location = 0) out vec4 result; void main() { result = vec4(1, 0, 0.2, 1); }";
    let raw = &mut Raw::new();
    for (format, expected) in [
        (Format::R5g6b5Unorm, 31 << 11 | 6),
        (Format::B5g6r5Unorm, 6 << 11 | 31),
        (Format::A1r5g5b5Unorm, 1 << 15 | 31 << 10 | 6),
        (Format::A1b5g5r5Unorm, 1 << 15 | 6 << 10 | 31),
        (Format::R5g5b5a1Unorm, 31 << 11 | 6 << 1 | 1),
        (Format::B4g4r4a4Unorm, 0x30ff),
        (Format::A4r4g4b4Unorm, 0xff03),
    ] {
        let desc = pipeline(COVER, fragment, format);
        assert_eq!(
            raw.picture::<u16>([1, 1], &desc, &[TRIANGLE]),
            [expected],
            "{format}"
        );
    }
}

#[test]
fn one_minus_a_negative_colour_is_a_factor_above_one() {
    let fragment = "layout(location = 0) out vec4 result; void main() { result = vec4(-1); }";
    let (raw, mut desc) = (&mut Raw::new(), pipeline(COVER, fragment, Format::R8Snorm));
    let equation = BlendComponent::add(BlendFactor::Zero, BlendFactor::OneMinusSrc);
    desc.state.targets[0].as_mut().unwrap().blend = Some(Blend::both(equation));
    let target = raw.filled(flat([1, 1], Format::R8Snorm), &[30i8]);
    raw.draw(raw.pass(&target), &desc, &[TRIANGLE]);
    assert_eq!(raw.read::<i8>(&target.whole()), [60]);
}
