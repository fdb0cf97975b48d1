//! `VkPipelineCache`. It holds nothing but its header: `soft` builds a program at its first draw or
//! dispatch, for the resources that are bound then.

use std::mem::MaybeUninit;

use ash::vk;

use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Listing, Object, Out, Owned, Ref, entry_points, give};
use crate::physical_device::uuid;

/// A `VkPipelineCache`.
pub struct PipelineCache;

impl Object for PipelineCache {
    type Handle = vk::PipelineCache;
}

/// A `VkPipelineCacheHeaderVersionOne`, which is little-endian on every machine.
fn header() -> Vec<u8> {
    let size = size_of::<vk::PipelineCacheHeaderVersionOne>() as u32;
    let version = vk::PipelineCacheHeaderVersion::ONE.as_raw().cast_unsigned();
    let [vendor, device] = [0, 0];
    let words = [size, version, vendor, device].map(u32::to_le_bytes);
    [words.as_flattened(), &uuid()].concat()
}

entry_points!(
    fn vkCreatePipelineCache(
        _device: Ref<Device>,
        _info: &vk::PipelineCacheCreateInfo,
        _allocator: Allocator,
        out: Out<Owned<PipelineCache>>,
    ) -> Result {
        give(out, PipelineCache)
    }

    fn vkDestroyPipelineCache(
        _device: Ref<Device>,
        _cache: Option<Owned<PipelineCache>>,
        _allocator: Allocator,
    ) {
    }

    fn vkGetPipelineCacheData(
        _device: Ref<Device>,
        _cache: Ref<PipelineCache>,
        size: &mut usize,
        #[len(*size)] out: Listing<u8>,
    ) -> Result {
        let header = header();
        if let Some(out) = out {
            if out.len() < header.len() {
                *size = 0;
                return Err(vk::Result::INCOMPLETE);
            }
            for (place, &byte) in out.iter_mut().zip(&header) {
                *place = MaybeUninit::new(byte);
            }
        }
        *size = header.len();
        Ok(())
    }

    fn vkMergePipelineCaches(
        _device: Ref<Device>,
        _into: Ref<PipelineCache>,
        _count: u32,
        _caches: *const vk::PipelineCache,
    ) -> Result {
        Ok(())
    }
);
