//! The kernels that run a render pass's tessellation and geometry stages, before it begins.

use isogfx_api::Result;
use isogfx_api::backend::{Command, Objects};

use super::Encoder;
use super::binder::Binder;
use super::compute::{Dispatches, Workgroups};
use super::cut::Segment;
use crate::binding::INTERNAL_GROUP;
use crate::pipeline::Pipeline;
use crate::stages::{Described, Draws, Inputs};

/// The draws of a segment that have tessellation or geometry stages.
fn describe(segment: &Segment, view: u32, objects: &Objects) -> Vec<Described> {
    let (mut chain, mut inputs, mut draws) = (None, Inputs::default(), Vec::new());
    for command in &segment.commands {
        match command {
            Command::SetPipeline(id) => chain = Pipeline::of(objects, *id).chain.as_ref(),
            Command::SetVertexBuffer { slot, range } => {
                inputs.vertices[*slot as usize] = Some(objects.range(range));
            }
            Command::SetIndexBuffer { range, format } => {
                inputs.indices = Some((objects.range(range), *format))
            }
            _ if let Some(chain) = chain
                && command.is_draw() =>
            {
                let origin = segment.origins[draws.len()];
                draws.extend(inputs.describe(chain, command, origin, view, objects));
            }
            _ => {}
        }
    }
    draws
}

impl Encoder<'_> {
    /// Gives the draws that take the place of those with such stages, if the pass has any.
    pub(super) fn run_stages(&mut self, segment: &Segment, view: u32) -> Result<Option<Draws>> {
        let objects = &self.list.objects;
        let described = describe(segment, view, objects);
        if described.is_empty() {
            return Ok(None);
        }
        let draws = Draws::new(
            self.gpu,
            self.scratch,
            &segment.pass.label,
            described,
            segment.words,
        )?;
        let mut binder = Binder::new(self.gpu, self.list);
        let mut run = Dispatches::new(&segment.pass.label);
        let (mut waiting, mut chain) = (draws.list.iter(), None);
        for command in &segment.commands {
            binder.record(command);
            if let Command::SetPipeline(id) = command {
                chain = Pipeline::of(objects, *id).chain.as_ref();
            }
            if let Some(chain) = chain.filter(|_| command.is_draw())
                && let Some(draw) = waiting.next()
            {
                binder.set_group(INTERNAL_GROUP, &draw.group, &[]);
                for (kernel, size) in &chain.kernels {
                    let workgroups = match draw.indirect_dispatch(*size) {
                        Some((buffer, offset)) => Workgroups::Indirect(buffer, offset),
                        None => Workgroups::Counted([1; 3]),
                    };
                    binder.set_program(kernel);
                    self.dispatch(&mut run, &mut binder, workgroups)?;
                }
            }
        }
        Ok(Some(draws))
    }
}
