//! The kernels that run a render pass's tessellation and geometry stages, before it begins.

use isogfx_api::Result;

use super::Encoder;
use super::binder::Binder;
use super::compute::Dispatches;
use crate::binding::INTERNAL_GROUP;
use crate::stages::{Draws, Part};

impl Encoder<'_> {
    /// Gives the draws that take the place of those with such stages, if the pass has any.
    pub(super) fn run_stages(&mut self, part: &Part) -> Result<Option<Draws>> {
        let Some(draws) = Draws::of(self.gpu, self.scratch, part, &self.list.objects)? else {
            return Ok(None);
        };
        let mut binder = Binder::new(self.gpu, self.list);
        let mut run = Dispatches {
            label: &part.pass.label,
            open: None,
        };
        let mut waiting = draws.list.iter();
        for command in &part.commands {
            binder.record(command);
            if let Some(pipeline) = binder.pipeline().filter(|_| command.is_draw())
                && let Some(chain) = &pipeline.chain
                && let Some(draw) = waiting.next()
            {
                binder.set_group(INTERNAL_GROUP, &draw.group, &[]);
                for (kernel, size) in &chain.kernels {
                    binder.set_pipeline(kernel);
                    self.dispatch(&mut run, &mut binder, draw.workgroups(*size))?;
                }
                binder.set_pipeline(pipeline);
            }
        }
        Ok(Some(draws))
    }
}
