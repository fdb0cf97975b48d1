//! Pipelines, and the wgpu pipeline that each has for every set of layouts that it has met.

use std::sync::Arc;

use isogfx_api::backend::{ComputePipelineDesc, PipelineLayout, RenderPipelineDesc};
use isogfx_api::{Format, IndexFormat, RenderState, Result, Topology, VertexStep};
use isogfx_shader::ir::{Function, FunctionId, Module, Scalar, Stage};

use crate::binding::{GROUPS, Layout, Needs, Places, gather_needs};
use crate::gpu::Gpu;
use crate::lower::{self, Channel, ENTRY_POINT, Raster, Usage, Use};
use crate::memo::Memo;
use crate::stages::{self, Chain};
use crate::{convert, driver};

pub struct Pipeline {
    label: String,
    pub needs: [Option<Arc<Needs>>; GROUPS],
    /// Whether a shader writes a buffer, or an image through one.
    pub writes: bool,
    /// The bytes of push constants, in whole `vec4`s.
    pub immediate_size: u32,
    /// The kernels that run before each of its draws, if it has tessellation or geometry stages.
    pub chain: Option<Chain>,
    /// The compute shader, or the vertex shader and then any fragment shader.
    shaders: Vec<Shader>,
    render: Option<RenderState>,
    variants: Memo<Variant>,
}

struct Shader {
    module: Arc<Module>,
    usage: Usage,
    places: Places,
}

/// The layout of each group that a pipeline needs.
pub type Layouts<'a> = [Option<&'a Layout>; GROUPS];

pub struct Variant {
    /// The addresses of the layouts, which the pipeline's needs keep alive.
    layouts: [usize; GROUPS],
    strip_indices: Option<IndexFormat>,
    pub raw: Raw,
}

pub enum Raw {
    Render(wgpu::RenderPipeline),
    Compute(wgpu::ComputePipeline),
}

impl Pipeline {
    pub fn compute(gpu: &Gpu, desc: &ComputePipelineDesc) -> Result<Self> {
        Self::new(
            gpu,
            &desc.label,
            vec![Arc::clone(&desc.shader)],
            &desc.layout,
            None,
        )
    }

    pub fn render(gpu: &Gpu, desc: &RenderPipelineDesc) -> Result<Self> {
        let adjacency = desc.state.primitive.topology.has_adjacency();
        if desc.geometry.is_some() || desc.tessellation.is_some() || adjacency {
            let (chain, plain) = stages::split(gpu, desc)?;
            return Ok(Self {
                chain: Some(chain),
                ..Self::render(gpu, &plain)?
            });
        }
        // wgpu names colour targets only beside a fragment shader, which also culls by distance.
        let needs_fragment =
            !desc.state.targets.is_empty() || lower::cull_distance_count(&desc.vertex) > 0;
        let fragment = desc
            .fragment
            .clone()
            .or_else(|| needs_fragment.then(|| empty_fragment_shader(&desc.vertex)));
        let modules = std::iter::once(Arc::clone(&desc.vertex))
            .chain(fragment)
            .collect();
        Self::new(
            gpu,
            &desc.label,
            modules,
            &desc.layout,
            Some(desc.state.clone()),
        )
    }

    fn new(
        gpu: &Gpu,
        label: &str,
        modules: Vec<Arc<Module>>,
        layout: &PipelineLayout,
        render: Option<RenderState>,
    ) -> Result<Self> {
        let usages: Vec<_> = modules.iter().map(|module| Usage::of(module)).collect();
        let shaders: Vec<_> = modules.iter().map(Arc::as_ref).zip(&usages).collect();
        let (needs, places) = gather_needs(gpu, &shaders, layout);
        let shaders = modules.into_iter().zip(usages).zip(places);
        let pipeline = Self {
            label: label.to_owned(),
            writes: needs
                .iter()
                .flatten()
                .flat_map(|needs| &needs.list)
                .any(|need| need.uses.contains(Use::WRITE)),
            needs,
            immediate_size: layout.push_constant_size.next_multiple_of(16),
            shaders: shaders
                .map(|((module, usage), places)| Shader {
                    module,
                    usage,
                    places,
                })
                .collect(),
            chain: None,
            render,
            variants: Memo::default(),
        };
        pipeline.build_likely_variant(gpu)?;
        Ok(pipeline)
    }

    /// Most pipelines only ever have this variant, so their cost and their errors come at creation.
    fn build_likely_variant(&self, gpu: &Gpu) -> Result<()> {
        let mut layouts = Layouts::default();
        for (layout, needs) in layouts.iter_mut().zip(&self.needs) {
            let Some(needs) = needs else { continue };
            let Some(bounds) = needs.likely_bounds() else {
                return Ok(());
            };
            *layout = Some(needs.layout(gpu, &bounds)?);
        }
        self.variant(gpu, &layouts, None).map(drop)
    }

    /// `indices` is the format of an indexed draw.
    pub fn variant(
        &self,
        gpu: &Gpu,
        layouts: &Layouts<'_>,
        indices: Option<IndexFormat>,
    ) -> Result<&Variant> {
        let key =
            layouts.map(|layout| layout.map_or(0, |layout| std::ptr::from_ref(layout).addr()));
        let strip_indices = indices.filter(|_| {
            self.render
                .as_ref()
                .is_some_and(|state| state.primitive.topology.is_strip())
        });
        self.variants.get_or_make(
            |variant| variant.layouts == key && variant.strip_indices == strip_indices,
            || {
                Ok(Variant {
                    layouts: key,
                    strip_indices,
                    raw: self.build(gpu, layouts, strip_indices)?,
                })
            },
        )
    }

    fn build(
        &self,
        gpu: &Gpu,
        layouts: &Layouts<'_>,
        strip_indices: Option<IndexFormat>,
    ) -> Result<Raw> {
        let count = layouts
            .iter()
            .rposition(Option::is_some)
            .map_or(0, |last| last + 1);
        let descriptor = wgpu::PipelineLayoutDescriptor {
            label: Some(&self.label),
            bind_group_layouts: &layouts.map(|layout| layout.map(|layout| &layout.raw))[..count],
            immediate_size: self.immediate_size,
        };
        let layout = gpu.if_supported(&self.label, || {
            gpu.device.create_pipeline_layout(&descriptor)
        })?;
        if let Some(state) = &self.render {
            return self
                .build_render(gpu, state, (layouts, &layout), strip_indices)
                .map(Raw::Render);
        }
        let descriptor = wgpu::ComputePipelineDescriptor {
            label: Some(&self.label),
            layout: Some(&layout),
            module: &self.module(gpu, &self.shaders[0], layouts, Raster::default())?,
            entry_point: Some(ENTRY_POINT),
            compilation_options: wgpu::PipelineCompilationOptions::default(),
            cache: None,
        };
        gpu.if_supported(&self.label, || {
            Raw::Compute(gpu.device.create_compute_pipeline(&descriptor))
        })
    }

    fn module(
        &self,
        gpu: &Gpu,
        shader: &Shader,
        layouts: &Layouts<'_>,
        raster: Raster<'_>,
    ) -> Result<wgpu::ShaderModule> {
        let placement = |global, element| {
            let &(group, need) = shader.places.get(&(global, element))?;
            Some(layouts[group]?.placement(group, need))
        };
        let job = lower::Job {
            module: &shader.module,
            usage: &shader.usage,
            target: gpu.target,
            raster,
            placement: &placement,
        };
        #[cfg(feature = "check-portability")]
        crate::portability::check(&job)?;
        let lowered = lower::lower(&job)?;
        gpu.checked(&self.label, || {
            Ok(driver::shader_module(&gpu.device, &self.label, lowered))
        })
    }

    fn build_render(
        &self,
        gpu: &Gpu,
        state: &RenderState,
        (layouts, layout): (&Layouts<'_>, &wgpu::PipelineLayout),
        strip_indices: Option<IndexFormat>,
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
        let raster = Raster {
            attributes: &all_attributes
                .map(|attribute| (attribute.location, component(attribute.format)))
                .collect::<Vec<_>>(),
            channels: &channels,
            targets: &located_targets
                .map(|(location, target)| (location, component(target.format)))
                .collect::<Vec<_>>(),
            dual_source: state
                .targets
                .iter()
                .flatten()
                .any(|target| target.blend.is_some_and(|blend| blend.is_dual_source())),
            depth: state
                .depth_stencil
                .is_some_and(|state| state.format.info().depth),
            points: state.primitive.topology == Topology::PointList,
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
            primitive: convert::primitive(state.primitive, strip_indices)?,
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

fn empty_fragment_shader(vertex: &Module) -> Arc<Module> {
    Arc::new(Module {
        language: vertex.language,
        stage: Stage::Fragment,
        modes: Default::default(),
        globals: Vec::new(),
        functions: vec![Function::default()],
        entry: FunctionId(0),
        sources: Vec::new(),
    })
}
