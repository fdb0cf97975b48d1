//! The symbols that the loader exports for commands that the driver lacks.
//!
//! A program that is linked to one does not start without it, even if it never calls it. `GetProcAddr`
//! does not find them. To implement a command, take it out of the list.

use crate::error::tell;

/// Vulkan forbids the call, and no error code can be given for a signature that is not known.
fn refuse(command: &str) -> ! {
    tell(format_args!(
        "the program called {command}, of a version or an extension of Vulkan that is not offered"
    ));
    std::process::abort()
}

macro_rules! absent {
    ($($command:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "system" fn $command() -> ! {
            refuse(stringify!($command))
        }
    )*};
}

absent! {
    // Vulkan 1.4
    vkCmdBindDescriptorSets2 vkCmdBindIndexBuffer2 vkCmdPushConstants2 vkCmdPushDescriptorSet
    vkCmdPushDescriptorSet2 vkCmdPushDescriptorSetWithTemplate vkCmdPushDescriptorSetWithTemplate2
    vkCmdSetLineStipple vkCmdSetRenderingAttachmentLocations vkCmdSetRenderingInputAttachmentIndices
    vkCopyImageToImage vkCopyImageToMemory vkCopyMemoryToImage vkGetDeviceImageSubresourceLayout
    vkGetImageSubresourceLayout2 vkGetRenderingAreaGranularity vkMapMemory2 vkTransitionImageLayout
    vkUnmapMemory2
    // Displays and Wayland
    vkCreateDisplayModeKHR vkCreateDisplayPlaneSurfaceKHR vkCreateSharedSwapchainsKHR
    vkCreateWaylandSurfaceKHR vkGetDisplayModeProperties2KHR vkGetDisplayModePropertiesKHR
    vkGetDisplayPlaneCapabilities2KHR vkGetDisplayPlaneCapabilitiesKHR
    vkGetDisplayPlaneSupportedDisplaysKHR vkGetPhysicalDeviceDisplayPlaneProperties2KHR
    vkGetPhysicalDeviceDisplayPlanePropertiesKHR vkGetPhysicalDeviceDisplayProperties2KHR
    vkGetPhysicalDeviceDisplayPropertiesKHR vkGetPhysicalDeviceWaylandPresentationSupportKHR
}
