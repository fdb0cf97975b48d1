//! Samplers.

use isogfx::*;

use crate::{support::*, textures::numbered};

tests![
    descriptions_are_checked,
    magnification_and_minification_have_their_own_filters,
    every_address_mode_decides_what_lies_past_each_edge,
    borders_have_their_colour,
    mip_levels_are_chosen_or_blended_within_the_range,
    the_level_follows_the_derivatives,
    anisotropy_keeps_detail_across_the_short_axis,
    cubes_are_seamless,
    every_compare_function_makes_a_shadow_sampler,
    a_linear_shadow_sampler_blends_the_outcomes,
    depth_can_be_filtered,
    multisampled_textures_are_fetched_by_sample,
];

/// Evaluates lookups of `t`, which has this GLSL type, and gives the red of each.
fn sample(
    rig: &Rig,
    ty: &str,
    texture: &Texture,
    sampler: SamplerDesc,
    lookups: &[&str],
) -> Result<Vec<f32>> {
    let declaration = format!("layout(binding = 0) uniform {ty} t;");
    rig.evaluate(
        &declaration,
        &[Resource::Texture(texture, &rig.sampler(sampler)?)],
        lookups,
    )
    .map(reds)
}

/// A 16x16 texture in which each level is filled with its own number.
fn level_numbers(rig: &Rig) -> Result<Texture> {
    let texture = rig.create_texture(
        "levels",
        TextureDesc::d2(16, 16, Format::R32Float, TextureUsage::SAMPLED).with_all_levels(),
    )?;
    (0..5).try_for_each(|level| {
        texture
            .level(level)
            .write(&vec![level as f32; 256 >> (2 * level)])
    })?;
    Ok(texture)
}

fn descriptions_are_checked(rig: &Rig) -> Result<()> {
    breaks!(
        rig.sampler(SamplerDesc {
            min_lod: 3.0,
            max_lod: 2.0,
            ..SamplerDesc::LINEAR
        }),
        LodRange,
        "3 to 2"
    );
    breaks!(
        rig.sampler(SamplerDesc {
            min_lod: f32::NAN,
            ..SamplerDesc::LINEAR
        }),
        LodRange,
        "NaN"
    );
    breaks!(
        rig.sampler(SamplerDesc {
            anisotropy: 17,
            ..SamplerDesc::LINEAR
        }),
        AnisotropyRange,
        "17",
        "1 to 16"
    );
    breaks!(
        rig.sampler(SamplerDesc {
            anisotropy: 4,
            ..SamplerDesc::NEAREST
        }),
        AnisotropyFilters,
        "linear"
    );
    Ok(())
}

fn magnification_and_minification_have_their_own_filters(rig: &Rig) -> Result<()> {
    let texture = rig.texture("square", [2, 2], Format::R8Unorm)?;
    texture.write(&[0_u8, 51, 102, 255])?;
    // A quarter of the way to the right column, and three quarters to the lower row.
    let lookups = [
        "textureLod(t, vec2(0.375, 0.625), 0)",
        "textureLod(t, vec2(0.375, 0.625), 1)",
    ];
    let (nearest, linear) = (0.4, 0.25 * 0.05 + 0.75 * 0.55);
    let magnifies = SamplerDesc {
        mag_filter: Filter::Linear,
        ..SamplerDesc::NEAREST
    };
    let minifies = SamplerDesc {
        min_filter: Filter::Linear,
        ..SamplerDesc::NEAREST
    };
    assert_near(
        &sample(rig, "sampler2D", &texture, magnifies, &lookups)?,
        &[linear, nearest],
        1.0 / 255.0,
        magnifies,
    );
    assert_near(
        &sample(rig, "sampler2D", &texture, minifies, &lookups)?,
        &[nearest, linear],
        1.0 / 255.0,
        minifies,
    );
    Ok(())
}

fn every_address_mode_decides_what_lies_past_each_edge(rig: &Rig) -> Result<()> {
    let volume = numbered(rig, Dimension::D3, [4, 4, 4])?;
    // Where the texels -2, 4 and 10 come from.
    for (mode, texels) in [
        (AddressMode::ClampToEdge, [Some(0), Some(3), Some(3)]),
        (AddressMode::Repeat, [Some(2), Some(0), Some(2)]),
        (AddressMode::Mirror, [Some(1), Some(3), Some(2)]),
        (AddressMode::ClampToBorder, [None; 3]),
    ] {
        for axis in 0..3 {
            let mut sampler = SamplerDesc::NEAREST;
            sampler.address[axis] = mode;
            let lookups = [-1.5, 4.5, 10.5].map(|position| {
                let mut at = [1.5; 3];
                at[axis] = position;
                format!(
                    "textureLod(t, vec3({}, {}, {}) / 4, 0)",
                    at[0], at[1], at[2]
                )
            });
            let expected = texels.map(|texel| {
                texel.map_or(0.0, |texel| (21 + (texel - 1) * (1 << (2 * axis))) as f32)
            });
            let read = sample(
                rig,
                "sampler3D",
                &volume,
                sampler,
                &lookups.each_ref().map(String::as_str),
            )?;
            assert_eq!(read, expected, "{mode:?} along axis {axis}");
        }
    }
    let (row, across) = (
        numbered(rig, Dimension::D2, [4, 1, 1])?,
        ["textureLod(t, vec2(0, 0.5), 0)"],
    );
    let wrapped = sample(
        rig,
        "sampler2D",
        &row,
        SamplerDesc::LINEAR.with_address(AddressMode::Repeat),
        &across,
    )?;
    assert_near(&wrapped, &[1.5], 0.02, "across the edge");
    Ok(())
}

fn borders_have_their_colour(rig: &Rig) -> Result<()> {
    let texture = rig.texture("grey", [1, 1], RGBA8)?;
    texture.write(&[51_u8; 4])?;
    for (border, color) in [
        (BorderColor::TransparentBlack, [0.0; 4]),
        (BorderColor::OpaqueBlack, [0.0, 0.0, 0.0, 1.0]),
        (BorderColor::OpaqueWhite, [1.0; 4]),
    ] {
        let sampler = rig.sampler(SamplerDesc {
            border,
            ..SamplerDesc::LINEAR.with_address(AddressMode::ClampToBorder)
        })?;
        let lookups = [
            "textureLod(t, vec2(3, 0.5), 0)",
            "textureLod(t, vec2(0.5, 0), 0)",
        ];
        let read = rig.evaluate(
            "layout(binding = 0) uniform sampler2D t;",
            &[Resource::Texture(&texture, &sampler)],
            &lookups,
        )?;
        assert_near(
            read.as_flattened(),
            [color, color.map(|value| value / 2.0 + 0.1)].as_flattened(),
            1.0 / 255.0,
            border,
        );
    }
    Ok(())
}

fn mip_levels_are_chosen_or_blended_within_the_range(rig: &Rig) -> Result<()> {
    let (texture, lookups) = (
        level_numbers(rig)?,
        [-1.0, 0.25, 1.75, 9.0].map(|lod| format!("textureLod(t, vec2(0.5), {lod})")),
    );
    for (sampler, expected) in [
        (SamplerDesc::NEAREST, [0.0, 0.0, 2.0, 4.0]),
        (SamplerDesc::LINEAR, [0.0, 0.25, 1.75, 4.0]),
        (
            SamplerDesc {
                min_lod: 1.0,
                max_lod: 2.5,
                ..SamplerDesc::LINEAR
            },
            [1.0, 1.0, 1.75, 2.5],
        ),
    ] {
        let read = sample(
            rig,
            "sampler2D",
            &texture,
            sampler,
            &lookups.each_ref().map(String::as_str),
        )?;
        assert_near(&read, &expected, 1.0 / 64.0, sampler);
    }
    Ok(())
}

/// What one pixel of a 2x2 target gets from a lookup of `t`.
fn shade(rig: &Rig, texture: &Texture, sampler: SamplerDesc, lookup: &str) -> Result<f32> {
    let target = rig.texture("target", [2, 2], Format::R32Float)?;
    let fragment = format!(
        "layout(binding = 0) uniform sampler2D t;
        layout(location = 0) out vec4 color;
        void main() {{ vec2 texels = gl_FragCoord.xy / 16.0; color = {lookup}; }}"
    );
    rig.cover(
        &target,
        &fragment,
        &[Resource::Texture(texture, &rig.sampler(sampler)?)],
    )?;
    Ok(target.read::<f32>()?[0])
}

fn the_level_follows_the_derivatives(rig: &Rig) -> Result<()> {
    let texture = level_numbers(rig)?;
    for (lookup, level) in [
        ("texture(t, texels)", 0.0),
        ("texture(t, texels * 4)", 2.0),
        ("texture(t, texels * vec2(1, 3))", 3_f32.log2()),
        ("texture(t, texels * 2, 1.5)", 2.5),
        ("textureGrad(t, texels, vec2(0.5, 0), vec2(0))", 3.0),
    ] {
        // GPUs approximate the logarithm.
        assert_near(
            &[shade(rig, &texture, SamplerDesc::LINEAR, lookup)?],
            &[level],
            0.1,
            lookup,
        );
    }
    Ok(())
}

fn anisotropy_keeps_detail_across_the_short_axis(rig: &Rig) -> Result<()> {
    let texture = level_numbers(rig)?;
    let level = |anisotropy| {
        shade(
            rig,
            &texture,
            SamplerDesc {
                anisotropy,
                ..SamplerDesc::LINEAR
            },
            "texture(t, texels * vec2(8, 1))",
        )
    };
    assert_near(
        &[level(1)?, level(2)?, level(16)?],
        &[3.0, 2.0, 0.0],
        0.25,
        "a footprint of 8 by 1 texels",
    );
    Ok(())
}

fn cubes_are_seamless(rig: &Rig) -> Result<()> {
    let desc = TextureDesc::new(
        Dimension::Cube,
        [2, 2, 6],
        Format::R32Float,
        TextureUsage::SAMPLED,
    );
    let cube = rig.create_texture_with(
        "cube",
        desc,
        &[1_f32, 2.0, 4.0, 8.0, 16.0, 32.0].map(|face| [face; 4]),
    )?;
    let directions = [
        "1, 0, 0",
        "0, 0, -1",
        "1, 1, 0",
        "-1, 0, 1",
        "0, -1, -1",
        "1, 0, 0.75",
    ];
    let lookups = directions.map(|direction| format!("textureLod(t, vec3({direction}), 0)"));
    let read = sample(
        rig,
        "samplerCube",
        &cube,
        SamplerDesc::LINEAR,
        &lookups.each_ref().map(String::as_str),
    )?;
    assert_near(
        &read,
        &[1.0, 32.0, 2.5, 9.0, 20.0, 4.75],
        0.1,
        "faces and edges",
    );
    Ok(())
}

/// The depths 0 and 1, side by side.
fn near_and_far(rig: &Rig) -> Result<Texture> {
    rig.create_texture_with(
        "depth",
        TextureDesc::d2(2, 1, Format::Depth16Unorm, TextureUsage::SAMPLED),
        &[0, u16::MAX],
    )
}

fn every_compare_function_makes_a_shadow_sampler(rig: &Rig) -> Result<()> {
    let texture = rig.texture("depth", [1, 1], Format::Depth32Float)?;
    rig.in_render_pass(DepthStencilTarget::clear(&texture, 0.5), |_| Ok(()))?;
    let lookups = [
        "textureLod(t, vec3(0.25), 0)",
        "textureLod(t, vec3(0.5), 0)",
        "textureLod(t, vec3(0.75), 0)",
    ];
    for compare in COMPARES {
        let read = sample(
            rig,
            "sampler2DShadow",
            &texture,
            SamplerDesc::NEAREST.with_compare(compare),
            &lookups,
        )?;
        assert_eq!(read, outcomes(compare).map(f32::from), "{compare:?}");
    }
    Ok(())
}

fn a_linear_shadow_sampler_blends_the_outcomes(rig: &Rig) -> Result<()> {
    let (sampler, lookup) = (
        SamplerDesc::LINEAR.with_compare(Compare::Less),
        ["textureLod(t, vec3(0.375, 0.5, 0.9), 0)"],
    );
    assert_near(
        &sample(
            rig,
            "sampler2DShadow",
            &near_and_far(rig)?,
            sampler,
            &lookup,
        )?,
        &[0.25],
        0.01,
        sampler,
    );
    Ok(())
}

fn depth_can_be_filtered(rig: &Rig) -> Result<()> {
    let read = sample(
        rig,
        "sampler2D",
        &near_and_far(rig)?,
        SamplerDesc::LINEAR,
        &["textureLod(t, vec2(0.625, 0.5), 0)"],
    )?;
    assert_near(&read, &[0.75], 0.01, "depth");
    Ok(())
}

fn multisampled_textures_are_fetched_by_sample(rig: &Rig) -> Result<()> {
    let usage = TextureUsage::SAMPLED | TextureUsage::RENDER_TARGET;
    let texture = rig.create_texture(
        "samples",
        TextureDesc::d2(8, 8, RGBA8, usage).with_samples(4),
    )?;
    let pipeline = rig.pipeline(&rig.painter()?.with_target(RGBA8).with_samples(4))?;
    // The standard samples lie at x = 3/8, 7/8, 1/8 and 5/8.
    rig.in_render_pass(ColorTarget::clear(&texture, BLACK), |pass| {
        rig.paint(
            pass,
            &pipeline,
            &rectangle([0.0; 2], [0.5, 8.0], 0.0),
            WHITE,
        )
    })?;
    let lookups = [0, 1, 2, 3].map(|sample| format!("texelFetch(t, ivec2(0), {sample})"));
    let read = sample(
        rig,
        "sampler2DMS",
        &texture,
        SamplerDesc::NEAREST,
        &lookups.each_ref().map(String::as_str),
    )?;
    assert_eq!(read, [1.0, 0.0, 1.0, 0.0]);
    Ok(())
}
