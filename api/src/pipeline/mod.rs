//! Shaders and pipelines.

mod compute;
mod demand;
mod interface;
mod render;
mod render_checks;
mod shader;
mod target_formats;

pub use compute::{ComputePipeline, ComputePipelineDesc};
pub(crate) use interface::Interface;
pub(crate) use render::VertexRead;
pub use render::{RenderPipeline, RenderPipelineDesc};
use shader::Compiled;
pub use shader::{Shader, ShaderStage};
pub use target_formats::TargetFormats;
