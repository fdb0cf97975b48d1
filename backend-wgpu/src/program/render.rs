//! Joins a render pipeline's shaders and its fixed-function state.

use isogfx_api::{Format, PolygonMode, RenderState, Result, Topology, VertexStep};
use isogfx_shader::ir::Scalar;

use super::{DrawState, FULL_DEPTH_RANGE, Layouts, Program};
use crate::convert;
use crate::gpu::Gpu;
use crate::lower::{self, Channel, ENTRY_POINT, Raster};

impl Program {
    pub(super) fn build_render(
        &self,
        gpu: &Gpu,
        state: &RenderState,
        (layouts, layout): (&Layouts<'_>, &wgpu::PipelineLayout),
        draw: DrawState,
    ) -> Result<wgpu::RenderPipeline> {
        let (vertex, fragment) = (&self.shaders[0], self.shaders.get(1));
        let channels: Vec<Channel> = fragment.map_or_else(Vec::new, |fragment| {
            lower::link(&vertex.module, &fragment.module, &fragment.usage)
        });
        let all_attributes = state
            .vertex_buffers
            .iter()
            .flat_map(|buffer| &buffer.attributes);
        let located_targets = (0..)
            .zip(&state.targets)
            .filter_map(|(location, target)| Some((location, (*target)?)));
        let attributes: Vec<_> = all_attributes
            .map(|attribute| (attribute.location, component(attribute.format)))
            .collect();
        let free_locations =
            (0..).filter(|free| attributes.iter().all(|(location, _)| location != free));
        let draw_inputs: Vec<_> = free_locations
            .zip(self.draw_inputs.iter().copied())
            .collect();
        let raster = Raster {
            attributes: &attributes,
            draw_inputs: &draw_inputs,
            channels: &channels,
            targets: &located_targets
                .map(|(location, target)| (location, component(target.format)))
                .collect::<Vec<_>>(),
            dual_source: state
                .targets
                .iter()
                .flatten()
                .any(|target| target.blend.is_some_and(|blend| blend.is_dual_source())),
            depths: state
                .depth_stencil
                .filter(|state| state.format.info().depth)
                .map(|_| draw.depth_range.unwrap_or(FULL_DEPTH_RANGE)),
            points: match state.primitive.topology {
                Topology::LineList | Topology::LineStrip => false,
                topology => {
                    topology == Topology::PointList
                        || state.primitive.polygon_mode == PolygonMode::Point
                }
            },
            reversed_depth: draw.reversed_depth,
            samples: state.multisample.samples,
        };
        let vertex = self.module(gpu, vertex, layouts, raster)?;
        let fragment = fragment
            .map(|fragment| self.module(gpu, fragment, layouts, raster))
            .transpose()?;
        let attributes = vertex_attributes(state)?;
        let buffers = state
            .vertex_buffers
            .iter()
            .zip(&attributes)
            .map(|(buffer, attributes)| {
                (!attributes.is_empty()).then_some(wgpu::VertexBufferLayout {
                    array_stride: buffer.stride.into(),
                    step_mode: match buffer.step {
                        VertexStep::Vertex => wgpu::VertexStepMode::Vertex,
                        VertexStep::Instance => wgpu::VertexStepMode::Instance,
                    },
                    attributes,
                })
            });
        let draw_inputs: Vec<_> = draw_inputs
            .iter()
            .map(|&(shader_location, _)| {
                [wgpu::VertexAttribute {
                    format: wgpu::VertexFormat::Uint32x2,
                    offset: 0,
                    shader_location,
                }]
            })
            .collect();
        let buffers = buffers.chain(draw_inputs.iter().map(|attributes| {
            Some(wgpu::VertexBufferLayout {
                array_stride: 0,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes,
            })
        }));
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
                buffers: &buffers.collect::<Vec<_>>(),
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
}

/// The type in which a shader sees the components of a format.
fn component(format: Format) -> naga::Scalar {
    match format.scalar() {
        Scalar::I32 => naga::Scalar::I32,
        Scalar::U32 => naga::Scalar::U32,
        _ => naga::Scalar::F32,
    }
}

fn vertex_attributes(state: &RenderState) -> Result<Vec<Vec<wgpu::VertexAttribute>>> {
    let attribute = |attribute: &isogfx_api::VertexAttribute| {
        let format = convert::vertex_format(attribute.format)?;
        Ok(wgpu::VertexAttribute {
            format,
            offset: attribute.offset.into(),
            shader_location: attribute.location,
        })
    };
    state
        .vertex_buffers
        .iter()
        .map(|buffer| buffer.attributes.iter().map(attribute).collect())
        .collect()
}
