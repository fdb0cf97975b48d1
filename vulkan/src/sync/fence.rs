//! `VkFence`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use ash::vk;

use crate::device::Device;
use crate::error::{Result, ensure};
use crate::ffi::{Allocator, Object, Out, Owned, Ref, entry_points, give};

/// A `VkFence`.
pub struct Fence(AtomicBool);

impl Object for Fence {
    type Handle = vk::Fence;
}

impl Fence {
    /// Signals it. Outside a job of the queue, the queue must be notified.
    pub fn signal(&self) {
        self.0.store(true, Release);
    }

    fn reset(&self) {
        self.0.store(false, Release);
    }

    fn is_signaled(&self) -> bool {
        self.0.load(Acquire)
    }
}

entry_points!(
    fn vkCreateFence(
        _device: Ref<Device>,
        info: &vk::FenceCreateInfo,
        _allocator: Allocator,
        out: Out<Owned<Fence>>,
    ) -> Result {
        let is_signaled = info.flags.contains(vk::FenceCreateFlags::SIGNALED);
        give(out, Fence(is_signaled.into()))
    }

    fn vkDestroyFence(_device: Ref<Device>, _fence: Option<Owned<Fence>>, _allocator: Allocator) {}

    fn vkResetFences(
        _device: Ref<Device>,
        count: u32,
        #[len(count)] fences: &[Ref<Fence>],
    ) -> Result {
        fences.iter().for_each(|fence| fence.reset());
        Ok(())
    }

    fn vkGetFenceStatus(device: Ref<Device>, fence: Ref<Fence>) -> Result {
        let is_signaled = device.queue.ask(&*fence, Fence::is_signaled)?;
        ensure(is_signaled, vk::Result::NOT_READY)
    }

    fn vkWaitForFences(
        device: Ref<Device>,
        count: u32,
        #[len(count)] fences: &[Ref<Fence>],
        wait_for_all: vk::Bool32,
        timeout: u64,
    ) -> Result {
        device.queue.wait_until(timeout, || match wait_for_all {
            vk::FALSE => fences.iter().any(|fence| fence.is_signaled()),
            _ => fences.iter().all(|fence| fence.is_signaled()),
        })
    }
);
