//! What Vulkan can do and WebGPU cannot.
//!
//! This crate never asks for any of it. Only the raw device of `soft` takes it, from the Vulkan driver,
//! and each item means what its namesake does in Vulkan.

use super::{BufferRange, TextureRegion};
use crate::{Format, MAX_COLOR_TARGETS, Rect, Viewport};

/// The number of bind groups that `soft` reads.
pub const MAX_GROUPS: usize = 8;

/// The number of vertex buffers that `soft` reads.
pub const MAX_VERTEX_SLOTS: usize = 16;

/// The number of viewports that `gl_ViewportIndex` picks from.
pub const MAX_VIEWPORTS: usize = 16;

/// The largest size of a point, and width of a line, in pixels.
pub const MAX_WIDTH: f32 = 2048.0;

/// The formats that are not in [`Format::ALL`]. Their rows have no capabilities, so a
/// [`Device`](crate::Device) refuses them.
pub const EXTRA_FORMATS: &[Format] = Format::EXTRA;

/// A transfer. Its regions are not empty, and do not overlap.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum ExtraStep {
    /// Repeats a word. Offset and size are multiples of 4.
    FillBuffer { range: BufferRange, word: u32 },
    /// Sets every sample of a box to a value in `format`, which a view of the texture could have. Of a
    /// compressed texture, the box counts blocks as that view does.
    ClearTexture {
        to: TextureRegion,
        format: Format,
        value: ClearValue,
    },
    /// Stretches one box over another, mirrored along the axes in `flip`, and converts the format.
    /// Both have one sample, and the same kind of number. Only volumes are stretched along z.
    Blit {
        from: TextureRegion,
        to: TextureRegion,
        flip: [bool; 3],
        filter: BlitFilter,
    },
    /// Makes one texel of the samples of each texel of a box, in the aspects of the region. The
    /// textures have one format.
    Resolve {
        from: TextureRegion,
        to: TextureRegion,
        mode: ResolveMode,
    },
}

/// How a blit reads between texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names are Vulkan's own")]
pub enum BlitFilter {
    Nearest,
    Linear,
    Cubic,
}

/// What a texture is cleared to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClearValue {
    /// A linear colour, or integers.
    Color([f64; 4]),
    /// A depth and a stencil value. `None` leaves that aspect alone.
    DepthStencil(Option<f32>, Option<u8>),
}

/// How the samples of a texel become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ResolveMode {
    /// Their mean; of integers, the first.
    Mean,
    /// The first.
    First,
    /// The lowest.
    Min,
    /// The highest.
    Max,
}

/// A command in a render pass.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum ExtraCommand {
    /// Sets `gl_DrawID` of the direct draws that follow.
    SetDrawIndex(u32),
    /// Sets the values of the stencil test for front and for back faces. The masks replace the
    /// pipeline's until the next `SetPipeline`.
    SetStencil([StencilValues; 2]),
    /// Replaces the pipeline's depth bias until the next `SetPipeline`.
    SetDepthBias {
        constant: f32,
        slope_scale: f32,
        clamp: f32,
    },
    /// Drops the samples whose stored depth is outside these bounds, until the next `SetPipeline`.
    SetDepthBounds([f32; 2]),
    /// Sets the width of lines in pixels, which is kept from 1 to [`MAX_WIDTH`]. A pass starts with 1.
    SetLineWidth(f32),
    /// Sets the viewport that a `gl_ViewportIndex` picks. `SetViewport` sets that of index 0. A primitive is
    /// not drawn if it picks an index past all that were set.
    SetViewportAt(u8, Viewport),
    /// Sets the scissor of such a viewport.
    SetScissorAt(u8, Rect),
    /// Reads one byte for each index, until the next `SetIndexBuffer`.
    UseByteIndices,
    /// Counts the work of the draws that follow into the pass's query set, from this index on, with one
    /// result for each [`Statistic`]. `None` stops that.
    CountStatistics(Option<u32>),
}

/// A number that tells how much work draws have made. None depends on the threads.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the meanings and their order are Vulkan's own")]
pub enum Statistic {
    InputVertices,
    InputPrimitives,
    VertexInvocations,
    GeometryInvocations,
    GeometryPrimitives,
    ClippingInvocations,
    /// A primitive counts once, whatever clipping leaves of it.
    ClippingPrimitives,
    /// A fragment counts if it passes the tests that come before its shader, even if a later one hides it.
    FragmentInvocations,
    ControlPatches,
    EvaluationInvocations,
}

impl Statistic {
    /// How many there are.
    pub const COUNT: usize = Self::EvaluationInvocations as usize + 1;
}

/// The values of the stencil test for one face.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StencilValues {
    /// What is compared, and what `Replace` stores.
    pub reference: u8,
    /// The bits that are compared.
    pub read_mask: u8,
    /// The bits that are changed.
    pub write_mask: u8,
}

/// Fixed-function state beyond [`RenderState`](crate::RenderState). The default adds nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ExtraState {
    /// Whether an attribute that ends past its buffer is all zeros, and not only its words that lie there.
    pub whole_attributes: bool,
    /// For each vertex buffer that steps by instance: how many instances, from the draw's first on, share an
    /// element. `None` means 1, and 0 means all.
    pub instance_divisors: [Option<u32>; MAX_VERTEX_SLOTS],
    /// Whether an index with every bit set starts anew. `None` means in strips only.
    pub primitive_restart: Option<bool>,
    /// Whether the topology, which is `TriangleStrip`, is a fan instead.
    pub fan: bool,
    /// Whether flat values come from a primitive's last vertex instead of its first.
    pub last_vertex_provokes: bool,
    /// Whether a line covers the whole pixels whose diamonds it leaves, instead of a rectangle.
    pub bresenham_lines: bool,
    /// Whether triangles are culled whichever way they face.
    pub cull_both: bool,
    /// Whether every primitive is dropped before the rasterizer.
    pub discard: bool,
    /// Whether primitives are cut at the near and the far plane. `None` means unless `depth_clamp` is set.
    pub clips_depth: Option<bool>,
    /// Whether the near plane is at `z = -w`, as in OpenGL, instead of `z = 0`.
    pub depth_from_minus_one: bool,
    /// Whether a biased depth, or one that a shader writes, may leave the viewport's range for anywhere from 0
    /// to 1. `depth_clamp` overrides it.
    pub depth_leaves_viewport: bool,
    /// Whether the fragment shader runs for each sample, with all its inputs taken there.
    pub sample_shading: bool,
    /// Whether the alpha of colour 0 becomes 1, after it has thinned the coverage.
    pub alpha_to_one: bool,
    /// What joins new and stored bits in targets of integers, normalized or not. It turns blending off
    /// in all targets.
    pub logic_op: Option<LogicOp>,
    /// For the `src` and the `dst` factor of each target's colour equation: whether a constant factor
    /// takes the constant's alpha in every channel.
    pub constant_alpha: [[bool; 2]; MAX_COLOR_TARGETS],
}

/// A function of the new bits and the stored ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names and their order are Vulkan's own")]
pub enum LogicOp {
    Clear,
    And,
    AndReverse,
    Copy,
    AndInverted,
    NoOp,
    Xor,
    Or,
    Nor,
    Equivalent,
    Invert,
    OrReverse,
    CopyInverted,
    OrInverted,
    Nand,
    Set,
}

/// How a texture is stored, beyond [`TextureDesc`](crate::TextureDesc). The default adds nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ExtraTexture {
    /// Whether each level lies in memory as a copy with tight rows would see it. It then has one sample of
    /// uncompressed colour, and is a target only if its texels fill whole words.
    pub is_linear: bool,
    /// Whether views may read its signed compressed blocks as unsigned, or the other way round.
    pub has_both_signs: bool,
}

/// Where a component that a shader samples or fetches comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Swizzle {
    Red,
    Green,
    Blue,
    Alpha,
    Zero,
    One,
}

impl Swizzle {
    /// Each component from its own channel.
    pub const IDENTITY: [Self; 4] = [Self::Red, Self::Green, Self::Blue, Self::Alpha];
}

/// Sampling beyond [`SamplerDesc`](crate::SamplerDesc). The default adds nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ExtraSampling {
    /// What is added to every level of detail. With a shader's bias, it is kept within
    /// [`MAX_LOD_BIAS`](Self::MAX_LOD_BIAS).
    pub lod_bias: f32,
    /// Whether coordinates count texels.
    pub unnormalized: bool,
    /// The axes that are mirrored about zero before their address mode, `ClampToEdge`, applies.
    pub mirror_once: [bool; 3],
    /// Whether the filter for magnification, and that for minification, is cubic instead. Cubes have none.
    pub cubic: [bool; 2],
    /// How the texels that a filter weights are combined.
    pub reduction: Reduction,
    /// The bits of a colour that replaces the border's: floats, or integers for a format of integers.
    pub custom_border: Option<[u32; 4]>,
}

impl ExtraSampling {
    /// The largest bias, up or down.
    pub const MAX_LOD_BIAS: f32 = 16.0;
}

/// How the texels that a filter gives any weight are combined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Reduction {
    /// By their weights.
    #[default]
    Weighted,
    /// The lowest of each component.
    Min,
    /// The highest of each component.
    Max,
}
