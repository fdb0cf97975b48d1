//! Render passes.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashSet;

use super::binder::Binder;
use crate::{
    Aspect, ColorTarget, DepthStencilTarget, Device, Dimension, Draws, Encoder, Features,
    FormatCapabilities, MAX_COLOR_TARGETS, MAX_VIEWS, Numeric, ObjectName, QueryKind, QuerySet,
    Rect, RenderPassDesc, Result, Store, TargetFormats, TextureUsage, TextureView, Viewport,
    backend::{self, ColorAttachment, Command, DepthStencilAttachment, Step},
    error::ensure,
    pipeline::Outputs,
    tracking::Subresources,
};

/// Records draws into some targets. It dereferences to [`Draws`], and ends when it is dropped.
#[derive(Debug)]
pub struct RenderPass<'a> {
    draws: Draws<'a>,
    raw: backend::RenderPass,
    queries: Option<QuerySet>,
    used_queries: FxHashSet<u32>,
    query_is_open: bool,
}

impl Encoder {
    /// Begins a render pass into one target, or into those of a [`RenderPassDesc`].
    pub fn render_pass<'b>(
        &mut self,
        label: &str,
        targets: impl Into<RenderPassDesc<'b>>,
    ) -> Result<RenderPass<'_>> {
        self.begin_render_pass(label, &targets.into())
    }

    fn begin_render_pass(
        &mut self,
        label: &str,
        desc: &RenderPassDesc<'_>,
    ) -> Result<RenderPass<'_>> {
        let name = ObjectName::new("render pass", label);
        let binder = Binder::new(&self.device, name.clone(), &mut self.recording);
        let color_views = desc.colors.iter().flatten().map(|target| target.view);
        let first = color_views
            .chain(desc.depth_stencil.map(|target| target.view))
            .next();
        let formats = TargetFormats {
            colors: desc.colors.map(|target| Some(target?.view.format())),
            depth_stencil: desc.depth_stencil.map(|target| target.view.format()),
            samples: first.map_or(1, TextureView::samples),
        };
        let mut targets = Targets {
            device: &self.device,
            pass: &name,
            size: first.map_or([0; 2], TextureView::size),
            samples: formats.samples,
            layers: first.map_or(1, |view| view.desc.layers.len() as u32),
            used: &mut binder.recording.hazards.targets,
        };
        let mut colors = [const { None }; MAX_COLOR_TARGETS];
        for (raw, target) in colors.iter_mut().zip(&desc.colors) {
            *raw = target
                .as_ref()
                .map(|target| targets.color(target))
                .transpose()?;
        }
        let raw = backend::RenderPass {
            label: name.label.clone(),
            size: targets.size,
            samples: formats.samples,
            layers: targets.layers,
            view_mask: if desc.multiview {
                targets.view_mask()?
            } else {
                0
            },
            colors,
            depth_stencil: desc
                .depth_stencil
                .as_ref()
                .map(|target| targets.depth_stencil(target, desc))
                .transpose()?,
            occlusion_queries: desc.occlusion_queries.map(|set| set.handle.clone()),
            commands: 0..0,
        };
        formats.check(&self.device, &name)?;
        if let Some(set) = desc.occlusion_queries {
            set.check(&self.device, QueryKind::Occlusion)?;
        }
        let mut draws = Draws::new(binder, formats, None);
        draws.forbidden = forbidden_outputs(&raw);
        Ok(RenderPass {
            draws,
            raw,
            queries: desc.occlusion_queries.cloned(),
            used_queries: FxHashSet::default(),
            query_is_open: false,
        })
    }
}

fn forbidden_outputs(pass: &backend::RenderPass) -> Outputs {
    let mut forbidden = Outputs::empty();
    if let Some(target) = &pass.depth_stencil {
        forbidden.set(Outputs::DEPTH, target.depth_store == Store::ReadOnly);
        forbidden.set(Outputs::STENCIL, target.stencil_store == Store::ReadOnly);
    }
    forbidden.set(Outputs::LAYER, pass.view_mask != 0);
    forbidden
}

/// Checks a pass's targets one by one.
struct Targets<'a> {
    device: &'a Device,
    pass: &'a ObjectName,
    size: [u32; 2],
    samples: u32,
    layers: u32,
    used: &'a mut Vec<Subresources>,
}

impl Targets<'_> {
    /// One bit for each layer.
    fn view_mask(&self) -> Result<u32> {
        let views = self.layers;
        self.device.require(Features::MULTIVIEW, self.pass)?;
        ensure!(
            views <= MAX_VIEWS,
            self.pass,
            "its targets have {views} layers; a multiview pass has at most {MAX_VIEWS}"
        );
        Ok((1 << views) - 1)
    }

    fn add(
        &mut self,
        view: &TextureView,
        samples: u32,
        slice: Option<u32>,
    ) -> Result<backend::Handle> {
        view.check(self.device, TextureUsage::RENDER_TARGET, self.pass)?;
        let (name, desc) = (view.name(), &view.desc);
        ensure!(
            desc.levels.len() == 1,
            name,
            "a target has one mip level; draw into a `level_view` or a `layer_view` of it"
        );
        ensure!(
            slice.is_some() == (desc.dimension == Dimension::D3),
            name,
            "a 3D colour target needs a slice, and no other target has one"
        );
        if let Some(slice) = slice {
            name.check_span(
                "slices",
                slice.into(),
                1,
                view.texture.desc.level_size(desc.levels.start)[2].into(),
            )?;
        }
        if (view.size(), view.samples()) != (self.size, samples) {
            let describe = |[width, height]: [u32; 2], samples| {
                format!("{width}x{height} with {samples} samples")
            };
            let problem = format!(
                "it is {}, and must be {}",
                describe(view.size(), view.samples()),
                describe(self.size, samples)
            );
            return Err(name.incompatible(self.pass, problem));
        }
        if desc.layers.len() != self.layers as usize {
            let problem = format!(
                "it has {} layers, and must have {}",
                desc.layers.len(),
                self.layers
            );
            return Err(name.incompatible(self.pass, problem));
        }
        let part = view.subresources();
        ensure!(
            !self.used.iter().any(|used| used.overlaps(&part)),
            self.pass,
            "{name} is two of its targets; use it once"
        );
        self.used.push(part);
        Ok(view.handle.clone())
    }

    fn color(&mut self, target: &ColorTarget<'_>) -> Result<ColorAttachment> {
        let view = self.add(target.view, self.samples, target.slice)?;
        let (name, format) = (target.view.name(), target.view.format());
        if let Some(color) = target.clear {
            let info = format.info();
            for (value, channel) in color.iter().zip(info.channels) {
                let count = (1_u64 << channel.bits) as f64;
                let fits = match info.numeric {
                    Numeric::Uint => value.fract() == 0.0 && (0.0..count).contains(value),
                    Numeric::Sint => {
                        value.fract() == 0.0 && (-count / 2.0..count / 2.0).contains(value)
                    }
                    _ => true,
                };
                ensure!(
                    fits,
                    name,
                    "the clear value {value} is no integer that {format} can hold"
                );
            }
        }
        let mut resolve = None;
        if let Some(into) = target.resolve {
            ensure!(
                self.samples > 1,
                name,
                "it has 1 sample, so there is nothing to resolve"
            );
            format.require(FormatCapabilities::RESOLVE, name)?;
            if into.format() != format {
                return Err(into.name().incompatible(
                    name,
                    format!("a resolve needs the format {format}, not {}", into.format()),
                ));
            }
            resolve = Some(self.add(into, 1, None)?);
        }
        Ok(ColorAttachment {
            view,
            slice: target.slice,
            clear: target.clear,
            resolve,
            discard: target.discard,
        })
    }

    fn depth_stencil(
        &mut self,
        target: &DepthStencilTarget<'_>,
        desc: &RenderPassDesc<'_>,
    ) -> Result<DepthStencilAttachment> {
        let view = self.add(target.view, self.samples, None)?;
        let (name, format) = (target.view.name(), target.view.format());
        ensure!(
            format == target.view.texture.desc.format,
            name,
            "a target is a view of every aspect"
        );
        let clear_depth = target.clear_depth.filter(|_| format.info().depth);
        if let Some(depth) = clear_depth {
            ensure!(
                (0.0..=1.0).contains(&depth),
                name,
                "the clear depth is {depth}; use 0 to 1"
            );
        }
        let clear_stencil = target.clear_stencil.filter(|_| format.info().stencil);
        let store_of = |exists, store| if exists { store } else { Store::Keep };
        let depth_store = store_of(format.info().depth, desc.depth_store);
        let stencil_store = store_of(format.info().stencil, desc.stencil_store);
        // Only the aspects that the pass may change are hazards.
        self.used.pop();
        for (aspect, store, is_cleared) in [
            (Aspect::Depth, depth_store, clear_depth.is_some()),
            (Aspect::Stencil, stencil_store, clear_stencil.is_some()),
        ] {
            ensure!(
                store != Store::ReadOnly || !is_cleared,
                name,
                "its {aspect:?} aspect is read-only, so the pass cannot clear it"
            );
            if store != Store::ReadOnly && format.aspect(aspect).is_some() {
                self.used
                    .push(target.view.subresources().with_aspect(aspect));
            }
        }
        Ok(DepthStencilAttachment {
            view,
            clear_depth,
            clear_stencil,
            depth_store,
            stencil_store,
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
            "the viewport is {width}x{height} at ({x}, {y}); its sides must be 0 to {most}, and its edges within twice that"
        );
        ensure!(
            (0.0..=1.0).contains(&min_depth) && (0.0..=1.0).contains(&max_depth),
            name,
            "the viewport's depths are {min_depth} to {max_depth}; both must be within 0 to 1"
        );
        self.draws.binder.push(Command::SetViewport(viewport));
        Ok(())
    }

    /// Limits drawing to a rectangle inside the target.
    pub fn set_scissor(&mut self, rect: Rect) -> Result<()> {
        let (name, [width, height]) = (&self.draws.binder.name, self.raw.size);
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
        let name = &self.draws.binder.name;
        let set = self
            .queries
            .as_ref()
            .ok_or_else(|| name.not_set("`occlusion_queries`"))?;
        set.check_index(index)?;
        ensure!(
            !self.query_is_open,
            name,
            "an occlusion query is open; end it first"
        );
        ensure!(
            self.used_queries.insert(index),
            name,
            "it has used occlusion query {index}; use another"
        );
        self.query_is_open = true;
        self.draws.binder.push(Command::BeginOcclusionQuery(index));
        Ok(())
    }

    /// Ends the open occlusion query, as the end of the pass would.
    pub fn end_occlusion_query(&mut self) -> Result<()> {
        ensure!(
            self.query_is_open,
            self.draws.binder.name,
            "no occlusion query is open; begin one first"
        );
        self.query_is_open = false;
        self.draws.binder.push(Command::EndOcclusionQuery);
        Ok(())
    }

    /// Ends the pass, as dropping it does.
    pub fn end(self) {}
}

impl Drop for RenderPass<'_> {
    fn drop(&mut self) {
        let binder = &mut self.draws.binder;
        if self.query_is_open {
            binder.push(Command::EndOcclusionQuery);
        }
        binder.close_debug_groups();
        let pass = backend::RenderPass {
            commands: binder.commands(),
            ..self.raw.clone()
        };
        binder.recording.list.steps.push(Step::Render(pass));
    }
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
