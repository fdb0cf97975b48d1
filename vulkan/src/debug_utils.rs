//! `VK_EXT_debug_utils`. The name of a shader module shows in messages and findings. Other names, tags and
//! labels are dropped.

use ash::vk;

use crate::command::CommandBuffer;
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Given, Mirror, Mut, Out, Ref, Text, entry_points, fields};
use crate::instance::Instance;
use crate::messenger::Messenger;
use crate::pipeline::ShaderModule;
use crate::queue::Queue;

fields! {
    vk::DebugUtilsObjectNameInfoEXT<'_> {
        name: Option<Text> = p_object_name;
    }
}

entry_points!(
    #[extension(ext::debug_utils)]
    fn vkSetDebugUtilsObjectNameEXT(
        _device: Ref<Device>,
        info: &Given<vk::DebugUtilsObjectNameInfoEXT>,
    ) -> Result {
        if info.object_type == vk::ObjectType::SHADER_MODULE {
            let handle = vk::Handle::from_raw(info.object_handle);
            // SAFETY: the handle is a valid one of that type.
            let module = unsafe { Ref::<ShaderModule>::from_raw(&handle) };
            let name = info.name().map(|it| it.get().to_string_lossy().into());
            module.rename(name.unwrap_or_default());
        }
        Ok(())
    }

    #[extension(ext::debug_utils)]
    fn vkSetDebugUtilsObjectTagEXT(
        _device: Ref<Device>,
        _info: &vk::DebugUtilsObjectTagInfoEXT,
    ) -> Result {
        Ok(())
    }

    #[extension(ext::debug_utils)]
    fn vkQueueBeginDebugUtilsLabelEXT(_queue: Ref<Queue>, _label: &vk::DebugUtilsLabelEXT) {}

    #[extension(ext::debug_utils)]
    fn vkQueueEndDebugUtilsLabelEXT(_queue: Ref<Queue>) {}

    #[extension(ext::debug_utils)]
    fn vkQueueInsertDebugUtilsLabelEXT(_queue: Ref<Queue>, _label: &vk::DebugUtilsLabelEXT) {}

    #[extension(ext::debug_utils)]
    fn vkCmdBeginDebugUtilsLabelEXT(
        _recording: Mut<CommandBuffer>,
        _label: &vk::DebugUtilsLabelEXT,
    ) {
    }

    #[extension(ext::debug_utils)]
    fn vkCmdEndDebugUtilsLabelEXT(_recording: Mut<CommandBuffer>) {}

    #[extension(ext::debug_utils)]
    fn vkCmdInsertDebugUtilsLabelEXT(
        _recording: Mut<CommandBuffer>,
        _label: &vk::DebugUtilsLabelEXT,
    ) {
    }

    #[extension(ext::debug_utils)]
    fn vkCreateDebugUtilsMessengerEXT(
        instance: Ref<Instance>,
        info: &Given<vk::DebugUtilsMessengerCreateInfoEXT>,
        _allocator: Allocator,
        out: Out<Ref<Messenger>>,
    ) -> Result {
        out.write(instance.messengers.lock().add(Messenger::new(info)));
        Ok(())
    }

    #[extension(ext::debug_utils)]
    fn vkDestroyDebugUtilsMessengerEXT(
        instance: Ref<Instance>,
        messenger: Option<Ref<Messenger>>,
        _allocator: Allocator,
    ) {
        instance.messengers.lock().remove(&[messenger]);
    }

    #[extension(ext::debug_utils)]
    fn vkSubmitDebugUtilsMessageEXT(
        instance: Ref<Instance>,
        severity: vk::DebugUtilsMessageSeverityFlagsEXT,
        types: vk::DebugUtilsMessageTypeFlagsEXT,
        message: &Given<vk::DebugUtilsMessengerCallbackDataEXT>,
    ) {
        for messenger in instance.messengers.lock().iter() {
            messenger.deliver(severity, types, message);
        }
    }
);
