//! What the driver says that it is and has.

use std::ffi::CStr;

use ash::vk::{self, Format, FormatFeatureFlags as Has};

use crate::harness::*;

/// The minor version of Vulkan that an engine is offered, and whether it can ask who the driver is.
fn offer_to(engine: &CStr) -> (u32, bool) {
    let application = vk::ApplicationInfo::default().engine_name(engine);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    unsafe {
        let instance = entry().create_instance(&info, None).unwrap();
        let device = instance.enumerate_physical_devices().unwrap()[0];
        let version = instance.get_physical_device_properties(device).api_version;
        let extensions = instance
            .enumerate_device_extension_properties(device)
            .unwrap();
        instance.destroy_instance(None);
        let mut names = extensions.iter().map(|it| it.extension_name_as_c_str());
        let can_ask = names.any(|name| name == Ok(ash::khr::driver_properties::NAME));
        (vk::api_version_minor(version), can_ask)
    }
}

#[test]
fn it_is_a_cpu_device_that_claims_no_conformance() {
    let gpu = Gpu::open();
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    driver.conformance_version.major = 9;
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
    unsafe {
        gpu.instance
            .get_physical_device_properties2(gpu.physical, &mut all)
    };
    let name = all.properties.device_name_as_c_str().unwrap();
    assert!(name.to_bytes().starts_with(b"isogfx"));
    assert_eq!(all.properties.device_type, vk::PhysicalDeviceType::CPU);
    assert_eq!(driver.conformance_version.major, 0);
}

#[test]
fn wgpu_is_offered_a_version_in_which_it_does_not_ask_for_conformance() {
    assert_eq!(offer_to(c"wgpu-hal"), (1, false));
    assert_eq!(offer_to(c"ANGLE"), (3, true));
}

#[test]
fn it_has_the_features_that_vulkan_1_3_requires() {
    let gpu = Gpu::open();
    let mut of_1_2 = vk::PhysicalDeviceVulkan12Features::default();
    let mut of_1_3 = vk::PhysicalDeviceVulkan13Features::default();
    let mut all = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut of_1_2)
        .push_next(&mut of_1_3);
    unsafe {
        gpu.instance
            .get_physical_device_features2(gpu.physical, &mut all)
    };
    let required = [
        of_1_2.buffer_device_address,
        of_1_2.vulkan_memory_model,
        of_1_2.vulkan_memory_model_device_scope,
        of_1_3.compute_full_subgroups,
        of_1_3.descriptor_binding_inline_uniform_block_update_after_bind,
        of_1_3.dynamic_rendering,
        of_1_3.inline_uniform_block,
        of_1_3.maintenance4,
        of_1_3.pipeline_creation_cache_control,
        of_1_3.private_data,
        of_1_3.robust_image_access,
        of_1_3.shader_demote_to_helper_invocation,
        of_1_3.shader_integer_dot_product,
        of_1_3.shader_terminate_invocation,
        of_1_3.shader_zero_initialize_workgroup_memory,
        of_1_3.subgroup_size_control,
        of_1_3.synchronization2,
    ];
    assert_eq!(required, [vk::TRUE; 17]);
}

#[test]
fn a_device_with_what_is_not_offered_is_refused() {
    let gpu = Gpu::open();
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let plain = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    let refusal = |info| unsafe { gpu.instance.create_device(gpu.physical, &info, None).err() };
    let sparse = vk::PhysicalDeviceFeatures::default().sparse_binding(true);
    let mut protected = vk::PhysicalDeviceVulkan11Features::default().protected_memory(true);
    let names = [ash::khr::ray_query::NAME.as_ptr()];
    let no_feature = Some(vk::Result::ERROR_FEATURE_NOT_PRESENT);
    assert_eq!(refusal(plain.enabled_features(&sparse)), no_feature);
    assert_eq!(refusal(plain.push_next(&mut protected)), no_feature);
    let no_extension = Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT);
    assert_eq!(refusal(plain.enabled_extension_names(&names)), no_extension);
}

#[test]
fn every_core_command_is_found() {
    let gpu = Gpu::open();
    let (entry, instance, device) = (entry(), gpu.instance.handle(), gpu.handle());
    let found = |name: &CStr, function: vk::PFN_vkVoidFunction| {
        function.unwrap_or_else(|| panic!("{name:?} is missing")) as *const _
    };
    let of_instance = |name: &CStr| {
        found(name, unsafe {
            entry.get_instance_proc_addr(instance, name.as_ptr())
        })
    };
    let of_device = |name: &CStr| {
        found(name, unsafe {
            gpu.instance.get_device_proc_addr(device, name.as_ptr())
        })
    };
    ash::InstanceFnV1_0::load(of_instance);
    ash::InstanceFnV1_1::load(of_instance);
    ash::DeviceFnV1_0::load(of_device);
    ash::DeviceFnV1_1::load(of_device);
    ash::DeviceFnV1_2::load(of_device);
    ash::InstanceFnV1_3::load(of_instance);
    ash::DeviceFnV1_3::load(of_device);
}

#[test]
fn a_device_gives_no_command_of_an_instance_or_of_an_extension_that_it_lacks() {
    let gpu = Gpu::open();
    for name in [
        c"vkCreateDevice",
        c"vkTrimCommandPoolKHR",
        c"vkCmdDrawX",
        c"",
    ] {
        let function = unsafe {
            gpu.instance
                .get_device_proc_addr(gpu.handle(), name.as_ptr())
        };
        assert!(function.is_none(), "{name:?}");
    }
}

#[test]
fn with_maintenance5_a_device_gives_no_command_of_a_later_version_than_was_asked_for() {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    let instance = unsafe { entry().create_instance(&info, None) }.unwrap();
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let found = |extensions: &[&CStr]| unsafe {
        let names = Vec::from_iter(extensions.iter().map(|it| it.as_ptr()));
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names);
        let physical = instance.enumerate_physical_devices().unwrap()[0];
        let device = instance.create_device(physical, &info, None).unwrap();
        let found = [c"vkCmdDraw", c"vkWaitSemaphores", c"vkQueueSubmit2"].map(|name| {
            instance
                .get_device_proc_addr(device.handle(), name.as_ptr())
                .is_some()
        });
        device.destroy_device(None);
        found
    };
    assert_eq!(found(&[]), [true; 3]);
    assert_eq!(
        found(&[
            ash::khr::dynamic_rendering::NAME,
            ash::khr::maintenance5::NAME
        ]),
        [true, true, false]
    );
    unsafe { instance.destroy_instance(None) };
}

#[test]
fn the_budget_counts_the_memory_that_is_allocated() {
    const SIZE: u64 = 1 << 28;
    let gpu = Gpu::open();
    gpu.memory(SIZE);
    let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
    let mut all = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
    unsafe {
        gpu.instance
            .get_physical_device_memory_properties2(gpu.physical, &mut all)
    };
    // Other tests allocate meanwhile.
    assert!((SIZE..=budget.heap_budget[0]).contains(&budget.heap_usage[0]));
}

#[test]
fn a_list_that_does_not_fit_is_incomplete() {
    let (mut count, mut room) = (1, [vk::ExtensionProperties::default(); 2]);
    let list = entry().fp_v1_0().enumerate_instance_extension_properties;
    let result = unsafe { list(std::ptr::null(), &mut count, room.as_mut_ptr()) };
    assert_eq!((result, count), (vk::Result::INCOMPLETE, 1));
    assert_eq!(room.map(|it| it.spec_version > 0), [true, false]);
}

#[test]
fn a_pipeline_cache_starts_with_the_header_of_its_device() {
    let gpu = Gpu::open();
    unsafe {
        let cache = gpu.create_pipeline_cache(&Default::default(), None);
        let data = gpu.get_pipeline_cache_data(gpu.own(cache, ash::Device::destroy_pipeline_cache));
        let device = gpu.instance.get_physical_device_properties(gpu.physical);
        let words = [32, 1, device.vendor_id, device.device_id].map(u32::to_le_bytes);
        assert_eq!(
            data.unwrap()[..32],
            [words.as_flattened(), &device.pipeline_cache_uuid].concat()
        );
    }
}

/// Those formats that Vulkan requires and WebGPU lacks.
#[test]
fn required_formats_have_their_features() {
    let gpu = Gpu::open();
    let filtered = Has::SAMPLED_IMAGE | Has::SAMPLED_IMAGE_FILTER_LINEAR | Has::BLIT_SRC;
    let drawn = filtered | Has::COLOR_ATTACHMENT | Has::COLOR_ATTACHMENT_BLEND | Has::BLIT_DST;
    let buffers = Has::VERTEX_BUFFER | Has::UNIFORM_TEXEL_BUFFER | Has::STORAGE_TEXEL_BUFFER;
    for (format, of_images, of_buffers) in [
        (Format::B4G4R4A4_UNORM_PACK16, filtered, Has::empty()),
        (Format::R5G6B5_UNORM_PACK16, drawn, Has::empty()),
        (Format::A1R5G5B5_UNORM_PACK16, drawn, Has::empty()),
        (Format::A8B8G8R8_UNORM_PACK32, drawn, buffers),
        (Format::A8B8G8R8_SRGB_PACK32, drawn, Has::empty()),
        (Format::BC1_RGB_SRGB_BLOCK, filtered, Has::empty()),
        (
            Format::R32_SINT,
            Has::STORAGE_IMAGE_ATOMIC,
            Has::STORAGE_TEXEL_BUFFER_ATOMIC,
        ),
    ] {
        let has = unsafe {
            gpu.instance
                .get_physical_device_format_properties(gpu.physical, format)
        };
        assert!(
            has.optimal_tiling_features.contains(of_images),
            "{format:?}"
        );
        assert!(has.buffer_features.contains(of_buffers), "{format:?}");
    }
}

#[test]
fn a_messenger_gets_the_messages_that_it_asked_for_until_it_is_destroyed() {
    use vk::{
        DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type,
    };
    unsafe extern "system" fn add(
        _: Severity,
        _: Type,
        message: *const vk::DebugUtilsMessengerCallbackDataEXT,
        sum: *mut std::ffi::c_void,
    ) -> vk::Bool32 {
        unsafe { *sum.cast::<i32>() += (*message).message_id_number };
        vk::FALSE
    }
    let gpu = Gpu::open_with(&[ash::ext::debug_utils::NAME], &[]);
    let (utils, mut sum) = (
        ash::ext::debug_utils::Instance::new(&entry(), &gpu.instance),
        0_i32,
    );
    let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(Severity::ERROR)
        .message_type(Type::GENERAL)
        .pfn_user_callback(Some(add))
        .user_data((&raw mut sum).cast());
    let submit = |severity, number| unsafe {
        let message = vk::DebugUtilsMessengerCallbackDataEXT::default().message(c"text");
        utils.submit_debug_utils_message(
            severity,
            Type::GENERAL,
            &message.message_id_number(number),
        );
    };
    let messenger = unsafe { utils.create_debug_utils_messenger(&info, None) }.unwrap();
    submit(Severity::ERROR, 1);
    submit(Severity::INFO, 10);
    unsafe { utils.destroy_debug_utils_messenger(messenger, None) };
    submit(Severity::ERROR, 100);
    assert_eq!(sum, 1);
}

#[test]
fn a_report_callback_gets_the_messages_that_it_asked_for_until_it_is_destroyed() {
    #![allow(deprecated, reason = "programs still use the extension")]
    use std::ffi::{c_char, c_void};
    use vk::DebugReportFlagsEXT as Flags;

    unsafe extern "system" fn keep(
        _: Flags,
        _: vk::DebugReportObjectTypeEXT,
        object: u64,
        location: usize,
        code: i32,
        prefix: *const c_char,
        message: *const c_char,
        kept: *mut c_void,
    ) -> vk::Bool32 {
        let [prefix, message] = [prefix, message].map(|it| unsafe { CStr::from_ptr(it) });
        let line = format!("{object} {location} {code} {prefix:?} {message:?}");
        unsafe { (*kept.cast::<Vec<String>>()).push(line) };
        vk::FALSE
    }

    let gpu = Gpu::open_with(&[ash::ext::debug_report::NAME], &[]);
    let reports = ash::ext::debug_report::Instance::new(&entry(), &gpu.instance);
    let submit = |flags| unsafe {
        let (submit, instance) = (reports.fp().debug_report_message_ext, gpu.instance.handle());
        let (prefix, text) = (c"app".as_ptr(), c"text".as_ptr());
        submit(instance, flags, Default::default(), 0, 2, 3, prefix, text);
    };
    let mut kept = Vec::<String>::new();
    let info = vk::DebugReportCallbackCreateInfoEXT::default()
        .flags(Flags::ERROR)
        .pfn_callback(Some(keep))
        .user_data((&raw mut kept).cast());
    let callback = unsafe { reports.create_debug_report_callback(&info, None) }.unwrap();
    submit(Flags::WARNING);
    submit(Flags::ERROR);
    unsafe { reports.destroy_debug_report_callback(callback, None) };
    submit(Flags::ERROR);
    assert_eq!(kept, [r#"0 2 3 "app" "text""#]);
}
