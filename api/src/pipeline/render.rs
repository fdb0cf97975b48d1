//! Render pipelines.

use std::sync::Arc;

use isogfx_shader::ShaderFeatures;

use super::{Compiled, Interface, render_checks::Checks, shader::check_constants};
use crate::{
    BindGroupLayout, ColorTargetState, DepthStencilState, Device, Format, ObjectName,
    PrimitiveState, RenderState, Result, ShaderStage, Stage, TargetFormats, Topology,
    VertexBufferLayout, VertexStep, backend,
    object::{Core, object},
    tracking::Outputs,
};

/// What a render pipeline is made of.
#[derive(Clone, Debug)]
pub struct RenderPipelineDesc {
    /// The vertex shader.
    pub vertex: ShaderStage,
    /// The tessellation control and evaluation shaders, which need patches and their feature.
    pub tessellation: Option<[ShaderStage; 2]>,
    /// The geometry shader, which needs its feature.
    pub geometry: Option<ShaderStage>,
    /// The fragment shader. Without one, only depth and stencil are written.
    pub fragment: Option<ShaderStage>,
    /// The layouts of its groups, by index. `None` derives them from the shaders.
    pub layouts: Option<Vec<BindGroupLayout>>,
    /// Its fixed-function state.
    pub state: RenderState,
}

impl RenderPipelineDesc {
    /// A pipeline that draws triangle lists, with derived layouts and no target yet.
    pub fn new(vertex: impl Into<ShaderStage>, fragment: impl Into<ShaderStage>) -> Self {
        Self {
            fragment: Some(fragment.into()),
            ..Self::without_fragment(vertex)
        }
    }

    /// As [`new`](Self::new), for a pass that writes only depth and stencil.
    pub fn without_fragment(vertex: impl Into<ShaderStage>) -> Self {
        Self {
            vertex: vertex.into(),
            tessellation: None,
            geometry: None,
            fragment: None,
            layouts: None,
            state: RenderState::default(),
        }
    }

    /// The same with one more layout, for the next group index.
    #[must_use]
    pub fn with_layout(mut self, layout: &BindGroupLayout) -> Self {
        self.layouts.get_or_insert_default().push(layout.clone());
        self
    }

    /// The same with one more vertex buffer, whose packed attributes take the next locations.
    #[must_use]
    pub fn with_vertex_buffer(mut self, step: VertexStep, attributes: &[Format]) -> Self {
        let buffers = &mut self.state.vertex_buffers;
        let earlier = buffers.iter().flat_map(|buffer| &buffer.attributes);
        let next = earlier
            .map(|attribute| attribute.location.saturating_add(1))
            .max();
        buffers.push(VertexBufferLayout::packed(
            step,
            next.unwrap_or(0),
            attributes,
        ));
        self
    }

    /// The same with one more colour target: a [`Format`], or a state with blending.
    #[must_use]
    pub fn with_target(mut self, target: impl Into<ColorTargetState>) -> Self {
        self.state.targets.push(Some(target.into()));
        self
    }

    /// The same with a depth and stencil target.
    #[must_use]
    pub fn with_depth_stencil(mut self, state: DepthStencilState) -> Self {
        self.state.depth_stencil = Some(state);
        self
    }

    /// The same with another topology.
    #[must_use]
    pub fn with_topology(mut self, topology: Topology) -> Self {
        self.state.primitive.topology = topology;
        self
    }

    /// The same with other culling, winding and so on.
    #[must_use]
    pub fn with_primitive(mut self, primitive: PrimitiveState) -> Self {
        self.state.primitive = primitive;
        self
    }

    /// The same for targets of `samples` samples.
    #[must_use]
    pub fn with_samples(mut self, samples: u32) -> Self {
        self.state.multisample.samples = samples;
        self
    }
}

/// Shaders and fixed-function state, ready to draw.
#[derive(Clone)]
pub struct RenderPipeline(pub(crate) Arc<Inner>);
object!(RenderPipeline, 0.core);

pub(crate) struct Inner {
    core: Core,
    pub interface: Interface,
    pub vertex_reads: Vec<VertexRead>,
    pub outputs: Outputs,
    targets: TargetFormats,
}

impl Outputs {
    fn of(state: &RenderState, stages: &[&Compiled]) -> Self {
        let mut outputs = Self::empty();
        if let Some(tests) = &state.depth_stencil {
            outputs.set(Self::DEPTH, tests.depth_write);
            outputs.set(Self::STENCIL, tests.stencil.write_mask != 0);
        }
        outputs.set(
            Self::LAYER,
            stages
                .iter()
                .any(|stage| stage.uses(ShaderFeatures::LAYER_OUTPUT)),
        );
        outputs
    }
}

/// How a pipeline reads one of its vertex buffers.
pub(crate) struct VertexRead {
    pub slot: usize,
    pub layout: VertexBufferLayout,
    /// The layout's extent, computed once since each new buffer needs it.
    pub extent: u64,
}

impl Device {
    /// Makes a render pipeline.
    pub fn create_render_pipeline(
        &self,
        label: &str,
        desc: &RenderPipelineDesc,
    ) -> Result<RenderPipeline> {
        let name = ObjectName::new("render pipeline", label);
        let [control, evaluation] =
            [0, 1].map(|index| desc.tessellation.as_ref().map(|pair| &pair[index]));
        let given = [
            (Stage::Vertex, Some(&desc.vertex)),
            (Stage::TessellationControl, control),
            (Stage::TessellationEvaluation, evaluation),
            (Stage::Geometry, desc.geometry.as_ref()),
            (Stage::Fragment, desc.fragment.as_ref()),
        ];
        check_constants(&Vec::from_iter(
            given.iter().filter_map(|&(_, shader)| shader),
        ))?;
        let compiled = given.into_iter().filter_map(|(stage, shader)| {
            Some(shader?.compile(self, stage, desc.layouts.as_deref()))
        });
        let compiled = compiled.collect::<Result<Vec<_>>>()?;
        let stages: Vec<&Compiled> = compiled.iter().collect();
        let checks = Checks {
            device: self,
            name: &name,
            stages: &stages,
            state: &desc.state,
        };
        let state = checks.run()?;
        let interface = Interface::new(self, &name, desc.layouts.as_deref(), &stages)?;

        let module = |stage| Some(checks.stage(stage)?.module.clone());
        let raw = backend::RenderPipelineDesc {
            label: label.into(),
            vertex: stages[0].module.clone(),
            tessellation: module(Stage::TessellationControl)
                .zip(module(Stage::TessellationEvaluation))
                .map(Into::into),
            geometry: module(Stage::Geometry),
            fragment: module(Stage::Fragment),
            layout: interface.raw(),
            state,
            extra: backend::ExtraState::default(),
        };
        let handle = self.call(|backend| backend.create_render_pipeline(&raw))?;
        Ok(RenderPipeline(Arc::new(Inner {
            core: Core::with_handle(self, name, handle),
            interface,
            vertex_reads: vertex_reads(&raw.state.vertex_buffers),
            outputs: Outputs::of(&raw.state, &stages),
            targets: TargetFormats::of(&raw.state),
        })))
    }
}

fn vertex_reads(buffers: &[VertexBufferLayout]) -> Vec<VertexRead> {
    let slots = buffers.iter().cloned().enumerate();
    let read = slots.filter(|(_, layout)| !layout.attributes.is_empty());
    read.map(|(slot, layout)| VertexRead {
        slot,
        extent: layout.extent(),
        layout,
    })
    .collect()
}

impl RenderPipeline {
    /// How many bind groups it has, empty ones included.
    pub fn bind_group_count(&self) -> u32 {
        self.0.interface.groups.len() as u32
    }

    /// The layout of one of its groups, given or derived.
    pub fn bind_group_layout(&self, index: u32) -> Result<BindGroupLayout> {
        self.core().check_alive()?;
        self.0.interface.layout(self.device(), index)
    }

    /// The targets that it draws into.
    pub fn target_formats(&self) -> &TargetFormats {
        &self.0.targets
    }
}
