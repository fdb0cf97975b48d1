//! `VkBuffer`: a range of the back end's buffer that is its memory.

use std::sync::OnceLock;

use ash::vk;
use isogfx_api::backend::{BufferRange, Handle};

use super::memory::{self, Memory};
use crate::device::Device;
use crate::error::{Result, code_of, ensure};
use crate::ffi::{Allocator, Given, Object, Out, Output, Owned, Ref, entry_points, fields, give};
use crate::physical_device::limits::{BUFFER_ALIGNMENT, MAX_ALLOCATION};

/// A `VkBuffer`.
pub struct Buffer {
    size: u64,
    /// Its memory, and its first byte there.
    place: OnceLock<(Handle, u64)>,
    /// Its device address, once that was asked for, and what keeps it valid.
    address: OnceLock<Option<(u64, Handle)>>,
}

impl Object for Buffer {
    type Handle = vk::Buffer;
}

impl Buffer {
    /// Where some of its bytes are. The range stops at its end, which is what `VK_WHOLE_SIZE` asks for.
    #[inline]
    pub fn range(&self, offset: u64, size: u64) -> BufferRange {
        let range = self.borrowed_range(offset, size);
        BufferRange {
            buffer: range.buffer.clone(),
            offset: range.offset,
            size: range.size,
        }
    }

    /// As [`range`](Self::range), with no reference counted.
    #[inline]
    pub fn borrowed_range(&self, offset: u64, size: u64) -> BufferRange<&Handle> {
        let (memory, start) = self.place.get().expect("a buffer in use has memory");
        let offset = offset.min(self.size);
        BufferRange {
            buffer: memory,
            offset: start + offset,
            size: size.min(self.size - offset),
        }
    }

    /// Where its bytes from `offset` on are.
    #[inline]
    pub fn rest(&self, offset: u64) -> BufferRange {
        self.range(offset, vk::WHOLE_SIZE)
    }

    fn bind(&self, memory: &Memory, offset: u64) {
        self.place.get_or_init(|| (memory.buffer.clone(), offset));
    }
}

/// What a buffer of this size needs.
fn requirements(size: u64) -> vk::MemoryRequirements {
    let padded = size.checked_next_multiple_of(BUFFER_ALIGNMENT);
    memory::requirements(padded.unwrap_or(size), BUFFER_ALIGNMENT)
}

fields! {
    vk::DeviceBufferMemoryRequirements<'_> {
        description: &Given<vk::BufferCreateInfo> = p_create_info;
    }
    vk::BufferMemoryRequirementsInfo2<'_> {
        buffer: Ref<Buffer> = buffer;
    }
    vk::BufferDeviceAddressInfo<'_> {
        buffer: Ref<Buffer> = buffer;
    }
    vk::BindBufferMemoryInfo<'_> {
        buffer: Ref<Buffer> = buffer;
        memory: Ref<Memory> = memory;
    }
}

entry_points!(
    fn vkCreateBuffer(
        _device: Ref<Device>,
        info: &vk::BufferCreateInfo,
        _allocator: Allocator,
        out: Out<Owned<Buffer>>,
    ) -> Result {
        ensure(
            info.size <= MAX_ALLOCATION,
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
        )?;
        let buffer = Buffer {
            size: info.size,
            place: OnceLock::new(),
            address: OnceLock::new(),
        };
        give(out, buffer)
    }

    fn vkDestroyBuffer(
        _device: Ref<Device>,
        _buffer: Option<Owned<Buffer>>,
        _allocator: Allocator,
    ) {
    }

    fn vkGetBufferMemoryRequirements(
        _device: Ref<Device>,
        buffer: Ref<Buffer>,
        out: Out<vk::MemoryRequirements>,
    ) {
        out.write(requirements(buffer.size));
    }

    #[alias(KHR, khr::get_memory_requirements2)]
    fn vkGetBufferMemoryRequirements2(
        _device: Ref<Device>,
        info: &Given<vk::BufferMemoryRequirementsInfo2>,
        out: &mut Output<vk::MemoryRequirements2>,
    ) {
        memory::fill_requirements(out, requirements(info.buffer().size));
    }

    #[alias(KHR, khr::maintenance4)]
    fn vkGetDeviceBufferMemoryRequirements(
        _device: Ref<Device>,
        info: &Given<vk::DeviceBufferMemoryRequirements>,
        out: &mut Output<vk::MemoryRequirements2>,
    ) {
        memory::fill_requirements(out, requirements(info.description().size));
    }

    #[alias(KHR, khr::buffer_device_address)]
    fn vkGetBufferDeviceAddress(
        device: Ref<Device>,
        info: &Given<vk::BufferDeviceAddressInfo>,
    ) -> u64 {
        let buffer = info.buffer();
        let create = || {
            device
                .backend()
                .create_address(buffer.rest(0))
                .map_err(code_of)
                .ok()
        };
        let address = buffer.address.get_or_init(create);
        address.as_ref().map_or(0, |&(address, _)| address)
    }

    fn vkBindBufferMemory(
        _device: Ref<Device>,
        buffer: Ref<Buffer>,
        memory: Ref<Memory>,
        offset: u64,
    ) -> Result {
        buffer.bind(&memory, offset);
        Ok(())
    }

    #[alias(KHR, khr::bind_memory2)]
    fn vkBindBufferMemory2(
        _device: Ref<Device>,
        count: u32,
        #[len(count)] infos: &[Given<vk::BindBufferMemoryInfo>],
    ) -> Result {
        for info in infos {
            info.buffer().bind(&info.memory(), info.memory_offset);
        }
        Ok(())
    }
);
