//! The API's pipelines.

use isogfx_api::Result;
use isogfx_api::backend::{ComputePipelineDesc, ObjectId, Objects, RenderPipelineDesc};

use crate::lower::{Usage, Use, writes_layer};
use crate::memo::Memo;
use crate::program::{Compiler, Program};
use crate::stages::{self, Chain, SharedKernels};

#[repr(C)]
pub struct Pipeline {
    /// What wgpu runs in the pass.
    pub program: Program,
    /// The kernels that run before each draw, if it has tessellation or geometry stages.
    pub chain: Option<Chain>,
}

impl Pipeline {
    pub fn compute(compiler: &Compiler, desc: &ComputePipelineDesc) -> Result<Self> {
        Ok(Self {
            program: Program::compute(compiler, desc)?,
            chain: None,
        })
    }

    pub fn render(
        compiler: &Compiler,
        kernels: &Memo<SharedKernels>,
        desc: &RenderPipelineDesc,
    ) -> Result<Self> {
        if !needs_kernels(desc) {
            return Ok(Self {
                program: Program::render(compiler, desc)?,
                chain: None,
            });
        }
        let shared = kernels.once(|| SharedKernels::new(compiler))?;
        let (chain, plain) = stages::split(compiler, shared, desc)?;
        Ok(Self {
            program: Program::render(compiler, &plain)?,
            chain: Some(chain),
        })
    }

    /// The pipeline that a command names.
    #[inline]
    pub fn of(objects: &Objects, id: ObjectId) -> &Self {
        objects[id].get()
    }
}

/// Whether the shaders before the rasterizer must run as compute kernels.
fn needs_kernels(desc: &RenderPipelineDesc) -> bool {
    // In the pass, a vertex shader runs again for each layer, and its stores must happen once.
    let stores_for_layers = || {
        writes_layer(&desc.vertex)
            && Usage::of(&desc.vertex).uses_resource(&desc.vertex, Use::WRITE)
    };
    desc.geometry.is_some()
        || desc.tessellation.is_some()
        || desc.state.primitive.topology.has_adjacency()
        || stores_for_layers()
}
