//! The back end's own WGSL kernels, which are bound to buffers alone.

use std::sync::OnceLock;

use isogfx_api::Result;
use smallvec::SmallVec;

use crate::gpu::Gpu;

pub struct Kernel {
    pub pipeline: wgpu::ComputePipeline,
    /// That of group 0, which a kernel without buffers lacks.
    layout: OnceLock<wgpu::BindGroupLayout>,
}

impl Kernel {
    pub fn new(
        gpu: &Gpu,
        module: wgpu::ShaderModuleDescriptor<'_>,
        entry_point: &str,
        constants: &[(&str, f64)],
    ) -> Result<Self> {
        let label = module.label;
        let pipeline = gpu.if_supported("a kernel of the back end", || {
            gpu.device
                .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                    label,
                    layout: None,
                    module: &gpu.device.create_shader_module(module),
                    entry_point: Some(entry_point),
                    compilation_options: wgpu::PipelineCompilationOptions {
                        constants,
                        ..Default::default()
                    },
                    cache: None,
                })
        })?;
        Ok(Self {
            pipeline,
            layout: OnceLock::new(),
        })
    }

    /// Runs a row of workgroups in a pass of its own, with `buffers` at the bindings from 0 on.
    pub fn dispatch<'b>(
        &self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        buffers: impl IntoIterator<Item = wgpu::BufferBinding<'b>>,
        workgroups: u32,
    ) {
        let entry = |(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: wgpu::BindingResource::Buffer(buffer),
        };
        let group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: self
                .layout
                .get_or_init(|| self.pipeline.get_bind_group_layout(0)),
            entries: &(0..).zip(buffers).map(entry).collect::<SmallVec<[_; 2]>>(),
        });
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(workgroups, 1, 1);
    }
}
