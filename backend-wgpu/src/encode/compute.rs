//! Compute passes. Each dispatch is a scope of its own.

use isogfx_api::Result;
use isogfx_api::backend::{Command, ComputePass};

use super::Encoder;
use super::binder::Binder;

impl<'l> Encoder<'l> {
    pub(super) fn compute(&mut self, pass: &'l ComputePass) -> Result<()> {
        let (gpu, mut binder) = (self.gpu, Binder::new(self.gpu, self.list));
        let descriptor = wgpu::ComputePassDescriptor {
            label: Some(&pass.label),
            timestamp_writes: None,
        };
        // Copies cannot be in a wgpu pass, so a dispatch that needs some gets a pass of its own.
        let mut open = None;
        for command in &self.list.commands[pass.commands.clone()] {
            if !matches!(
                command,
                Command::Dispatch(_) | Command::DispatchIndirect { .. }
            ) {
                binder.record(command);
                continue;
            }
            self.scope.clear();
            if binder.pipeline_writes() {
                binder.survey(self.scope)?;
                binder.reconsider();
                if let Command::DispatchIndirect { buffer, offset } = command {
                    self.scope.add_read(buffer.shared(), *offset..offset + 12);
                }
            }
            let has_copies = self.scope.has_copies();
            if has_copies {
                drop(open.take());
                self.scope.enter(gpu, self.raw)?;
            }
            let raw = open.get_or_insert_with(|| {
                binder.restart();
                self.raw.begin_compute_pass(&descriptor).forget_lifetime()
            });
            binder.flush(raw, self.scope, None)?;
            match command {
                &Command::Dispatch([x, y, z]) => raw.dispatch_workgroups(x, y, z),
                Command::DispatchIndirect { buffer, offset } => {
                    raw.dispatch_workgroups_indirect(self.scope.source(gpu, buffer)?, *offset)
                }
                _ => {}
            }
            if has_copies {
                drop(open.take());
                self.scope.leave(gpu, self.raw)?;
            }
        }
        Ok(())
    }
}
