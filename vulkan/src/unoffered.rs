//! Core commands of features that are not offered. Vulkan requires them to exist, and forbids calling them.

use std::ffi::c_void;

use ash::vk;

use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Ref, entry_points};
use crate::queue::Queue;

const REFUSED: Result = Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);

entry_points!(
    fn vkQueueBindSparse(
        _queue: Ref<Queue>,
        _count: u32,
        _infos: *const vk::BindSparseInfo,
        _fence: vk::Fence,
    ) -> Result {
        REFUSED
    }

    fn vkCreateSamplerYcbcrConversion(
        _device: Ref<Device>,
        _info: &vk::SamplerYcbcrConversionCreateInfo,
        _allocator: Allocator,
        _out: *mut vk::SamplerYcbcrConversion,
    ) -> Result {
        REFUSED
    }

    fn vkDestroySamplerYcbcrConversion(
        _device: Ref<Device>,
        _conversion: vk::SamplerYcbcrConversion,
        _allocator: Allocator,
    ) {
    }

    #[alias(KHR, khr::buffer_device_address)]
    fn vkGetBufferOpaqueCaptureAddress(_device: Ref<Device>, _info: *const c_void) -> u64 {
        0
    }

    #[alias(KHR, khr::buffer_device_address)]
    fn vkGetDeviceMemoryOpaqueCaptureAddress(_device: Ref<Device>, _info: *const c_void) -> u64 {
        0
    }
);
