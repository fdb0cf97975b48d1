//! `VK_EXT_debug_report`. The loader always has it, so programs such as `vulkaninfo` use it without asking.

use ash::vk;

use crate::error::Result;
use crate::ffi::{Allocator, Given, Out, Ref, Text, entry_points};
use crate::instance::Instance;
use crate::messenger::ReportCallback;

entry_points!(
    #[extension(ext::debug_report)]
    fn vkCreateDebugReportCallbackEXT(
        instance: Ref<Instance>,
        info: &Given<vk::DebugReportCallbackCreateInfoEXT>,
        _allocator: Allocator,
        out: Out<Ref<ReportCallback>>,
    ) -> Result {
        let callback = ReportCallback::new(info);
        out.write(instance.report_callbacks.lock().add(callback));
        Ok(())
    }

    #[extension(ext::debug_report)]
    fn vkDestroyDebugReportCallbackEXT(
        instance: Ref<Instance>,
        callback: Option<Ref<ReportCallback>>,
        _allocator: Allocator,
    ) {
        instance.report_callbacks.lock().remove(&[callback]);
    }

    #[extension(ext::debug_report)]
    fn vkDebugReportMessageEXT(
        instance: Ref<Instance>,
        flags: vk::DebugReportFlagsEXT,
        kind: vk::DebugReportObjectTypeEXT,
        object: u64,
        location: usize,
        code: i32,
        prefix: Text,
        message: Text,
    ) {
        for callback in instance.report_callbacks.lock().iter() {
            callback.deliver(flags, (kind, object), (location, code), [prefix, message]);
        }
    }
);
