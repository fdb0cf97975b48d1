//! Render areas, targets that differ from their pass or their pipeline, and counts of samples.

use isogfx_api::{Compare, DepthStencilState, QueryKind, Rect, SamplerDesc};

use super::*;

/// Row by row, `inside` within a rectangle and `outside` around it.
fn framed<T: Copy>([width, height]: [u32; 2], rect: Rect, inside: T, outside: T) -> Vec<T> {
    let (columns, rows) = (rect.x..rect.x + rect.width, rect.y..rect.y + rect.height);
    let is_inside = |at: u32| columns.contains(&(at % width)) && rows.contains(&(at / width));
    (0..width * height)
        .map(|at| if is_inside(at) { inside } else { outside })
        .collect()
}

#[test]
fn a_pass_keeps_to_its_area_in_targets_of_any_size() {
    // It has whole tiles, and parts of others on every side.
    const AREA: Rect = Rect {
        x: 61,
        y: 3,
        width: 70,
        height: 127,
    };
    let fragment = "layout(location = 0) out uint first;
        layout(location = 2) out float second;
        void main() { first = 7; second = 0.25; }";
    let (raw, mut desc) = (&mut Raw::new(), pipeline(COVER, fragment, Format::R32Uint));
    desc.state
        .targets
        .extend([None, Some(Format::R32Float.into())]);
    desc.state.depth_stencil = Some(DepthStencilState::new(Format::Depth32Float, Compare::Less));
    desc.state.multisample.samples = 4;
    let sizes = [[140, 135], [150, 133], [145, 140], [141, 150]];
    let formats = [
        Format::R32Uint,
        Format::R32Float,
        Format::R32Float,
        Format::Depth32Float,
    ];
    let [first, second, resolved, depth] = [0, 1, 2, 3].map(|at| {
        raw.image(flat(sizes[at], formats[at]).with_samples(if at == 2 { 1 } else { 4 }))
    });
    let mut pass = RenderPass {
        size: [135, 132],
        area: Some(AREA),
        depth_stencil: raw.tested(&depth, Some(1.0)),
        ..raw.pass(&first)
    };
    pass.colors[2] = raw.color(&second).map(|color| ColorAttachment {
        clear: Some([9.0; 4]),
        resolve: Some(raw.view(&resolved, &resolved.view_desc())),
        ..color
    });
    raw.write(&resolved.whole(), &vec![3f32; 145 * 140]);
    raw.draw(pass, &desc, &[TRIANGLE]);
    assert!(raw.read::<f32>(&resolved.whole()) == framed(sizes[2], AREA, 0.25, 3.0));
    for (at, image, inside) in [
        (0, first, 7),
        (1, second, 0.25f32.to_bits()),
        (3, depth, 0.5f32.to_bits()),
    ] {
        let single = raw.image(flat(sizes[at], formats[at]));
        raw.run_extra(ExtraStep::Resolve {
            from: image.whole(),
            to: single.whole(),
            mode: isogfx_api::backend::ResolveMode::Max,
        });
        assert!(
            raw.read::<u32>(&single.whole()) == framed(sizes[at], AREA, inside, 0),
            "{at}"
        );
    }
}

#[test]
fn views_touch_only_their_own_slices_of_a_volume() {
    let fragment = "#extension GL_EXT_multiview : require
        layout(location = 0) out uint result;
        void main() { if (gl_FragCoord.x > 1.0) discard; result = 10 + gl_ViewIndex; }";
    let raw = &mut Raw::new();
    let volume = raw.filled(
        shaped(Dimension::D3, [2, 1, 4], Format::R32Uint),
        &[1u32; 8],
    );
    let slices = ViewDesc {
        dimension: Dimension::D2Array,
        layers: 1..4,
        ..volume.view_desc()
    };
    let mut pass = RenderPass {
        view_mask: 0b101,
        ..raw.pass(&volume)
    };
    let color = pass.colors[0].as_mut().unwrap();
    (color.view, color.clear) = (raw.view(&volume, &slices), Some([5.0; 4]));
    raw.draw(
        pass,
        &pipeline(COVER, fragment, Format::R32Uint),
        &[TRIANGLE],
    );
    assert_eq!(raw.read::<u32>(&volume.whole()), [1, 1, 10, 5, 1, 1, 12, 5]);
}

#[test]
fn a_pipeline_and_its_pass_need_not_have_the_same_targets() {
    let both = "layout(location = 0) out uint first;
        layout(location = 1) out uint second;
        void main() { first = 1; second = 2; }";
    let (raw, mut wide) = (&mut Raw::new(), pipeline(COVER, both, Format::R32Uint));
    wide.state.targets = vec![Some(Format::R32Uint.into()); 3];
    wide.state.depth_stencil = Some(DepthStencilState::new(Format::Depth32Float, Compare::Never));
    let narrow = raw.set_pipeline(&pipeline(COVER, SEVEN, Format::R32Uint));
    let targets = [(); 3].map(|()| raw.filled(flat([1, 1], Format::R32Uint), &[9u32]));
    let mut pass = raw.pass(&targets[0]);
    (pass.colors[1], pass.colors[2]) = (raw.color(&targets[1]), raw.color(&targets[2]));
    raw.draw(pass, &wide, &[TRIANGLE, narrow, TRIANGLE]);
    assert_eq!(
        targets.map(|target| raw.read::<u32>(&target.whole())[0]),
        [7, 2, 9]
    );
}

#[test]
fn queries_count_every_sample_with_or_without_targets() {
    let raw = &mut Raw::new();
    let set = raw
        .device
        .create_query_set("", QueryKind::Occlusion, 1)
        .unwrap();
    let twice = Command::Draw {
        vertices: 0..3,
        instances: 0..2,
    };
    let commands = [
        Command::BeginOcclusionQuery(0),
        twice,
        Command::EndOcclusionQuery,
    ];
    for (statement, samples, mask, has_target, expected) in [
        ("", 1, !0, true, 70 * 65),
        ("", 4, 0b1011, false, 3 * 70 * 65),
        (
            "if (gl_FragCoord.x > 3.0) discard;",
            4,
            !0,
            true,
            4 * 3 * 65,
        ),
        (
            "if (gl_SampleID == 2) discard;",
            4,
            0b0111,
            false,
            2 * 70 * 65,
        ),
    ] {
        let fragment = SEVEN.replace("result = 7;", &format!("{statement} result = 7;"));
        let mut desc = pipeline(COVER, &fragment, Format::R32Uint);
        (desc.state.multisample.samples, desc.state.multisample.mask) = (samples, mask);
        let mut pass = raw.pass(&raw.image(flat([70, 65], Format::R32Uint).with_samples(samples)));
        pass.colors[0].take_if(|_| !has_target);
        pass.occlusion_queries = Some(set.clone());
        raw.draw(pass, &desc, &commands);
        let mut count = [0];
        raw.device.read_queries(&set, 0, &mut count).unwrap();
        assert_eq!(count, [2 * expected], "{statement}");
    }
}

#[test]
fn a_fragment_reads_its_own_pixel_of_the_target() {
    let fragment = "layout(binding = 0) uniform usampler2D own;
        layout(location = 0) out uint result;
        void main() { result = 3 * texelFetch(own, ivec2(gl_FragCoord.xy), 0).x; }";
    let (raw, texels) = (&mut Raw::new(), Vec::from_iter(0..130 * 70u32));
    let target = raw.filled(flat([130, 70], Format::R32Uint), &texels);
    let source = raw.set_source(Resource::Combined {
        view: raw.view(&target, &target.view_desc()),
        sampler: raw
            .device
            .create_sampler("", &SamplerDesc::NEAREST)
            .unwrap(),
    });
    raw.draw(
        raw.pass(&target),
        &pipeline(COVER, fragment, Format::R32Uint),
        &[source, TRIANGLE],
    );
    assert!(
        raw.read::<u32>(&target.whole())
            .into_iter()
            .eq(texels.iter().map(|texel| 3 * texel))
    );
}
