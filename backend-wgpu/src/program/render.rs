//! Joins a render pipeline's shaders and its fixed-function state.

use isogfx_api::{
    PolygonMode, PrimitiveState, RenderState, Result, Topology, VertexAttribute, VertexStep,
};

use super::{DrawState, FULL_DEPTH_RANGE, Layouts, Program};
use crate::convert;
use crate::gpu::Gpu;
use crate::lower::{self, DrawInput, ENTRY_POINT, Raster, held_as};

impl Program {
    pub(super) fn build_render(
        &self,
        gpu: &Gpu,
        state: &RenderState,
        (layouts, layout): (&Layouts<'_>, &wgpu::PipelineLayout),
        draw: DrawState,
    ) -> Result<wgpu::RenderPipeline> {
        let (vertex, fragment) = self.render_modules(gpu, state, layouts, draw)?;
        let buffers = self.vertex_buffers(state)?;
        let buffers: Vec<_> = buffers.iter().map(VertexBuffer::layout).collect();
        let targets = state
            .targets
            .iter()
            .map(|target| target.map(convert::color_target).transpose());
        let targets = targets.collect::<Result<Vec<_>>>()?;
        let descriptor = wgpu::RenderPipelineDescriptor {
            label: Some(&self.label),
            layout: Some(layout),
            vertex: wgpu::VertexState {
                module: &vertex,
                entry_point: Some(ENTRY_POINT),
                compilation_options: wgpu::PipelineCompilationOptions::default(),
                buffers: &buffers,
            },
            primitive: convert::primitive(state.primitive, draw.indices)?,
            depth_stencil: state
                .depth_stencil
                .map(|tests| convert::depth_stencil(tests, state.primitive.topology))
                .transpose()?,
            multisample: wgpu::MultisampleState {
                count: state.multisample.samples,
                mask: state.multisample.mask.into(),
                alpha_to_coverage_enabled: state.multisample.alpha_to_coverage,
            },
            fragment: fragment.as_ref().map(|module| wgpu::FragmentState {
                module,
                entry_point: Some(ENTRY_POINT),
                compilation_options: wgpu::PipelineCompilationOptions::default(),
                targets: &targets,
            }),
            multiview_mask: None,
            cache: None,
        };
        gpu.if_supported(&self.label, || {
            gpu.device.create_render_pipeline(&descriptor)
        })
    }

    /// The vertex shader and any fragment shader, lowered for what they are connected to.
    fn render_modules(
        &self,
        gpu: &Gpu,
        state: &RenderState,
        layouts: &Layouts<'_>,
        draw: DrawState,
    ) -> Result<(wgpu::ShaderModule, Option<wgpu::ShaderModule>)> {
        let (vertex, fragment) = (&self.shaders[0], self.shaders.get(1));
        let channels = fragment.map_or_else(Vec::new, |fragment| {
            lower::link(&vertex.module, &fragment.module, &fragment.usage)
        });
        let attributes: Vec<_> = attributes(state)
            .map(|attribute| (attribute.location, held_as(attribute.format.scalar())))
            .collect();
        let targets: Vec<_> = (0..)
            .zip(&state.targets)
            .filter_map(|(location, target)| Some((location, held_as((*target)?.format.scalar()))))
            .collect();
        let mut blends = state.targets.iter().flatten().filter_map(|it| it.blend);
        let raster = Raster {
            attributes: &attributes,
            draw_inputs: &self.draw_input_locations(state),
            channels: &channels,
            targets: &targets,
            dual_source: blends.any(|blend| blend.is_dual_source()),
            depths: state
                .depth_stencil
                .filter(|state| state.format.info().depth)
                .map(|_| draw.depth_range.unwrap_or(FULL_DEPTH_RANGE)),
            points: draws_points(state.primitive),
            reversed_depth: draw.reversed_depth,
            samples: state.multisample.samples,
        };
        let module = |shader| self.module(gpu, shader, layouts, raster);
        Ok((module(vertex)?, fragment.map(module).transpose()?))
    }

    /// Each input that wgpu lacks, at a location that none of the user's attributes has.
    fn draw_input_locations(&self, state: &RenderState) -> Vec<(u32, DrawInput)> {
        let free = (0..).filter(|&free| attributes(state).all(|it| it.location != free));
        free.zip(self.draw_inputs.iter().copied()).collect()
    }

    /// The user's vertex buffers, and then one for each input that wgpu lacks.
    fn vertex_buffers(&self, state: &RenderState) -> Result<Vec<VertexBuffer>> {
        let attribute = |attribute: &VertexAttribute| {
            Ok(wgpu::VertexAttribute {
                format: convert::vertex_format(attribute.format)?,
                offset: attribute.offset.into(),
                shader_location: attribute.location,
            })
        };
        let mut buffers = Vec::new();
        for buffer in &state.vertex_buffers {
            buffers.push(VertexBuffer {
                stride: buffer.stride,
                step: buffer.step,
                attributes: buffer
                    .attributes
                    .iter()
                    .map(attribute)
                    .collect::<Result<_>>()?,
            });
        }
        for (shader_location, _) in self.draw_input_locations(state) {
            buffers.push(VertexBuffer {
                stride: 0,
                step: VertexStep::Vertex,
                attributes: vec![wgpu::VertexAttribute {
                    format: wgpu::VertexFormat::Uint32x2,
                    offset: 0,
                    shader_location,
                }],
            });
        }
        Ok(buffers)
    }
}

/// Owns the attributes that wgpu's layout of a vertex buffer borrows.
struct VertexBuffer {
    stride: u32,
    step: VertexStep,
    attributes: Vec<wgpu::VertexAttribute>,
}

impl VertexBuffer {
    /// A slot without attributes has none, so that no buffer need be set there.
    fn layout(&self) -> Option<wgpu::VertexBufferLayout<'_>> {
        (!self.attributes.is_empty()).then_some(wgpu::VertexBufferLayout {
            array_stride: self.stride.into(),
            step_mode: match self.step {
                VertexStep::Vertex => wgpu::VertexStepMode::Vertex,
                VertexStep::Instance => wgpu::VertexStepMode::Instance,
            },
            attributes: &self.attributes,
        })
    }
}

fn attributes(state: &RenderState) -> impl Iterator<Item = &VertexAttribute> {
    let buffers = state.vertex_buffers.iter();
    buffers.flat_map(|buffer| &buffer.attributes)
}

fn draws_points(primitive: PrimitiveState) -> bool {
    match primitive.topology {
        Topology::PointList => true,
        Topology::LineList | Topology::LineStrip => false,
        _ => primitive.polygon_mode == PolygonMode::Point,
    }
}
