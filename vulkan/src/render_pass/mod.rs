//! `VkRenderPass`. Subpasses run one after another, so their dependencies need no keeping.

mod framebuffer;
mod locations;
mod version1;
mod version2;

use ash::vk::{self, ImageAspectFlags as Aspects, ImageLayout};
use isogfx_api::Format;
use isogfx_api::backend::ClearValue;

pub use framebuffer::Framebuffer;
pub use locations::Locations;

use crate::device::Device;
use crate::ffi::{Allocator, EntryPoint, Given, Object, Out, Owned, Ref, entry_points};
use crate::{convert, format};

pub static TABLES: &[&[EntryPoint]] = &[
    ENTRY_POINTS,
    framebuffer::ENTRY_POINTS,
    version1::ENTRY_POINTS,
    version2::ENTRY_POINTS,
];

/// A `VkRenderPass`.
pub struct RenderPass {
    pub attachments: Vec<Attachment>,
    pub subpasses: Vec<Subpass>,
}

impl Object for RenderPass {
    type Handle = vk::RenderPass;
}

/// An attachment. Whatever is not cleared is loaded, and everything is stored.
pub struct Attachment {
    pub format: Format,
    pub samples: u32,
    /// The aspects that its first use clears.
    pub cleared: Aspects,
}

/// Reads an attachment from a description of either version.
macro_rules! described_by {
    ($($description:ty),*) => {$(
        impl From<&Given<$description>> for Attachment {
            fn from(info: &Given<$description>) -> Self {
                let loads = [info.load_op, info.stencil_load_op];
                Self::new(format::of_texels(info.format), info.samples.as_raw(), loads)
            }
        }
    )*};
}

described_by!(vk::AttachmentDescription, vk::AttachmentDescription2<'_>);

impl Attachment {
    /// The second operation is that of the stencil.
    pub fn new(
        format: Format,
        samples: u32,
        [load, stencil_load]: [vk::AttachmentLoadOp; 2],
    ) -> Self {
        let aspects = [
            (Aspects::COLOR, format.is_color(), load),
            (Aspects::DEPTH, format.info().depth, load),
            (Aspects::STENCIL, format.info().stencil, stencil_load),
        ];
        let cleared = aspects
            .into_iter()
            .filter(|&(_, exists, load)| exists && load == vk::AttachmentLoadOp::CLEAR);
        Self {
            format,
            samples,
            cleared: cleared.fold(Aspects::empty(), |all, (aspect, ..)| all | aspect),
        }
    }

    /// What its first use clears it to. `value` is only called if there is such a clear.
    pub fn clear(&self, value: impl FnOnce() -> vk::ClearValue) -> Option<ClearValue> {
        (!self.cleared.is_empty()).then(|| convert::clear(&value(), self.format, self.cleared))
    }
}

/// A subpass. It names attachments by their positions.
#[derive(Default)]
pub struct Subpass {
    pub view_mask: u32,
    pub inputs: Vec<usize>,
    pub colors: Vec<Option<usize>>,
    /// One for each colour attachment, or none at all.
    pub resolves: Vec<Option<usize>>,
    pub depth_stencil: Option<DepthStencil>,
    pub depth_stencil_resolve: Option<DepthStencilResolve>,
    /// The attachments that are cleared as it starts, each with the views that no earlier subpass has used
    /// it in. Without multiview, that mask is 1.
    pub clears: Vec<(usize, u32)>,
}

/// The depth and stencil attachment of a subpass.
#[derive(Clone, Copy)]
pub struct DepthStencil {
    pub attachment: usize,
    /// The aspects that it may use. Only dynamic rendering can leave one out.
    pub aspects: Aspects,
    pub is_depth_read_only: bool,
    pub is_stencil_read_only: bool,
}

impl DepthStencil {
    pub fn new(attachment: usize, depth_layout: ImageLayout, stencil_layout: ImageLayout) -> Self {
        Self {
            attachment,
            aspects: Aspects::DEPTH | Aspects::STENCIL,
            is_depth_read_only: matches!(
                depth_layout,
                ImageLayout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
                    | ImageLayout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL
                    | ImageLayout::DEPTH_READ_ONLY_OPTIMAL
                    | ImageLayout::READ_ONLY_OPTIMAL
            ),
            is_stencil_read_only: matches!(
                stencil_layout,
                ImageLayout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
                    | ImageLayout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL
                    | ImageLayout::STENCIL_READ_ONLY_OPTIMAL
                    | ImageLayout::READ_ONLY_OPTIMAL
            ),
        }
    }
}

/// Where a subpass resolves its depth and stencil attachment to, and how.
#[derive(Clone, Copy)]
pub struct DepthStencilResolve {
    pub attachment: usize,
    pub depth_mode: vk::ResolveModeFlags,
    pub stencil_mode: vk::ResolveModeFlags,
}

impl Subpass {
    /// The attachments that it draws into.
    pub fn targets(&self) -> impl Iterator<Item = usize> {
        let colors = self.colors.iter().flatten().copied();
        colors.chain(self.depth_stencil.map(|it| it.attachment))
    }

    fn uses(&self, attachment: usize) -> bool {
        self.targets().any(|it| it == attachment)
            || self.inputs.contains(&attachment)
            || self.resolves.contains(&Some(attachment))
            || self.depth_stencil_resolve.map(|it| it.attachment) == Some(attachment)
    }
}

impl RenderPass {
    pub fn new(attachments: Vec<Attachment>, mut subpasses: Vec<Subpass>) -> Self {
        let cleared = attachments.iter().enumerate();
        for (index, _) in cleared.filter(|(_, attachment)| !attachment.cleared.is_empty()) {
            let mut used_views = 0;
            for subpass in subpasses.iter_mut().filter(|it| it.uses(index)) {
                let new_views = subpass.view_mask.max(1) & !used_views;
                used_views |= new_views;
                if new_views != 0 {
                    subpass.clears.push((index, new_views));
                }
            }
        }
        Self {
            attachments,
            subpasses,
        }
    }
}

/// The position that a reference gives, unless it is unused.
fn used(attachment: u32) -> Option<usize> {
    (attachment != vk::ATTACHMENT_UNUSED).then_some(attachment as usize)
}

/// Any render area is as fast as any other.
const GRANULARITY: vk::Extent2D = vk::Extent2D {
    width: 1,
    height: 1,
};

entry_points!(
    fn vkDestroyRenderPass(
        _device: Ref<Device>,
        _pass: Option<Owned<RenderPass>>,
        _allocator: Allocator,
    ) {
    }

    fn vkGetRenderAreaGranularity(
        _device: Ref<Device>,
        _pass: Ref<RenderPass>,
        out: Out<vk::Extent2D>,
    ) {
        out.write(GRANULARITY);
    }

    #[extension(khr::maintenance5)]
    fn vkGetRenderingAreaGranularityKHR(
        _device: Ref<Device>,
        _info: &vk::RenderingAreaInfoKHR,
        out: Out<vk::Extent2D>,
    ) {
        out.write(GRANULARITY);
    }
);
