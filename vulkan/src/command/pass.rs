//! Commands that begin, advance and end render passes, and clear within them.

use ash::vk;
use isogfx_api::Rect;

use super::{Command, CommandBuffer, PassInstance};
use crate::convert;
use crate::ffi::{Given, Mut, Ref, entry_points, fields};
use crate::render_pass::{Attachment, Framebuffer, RenderPass};
use crate::resource::ImageView;

impl CommandBuffer {
    fn begin_pass(&mut self, info: &Given<vk::RenderPassBeginInfo>) {
        let (pass, framebuffer) = (info.pass(), info.framebuffer());
        let given = info.next::<vk::RenderPassAttachmentBeginInfo>();
        let views = framebuffer.views.as_deref().or(given.map(|it| it.views()));
        let clear = |(index, attachment): (usize, &Attachment)| {
            // SAFETY: Vulkan ignores the values only if no attachment is cleared.
            attachment.clear(|| *unsafe { info.clear_values() }[index])
        };
        self.record(Command::BeginPass(Box::new(PassInstance {
            pass: pass.retain(),
            views: views.unwrap_or_default().to_vec(),
            clears: pass.attachments.iter().enumerate().map(clear).collect(),
            size: framebuffer.size,
            layers: framebuffer.layers,
            area: render_area(info.next(), info.render_area),
        })));
    }
}

/// The area of the group's one device, if that is given, and else the pass's own.
pub(super) fn render_area(
    group: Option<&Given<vk::DeviceGroupRenderPassBeginInfo>>,
    own: vk::Rect2D,
) -> Rect {
    let of_device = group.and_then(|group| group.areas().first());
    convert::rect(of_device.map_or(own, |area| **area))
}

fields! {
    vk::DeviceGroupRenderPassBeginInfo<'_> {
        areas: &[Given<vk::Rect2D>] = p_device_render_areas[device_render_area_count];
    }
    vk::RenderPassBeginInfo<'_> {
        pass: Ref<RenderPass> = render_pass;
        framebuffer: Ref<Framebuffer> = framebuffer;
        unsafe clear_values: &[Given<vk::ClearValue>] = p_clear_values[clear_value_count];
    }
    vk::RenderPassAttachmentBeginInfo<'_> {
        views: &[Ref<ImageView>] = p_attachments[attachment_count];
    }
}

entry_points!(
    fn vkCmdBeginRenderPass(
        recording: Mut<CommandBuffer>,
        info: &Given<vk::RenderPassBeginInfo>,
        _contents: vk::SubpassContents,
    ) {
        recording.begin_pass(info);
    }

    #[alias(KHR, khr::create_renderpass2)]
    fn vkCmdBeginRenderPass2(
        recording: Mut<CommandBuffer>,
        info: &Given<vk::RenderPassBeginInfo>,
        _begin: &vk::SubpassBeginInfo,
    ) {
        recording.begin_pass(info);
    }

    fn vkCmdNextSubpass(recording: Mut<CommandBuffer>, _contents: vk::SubpassContents) {
        recording.record(Command::NextSubpass);
    }

    #[alias(KHR, khr::create_renderpass2)]
    fn vkCmdNextSubpass2(
        recording: Mut<CommandBuffer>,
        _begin: &vk::SubpassBeginInfo,
        _end: &vk::SubpassEndInfo,
    ) {
        recording.record(Command::NextSubpass);
    }

    fn vkCmdEndRenderPass(recording: Mut<CommandBuffer>) {
        recording.record(Command::EndPass);
    }

    #[alias(KHR, khr::create_renderpass2)]
    fn vkCmdEndRenderPass2(recording: Mut<CommandBuffer>, _end: &vk::SubpassEndInfo) {
        recording.record(Command::EndPass);
    }

    fn vkCmdClearAttachments(
        recording: Mut<CommandBuffer>,
        attachment_count: u32,
        #[len(attachment_count)] attachments: &[vk::ClearAttachment],
        rect_count: u32,
        #[len(rect_count)] rects: &[vk::ClearRect],
    ) {
        for &attachment in attachments {
            for &rect in rects {
                recording.record(Command::ClearAttachment(Box::new((attachment, rect))));
            }
        }
    }
);
