//! `VkFramebuffer`.

use ash::vk;

use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Given, Object, Out, Owned, Ref, entry_points, fields, give};
use crate::resource::ImageView;

/// A `VkFramebuffer`.
pub struct Framebuffer {
    /// The view of each attachment, unless it is imageless. It is only used while they are alive.
    pub views: Option<Vec<Ref<ImageView>>>,
    pub size: [u32; 2],
    pub layers: u32,
}

impl Object for Framebuffer {
    type Handle = vk::Framebuffer;
}

fields! {
    vk::FramebufferCreateInfo<'_> {
        unsafe views: &[Ref<ImageView>] = p_attachments[attachment_count];
    }
}

entry_points!(
    fn vkCreateFramebuffer(
        _device: Ref<Device>,
        info: &Given<vk::FramebufferCreateInfo>,
        _allocator: Allocator,
        out: Out<Owned<Framebuffer>>,
    ) -> Result {
        let has_views = !info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
        let framebuffer = Framebuffer {
            // SAFETY: Vulkan ignores the views of an imageless framebuffer only.
            views: has_views.then(|| unsafe { info.views() }.to_vec()),
            size: [info.width, info.height],
            layers: info.layers,
        };
        give(out, framebuffer)
    }

    fn vkDestroyFramebuffer(
        _device: Ref<Device>,
        _framebuffer: Option<Owned<Framebuffer>>,
        _allocator: Allocator,
    ) {
    }
);
