//! What a bind group's entry holds.

use crate::{BufferSlice, ColorSpace, Format, Sampler, TextureView};

/// What a binding is given. A `&Texture` serves wherever a view is wanted; one with depth and
/// stencil gives its depth.
#[derive(Clone, Debug)]
pub enum Resource<'a> {
    /// For a uniform or storage buffer. The range starts at a multiple of 256.
    Buffer(BufferSlice<'a>),
    /// For a texel buffer. The range starts at a multiple of 256, and has whole texels.
    TexelBuffer(BufferSlice<'a>, Format),
    /// For a texture with its sampler.
    Texture(&'a TextureView, &'a Sampler),
    /// For a sampled or storage texture, or for an external texture that is one RGBA plane.
    View(&'a TextureView),
    /// For a sampler.
    Sampler(&'a Sampler),
    /// For an external texture that is two planes.
    Nv12 {
        /// The luma, as `r8unorm`.
        luma: &'a TextureView,
        /// The two chroma channels, as `rg8unorm`.
        chroma: &'a TextureView,
        /// How they encode colour.
        color_space: ColorSpace,
    },
    /// For a binding array: one resource for each element.
    Array(Vec<Resource<'a>>),
}

impl<'a> Resource<'a> {
    /// A whole buffer, or a [`slice`](crate::Buffer::slice) of one.
    pub fn buffer(buffer: impl Into<BufferSlice<'a>>) -> Self {
        Self::Buffer(buffer.into())
    }

    /// A whole buffer, or a slice of one, as texels.
    pub fn texel_buffer(buffer: impl Into<BufferSlice<'a>>, format: Format) -> Self {
        Self::TexelBuffer(buffer.into(), format)
    }

    pub(super) fn describe(&self) -> &'static str {
        match self {
            Self::Buffer(_) => "a buffer",
            Self::TexelBuffer(..) => "a buffer with a format",
            Self::Texture(..) => "a texture and a sampler",
            Self::View(_) => "a texture alone",
            Self::Sampler(_) => "a sampler alone",
            Self::Nv12 { .. } => "NV12 planes",
            Self::Array(_) => "an array",
        }
    }
}
