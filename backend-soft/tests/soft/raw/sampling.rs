//! Views and samplers.

use isogfx_api::backend::{ClearValue, ExtraSampling, Reduction};
use isogfx_api::{AddressMode, SamplerDesc};

use super::*;

/// The value of a GLSL expression that looks at `source`, which is declared as `ty`.
pub fn look_up(
    raw: &mut Raw,
    view: &Handle,
    (desc, extra): (SamplerDesc, ExtraSampling),
    ty: &str,
    expression: &str,
) -> [f32; 4] {
    let fragment = format!(
        "layout(binding = 0) uniform {ty} source;
        layout(location = 0) out vec4 result;
        void main() {{ result = vec4({expression}); }}"
    );
    let source = raw.set_source(Resource::Combined {
        view: view.clone(),
        sampler: raw.device.create_extra_sampler(&desc, &extra).unwrap(),
    });
    raw.picture(
        [1, 1],
        &pipeline(COVER, &fragment, Format::Rgba32Float),
        &[source, TRIANGLE],
    )[0]
}

/// The texels 10, 20, 40 and 5 in a row, sampled at four places.
fn along_a_row(desc: SamplerDesc, extra: ExtraSampling, places: [f32; 4]) -> [f32; 4] {
    let raw = &mut Raw::new();
    let row = raw.filled(flat([4, 1], Format::R32Float), &[10f32, 20.0, 40.0, 5.0]);
    let lookups = places.map(|x| format!("textureLod(source, vec2({x:?}, 0.5), 0.0).x"));
    look_up(
        raw,
        &raw.view(&row, &row.view_desc()),
        (desc, extra),
        "sampler2D",
        &lookups.join(", "),
    )
}

#[test]
fn unnormalized_coordinates_count_texels() {
    let extra = ExtraSampling {
        unnormalized: true,
        ..ExtraSampling::default()
    };
    let (places, border) = ([-1.0, 1.0, 2.25, 4.0], AddressMode::ClampToBorder);
    assert_eq!(
        along_a_row(SamplerDesc::NEAREST, extra, places),
        [10.0, 20.0, 40.0, 5.0]
    );
    assert_eq!(
        along_a_row(SamplerDesc::LINEAR, extra, places),
        [10.0, 15.0, 35.0, 5.0]
    );
    assert_eq!(
        along_a_row(SamplerDesc::LINEAR.with_address(border), extra, places),
        [0.0, 15.0, 35.0, 2.5]
    );
}

#[test]
fn a_texture_is_mirrored_once() {
    let extra = ExtraSampling {
        mirror_once: [true; 3],
        ..ExtraSampling::default()
    };
    let places = [-3.0, -0.5, -0.0625, 1.75];
    assert_eq!(
        along_a_row(SamplerDesc::NEAREST, extra, places),
        [5.0, 20.0, 10.0, 5.0]
    );
    assert_eq!(
        along_a_row(SamplerDesc::LINEAR, extra, places),
        [5.0, 30.0, 10.0, 5.0]
    );
}

#[test]
fn a_reduction_takes_only_texels_that_have_weight() {
    for (reduction, expected) in [
        (Reduction::Min, [10.0, 40.0, 5.0, 20.0]),
        (Reduction::Max, [20.0, 40.0, 40.0, 20.0]),
    ] {
        let extra = ExtraSampling {
            reduction,
            ..ExtraSampling::default()
        };
        assert_eq!(
            along_a_row(SamplerDesc::LINEAR, extra, [0.25, 0.625, 0.7, 0.375]),
            expected
        );
    }
}

#[test]
fn a_samplers_bias_moves_every_level_of_detail() {
    let raw = &mut Raw::new();
    let image = raw.image(flat([16, 1], Format::R32Float).with_all_levels());
    for level in 0..5 {
        let to = TextureRegion {
            region: image.desc.level_region(level),
            ..image.whole()
        };
        raw.write(&to, &vec![level as f32; 16 >> level]);
    }
    let extra = ExtraSampling {
        lod_bias: 1.5,
        ..ExtraSampling::default()
    };
    let lookups = "textureLod(source, vec2(0), 1.0).x,
        texture(source, vec2(gl_FragCoord.x / 16.0, 0)).x,
        texture(source, vec2(gl_FragCoord.x / 4.0, 0), -3.0).x,
        textureGrad(source, vec2(0), vec2(0.25, 0), vec2(0)).x";
    let view = raw.view(&image, &image.view_desc());
    assert_eq!(
        look_up(
            raw,
            &view,
            (SamplerDesc::LINEAR, extra),
            "sampler2D",
            lookups
        ),
        [2.5, 1.5, 0.5, 3.5]
    );
}

#[test]
fn a_view_has_its_own_format_swizzle_and_slices() {
    let raw = &mut Raw::new();
    let volume = raw.filled(
        shaped(Dimension::D3, [1, 1, 3], Format::R32Uint),
        &[0u32, 0x0403_0201, 0x0807_06ff],
    );
    let desc = ViewDesc {
        dimension: Dimension::D2Array,
        layers: 1..3,
        format: Format::Rgba8Sint,
        swizzle: [Swizzle::Blue, Swizzle::One, Swizzle::Red, Swizzle::Zero],
        ..volume.view_desc()
    };
    let view = raw.view(&volume, &desc);
    for (expression, expected) in [
        ("texelFetch(source, ivec3(0), 0)", [3.0, 1.0, 1.0, 0.0]),
        ("texture(source, vec3(0, 0, 5))", [7.0, 1.0, -1.0, 0.0]),
        ("textureGather(source, vec3(0), 0)", [3.0; 4]),
        ("textureGather(source, vec3(0), 1)", [1.0; 4]),
        ("textureSize(source, 0), 0", [1.0, 1.0, 2.0, 0.0]),
    ] {
        assert_eq!(
            look_up(
                raw,
                &view,
                Default::default(),
                "isampler2DArray",
                expression
            ),
            expected,
            "{expression}"
        );
    }
}

/// A BC1 block from black to red, whose first row is black, red, halfway and transparent.
const BLOCK: [u32; 2] = [0xf800_0000, 0b1110_0100];

/// Red and alpha of the second and of the fourth texel.
fn decoded(raw: &mut Raw, image: &Image) -> [f32; 4] {
    let fetches = "texelFetch(source, ivec2(5, 0), 0).ra, texelFetch(source, ivec2(7, 0), 0).ra";
    look_up(
        raw,
        &raw.view(image, &image.view_desc()),
        Default::default(),
        "sampler2D",
        fetches,
    )
}

#[test]
fn blocks_are_copied_from_texels_and_bc1_may_have_no_alpha() {
    let raw = &mut Raw::new();
    let texels = raw.filled(flat([1, 1], Format::Rg32Uint), &BLOCK);
    for (format, alpha) in [(Format::Bc1RgbaUnorm, 0.0), (Format::Bc1RgbUnorm, 1.0)] {
        let (image, back) = (
            raw.image(flat([8, 3], format)),
            raw.image(flat([2, 1], Format::Rgba16Uint)),
        );
        raw.run(Step::CopyTexture {
            from: texels.whole(),
            to: image.part([4, 0, 0], [4, 3, 1]),
        });
        assert_eq!(decoded(raw, &image), [1.0, 1.0, 0.0, alpha]);
        raw.run(Step::CopyTexture {
            from: image.whole(),
            to: back.whole(),
        });
        assert_eq!(raw.read::<[u32; 2]>(&back.whole()), [[0; 2], BLOCK]);
    }
}

#[test]
fn blocks_are_drawn_and_stored_through_a_view_of_texels() {
    let (raw, [low, high]) = (&mut Raw::new(), BLOCK);
    let drawing = format!(
        "layout(location = 0) out uvec2 block; void main() {{ block = uvec2({low}u, {high}); }}"
    );
    let storing = format!(
        "layout(binding = 0, rg32ui) uniform uimage2D blocks;
        void main() {{ imageStore(blocks, imageSize(blocks) - 1, uvec4({low}u, {high}, 0, 0)); }}"
    );
    for is_stored in [false, true] {
        let image = raw.image(flat([8, 3], Format::Bc1RgbaUnorm));
        let as_texels = ViewDesc {
            format: Format::Rg32Uint,
            ..image.view_desc()
        };
        let view = raw.view(&image, &as_texels);
        let mut pass = raw.pass(&raw.image(flat([2, 1], Format::Rg32Uint)));
        if is_stored {
            let source = raw.set_source(Resource::View(view));
            let mut desc = pipeline(COVER, &storing, Format::Rg32Uint);
            desc.layout.groups = vec![[STORED].into()];
            raw.draw(pass, &desc, &[source, TRIANGLE]);
        } else {
            pass.colors[0].as_mut().unwrap().view = view;
            raw.draw(
                pass,
                &pipeline(COVER, &drawing, Format::Rg32Uint),
                &[TRIANGLE],
            );
        }
        assert_eq!(decoded(raw, &image), [1.0, 1.0, 0.0, 0.0]);
    }
}

#[test]
fn a_clear_through_a_view_of_texels_is_decoded() {
    let raw = &mut Raw::new();
    let image = raw.image(flat([8, 3], Format::Bc1RgbaUnorm));
    raw.run_extra(ExtraStep::ClearTexture {
        to: image.part([1, 0, 0], [1; 3]),
        format: Format::Rg32Uint,
        value: ClearValue::Color([BLOCK[0].into(), BLOCK[1].into(), 0.0, 0.0]),
    });
    assert_eq!(decoded(raw, &image), [1.0, 1.0, 0.0, 0.0]);
}

#[test]
fn a_view_may_give_compressed_blocks_the_other_sign() {
    let raw = &mut Raw::new();
    let extra = ExtraTexture {
        has_both_signs: true,
        ..ExtraTexture::default()
    };
    let (image, _) = raw.placed(flat([1, 1], Format::Bc4RUnorm), extra);
    raw.write(&image.whole(), &[0x81u8, 0, 0, 0, 0, 0, 0, 0]);
    for (format, expected) in [
        (Format::Bc4RUnorm, 129.0 / 255.0),
        (Format::Bc4RSnorm, -1.0),
    ] {
        let view = raw.view(
            &image,
            &ViewDesc {
                format,
                ..image.view_desc()
            },
        );
        let fetch = "texelFetch(source, ivec2(0), 0)";
        assert_eq!(
            look_up(raw, &view, Default::default(), "sampler2D", fetch)[0],
            expected
        );
    }
}

#[test]
fn a_custom_border_is_not_rounded_to_the_format() {
    let raw = &mut Raw::new();
    let image = raw.image(flat([1, 1], Format::R5g6b5Unorm));
    let extra = ExtraSampling {
        custom_border: Some([0.25, 0.5, 7.0, 0.5].map(f32::to_bits)),
        ..ExtraSampling::default()
    };
    let sampler = (
        SamplerDesc::LINEAR.with_address(AddressMode::ClampToBorder),
        extra,
    );
    let view = raw.view(&image, &image.view_desc());
    assert_eq!(
        look_up(
            raw,
            &view,
            sampler,
            "sampler2D",
            "texture(source, vec2(1, 0.5))"
        ),
        [0.125, 0.25, 0.5, 1.0]
    );
}

#[test]
fn a_fetch_outside_an_image_may_keep_the_alpha_that_its_format_lacks() {
    let raw = &mut Raw::new();
    let fragment = "layout(binding = 0) uniform sampler2D source;
        layout(location = 0) out vec4 result;
        void main() { result = texelFetch(source, ivec2(1), 0); }";
    let mut desc = pipeline(COVER, fragment, Format::Rgba32Float);
    Arc::make_mut(desc.fragment.as_mut().unwrap())
        .modes
        .keeps_missing_alpha = true;
    for (format, alpha) in [(Format::R32Float, 1.0), (Format::Rgba8Unorm, 0.0)] {
        let image = raw.filled(flat([1, 1], format), &[1f32]);
        let source = raw.set_source(Resource::Combined {
            view: raw.view(&image, &image.view_desc()),
            sampler: raw
                .device
                .create_sampler("", &SamplerDesc::NEAREST)
                .unwrap(),
        });
        let picture = raw.picture::<[f32; 4]>([1, 1], &desc, &[source, TRIANGLE]);
        assert_eq!(picture, [[0.0, 0.0, 0.0, alpha]]);
    }
}

#[test]
fn a_cubic_filter_follows_a_spline_through_four_texels() {
    let extra = ExtraSampling {
        cubic: [true; 2],
        ..ExtraSampling::default()
    };
    // Halfway between two texels the weights are -1, 9, 9 and -1 sixteenths.
    let desc = SamplerDesc::LINEAR.with_address(AddressMode::Repeat);
    assert_eq!(
        along_a_row(desc, extra, [0.375, 0.5, 0.0, 0.75]),
        [320.0, 525.0, 75.0, 375.0].map(|sum| sum / 16.0)
    );
    let near_a_centre = along_a_row(desc, extra, [0.375 + 1.0 / 4096.0; 4])[0];
    assert!((20.014..20.015).contains(&near_a_centre), "{near_a_centre}");
}

#[test]
fn a_bound_view_of_blocks_leaves_the_memory_of_a_released_texture_alone() {
    let raw = &mut Raw::new();
    let (image, memory) = raw.placed(flat([4, 4], Format::Bc1RgbaUnorm), Default::default());
    let as_texels = ViewDesc {
        format: Format::Rg32Uint,
        ..image.view_desc()
    };
    let source = raw.set_source(Resource::View(raw.view(&image, &as_texels)));
    raw.device.release_texture(&image.handle);
    let (written, mut read) = ([7; 64], [0; 64]);
    raw.device.write_buffer(&memory, 0, &written).unwrap();

    let mut desc = pipeline(COVER, "void main() {}", Format::Rg32Uint);
    desc.layout.groups = vec![[STORED].into()];
    let pass = raw.pass(&raw.image(flat([1, 1], Format::Rg32Uint)));
    raw.draw(pass, &desc, &[source, TRIANGLE]);
    raw.device.read_buffer(&memory, 0, &mut read).unwrap();
    assert_eq!(read, written);
}
