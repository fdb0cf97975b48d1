//! Views whose format is the sRGB twin of their texture's.

use isogfx::*;

use crate::support::*;

tests![
    a_view_decides_how_texels_are_sampled,
    a_view_decides_how_texels_are_cleared_and_drawn,
    a_view_decides_how_samples_are_resolved,
    a_compressed_texture_has_views_too[BC_FORMATS],
    only_the_twin_format_is_allowed,
];

const SRGB: Format = Format::Rgba8UnormSrgb;
/// The byte that encodes a linear 0.5 in sRGB, and what it means without the curve and with it.
const GREY: u8 = 188;
/// It is just above the byte, since lavapipe's fast path for flat colours rounds down.
const PLAIN_GREY: f32 = 0.738;
const DECODED_GREY: f32 = 0.503;

fn sample(rig: &Rig, view: &TextureView) -> Result<Vec<f32>> {
    let resources = [Resource::Texture(view, &rig.sampler(SamplerDesc::LINEAR)?)];
    let lookups = [
        "textureLod(image, vec2(0.5), 0.0)",
        "texelFetch(image, ivec2(0), 0)",
    ];
    rig.evaluate(
        "layout(binding = 0) uniform sampler2D image;",
        &resources,
        &lookups,
    )
    .map(reds)
}

fn a_view_decides_how_texels_are_sampled(rig: &Rig) -> Result<()> {
    for plain in [RGBA8, Format::Bgra8Unorm] {
        let srgb = plain.srgb_twin().unwrap();
        for format in [plain, srgb] {
            let texture = rig.texture("grey", [1, 1], format)?;
            texture.write(&[GREY; 4])?;
            assert_near(
                &sample(rig, &texture.format_view(plain)?)?,
                &[PLAIN_GREY; 2],
                0.004,
                format,
            );
            assert_near(
                &sample(rig, &texture.format_view(srgb)?)?,
                &[DECODED_GREY; 2],
                0.004,
                format,
            );
        }
    }
    Ok(())
}

fn a_view_decides_how_texels_are_cleared_and_drawn(rig: &Rig) -> Result<()> {
    for (format, seen_as, linear) in [(RGBA8, SRGB, DECODED_GREY), (SRGB, RGBA8, PLAIN_GREY)] {
        let texture = rig.texture("target", [8, 8], format)?;
        let view = texture.layer_view(0, 0)?.format_view(seen_as)?;
        assert_eq!(view.format(), seen_as);
        let adding = ColorTargetState {
            blend: Some(Blend::ADD),
            ..seen_as.into()
        };
        let pipeline = rig.pipeline(&rig.painter()?.with_target(adding))?;
        rig.in_render_pass(
            ColorTarget::clear(&view, [linear.into(), 0.0, 0.0, 0.0]),
            |pass| rig.paint(pass, &pipeline, &everything(0.0), [0.0, linear, 0.0, 1.0]),
        )?;
        assert_eq!(
            texture.read::<[u8; 4]>()?,
            [[GREY, GREY, 0, 255]; 64],
            "{format}"
        );
    }
    Ok(())
}

fn a_view_decides_how_samples_are_resolved(rig: &Rig) -> Result<()> {
    let usage = TextureUsage::RENDER_TARGET | TextureUsage::FORMAT_VIEWS;
    let samples = rig.create_texture(
        "samples",
        TextureDesc::d2(8, 8, RGBA8, usage).with_samples(4),
    )?;
    let resolved = rig.texture("resolved", [8, 8], RGBA8)?;
    let mut desc = rig.painter()?.with_target(SRGB).with_samples(4);
    desc.state.multisample.mask = 0b0011;
    let views = [samples.format_view(SRGB)?, resolved.format_view(SRGB)?];
    rig.in_render_pass(
        ColorTarget::clear(&views[0], BLACK).resolve_into(&views[1]),
        |pass| rig.paint(pass, &rig.pipeline(&desc)?, &everything(0.0), WHITE),
    )?;
    let red = resolved.read::<u8>()?[0];
    assert!(red.abs_diff(GREY) <= 1, "half of the samples gave {red}");
    Ok(())
}

fn a_compressed_texture_has_views_too(rig: &Rig) -> Result<()> {
    let texture = rig.texture("block", [4, 4], Format::Bc1RgbaUnorm)?;
    // Every texel is the first colour, whose red is 23 of 31.
    texture.write(&[23_u16 << 11, 0, 0, 0])?;
    assert_near(&sample(rig, &texture)?, &[0.742; 2], 0.004, "plain");
    assert_near(
        &sample(rig, &texture.format_view(Format::Bc1RgbaUnormSrgb)?)?,
        &[0.51; 2],
        0.006,
        "sRGB",
    );
    Ok(())
}

fn only_the_twin_format_is_allowed(rig: &Rig) -> Result<()> {
    let texture = rig.texture("image", [1, 1], RGBA8)?;
    breaks!(
        texture.format_view(Format::R32Uint),
        ViewFormat,
        "image",
        "rgba8unorm or rgba8unorm-srgb"
    );
    let srgb = texture.format_view(SRGB)?;
    refused!(
        rig.group_of(BindingKind::StorageTexture, Resource::View(&srgb)),
        FormatNotCapable,
        "storage"
    );
    let fixed = rig.create_texture("fixed", TextureDesc::d2(1, 1, RGBA8, TextureUsage::SAMPLED))?;
    refused!(
        fixed.format_view(SRGB),
        MissingUsage,
        "fixed",
        "format-views"
    );
    Ok(())
}
