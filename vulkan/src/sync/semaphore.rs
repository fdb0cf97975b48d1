//! `VkSemaphore`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use ash::vk;

use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Given, Object, Out, Owned, Ref, entry_points, fields, give};

/// A `VkSemaphore`.
///
/// A binary one needs no state. Its signal is submitted before its wait, and the one queue keeps that order.
pub struct Semaphore {
    pub is_timeline: bool,
    value: AtomicU64,
}

impl Object for Semaphore {
    type Handle = vk::Semaphore;
}

impl Semaphore {
    /// Raises a timeline. Outside a job of the queue, the queue must be notified.
    pub fn signal(&self, value: u64) {
        self.value.fetch_max(value, Release);
    }

    pub fn has_reached(&self, value: u64) -> bool {
        self.value.load(Acquire) >= value
    }
}

fields! {
    vk::SemaphoreWaitInfo<'_> {
        timelines: &[Ref<Semaphore>] = p_semaphores[semaphore_count];
        points: &[u64] = p_values[semaphore_count];
    }
    vk::SemaphoreSignalInfo<'_> {
        timeline: Ref<Semaphore> = semaphore;
    }
}

entry_points!(
    fn vkCreateSemaphore(
        _device: Ref<Device>,
        info: &Given<vk::SemaphoreCreateInfo>,
        _allocator: Allocator,
        out: Out<Owned<Semaphore>>,
    ) -> Result {
        let timeline = info
            .next::<vk::SemaphoreTypeCreateInfo>()
            .filter(|it| it.semaphore_type == vk::SemaphoreType::TIMELINE);
        let semaphore = Semaphore {
            is_timeline: timeline.is_some(),
            value: timeline.map_or(0, |it| it.initial_value).into(),
        };
        give(out, semaphore)
    }

    fn vkDestroySemaphore(
        _device: Ref<Device>,
        _semaphore: Option<Owned<Semaphore>>,
        _allocator: Allocator,
    ) {
    }

    #[alias(KHR, khr::timeline_semaphore)]
    fn vkGetSemaphoreCounterValue(
        device: Ref<Device>,
        semaphore: Ref<Semaphore>,
        out: Out<u64>,
    ) -> Result {
        let before = semaphore.value.load(Acquire);
        let has_moved = |it: &Semaphore| it.value.load(Acquire) != before;
        _ = device.queue.ask(&*semaphore, has_moved);
        out.write(semaphore.value.load(Acquire));
        device.queue.check()
    }

    #[alias(KHR, khr::timeline_semaphore)]
    fn vkWaitSemaphores(
        device: Ref<Device>,
        info: &Given<vk::SemaphoreWaitInfo>,
        timeout: u64,
    ) -> Result {
        device.queue.wait_until(timeout, || {
            let pairs = info.timelines().iter().zip(info.points());
            let mut reached = pairs.map(|(semaphore, &value)| semaphore.has_reached(value));
            if info.flags.contains(vk::SemaphoreWaitFlags::ANY) {
                reached.any(|it| it)
            } else {
                reached.all(|it| it)
            }
        })
    }

    #[alias(KHR, khr::timeline_semaphore)]
    fn vkSignalSemaphore(device: Ref<Device>, info: &Given<vk::SemaphoreSignalInfo>) -> Result {
        info.timeline().signal(info.value);
        device.queue.notify();
        Ok(())
    }
);
