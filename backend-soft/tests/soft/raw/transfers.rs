//! Fills, clears, blits, resolves and copies.

use isogfx_api::backend::{BlitFilter, ClearValue, ResolveMode};

use super::*;

fn clear(raw: &mut Raw, image: &Image, to: TextureRegion, value: ClearValue) {
    let format = image.desc.format;
    raw.run_extra(ExtraStep::ClearTexture { to, format, value });
}

fn blit(
    raw: &mut Raw,
    from: TextureRegion,
    to: TextureRegion,
    flip: [bool; 3],
    filter: BlitFilter,
) {
    raw.run_extra(ExtraStep::Blit {
        from,
        to,
        flip,
        filter,
    });
}

#[test]
fn a_fill_repeats_its_word() {
    let raw = &mut Raw::new();
    let buffer = raw
        .device
        .create_buffer("", 16, BufferUsage::all())
        .unwrap();
    let range = BufferRange {
        buffer: buffer.clone(),
        offset: 4,
        size: 8,
    };
    raw.run_extra(ExtraStep::FillBuffer {
        range,
        word: 0x0102_0304,
    });
    let mut words = [0u32; 4];
    raw.device
        .read_buffer(&buffer, 0, bytemuck::cast_slice_mut(&mut words))
        .unwrap();
    assert_eq!(words, [0, 0x0102_0304, 0x0102_0304, 0]);
}

#[test]
fn a_clear_keeps_to_its_box_and_to_the_format_that_it_is_given() {
    let raw = &mut Raw::new();
    let image = raw.image(shaped(
        Dimension::D2Array,
        [300, 300, 3],
        Format::Rgba8Unorm,
    ));
    raw.run_extra(ExtraStep::ClearTexture {
        to: image.part([1, 2, 1], [298, 297, 2]),
        format: Format::Bgra8UnormSrgb,
        value: ClearValue::Color([0.5, 0.0, 1.0, 0.2]),
    });
    for (at, texel) in raw.read::<[u8; 4]>(&image.whole()).into_iter().enumerate() {
        let is_inside =
            (1..299).contains(&(at % 300)) && (2..299).contains(&(at / 300 % 300)) && at >= 90_000;
        assert_eq!(
            texel,
            if is_inside { [255, 0, 188, 51] } else { [0; 4] },
            "{at}"
        );
    }
}

#[test]
fn copies_see_24_bits_of_depth_and_each_aspect_alone() {
    let raw = &mut Raw::new();
    let [from, to] = [(); 2].map(|()| raw.image(flat([4, 1], Format::Depth24PlusStencil8)));
    raw.write(
        &from.aspect(Aspect::Depth),
        &[1u32, 0xab7f_ffff, 0xff_fffe, 0xff_ffff],
    );
    raw.write(&from.aspect(Aspect::Stencil), &[1u8, 2, 3, 4]);
    clear(
        raw,
        &to,
        to.whole(),
        ClearValue::DepthStencil(Some(0.25), Some(9)),
    );
    clear(
        raw,
        &to,
        to.part([3, 0, 0], [1; 3]),
        ClearValue::DepthStencil(None, Some(8)),
    );
    let [mut source, mut target] = [from.part([0; 3], [3, 1, 1]), to.part([1, 0, 0], [3, 1, 1])];
    (source.region.aspect, target.region.aspect) = (Aspect::Depth, Aspect::Depth);
    raw.run(Step::CopyTexture {
        from: source,
        to: target,
    });
    assert_eq!(
        raw.read::<u32>(&to.aspect(Aspect::Depth)),
        [0x40_0000, 1, 0x7f_ffff, 0xff_fffe]
    );
    assert_eq!(raw.read::<u8>(&to.aspect(Aspect::Stencil)), [9, 9, 9, 8]);

    blit(
        raw,
        from.whole(),
        to.whole(),
        [true, false, false],
        BlitFilter::Nearest,
    );
    assert_eq!(
        raw.read::<u32>(&to.aspect(Aspect::Depth)),
        [0xff_ffff, 0xff_fffe, 0x7f_ffff, 1]
    );
    assert_eq!(raw.read::<u8>(&to.aspect(Aspect::Stencil)), [4, 3, 2, 1]);
}

#[test]
fn a_blit_stretches_mirrors_and_filters_over_the_edge_of_its_box() {
    let raw = &mut Raw::new();
    let from = raw.filled(
        flat([3, 2], Format::R32Float),
        &[0f32, 8.0, 16.0, 100.0, 108.0, 116.0],
    );
    let to = raw.image(flat([5, 1], Format::R16Float));
    let (source, target) = (
        from.part([1, 0, 0], [2, 2, 1]),
        to.part([1, 0, 0], [4, 1, 1]),
    );
    for (flip, filter, expected) in [
        (false, BlitFilter::Linear, [0.0, 56.0, 60.0, 64.0, 66.0]),
        (true, BlitFilter::Linear, [0.0, 66.0, 64.0, 60.0, 56.0]),
        (true, BlitFilter::Nearest, [0.0, 116.0, 116.0, 108.0, 108.0]),
    ] {
        blit(
            raw,
            source.clone(),
            target.clone(),
            [flip, false, false],
            filter,
        );
        let found = raw.read::<u16>(&to.whole());
        assert_eq!(
            found,
            expected.map(|value| half::f16::from_f32(value).to_bits())
        );
    }
}

#[test]
fn a_blit_stretches_volumes_and_pairs_layers() {
    let raw = &mut Raw::new();
    let texels = [0u8, 40, 80, 200];
    let volume = raw.filled(
        shaped(Dimension::D3, [1, 1, 4], Format::R8Unorm).with_levels(2),
        &texels,
    );
    let half = TextureRegion {
        region: volume.desc.level_region(1),
        ..volume.whole()
    };
    blit(
        raw,
        volume.whole(),
        half.clone(),
        [false, false, true],
        BlitFilter::Linear,
    );
    assert_eq!(raw.read::<u8>(&half), [140, 20]);

    let from = raw.filled(
        shaped(Dimension::D2Array, [1, 1, 3], Format::R32Sint),
        &[1, -300, 5],
    );
    let to = raw.image(shaped(Dimension::D2Array, [2, 1, 2], Format::R8Sint));
    blit(
        raw,
        from.part([0, 0, 1], [1, 1, 2]),
        to.whole(),
        [false; 3],
        BlitFilter::Nearest,
    );
    assert_eq!(raw.read::<i8>(&to.whole()), [-128, -128, 5, 5]);
}

#[test]
fn a_box_is_resolved_in_each_mode() {
    let raw = &mut Raw::new();
    for (format, ty, expected) in [
        (Format::R32Float, "float", [3.0, 2.0, -1.0, 7.0]),
        (Format::R32Sint, "int", [2.0, 2.0, -1.0, 7.0]),
    ] {
        let fragment = format!(
            "layout(location = 0) out {ty} result;
            void main() {{ result = int[](2, 7, -1, 4)[gl_SampleID] * int(gl_FragCoord.x); }}"
        );
        let mut desc = pipeline(COVER, &fragment, format);
        desc.state.multisample.samples = 4;
        let samples = raw.image(flat([3, 2], format).with_samples(4));
        raw.draw(raw.pass(&samples), &desc, &[TRIANGLE]);
        let to = raw.image(shaped(Dimension::D2Array, [2, 2, 2], format));
        for (at, mode) in (0..).zip([
            ResolveMode::Mean,
            ResolveMode::First,
            ResolveMode::Min,
            ResolveMode::Max,
        ]) {
            let (from, to) = (
                samples.part([1, 1, 0], [1; 3]),
                to.part([at % 2, at / 2, 1], [1; 3]),
            );
            raw.run_extra(ExtraStep::Resolve { from, to, mode });
        }
        let bits = expected.map(|value: f32| {
            if ty == "int" {
                value as i32
            } else {
                value.to_bits() as i32
            }
        });
        assert_eq!(raw.read::<i32>(&to.whole()), [[0; 4], bits].as_flattened());
    }
}

#[test]
fn alike_samples_resolve_to_their_value_beside_samples_that_differ() {
    let raw = &mut Raw::new();
    // Only in pixel 1 do they differ. Far from it, none in a whole chunk do.
    let fragment = "layout(location = 0) out vec4 result;
        void main() { result = vec4(int(gl_FragCoord.x) == 1 ? gl_SampleID % 2 * 0.8 : 0.2); }";
    for (format, alike, mean) in [
        (Format::Rgba8Unorm, [51_u8; 4], [102; 4]),
        (
            Format::Rgba8UnormSrgb,
            [124, 124, 124, 51],
            [170, 170, 170, 102],
        ),
    ] {
        let mut desc = pipeline(COVER, fragment, format);
        desc.state.multisample.samples = 4;
        let samples = raw.image(flat([40, 1], format).with_samples(4));
        raw.draw(raw.pass(&samples), &desc, &[TRIANGLE]);
        let resolved = raw.image(flat([40, 1], format));
        let (from, to, mode) = (samples.whole(), resolved.whole(), ResolveMode::Mean);
        raw.run_extra(ExtraStep::Resolve { from, to, mode });
        let mut expected = [alike; 40];
        expected[1] = mean;
        assert_eq!(raw.read::<[u8; 4]>(&resolved.whole()), expected);
    }
}

#[test]
fn layers_are_copied_to_slices_of_another_format() {
    let raw = &mut Raw::new();
    let from = raw.filled(
        shaped(Dimension::D2Array, [1, 1, 3], Format::R5g6b5Unorm),
        &[1u16, 2, 0xfffe],
    );
    let to = raw.image(shaped(Dimension::D3, [2, 1, 2], Format::Rg8Sint));
    raw.run(Step::CopyTexture {
        from: from.part([0, 0, 1], [1, 1, 2]),
        to: to.part([1, 0, 0], [1, 1, 2]),
    });
    assert_eq!(raw.read::<u16>(&to.whole()), [0, 2, 0, 0xfffe]);
}
