//! A script's pipelines, as it declares them.

use isogfx_api::{
    Blend, ColorMask, Compare, Cull, DepthBias, FrontFace, PolygonMode, Rect, SamplerDesc,
    StencilFace, VertexStep, Viewport,
};
use isogfx_compare::Element;
use isogfx_shader::{Specialization, ir::Stage};

use super::{BufferId, ShaderId};

/// A `PIPELINE` or a `DERIVE_PIPELINE`.
#[derive(Clone, Debug)]
pub(crate) struct Pipeline {
    pub name: String,
    pub line: u32,
    pub is_graphics: bool,
    pub stages: Vec<StageUse>,
    pub descriptors: Vec<Descriptor>,
    pub push_constants: Option<BufferId>,
    pub colour: Vec<ColourTarget>,
    pub depth_stencil: Option<BufferId>,
    /// One for each multisampled colour target, in order.
    pub resolves: Vec<BufferId>,
    pub size: [u32; 2],
    pub viewport: Option<Viewport>,
    pub vertex_data: Vec<VertexData>,
    pub indices: Option<BufferId>,
    pub state: FixedState,
}

impl Pipeline {
    pub fn new(is_graphics: bool) -> Self {
        Self {
            name: String::new(),
            line: 0,
            is_graphics,
            stages: Vec::new(),
            descriptors: Vec::new(),
            push_constants: None,
            colour: Vec::new(),
            depth_stencil: None,
            resolves: Vec::new(),
            size: [250, 250],
            viewport: None,
            vertex_data: Vec::new(),
            indices: None,
            state: FixedState::default(),
        }
    }

    /// What a pipeline derived from this one starts with.
    pub fn inheritance(&self) -> Self {
        let mut child = Self {
            push_constants: None,
            resolves: Vec::new(),
            ..self.clone()
        };
        child
            .descriptors
            .retain(|descriptor| descriptor.kind != DescriptorKind::Sampler);
        child
    }

    /// Each buffer that is drawn or resolved into, with the mip level.
    pub fn targets(&self) -> impl Iterator<Item = (BufferId, u32)> {
        let others = self
            .depth_stencil
            .iter()
            .chain(&self.resolves)
            .map(|&buffer| (buffer, 0));
        self.colour
            .iter()
            .map(|target| (target.buffer, target.level))
            .chain(others)
    }
}

/// An `ATTACH`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StageUse {
    pub shader: ShaderId,
    pub stage: Stage,
    pub entry_point: Option<String>,
    pub constants: Specialization,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ColourTarget {
    pub buffer: BufferId,
    pub location: u32,
    pub level: u32,
}

/// A `BIND` at a set and a binding.
#[derive(Clone, Debug)]
pub(crate) struct Descriptor {
    pub set: u32,
    pub binding: u32,
    pub kind: DescriptorKind,
    /// Several for an array. None for samplers alone.
    pub buffers: Vec<BufferRange>,
    /// Several for an array of samplers alone.
    pub samplers: Vec<SamplerDesc>,
    /// The first mip level of an image.
    pub level: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DescriptorKind {
    Uniform,
    Storage,
    UniformTexels,
    StorageTexels,
    /// With or without a sampler.
    SampledImage,
    StorageImage,
    Sampler,
}

/// The bound bytes of a buffer. A dynamic offset never changes, so it is part of `offset`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferRange {
    pub buffer: BufferId,
    pub offset: u64,
    /// `None` reaches to the end.
    pub size: Option<u64>,
}

/// A `VERTEX_DATA`.
#[derive(Clone, Debug)]
pub(crate) struct VertexData {
    pub buffer: BufferId,
    pub location: u32,
    pub step: VertexStep,
    pub element: Element,
    pub offset: u32,
    pub stride: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FixedState {
    pub polygon_mode: PolygonMode,
    pub patch_points: u32,
    pub depth_test: bool,
    pub depth_write: bool,
    pub depth_compare: Compare,
    pub depth_clamp: bool,
    pub depth_bias: DepthBias,
    pub stencil_test: bool,
    /// Front, then back.
    pub stencil: [StencilSide; 2],
    pub blend: Option<Blend>,
    pub blend_constant: [f32; 4],
    pub colour_mask: ColorMask,
    pub cull: Cull,
    pub front_face: FrontFace,
    pub scissor: Option<Rect>,
}

impl Default for FixedState {
    fn default() -> Self {
        let side = StencilSide {
            face: StencilFace::IGNORE,
            read_mask: 255,
            write_mask: 255,
            reference: 0,
        };
        Self {
            polygon_mode: PolygonMode::Fill,
            patch_points: 3,
            depth_test: false,
            depth_write: false,
            depth_compare: Compare::Always,
            depth_clamp: false,
            depth_bias: DepthBias::default(),
            stencil_test: false,
            stencil: [side; 2],
            blend: None,
            blend_constant: [0.0; 4],
            colour_mask: ColorMask::all(),
            cull: Cull::None,
            front_face: FrontFace::CounterClockwise,
            scissor: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct StencilSide {
    pub face: StencilFace,
    pub read_mask: u8,
    pub write_mask: u8,
    pub reference: u8,
}
