//! `PIPELINE` and `DERIVE_PIPELINE`.

use isogfx_api::{
    ColorMask, Cull, Dimension, FrontFace, MAX_PATCH_VERTICES, PolygonMode, Rect, VertexStep,
    Viewport,
};
use isogfx_compare::Number;
use isogfx_shader::{ConstantValue, Specialization, ir::Stage};

use super::{Parser, data::checked, shader::STAGES};
use crate::script::{
    Pipeline, PipelineId, ScriptError, Shape, StageUse, VertexData, lexer::Result,
};

impl<'a> Parser<'a> {
    pub(super) fn parse_pipeline(&mut self) -> Result<()> {
        if self.lexer.eat("raytracing") {
            return Err(self.lexer.unsupported("ray tracing"));
        }
        let is_graphics = self
            .lexer
            .one_of(&[("graphics", true), ("compute", false)])?;
        let name = self.pipeline_ids.fresh(&mut self.lexer)?;
        self.parse_pipeline_body(name, Pipeline::new(is_graphics))
    }

    pub(super) fn parse_derived_pipeline(&mut self) -> Result<()> {
        let name = self.pipeline_ids.fresh(&mut self.lexer)?;
        let parent = self.pipeline_ids.find(self.lexer.keyword("FROM")?)?;
        self.parse_pipeline_body(name, self.script.pipelines[parent].inheritance())
    }

    fn parse_pipeline_body(&mut self, name: &'a str, mut pipeline: Pipeline) -> Result<()> {
        (pipeline.name, pipeline.line) = (name.to_owned(), self.lexer.line());
        self.lexer.end_statement()?;
        while let Some(keyword) = self.lexer.next_in_block(pipeline.line)? {
            self.parse_setting(keyword, &mut pipeline)?;
            self.lexer.end_statement()?;
        }
        let needed = if pipeline.is_graphics {
            Stage::Vertex
        } else {
            Stage::Compute
        };
        if pipeline.stages.iter().all(|used| used.stage != needed) {
            return Err(ScriptError::invalid(
                pipeline.line,
                format!("`{name}` needs a {needed} shader"),
            ));
        }
        let id = self.script.pipelines.len();
        self.pipeline_ids.declare(name, id);
        self.script.pipelines.push(pipeline);
        self.size_targets(id)
    }

    /// Gives the buffers that a pipeline draws into its size.
    pub(super) fn size_targets(&mut self, id: PipelineId) -> Result<()> {
        let pipeline = &self.script.pipelines[id];
        for (buffer, level) in pipeline.targets() {
            let side = |side: u32| u32::try_from(u64::from(side) << level).unwrap_or(u32::MAX);
            let mut shape = Shape::flat(side(pipeline.size[0]), side(pipeline.size[1]));
            let mut others = self.script.pipelines.iter().take(id).rev();
            let target = &mut self.script.buffers[buffer];
            if let Some(Shape {
                dimension,
                size: [.., layers],
            }) = target.image
                && layers > 1
                && target.samples == 1
            {
                shape.size[2] = layers;
                shape.dimension = match dimension {
                    Dimension::Cube | Dimension::CubeArray => dimension,
                    _ => Dimension::D2Array,
                };
            }
            if target.image != Some(shape)
                && let Some(other) = others.find(|other| other.targets().any(|at| at.0 == buffer))
            {
                return Err(ScriptError::invalid(
                    pipeline.line,
                    format!(
                        "`{}` and `{}` draw into `{}` with different FRAMEBUFFER_SIZEs",
                        other.name, pipeline.name, target.name
                    ),
                ));
            }
            target.reshape(shape, pipeline.line)?;
        }
        Ok(())
    }

    fn parse_setting(&mut self, keyword: &str, pipeline: &mut Pipeline) -> Result<()> {
        let (lexer, state) = (&mut self.lexer, &mut pipeline.state);
        match keyword {
            "ATTACH" => self.parse_attach(pipeline)?,
            "BIND" => self.parse_bind(pipeline)?,
            "VERTEX_DATA" => self.parse_vertex_data(pipeline)?,
            "INDEX_DATA" => pipeline.indices = Some(self.buffer()?),
            "FRAMEBUFFER_SIZE" => pipeline.size = [lexer.positive()?, lexer.positive()?],
            "VIEWPORT" => pipeline.viewport = Some(self.parse_viewport()?),
            "PATCH_CONTROL_POINTS" => {
                state.patch_points = lexer.integer_in(1..=MAX_PATCH_VERTICES)?
            }
            "POLYGON_MODE" => {
                state.polygon_mode = lexer.one_of(&[
                    ("fill", PolygonMode::Fill),
                    ("line", PolygonMode::Line),
                    ("point", PolygonMode::Point),
                ])?;
            }
            "DEPTH" => self.parse_depth(state)?,
            "STENCIL" => self.parse_stencil(state)?,
            "BLEND" => self.parse_blend(state)?,
            "CULL" => {
                state.cull = lexer.one_of(&[
                    ("none", Cull::None),
                    ("front", Cull::Front),
                    ("back", Cull::Back),
                ])?
            }
            "FRONT_FACE" => {
                state.front_face = lexer.one_of(&[
                    ("clockwise", FrontFace::Clockwise),
                    ("counter_clockwise", FrontFace::CounterClockwise),
                ])?
            }
            "COLOR_MASK" => {
                let mask = lexer.take(colour_mask);
                state.colour_mask =
                    mask.ok_or_else(|| lexer.expected("some of the letters RGBA"))?;
            }
            "SCISSOR" => {
                let (x, y) = (lexer.integer()?, lexer.integer()?);
                let (width, height) = (lexer.keyword("SIZE")?.integer()?, lexer.integer()?);
                state.scissor = Some(Rect {
                    x,
                    y,
                    width,
                    height,
                });
            }
            // Options of other compilers, of which only one changes what a shader computes.
            "SHADER_OPTIMIZATION" | "COMPILE_OPTIONS" => {
                let start = lexer.line();
                self.shader_ids.find(lexer)?;
                while let Some(option) = lexer.next_in_block(start)? {
                    if option == "--graphics-robust-access" {
                        return Err(lexer.unsupported(format_args!("the clamping of {option}")));
                    }
                }
            }
            "SUBGROUP" => return Err(lexer.unsupported("control of the subgroup size")),
            _ => return Err(lexer.error(format!("unknown command `{keyword}` in a pipeline"))),
        }
        Ok(())
    }

    fn parse_attach(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let shader = self.shader_ids.find(&mut self.lexer)?;
        let stage = match self.script.shaders[shader].stage {
            Some(stage) if !{ self.lexer }.eat("TYPE") => stage,
            _ => self.lexer.keyword("TYPE")?.one_of(&STAGES)?,
        };
        if pipeline.is_graphics == (stage == Stage::Compute) {
            return Err(self
                .lexer
                .error(format!("a {stage} shader does not fit this pipeline")));
        }
        let mut used = StageUse {
            shader,
            stage,
            entry_point: None,
            constants: Specialization::new(),
        };
        if self.lexer.eat("ENTRY_POINT") {
            used.entry_point = Some(self.lexer.word("an entry point")?.to_owned());
        }
        while let Some(id) = self.lexer.integer_after("SPECIALIZE")? {
            let type_name = self.lexer.keyword("AS")?.word("a data type")?;
            let field = self.element(type_name, false)?.values[0];
            let value = self.lexer.number()?;
            let value = match field.decode(field.encode(checked(&self.lexer, field, value)?)) {
                Number::Integer(integer) => ConstantValue::Integer(integer),
                Number::Float(float) => ConstantValue::Float(float),
            };
            used.constants.set(id, value);
        }
        pipeline.stages.retain(|other| other.stage != stage);
        pipeline.stages.push(used);
        Ok(())
    }

    fn parse_vertex_data(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let buffer = self.buffer()?;
        let location = self.lexer.keyword("LOCATION")?.integer()?;
        let mut element = self.script.buffers[buffer].element.clone();
        let (mut step, mut offset, mut stride) = (VertexStep::Vertex, 0, None);
        while let Some(option) = self.lexer.try_word() {
            match option {
                "RATE" => {
                    let rates = [
                        ("vertex", VertexStep::Vertex),
                        ("instance", VertexStep::Instance),
                    ];
                    step = self.lexer.one_of(&rates)?;
                }
                "FORMAT" => {
                    let name = self.lexer.word("a format")?;
                    element = self.element(name, false)?;
                }
                "OFFSET" => offset = self.lexer.integer()?,
                "STRIDE" => stride = Some(self.lexer.positive()?),
                _ => {
                    return Err(self
                        .lexer
                        .error(format!("unknown option `{option}` of VERTEX_DATA")));
                }
            }
        }
        let stride = stride.unwrap_or(element.size as u32);
        pipeline
            .vertex_data
            .retain(|other| other.location != location);
        pipeline.vertex_data.push(VertexData {
            buffer,
            location,
            step,
            element,
            offset,
            stride,
        });
        Ok(())
    }

    fn parse_viewport(&mut self) -> Result<Viewport> {
        let lexer = &mut self.lexer;
        let (x, y) = (lexer.float()?, lexer.float()?);
        let mut viewport = Viewport::new(x, y, lexer.keyword("SIZE")?.float()?, lexer.float()?);
        while let Some(option) = lexer.try_word() {
            match option {
                "MIN_DEPTH" => viewport.min_depth = lexer.float()?,
                "MAX_DEPTH" => viewport.max_depth = lexer.float()?,
                _ => return Err(lexer.error(format!("unknown option `{option}` of VIEWPORT"))),
            }
        }
        Ok(viewport)
    }
}

fn colour_mask(letters: &str) -> Option<ColorMask> {
    let channel = |letter| ColorMask::from_bits(1 << "RGBA".find(letter)?);
    letters.chars().map(channel).collect()
}
