//! What the lowering is told of each resource that is bound.

use isogfx_api::{Format, SamplerDesc};
use wgpu::BindingType;

/// What code and layouts depend on, of a bound resource. What a need does not depend on is left at
/// its default, so that most groups agree and share one variant of a pipeline.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bound {
    pub format: Option<Format>,
    /// The size of a range that ends inside its block, or inside an element of the block's run-time
    /// array. Drivers differ on accesses across such an end. The size of a storage range is not told.
    pub short: Option<u32>,
    /// The bytes by which a storage binding is longer than its range, to end on a word.
    pub padding: u8,
    /// The bytes of a storage binding, where the driver would let it reach the end of its buffer.
    pub size: Option<u32>,
    /// Whether a buffer that is only read is bound as writable, or an image without atomics as its
    /// mirror, because it is so elsewhere.
    pub promoted: bool,
    pub depth: bool,
    pub unfilterable: bool,
    pub lacks_alpha: bool,
    /// The layers of a storage image, which naga asks for with an instruction that Vulkan forbids.
    pub layers: Option<u32>,
    /// The state of a sampler that is emulated.
    pub sampler: Option<SamplerDesc>,
}

/// One of the wgpu bindings of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The buffer or the texture.
    Main,
    /// A cube as an array of faces.
    Faces,
    Sampler,
    ComparisonSampler,
    NearestSampler,
}

/// How one resource is bound.
pub struct Placement<'a> {
    pub bound: &'a Bound,
    pub slots: Vec<(Part, naga::ResourceBinding, BindingType)>,
}
