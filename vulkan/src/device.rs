//! `VkDevice`.

use ash::vk;
use isogfx_api::backend;

use crate::engine::Engine;
use crate::error::{Result, ensure};
use crate::extension::Enabled;
use crate::ffi::{Allocator, Given, Object, Out, Owned, Ref, Text, entry_points, fields, give};
use crate::physical_device::{API_VERSION, PhysicalDevice, features};
use crate::queue::Queue;

/// A `VkDevice`.
pub struct Device {
    pub queue: Owned<Queue>,
    pub extensions: Enabled,
    /// The version of Vulkan whose commands it hands out.
    pub command_version: u32,
}

impl Object for Device {
    type Handle = vk::Device;
}

impl Device {
    /// The back end, to make objects with.
    pub fn backend(&self) -> &dyn backend::Device {
        &*self.queue.engine.backend
    }
}

fields! {
    vk::DeviceCreateInfo<'_> {
        extensions: &[Text] = pp_enabled_extension_names[enabled_extension_count];
    }
}

entry_points!(
    fn vkCreateDevice(
        physical_device: Ref<PhysicalDevice>,
        info: &Given<vk::DeviceCreateInfo>,
        _allocator: Allocator,
        out: Out<Owned<Device>>,
    ) -> Result {
        let extensions = Enabled::new(info.extensions(), &physical_device.extensions)?;
        ensure(
            features::are_offered(info),
            vk::Result::ERROR_FEATURE_NOT_PRESENT,
        )?;
        let device = Device {
            queue: Owned::new(Queue::start(Engine::open()?)?),
            // Programs take later commands for granted, unless they ask for the strict rule.
            command_version: match extensions.contains(ash::khr::maintenance5::NAME) {
                true => physical_device.requested_version,
                false => API_VERSION,
            },
            extensions,
        };
        give(out, device)
    }

    fn vkDestroyDevice(_device: Option<Owned<Device>>, _allocator: Allocator) {}

    fn vkGetDeviceQueue(device: Ref<Device>, _family: u32, _index: u32, out: Out<Ref<Queue>>) {
        out.write(device.queue.lend());
    }

    fn vkGetDeviceQueue2(
        device: Ref<Device>,
        info: &vk::DeviceQueueInfo2,
        out: Out<Option<Ref<Queue>>>,
    ) {
        out.write(info.flags.is_empty().then(|| device.queue.lend()));
    }

    fn vkDeviceWaitIdle(device: Ref<Device>) -> Result {
        device.queue.wait_idle()
    }

    #[alias(KHR, khr::device_group)]
    fn vkGetDeviceGroupPeerMemoryFeatures(
        _device: Ref<Device>,
        _heap: u32,
        _local_device: u32,
        _remote_device: u32,
        out: Out<vk::PeerMemoryFeatureFlags>,
    ) {
        use vk::PeerMemoryFeatureFlags as Can;
        out.write(Can::COPY_SRC | Can::COPY_DST | Can::GENERIC_SRC | Can::GENERIC_DST);
    }
);
