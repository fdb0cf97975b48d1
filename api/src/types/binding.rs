//! Entries of bind group layouts.

use std::fmt;

use isogfx_shader::ir::Stage;

bitflags::bitflags! {
    /// A set of shader stages.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Stages: u8 {
        /// The vertex stage.
        const VERTEX = 1;
        /// The tessellation control stage.
        const TESSELLATION_CONTROL = 1 << 1;
        /// The tessellation evaluation stage.
        const TESSELLATION_EVALUATION = 1 << 2;
        /// The geometry stage.
        const GEOMETRY = 1 << 3;
        /// The fragment stage.
        const FRAGMENT = 1 << 4;
        /// The compute stage.
        const COMPUTE = 1 << 5;
    }
}
super::flags_as_text!(Stages);

impl From<Stage> for Stages {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::Vertex => Self::VERTEX,
            Stage::TessellationControl => Self::TESSELLATION_CONTROL,
            Stage::TessellationEvaluation => Self::TESSELLATION_EVALUATION,
            Stage::Geometry => Self::GEOMETRY,
            Stage::Fragment => Self::FRAGMENT,
            Stage::Compute => Self::COMPUTE,
        }
    }
}

/// What a binding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BindingKind {
    /// A uniform block.
    UniformBuffer,
    /// A buffer block, read and written.
    StorageBuffer,
    /// A buffer block, only read.
    ReadOnlyStorageBuffer,
    /// A texture with its sampler: `sampler2D`, `sampler2DShadow`, ...
    Texture,
    /// An image, read and written by texel.
    StorageTexture,
    /// A `samplerBuffer` or `textureBuffer`.
    UniformTexelBuffer,
    /// An `imageBuffer`, read and written.
    StorageTexelBuffer,
    /// A texture without a sampler.
    SampledTexture,
    /// A sampler without a texture.
    Sampler,
    /// A video frame: WGSL's `texture_external`.
    ExternalTexture,
}

impl fmt::Display for BindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UniformBuffer => "uniform buffer",
            Self::StorageBuffer => "storage buffer",
            Self::ReadOnlyStorageBuffer => "read-only storage buffer",
            Self::Texture => "texture with a sampler",
            Self::StorageTexture => "storage texture",
            Self::UniformTexelBuffer => "uniform texel buffer",
            Self::StorageTexelBuffer => "storage texel buffer",
            Self::SampledTexture => "sampled texture",
            Self::Sampler => "sampler",
            Self::ExternalTexture => "external texture",
        })
    }
}

/// One binding of a bind group layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayoutEntry {
    /// Its number in the group.
    pub binding: u32,
    /// What it holds.
    pub kind: BindingKind,
    /// The stages that see it. A layout keeps those that its device runs.
    pub visibility: Stages,
    /// Whether each resource takes an offset when the group is set.
    pub dynamic_offset: bool,
    /// How many resources it holds, if it is an array of them.
    pub count: Option<u32>,
}

impl LayoutEntry {
    /// One resource that every stage sees.
    pub const fn new(binding: u32, kind: BindingKind) -> Self {
        Self {
            binding,
            kind,
            visibility: Stages::all(),
            dynamic_offset: false,
            count: None,
        }
    }

    /// The same, seen only by `stages`.
    #[must_use]
    pub const fn visible_to(self, stages: Stages) -> Self {
        Self {
            visibility: stages,
            ..self
        }
    }

    /// The same with a dynamic offset, which the three plain buffer kinds may have.
    #[must_use]
    pub const fn dynamic(self) -> Self {
        Self {
            dynamic_offset: true,
            ..self
        }
    }

    /// The same as an array of `count` resources.
    #[must_use]
    pub const fn array(self, count: u32) -> Self {
        Self {
            count: Some(count),
            ..self
        }
    }

    /// How many dynamic offsets it takes.
    pub fn dynamic_offsets(&self) -> u32 {
        u32::from(self.dynamic_offset) * self.count.unwrap_or(1)
    }
}
