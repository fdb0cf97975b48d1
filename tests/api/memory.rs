//! Allocations, and memory over time.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use isogfx::*;

use crate::support::*;

tests![
    steady_frames_set_groups_and_write_without_allocating,
    memory_is_flat_over_many_frames,
    destroy_frees_memory_that_a_group_still_holds,
    a_dropped_buffer_waits_only_for_encoders_that_used_it,
    a_read_keeps_no_copy_of_the_uploads_that_it_landed,
    destroyed_small_buffers_make_room_for_other_sizes,
    memory_is_flat_where_few_small_buffers_survive,
    running_out_of_memory_is_an_error,
    running_out_of_memory_in_a_non_blocking_read_is_an_error,
    memory_is_flat_over_many_depth_ranges,
];

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    /// The largest allocation that this thread gets.
    static CEILING: Cell<usize> = const { Cell::new(usize::MAX) };
}
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every block comes from the system's allocator and goes back to it, with the same layout.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > CEILING.get() {
            return std::ptr::null_mut();
        }
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

fn allocations(work: impl FnOnce() -> Result<()>) -> Result<usize> {
    let before = ALLOCATIONS.get();
    work()?;
    Ok(ALLOCATIONS.get() - before)
}

#[track_caller]
fn assert_grew_at_most(allowed: usize, warm: Option<usize>, end: Option<usize>) {
    assert!(
        end <= warm.map(|bytes| bytes + allowed),
        "memory grew from {warm:?} to {end:?}"
    );
}

/// The bytes that the process occupies, a driver's too, where the system tells.
fn resident_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))?
        .split_whitespace()
        .next()?;
    Some(kilobytes.parse::<usize>().ok()? << 10)
}

fn steady_frames_set_groups_and_write_without_allocating(rig: &Rig) -> Result<()> {
    let (upload, device) = (
        rig.create_buffer_in("upload", 4096, BufferUsage::UNIFORM, Memory::Upload)?,
        rig.buffer("device", &[0_u8; 4096])?,
    );
    let (target, sampler) = (
        rig.texture("target", [4, 4], RGBA8)?,
        rig.sampler(SamplerDesc::LINEAR)?,
    );
    let layout = rig.layout(&[
        LayoutEntry::new(0, BindingKind::UniformBuffer).dynamic(),
        LayoutEntry::new(1, BindingKind::Texture),
    ])?;
    let group = |buffer: &Buffer| {
        rig.group_for(
            &layout,
            &[
                Resource::buffer(buffer.slice(..16)),
                Resource::Texture(&*rig.texture("texture", [1, 1], RGBA8)?, &sampler),
            ],
        )
    };
    let groups = [group(&upload)?, group(&device)?];
    let pipeline = rig.pipeline(
        &rig.shaders(COVER, PAINT)?
            .with_layout(&layout)
            .with_target(RGBA8),
    )?;
    for number in 0..6 {
        let mut frame = rig.begin_frame()?;
        let mut pass = frame.render_pass("draws", ColorTarget::load(&target))?;
        pass.set_pipeline(&pipeline)?;
        let mut counts = [0; 4];
        for draw in 0..100 {
            let offset = draw % 16 * 256;
            counts[0] += allocations(|| upload.write(offset.into(), &[number; 4]))?;
            counts[1] += allocations(|| device.write(u64::from(offset) + 1, &[number; 4]))?;
            counts[2] +=
                allocations(|| pass.set_bind_group(0, &groups[draw as usize % 2], &[offset]))?;
            counts[3] += allocations(|| pass.draw(0..3, 0..1))?;
        }
        pass.end();
        frame.end()?;
        assert!(number < 2 || counts == [0; 4], "frame {number}: {counts:?}");
    }
    Ok(())
}

fn memory_is_flat_over_many_frames(rig: &Rig) -> Result<()> {
    let (pipeline, total) = (rig.compute(COPY_WORD)?, rig.buffer("total", &[0_u32])?);
    let layout = pipeline.bind_group_layout(0)?;
    let run = |frames: std::ops::Range<u32>| -> Result<_> {
        for number in frames {
            let mut frame = rig.begin_frame()?;
            let memory = if number % 4 < 2 {
                Memory::Device
            } else {
                Memory::Upload
            };
            let (buffer, texture) = (
                rig.create_buffer_in("brief", 16 << 10, BufferUsage::all(), memory)?,
                rig.texture("brief", [64, 64], RGBA8)?,
            );
            buffer.write(0, &[number])?;
            dispatch(
                &mut frame.compute_pass("copy"),
                &pipeline,
                &rig.group_for(
                    &layout,
                    &[Resource::buffer(&buffer), Resource::buffer(&total)],
                )?,
            )?;
            frame
                .render_pass("clear", ColorTarget::clear(&texture, BLACK))?
                .end();
            if number % 2 == 0 {
                buffer.destroy();
                texture.destroy();
            }
            frame.end()?;
        }
        rig.wait()?;
        Ok((LIVE_BYTES.load(Relaxed), resident_bytes()))
    };
    let (warm, end) = (run(0..1000)?, run(1000..10_000)?);
    assert_eq!(total.read::<u32>(..)?, [9999]);
    // A leak of 8 bytes a frame would show in the first, and one of every fifth resource in the second.
    assert!(
        end.0 < warm.0 + (64 << 10),
        "the heap grew from {} to {}",
        warm.0,
        end.0
    );
    assert_grew_at_most(24 << 20, warm.1, end.1);
    Ok(())
}

fn destroy_frees_memory_that_a_group_still_holds(rig: &Rig) -> Result<()> {
    const SIZE: usize = 8 << 20;
    let buffer = rig.create_buffer_in("large", SIZE as u64, BufferUsage::all(), Memory::Upload)?;
    let (_group, before) = (
        rig.group_of(BindingKind::StorageBuffer, Resource::buffer(&buffer))?,
        LIVE_BYTES.load(Relaxed),
    );
    let mut frame = rig.begin_frame()?;
    frame.clear_buffer(&buffer)?;
    buffer.destroy();
    assert!(
        LIVE_BYTES.load(Relaxed) + SIZE / 2 > before,
        "the open frame lost its buffer"
    );
    frame.end()?;
    rig.wait()?;
    // The CPU's copy is on the heap, and on `soft` the device's is too.
    let copies = if rig.backend() == Backend::Soft { 2 } else { 1 };
    assert!(LIVE_BYTES.load(Relaxed) + copies * SIZE < before + SIZE / 2);
    Ok(())
}

fn a_dropped_buffer_waits_only_for_encoders_that_used_it(rig: &Rig) -> Result<()> {
    const SIZE: usize = 8 << 20;
    let target = rig.texture("target", [1, 1], RGBA8)?;
    let before = LIVE_BYTES.load(Relaxed);
    let held = || (LIVE_BYTES.load(Relaxed) + SIZE / 2 - before) / SIZE;
    // Only `soft` keeps buffers on the heap.
    let one = usize::from(rig.backend() == Backend::Soft);
    let buffer = rig.create_buffer("large", SIZE as u64, BufferUsage::VERTEX)?;
    let set = |mut encoder: Encoder| -> Result<Encoder> {
        encoder
            .render_pass("pass", ColorTarget::load(&target))?
            .set_vertex_buffer(0, &buffer)?;
        Ok(encoder)
    };
    set(rig.encoder())?.submit()?;
    let (_bystander, user) = (rig.encoder(), set(rig.encoder())?);
    drop(buffer);
    let _latecomer = rig.encoder();
    assert_eq!(held(), one);
    user.submit()?;
    assert_eq!(held(), 0);
    Ok(())
}

fn a_read_keeps_no_copy_of_the_uploads_that_it_landed(rig: &Rig) -> Result<()> {
    const SIZE: usize = 8 << 20;
    let before = LIVE_BYTES.load(Relaxed);
    let buffer =
        rig.create_buffer_in("large", SIZE as u64, BufferUsage::COPY_SRC, Memory::Upload)?;
    buffer.write(0, &vec![1_u8; SIZE])?;
    assert_eq!(buffer.read::<u8>(..1)?, [1]);
    drop(buffer);
    assert!(LIVE_BYTES.load(Relaxed) < before + SIZE / 2);
    Ok(())
}

fn destroyed_small_buffers_make_room_for_other_sizes(rig: &Rig) -> Result<()> {
    let mut dead = Vec::new();
    let mut run = |size: u64| -> Result<_> {
        let buffers =
            (0..(32 << 20) / size).map(|_| rig.create_buffer("small", size, BufferUsage::UNIFORM));
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        rig.wait()?;
        // The holes that `soft` leaves in the heap stay resident.
        let held = match rig.backend() {
            Backend::Soft => Some(LIVE_BYTES.load(Relaxed)),
            _ => resident_bytes(),
        };
        buffers.iter().for_each(Buffer::destroy);
        dead.extend(buffers);
        Ok(held)
    };
    let (warm, end) = (run(2048)?, run(4096)?);
    assert_grew_at_most(20 << 20, warm, end);
    Ok(())
}

fn memory_is_flat_where_few_small_buffers_survive(rig: &Rig) -> Result<()> {
    let mut survivors = Vec::new();
    let mut run = |rounds| -> Result<_> {
        for _ in 0..rounds {
            let buffers = (0..256).map(|_| rig.create_buffer("small", 4096, BufferUsage::UNIFORM));
            survivors.push(buffers.collect::<Result<Vec<_>>>()?.swap_remove(0));
        }
        rig.wait()?;
        Ok(resident_bytes())
    };
    // If each survivor kept its neighbours' memory, that would be 100 MB.
    let (warm, end) = (run(10)?, run(100)?);
    assert_grew_at_most(24 << 20, warm, end);
    Ok(())
}

fn running_out_of_memory_is_an_error(rig: &Rig) -> Result<()> {
    let buffer = rig.create_buffer("large", 8 << 20, BufferUsage::COPY_SRC)?;
    let (data, frame) = (vec![1_u8; 8 << 20], rig.begin_frame()?);
    CEILING.set(4 << 20);
    let written = buffer.write(0, &data);
    frame.end()?;
    let (made, read) = (
        rig.create_buffer_in("huge", 8 << 20, BufferUsage::VERTEX, Memory::Upload),
        buffer.read::<u8>(..),
    );
    CEILING.set(usize::MAX);
    refused!(written, OutOfMemory, "staged writes");
    refused!(made, OutOfMemory, "huge");
    refused!(read, OutOfMemory, "large");
    assert_eq!(buffer.read::<u8>(..4)?, [0; 4]);
    Ok(())
}

fn running_out_of_memory_in_a_non_blocking_read_is_an_error(rig: &Rig) -> Result<()> {
    let buffer = rig.create_buffer("large", 8 << 20, BufferUsage::COPY_SRC)?;
    let started = buffer.read_async::<u32>(..)?;
    CEILING.set(4 << 20);
    let (bytes, words) = (
        buffer.read_async::<u8>(..).and_then(Readback::wait),
        started.wait(),
    );
    CEILING.set(usize::MAX);
    refused!(bytes, OutOfMemory, "read");
    refused!(words, OutOfMemory, "read");
    assert_eq!(buffer.read_async::<u32>(..4)?.wait()?, [0]);
    Ok(())
}

fn memory_is_flat_over_many_depth_ranges(rig: &Rig) -> Result<()> {
    let depth = rig.texture("depth", [1, 1], Format::Depth32Float)?;
    let mut desc = rig.shaders(COVER, "void main() { gl_FragDepth = 0.0; }")?;
    desc.state.depth_stencil = Some(DepthStencilState::new(
        Format::Depth32Float,
        Compare::Always,
    ));
    let pipeline = rig.pipeline(&desc)?;
    let run = |steps: std::ops::Range<u8>| -> Result<_> {
        for min_depth in steps.map(|step| f32::from(step) / 256.0) {
            rig.in_render_pass(DepthStencilTarget::clear(&depth, 1.0), |pass| {
                pass.set_pipeline(&pipeline)?;
                pass.set_viewport(Viewport {
                    min_depth,
                    ..Viewport::new(0.0, 0.0, 1.0, 1.0)
                })?;
                pass.draw(0..3, 0..1)
            })?;
            assert_eq!(depth.read::<f32>()?, [min_depth]);
        }
        rig.wait()?;
        Ok(LIVE_BYTES.load(Relaxed))
    };
    // The second run comes back to the ranges of the first.
    let (warm, end) = (run(100..132)?, run(0..132)?);
    assert!(
        end < warm + (64 << 10),
        "the heap grew from {warm} to {end}"
    );
    Ok(())
}
