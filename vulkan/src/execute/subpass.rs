//! A subpass that is under way. It becomes one pass of the back end, or more where its later draws must
//! see what came before.

use std::ops::Range;

use ash::vk;
use isogfx_api::backend::{
    ClearValue, ColorAttachment, DepthStencilAttachment, ExtraStep, Handle, RenderPass,
    ResolveMode, Step,
};
use isogfx_api::{Aspect, Rect, Store};

use super::list::{List, PASS_LABEL};
use crate::command::PassInstance;
use crate::convert::{self, conversions};
use crate::error::Result;
use crate::render_pass::{Locations, Subpass};

/// A subpass of a render pass instance.
pub struct OpenSubpass<'a> {
    instance: &'a PassInstance,
    subpass: &'a Subpass,
    index: usize,
    /// Those of the draws that are being gathered.
    pub locations: Locations,
    /// Whether no pass of the back end has run for it yet.
    is_fresh: bool,
}

conversions! {
    fn resolve_mode(vk::ResolveModeFlags) -> ResolveMode {
        SAMPLE_ZERO => First,
        AVERAGE => Mean,
        MIN => Min,
        MAX => Max,
    }
}

impl<'a> OpenSubpass<'a> {
    /// Starts a subpass, with those of its clears that its first pass cannot make.
    pub fn start(instance: &'a PassInstance, index: usize, list: &mut List<'_>) -> Result<Self> {
        let subpass = &instance.pass.subpasses[index];
        let open = Self {
            instance,
            subpass,
            index,
            locations: Locations::default(),
            is_fresh: true,
        };
        for &(attachment, views) in &subpass.clears {
            if let Some(value) = instance.clears[attachment]
                && !open.clears_as_it_loads(attachment)
            {
                let layers = open.layers(views, 0..instance.layers);
                open.clear(attachment, value, instance.area, layers, list)?;
            }
        }
        Ok(open)
    }

    pub fn start_next(&self, list: &mut List<'_>) -> Result<Self> {
        Self::start(self.instance, self.index + 1, list)
    }

    /// How many queries of a pool one query takes: one for each view.
    pub fn view_count(&self) -> u32 {
        self.subpass.view_mask.count_ones().max(1)
    }

    /// Whether its first pass clears an attachment: one that is drawn into in every view, and not read.
    fn clears_as_it_loads(&self, attachment: usize) -> bool {
        let subpass = self.subpass;
        let is_read_only = subpass.depth_stencil.is_some_and(|it| {
            it.attachment == attachment && (it.is_depth_read_only || it.is_stencil_read_only)
        });
        subpass
            .clears
            .contains(&(attachment, subpass.view_mask.max(1)))
            && subpass.targets().any(|target| target == attachment)
            && !subpass.inputs.contains(&attachment)
            && !is_read_only
    }

    /// The layer of each of `views`, or without multiview `layers`.
    fn layers(&self, views: u32, layers: Range<u32>) -> Vec<Range<u32>> {
        match self.subpass.view_mask {
            0 => Vec::from([layers]),
            _ => super::set_bits(views).map(|view| view..view + 1).collect(),
        }
    }

    fn clear(
        &self,
        attachment: usize,
        value: ClearValue,
        rect: Rect,
        layers: Vec<Range<u32>>,
        list: &mut List<'_>,
    ) -> Result {
        if is_empty(rect) {
            return Ok(());
        }
        let view = &self.instance.views[attachment];
        layers.into_iter().try_for_each(|layers| {
            list.run(Step::Extra(ExtraStep::ClearTexture {
                to: view.region(rect, layers, Aspect::All),
                format: view.format,
                value,
            }))
        })
    }

    /// Does a `vkCmdClearAttachments`. The draws before it must have run.
    pub fn clear_attachment(
        &self,
        clear: &vk::ClearAttachment,
        part: &vk::ClearRect,
        list: &mut List<'_>,
    ) -> Result {
        let used = if clear.aspect_mask.contains(vk::ImageAspectFlags::COLOR) {
            let color = self.subpass.colors.get(clear.color_attachment as usize);
            color.copied().flatten().map(|it| (it, clear.aspect_mask))
        } else {
            let tested = self.subpass.depth_stencil;
            tested.map(|it| (it.attachment, it.aspects & clear.aspect_mask))
        };
        let Some((attachment, aspects)) = used.filter(|(_, aspects)| !aspects.is_empty()) else {
            return Ok(());
        };
        let format = self.instance.views[attachment].format;
        let value = convert::clear(&clear.clear_value, format, aspects);
        let layers = part.base_array_layer..part.base_array_layer + part.layer_count;
        let layers = self.layers(self.subpass.view_mask, layers);
        self.clear(attachment, value, convert::rect(part.rect), layers, list)
    }

    /// Runs the draws in the list. If they are the last, the attachments are resolved. `samples` is that
    /// of their pipelines, which decide if there is no attachment.
    pub fn run(
        &mut self,
        is_last: bool,
        samples: u32,
        occlusion_queries: Option<Handle>,
        list: &mut List<'_>,
    ) -> Result {
        let (instance, subpass) = (self.instance, self.subpass);
        let clears = self.is_fresh && !subpass.clears.is_empty();
        let resolves = is_last && subpass.resolves.iter().any(Option::is_some);
        // Even with an empty area, the shaders before the rasterizer run.
        if clears || resolves || !list.commands().is_empty() {
            let attachments = &instance.pass.attachments;
            let first_target = subpass.targets().next();
            list.run(Step::Render(RenderPass {
                label: PASS_LABEL.clone(),
                size: instance.size.map(|side| side.max(1)),
                area: Some(instance.area),
                samples: first_target.map_or(samples, |target| attachments[target].samples),
                layers: match subpass.view_mask {
                    0 => instance.layers,
                    mask => mask.ilog2() + 1,
                },
                view_mask: subpass.view_mask,
                colors: self
                    .locations
                    .colors()
                    .map(|color| self.color(color, is_last)),
                depth_stencil: self.depth_stencil(),
                occlusion_queries,
                commands: list.commands(),
            }))?;
        }
        self.is_fresh = false;
        if is_last && !is_empty(instance.area) {
            self.resolve_depth_stencil(list)?;
        }
        Ok(())
    }

    /// What the pass that runs next clears an attachment to.
    fn load(&self, attachment: usize) -> Option<ClearValue> {
        self.instance.clears[attachment]
            .filter(|_| self.is_fresh && self.clears_as_it_loads(attachment))
    }

    fn color(&self, index: usize, is_last: bool) -> Option<ColorAttachment> {
        let attachment = (*self.subpass.colors.get(index)?)?;
        let resolve = self.subpass.resolves.get(index).copied().flatten();
        let view = |attachment: usize| self.instance.views[attachment].target.clone();
        Some(ColorAttachment {
            view: view(attachment),
            slice: None,
            clear: match self.load(attachment) {
                Some(ClearValue::Color(color)) => Some(color),
                _ => None,
            },
            resolve: resolve.filter(|_| is_last).map(view),
            discard: false,
        })
    }

    fn depth_stencil(&self) -> Option<DepthStencilAttachment> {
        let used = self.subpass.depth_stencil?;
        let view = &self.instance.views[used.attachment];
        let (clear_depth, clear_stencil) = match self.load(used.attachment) {
            Some(ClearValue::DepthStencil(depth, stencil)) => (depth, stencil),
            _ => (None, None),
        };
        let store = |exists, is_read_only| match exists && is_read_only {
            true => Store::ReadOnly,
            false => Store::Keep,
        };
        Some(DepthStencilAttachment {
            view: view.target.clone(),
            clear_depth,
            clear_stencil,
            depth_store: store(view.format.info().depth, used.is_depth_read_only),
            stencil_store: store(view.format.info().stencil, used.is_stencil_read_only),
        })
    }

    fn resolve_depth_stencil(&self, list: &mut List<'_>) -> Result {
        let (instance, subpass) = (self.instance, self.subpass);
        let Some((used, resolve)) = subpass.depth_stencil.zip(subpass.depth_stencil_resolve) else {
            return Ok(());
        };
        let [from, to] = [used.attachment, resolve.attachment].map(|it| instance.views[it]);
        let aspects = [
            (Aspect::Depth, resolve.depth_mode),
            (Aspect::Stencil, resolve.stencil_mode),
        ];
        for (aspect, mode) in aspects {
            if mode.is_empty()
                || [from, to]
                    .iter()
                    .any(|it| it.format.aspect(aspect).is_none())
            {
                continue;
            }
            for layers in self.layers(subpass.view_mask, 0..instance.layers) {
                list.run(Step::Extra(ExtraStep::Resolve {
                    from: from.region(instance.area, layers.clone(), aspect),
                    to: to.region(instance.area, layers, aspect),
                    mode: resolve_mode(mode),
                }))?;
            }
        }
        Ok(())
    }
}

fn is_empty(rect: Rect) -> bool {
    rect.width == 0 || rect.height == 0
}
