//! What a render pass draws into.

use std::fmt;

use crate::{
    Device, Format, FormatCapabilities as Can, MAX_COLOR_TARGETS, Numeric, ObjectName, QuerySet,
    RenderState, Result, Store, TextureView,
    error::{check_limit, ensure},
};

/// What a render pass draws into. Every target has the same size, layers and samples.
#[derive(Clone, Debug, Default)]
pub struct RenderPassDesc<'a> {
    /// The colour targets, by location.
    pub colors: [Option<ColorTarget<'a>>; MAX_COLOR_TARGETS],
    /// The depth and stencil target.
    pub depth_stencil: Option<DepthStencilTarget<'a>>,
    /// What becomes of that target's depth.
    pub depth_store: Store,
    /// What becomes of that target's stencil.
    pub stencil_store: Store,
    /// The set that its occlusion queries go to.
    pub occlusion_queries: Option<&'a QuerySet>,
    /// Whether each draw runs once for each layer, which is its `gl_ViewIndex`. Otherwise `gl_Layer`
    /// picks the layer of each primitive.
    pub multiview: bool,
}

impl<'a> RenderPassDesc<'a> {
    /// A pass with these colour targets, from location 0 on.
    pub fn new<const COUNT: usize>(colors: [ColorTarget<'a>; COUNT]) -> Self {
        const {
            assert!(
                COUNT <= MAX_COLOR_TARGETS,
                "a pass has at most 8 colour targets"
            )
        };
        Self {
            colors: std::array::from_fn(|location| colors.get(location).copied()),
            ..Self::default()
        }
    }

    /// The same with a depth and stencil target.
    #[must_use]
    pub fn with_depth_stencil(self, target: DepthStencilTarget<'a>) -> Self {
        Self {
            depth_stencil: Some(target),
            ..self
        }
    }

    /// The same, with its depth and stencil target discarded or read-only.
    #[must_use]
    pub fn with_depth_stencil_store(self, store: Store) -> Self {
        Self {
            depth_store: store,
            stencil_store: store,
            ..self
        }
    }

    /// The same with a view for each layer of its targets, which needs the multiview feature.
    #[must_use]
    pub fn with_multiview(self) -> Self {
        Self {
            multiview: true,
            ..self
        }
    }
}

impl<'a> From<ColorTarget<'a>> for RenderPassDesc<'a> {
    fn from(target: ColorTarget<'a>) -> Self {
        Self::new([target])
    }
}

impl<'a> From<DepthStencilTarget<'a>> for RenderPassDesc<'a> {
    fn from(target: DepthStencilTarget<'a>) -> Self {
        Self::default().with_depth_stencil(target)
    }
}

/// A colour target of a pass.
#[derive(Clone, Copy, Debug)]
pub struct ColorTarget<'a> {
    /// A texture or a view with one level.
    pub view: &'a TextureView,
    /// The slice to draw into, which a 3D texture needs.
    pub slice: Option<u32>,
    /// The linear colour, or the integers, that it starts with. `None` keeps what it holds.
    pub clear: Option<[f64; 4]>,
    /// What gets the mean of its samples when the pass ends.
    pub resolve: Option<&'a TextureView>,
    /// Whether it reads as zero after the pass, which saves a tiled GPU from writing it out.
    pub discard: bool,
}

impl<'a> ColorTarget<'a> {
    /// A target that keeps what it holds.
    pub fn load(view: &'a TextureView) -> Self {
        Self {
            view,
            slice: None,
            clear: None,
            resolve: None,
            discard: false,
        }
    }

    /// A target that starts as one colour.
    pub fn clear(view: &'a TextureView, color: [f64; 4]) -> Self {
        Self {
            clear: Some(color),
            ..Self::load(view)
        }
    }

    /// The same, resolved into `view` when the pass ends.
    #[must_use]
    pub fn resolve_into(self, view: &'a TextureView) -> Self {
        Self {
            resolve: Some(view),
            ..self
        }
    }

    /// The same, but zeros once the pass has ended and resolved it.
    #[must_use]
    pub fn discarded(self) -> Self {
        Self {
            discard: true,
            ..self
        }
    }
}

/// The depth and stencil target of a pass. A clear of an aspect that it lacks does nothing.
#[derive(Clone, Copy, Debug)]
pub struct DepthStencilTarget<'a> {
    /// A texture or a view with one level and every aspect.
    pub view: &'a TextureView,
    /// The depth that it starts with, from 0 to 1. `None` keeps what it holds.
    pub clear_depth: Option<f32>,
    /// The stencil value that it starts with. `None` keeps what it holds.
    pub clear_stencil: Option<u8>,
}

impl<'a> DepthStencilTarget<'a> {
    /// A target that keeps what it holds.
    pub fn load(view: &'a TextureView) -> Self {
        Self {
            view,
            clear_depth: None,
            clear_stencil: None,
        }
    }

    /// A target that starts at `depth`, with a stencil of 0.
    pub fn clear(view: &'a TextureView, depth: f32) -> Self {
        Self {
            clear_depth: Some(depth),
            clear_stencil: Some(0),
            ..Self::load(view)
        }
    }
}

/// The formats and samples of a pass's targets, which its pipelines and bundles must share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetFormats {
    /// The colour targets, by location.
    pub colors: [Option<Format>; MAX_COLOR_TARGETS],
    /// The depth and stencil target.
    pub depth_stencil: Option<Format>,
    /// Samples in each pixel.
    pub samples: u32,
}

impl TargetFormats {
    pub(crate) fn of(state: &RenderState) -> Self {
        Self {
            colors: std::array::from_fn(|location| Some((*state.targets.get(location)?)?.format)),
            depth_stencil: state.depth_stencil.map(|state| state.format),
            samples: state.multisample.samples,
        }
    }

    pub(crate) fn check(&self, device: &Device, name: &ObjectName) -> Result<()> {
        let samples = self.samples;
        ensure!(
            matches!(samples, 1 | 4),
            name,
            "{samples} samples; use 1 or 4"
        );
        let colors = || self.colors.iter().flatten();
        ensure!(
            colors().next().is_some() || self.depth_stencil.is_some(),
            name,
            "it has no target; give it a colour or a depth and stencil target"
        );
        for format in colors() {
            ensure!(
                format.is_color(),
                name,
                "a colour target cannot have the format {format}"
            );
        }
        if let Some(format) = self.depth_stencil {
            ensure!(
                !format.is_color(),
                name,
                "a depth and stencil target cannot have the format {format}"
            );
        }
        let needed = if samples > 1 {
            Can::RENDER | Can::MULTISAMPLE
        } else {
            Can::RENDER
        };
        for format in colors().chain(&self.depth_stencil) {
            format.require(needed, format_args!("a target of {name}"))?;
            device.require(
                format.info().features,
                format_args!("the format {format} of {name}"),
            )?;
        }
        let bytes = colors().fold(0_u32, |bytes, &format| {
            let (cost, alignment) = cost_and_alignment(format);
            bytes.next_multiple_of(alignment) + cost
        });
        check_limit!(
            device,
            max_color_bytes_per_sample,
            bytes,
            "the bytes in a sample of the colour targets of {name}"
        );
        Ok(())
    }
}

/// The bytes that WebGPU counts for a sample of a colour target, and what they start on a multiple of.
fn cost_and_alignment(format: Format) -> (u32, u32) {
    let info = format.info();
    let is_integer = matches!(info.numeric, Numeric::Uint | Numeric::Sint);
    match info.channels[0].bits {
        8 if info.channels.len() == 4 && !is_integer => (8, 1),
        bits @ (8 | 16 | 32) => (info.block_bytes, u32::from(bits / 8)),
        _ => (8, 4),
    }
}

impl fmt::Display for TargetFormats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |format: &Option<Format>| format.map_or("none", |format| format.info().name);
        let count = self
            .colors
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last + 1);
        let colors: Vec<_> = self.colors[..count].iter().map(name).collect();
        let (colors, depth) = (colors.join(", "), name(&self.depth_stencil));
        write!(
            f,
            "(colours: [{colors}], depth and stencil: {depth}, samples: {})",
            self.samples
        )
    }
}
