//! Dynamic rendering. Each use becomes a render pass of one subpass.
//!
//! Attachments are always stored, so a suspended pass is one that resolves nothing, and a resumed pass
//! one that clears nothing.

use ash::vk::{self, AttachmentLoadOp as Load, ImageAspectFlags as Aspects, RenderingFlags};
use isogfx_api::backend::ClearValue;

use super::pass::render_area;
use super::{Command, CommandBuffer, PassInstance};
use crate::convert;
use crate::ffi::{Given, Mut, Owned, Ref, entry_points, fields};
use crate::render_pass::{
    Attachment, DepthStencil, DepthStencilResolve, Locations, RenderPass, Subpass,
};
use crate::resource::ImageView;

type Use<'a> = Given<vk::RenderingAttachmentInfo<'a>>;

/// The attachments of such a pass, as they are found.
#[derive(Default)]
struct Attachments {
    flags: RenderingFlags,
    described: Vec<Attachment>,
    views: Vec<Ref<ImageView>>,
    clears: Vec<Option<ClearValue>>,
    /// The positions of those whose layout lets shaders read them.
    inputs: Vec<usize>,
}

impl Attachments {
    /// Adds one with the load operations of its colour or depth and of its stencil, and gives its position.
    fn add(&mut self, view: Ref<ImageView>, mut loads: [Load; 2], value: &vk::ClearValue) -> usize {
        if self.flags.contains(RenderingFlags::RESUMING) {
            loads = [Load::LOAD; 2];
        }
        let attachment = Attachment::new(view.format, view.samples, loads);
        self.clears.push(attachment.clear(|| *value));
        self.described.push(attachment);
        self.views.push(view);
        self.views.len() - 1
    }

    fn add_color(&mut self, color: &Use<'_>) -> Option<usize> {
        let attachment = self.add(color.view()?, [color.load_op; 2], &color.clear_value);
        self.note_input(attachment, &[color.image_layout]);
        Some(attachment)
    }

    fn note_input(&mut self, attachment: usize, layouts: &[vk::ImageLayout]) {
        let readable = [
            vk::ImageLayout::GENERAL,
            vk::ImageLayout::RENDERING_LOCAL_READ_KHR,
        ];
        if layouts.iter().any(|layout| readable.contains(layout)) {
            self.inputs.push(attachment);
        }
    }

    /// Adds the view that an attachment is resolved into, if this pass does so.
    fn add_resolve(&mut self, of: &Use<'_>) -> Option<usize> {
        let is_suspended = self.flags.contains(RenderingFlags::SUSPENDING);
        if is_suspended || of.resolve_mode.is_empty() || of.view().is_none() {
            return None;
        }
        // SAFETY: Vulkan ignores that view only if there is no attachment, or no mode.
        let view = unsafe { of.resolve_view() }?;
        Some(self.add(view, [Load::LOAD; 2], &Default::default()))
    }

    /// The uses of the depth and of the stencil name one view.
    fn add_depth_stencil(&mut self, uses: [Option<&Use<'_>>; 2]) -> Option<DepthStencil> {
        let view = uses.iter().flatten().find_map(|it| it.view())?;
        let [depth, stencil] = uses.map(|it| it.map(|it| **it).unwrap_or_default());
        let value = convert::join_clear_values(&depth.clear_value, &stencil.clear_value);
        let attachment = self.add(view, [depth.load_op, stencil.load_op], &value);
        self.note_input(attachment, &[depth.image_layout, stencil.image_layout]);
        Some(DepthStencil {
            aspects: match uses {
                [_, None] => Aspects::DEPTH,
                [None, _] => Aspects::STENCIL,
                _ => Aspects::DEPTH | Aspects::STENCIL,
            },
            ..DepthStencil::new(attachment, depth.image_layout, stencil.image_layout)
        })
    }

    /// So do their resolves.
    fn add_depth_stencil_resolve(
        &mut self,
        uses: [Option<&Use<'_>>; 2],
    ) -> Option<DepthStencilResolve> {
        let [depth_mode, stencil_mode] = uses.map(|it| it.map(|it| it.resolve_mode));
        Some(DepthStencilResolve {
            attachment: uses.iter().flatten().find_map(|it| self.add_resolve(it))?,
            depth_mode: depth_mode.unwrap_or_default(),
            stencil_mode: stencil_mode.unwrap_or_default(),
        })
    }
}

fn instance(info: &Given<vk::RenderingInfo>) -> PassInstance {
    let mut found = Attachments {
        flags: info.flags,
        ..Default::default()
    };
    let tested = [info.depth(), info.stencil()].map(|it| it.filter(|it| it.view().is_some()));
    let subpass = Subpass {
        view_mask: info.view_mask,
        colors: info.colors().iter().map(|it| found.add_color(it)).collect(),
        resolves: info
            .colors()
            .iter()
            .map(|it| found.add_resolve(it))
            .collect(),
        depth_stencil: found.add_depth_stencil(tested),
        depth_stencil_resolve: found.add_depth_stencil_resolve(tested),
        inputs: found.inputs,
        clears: Vec::new(),
    };
    let area = render_area(info.next(), info.render_area);
    PassInstance {
        pass: Owned::new(RenderPass::new(found.described, vec![subpass])),
        views: found.views,
        clears: found.clears,
        size: [area.x + area.width, area.y + area.height],
        layers: info.layer_count,
        area,
    }
}

fields! {
    vk::RenderingInfo<'_> {
        colors: &[Use] = p_color_attachments[color_attachment_count];
        depth: Option<&Use> = p_depth_attachment;
        stencil: Option<&Use> = p_stencil_attachment;
    }
    vk::RenderingAttachmentInfo<'_> {
        view: Option<Ref<ImageView>> = image_view;
        unsafe resolve_view: Option<Ref<ImageView>> = resolve_image_view;
    }
}

entry_points!(
    #[alias(KHR, khr::dynamic_rendering)]
    fn vkCmdBeginRendering(recording: Mut<CommandBuffer>, info: &Given<vk::RenderingInfo>) {
        recording.record(Command::BeginPass(Box::new(instance(info))));
    }

    #[alias(KHR, khr::dynamic_rendering)]
    fn vkCmdEndRendering(recording: Mut<CommandBuffer>) {
        recording.record(Command::EndPass);
    }

    #[extension(khr::dynamic_rendering_local_read)]
    fn vkCmdSetRenderingAttachmentLocationsKHR(
        recording: Mut<CommandBuffer>,
        info: &Given<vk::RenderingAttachmentLocationInfoKHR>,
    ) {
        recording.record(Command::SetLocations(Locations::new(info)));
    }

    /// An input attachment is read through its descriptor, whatever its index.
    #[extension(khr::dynamic_rendering_local_read)]
    fn vkCmdSetRenderingInputAttachmentIndicesKHR(
        _recording: Mut<CommandBuffer>,
        _info: &vk::RenderingInputAttachmentIndexInfoKHR,
    ) {
    }
);
