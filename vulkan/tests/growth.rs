//! Memory stays flat. The test has a process to itself, so that it can count every allocation.

#![cfg(target_pointer_width = "64")]
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each block is a call of Vulkan or of the allocator that keeps its rules"
)]

#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
#[path = "driver/harness/mod.rs"]
mod harness;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use harness::*;

static HELD: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.fetch_add(layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(memory, layout) }
    }
}

/// Asserts that `count` calls, after a few to warm up, come to hold less than a byte each.
fn assert_flat(what: &str, count: usize, mut work: impl FnMut()) {
    (0..20).for_each(|_| work());
    let before = HELD.load(Relaxed);
    (0..count).for_each(|_| work());
    let growth = HELD.load(Relaxed).saturating_sub(before);
    assert!(growth < count, "{count} {what} took {growth} bytes");
}

#[test]
fn memory_is_flat_over_many_devices_and_many_frames() {
    assert_flat("devices", 1000, || {
        let gpu = Gpu::open();
        let (_, pass) = gpu.canvas([4, 4]);
        gpu.run(|it| gpu.within(it, pass, &[gray(1.0)], || {}));
    });

    let gpu = Gpu::open();
    let ((image, pass), layout) = (gpu.canvas([4, 4]), gpu.storage(&[gpu.buffer(&[0.0_f32])]));
    let fragment = "
        @group(0) @binding(0) var<storage> value: f32;
        @fragment fn main() -> @location(0) vec4f { return vec4f(value); }";
    let desc = PipelineDesc {
        fragment: spirv(fragment),
        ..Default::default()
    };
    let pipeline = gpu.pipeline(pass, layout, desc);
    let (kept, mut frame) = (gpu.object_count(), 0.0_f32);
    assert_flat("frames", 10_000, || {
        frame += 1.0;
        let bindings = gpu.storage(&[gpu.buffer(&[frame])]);
        gpu.run(|it| unsafe {
            gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
            gpu.cmd_bind_descriptor_sets(it, GRAPHICS, layout.layout, 0, &[bindings.set], &[]);
            gpu.within(it, pass, &[gray(0.0)], || gpu.cover(it, layout, 0.0, 0.0));
        });
        gpu.destroy_all_but(kept);
    });
    assert_eq!(gpu.floats(&image), [frame; 16]);
}
