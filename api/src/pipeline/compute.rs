//! Compute pipelines.

use std::sync::Arc;

use super::{Interface, shader::check_constants};
use crate::{
    BindGroupLayout, Device, ObjectName, Result, ShaderStage, Stage, backend,
    error::check_limit,
    object::{Core, object},
};

/// What a compute pipeline is made of.
#[derive(Clone, Debug)]
pub struct ComputePipelineDesc {
    /// The shader.
    pub shader: ShaderStage,
    /// The layouts of its groups, by index. `None` derives them from the shader.
    pub layouts: Option<Vec<BindGroupLayout>>,
}

impl ComputePipelineDesc {
    /// A pipeline whose layouts are derived from its shader.
    pub fn new(shader: impl Into<ShaderStage>) -> Self {
        Self {
            shader: shader.into(),
            layouts: None,
        }
    }

    /// The same with one more layout, for the next group index.
    #[must_use]
    pub fn with_layout(mut self, layout: &BindGroupLayout) -> Self {
        self.layouts.get_or_insert_default().push(layout.clone());
        self
    }
}

/// A compute shader, ready to dispatch.
#[derive(Clone)]
pub struct ComputePipeline(pub(crate) Arc<Inner>);
object!(ComputePipeline, 0.core);

pub(crate) struct Inner {
    core: Core,
    pub interface: Interface,
    workgroup_size: [u32; 3],
}

impl Device {
    /// Makes a compute pipeline.
    pub fn create_compute_pipeline(
        &self,
        label: &str,
        desc: &ComputePipelineDesc,
    ) -> Result<ComputePipeline> {
        let name = ObjectName::new("compute pipeline", label);
        check_constants(&[&desc.shader])?;
        let compiled = desc
            .shader
            .compile(self, Stage::Compute, desc.layouts.as_deref())?;
        let workgroup_size = compiled.module.modes.workgroup_size;
        let invocations = workgroup_size
            .iter()
            .fold(1_u64, |all, &side| all.saturating_mul(side.into()));
        check_limit!(
            self,
            max_workgroup_invocations,
            invocations,
            "the workgroup of {name}"
        );
        check_limit!(
            self,
            max_workgroup_size_z,
            workgroup_size[2],
            "the workgroup of {name}"
        );
        check_limit!(
            self,
            max_shared_memory,
            compiled.reflection.shared_memory_size,
            "the shared memory of {name}"
        );
        let interface = Interface::new(self, &name, desc.layouts.as_deref(), &[&compiled])?;
        let raw = backend::ComputePipelineDesc {
            label: label.into(),
            shader: compiled.module,
            layout: interface.raw(),
        };
        let handle = self.call(|backend| backend.create_compute_pipeline(&raw))?;
        Ok(ComputePipeline(Arc::new(Inner {
            core: Core::with_handle(self, name, handle),
            interface,
            workgroup_size,
        })))
    }
}

impl ComputePipeline {
    /// How many bind groups it has, empty ones included.
    pub fn bind_group_count(&self) -> u32 {
        self.0.interface.groups.len() as u32
    }

    /// The layout of one of its groups, given or derived.
    pub fn bind_group_layout(&self, index: u32) -> Result<BindGroupLayout> {
        self.core().check_alive()?;
        self.0.interface.layout(self.device(), index)
    }

    /// The invocations along each axis of a workgroup.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.0.workgroup_size
    }
}
