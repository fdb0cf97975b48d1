//! `VkInstance`.

use ash::vk;
use parking_lot::Mutex;

use crate::error::{Result, ensure};
use crate::extension::{self, Enabled};
use crate::ffi::{
    Allocator, Children, Given, Level, Listing, Object, Out, Output, Owned, Ref, Text,
    entry_points, fields, give, list, list_into,
};
use crate::messenger::{Messenger, ReportCallback};
use crate::physical_device::{API_VERSION, PhysicalDevice};

/// A `VkInstance`.
pub struct Instance {
    pub extensions: Enabled,
    pub messengers: Mutex<Children<Messenger>>,
    pub report_callbacks: Mutex<Children<ReportCallback>>,
    physical_device: Owned<PhysicalDevice>,
}

impl Object for Instance {
    type Handle = vk::Instance;
    const LEVEL: Level = Level::Instance;
}

fields! {
    vk::InstanceCreateInfo<'_> {
        application: Option<&Given<vk::ApplicationInfo>> = p_application_info;
        extensions: &[Text] = pp_enabled_extension_names[enabled_extension_count];
    }
    vk::ApplicationInfo<'_> {
        engine: Option<Text> = p_engine_name;
    }
}

entry_points!(
    fn vkEnumerateInstanceVersion(out: Out<u32>) -> Result {
        out.write(API_VERSION);
        Ok(())
    }

    fn vkEnumerateInstanceLayerProperties(
        count: &mut u32,
        #[len(*count)] out: Listing<vk::LayerProperties>,
    ) -> Result {
        list(count, out, [])
    }

    fn vkEnumerateInstanceExtensionProperties(
        layer: Option<Text>,
        count: &mut u32,
        #[len(*count)] out: Listing<vk::ExtensionProperties>,
    ) -> Result {
        extension::enumerate(extension::OF_INSTANCE, layer, count, out)
    }

    fn vkCreateInstance(
        info: &Given<vk::InstanceCreateInfo>,
        _allocator: Allocator,
        out: Out<Owned<Instance>>,
    ) -> Result {
        isogfx_api::start_log();
        ensure(
            info.enabled_layer_count == 0,
            vk::Result::ERROR_LAYER_NOT_PRESENT,
        )?;
        let engine = info.application().and_then(|it| it.engine());
        let version = info.application().map_or(0, |it| it.api_version);
        let physical_device =
            PhysicalDevice::for_application(engine.as_ref().map(Text::get), version);
        let instance = Instance {
            extensions: Enabled::new(info.extensions(), extension::OF_INSTANCE)?,
            messengers: Mutex::default(),
            report_callbacks: Mutex::default(),
            physical_device: Owned::new(physical_device),
        };
        give(out, instance)
    }

    fn vkDestroyInstance(_instance: Option<Owned<Instance>>, _allocator: Allocator) {}

    fn vkEnumeratePhysicalDevices(
        instance: Ref<Instance>,
        count: &mut u32,
        #[len(*count)] out: Listing<Ref<PhysicalDevice>>,
    ) -> Result {
        list(count, out, [instance.physical_device.lend()])
    }

    #[alias(KHR, khr::device_group_creation)]
    fn vkEnumeratePhysicalDeviceGroups(
        instance: Ref<Instance>,
        count: &mut u32,
        #[len(*count)] out: Option<&mut [Output<vk::PhysicalDeviceGroupProperties>]>,
    ) -> Result {
        let only = instance.physical_device.lend().handle();
        list_into(count, out, [only], |group, only| {
            group.physical_device_count = 1;
            group.physical_devices = Default::default();
            group.physical_devices[0] = only;
            group.subset_allocation = vk::FALSE;
        })
    }
);
