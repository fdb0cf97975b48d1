//! Reads a render pass from the structures of Vulkan 1.2.

use ash::vk;

use super::{Attachment, DepthStencil, DepthStencilResolve, RenderPass, Subpass, used};
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Given, Out, Owned, Ref, entry_points, fields, give};

fn position(reference: &Given<vk::AttachmentReference2>) -> Option<usize> {
    used(reference.attachment)
}

fn depth_stencil(reference: &Given<vk::AttachmentReference2>) -> Option<DepthStencil> {
    let separate = reference.next::<vk::AttachmentReferenceStencilLayout>();
    Some(DepthStencil::new(
        position(reference)?,
        reference.layout,
        separate.map_or(reference.layout, |it| it.stencil_layout),
    ))
}

fn depth_stencil_resolve(info: &Given<vk::SubpassDescription2>) -> Option<DepthStencilResolve> {
    let resolve = info.next::<vk::SubpassDescriptionDepthStencilResolve>()?;
    Some(DepthStencilResolve {
        attachment: position(resolve.target()?)?,
        depth_mode: resolve.depth_resolve_mode,
        stencil_mode: resolve.stencil_resolve_mode,
    })
}

fn subpass(info: &Given<vk::SubpassDescription2>) -> Subpass {
    Subpass {
        view_mask: info.view_mask,
        inputs: info.inputs().iter().filter_map(position).collect(),
        colors: info.colors().iter().map(position).collect(),
        resolves: info.resolves().iter().map(position).collect(),
        depth_stencil: info.depth_stencil().and_then(depth_stencil),
        depth_stencil_resolve: depth_stencil_resolve(info),
        clears: Vec::new(),
    }
}

fields! {
    vk::RenderPassCreateInfo2<'_> {
        attachments: &[Given<vk::AttachmentDescription2>] = p_attachments[attachment_count];
        subpasses: &[Given<vk::SubpassDescription2>] = p_subpasses[subpass_count];
    }
    vk::SubpassDescription2<'_> {
        inputs: &[Given<vk::AttachmentReference2>] = p_input_attachments[input_attachment_count];
        colors: &[Given<vk::AttachmentReference2>] = p_color_attachments[color_attachment_count];
        resolves: &[Given<vk::AttachmentReference2>] = p_resolve_attachments[color_attachment_count];
        depth_stencil: Option<&Given<vk::AttachmentReference2>> = p_depth_stencil_attachment;
    }
    vk::SubpassDescriptionDepthStencilResolve<'_> {
        target: Option<&Given<vk::AttachmentReference2>> = p_depth_stencil_resolve_attachment;
    }
}

entry_points!(
    #[alias(KHR, khr::create_renderpass2)]
    fn vkCreateRenderPass2(
        _device: Ref<Device>,
        info: &Given<vk::RenderPassCreateInfo2>,
        _allocator: Allocator,
        out: Out<Owned<RenderPass>>,
    ) -> Result {
        let attachments = info.attachments().iter().map(Attachment::from);
        let subpasses = info.subpasses().iter().map(subpass).collect();
        give(out, RenderPass::new(attachments.collect(), subpasses))
    }
);
