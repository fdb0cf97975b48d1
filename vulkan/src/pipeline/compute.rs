//! Compute pipelines.

use ash::vk;
use isogfx_api::backend::ComputePipelineDesc;

use super::cache::PipelineCache;
use super::{FixedState, Pipeline, PipelineLayout, Usage, create_each, shader};
use crate::device::Device;
use crate::error::{Result, code_of};
use crate::ffi::{Allocator, Given, Owned, Ref, Slots, entry_points, fields};

fn create(device: &Device, info: &Given<vk::ComputePipelineCreateInfo>) -> Result<Pipeline> {
    let shader = shader::compile(&info.stage())?;
    let usage = Usage::of([&shader]);
    let desc = ComputePipelineDesc {
        label: "compute pipeline".into(),
        shader,
        layout: usage.backend_layout(&info.layout()),
    };
    let handle = device.backend().create_compute_pipeline(&desc);
    Ok(Pipeline {
        handle: handle.map_err(code_of)?,
        usage,
        fixed: FixedState::default(),
        samples: 1,
    })
}

fields! {
    vk::ComputePipelineCreateInfo<'_> {
        stage: Given<vk::PipelineShaderStageCreateInfo> = stage;
        layout: Ref<PipelineLayout> = layout;
    }
}

entry_points!(
    fn vkCreateComputePipelines(
        device: Ref<Device>,
        _cache: Option<Ref<PipelineCache>>,
        count: u32,
        #[len(count)] infos: &[Given<vk::ComputePipelineCreateInfo>],
        _allocator: Allocator,
        #[len(count)] out: Slots<Option<Owned<Pipeline>>>,
    ) -> Result {
        create_each(infos, out, |info| create(&device, info))
    }
);
