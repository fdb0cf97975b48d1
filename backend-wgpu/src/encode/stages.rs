//! The kernels that run a render pass's tessellation and geometry stages, before it begins.

use isogfx_api::Result;
use isogfx_api::backend::RenderPass;

use super::Encoder;
use super::binder::Binder;
use super::compute::Dispatches;
use crate::binding::INTERNAL_GROUP;
use crate::stages::Draws;

impl Encoder<'_> {
    /// Gives the draws that take the place of those with such stages, if the pass has any.
    pub(super) fn run_stages(&mut self, pass: &RenderPass) -> Result<Option<Draws>> {
        let commands = &self.list.commands[pass.commands.clone()];
        let Some(draws) = Draws::of(self.gpu, self.scratch, &pass.label, commands)? else {
            return Ok(None);
        };
        let mut binder = Binder::new(self.gpu, self.list);
        let mut run = Dispatches {
            label: &pass.label,
            open: None,
        };
        let mut waiting = draws.list.iter();
        for command in commands {
            binder.record(command);
            if let Some(pipeline) = binder.pipeline().filter(|_| command.is_draw())
                && let Some(chain) = &pipeline.chain
                && let Some(draw) = waiting.next()
            {
                binder.set_group(INTERNAL_GROUP, &draw.group, &[]);
                for (kernel, size) in &chain.kernels {
                    binder.set_pipeline(kernel);
                    self.dispatch(&mut run, &mut binder, &draw.dispatch(*size))?;
                }
                binder.set_pipeline(pipeline);
            }
        }
        Ok(Some(draws))
    }
}
