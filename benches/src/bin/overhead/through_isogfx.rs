//! The work, written for isogfx.

use std::time::Duration;

use isogfx::{
    Backend, BindGroup, BindingKind, Blend, Buffer, BufferUsage, ColorTarget, ColorTargetState,
    ComputePipeline, ComputePipelineDesc, Device, DeviceOptions, Features, Format, LayoutEntry,
    QueryKind, QuerySet, RenderPipeline, RenderPipelineDesc, Resource, SamplerDesc, Stage, Texture,
    TextureDesc, TextureUsage, VertexStep,
};

use crate::work::{Binding, CORNERS, Kernel, MATRIX_BYTES, Scene, TEXTURE_SIDE, Work, noise};
use crate::{Program, Result};

struct Prepared {
    device: Device,
    stamps: QuerySet,
    objects: Objects,
}

enum Objects {
    Compute {
        kernel: &'static Kernel,
        pipeline: ComputePipeline,
        group: BindGroup,
        output: Buffer,
    },
    Render {
        scene: &'static Scene,
        order: Vec<(usize, u64)>,
        pipeline: RenderPipeline,
        groups: Vec<BindGroup>,
        matrices: Vec<Buffer>,
        corners: Vec<Buffer>,
        target: Texture,
    },
}

pub fn open() -> isogfx::Result<Device> {
    isogfx::open(DeviceOptions {
        backend: Backend::Wgpu,
        features: Features::TIMESTAMP_QUERIES,
        ..DeviceOptions::default()
    })
}

pub fn set_up(device: &Device, work: &'static Work) -> Result<Box<dyn Program>> {
    let objects = match work {
        Work::Compute(kernel) => compute(device, kernel)?,
        Work::Render(scene) => render(device, scene)?,
    };
    let stamps = device.create_query_set("stamps", QueryKind::Timestamp, 2)?;
    Ok(Box::new(Prepared {
        device: device.clone(),
        stamps,
        objects,
    }))
}

fn compute(device: &Device, kernel: &'static Kernel) -> Result<Objects> {
    let shader = device.create_glsl("kernel", Stage::Compute, kernel.glsl)?;
    let pipeline = device.create_compute_pipeline("kernel", &ComputePipelineDesc::new(&shader))?;
    let usage = BufferUsage::STORAGE
        | BufferUsage::UNIFORM_TEXEL
        | BufferUsage::STORAGE_TEXEL
        | BufferUsage::COPY_SRC;
    let input = device.create_buffer_with("input", &noise(kernel.words), usage)?;
    let output = device.create_buffer("output", input.size(), usage)?;
    let entries = [(0, &input), (1, &output)].map(|(binding, buffer)| match kernel.texels {
        true => (binding, Resource::texel_buffer(buffer, Format::Rgba8Unorm)),
        false => (binding, Resource::buffer(buffer)),
    });
    let group = device.create_bind_group("buffers", &pipeline.bind_group_layout(0)?, &entries)?;
    Ok(Objects::Compute {
        kernel,
        pipeline,
        group,
        output,
    })
}

fn render(device: &Device, scene: &'static Scene) -> Result<Objects> {
    let vertex = device.create_glsl("lit.vert", Stage::Vertex, include_str!("shaders/lit.vert"))?;
    let fragment = device.create_glsl(
        "lit.frag",
        Stage::Fragment,
        include_str!("shaders/lit.frag"),
    )?;
    let blended = ColorTargetState {
        blend: Some(Blend::ALPHA),
        ..Format::Rgba8Unorm.into()
    };
    let matrix = LayoutEntry {
        dynamic_offset: scene.binding == Binding::Offsets,
        ..LayoutEntry::new(0, BindingKind::UniformBuffer)
    };
    let layout = device.create_bind_group_layout(
        "object",
        &[matrix, LayoutEntry::new(1, BindingKind::Texture)],
    )?;
    let desc = RenderPipelineDesc::new(&vertex, &fragment)
        .with_layout(&layout)
        .with_vertex_buffer(VertexStep::Vertex, &[Format::Rg32Float])
        .with_target(blended);
    let pipeline = device.create_render_pipeline("lit", &desc)?;
    let square = |side, usage| TextureDesc::d2(side, side, Format::Rgba8Unorm, usage);
    let texels = noise(TEXTURE_SIDE.pow(2));
    let surface = square(TEXTURE_SIDE, TextureUsage::SAMPLED);
    let surfaces = (0..scene.textures)
        .map(|_| device.create_texture_with("surface", surface, &texels))
        .collect::<isogfx::Result<Vec<_>>>()?;
    let target = device.create_texture(
        "target",
        square(
            scene.side,
            TextureUsage::RENDER_TARGET | TextureUsage::COPY_SRC,
        ),
    )?;
    let sampler = device.create_sampler("linear", SamplerDesc::LINEAR)?;
    let ((count, size), mut matrices, mut corners) = (scene.buffers(), Vec::new(), Vec::new());
    for _ in 0..count {
        matrices.push(device.create_buffer_in(
            "matrices",
            size,
            BufferUsage::UNIFORM,
            scene.memory,
        )?);
        if scene.own_vertices || corners.is_empty() {
            corners.push(device.create_buffer_with("corners", &CORNERS, BufferUsage::VERTEX)?);
        }
    }
    if !scene.rewrites {
        write_matrices(scene, &matrices)?;
    }
    let groups = scene
        .groups()
        .zip(surfaces.iter().cycle())
        .map(|((buffer, offset), surface)| {
            let matrix = Resource::buffer(matrices[buffer].slice(offset..offset + MATRIX_BYTES));
            device.create_bind_group(
                "object",
                &layout,
                &[(0, matrix), (1, Resource::Texture(surface, &sampler))],
            )
        });
    Ok(Objects::Render {
        scene,
        order: scene.order(),
        pipeline,
        groups: groups.collect::<isogfx::Result<_>>()?,
        matrices,
        corners,
        target,
    })
}

fn write_matrices(scene: &Scene, buffers: &[Buffer]) -> isogfx::Result<()> {
    scene
        .matrices()
        .try_for_each(|((buffer, offset), matrix)| buffers[buffer].write(offset, &matrix))
}

impl Program for Prepared {
    fn submit(&self, stamped: bool) -> Result<()> {
        let mut frame = self.device.begin_frame()?;
        if stamped {
            frame.write_timestamp(&self.stamps, 0)?;
        }
        match &self.objects {
            Objects::Compute {
                kernel,
                pipeline,
                group,
                ..
            } => {
                let mut pass = frame.compute_pass("kernel");
                pass.set_pipeline(pipeline)?;
                pass.set_bind_group(0, group, &[])?;
                pass.dispatch(kernel.workgroups, 1, 1)?;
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
                    write_matrices(scene, matrices)?;
                }
                let mut pass = frame.render_pass("scene", ColorTarget::clear(target, [0.0; 4]))?;
                pass.set_pipeline(pipeline)?;
                for &(draw, offset) in order {
                    if let Some(corners) = corners.get(draw) {
                        pass.set_vertex_buffer(0, corners)?;
                    }
                    match scene.binding {
                        Binding::Offsets => pass.set_bind_group(0, &groups[0], &[offset as u32])?,
                        _ => pass.set_bind_group(0, &groups[draw], &[])?,
                    }
                    pass.draw(0..3, 0..1)?;
                }
            }
        }
        if stamped {
            frame.write_timestamp(&self.stamps, 1)?;
        }
        Ok(frame.end()?)
    }

    fn wait(&self) -> Result<()> {
        Ok(self.device.wait()?)
    }

    fn gpu_time(&self) -> Result<Duration> {
        let stamps = self.stamps.read()?;
        Ok(Duration::from_nanos(stamps[1] - stamps[0]))
    }

    fn output(&self) -> Result<Vec<u8>> {
        Ok(match &self.objects {
            Objects::Compute { output, .. } => output.read(..)?,
            Objects::Render { target, .. } => target.read()?,
        })
    }
}
