//! `VkDebugUtilsMessengerEXT`, and the older `VkDebugReportCallbackEXT`. They only get the messages that the
//! application submits: the driver's own go to the standard error.

use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use ash::vk::{
    self, DebugUtilsMessageSeverityFlagsEXT as Severities, DebugUtilsMessageTypeFlagsEXT as Types,
};

use crate::ffi::{Given, Object, Text};

/// A `VkDebugUtilsMessengerEXT`.
pub struct Messenger {
    severities: Severities,
    types: Types,
    callback: vk::PFN_vkDebugUtilsMessengerCallbackEXT,
    /// Atomic only so that threads may share it.
    user_data: AtomicPtr<c_void>,
}

impl Object for Messenger {
    type Handle = vk::DebugUtilsMessengerEXT;
}

impl Messenger {
    pub fn new(info: &Given<vk::DebugUtilsMessengerCreateInfoEXT>) -> Self {
        Self {
            severities: info.message_severity,
            types: info.message_type,
            callback: info.pfn_user_callback,
            user_data: info.p_user_data.into(),
        }
    }

    /// Passes a message on, if it is of a kind that the messenger takes.
    pub fn deliver(
        &self,
        severity: Severities,
        types: Types,
        message: &Given<vk::DebugUtilsMessengerCallbackDataEXT>,
    ) {
        let is_wanted = self.severities.intersects(severity) && self.types.intersects(types);
        if let Some(callback) = self.callback.filter(|_| is_wanted) {
            // SAFETY: the callback, its data and the message are all the application's own.
            unsafe { callback(severity, types, &**message, self.user_data.load(Relaxed)) };
        }
    }
}

/// A `VkDebugReportCallbackEXT`.
pub struct ReportCallback {
    flags: vk::DebugReportFlagsEXT,
    callback: vk::PFN_vkDebugReportCallbackEXT,
    /// Atomic only so that threads may share it.
    user_data: AtomicPtr<c_void>,
}

impl Object for ReportCallback {
    type Handle = vk::DebugReportCallbackEXT;
}

impl ReportCallback {
    pub fn new(info: &Given<vk::DebugReportCallbackCreateInfoEXT>) -> Self {
        Self {
            flags: info.flags,
            callback: info.pfn_callback,
            user_data: info.p_user_data.into(),
        }
    }

    /// Passes a message on, if it is of a kind that the callback takes.
    pub fn deliver(
        &self,
        flags: vk::DebugReportFlagsEXT,
        (kind, object): (vk::DebugReportObjectTypeEXT, u64),
        (location, code): (usize, i32),
        [prefix, message]: [Text; 2],
    ) {
        if let Some(callback) = self.callback.filter(|_| self.flags.intersects(flags)) {
            let (prefix, message) = (prefix.get().as_ptr(), message.get().as_ptr());
            let data = self.user_data.load(Relaxed);
            // SAFETY: the callback, its data and the message are all the application's own.
            unsafe { callback(flags, kind, object, location, code, prefix, message, data) };
        }
    }
}
