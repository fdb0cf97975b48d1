//! Render passes. A whole pass is one scope.
//!
//! wgpu has no `gl_Layer`, and multiview only on some adapters and for pipelines that are told of it.
//! So each layer and each view gets a wgpu pass of its own, with all the commands.

use isogfx_api::Result;
use isogfx_api::backend::{BufferRange, Command, ObjectId, RenderPass};

use super::Encoder;
use super::attachments::begin;
use super::binder::Binder;
use super::cut::cut;
use super::draws::{DrawEncoder, Layer};
use crate::binding::INTERNAL_GROUP;
use crate::command::IndirectDraws;
use crate::pipeline::Pipeline;
use crate::query::QuerySet;
use crate::stages::Draws;

/// The views of a pass, for each of which all its shaders run. Without multiview that is `None`, once.
fn views(pass: &RenderPass) -> impl Iterator<Item = Option<u32>> + use<> {
    let mask = pass.view_mask;
    let set_bits = (0..u32::BITS - mask.leading_zeros()).filter(move |view| mask >> view & 1 == 1);
    set_bits.map(Some).chain((mask == 0).then_some(None))
}

impl<'l> Encoder<'l> {
    pub(super) fn render(&mut self, pass: &'l RenderPass) -> Result<()> {
        let commands = &self.list.commands[pass.commands.clone()];
        let objects = &self.list.objects;
        let (mut has_stages, mut writes) = (false, false);
        for command in commands {
            if let Command::SetPipeline(pipeline) = command {
                let pipeline = Pipeline::of(objects, *pipeline);
                has_stages |= pipeline.chain.is_some();
                writes |= pipeline.program.writes;
            }
        }
        if let Some(set) = &pass.occlusion_queries {
            set.get::<QuerySet>().restart(self.raw, commands);
        }
        if !has_stages {
            return views(pass)
                .try_for_each(|view| self.render_view(pass, commands, view, None, writes));
        }
        for segment in cut(pass, commands, objects, self.scratch.capacity()) {
            for view in views(pass) {
                let staged = self.run_stages(&segment, view.unwrap_or(0))?;
                self.render_view(
                    &segment.pass,
                    &segment.commands,
                    view,
                    staged.as_ref(),
                    writes,
                )?;
            }
        }
        Ok(())
    }

    /// Draws one view into its layer or, without multiview, into every layer. `writes` tells that a
    /// pipeline may write buffers.
    fn render_view(
        &mut self,
        pass: &RenderPass,
        commands: &[Command],
        view: Option<u32>,
        staged: Option<&Draws>,
        writes: bool,
    ) -> Result<()> {
        let gpu = self.gpu;
        self.scope.clear();
        if writes {
            self.survey(commands, staged)?;
        }
        self.scope.enter(gpu, self.raw)?;
        for index in view.map_or(0..pass.layers, |view| view..view + 1) {
            let layer = Layer {
                index,
                is_view: view.is_some(),
            };
            let (raw, binder) = (begin(gpu, self.raw, pass, index)?, self.binder(staged));
            DrawEncoder::new(raw, binder, self.scope, self.constants, layer)
                .encode(commands, staged)?;
            if let Some(set) = pass.occlusion_queries.as_ref().filter(|_| pass.layers > 1) {
                set.get::<QuerySet>().keep_results(gpu, self.raw)?;
            }
        }
        self.scope.leave(gpu, self.raw)
    }

    fn binder<'a>(&self, staged: Option<&'a Draws>) -> Binder<'a>
    where
        'l: 'a,
    {
        let mut binder = Binder::new(self.gpu, self.list);
        if let Some(staged) = staged {
            binder.set_group(INTERNAL_GROUP, &staged.memory.group, &[]);
        }
        binder
    }

    /// Fills the scope with what the commands read and write.
    fn survey(&mut self, commands: &[Command], staged: Option<&Draws>) -> Result<()> {
        let mut binder = self.binder(staged);
        for command in commands {
            match command {
                Command::SetVertexBuffer { range, .. } | Command::SetIndexBuffer { range, .. } => {
                    self.add_read(range)
                }
                _ if command.is_draw() => {
                    if let Some(draws) = IndirectDraws::of(command) {
                        self.add_read(&draws.range());
                    }
                    binder.survey(self.scope)?;
                }
                _ => binder.record(command),
            }
        }
        Ok(())
    }

    fn add_read(&mut self, range: &BufferRange<ObjectId>) {
        let buffer = self.list.objects[range.buffer].shared();
        self.scope
            .add_read(buffer, range.offset..range.offset + range.size);
    }
}
