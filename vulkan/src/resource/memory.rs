//! `VkDeviceMemory`. It is one buffer of the back end, which starts as zeros and is always mapped.

use ash::vk;
use isogfx_api::BufferUsage;
use isogfx_api::backend::Handle;

use crate::device::Device;
use crate::error::{Result, code_of, ensure};
use crate::ffi::{Allocator, Given, Object, Out, Output, Owned, Ref, entry_points, fields, give};
use crate::physical_device::heap::Reservation;
use crate::physical_device::limits::MAX_ALLOCATION;

/// A `VkDeviceMemory`.
pub struct Memory {
    pub buffer: Handle,
    reserved: Reservation,
}

impl Object for Memory {
    type Handle = vk::DeviceMemory;
}

impl Memory {
    pub fn allocate(device: &Device, size: u64) -> Result<Self> {
        ensure(
            size <= MAX_ALLOCATION,
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
        )?;
        let reserved = Reservation::new(size)?;
        let buffer = device
            .backend()
            .create_buffer("device memory", size.max(1), BufferUsage::all())
            .map_err(code_of)?;
        Ok(Self { buffer, reserved })
    }

    fn map(&self, device: &Device, offset: u64, out: Out<'_, *mut u8>) -> Result {
        let start = device.backend().map_buffer(&self.buffer);
        let start = start.ok_or(vk::Result::ERROR_MEMORY_MAP_FAILED)?;
        out.write(start.as_ptr().wrapping_add(offset as usize));
        Ok(())
    }

    /// Ends it, once the work that was submitted has run.
    pub fn free(&self, device: &Device) {
        // Resources and descriptors may hold the buffer for long. On a lost device it ends with them.
        let buffer = self.buffer.clone();
        _ = device
            .queue
            .push_brief(move |engine| engine.backend.release_buffer(&buffer));
    }
}

/// What a resource needs of the one type of memory.
pub fn requirements(size: u64, alignment: u64) -> vk::MemoryRequirements {
    vk::MemoryRequirements {
        size,
        alignment,
        memory_type_bits: 1,
    }
}

/// Fills in the requirements of a resource, which gains nothing from an allocation of its own.
pub fn fill_requirements(out: &mut Output<vk::MemoryRequirements2>, of: vk::MemoryRequirements) {
    out.memory_requirements = of;
    if let Some(dedicated) = out.next::<vk::MemoryDedicatedRequirements>() {
        dedicated.prefers_dedicated_allocation = vk::FALSE;
        dedicated.requires_dedicated_allocation = vk::FALSE;
    }
}

fields! {
    vk::MemoryMapInfoKHR<'_> {
        memory: Ref<Memory> = memory;
    }
}

entry_points!(
    fn vkAllocateMemory(
        device: Ref<Device>,
        info: &vk::MemoryAllocateInfo,
        _allocator: Allocator,
        out: Out<Owned<Memory>>,
    ) -> Result {
        give(out, Memory::allocate(&device, info.allocation_size)?)
    }

    fn vkFreeMemory(device: Ref<Device>, memory: Option<Owned<Memory>>, _allocator: Allocator) {
        if let Some(memory) = memory {
            memory.free(&device);
        }
    }

    fn vkMapMemory(
        device: Ref<Device>,
        memory: Ref<Memory>,
        offset: u64,
        _size: u64,
        _flags: vk::MemoryMapFlags,
        out: Out<*mut u8>,
    ) -> Result {
        memory.map(&device, offset, out)
    }

    #[extension(khr::map_memory2)]
    fn vkMapMemory2KHR(
        device: Ref<Device>,
        info: &Given<vk::MemoryMapInfoKHR>,
        out: Out<*mut u8>,
    ) -> Result {
        info.memory().map(&device, info.offset, out)
    }

    fn vkUnmapMemory(_device: Ref<Device>, _memory: Ref<Memory>) {}

    #[extension(khr::map_memory2)]
    fn vkUnmapMemory2KHR(_device: Ref<Device>, _info: &vk::MemoryUnmapInfoKHR) -> Result {
        Ok(())
    }

    fn vkFlushMappedMemoryRanges(
        _device: Ref<Device>,
        _count: u32,
        _ranges: *const vk::MappedMemoryRange,
    ) -> Result {
        Ok(())
    }

    fn vkInvalidateMappedMemoryRanges(
        _device: Ref<Device>,
        _count: u32,
        _ranges: *const vk::MappedMemoryRange,
    ) -> Result {
        Ok(())
    }

    fn vkGetDeviceMemoryCommitment(_device: Ref<Device>, memory: Ref<Memory>, out: Out<u64>) {
        out.write(memory.reserved.bytes());
    }
);
