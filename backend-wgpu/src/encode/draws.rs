//! Replays the commands of a render pass into one wgpu pass.

use isogfx_api::backend::{BufferRange, Command, ObjectId, Prefetcher};
use isogfx_api::{IndexFormat, MAX_VERTEX_BUFFERS, Result, Viewport};

use super::binder::Binder;
use super::constants::Constants;
use super::labels::{Labelled, OpenGroups};
use super::scope::Scope;
use crate::command::{IndirectDraws, bases};
use crate::convert;
use crate::lower::DrawInput;
use crate::pipeline::Pipeline;
use crate::program::Program;
use crate::resource::Buffer;
use crate::stages::{Draws, ScratchBuffer, StagedDraw};

/// The layer that a wgpu pass draws into.
#[derive(Clone, Copy)]
pub struct Layer {
    pub index: u32,
    /// Whether it is a view of a multiview pass.
    pub is_view: bool,
}

impl Layer {
    /// Whether any of a program's primitives can land here.
    fn takes(self, program: &Program) -> bool {
        self.is_view || self.index == 0 || program.writes_layer
    }

    /// The words of [`DrawInput::Layer`].
    fn input(self) -> [u32; 2] {
        if self.is_view {
            [0, self.index]
        } else {
            [self.index, 0]
        }
    }
}

/// A wgpu pass, and what the user has set in it.
pub struct DrawEncoder<'l> {
    raw: wgpu::RenderPass<'static>,
    binder: Binder<'l>,
    scope: &'l Scope,
    constants: &'l mut Constants,
    layer: Layer,
    /// Emulation binds buffers of its own, and then these again.
    index_buffer: Option<(&'l BufferRange<ObjectId>, IndexFormat)>,
    vertex_buffers: [Option<&'l BufferRange<ObjectId>>; MAX_VERTEX_BUFFERS],
    has_empty_viewport: bool,
}

impl<'l> DrawEncoder<'l> {
    pub fn new(
        mut raw: wgpu::RenderPass<'static>,
        binder: Binder<'l>,
        scope: &'l Scope,
        constants: &'l mut Constants,
        layer: Layer,
    ) -> Self {
        raw.set_blend_constant(wgpu::Color::TRANSPARENT);
        Self {
            raw,
            binder,
            scope,
            constants,
            layer,
            index_buffer: None,
            vertex_buffers: [None; MAX_VERTEX_BUFFERS],
            has_empty_viewport: false,
        }
    }

    /// Encodes the commands and ends the pass. `staged` take the places of the draws with stages.
    pub fn encode(mut self, commands: &'l [Command], staged: Option<&Draws>) -> Result<()> {
        let list = self.binder.list;
        let mut staged = staged
            .iter()
            .flat_map(|all| all.list.iter().map(|draw| (draw, &all.memory)));
        let (mut prefetcher, mut groups) = (
            Prefetcher::new(commands, &list.objects),
            OpenGroups::default(),
        );
        // The pipeline that is set, if its draws are more, or less, than those of wgpu.
        let mut emulated: Option<&Pipeline> = None;
        for (at, command) in commands.iter().enumerate() {
            if let Some(pipeline) = emulated
                && command.is_draw()
            {
                let staged = pipeline.chain.as_ref().and_then(|_| staged.next());
                if !self.has_empty_viewport && self.layer.takes(&pipeline.program) {
                    self.draw_emulated(&pipeline.program, command, staged)?;
                }
                continue;
            }
            match command {
                Command::SetPipeline(id) => {
                    let pipeline @ Pipeline { program, chain } = Pipeline::of(&list.objects, *id);
                    let is_plain = chain.is_none()
                        && program.draw_inputs.is_empty()
                        && self.layer.takes(program);
                    emulated = (!is_plain).then_some(pipeline);
                    self.binder.set_program(program);
                }
                Command::SetBindGroup { .. } => {
                    prefetcher.reach(at);
                    self.binder.record(command);
                }
                Command::SetOffsets { index, offsets } => {
                    self.binder
                        .move_group(&mut self.raw, *index as usize, offsets.clone())
                }
                Command::SetVertexBuffer { slot, range } => {
                    prefetcher.reach(at);
                    self.set_vertex_buffer(*slot, range)?;
                }
                Command::SetIndexBuffer { range, format } => {
                    self.set_index_buffer(range, *format)?
                }
                Command::SetViewport(area) => self.set_viewport(area),
                Command::SetScissor(area) => {
                    self.raw
                        .set_scissor_rect(area.x, area.y, area.width, area.height)
                }
                Command::SetBlendConstant(color) => self
                    .raw
                    .set_blend_constant(convert::color(color.map(f64::from))),
                &Command::SetStencilReference(reference) => {
                    self.raw.set_stencil_reference(reference.into())
                }
                Command::Draw { .. }
                | Command::DrawIndexed { .. }
                | Command::DrawIndirect { .. }
                | Command::DrawIndexedIndirect { .. } => {
                    if !self.has_empty_viewport {
                        self.draw(command)?;
                    }
                }
                &Command::BeginOcclusionQuery(index) => self.raw.begin_occlusion_query(index),
                Command::EndOcclusionQuery => self.raw.end_occlusion_query(),
                Command::Debug(label) => {
                    self.raw.label(label, &list.labels);
                    groups.note(label);
                }
                _ => self.binder.record(command),
            }
        }
        groups.close(&mut self.raw);
        Ok(())
    }

    /// What to read a buffer from.
    #[inline(always)]
    fn source(&self, buffer: ObjectId) -> Result<&'l wgpu::Buffer> {
        self.scope
            .source(self.binder.gpu, &self.binder.list.objects[buffer])
    }

    #[inline(always)]
    fn slice(&self, range: &BufferRange<ObjectId>) -> Result<wgpu::BufferSlice<'l>> {
        Ok(self
            .source(range.buffer)?
            .slice(range.offset..range.offset + range.size))
    }

    #[inline(always)]
    fn set_vertex_buffer(&mut self, slot: u32, range: &'l BufferRange<ObjectId>) -> Result<()> {
        self.vertex_buffers[slot as usize] = Some(range);
        self.raw.set_vertex_buffer(slot, self.slice(range)?);
        Ok(())
    }

    #[inline(always)]
    fn set_index_buffer(
        &mut self,
        range: &'l BufferRange<ObjectId>,
        format: IndexFormat,
    ) -> Result<()> {
        self.index_buffer = Some((range, format));
        self.raw
            .set_index_buffer(self.slice(range)?, convert::index_format(format));
        Ok(())
    }

    fn set_viewport(&mut self, area: &Viewport) {
        let [least, greatest] = self.binder.set_depths(area.min_depth, area.max_depth);
        // wgpu lets an empty one through, which Vulkan forbids.
        self.has_empty_viewport = area.width == 0.0 || area.height == 0.0;
        if !self.has_empty_viewport {
            self.raw
                .set_viewport(area.x, area.y, area.width, area.height, least, greatest);
        }
    }

    #[inline(always)]
    fn draw(&mut self, command: &Command) -> Result<()> {
        let format = self.index_buffer.map(|(_, format)| format);
        match *command {
            Command::Draw {
                ref vertices,
                ref instances,
            } => {
                self.binder.flush(&mut self.raw, self.scope, None)?;
                self.raw.draw(vertices.clone(), instances.clone());
            }
            Command::DrawIndexed {
                ref indices,
                base_vertex,
                ref instances,
            } => {
                self.binder.flush(&mut self.raw, self.scope, format)?;
                self.raw
                    .draw_indexed(indices.clone(), base_vertex, instances.clone());
            }
            Command::DrawIndirect {
                buffer,
                offset,
                count,
            } => {
                self.binder.flush(&mut self.raw, self.scope, None)?;
                self.raw
                    .multi_draw_indirect(self.source(buffer)?, offset, count);
            }
            Command::DrawIndexedIndirect {
                buffer,
                offset,
                count,
            } => {
                self.binder.flush(&mut self.raw, self.scope, format)?;
                self.raw
                    .multi_draw_indexed_indirect(self.source(buffer)?, offset, count);
            }
            _ => {}
        }
        Ok(())
    }

    /// Makes a draw that has stages, or inputs that wgpu lacks.
    #[inline(never)]
    fn draw_emulated(
        &mut self,
        program: &Program,
        command: &Command,
        staged: Option<(&StagedDraw, &ScratchBuffer)>,
    ) -> Result<()> {
        let differs_by_draw = program
            .draw_inputs
            .iter()
            .any(|input| *input != DrawInput::Layer);
        if let Some((draw, memory)) = staged {
            self.set_draw_inputs(program, command, 0)?;
            self.binder.flush(&mut self.raw, self.scope, None)?;
            draw.draw(&mut self.raw, memory);
            if let Some((range, format)) = self.index_buffer {
                self.set_index_buffer(range, format)?;
            }
        } else if let Some(draws) = IndirectDraws::of(command).filter(|_| differs_by_draw) {
            for index in 0..draws.count {
                let single = draws.nth(index).command();
                self.set_draw_inputs(program, &single, index)?;
                self.draw(&single)?;
            }
        } else {
            self.set_draw_inputs(program, command, 0)?;
            self.draw(command)?;
        }
        for (slot, _) in program.draw_input_slots() {
            if let Some(&Some(range)) = self.vertex_buffers.get(slot as usize) {
                self.set_vertex_buffer(slot, range)?;
            }
        }
        Ok(())
    }

    /// `index` is the position of the draw in its multi-draw.
    fn set_draw_inputs(&mut self, program: &Program, draw: &Command, index: u32) -> Result<()> {
        let gpu = self.binder.gpu;
        for (slot, input) in program.draw_input_slots() {
            let words = match (input, IndirectDraws::of(draw)) {
                (DrawInput::Layer, _) => self.constants.add(gpu, self.layer.input())?,
                (DrawInput::Index, _) => self.constants.add(gpu, [index, 0])?,
                (DrawInput::Bases, None) => self.constants.add(gpu, bases(draw))?,
                (DrawInput::Bases, Some(draws)) => {
                    let arguments = self.binder.list.objects[draws.buffer].get::<Buffer>();
                    arguments.require(
                        wgpu::BufferUsages::VERTEX,
                        "`gl_BaseVertex` or `gl_BaseInstance` of an indirect draw",
                    )?;
                    self.slice(&BufferRange {
                        buffer: draws.buffer,
                        offset: draws.bases_offset(),
                        size: 8,
                    })?
                }
            };
            self.raw.set_vertex_buffer(slot, words);
        }
        Ok(())
    }
}
