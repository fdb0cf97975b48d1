//! Copies and clears.

use isogfx::*;

use crate::support::*;

tests![
    buffers_are_copied_and_cleared_in_order,
    buffer_copies_are_checked,
    texels_move_between_buffers_and_textures_with_any_row_distance,
    texel_copies_are_checked,
    textures_are_copied_by_boxes,
    depth_and_stencil_are_copied_whole,
    texture_copies_are_checked,
];

fn buffers_are_copied_and_cleared_in_order(rig: &Rig) -> Result<()> {
    let (from, to) = (
        rig.buffer("from", &[1_u32, 2, 3, 4])?,
        rig.buffer("to", &[9_u32; 5])?,
    );
    let mut encoder = rig.encoder();
    encoder.clear_buffer(from.slice(8..12))?;
    encoder.copy_buffer(from.slice(4..), &to, 4)?;
    encoder.copy_buffer(from.slice(16..), &to, 20)?;
    encoder.clear_buffer(&from)?;
    encoder.submit()?;
    assert_eq!(
        (from.read::<u32>(..)?, to.read::<u32>(..)?),
        (vec![0; 4], vec![9, 2, 0, 4, 9])
    );
    Ok(())
}

fn buffer_copies_are_checked(rig: &Rig) -> Result<()> {
    let (a, b) = (rig.buffer("a", &[0_u32; 4])?, rig.buffer("b", &[0_u32; 4])?);
    let (plain, mut encoder) = (
        rig.create_buffer("plain", 16, BufferUsage::VERTEX)?,
        rig.encoder(),
    );
    refused!(
        encoder.copy_buffer(&plain, &b, 0),
        MissingUsage,
        "plain",
        "copy-src"
    );
    refused!(
        encoder.copy_buffer(&a, &plain, 0),
        MissingUsage,
        "plain",
        "copy-dst"
    );
    refused!(
        encoder.copy_buffer(&a, &b, 4),
        OutOfBounds,
        "\"b\"",
        "4..20"
    );
    refused!(
        encoder.copy_buffer(a.slice(..6), &b, 0),
        Misaligned,
        "size of a copy is 6"
    );
    breaks!(
        encoder.copy_buffer(a.slice(..4), &a, 8),
        CopyOverlap,
        "onto itself"
    );
    refused!(
        encoder.clear_buffer(a.slice(2..6)),
        Misaligned,
        "offset of a clear is 2"
    );
    Ok(())
}

fn texels_move_between_buffers_and_textures_with_any_row_distance(rig: &Rig) -> Result<()> {
    let desc = TextureDesc::new(
        Dimension::D2Array,
        [4, 3, 2],
        Format::R8Uint,
        usages_of(Format::R8Uint),
    );
    let (texture, from) = (
        rig.create_texture("texture", desc)?,
        rig.buffer("from", &(0..20).collect::<Vec<u8>>())?,
    );
    let (packed, spaced) = (
        rig.buffer("packed", &[99_u8; 25])?,
        rig.buffer("spaced", &[99_u8; 9])?,
    );
    let mut encoder = rig.encoder();
    encoder.copy_buffer_to_texture(from.slice(4..), texture.level(0).rect(1, 1, 3, 2))?;
    encoder.copy_texture_to_buffer(&texture, &packed)?;
    encoder.copy_texture_to_buffer(
        texture.level(0).rect(1, 1, 3, 2).layer(1),
        spaced.slice(..).rows(5),
    )?;
    encoder.submit()?;
    let layers = [
        [0, 0, 0, 0, 0, 4, 5, 6, 0, 7, 8, 9],
        [0, 0, 0, 0, 0, 10, 11, 12, 0, 13, 14, 15],
    ];
    assert_eq!(
        packed.read::<u8>(..)?,
        [layers.as_flattened(), &[99]].concat()
    );
    assert_eq!(spaced.read::<u8>(..)?, [10, 11, 12, 99, 99, 13, 14, 15, 99]);
    Ok(())
}

fn texel_copies_are_checked(rig: &Rig) -> Result<()> {
    let (texture, buffer) = (
        rig.texture("texture", [2, 2], Format::Rg32Float)?,
        rig.buffer("buffer", &[0_u8; 40])?,
    );
    let mut encoder = rig.encoder();
    refused!(
        encoder.copy_buffer_to_texture(buffer.slice(4..), &texture),
        Misaligned,
        "is 4",
        "multiple of 8"
    );
    refused!(
        encoder.copy_buffer_to_texture(buffer.slice(16..), &texture),
        OutOfBounds,
        "16..48",
        "40"
    );
    breaks!(
        encoder.copy_texture_to_buffer(&texture, buffer.slice(..).rows(8)),
        RowPitch,
        "8 bytes apart",
        "16"
    );
    refused!(
        encoder.copy_texture_to_buffer(&texture, buffer.slice(..).rows(u64::MAX - 7)),
        OutOfBounds
    );
    refused!(
        encoder.copy_texture_to_buffer(texture.level(0).rect(1, 0, 2, 1), &buffer),
        OutOfBounds,
        "columns 1..3"
    );
    Ok(())
}

fn textures_are_copied_by_boxes(rig: &Rig) -> Result<()> {
    let from = rig.texture("from", [2, 2], Format::Rgba8UnormSrgb)?;
    from.write(&[1_u32, 2, 3, 4])?;
    let to = rig.create_texture(
        "to",
        TextureDesc::d2(4, 4, RGBA8, usages_of(RGBA8)).with_levels(2),
    )?;
    let mut encoder = rig.encoder();
    encoder.copy_texture(&from, to.level(1))?;
    encoder.copy_texture(to.level(1).rect(1, 0, 1, 2), to.level(0).rect(2, 0, 1, 2))?;
    encoder.submit()?;
    assert_eq!(
        to.level(0).rect(0, 0, 4, 2).read::<u32>()?,
        [0, 0, 2, 0, 0, 0, 4, 0]
    );
    Ok(())
}

fn depth_and_stencil_are_copied_whole(rig: &Rig) -> Result<()> {
    let format = Format::Depth32FloatStencil8;
    let (from, to) = (
        rig.texture("from", [2, 1], format)?,
        rig.texture("to", [2, 1], format)?,
    );
    let mut encoder = rig.encoder();
    encoder
        .render_pass(
            "clear",
            DepthStencilTarget {
                clear_stencil: Some(9),
                ..DepthStencilTarget::clear(&from, 0.25)
            },
        )?
        .end();
    breaks!(
        encoder.copy_texture(from.level(0).rect(0, 0, 1, 1), to.level(0).rect(0, 0, 1, 1)),
        WholeLayers,
        "whole layers"
    );
    breaks!(
        encoder.copy_texture(from.level(0).aspect(Aspect::Depth), &to),
        CopyAspect,
        "every aspect"
    );
    encoder.copy_texture(&from, &to)?;
    encoder.submit()?;
    assert_eq!(to.level(0).aspect(Aspect::Depth).read::<f32>()?, [0.25; 2]);
    assert_eq!(to.level(0).aspect(Aspect::Stencil).read::<u8>()?, [9; 2]);
    Ok(())
}

fn texture_copies_are_checked(rig: &Rig) -> Result<()> {
    let (texture, mut encoder) = (rig.texture("texture", [2, 2], RGBA8)?, rig.encoder());
    breaks!(
        encoder.copy_texture(&texture, &rig.texture("other", [2, 2], Format::R32Uint)?),
        CopyFormat,
        "rgba8unorm into r32uint"
    );
    breaks!(
        encoder.copy_texture(&texture, &rig.texture("other", [2, 3], RGBA8)?),
        CopySize,
        "[2, 3, 1]"
    );
    let [left, right] = [0, 1].map(|x| texture.level(0).rect(x, 0, 1, 2));
    breaks!(
        encoder.copy_texture(left, right),
        CopyOverlap,
        "different mip levels or layers"
    );
    Ok(())
}
