//! The variables that the driver reads. The test has a process to itself, so that it can set them.

#![cfg(target_pointer_width = "64")]
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each block is a call of Vulkan that keeps its rules, or sets a variable while no other thread runs"
)]

#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
#[path = "driver/harness/mod.rs"]
mod harness;

use std::env::{remove_var, set_var};
use std::path::Path;

use ash::{ext::debug_utils, vk};
use harness::*;

fn bad_values_refuse_the_device() {
    let gpu = Gpu::open();
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    for (name, value) in [
        ("ISOGFX_THREADS", "0"),
        ("ISOGFX_SIMD", "mmx"),
        ("ISOGFX_TIME_LIMIT", "-1"),
        ("ISOGFX_TIME_LIMIT", "soon"),
    ] {
        unsafe {
            set_var(name, value);
            let refusal = gpu.instance.create_device(gpu.physical, &info, None).err();
            assert_eq!(
                refusal,
                Some(vk::Result::ERROR_INITIALIZATION_FAILED),
                "{name}"
            );
            remove_var(name);
        }
    }
}

fn each_finding_is_saved_once_under_the_name_of_its_module() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    unsafe {
        set_var("ISOGFX_CHECK", "1");
        set_var("ISOGFX_REPORT_DIR", folder);
    }
    let gpu = Gpu::open_with(&[debug_utils::NAME], &[]);
    let bindings = gpu.storage(&[gpu.buffer(&[0_u32])]);
    let utils = debug_utils::Device::new(&gpu.instance, &gpu);
    // Two shaders of one name, whose stores have the same place among their instructions.
    let pipelines = ["+", "*"].map(|operator| {
        let module = gpu.shader(&spirv(&format!(
            "@group(0) @binding(0) var<storage, read_write> word: u32;
            @compute @workgroup_size(2)
            fn main(@builtin(local_invocation_index) index: u32) {{ word = index {operator} index; }}"
        )));
        let name = vk::DebugUtilsObjectNameInfoEXT::default()
            .object_handle(module)
            .object_name(c"racer");
        unsafe { utils.set_debug_utils_object_name(&name) }.unwrap();
        gpu.try_compute_of(module, bindings, &Default::default()).unwrap()
    });
    for _ in 0..2 {
        gpu.run(|it| {
            pipelines
                .into_iter()
                .for_each(|pipeline| gpu.dispatch(it, pipeline, bindings))
        });
    }

    let report = take_report();
    assert!(
        report.starts_with("racer:") && report.contains("data-race"),
        "{report}"
    );
    let places = Vec::from_iter(report.lines().map(|line| line.split(": ").next()));
    assert!(
        matches!(places[..], [first, second] if first == second),
        "{report}"
    );
}

/// The checker must be on.
fn an_unwritten_descriptor_in_an_array_is_found() {
    let gpu = Gpu::open();
    let (words, images) = (
        vk::DescriptorType::STORAGE_BUFFER,
        vk::DescriptorType::SAMPLED_IMAGE,
    );
    let bindings = gpu.bindings(&[binding(0, words), binding(1, images).descriptor_count(9)]);
    let infos = [whole(gpu.buffer(&[5_u32]))];
    unsafe { gpu.update_descriptor_sets(&[bindings.write(0, words).buffer_info(&infos)], &[]) };
    let wgsl = "enable wgpu_binding_array;
        @group(0) @binding(0) var<storage, read_write> word: u32;
        @group(0) @binding(1) var images: binding_array<texture_2d<u32>>;
        @compute @workgroup_size(1) fn main() { word = textureDimensions(images[word]).x; }";
    let pipeline = gpu.compute(wgsl, bindings);
    gpu.run(|it| gpu.dispatch(it, pipeline, bindings));
    let report = take_report();
    assert!(report.contains("nothing is bound at index 5"), "{report}");
}

fn take_report() -> String {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}.txt", std::process::id()));
    let report = std::fs::read_to_string(&file).unwrap();
    std::fs::remove_file(file).unwrap();
    report
}

#[test]
fn the_driver_heeds_its_variables() {
    bad_values_refuse_the_device();
    each_finding_is_saved_once_under_the_name_of_its_module();
    an_unwritten_descriptor_in_an_array_is_found();
}
