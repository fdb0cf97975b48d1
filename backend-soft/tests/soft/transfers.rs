//! Each way in which memory is treated as plain bytes, up to its very last byte. The API's tests
//! check what transfers mean; these are what `.ci/sanitize` watches.

use isogfx_api::{
    BufferUsage, Device, DeviceOptions, Dimension, Format, Result, TextureDesc, TextureUsage,
};

use crate::open;

/// Large enough to be spread over threads, and no whole number of words.
const LARGE: usize = (5 << 20) + 3;

fn device() -> Device {
    open(DeviceOptions {
        threads: Some(3),
        ..DeviceOptions::default()
    })
}

fn bytes(count: usize) -> Vec<u8> {
    let period: Vec<_> = (1..=251).collect();
    period.repeat(count.div_ceil(period.len()))[..count].to_vec()
}

#[test]
fn buffers_are_written_copied_cleared_and_read_to_their_ends() -> Result<()> {
    let (device, usage) = (device(), BufferUsage::COPY_SRC | BufferUsage::COPY_DST);
    for size in [9, 64, 67, LARGE] {
        let (data, whole_words) = (bytes(size - 1), size as u64 / 4 * 4);
        let [from, to] =
            ["from", "to"].map(|label| device.create_buffer(label, size as u64, usage).unwrap());
        from.write(1, &data)?;
        assert!(from.read::<u8>(1..)? == data);

        let mut encoder = device.encoder();
        encoder.copy_buffer(from.slice(..whole_words), &to, 0)?;
        encoder.clear_buffer(from.slice(..whole_words))?;
        encoder.submit()?;
        let (copied, left) = data.split_at(whole_words as usize - 1);
        assert!(from.read::<u8>(..)? == [&vec![0; whole_words as usize], left].concat());
        from.destroy();
        assert!(to.read::<u8>(1..whole_words)? == copied);
    }
    Ok(())
}

#[test]
fn texels_of_each_size_go_through_every_kind_of_copy() -> Result<()> {
    let device = device();
    let cases = [
        (Format::R8Uint, [5, 3, 2]),
        (Format::Rg8Uint, [7, 1, 3]),
        (Format::Rgba16Uint, [3, 9, 1]),
        (Format::Bc1RgbaUnorm, [8, 12, 2]),
        (Format::Rgba32Uint, [513, 300, 2]),
    ];
    for (format, size) in cases {
        let desc = TextureDesc::new(
            Dimension::D2Array,
            size,
            format,
            TextureUsage::COPY_SRC | TextureUsage::COPY_DST,
        );
        let data = bytes(format.packed_bytes(size) as usize);
        let first = device.create_texture_with("first", desc, &data)?;
        let [second, third] =
            ["second", "third"].map(|label| device.create_texture(label, desc).unwrap());
        let between = device.create_buffer(
            "between",
            data.len() as u64,
            BufferUsage::COPY_SRC | BufferUsage::COPY_DST,
        )?;

        let mut encoder = device.encoder();
        encoder.copy_texture(&first, &second)?;
        encoder.copy_texture_to_buffer(&second, &between)?;
        encoder.copy_buffer_to_texture(&between, &third)?;
        encoder.submit()?;
        drop((first, second, between));
        assert!(third.read::<u8>()? == data, "{format:?}");
    }
    Ok(())
}
