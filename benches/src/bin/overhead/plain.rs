//! The work, written directly for wgpu with its default checks.

use std::time::Duration;

use wgpu::util::{DeviceExt, TextureDataOrder};
use wgpu::{BindingResource, BufferUsages, ShaderStages, TextureUsages};

use crate::work::{Binding, CORNERS, Kernel, MATRIX_BYTES, Scene, TEXTURE_SIDE, Work, noise};
use crate::{Program, Result};

#[derive(Clone)]
pub struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

struct Prepared {
    gpu: Gpu,
    stamps: wgpu::QuerySet,
    objects: Objects,
}

enum Objects {
    Compute {
        kernel: &'static Kernel,
        pipeline: wgpu::ComputePipeline,
        group: wgpu::BindGroup,
        output: wgpu::Buffer,
    },
    Render {
        scene: &'static Scene,
        order: Vec<(usize, u64)>,
        pipeline: wgpu::RenderPipeline,
        groups: Vec<wgpu::BindGroup>,
        matrices: Vec<wgpu::Buffer>,
        corners: Vec<wgpu::Buffer>,
        target: wgpu::TextureView,
    },
}

pub fn set_up(gpu: &Gpu, work: &'static Work) -> Box<dyn Program> {
    let objects = match work {
        Work::Compute(kernel) => gpu.compute(kernel),
        Work::Render(scene) => gpu.render(scene),
    };
    let stamps = gpu.device.create_query_set(&wgpu::QuerySetDescriptor {
        label: None,
        ty: wgpu::QueryType::Timestamp,
        count: 2,
    });
    Box::new(Prepared {
        gpu: gpu.clone(),
        stamps,
        objects,
    })
}

fn square(side: u32, usage: TextureUsages) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d {
            width: side,
            height: side,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

impl Gpu {
    pub fn open(name: &str) -> Result<Self> {
        let flags = wgpu::InstanceFlags::empty();
        let descriptor = wgpu::InstanceDescriptor {
            flags,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        };
        let instance = wgpu::Instance::new(descriptor.with_env());
        let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
        let adapter = adapters
            .iter()
            .find(|adapter| adapter.get_info().name == name)
            .ok_or("the adapter is gone")?;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: wgpu::Features::TIMESTAMP_QUERY,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
        Ok(Self { device, queue })
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        })
    }

    fn shader(&self, text: &str) -> wgpu::ShaderModule {
        self.device
            .create_shader_module(wgpu::ShaderModuleDescriptor {
                label: None,
                source: wgpu::ShaderSource::Wgsl(text.into()),
            })
    }

    fn group(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: &[BindingResource<'_>],
    ) -> wgpu::BindGroup {
        let entries: Vec<_> = (0..)
            .zip(resources.iter().cloned())
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }

    fn compute(&self, kernel: &'static Kernel) -> Objects {
        let pipeline = self
            .device
            .create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: None,
                module: &self.shader(kernel.wgsl),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let [input, output] = [(); 2].map(|()| self.buffer(u64::from(kernel.words) * 4, usage));
        self.queue
            .write_buffer(&input, 0, bytemuck::cast_slice(&noise(kernel.words)));
        let group = self.group(
            &pipeline.get_bind_group_layout(0),
            &[input.as_entire_binding(), output.as_entire_binding()],
        );
        Objects::Compute {
            kernel,
            pipeline,
            group,
            output,
        }
    }

    fn object_layout(&self, scene: &Scene) -> wgpu::BindGroupLayout {
        let matrix = wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: scene.binding == Binding::Offsets,
            min_binding_size: wgpu::BufferSize::new(MATRIX_BYTES),
        };
        let surface = wgpu::BindingType::Texture {
            sample_type: Default::default(),
            view_dimension: Default::default(),
            multisampled: false,
        };
        let sampler = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
        let entries = [
            (0, ShaderStages::VERTEX, matrix),
            (1, ShaderStages::FRAGMENT, surface),
            (2, ShaderStages::FRAGMENT, sampler),
        ];
        self.device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: None,
                entries: &entries.map(|(binding, visibility, ty)| wgpu::BindGroupLayoutEntry {
                    binding,
                    visibility,
                    ty,
                    count: None,
                }),
            })
    }

    fn render(&self, scene: &'static Scene) -> Objects {
        let module = &self.shader(include_str!("shaders/lit.wgsl"));
        let blended = wgpu::ColorTargetState {
            blend: Some(wgpu::BlendState::ALPHA_BLENDING),
            ..wgpu::TextureFormat::Rgba8Unorm.into()
        };
        let layout = self.object_layout(scene);
        let pipeline_layout = self
            .device
            .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(&layout)],
                ..Default::default()
            });
        let pipeline = self
            .device
            .create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: None,
                layout: Some(&pipeline_layout),
                vertex: wgpu::VertexState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    buffers: &[Some(wgpu::VertexBufferLayout {
                        array_stride: size_of_val(&CORNERS[0]) as u64,
                        step_mode: wgpu::VertexStepMode::Vertex,
                        attributes: &wgpu::vertex_attr_array![0 => Float32x2],
                    })],
                },
                primitive: Default::default(),
                depth_stencil: None,
                multisample: Default::default(),
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: None,
                    compilation_options: Default::default(),
                    targets: &[Some(blended)],
                }),
                multiview_mask: None,
                cache: None,
            });
        let texels = noise(TEXTURE_SIDE.pow(2));
        let surface = square(TEXTURE_SIDE, TextureUsages::TEXTURE_BINDING);
        let surfaces: Vec<_> = (0..scene.textures)
            .map(|_| {
                self.device
                    .create_texture_with_data(
                        &self.queue,
                        &surface,
                        TextureDataOrder::default(),
                        bytemuck::cast_slice(&texels),
                    )
                    .create_view(&Default::default())
            })
            .collect();
        let target = self.device.create_texture(&square(
            scene.side,
            TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC,
        ));
        let target = target.create_view(&Default::default());
        let sampler = self.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..Default::default()
        });
        let (count, size) = scene.buffers();
        let filled = |contents: &[u8], usage| {
            self.device
                .create_buffer_init(&wgpu::util::BufferInitDescriptor {
                    label: None,
                    contents,
                    usage,
                })
        };
        // A group that is made over unwritten bytes costs wgpu a check at each use.
        let zeros = vec![0; size as usize];
        let (mut matrices, mut corners) = (Vec::new(), Vec::new());
        for _ in 0..count {
            matrices.push(filled(
                &zeros,
                BufferUsages::UNIFORM | BufferUsages::COPY_DST,
            ));
            if scene.own_vertices || corners.is_empty() {
                corners.push(filled(bytemuck::bytes_of(&CORNERS), BufferUsages::VERTEX));
            }
        }
        let groups =
            scene
                .groups()
                .zip(surfaces.iter().cycle())
                .map(|((buffer, offset), surface)| {
                    let matrix = wgpu::BufferBinding {
                        buffer: &matrices[buffer],
                        offset,
                        size: wgpu::BufferSize::new(MATRIX_BYTES),
                    };
                    self.group(
                        &layout,
                        &[
                            BindingResource::Buffer(matrix),
                            BindingResource::TextureView(surface),
                            BindingResource::Sampler(&sampler),
                        ],
                    )
                });
        let groups = groups.collect();
        if !scene.rewrites {
            self.write_matrices(scene, &matrices);
        }
        Objects::Render {
            scene,
            order: scene.order(),
            pipeline,
            groups,
            matrices,
            corners,
            target,
        }
    }

    fn write_matrices(&self, scene: &Scene, buffers: &[wgpu::Buffer]) {
        for ((buffer, offset), matrix) in scene.matrices() {
            self.queue
                .write_buffer(&buffers[buffer], offset, bytemuck::bytes_of(&matrix));
        }
    }

    fn read(
        &self,
        size: u64,
        fill: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
    ) -> Result<Vec<u8>> {
        let staging = self.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        fill(&mut encoder, &staging);
        self.queue.submit([encoder.finish()]);
        staging.map_async(wgpu::MapMode::Read, .., drop);
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(staging.get_mapped_range(..)?.to_vec())
    }
}

impl Prepared {
    fn stamp(&self, encoder: &mut wgpu::CommandEncoder, index: Option<u32>) {
        if index.is_some() {
            let writes = wgpu::ComputePassTimestampWrites {
                query_set: &self.stamps,
                beginning_of_pass_write_index: None,
                end_of_pass_write_index: index,
            };
            encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: None,
                timestamp_writes: Some(writes),
            });
        }
    }
}

impl Program for Prepared {
    fn submit(&self, stamped: bool) -> Result<()> {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        self.stamp(&mut encoder, stamped.then_some(0));
        match &self.objects {
            Objects::Compute {
                kernel,
                pipeline,
                group,
                ..
            } => {
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(pipeline);
                pass.set_bind_group(0, group, &[]);
                pass.dispatch_workgroups(kernel.workgroups, 1, 1);
            }
            Objects::Render {
                scene,
                order,
                pipeline,
                groups,
                matrices,
                corners,
                target,
            } => {
                if scene.rewrites {
                    self.gpu.write_matrices(scene, matrices);
                }
                let color = wgpu::RenderPassColorAttachment {
                    view: target,
                    depth_slice: None,
                    resolve_target: None,
                    ops: Default::default(),
                };
                let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                    color_attachments: &[Some(color)],
                    ..Default::default()
                });
                pass.set_pipeline(pipeline);
                for &(draw, offset) in order {
                    if let Some(corners) = corners.get(draw) {
                        pass.set_vertex_buffer(0, corners.slice(..));
                    }
                    match scene.binding {
                        Binding::Offsets => pass.set_bind_group(0, &groups[0], &[offset as u32]),
                        _ => pass.set_bind_group(0, &groups[draw], &[]),
                    }
                    pass.draw(0..3, 0..1);
                }
            }
        }
        self.stamp(&mut encoder, stamped.then_some(1));
        self.gpu.queue.submit([encoder.finish()]);
        Ok(())
    }

    fn wait(&self) -> Result<()> {
        self.gpu.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    fn gpu_time(&self) -> Result<Duration> {
        let resolved = self
            .gpu
            .buffer(16, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
        let bytes = self.gpu.read(16, |encoder, staging| {
            encoder.resolve_query_set(&self.stamps, 0..2, &resolved, 0);
            encoder.copy_buffer_to_buffer(&resolved, 0, staging, 0, 16);
        })?;
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(&bytes);
        Ok(Duration::from_nanos(end - start).mul_f32(self.gpu.queue.get_timestamp_period()))
    }

    fn output(&self) -> Result<Vec<u8>> {
        match &self.objects {
            Objects::Compute { output, .. } => self.gpu.read(output.size(), |encoder, staging| {
                encoder.copy_buffer_to_buffer(output, 0, staging, 0, output.size());
            }),
            Objects::Render { scene, target, .. } => {
                self.gpu
                    .read(4 * u64::from(scene.side).pow(2), |encoder, buffer| {
                        let layout = wgpu::TexelCopyBufferLayout {
                            bytes_per_row: Some(4 * scene.side),
                            ..Default::default()
                        };
                        let texture = target.texture();
                        encoder.copy_texture_to_buffer(
                            texture.as_image_copy(),
                            wgpu::TexelCopyBufferInfo { buffer, layout },
                            texture.size(),
                        );
                    })
            }
        }
    }
}
