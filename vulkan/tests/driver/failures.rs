//! What goes wrong ends in Vulkan's error for it, and the process lives.

use ash::vk;

use crate::harness::*;

#[test]
fn an_endless_loop_loses_its_device_and_no_other() {
    let (gpu, other) = (Gpu::open(), Gpu::open());
    let bindings = gpu.storage(&[gpu.buffer(&[1_u32, 0])]);
    let endless = "
        @group(0) @binding(0) var<storage, read_write> words: array<u32, 2>;
        @compute @workgroup_size(1) fn main() { while words[0] != 0 { words[1] += 1; } }";
    let pipeline = gpu.compute(endless, bindings);
    let fence = gpu.start(|it| gpu.dispatch(it, pipeline, bindings));
    let lost = Some(vk::Result::ERROR_DEVICE_LOST);
    unsafe {
        assert_eq!(gpu.wait_for_fences(&[fence], true, u64::MAX).err(), lost);
        assert_eq!(gpu.get_fence_status(fence).err(), lost);
        assert_eq!(gpu.device_wait_idle().err(), lost);
    }
    assert_eq!(gpu.submit(&[]).err(), lost);

    let word = other.buffer(&[0_u32]);
    other.run(|it| unsafe { other.cmd_fill_buffer(it, word.handle, 0, 4, 5) });
    assert_eq!(other.read::<u32>(word), [5]);
}

#[test]
fn allocations_fail_at_the_size_of_the_heap_and_succeed_once_memory_is_freed() {
    const GIGABYTE: u64 = 1 << 30;
    let gpu = Gpu::open();
    let full = Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    let allocate = |size| unsafe {
        gpu.allocate_memory(
            &vk::MemoryAllocateInfo::default().allocation_size(size),
            None,
        )
    };
    assert_eq!(allocate(u64::MAX), full);
    let properties = unsafe {
        gpu.instance
            .get_physical_device_memory_properties(gpu.physical)
    };
    let most = properties.memory_heaps[0].size / GIGABYTE;
    let held = Vec::from_iter((0..=most).map_while(|_| allocate(GIGABYTE).ok()));
    assert!((1..=most).contains(&(held.len() as u64)));
    assert_eq!(allocate(GIGABYTE), full);
    for memory in held {
        unsafe { gpu.free_memory(memory, None) };
    }
    gpu.memory(GIGABYTE);
}

#[test]
fn an_image_that_no_allocation_could_hold_gets_no_memory() {
    let gpu = Gpu::open();
    let info = Image::describe(FLOAT, [16384; 2]).array_layers(2048);
    let made = unsafe {
        let image = gpu.own(gpu.create_image(&info, None), ash::Device::destroy_image);
        let size = gpu.get_image_memory_requirements(image).size;
        gpu.allocate_memory(
            &vk::MemoryAllocateInfo::default().allocation_size(size),
            None,
        )
    };
    assert_eq!(made, Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
}

#[test]
fn a_broken_shader_gives_no_pipeline_and_leaves_the_device_usable() {
    let gpu = Gpu::open();
    let words = spirv("@compute @workgroup_size(1) fn main() {}");
    let (bindings, constants) = (gpu.bindings(&[]), Default::default());
    let cut = gpu.try_compute(&words[..words.len() - 3], bindings, &constants);
    assert_eq!(cut, Err(vk::Result::ERROR_UNKNOWN));
    let pipeline = gpu.try_compute(&words, bindings, &constants).unwrap();
    gpu.run(|it| gpu.dispatch(it, pipeline, bindings));
}

#[test]
fn a_shader_past_a_limit_gives_no_pipeline() {
    let gpu = Gpu::open();
    let bindings = gpu.bindings(&[]);
    for wgsl in [
        "@compute @workgroup_size(64, 64) fn main() {}",
        "var<workgroup> big: array<u32, 100000>; @compute @workgroup_size(1) fn main() { big[9] = 1; }",
        "@group(40) @binding(0) var<storage, read_write> far: u32;
        @compute @workgroup_size(1) fn main() { far = 1; }",
    ] {
        let made = gpu.try_compute(&spirv(wgsl), bindings, &Default::default());
        assert_eq!(made, Err(vk::Result::ERROR_UNKNOWN), "{wgsl}");
    }
}

#[test]
fn a_shader_reaches_no_memory_outside_its_descriptors() {
    let gpu = Gpu::open();
    let (words, ty) = (gpu.buffer(&[7_u32; 12]), vk::DescriptorType::STORAGE_BUFFER);
    let (bindings, middle) = (gpu.storage(&[words]), [whole(words).offset(16).range(16)]);
    unsafe { gpu.update_descriptor_sets(&[bindings.write(0, ty).buffer_info(&middle)], &[]) };
    let wild = "
        @group(0) @binding(0) var<storage, read_write> words: array<u32>;
        @group(3) @binding(5) var<storage, read_write> unbound: u32;
        @compute @workgroup_size(16) fn main(@builtin(local_invocation_index) index: u32) {
            words[index - 8] = words[index + 4] + unbound + 1;
        }";
    let pipeline = gpu.compute(wild, bindings);
    gpu.run(|it| gpu.dispatch(it, pipeline, bindings));
    assert_eq!(gpu.read::<[u32; 4]>(words), [[7; 4], [1; 4], [7; 4]]);
}
