//! Frames, and when writes and reads happen.

use isogfx::*;

use crate::support::*;

tests![
    slots_rotate,
    beginning_a_frame_waits_for_its_slot,
    frames_do_not_nest,
    a_write_in_a_frame_lands_before_all_its_passes,
    a_write_between_frames_lands_after_earlier_frames,
    passes_run_after_the_frame_ends_in_order,
    a_blocking_read_in_a_frame_is_an_error,
    a_read_in_a_frame_sees_what_the_frame_leaves,
    a_dropped_frame_keeps_its_writes_and_loses_its_passes,
];

fn slots_rotate(rig: &Rig) -> Result<()> {
    let device = rig.open(DeviceOptions {
        frames_in_flight: 3,
        ..Default::default()
    })?;
    for (number, slot) in (0..).zip([0, 1, 2, 0, 1, 2, 0]) {
        let frame = device.begin_frame()?;
        assert_eq!((frame.number(), frame.slot()), (number, slot));
        frame.end()?;
    }
    breaks!(
        rig.open(DeviceOptions {
            frames_in_flight: 0,
            ..Default::default()
        }),
        FramesInFlight,
        "0 frames"
    );
    Ok(())
}

fn beginning_a_frame_waits_for_its_slot(rig: &Rig) -> Result<()> {
    let counter = rig.buffer("counter", &[0_u32])?;
    let (pipeline, group) = (
        rig.compute(INCREMENT)?,
        rig.group_of(BindingKind::StorageBuffer, Resource::buffer(&counter))?,
    );
    let mut reads = std::collections::VecDeque::<Readback<u32>>::new();
    for number in 0..10 {
        let mut frame = rig.begin_frame()?;
        // The frame two before this one is done, and with it the read that came before that.
        if number >= 3 {
            let read = reads.pop_front().unwrap();
            assert!(read.is_ready());
            assert_eq!(read.wait()?, [number - 2]);
        }
        dispatch(&mut frame.compute_pass("count"), &pipeline, &group)?;
        reads.push_back(counter.read_async(..)?);
        frame.end()?;
    }
    Ok(())
}

fn frames_do_not_nest(rig: &Rig) -> Result<()> {
    let frame = rig.begin_frame()?;
    refused!(rig.begin_frame(), DuringFrame, "begin a frame");
    frame.end()?;
    assert_eq!(rig.begin_frame()?.number(), 1);
    Ok(())
}

fn a_write_in_a_frame_lands_before_all_its_passes(rig: &Rig) -> Result<()> {
    let pipeline = rig.compute(COPY_WORD)?;
    for memory in [Memory::Device, Memory::Upload] {
        let (source, seen) = (
            rig.create_buffer_in("source", 4, BufferUsage::UNIFORM, memory)?,
            rig.buffer("seen", &[0_u32])?,
        );
        let group = rig.group_for(
            &pipeline.bind_group_layout(0)?,
            &[Resource::buffer(&source), Resource::buffer(&seen)],
        )?;
        let mut frame = rig.begin_frame()?;
        source.write(0, &[1_u32])?;
        dispatch(&mut frame.compute_pass("copy"), &pipeline, &group)?;
        source.write(0, &[2_u32])?;
        frame.end()?;
        source.write(0, &[3_u32])?;
        assert_eq!(seen.read::<u32>(..)?, [2], "{memory:?}");
    }
    Ok(())
}

fn a_write_between_frames_lands_after_earlier_frames(rig: &Rig) -> Result<()> {
    let buffer = rig.buffer("buffer", &[1_u32, 1])?;
    let mut frame = rig.begin_frame()?;
    frame.clear_buffer(&buffer)?;
    frame.end()?;
    buffer.write(0, &[5_u32])?;
    assert_eq!(buffer.read::<u32>(..)?, [5, 0]);
    Ok(())
}

fn passes_run_after_the_frame_ends_in_order(rig: &Rig) -> Result<()> {
    let (number, before) = (
        rig.buffer("number", &[1_u32])?,
        rig.buffer("before", &[0_u32])?,
    );
    let group = rig.group_of(BindingKind::StorageBuffer, Resource::buffer(&number))?;
    let mut frame = rig.begin_frame()?;
    for change in ["count += 2u", "count *= 10u", "count += 4u"] {
        dispatch(
            &mut frame.compute_pass(change),
            &rig.compute(&INCREMENT.replace("count++", change))?,
            &group,
        )?;
    }
    let mut at_once = rig.encoder();
    at_once.copy_buffer(&number, &before, 0)?;
    at_once.submit()?;
    frame.end()?;
    assert_eq!(
        (before.read::<u32>(..)?, number.read::<u32>(..)?),
        (vec![1], vec![34])
    );
    Ok(())
}

fn a_blocking_read_in_a_frame_is_an_error(rig: &Rig) -> Result<()> {
    let (buffer, texture) = (
        rig.buffer("stats", &[0_u32])?,
        rig.texture("photo", [1, 1], RGBA8)?,
    );
    let frame = rig.begin_frame()?;
    refused!(buffer.read::<u32>(..), DuringFrame, "stats", "read_async");
    refused!(texture.read::<u32>(), DuringFrame, "photo");
    refused!(
        buffer.read_async::<u32>(..)?.wait(),
        DuringFrame,
        "end the frame"
    );
    frame.end()
}

fn a_read_in_a_frame_sees_what_the_frame_leaves(rig: &Rig) -> Result<()> {
    let buffer = rig.buffer("buffer", &[1_u32, 2])?;
    let mut frame = rig.begin_frame()?;
    let read = buffer.read_async::<u32>(..)?;
    frame.clear_buffer(buffer.slice(4..))?;
    assert!(!read.is_ready());
    let awaiting = std::thread::spawn(move || pollster::block_on(read));
    frame.end()?;
    buffer.write(0, &[7_u32, 7])?;
    assert_eq!(awaiting.join().unwrap()?, [1, 0]);
    Ok(())
}

fn a_dropped_frame_keeps_its_writes_and_loses_its_passes(rig: &Rig) -> Result<()> {
    let buffer = rig.buffer("buffer", &[1_u32, 2])?;
    let mut frame = rig.begin_frame()?;
    buffer.write(0, &[3_u32])?;
    frame.clear_buffer(&buffer)?;
    drop(frame);
    assert_eq!(buffer.read::<u32>(..)?, [3, 2]);
    Ok(())
}
