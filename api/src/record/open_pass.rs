//! A render pass from its beginning, where its targets are checked, to its end.

use rustc_hash::FxHashSet;

use super::binder::Binder;
use crate::{
    Aspect, ColorTarget, DepthStencilTarget, Device, Dimension, Features, FormatCapabilities,
    MAX_COLOR_TARGETS, MAX_VIEWS, Numeric, ObjectName, QueryKind, QuerySet, RenderPassDesc, Result,
    Rule, Store, TargetFormats, TextureUsage, TextureView,
    backend::{self, ColorAttachment, Command, DepthStencilAttachment, ObjectId, Step},
    error::ensure,
    tracking::{Outputs, Subresources},
};

/// What a render pass has beyond a bundle.
pub(super) struct OpenPass {
    raw: backend::RenderPass,
    /// The textures of its targets, and its query set.
    pub attached: Vec<ObjectId>,
    pub occlusion: Option<Occlusion>,
}

/// The occlusion queries of a pass.
pub(super) struct Occlusion {
    pub set: QuerySet,
    pub used: FxHashSet<u32>,
    pub is_open: bool,
}

impl OpenPass {
    /// Checks the targets, and gives their formats too.
    pub fn begin(
        binder: &mut Binder<'_>,
        desc: &RenderPassDesc<'_>,
    ) -> Result<(Self, TargetFormats)> {
        let (device, name) = (binder.device, &binder.name);
        let colors = desc.colors.iter().flatten();
        let drawn = colors
            .clone()
            .map(|target| target.view)
            .chain(desc.depth_stencil.map(|target| target.view));
        let first = drawn.clone().next();
        let formats = TargetFormats {
            colors: desc.colors.map(|target| Some(target?.view.format())),
            depth_stencil: desc.depth_stencil.map(|target| target.view.format()),
            samples: first.map_or(1, TextureView::samples),
        };
        let mut targets = Targets {
            device,
            pass: name,
            size: first.map_or([0; 2], TextureView::size),
            samples: formats.samples,
            layers: first.map_or(1, |view| view.desc.layers.len() as u32),
            used: &mut binder.recording.hazards.targets,
        };
        let raw = targets.pass(desc)?;
        formats.check(device, name)?;
        if let Some(set) = desc.occlusion_queries {
            set.check(device, QueryKind::Occlusion)?;
        }
        binder.recording.hazards.forbidden = forbidden_outputs(&raw);
        let views = drawn.chain(colors.filter_map(|target| target.resolve));
        let attached = views
            .map(|view| &view.texture.core)
            .chain(desc.occlusion_queries.map(QuerySet::core));
        let pass = Self {
            raw,
            attached: attached.map(|object| binder.track(object)).collect(),
            occlusion: desc.occlusion_queries.map(|set| Occlusion {
                set: set.clone(),
                used: FxHashSet::default(),
                is_open: false,
            }),
        };
        Ok((pass, formats))
    }

    /// The width and height of its targets.
    pub fn size(&self) -> [u32; 2] {
        self.raw.size
    }

    /// Makes a step of the commands so far.
    pub fn end(self, binder: &mut Binder<'_>) {
        if self.occlusion.is_some_and(|queries| queries.is_open) {
            binder.push(Command::EndOcclusionQuery);
        }
        let pass = backend::RenderPass {
            commands: binder.commands(),
            ..self.raw
        };
        binder.recording.list.steps.push(Step::Render(pass));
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
    fn pass(&mut self, desc: &RenderPassDesc<'_>) -> Result<backend::RenderPass> {
        let mut colors = [const { None }; MAX_COLOR_TARGETS];
        for (raw, target) in colors.iter_mut().zip(&desc.colors) {
            *raw = target.map(|target| self.color(&target)).transpose()?;
        }
        let depth_stencil = desc
            .depth_stencil
            .map(|target| self.depth_stencil(&target, desc));
        Ok(backend::RenderPass {
            label: self.pass.label.clone(),
            size: self.size,
            area: None,
            samples: self.samples,
            layers: self.layers,
            view_mask: if desc.multiview { self.view_mask()? } else { 0 },
            colors,
            depth_stencil: depth_stencil.transpose()?,
            occlusion_queries: desc.occlusion_queries.map(|set| set.handle.clone()),
            commands: 0..0,
        })
    }

    /// One bit for each layer.
    fn view_mask(&self) -> Result<u32> {
        let views = self.layers;
        self.device.require(Features::MULTIVIEW, self.pass)?;
        ensure!(
            views <= MAX_VIEWS,
            self.pass,
            ViewCount,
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
            TargetLevels,
            "a target has one mip level; draw into a `level_view` or a `layer_view` of it"
        );
        ensure!(
            slice.is_some() == (desc.dimension == Dimension::D3),
            name,
            TargetSlice,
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
            return Err(name.incompatible(self.pass, Rule::TargetSize, problem));
        }
        if desc.layers.len() != self.layers as usize {
            let problem = format!(
                "it has {} layers, and must have {}",
                desc.layers.len(),
                self.layers
            );
            return Err(name.incompatible(self.pass, Rule::TargetLayers, problem));
        }
        let part = view.subresources();
        ensure!(
            !self.used.iter().any(|used| used.overlaps(&part)),
            self.pass,
            TargetRepeated,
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
                    ClearValue,
                    "the clear value {value} is no integer that {format} can hold"
                );
            }
        }
        let mut resolve = None;
        if let Some(into) = target.resolve {
            ensure!(
                self.samples > 1,
                name,
                ResolveSamples,
                "it has 1 sample, so there is nothing to resolve"
            );
            format.require(FormatCapabilities::RESOLVE, name)?;
            if into.format() != format {
                return Err(into.name().incompatible(
                    name,
                    Rule::ResolveFormat,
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
            TargetAspects,
            "a target is a view of every aspect"
        );
        let clear_depth = target.clear_depth.filter(|_| format.info().depth);
        if let Some(depth) = clear_depth {
            ensure!(
                (0.0..=1.0).contains(&depth),
                name,
                ClearValue,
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
                ReadOnlyAspect,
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
