//! Reads a render pass from the structures of Vulkan 1.0.

use ash::vk;

use super::{Attachment, DepthStencil, RenderPass, Subpass, used};
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Given, Out, Owned, Ref, entry_points, fields, give};

type Reference = Given<vk::AttachmentReference>;

fn subpass(info: &Given<vk::SubpassDescription>, view_mask: u32) -> Subpass {
    let position = |reference: &Reference| used(reference.attachment);
    let depth_stencil =
        |it: &Reference| Some(DepthStencil::new(position(it)?, it.layout, it.layout));
    Subpass {
        view_mask,
        inputs: info.inputs().iter().filter_map(position).collect(),
        colors: info.colors().iter().map(position).collect(),
        resolves: info.resolves().iter().map(position).collect(),
        depth_stencil: info.depth_stencil().and_then(depth_stencil),
        ..Subpass::default()
    }
}

fields! {
    vk::RenderPassCreateInfo<'_> {
        attachments: &[Given<vk::AttachmentDescription>] = p_attachments[attachment_count];
        subpasses: &[Given<vk::SubpassDescription>] = p_subpasses[subpass_count];
    }
    vk::RenderPassMultiviewCreateInfo<'_> {
        view_masks: &[u32] = p_view_masks[subpass_count];
    }
    vk::SubpassDescription<'_> {
        inputs: &[Reference] = p_input_attachments[input_attachment_count];
        colors: &[Reference] = p_color_attachments[color_attachment_count];
        resolves: &[Reference] = p_resolve_attachments[color_attachment_count];
        depth_stencil: Option<&Reference> = p_depth_stencil_attachment;
    }
}

entry_points!(
    fn vkCreateRenderPass(
        _device: Ref<Device>,
        info: &Given<vk::RenderPassCreateInfo>,
        _allocator: Allocator,
        out: Out<Owned<RenderPass>>,
    ) -> Result {
        let attachments = info.attachments().iter().map(Attachment::from);
        let multiview = info.next::<vk::RenderPassMultiviewCreateInfo>();
        let view_masks = multiview.map(|it| it.view_masks()).unwrap_or_default();
        let view_masks = view_masks.iter().copied().chain(std::iter::repeat(0));
        let subpasses = info.subpasses().iter().zip(view_masks);
        let subpasses = subpasses.map(|(info, view_mask)| subpass(info, view_mask));
        give(
            out,
            RenderPass::new(attachments.collect(), subpasses.collect()),
        )
    }
);
