//! Descriptions of views, bind groups and pipelines, as a back end gets them.

use std::{ops::Range, sync::Arc};

use isogfx_shader::ir::Module;

use super::{BufferRange, ExtraState, Handle, Swizzle};
use crate::{Aspect, Dimension, Format, LayoutEntry, RenderState};

/// A view of a texture.
///
/// *Extra:* it may have any uncompressed format whose texels have the size of the texture's, or of its blocks. A view of a
/// compressed texture's blocks as texels has one level, and lookups see what
/// a pass writes through it once that pass has ended. A 2D view or array may show slices of one level of a
/// volume as its layers. A cube may be made of any square layers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ViewDesc {
    /// The shape that shaders see.
    pub dimension: Dimension,
    /// The mip levels.
    pub levels: Range<u32>,
    /// The layers: `0..1` for a volume.
    pub layers: Range<u32>,
    /// The part of each texel.
    pub aspect: Aspect,
    /// What whole texels are sampled, drawn, cleared and resolved as: the texture's format or, with
    /// the usage format-views, its [`srgb_twin`](Format::srgb_twin).
    /// An sRGB view is never bound for storage.
    pub format: Format,
    /// *Extra:* where the components that are sampled or fetched come from.
    pub swizzle: [Swizzle; 4],
}

impl ViewDesc {
    pub(crate) fn new(part: &crate::ViewDesc, format: Format) -> Self {
        Self {
            dimension: part.dimension,
            levels: part.levels.clone(),
            layers: part.layers.clone(),
            aspect: part.aspect,
            format,
            swizzle: Swizzle::IDENTITY,
        }
    }
}

/// One binding of a bind group.
#[derive(Clone, Debug)]
pub struct GroupEntry {
    /// Its entry in the layout.
    pub layout: LayoutEntry,
    /// One resource, or each of an array. *Extra:* those that are left out at the end are
    /// [`Resource::Nothing`].
    pub resources: Vec<Resource>,
}

/// A bound resource.
///
/// At a draw or dispatch it fits the shader's declaration in shape, scalar type, storage format and
/// comparison. A view has one aspect, and a storage texture's has one level. A sampler may be
/// linear whatever the format; integer texels are then not filtered.
///
/// *Extra:* it need not fit, and then gives any values from its own bytes. A storage texture's format is its
/// view's. A range starts at any multiple of 4, and is cut off at the end of its buffer.
#[derive(Clone, Debug)]
pub enum Resource {
    /// For the three plain buffer kinds.
    Buffer(BufferRange),
    /// For the two texel buffer kinds.
    TexelBuffer(BufferRange, Format),
    /// For a texture with its sampler.
    Combined {
        /// The view.
        view: Handle,
        /// The sampler.
        sampler: Handle,
    },
    /// For a sampled or storage texture.
    View(Handle),
    /// For a sampler.
    Sampler(Handle),
    /// *Extra:* for any kind. It reads as zeros, has a size of zero, and drops stores.
    Nothing,
}

/// What a pipeline's shaders can be bound to.
#[derive(Clone, Debug, Default)]
pub struct PipelineLayout {
    /// The entries of each group, sorted by binding. They cover every resource that is used.
    pub groups: Vec<Arc<[LayoutEntry]>>,
    /// Bytes of push constants that the shaders read: a multiple of 4.
    pub push_constant_size: u32,
}

/// A render pipeline. Its shaders are specialized, and fit each other, the layout and the state.
///
/// The language of the last shader before the rasterizer decides which way y points. A colour
/// target that the fragment shader has no output for has an empty write mask. `Min` and `Max`
/// blending have factors of one. The tests of an aspect that the format lacks are off. A stencil test that
/// changes nothing has a write mask of 0. No shader uses `gl_ViewportIndex`. It may be set in passes of any layers and views.
///
/// *Extra:* shaders may use `gl_ViewportIndex`. Strides and attribute offsets are any number of bytes.
/// An input that nothing feeds is zero. The
/// pipeline may have targets and aspects that the pass lacks, and lack some that it has. Write masks and blend factors may
/// be anything: a target that the shader has no output for is left alone, and so is a read-only aspect.
#[derive(Clone, Debug)]
pub struct RenderPipelineDesc {
    /// Its name in messages.
    pub label: String,
    /// The vertex shader.
    pub vertex: Arc<Module>,
    /// The tessellation control and evaluation shaders.
    pub tessellation: Option<[Arc<Module>; 2]>,
    /// The geometry shader.
    pub geometry: Option<Arc<Module>>,
    /// The fragment shader.
    pub fragment: Option<Arc<Module>>,
    /// Its bindings.
    pub layout: PipelineLayout,
    /// Its fixed-function state.
    pub state: RenderState,
    /// The rest of that state.
    pub extra: ExtraState,
}

impl RenderPipelineDesc {
    /// The shaders that come before the rasterizer, in order.
    pub fn before_rasterizer(&self) -> impl Iterator<Item = &Arc<Module>> {
        let tessellation = self.tessellation.iter().flatten();
        std::iter::once(&self.vertex)
            .chain(tessellation)
            .chain(&self.geometry)
    }
}

/// A compute pipeline. Its shader is specialized, and fits the layout.
#[derive(Clone, Debug)]
pub struct ComputePipelineDesc {
    /// Its name in messages.
    pub label: String,
    /// The shader.
    pub shader: Arc<Module>,
    /// Its bindings.
    pub layout: PipelineLayout,
}
