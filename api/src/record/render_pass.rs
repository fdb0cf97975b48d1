//! Render passes.

use std::ops::{Deref, DerefMut};

use super::{binder::Binder, open_pass::OpenPass};
use crate::{
    Draws, Encoder, ObjectName, Rect, RenderPassDesc, Result, TargetFormats, Viewport,
    backend::Command, error::ensure,
};

/// Records draws into some targets. It dereferences to [`Draws`], and ends when it is dropped.
#[derive(Debug)]
pub struct RenderPass<'a> {
    draws: Draws<'a>,
}

impl Encoder {
    /// Begins a render pass into one target, or into those of a [`RenderPassDesc`].
    pub fn render_pass<'b>(
        &mut self,
        label: &str,
        targets: impl Into<RenderPassDesc<'b>>,
    ) -> Result<RenderPass<'_>> {
        let name = ObjectName::new("render pass", label);
        let mut binder = Binder::new(&self.device, name, &mut self.recording);
        let (pass, formats) = OpenPass::begin(&mut binder, &targets.into())?;
        Ok(RenderPass {
            draws: Draws::new(binder, formats, Some(pass)),
        })
    }
}

impl RenderPass<'_> {
    /// The formats of its targets.
    pub fn target_formats(&self) -> &TargetFormats {
        &self.draws.targets
    }

    /// Sets the viewport, which starts as the whole target.
    pub fn set_viewport(&mut self, viewport: Viewport) -> Result<()> {
        let Viewport {
            x,
            y,
            width,
            height,
            min_depth,
            max_depth,
        } = viewport;
        let Binder { device, name, .. } = &self.draws.binder;
        let most = device.limits().max_texture_size as f32;
        let fits = |start: f32, size: f32| {
            (0.0..=most).contains(&size) && start >= -2.0 * most && start + size <= 2.0 * most - 1.0
        };
        ensure!(
            fits(x, width) && fits(y, height),
            name,
            ViewportSize,
            "the viewport is {width}x{height} at ({x}, {y}); its sides must be 0 to {most}, and its edges within twice that"
        );
        ensure!(
            (0.0..=1.0).contains(&min_depth) && (0.0..=1.0).contains(&max_depth),
            name,
            ViewportDepth,
            "the viewport's depths are {min_depth} to {max_depth}; both must be within 0 to 1"
        );
        self.draws.binder.push(Command::SetViewport(viewport));
        Ok(())
    }

    /// Limits drawing to a rectangle inside the target.
    pub fn set_scissor(&mut self, rect: Rect) -> Result<()> {
        let name = &self.draws.binder.name;
        let [width, height] = self.draws.pass.as_ref().map_or([0; 2], OpenPass::size);
        name.check_span(
            "scissor columns",
            rect.x.into(),
            rect.width.into(),
            width.into(),
        )?;
        name.check_span(
            "scissor rows",
            rect.y.into(),
            rect.height.into(),
            height.into(),
        )?;
        self.draws.binder.push(Command::SetScissor(rect));
        Ok(())
    }

    /// Sets the colour of the constant blend factors, which starts as zeros.
    pub fn set_blend_constant(&mut self, color: [f32; 4]) {
        self.draws.binder.push(Command::SetBlendConstant(color));
    }

    /// Sets the reference of the stencil test, which starts as 0.
    pub fn set_stencil_reference(&mut self, reference: u8) {
        self.draws
            .binder
            .push(Command::SetStencilReference(reference));
    }

    /// Starts one of the pass's occlusion queries. Each can be used once in a pass.
    pub fn begin_occlusion_query(&mut self, index: u32) -> Result<()> {
        let Draws { binder, pass, .. } = &mut self.draws;
        let queries = pass.as_mut().and_then(|pass| pass.occlusion.as_mut());
        let queries = queries.ok_or_else(|| binder.name.not_set("`occlusion_queries`"))?;
        queries.set.core().check_alive()?;
        queries.set.check_index(index)?;
        ensure!(
            !queries.is_open,
            binder.name,
            QueryOpen,
            "an occlusion query is open; end it first"
        );
        ensure!(
            queries.used.insert(index),
            binder.name,
            QueryRepeated,
            "it has used occlusion query {index}; use another"
        );
        queries.is_open = true;
        binder.push(Command::BeginOcclusionQuery(index));
        Ok(())
    }

    /// Ends the open occlusion query, as the end of the pass would.
    pub fn end_occlusion_query(&mut self) -> Result<()> {
        let Draws { binder, pass, .. } = &mut self.draws;
        let queries = pass.as_mut().and_then(|pass| pass.occlusion.as_mut());
        let was_open = queries.is_some_and(|queries| std::mem::take(&mut queries.is_open));
        ensure!(
            was_open,
            binder.name,
            QueryNotOpen,
            "no occlusion query is open; begin one first"
        );
        binder.push(Command::EndOcclusionQuery);
        Ok(())
    }

    /// Ends the pass, as dropping it does.
    pub fn end(self) {}
}

impl<'a> Deref for RenderPass<'a> {
    type Target = Draws<'a>;

    fn deref(&self) -> &Draws<'a> {
        &self.draws
    }
}

impl DerefMut for RenderPass<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.draws
    }
}
