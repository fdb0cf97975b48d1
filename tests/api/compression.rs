//! BC-compressed textures.

use isogfx::*;

use crate::support::*;

tests![
    bc_blocks_are_decoded[BC_FORMATS],
    bc_textures_move_by_blocks[BC_FORMATS],
];

/// Packs fields of so many bits into a block, from the lowest bit up.
fn block(fields: &[(u32, u128)]) -> Vec<u8> {
    fields
        .iter()
        .rev()
        .fold(0, |block, (bits, value)| block << bits | value)
        .to_le_bytes()
        .to_vec()
}

fn bc_blocks_are_decoded(rig: &Rig) -> Result<()> {
    // Red to blue, where the first four texels take the four colours in turn.
    let color = [0x00, 0xf8, 0x1f, 0x00, 0b1110_0100, 0, 0, 0];
    let colors = |alpha: [f32; 3]| {
        [
            [1.0, 0.0, 0.0, alpha[0]],
            [0.0, 0.0, 1.0, alpha[1]],
            [2.0 / 3.0, 0.0, 1.0 / 3.0, alpha[2]],
        ]
    };
    // From 1 to 0, or signed to -1, where the first three texels take the first three values.
    let [ramp, signed] =
        [[255, 0], [127, 0x81]].map(|[from, to]| [from, to, 0b1000_1000, 0, 0, 0, 0, 0]);
    let (steps, signed_steps) = ([1.0, 0.0, 6.0 / 7.0], [1.0, -1.0, 5.0 / 7.0]);
    // Mode 11 has two ends of 10 bits. 495 becomes the half float 0x3c00, which is 1.
    let bc6 = block(&[
        (5, 3),
        (10, 495),
        (20, 0),
        (20, 0),
        (10, 495),
        (3, 0),
        (4, 15),
        (4, 0),
    ]);
    // Mode 6 has two ends of 7 bits, and one more bit for each. Index 5 has the weight 21/64.
    let bc7 = block(&[
        (7, 64),
        (7, 127),
        (7, 0),
        (14, 0),
        (7, 0),
        (7, 127),
        (7, 127),
        (7, 127),
        (2, 3),
        (3, 0),
        (4, 15),
        (4, 5),
    ]);
    let (red, blue) = ([1.0, 0.0, 0.0, 1.0], [0.0, 0.0, 1.0, 1.0]);
    let sampler = rig.sampler(SamplerDesc::NEAREST)?;
    for (format, bytes, expected) in [
        (Format::Bc1RgbaUnorm, color.to_vec(), colors([1.0; 3])),
        (
            Format::Bc1RgbaUnormSrgb,
            color.to_vec(),
            [red, blue, [0.402, 0.0, 0.091, 1.0]],
        ),
        (
            Format::Bc2RgbaUnorm,
            [[0x5f, 0x0a, 0, 0, 0, 0, 0, 0], color].concat(),
            colors([1.0, 1.0 / 3.0, 2.0 / 3.0]),
        ),
        (Format::Bc3RgbaUnorm, [ramp, color].concat(), colors(steps)),
        (
            Format::Bc4RUnorm,
            ramp.to_vec(),
            steps.map(|value| [value, 0.0, 0.0, 1.0]),
        ),
        (
            Format::Bc4RSnorm,
            signed.to_vec(),
            signed_steps.map(|value| [value, 0.0, 0.0, 1.0]),
        ),
        (
            Format::Bc5RgUnorm,
            [[0; 8], ramp].concat(),
            steps.map(|value| [0.0, value, 0.0, 1.0]),
        ),
        (
            Format::Bc5RgSnorm,
            [[0; 8], signed].concat(),
            signed_steps.map(|value| [0.0, value, 0.0, 1.0]),
        ),
        (Format::Bc6hRgbUfloat, bc6, [red, blue, red]),
        (
            Format::Bc7RgbaUnorm,
            bc7,
            [red, blue, [43.0 / 64.0, 0.0, 21.0 / 64.0, 1.0]],
        ),
    ] {
        let texture = rig.texture("blocks", [8, 4], format)?;
        texture.level(0).rect(4, 0, 4, 4).write(&bytes)?;
        let lookups = [
            "texelFetch(t, ivec2(4, 0), 0)",
            "texelFetch(t, ivec2(5, 0), 0)",
            "textureLod(t, vec2(0.8, 0), 0)",
        ];
        let read = rig.evaluate(
            "layout(binding = 0) uniform sampler2D t;",
            &[Resource::Texture(&texture, &sampler)],
            &lookups,
        )?;
        // Direct3D lets hardware place the colours between the ends within 3%.
        assert_near(read.as_flattened(), expected.as_flattened(), 0.03, format);
    }
    Ok(())
}

fn bc_textures_move_by_blocks(rig: &Rig) -> Result<()> {
    let desc = TextureDesc::d2(12, 4, Format::Bc1RgbaUnorm, usages_of(Format::Bc1RgbaUnorm))
        .with_levels(2);
    let (texture, buffer, mut encoder) = (
        rig.create_texture("blocks", desc)?,
        rig.buffer("buffer", &[1_u64, 2, 3])?,
        rig.encoder(),
    );
    // Level 1 is 6x2 texels, in two blocks.
    encoder.copy_buffer_to_texture(buffer.slice(8..), texture.level(1))?;
    encoder.copy_texture_to_buffer(texture.level(1).rect(4, 0, 2, 2), &buffer)?;
    encoder.submit()?;
    assert_eq!(
        (texture.level(1).read::<u64>()?, buffer.read::<u64>(..)?),
        (vec![2, 3], vec![3, 2, 3])
    );
    refused!(
        texture.level(0).rect(2, 0, 4, 4).write(&[0_u64]),
        Misaligned,
        "columns is 2"
    );
    refused!(
        rig.create_texture(
            "blocks",
            TextureDesc {
                size: [6, 4, 1],
                ..desc
            }
        ),
        Misaligned,
        "width is 6"
    );
    Ok(())
}
