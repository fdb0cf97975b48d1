//! Texels whose rows and layers lie apart in memory.

use isogfx::*;

use crate::support::*;

tests![
    a_write_takes_a_box_from_a_larger_image,
    a_write_takes_rows_at_any_distance,
    a_write_counts_rows_of_blocks[BC_FORMATS],
    copies_leave_the_gaps_between_layers_alone,
    rows_that_overlap_or_overrun_are_refused,
];

fn box_of(rig: &Rig, dimension: Dimension, size: [u32; 3], format: Format) -> Result<Texture> {
    let usage = TextureUsage::COPY_SRC | TextureUsage::COPY_DST;
    rig.create_texture("box", TextureDesc::new(dimension, size, format, usage))
}

fn a_write_takes_a_box_from_a_larger_image(rig: &Rig) -> Result<()> {
    // Five columns, three rows and two layers.
    let image: Vec<u8> = (0..30).collect();
    for (dimension, format) in [
        (Dimension::D2Array, Format::R8Uint),
        (Dimension::D3, Format::R8Uint),
        (Dimension::D2Array, Format::Stencil8),
    ] {
        let texture = box_of(rig, dimension, [2, 2, 2], format)?;
        // The data may end with the last texel, or go on.
        for (data, first) in [(&image[8..], 8), (&image[..], 0)] {
            texture.level(0).write_rows(data, 5, Some(3))?;
            assert_eq!(
                texture.read::<u8>()?,
                [0, 1, 5, 6, 15, 16, 20, 21].map(|at| first + at),
                "{dimension} {format}"
            );
        }
        texture.level(0).write_rows(&image, 5, None)?;
        assert_eq!(texture.read::<u8>()?, [0, 1, 5, 6, 10, 11, 15, 16]);
    }
    Ok(())
}

fn a_write_takes_rows_at_any_distance(rig: &Rig) -> Result<()> {
    let texture = rig.texture("image", [2, 2], RGBA8)?;
    texture
        .level(0)
        .rect(1, 0, 1, 2)
        .write_rows(&[1_u8, 2, 3, 4, 0, 5, 6, 7, 8], 5, None)?;
    assert_eq!(
        texture.read::<[u8; 4]>()?,
        [[0; 4], [1, 2, 3, 4], [0; 4], [5, 6, 7, 8]]
    );
    Ok(())
}

fn a_write_counts_rows_of_blocks(rig: &Rig) -> Result<()> {
    let texture = box_of(rig, Dimension::D2Array, [4, 8, 2], Format::Bc1RgbaUnorm)?;
    texture
        .level(0)
        .write_rows(&(0..9).collect::<Vec<u64>>(), 16, Some(3))?;
    assert_eq!(texture.read::<u64>()?, [0, 2, 6, 8]);
    Ok(())
}

fn copies_leave_the_gaps_between_layers_alone(rig: &Rig) -> Result<()> {
    for (dimension, format) in [
        (Dimension::D2Array, Format::R32Uint),
        (Dimension::D3, Format::R32Uint),
        (Dimension::D2Array, Format::Stencil8),
    ] {
        for words_per_row in [2_u32, 64] {
            let width = 4 / format.info().block_bytes;
            let texture = box_of(rig, dimension, [width, 2, 2], format)?;
            let places = [0, 1, 3, 4].map(|row| 1 + row * words_per_row);
            let words = 0..=places[3];
            let from = rig.buffer("from", &words.clone().collect::<Vec<_>>())?;
            let to = rig.buffer("to", &vec![u32::MAX; words.clone().count()])?;
            let bytes_per_row = u64::from(words_per_row) * 4;
            let mut encoder = rig.encoder();
            encoder.copy_buffer_to_texture(
                from.slice(4..).rows(bytes_per_row).per_image(3),
                &texture,
            )?;
            encoder
                .copy_texture_to_buffer(&texture, to.slice(4..).rows(bytes_per_row).per_image(3))?;
            encoder.submit()?;
            assert_eq!(texture.read::<u32>()?, places, "{dimension} {format}");
            let copied = words.map(|at| if places.contains(&at) { at } else { u32::MAX });
            assert_eq!(
                to.read::<u32>(..)?,
                copied.collect::<Vec<_>>(),
                "{dimension} {format}"
            );
        }
    }
    Ok(())
}

fn rows_that_overlap_or_overrun_are_refused(rig: &Rig) -> Result<()> {
    let texture = box_of(rig, Dimension::D2Array, [2, 2, 2], Format::R8Uint)?;
    let (all, data) = (texture.level(0), [1_u8; 21]);
    breaks!(
        all.write_rows(&data, 1, None),
        RowPitch,
        "1 bytes apart",
        "takes 2"
    );
    breaks!(
        all.write_rows(&data, 2, Some(1)),
        ImagePitch,
        "1 rows apart",
        "takes 2"
    );
    refused!(
        all.write_rows(&data, 5, Some(3)),
        OutOfBounds,
        "0..22",
        "21"
    );
    refused!(all.write_rows(&data, u32::MAX, Some(u32::MAX)), OutOfBounds);
    let (buffer, mut encoder) = (rig.buffer("rows", &data)?, rig.encoder());
    refused!(
        encoder.copy_buffer_to_texture(buffer.slice(..).rows(5).per_image(3), all),
        OutOfBounds,
        "rows"
    );
    breaks!(
        encoder.copy_texture_to_buffer(all, buffer.slice(..).rows(2).per_image(1)),
        ImagePitch,
        "1 rows apart"
    );
    assert_eq!(texture.read::<u8>()?, [0; 8]);
    Ok(())
}
