//! Small uniform buffers, which on `wgpu` lie side by side in one buffer of the driver.

use isogfx::*;

use crate::support::*;

tests![
    each_keeps_its_own_bytes,
    copies_and_clears_reach_only_their_target,
    offsets_count_from_the_start_of_the_buffer,
    a_short_one_does_not_show_its_neighbour,
    new_ones_are_zero_where_old_ones_were,
    a_whole_block_may_go_while_its_writes_wait,
    threads_make_and_drop_them_while_others_draw,
];

const USAGE: BufferUsage = BufferUsage::UNIFORM.union(BufferUsage::COPY_DST);

/// Asserts that buffers of one size hold their bytes. They have no copy-src, so a shader reads them.
fn expect(rig: &Rig, buffers: &[(Buffer, Vec<u8>)]) -> Result<()> {
    let size = buffers[0].1.len();
    let vectors = size / 16;
    let pipeline = rig.compute(&format!(
        "layout(binding = 0) uniform From {{ uvec4 from[{vectors}]; }};
        layout(binding = 1) buffer To {{ uvec4 to[]; }};
        layout(push_constant) uniform Place {{ uint place; }};
        void main() {{ for (uint i = 0; i < {vectors}; i++) to[place * {vectors} + i] = from[i]; }}"
    ))?;
    let seen = rig.buffer("seen", &vec![0xff_u8; size * buffers.len()])?;
    let layout = pipeline.bind_group_layout(0)?;
    rig.in_compute_pass(|pass| {
        (0_u32..).zip(buffers).try_for_each(|(place, (buffer, _))| {
            let resources = [Resource::buffer(buffer), Resource::buffer(&seen)];
            pass.set_push_constants(0, &[place])?;
            dispatch(pass, &pipeline, &rig.group_for(&layout, &resources)?)
        })
    })?;
    let seen = seen.read::<u8>(..)?;
    for (place, (seen, (_, bytes))) in seen.chunks(size).zip(buffers).enumerate() {
        assert_eq!(seen, bytes, "buffer {place}");
    }
    Ok(())
}

/// A buffer that is full of one byte, and its contents.
fn filled(rig: &Rig, size: usize, byte: u8) -> Result<(Buffer, Vec<u8>)> {
    let bytes = vec![byte; size];
    Ok((rig.create_buffer_with("small", &bytes, USAGE)?, bytes))
}

fn each_keeps_its_own_bytes(rig: &Rig) -> Result<()> {
    let mut buffers = Vec::new();
    for (number, size) in [16, 256, 272, 4096, 4112]
        .iter()
        .flat_map(|&size| [size; 20])
        .enumerate()
    {
        let memory = [Memory::Device, Memory::Upload][number % 2];
        let buffer = rig.create_buffer_in("small", size as u64, USAGE, memory)?;
        buffers.push((buffer, vec![0; size]));
    }
    for round in 0..4 {
        let frame = (round % 2 == 0).then(|| rig.begin_frame()).transpose()?;
        for (number, (buffer, bytes)) in buffers.iter_mut().enumerate() {
            // Whole buffers, whose writes touch their neighbours', and then odd bytes at the end.
            let start = if round < 2 {
                0
            } else {
                bytes.len() - 1 - number % 7
            };
            bytes[start..].fill((number + 50 * round) as u8);
            buffer.write(start as u64, &bytes[start..])?;
        }
        frame.map(Frame::end).transpose()?;
        buffers
            .chunks(20)
            .try_for_each(|alike| expect(rig, alike))?;
    }
    Ok(())
}

fn copies_and_clears_reach_only_their_target(rig: &Rig) -> Result<()> {
    let mut buffers = (1..=5)
        .map(|byte| filled(rig, 256, byte))
        .collect::<Result<Vec<_>>>()?;
    let source = rig.create_buffer_with("source", &[7_u8; 16], USAGE | BufferUsage::COPY_SRC)?;
    let texture = rig.texture("texels", [2, 2], RGBA8)?;
    texture.write(&[9_u8; 16])?;
    let mut encoder = rig.encoder();
    encoder.copy_buffer(&source, &buffers[1].0, 240)?;
    encoder.clear_buffer(buffers[2].0.slice(4..))?;
    encoder.copy_texture_to_buffer(&texture, buffers[3].0.slice(32..48))?;
    encoder.submit()?;
    buffers[1].1[240..].fill(7);
    buffers[2].1[4..].fill(0);
    buffers[3].1[32..48].fill(9);
    expect(rig, &buffers)
}

fn offsets_count_from_the_start_of_the_buffer(rig: &Rig) -> Result<()> {
    let _before = filled(rig, 1024, 0xff)?;
    let words = rig.create_buffer_with("words", &Vec::from_iter(0..256_u32), USAGE)?;
    let copied = rig.buffer("copied", &[0_u32])?;
    let resources = [
        Resource::buffer(words.slice(256..260)),
        Resource::buffer(&copied),
    ];
    rig.run(&rig.compute(COPY_WORD)?, &resources)?;
    assert_eq!(copied.read::<u32>(..)?, [64]);
    let layout = rig.layout(&[
        LayoutEntry::new(0, BindingKind::UniformBuffer).dynamic(),
        LayoutEntry::new(1, BindingKind::StorageBuffer),
    ])?;
    rig.in_compute_pass(|pass| {
        pass.set_pipeline(&rig.compute_with(COPY_WORD, &[&layout])?)?;
        pass.set_bind_group(0, &rig.group_for(&layout, &resources)?, &[512])?;
        pass.dispatch(1, 1, 1)
    })?;
    assert_eq!(copied.read::<u32>(..)?, [192]);
    Ok(())
}

fn a_short_one_does_not_show_its_neighbour(rig: &Rig) -> Result<()> {
    let buffers = (1..=3)
        .map(|byte| filled(rig, 256, byte))
        .collect::<Result<Vec<_>>>()?;
    let index = rig.buffer("index", &[16_u32])?;
    let seen = rig.evaluate(
        "layout(binding = 0) uniform Small { uvec4 vectors[16]; };
        layout(binding = 1) buffer Index { uint index; };",
        &[Resource::buffer(&buffers[1].0), Resource::buffer(&index)],
        &["vectors[index - 1].x & 0xff", "vectors[index].x"],
    )?;
    assert_eq!(reds(seen), [2.0, 0.0]);
    Ok(())
}

fn new_ones_are_zero_where_old_ones_were(rig: &Rig) -> Result<()> {
    let mut kept = Vec::new();
    // Each round makes more than one block holds, and keeps a few, so that no block goes.
    for round in 0..4 {
        let mut new = Vec::new();
        for _ in 0..300 {
            new.push((rig.create_buffer("new", 4096, USAGE)?, vec![0; 4096]));
        }
        expect(rig, &new)?;
        for (number, (buffer, _)) in new.iter().enumerate() {
            let bytes = vec![round + 1; 4096];
            buffer.write(0, &bytes)?;
            match number % 50 {
                0 => kept.push((buffer.clone(), bytes)),
                // These are given up twice: now, and when they are dropped.
                1..25 => buffer.destroy(),
                _ => {}
            }
        }
    }
    expect(rig, &kept)
}

fn a_whole_block_may_go_while_its_writes_wait(rig: &Rig) -> Result<()> {
    let mut buffers = (0..300)
        .map(|_| filled(rig, 4096, 1))
        .collect::<Result<Vec<_>>>()?;
    buffers[0].0.write(0, &[2_u32])?;
    let last = buffers.split_off(299);
    drop(buffers);
    expect(rig, &last)
}

fn threads_make_and_drop_them_while_others_draw(rig: &Rig) -> Result<()> {
    let churn = |thread: u8| -> Result<()> {
        for round in 0..10 {
            let buffers = (0..20).map(|_| filled(rig, 2064 + 16 * round, thread));
            expect(rig, &buffers.collect::<Result<Vec<_>>>()?)?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = [1, 2, 3, 4].map(|thread| scope.spawn(move || churn(thread)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().expect("no thread panics"))
    })
}
