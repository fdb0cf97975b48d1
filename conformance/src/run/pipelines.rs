//! Makes each of the API's pipelines once, however many of a script's pipelines derive from it.

use std::rc::Rc;

use isogfx_api::{
    BindGroupLayout, ColorTargetState, ComputePipeline, ComputePipelineDesc, ConstantKey,
    MultisampleState, PrimitiveState, RenderPipeline, RenderPipelineDesc, RenderState, Shader,
    ShaderStage, Stage,
};

use super::{
    Fault, Result, Runner,
    bindings::{Binder, Bindings},
    depth_stencil::depth_stencil,
    vertices::Input,
};
use crate::{
    ScriptError,
    script::{Pipeline, PipelineId, StageUse},
};

#[derive(Default)]
pub(super) struct Pipelines<'a> {
    /// Each of the script's shaders, if a pipeline has it.
    shaders: Vec<Option<Shader>>,
    compute: Vec<(&'a [StageUse], ComputePipeline)>,
    render: Vec<(&'a [StageUse], RenderState, RenderPipeline)>,
    bindings: Vec<Option<Rc<Bindings>>>,
}

impl Runner<'_> {
    pub(super) fn compile_shaders(&mut self) -> Result<(), ScriptError> {
        self.pipelines.shaders = vec![None; self.script.shaders.len()];
        self.pipelines.bindings = vec![None; self.script.pipelines.len()];
        for used in self
            .script
            .pipelines
            .iter()
            .flat_map(|pipeline| &pipeline.stages)
        {
            if let slot @ None = &mut self.pipelines.shaders[used.shader] {
                let shader = &self.script.shaders[used.shader];
                let compiled = self.device.create_shader(&shader.source);
                *slot = Some(compiled.map_err(|error| Fault::from(error).at(shader.line))?);
            }
        }
        Ok(())
    }

    fn stage(&self, pipeline: &Pipeline, stage: Stage) -> Option<ShaderStage> {
        let used = pipeline.stages.iter().find(|used| used.stage == stage)?;
        let shader = self.pipelines.shaders[used.shader].clone()?;
        let has_main = shader.entry_points().any(|entry| entry == ("main", stage));
        let entry_point = used
            .entry_point
            .clone()
            .or_else(|| has_main.then(|| "main".into()));
        // As in Vulkan, a script may give a value to an id that its shader lacks.
        let mut constants = used.constants.clone();
        constants.retain(|key| matches!(key, ConstantKey::Name(_)) || shader.has_constant(key));
        Some(ShaderStage {
            shader,
            entry_point,
            constants,
        })
    }

    fn required_stage(&self, pipeline: &Pipeline, stage: Stage) -> Result<ShaderStage> {
        self.stage(pipeline, stage)
            .ok_or_else(|| Fault::Invalid(format!("`{}` needs a {stage} shader", pipeline.name)))
    }

    pub(super) fn compute_pipeline(
        &mut self,
        id: PipelineId,
    ) -> Result<(ComputePipeline, Rc<Bindings>)> {
        let pipeline = &self.script.pipelines[id];
        let made = match self
            .pipelines
            .compute
            .iter()
            .find(|made| made.0 == pipeline.stages)
        {
            Some(made) => made.1.clone(),
            None => {
                let desc = ComputePipelineDesc::new(self.required_stage(pipeline, Stage::Compute)?);
                let made = self.device.create_compute_pipeline(&pipeline.name, &desc)?;
                self.pipelines
                    .compute
                    .push((&pipeline.stages, made.clone()));
                made
            }
        };
        let layouts = (0..made.bind_group_count()).map(|index| made.bind_group_layout(index));
        let bindings = self.bindings(id, layouts)?;
        Ok((made, bindings))
    }

    /// Also gives the stencil reference.
    pub(super) fn render_pipeline(
        &mut self,
        id: PipelineId,
        input: &Input,
    ) -> Result<(RenderPipeline, Rc<Bindings>, u8)> {
        let pipeline = &self.script.pipelines[id];
        let (state, reference) = self.render_state(pipeline, input)?;
        let mut earlier = self.pipelines.render.iter();
        let made = match earlier.find(|made| made.0 == pipeline.stages && made.1 == state) {
            Some(made) => made.2.clone(),
            None => {
                let desc = self.render_desc(pipeline, state)?;
                let made = self.device.create_render_pipeline(&pipeline.name, &desc)?;
                self.pipelines
                    .render
                    .push((&pipeline.stages, desc.state, made.clone()));
                made
            }
        };
        let layouts = (0..made.bind_group_count()).map(|index| made.bind_group_layout(index));
        let bindings = self.bindings(id, layouts)?;
        Ok((made, bindings, reference))
    }

    fn bindings(
        &mut self,
        id: PipelineId,
        layouts: impl Iterator<Item = isogfx_api::Result<BindGroupLayout>>,
    ) -> Result<Rc<Bindings>> {
        if let Some(bindings) = &self.pipelines.bindings[id] {
            return Ok(bindings.clone());
        }
        let layouts = layouts.collect::<Result<Vec<_>, _>>()?;
        let Self {
            device,
            script,
            ref mut memory,
            ..
        } = *self;
        let binder = Binder {
            device,
            script,
            memory,
            bindings: Bindings::default(),
        };
        let bindings = Rc::new(binder.bind(&script.pipelines[id], &layouts)?);
        Ok(self.pipelines.bindings[id].insert(bindings).clone())
    }

    fn render_desc(&self, pipeline: &Pipeline, state: RenderState) -> Result<RenderPipelineDesc> {
        let halves = [Stage::TessellationControl, Stage::TessellationEvaluation];
        let mut tessellation = None;
        if pipeline
            .stages
            .iter()
            .any(|used| halves.contains(&used.stage))
        {
            let [control, evaluation] = halves.map(|stage| self.required_stage(pipeline, stage));
            tessellation = Some([control?, evaluation?]);
        }
        Ok(RenderPipelineDesc {
            vertex: self.required_stage(pipeline, Stage::Vertex)?,
            tessellation,
            geometry: self.stage(pipeline, Stage::Geometry),
            fragment: self.stage(pipeline, Stage::Fragment),
            layouts: None,
            state,
        })
    }

    fn render_state(&mut self, pipeline: &Pipeline, input: &Input) -> Result<(RenderState, u8)> {
        let fixed = &pipeline.state;
        let mut state = RenderState {
            vertex_buffers: input.layouts.clone(),
            primitive: PrimitiveState {
                topology: input.topology,
                polygon_mode: fixed.polygon_mode,
                depth_clamp: fixed.depth_clamp,
                cull: fixed.cull,
                front_face: fixed.front_face,
            },
            depth_stencil: None,
            multisample: MultisampleState::default(),
            targets: Vec::new(),
        };
        for target in &pipeline.colour {
            let desc = *self.memory.texture(target.buffer)?.desc();
            let location = target.location as usize;
            state
                .targets
                .resize(state.targets.len().max(location + 1), None);
            state.targets[location] = Some(ColorTargetState {
                format: desc.format,
                blend: fixed.blend,
                write_mask: fixed.colour_mask,
            });
            state.multisample.samples = desc.samples;
        }
        let Some(id) = pipeline.depth_stencil else {
            return Ok((state, 0));
        };
        let (tests, reference) = depth_stencil(fixed, self.memory.texture(id)?.desc().format)
            .ok_or_else(|| Fault::Lacks("a stencil reference or mask for each face".into()))?;
        state.depth_stencil = Some(tests);
        Ok((state, reference))
    }
}
