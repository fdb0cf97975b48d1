//! Objects, validation and back-end traits of isogfx. Programs use it through the `isogfx` crate.
//!
//! Every call is validated here, once, and recorded into a reused command list. A back end only
//! ever sees valid work, so the back ends' errors cannot differ.
//!
//! Each module imports only those above it.
//!
//! | Module | Holds |
//! |---|---|
//! | `types` | plain data: formats, features, limits and fixed-function state |
//! | `error`, `options`, `parse` | errors and their rules; what is asked of a device; values from text |
//! | [`backend`] | what a back end implements |
//! | `queue` | the order in which writes, submissions, reads and releases reach the back end; how long objects live |
//! | `tracking` | what a recording knows of the groups and textures that it uses |
//! | `device`, `object` | the device, and what every object has |
//! | `resource` | buffers, textures, samplers, queries and surfaces |
//! | [`interop`] | sharing objects with the library beneath a back end |
//! | `binding` | bind groups and their layouts |
//! | `pipeline` | shaders and pipelines, and what they demand of bind groups |
//! | `record` | frames, passes, bundles and copies |

#![forbid(unsafe_code)]

pub mod backend;
mod binding;
mod device;
mod error;
pub mod interop;
mod logger;
mod object;
mod options;
mod parse;
mod pipeline;
mod queue;
mod record;
mod resource;
mod tracking;
mod types;

pub use public::*;

/// All that programs use, without what is for back ends. The `isogfx` crate publishes these.
pub mod public {
    pub use crate::binding::{BindGroup, BindGroupLayout, ColorSpace, Resource, YuvMatrix};
    pub use crate::device::Device;
    pub use crate::error::{Difference, EntryProblem, Error, ObjectName, Result, Rule};
    pub use crate::logger::start_log;
    pub use crate::options::{AdapterChoice, DeviceOptions};
    pub use crate::pipeline::{
        ComputePipeline, ComputePipelineDesc, RenderPipeline, RenderPipelineDesc, Shader,
        ShaderStage, TargetFormats,
    };
    pub use crate::queue::Readback;
    pub use crate::record::{
        ColorTarget, ComputePass, DepthStencilTarget, Draws, Encoder, Frame, RenderBundle,
        RenderPass, RenderPassDesc,
    };
    pub use crate::resource::{
        Buffer, BufferRows, BufferSlice, QuerySet, Sampler, Surface, Texture, TextureSlice,
        TextureView,
    };
    pub use crate::types::*;
    pub use isogfx_shader::{
        ConstantKey, ConstantValue, Diagnostic, Diagnostics, Dialect, Include, IncludeRequest,
        ShaderSource, Specialization, ir::Stage,
    };
}
