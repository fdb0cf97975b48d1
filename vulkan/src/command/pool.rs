//! `VkCommandPool`.

use ash::vk;
use parking_lot::Mutex;

use super::CommandBuffer;
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{
    Allocator, Children, Given, Object, Out, Owned, Ref, Slots, entry_points, fields, give,
};

/// A `VkCommandPool`.
#[derive(Default)]
pub struct CommandPool {
    buffers: Mutex<Children<CommandBuffer>>,
}

impl Object for CommandPool {
    type Handle = vk::CommandPool;
}

fields! {
    vk::CommandBufferAllocateInfo<'_> {
        pool: Ref<CommandPool> = command_pool;
    }
}

entry_points!(
    fn vkCreateCommandPool(
        _device: Ref<Device>,
        _info: &vk::CommandPoolCreateInfo,
        _allocator: Allocator,
        out: Out<Owned<CommandPool>>,
    ) -> Result {
        give(out, CommandPool::default())
    }

    fn vkDestroyCommandPool(
        _device: Ref<Device>,
        _pool: Option<Owned<CommandPool>>,
        _allocator: Allocator,
    ) {
    }

    fn vkResetCommandPool(
        _device: Ref<Device>,
        pool: Ref<CommandPool>,
        flags: vk::CommandPoolResetFlags,
    ) -> Result {
        let release = flags.contains(vk::CommandPoolResetFlags::RELEASE_RESOURCES);
        for buffer in pool.buffers.lock().iter() {
            // SAFETY: while a pool is reset, none of its buffers is pending or in use by a thread.
            unsafe { buffer.exclusive() }.reset(release);
        }
        Ok(())
    }

    /// A pool has no memory but that of its buffers.
    #[alias(KHR, khr::maintenance1)]
    fn vkTrimCommandPool(
        _device: Ref<Device>,
        _pool: Ref<CommandPool>,
        _flags: vk::CommandPoolTrimFlags,
    ) {
    }

    fn vkAllocateCommandBuffers(
        _device: Ref<Device>,
        info: &Given<vk::CommandBufferAllocateInfo>,
        #[len(info.command_buffer_count)] out: Slots<Ref<CommandBuffer>>,
    ) -> Result {
        let pool = info.pool();
        for place in out {
            place.write(pool.buffers.lock().add(CommandBuffer::default()));
        }
        Ok(())
    }

    fn vkFreeCommandBuffers(
        _device: Ref<Device>,
        pool: Ref<CommandPool>,
        count: u32,
        #[len(count)] buffers: &[Option<Ref<CommandBuffer>>],
    ) {
        pool.buffers.lock().remove(buffers);
    }
);
