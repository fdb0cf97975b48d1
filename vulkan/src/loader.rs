//! Finds entry points by name, for the loader and for applications.

use std::ffi::CStr;

use ash::vk;

use crate::device::Device;
use crate::error::Result;
use crate::ffi::{EntryPoint, Level, Ref, Text, entry_points};
use crate::instance::Instance;
use crate::{
    clock, command, debug_report, debug_utils, descriptor, device, extension, instance,
    physical_device, pipeline, private_data, query, queue, render_pass, resource, submit, sync,
    unoffered, wsi,
};

/// The version of the loader's interface with drivers. From 5 on, the loader checks API versions.
const INTERFACE_VERSION: u32 = 5;

/// Every command.
static TABLES: &[&[&[EntryPoint]]] = &[
    &[
        ENTRY_POINTS,
        clock::ENTRY_POINTS,
        instance::ENTRY_POINTS,
        device::ENTRY_POINTS,
        queue::ENTRY_POINTS,
        query::ENTRY_POINTS,
        private_data::ENTRY_POINTS,
        submit::ENTRY_POINTS,
        debug_report::ENTRY_POINTS,
        debug_utils::ENTRY_POINTS,
        unoffered::ENTRY_POINTS,
    ],
    physical_device::TABLES,
    resource::TABLES,
    sync::TABLES,
    descriptor::TABLES,
    render_pass::TABLES,
    pipeline::TABLES,
    command::TABLES,
    wsi::TABLES,
];

/// The command of this name, and the extension that the name belongs to.
fn find(name: Text) -> Option<(&'static EntryPoint, Option<&'static CStr>)> {
    let name = name.get().to_str().ok()?;
    let mut entry_points = TABLES.iter().copied().flatten().copied().flatten();
    entry_points.find_map(
        |entry| match (name.strip_prefix(entry.name)?, entry.alias) {
            ("", _) => Some((entry, entry.extension)),
            (rest, Some((suffix, extension))) if rest == suffix => Some((entry, Some(extension))),
            _ => None,
        },
    )
}

/// The version of Vulkan that added a core command of devices, unless that was 1.0.
fn version_of(entry: &EntryPoint) -> Option<u32> {
    match (entry.name, entry.alias) {
        (
            "vkGetDeviceQueue2"
            | "vkCreateSamplerYcbcrConversion"
            | "vkDestroySamplerYcbcrConversion",
            _,
        ) => Some(vk::API_VERSION_1_1),
        (_, alias) => extension::core_version(alias?.1),
    }
}

fn find_for_instance(instance: Option<Ref<Instance>>, name: Text) -> Option<&'static EntryPoint> {
    let (entry, extension) = find(name)?;
    let is_available = match instance {
        _ if entry.name == "vkGetInstanceProcAddr" => true,
        None => entry.level == Level::Global,
        Some(instance) => {
            let is_of_device = |name| extension::of_device().any(|(it, _)| it == name);
            entry.level != Level::Global
                && extension.is_none_or(|it| instance.extensions.contains(it) || is_of_device(it))
        }
    };
    is_available.then_some(entry)
}

entry_points!(
    fn vkGetInstanceProcAddr(
        instance: Option<Ref<Instance>>,
        name: Text,
    ) -> vk::PFN_vkVoidFunction {
        Some(find_for_instance(instance, name)?.function)
    }

    fn vkGetDeviceProcAddr(device: Ref<Device>, name: Text) -> vk::PFN_vkVoidFunction {
        let (entry, extension) = find(name)?;
        // An extension of the instance may have commands for devices too.
        let is_enabled = match extension {
            Some(it) => {
                device.extensions.contains(it) || extension::is_among(it, extension::OF_INSTANCE)
            }
            None => version_of(entry).is_none_or(|version| version <= device.command_version),
        };
        (entry.level == Level::Device && is_enabled).then_some(entry.function)
    }

    fn vk_icdNegotiateLoaderICDInterfaceVersion(version: &mut u32) -> Result {
        *version = INTERFACE_VERSION.min(*version);
        Ok(())
    }

    fn vk_icdGetInstanceProcAddr(
        instance: Option<Ref<Instance>>,
        name: Text,
    ) -> vk::PFN_vkVoidFunction {
        Some(find_for_instance(instance, name)?.function)
    }

    fn vk_icdGetPhysicalDeviceProcAddr(
        instance: Option<Ref<Instance>>,
        name: Text,
    ) -> vk::PFN_vkVoidFunction {
        let entry = find_for_instance(instance, name)?;
        (entry.level == Level::PhysicalDevice).then_some(entry.function)
    }
);
