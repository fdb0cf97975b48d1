//! Compute pipelines.

use ash::vk;
use isogfx_api::backend::{ComputePipelineDesc, Handle};
use isogfx_shader::Reflection;

use super::layout::{PipelineLayout, Usage};
use super::shader;
use crate::device::Device;
use crate::error::{Result, code_of};
use crate::ffi::{Given, Ref, fields};

/// A `VkPipeline` for dispatches.
pub struct ComputePipeline {
    pub handle: Handle,
    pub usage: Usage,
    pub workgroup_size: [u32; 3],
}

impl ComputePipeline {
    pub(super) fn new(
        device: &Device,
        info: &Given<vk::ComputePipelineCreateInfo>,
    ) -> Result<Self> {
        let shader = shader::compile(&info.stage())?;
        let usage = Usage::of(&[Reflection::of(&shader)]);
        let desc = ComputePipelineDesc {
            label: "compute pipeline".into(),
            shader,
            layout: info.layout().for_backend(usage),
        };
        let handle = device.backend().create_compute_pipeline(&desc);
        Ok(Self {
            handle: handle.map_err(code_of)?,
            usage,
            workgroup_size: desc.shader.modes.workgroup_size,
        })
    }
}

fields! {
    vk::ComputePipelineCreateInfo<'_> {
        stage: Given<vk::PipelineShaderStageCreateInfo> = stage;
        layout: Ref<PipelineLayout> = layout;
    }
}
