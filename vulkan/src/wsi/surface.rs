//! `VkSurfaceKHR`, and what can be presented to one.

use std::sync::Arc;

use ash::vk;
use isogfx_api::Limits;

use crate::error::Result;
use crate::ffi::{
    Allocator, Given, Listing, Object, Out, Output, Owned, Ref, entry_points, fields, give, list,
    list_into,
};
use crate::instance::Instance;
use crate::physical_device::PhysicalDevice;

/// Each has four bytes, with alpha last.
const FORMATS: [vk::Format; 4] = [
    vk::Format::B8G8R8A8_SRGB,
    vk::Format::B8G8R8A8_UNORM,
    vk::Format::R8G8B8A8_SRGB,
    vk::Format::R8G8B8A8_UNORM,
];

/// In each of them a picture goes to the window system as soon as it is drawn.
const PRESENT_MODES: [vk::PresentModeKHR; 4] = [
    vk::PresentModeKHR::IMMEDIATE,
    vk::PresentModeKHR::MAILBOX,
    vk::PresentModeKHR::FIFO,
    vk::PresentModeKHR::FIFO_RELAXED,
];

/// A window of some window system. Dropping it must not touch the window, which may be gone.
pub trait Window: Send + Sync {
    /// Whether it can show 8-bit colours.
    fn is_supported(&self) -> bool;

    /// Its size at this moment, or `VK_ERROR_SURFACE_LOST_KHR`.
    fn size(&self) -> Result<vk::Extent2D>;

    /// Shows rows of `0xAARRGGBB`, each `width` long, from its top left corner. It may change them.
    fn show(&self, pixels: &mut [u32], width: u32) -> Result;
}

/// A `VkSurfaceKHR`.
pub struct Surface {
    /// A headless surface has none.
    pub window: Option<Arc<dyn Window>>,
}

impl Object for Surface {
    type Handle = vk::SurfaceKHR;
}

impl Surface {
    fn size(&self) -> Result<Option<vk::Extent2D>> {
        self.window.as_ref().map(|it| it.size()).transpose()
    }

    fn capabilities(&self) -> Result<vk::SurfaceCapabilitiesKHR> {
        use vk::ImageUsageFlags as Usage;
        let size = self.size()?;
        let size_or = |side| {
            size.unwrap_or(vk::Extent2D {
                width: side,
                height: side,
            })
        };
        Ok(vk::SurfaceCapabilitiesKHR {
            min_image_count: 2,
            max_image_count: 0,
            // That stands for whatever size the swapchain has.
            current_extent: size_or(u32::MAX),
            min_image_extent: size_or(1),
            max_image_extent: size_or(Limits::HIGHEST.max_texture_size),
            max_image_array_layers: 1,
            supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
            current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
            supported_composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE
                | vk::CompositeAlphaFlagsKHR::INHERIT,
            supported_usage_flags: Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST
                | Usage::SAMPLED
                | Usage::STORAGE
                | Usage::COLOR_ATTACHMENT
                | Usage::INPUT_ATTACHMENT,
        })
    }
}

fn formats() -> [vk::SurfaceFormatKHR; FORMATS.len()] {
    FORMATS.map(|format| vk::SurfaceFormatKHR {
        format,
        color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR,
    })
}

fields! {
    vk::PhysicalDeviceSurfaceInfo2KHR<'_> {
        surface: Ref<Surface> = surface;
    }
}

entry_points!(
    #[extension(ext::headless_surface)]
    fn vkCreateHeadlessSurfaceEXT(
        _instance: Ref<Instance>,
        _info: &vk::HeadlessSurfaceCreateInfoEXT,
        _allocator: Allocator,
        out: Out<Owned<Surface>>,
    ) -> Result {
        give(out, Surface { window: None })
    }

    #[extension(khr::surface)]
    fn vkDestroySurfaceKHR(
        _instance: Ref<Instance>,
        _surface: Option<Owned<Surface>>,
        _allocator: Allocator,
    ) {
    }

    /// Beside other drivers, the loader may ask about a surface of a kind that only they offer.
    #[extension(khr::surface)]
    fn vkGetPhysicalDeviceSurfaceSupportKHR(
        _physical_device: Ref<PhysicalDevice>,
        _family: u32,
        surface: Ref<Surface>,
        out: Out<vk::Bool32>,
    ) -> Result {
        let is_supported =
            surface.is_ours() && surface.window.as_ref().is_none_or(|it| it.is_supported());
        out.write(is_supported.into());
        Ok(())
    }

    #[extension(khr::surface)]
    fn vkGetPhysicalDeviceSurfaceCapabilitiesKHR(
        _physical_device: Ref<PhysicalDevice>,
        surface: Ref<Surface>,
        out: Out<vk::SurfaceCapabilitiesKHR>,
    ) -> Result {
        out.write(surface.capabilities()?);
        Ok(())
    }

    #[extension(khr::get_surface_capabilities2)]
    fn vkGetPhysicalDeviceSurfaceCapabilities2KHR(
        _physical_device: Ref<PhysicalDevice>,
        info: &Given<vk::PhysicalDeviceSurfaceInfo2KHR>,
        out: &mut Output<vk::SurfaceCapabilities2KHR>,
    ) -> Result {
        out.surface_capabilities = info.surface().capabilities()?;
        Ok(())
    }

    #[extension(khr::surface)]
    fn vkGetPhysicalDeviceSurfaceFormatsKHR(
        _physical_device: Ref<PhysicalDevice>,
        _surface: vk::SurfaceKHR,
        count: &mut u32,
        #[len(*count)] out: Listing<vk::SurfaceFormatKHR>,
    ) -> Result {
        list(count, out, formats())
    }

    #[extension(khr::get_surface_capabilities2)]
    fn vkGetPhysicalDeviceSurfaceFormats2KHR(
        _physical_device: Ref<PhysicalDevice>,
        _info: &vk::PhysicalDeviceSurfaceInfo2KHR,
        count: &mut u32,
        #[len(*count)] out: Option<&mut [Output<vk::SurfaceFormat2KHR>]>,
    ) -> Result {
        list_into(count, out, formats(), |place, format| {
            place.surface_format = format;
        })
    }

    #[extension(khr::surface)]
    fn vkGetPhysicalDeviceSurfacePresentModesKHR(
        _physical_device: Ref<PhysicalDevice>,
        _surface: vk::SurfaceKHR,
        count: &mut u32,
        #[len(*count)] out: Listing<vk::PresentModeKHR>,
    ) -> Result {
        list(count, out, PRESENT_MODES)
    }

    #[extension(khr::swapchain)]
    fn vkGetPhysicalDevicePresentRectanglesKHR(
        _physical_device: Ref<PhysicalDevice>,
        surface: Ref<Surface>,
        count: &mut u32,
        #[len(*count)] out: Listing<vk::Rect2D>,
    ) -> Result {
        // The call has no code for a lost surface, of which no part can be presented to.
        let whole = surface.capabilities().map(|it| it.max_image_extent.into());
        list(count, out, whole)
    }
);
