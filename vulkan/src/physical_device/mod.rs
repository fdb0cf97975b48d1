//! `VkPhysicalDevice`: what the driver offers.

pub mod features;
mod formats;
pub mod heap;
pub mod limits;
mod properties;

use std::ffi::CStr;

use ash::{khr, vk};

pub use properties::uuid;

use crate::error::Result;
use crate::extension::{self, Extension};
use crate::ffi::{
    EntryPoint, Level, Listing, Object, Out, Output, Ref, Text, entry_points, list, list_into,
};

/// The version of Vulkan that the driver implements.
pub const API_VERSION: u32 =
    vk::make_api_version(0, 1, 3, vk::api_version_patch(vk::HEADER_VERSION_COMPLETE));

pub static TABLES: &[&[EntryPoint]] = &[
    ENTRY_POINTS,
    features::ENTRY_POINTS,
    formats::ENTRY_POINTS,
    heap::ENTRY_POINTS,
    properties::ENTRY_POINTS,
];

/// A `VkPhysicalDevice`.
pub struct PhysicalDevice {
    api_version: u32,
    /// The version that the application asked its instance for.
    pub requested_version: u32,
    /// The device extensions that it offers.
    pub extensions: Vec<Extension>,
}

impl Object for PhysicalDevice {
    type Handle = vk::PhysicalDevice;
    const LEVEL: Level = Level::PhysicalDevice;
}

impl PhysicalDevice {
    /// The device as an application with this engine sees it.
    ///
    /// wgpu hides a device whose conformance version is 0, as that of an uncertified driver must be. It
    /// only asks on Vulkan 1.2 or through `VK_KHR_driver_properties`, so it is offered neither. It finds
    /// all else of 1.2 and 1.3 among the extensions.
    pub fn for_application(engine: Option<&CStr>, requested_version: u32) -> Self {
        let mut extensions = Vec::from_iter(extension::of_device());
        let mut api_version = API_VERSION;
        if engine == Some(c"wgpu-hal") {
            extensions.retain(|&(name, _)| name != khr::driver_properties::NAME);
            api_version = vk::make_api_version(0, 1, 1, vk::api_version_patch(API_VERSION));
        }
        Self {
            api_version,
            requested_version,
            extensions,
        }
    }
}

fn queue_family() -> vk::QueueFamilyProperties {
    vk::QueueFamilyProperties {
        queue_flags: vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER,
        queue_count: 1,
        timestamp_valid_bits: 64,
        min_image_transfer_granularity: vk::Extent3D::default().width(1).height(1).depth(1),
    }
}

entry_points!(
    fn vkEnumerateDeviceExtensionProperties(
        device: Ref<PhysicalDevice>,
        layer: Option<Text>,
        count: &mut u32,
        #[len(*count)] out: Listing<vk::ExtensionProperties>,
    ) -> Result {
        extension::enumerate(&device.extensions, layer, count, out)
    }

    fn vkEnumerateDeviceLayerProperties(
        _device: Ref<PhysicalDevice>,
        count: &mut u32,
        #[len(*count)] out: Listing<vk::LayerProperties>,
    ) -> Result {
        list(count, out, [])
    }

    fn vkGetPhysicalDeviceQueueFamilyProperties(
        _device: Ref<PhysicalDevice>,
        count: &mut u32,
        #[len(*count)] out: Listing<vk::QueueFamilyProperties>,
    ) {
        _ = list(count, out, [queue_family()]);
    }

    #[alias(KHR, khr::get_physical_device_properties2)]
    fn vkGetPhysicalDeviceQueueFamilyProperties2(
        _device: Ref<PhysicalDevice>,
        count: &mut u32,
        #[len(*count)] out: Option<&mut [Output<vk::QueueFamilyProperties2>]>,
    ) {
        _ = list_into(count, out, [queue_family()], |place, family| {
            place.queue_family_properties = family;
        });
    }

    /// The checker is part of the device, and no tool.
    #[alias(EXT, ext::tooling_info)]
    fn vkGetPhysicalDeviceToolProperties(
        _device: Ref<PhysicalDevice>,
        count: Out<u32>,
        _out: *mut vk::PhysicalDeviceToolProperties,
    ) -> Result {
        count.write(0);
        Ok(())
    }

    #[alias(KHR, khr::external_memory_capabilities)]
    fn vkGetPhysicalDeviceExternalBufferProperties(
        _device: Ref<PhysicalDevice>,
        info: &vk::PhysicalDeviceExternalBufferInfo,
        out: &mut Output<vk::ExternalBufferProperties>,
    ) {
        out.external_memory_properties =
            vk::ExternalMemoryProperties::default().compatible_handle_types(info.handle_type);
    }

    #[alias(KHR, khr::external_fence_capabilities)]
    fn vkGetPhysicalDeviceExternalFenceProperties(
        _device: Ref<PhysicalDevice>,
        _info: &vk::PhysicalDeviceExternalFenceInfo,
        out: &mut Output<vk::ExternalFenceProperties>,
    ) {
        out.export_from_imported_handle_types = Default::default();
        out.compatible_handle_types = Default::default();
        out.external_fence_features = Default::default();
    }

    #[alias(KHR, khr::external_semaphore_capabilities)]
    fn vkGetPhysicalDeviceExternalSemaphoreProperties(
        _device: Ref<PhysicalDevice>,
        _info: &vk::PhysicalDeviceExternalSemaphoreInfo,
        out: &mut Output<vk::ExternalSemaphoreProperties>,
    ) {
        out.export_from_imported_handle_types = Default::default();
        out.compatible_handle_types = Default::default();
        out.external_semaphore_features = Default::default();
    }
);
