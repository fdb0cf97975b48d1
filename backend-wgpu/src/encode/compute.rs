//! Compute passes. Each dispatch is a scope of its own.

use isogfx_api::Result;
use isogfx_api::backend::{Command, ComputePass, Handle};

use super::Encoder;
use super::binder::Binder;
use super::labels::{Labelled, OpenGroups};

/// How many workgroups a dispatch runs.
#[derive(Clone, Copy)]
pub enum Workgroups<'a> {
    Counted([u32; 3]),
    /// As many as a buffer says, at this offset.
    Indirect(&'a Handle, u64),
}

/// A run of dispatches. Copies cannot be in a wgpu pass, so one that needs some has its own.
pub(super) struct Dispatches<'a> {
    label: &'a str,
    open: Option<wgpu::ComputePass<'static>>,
    groups: OpenGroups<'a>,
}

impl<'a> Dispatches<'a> {
    pub fn new(label: &'a str) -> Self {
        Self {
            label,
            open: None,
            groups: OpenGroups::default(),
        }
    }

    /// The wgpu pass, which begins if none is open.
    fn pass(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        binder: &mut Binder<'_>,
        texts: &str,
    ) -> &mut wgpu::ComputePass<'static> {
        self.open.get_or_insert_with(|| {
            binder.restart();
            let descriptor = wgpu::ComputePassDescriptor {
                label: Some(self.label),
                timestamp_writes: None,
            };
            let mut pass = encoder.begin_compute_pass(&descriptor).forget_lifetime();
            self.groups.open(&mut pass, texts);
            pass
        })
    }

    fn end_pass(&mut self) {
        if let Some(mut pass) = self.open.take() {
            self.groups.close(&mut pass);
        }
    }
}

impl<'l> Encoder<'l> {
    pub(super) fn compute(&mut self, pass: &'l ComputePass) -> Result<()> {
        let mut binder = Binder::new(self.gpu, self.list);
        let mut run = Dispatches::new(&pass.label);
        for command in &self.list.commands[pass.commands.clone()] {
            match *command {
                Command::Dispatch(counts) => {
                    self.dispatch(&mut run, &mut binder, Workgroups::Counted(counts))?
                }
                Command::DispatchIndirect { buffer, offset } => {
                    let workgroups = Workgroups::Indirect(&self.list.objects[buffer], offset);
                    self.dispatch(&mut run, &mut binder, workgroups)?;
                }
                Command::Debug(ref label) => {
                    let texts = &self.list.labels;
                    run.pass(self.raw, &mut binder, texts).label(label, texts);
                    run.groups.note(label);
                }
                _ => binder.record(command),
            }
        }
        Ok(())
    }

    pub(super) fn dispatch(
        &mut self,
        run: &mut Dispatches<'_>,
        binder: &mut Binder<'_>,
        workgroups: Workgroups<'_>,
    ) -> Result<()> {
        let gpu = self.gpu;
        self.scope.clear();
        if binder.program_writes() {
            binder.survey(self.scope)?;
            binder.reconsider();
            if let Workgroups::Indirect(buffer, offset) = workgroups {
                self.scope.add_read(buffer.shared(), offset..offset + 12);
            }
        }
        let has_copies = self.scope.has_copies();
        if has_copies {
            run.end_pass();
            self.scope.enter(gpu, self.raw)?;
        }
        let raw = run.pass(self.raw, binder, &self.list.labels);
        binder.flush(raw, self.scope, None)?;
        match workgroups {
            Workgroups::Counted([x, y, z]) => raw.dispatch_workgroups(x, y, z),
            Workgroups::Indirect(buffer, offset) => {
                raw.dispatch_workgroups_indirect(self.scope.source(gpu, buffer)?, offset)
            }
        }
        if has_copies {
            run.end_pass();
            self.scope.leave(gpu, self.raw)?;
        }
        Ok(())
    }
}
