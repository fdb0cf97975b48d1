//! Buffers: their descriptions, writes and reads.

use glam::{Mat4, Vec3, Vec4};
use isogfx::*;

use crate::support::*;

tests![
    a_buffer_tells_its_size_usage_and_memory,
    size_and_usage_are_not_empty,
    parsing_an_unknown_usage_lists_the_valid_ones,
    writes_take_any_plain_data,
    writes_are_byte_granular_and_need_no_usage,
    a_write_past_the_end_is_an_error,
    a_read_needs_copy_src_and_whole_elements,
    upload_writes_keep_what_the_device_wrote_beside_them,
    a_buffer_of_odd_size_can_be_bound,
    a_read_can_be_awaited,
    swarms_of_small_writes_land_in_order_and_spare_their_neighbours,
];

fn a_buffer_tells_its_size_usage_and_memory(rig: &Rig) -> Result<()> {
    let usage = BufferUsage::INDEX | BufferUsage::INDIRECT;
    let (device, upload) = (
        rig.create_buffer("a", 1, usage)?,
        rig.create_buffer_in("b", 7, usage, Memory::Upload)?,
    );
    assert_eq!(
        (device.size(), device.usage(), device.memory()),
        (1, usage, Memory::Device)
    );
    assert_eq!(
        (upload.size(), upload.usage(), upload.memory()),
        (7, usage, Memory::Upload)
    );
    Ok(())
}

fn size_and_usage_are_not_empty(rig: &Rig) -> Result<()> {
    breaks!(
        rig.create_buffer("mesh", 0, BufferUsage::VERTEX),
        EmptySize,
        "mesh",
        "1 byte or more"
    );
    breaks!(
        rig.create_buffer("mesh", 4, BufferUsage::empty()),
        EmptyUsage,
        "mesh",
        "no usage"
    );
    Ok(())
}

fn parsing_an_unknown_usage_lists_the_valid_ones(_: &Rig) -> Result<()> {
    assert_eq!(
        "uniform-texel, copy-src".parse::<BufferUsage>()?,
        BufferUsage::UNIFORM_TEXEL | BufferUsage::COPY_SRC
    );
    let valid = "vertex, index, uniform, storage, uniform-texel, storage-texel, copy-src, copy-dst, indirect";
    refused!(
        "vertex, texel".parse::<BufferUsage>(),
        UnknownName,
        "`texel`",
        valid
    );
    Ok(())
}

fn writes_take_any_plain_data(rig: &Rig) -> Result<()> {
    let buffer = rig.create_buffer("mixed", 128, BufferUsage::COPY_SRC)?;
    buffer.write(0, &[Mat4::from_translation(Vec3::new(1.0, 2.0, 3.0))])?;
    buffer.write(64, &[Vec3::new(4.0, 5.0, 6.0)])?;
    buffer.write(77, &[1.5_f64, -2.5])?;
    buffer.write(93, b"raw")?;
    assert_eq!(
        buffer.read::<Vec4>(48..64)?,
        [Vec4::new(1.0, 2.0, 3.0, 1.0)]
    );
    assert_eq!(buffer.read::<f32>(64..76)?, [4.0, 5.0, 6.0]);
    assert_eq!(buffer.read::<f64>(77..93)?, [1.5, -2.5]);
    assert_eq!(buffer.read::<u8>(93..=95)?, b"raw");
    assert_eq!(buffer.read::<u32>(96..)?, [0; 8]);
    Ok(())
}

fn writes_are_byte_granular_and_need_no_usage(rig: &Rig) -> Result<()> {
    for (memory, in_frame) in [
        (Memory::Device, false),
        (Memory::Device, true),
        (Memory::Upload, false),
        (Memory::Upload, true),
    ] {
        let buffer = rig.create_buffer_in("indices", 11, BufferUsage::COPY_SRC, memory)?;
        let frame = in_frame.then(|| rig.begin_frame()).transpose()?;
        buffer.write(0, &[9_u8; 11])?;
        let mut reused = [0x0201_u16, 0x0403, 0x0605];
        buffer.write(2, &reused)?;
        reused.fill(0x0707);
        buffer.write(9, &reused[..1])?;
        buffer.write(3, &[8_u8])?;
        buffer.write::<u8>(11, &[])?;
        frame.map(Frame::end).transpose()?;
        assert_eq!(
            buffer.read::<u8>(..)?,
            [9, 9, 1, 8, 3, 4, 5, 6, 9, 7, 7],
            "{memory:?}, {in_frame}"
        );
    }
    Ok(())
}

fn a_write_past_the_end_is_an_error(rig: &Rig) -> Result<()> {
    let buffer = rig.buffer("small", &[0_u8; 10])?;
    refused!(
        buffer.write(8, &[0_u32]),
        OutOfBounds,
        "small",
        "8..12",
        "10"
    );
    refused!(buffer.write(u64::MAX, &[0_u32]), OutOfBounds, "small");
    Ok(())
}

fn a_read_needs_copy_src_and_whole_elements(rig: &Rig) -> Result<()> {
    let (hidden, buffer) = (
        rig.create_buffer("hidden", 4, BufferUsage::STORAGE)?,
        rig.buffer("ten", &[0_u8; 10])?,
    );
    refused!(hidden.read::<u8>(..), MissingUsage, "hidden", "copy-src");
    refused!(
        hidden.read_async::<u8>(..),
        MissingUsage,
        "hidden",
        "copy-src"
    );
    refused!(
        buffer.read::<u32>(..),
        Misaligned,
        "ten",
        "is 10",
        "multiple of 4"
    );
    refused!(buffer.read_async::<u32>(1..), Misaligned, "is 9");
    refused!(buffer.read::<u8>(4..11), OutOfBounds, "4..11");
    refused!(buffer.read::<u8>(11..), OutOfBounds, "11..10");
    assert_eq!(buffer.read::<u32>(10..)?, []);
    Ok(())
}

fn upload_writes_keep_what_the_device_wrote_beside_them(rig: &Rig) -> Result<()> {
    let buffer = rig.create_buffer_in("shared", 4, BufferUsage::all(), Memory::Upload)?;
    let pipeline = rig.compute(
        "layout(binding = 0) buffer B { uint word; }; void main() { word = 0x04030201u; }",
    )?;
    rig.run(&pipeline, &[Resource::buffer(&buffer)])?;
    buffer.write(0, &[8_u8])?;
    buffer.write(2, &[9_u8])?;
    assert_eq!(buffer.read::<u8>(..)?, [8, 2, 9, 4]);
    Ok(())
}

fn a_buffer_of_odd_size_can_be_bound(rig: &Rig) -> Result<()> {
    let buffer = rig.buffer("odd", &[5_u8, 0, 0, 0, 6, 0, 0, 0, 7, 7, 7])?;
    let declaration = "layout(binding = 0) buffer B { uint words[]; };";
    let results = rig.evaluate(
        declaration,
        &[Resource::buffer(&buffer)],
        &["words[0], words[1], words.length(), 0"],
    )?;
    assert_eq!(results, [[5.0, 6.0, 2.0, 0.0]]);
    Ok(())
}

fn a_read_can_be_awaited(rig: &Rig) -> Result<()> {
    let counter = rig.buffer("counter", &[1_u32, 5])?;
    rig.run(&rig.compute(INCREMENT)?, &[Resource::buffer(&counter)])?;
    let (early, empty) = (
        counter.read_async::<u32>(..)?,
        counter.read_async::<u32>(8..)?,
    );
    counter.write(0, &[9_u32])?;
    counter.destroy();
    assert_eq!(pollster::block_on(early)?, [2, 5]);
    assert_eq!(empty.wait()?, []);
    Ok(())
}

fn swarms_of_small_writes_land_in_order_and_spare_their_neighbours(rig: &Rig) -> Result<()> {
    const SIZE: usize = 20_011;
    let mut expected = [vec![0xee_u8; SIZE], vec![0xdd; SIZE]];
    let buffers = [
        rig.buffer("first", &expected[0])?,
        rig.buffer("second", &expected[1])?,
    ];
    // From sparse to crowded, so that writes lie apart, share words, touch and overlap.
    for count in [40, 400, 4000] {
        let frame = rig.begin_frame()?;
        for step in count..2 * count {
            let length = if step % 101 == 0 { 601 } else { 1 + step % 13 };
            let offset = (step * step * 31 % SIZE).min(SIZE - length);
            let data = Vec::from_iter((step..step + length).map(|byte| byte as u8));
            buffers[step % 2].write(offset as u64, &data)?;
            expected[step % 2][offset..][..length].copy_from_slice(&data);
        }
        frame.end()?;
        for (buffer, expected) in buffers.iter().zip(&expected) {
            assert!(buffer.read::<u8>(..)? == *expected, "{count} writes");
        }
    }
    Ok(())
}
