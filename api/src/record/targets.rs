//! What a render pass draws into.

use crate::{MAX_COLOR_TARGETS, QuerySet, Store, TextureView};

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
