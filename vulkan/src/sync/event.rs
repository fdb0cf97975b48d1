//! `VkEvent`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use ash::vk;

use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Object, Out, Owned, Ref, entry_points, give};

/// A `VkEvent`.
#[derive(Default)]
pub struct Event(AtomicBool);

impl Object for Event {
    type Handle = vk::Event;
}

impl Event {
    pub fn set(&self, is_set: bool) {
        self.0.store(is_set, Release);
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Acquire)
    }
}

entry_points!(
    fn vkCreateEvent(
        _device: Ref<Device>,
        _info: &vk::EventCreateInfo,
        _allocator: Allocator,
        out: Out<Owned<Event>>,
    ) -> Result {
        give(out, Event::default())
    }

    fn vkDestroyEvent(_device: Ref<Device>, _event: Option<Owned<Event>>, _allocator: Allocator) {}

    fn vkGetEventStatus(device: Ref<Device>, event: Ref<Event>) -> Result {
        Err(match device.queue.ask(&*event, Event::is_set)? {
            true => vk::Result::EVENT_SET,
            false => vk::Result::EVENT_RESET,
        })
    }

    fn vkSetEvent(device: Ref<Device>, event: Ref<Event>) -> Result {
        event.set(true);
        device.queue.notify();
        Ok(())
    }

    fn vkResetEvent(_device: Ref<Device>, event: Ref<Event>) -> Result {
        event.set(false);
        Ok(())
    }
);
