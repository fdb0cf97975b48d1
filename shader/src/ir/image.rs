//! The operations on textures, storage images and texel buffers.

use super::ValueId;

/// A filtered read or a gather. It gives four components, or one `f32` if it compares and does not
/// gather.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// The image handle.
    pub image: ValueId,
    /// The sampler handle, or `None` for a combined image.
    pub sampler: Option<ValueId>,
    /// Normalized `f32` coordinates, or a direction for a cube. Any projection is already done.
    pub coordinate: ValueId,
    /// The `i32` layer, already rounded. The back end clamps it.
    pub layer: Option<ValueId>,
    /// How the mip level is chosen. A gather reads level 0.
    pub level: Level,
    /// The lowest level of detail, as an `f32`. Only the Vulkan driver has it.
    pub min_lod: Option<ValueId>,
    /// `i32` texels added to the coordinates. Only a gather's may vary at run time.
    pub offset: Option<ValueId>,
    /// The `f32` that depths are compared with.
    pub compare: Option<ValueId>,
    /// The component to gather from the four texels of the bilinear footprint.
    pub gather: Option<u8>,
}

/// How a [`Sample`] chooses its mip level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    /// From the derivatives of the coordinates. Only in a fragment shader.
    Implicit,
    /// As `Implicit`, plus this `f32`.
    Bias(ValueId),
    /// This `f32`.
    Explicit(ValueId),
    /// From these derivatives along x and y, each shaped like the coordinates.
    Gradient(ValueId, ValueId),
}

/// One texel, by integer position. Every value but the handle is made of `i32`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Texel {
    /// The image handle.
    pub image: ValueId,
    /// The position in a layer. For a cube it has two components.
    pub coordinate: ValueId,
    /// The layer. For a cube it is the face, plus six for each cube before it.
    pub layer: Option<ValueId>,
    /// The mip level, where the image has levels.
    pub level: Option<ValueId>,
    /// The sample, in a multisampled image.
    pub sample: Option<ValueId>,
}

/// A question about an image. Every answer is made of `i32`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImageQuery {
    /// The size of a layer at this `i32` level, or at level 0. A cube gives two components.
    Size(Option<ValueId>),
    /// The number of layers, or of cubes.
    Layers,
    /// The number of mip levels.
    Levels,
    /// The number of samples in a texel.
    Samples,
}
