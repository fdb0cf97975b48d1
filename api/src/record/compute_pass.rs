//! Compute passes.

use bytemuck::NoUninit;

use super::binder::Binder;
use crate::{
    BindGroup, Buffer, ComputePipeline, Encoder, ObjectName, Result,
    backend::{self, Command, Step},
    error::check_limit,
};

/// Records dispatches, each of which sees what the one before wrote. It ends when it is dropped.
pub struct ComputePass<'a> {
    binder: Binder<'a>,
    pipeline: Option<ComputePipeline>,
}

impl Encoder {
    /// Begins a compute pass.
    pub fn compute_pass(&mut self, label: &str) -> ComputePass<'_> {
        let name = ObjectName::new("compute pass", label);
        ComputePass {
            binder: Binder::new(&self.device, name, &mut self.recording),
            pipeline: None,
        }
    }
}

impl ComputePass<'_> {
    /// Sets the pipeline. The bind groups and push constants stay as they are.
    pub fn set_pipeline(&mut self, pipeline: &ComputePipeline) -> Result<()> {
        pipeline.core().check(self.binder.device)?;
        if self.pipeline.as_ref() != Some(pipeline) {
            self.binder.set_pipeline(pipeline.core());
            self.pipeline = Some(pipeline.clone());
        }
        Ok(())
    }

    /// Sets the group at `index`, with its dynamic offsets in the order of their bindings.
    pub fn set_bind_group(&mut self, index: u32, group: &BindGroup, offsets: &[u32]) -> Result<()> {
        self.binder.set_bind_group(index, group, offsets)
    }

    /// Sets push constants from byte `offset` on. A pass starts with zeros.
    pub fn set_push_constants<T: NoUninit>(&mut self, offset: u32, data: &[T]) -> Result<()> {
        self.binder
            .set_push_constants(offset, bytemuck::cast_slice(data))
    }

    /// Runs `x` by `y` by `z` workgroups.
    pub fn dispatch(&mut self, x: u32, y: u32, z: u32) -> Result<()> {
        let Binder { device, name, .. } = &self.binder;
        check_limit!(
            device,
            max_workgroups,
            x.max(y).max(z),
            "a dispatch in {name}"
        );
        let counts = [x, y, z];
        self.run((!counts.contains(&0)).then_some(Command::Dispatch(counts)))
    }

    /// Runs the workgroups that three `u32` at `offset` count, or none if a count is above the limit.
    pub fn dispatch_indirect(&mut self, buffer: &Buffer, offset: u64) -> Result<()> {
        self.binder.check_indirect(buffer, offset, 3)?;
        let buffer = self.binder.track(buffer.core());
        self.run(Some(Command::DispatchIndirect { buffer, offset }))
    }

    /// Opens a group of commands, which a GPU debugger shows under this label. The end of the pass
    /// closes the groups that are still open.
    pub fn push_debug_group(&mut self, label: &str) {
        self.binder.push_debug_group(label);
    }

    /// Closes the innermost group that this pass opened.
    pub fn pop_debug_group(&mut self) -> Result<()> {
        self.binder.pop_debug_group()
    }

    /// Marks a place among the commands, for a GPU debugger.
    pub fn insert_debug_marker(&mut self, label: &str) {
        self.binder.insert_debug_marker(label);
    }

    /// Ends the pass, as dropping it does.
    pub fn end(self) {}

    fn run(&mut self, command: Option<Command>) -> Result<()> {
        let pipeline = self
            .pipeline
            .as_ref()
            .ok_or_else(|| self.binder.name.not_set("the pipeline"))?;
        if self.binder.may_be_stale() {
            self.binder.check_usable([pipeline.core().id()])?;
        }
        self.binder.check_groups(&pipeline.0.interface)?;
        if let Some(command) = command {
            self.binder.run(&pipeline.0.interface, || command);
        }
        Ok(())
    }
}

impl Drop for ComputePass<'_> {
    fn drop(&mut self) {
        self.binder.close_debug_groups();
        let pass = backend::ComputePass {
            label: self.binder.name.label.clone(),
            commands: self.binder.commands(),
        };
        self.binder.recording.list.steps.push(Step::Compute(pass));
    }
}

impl std::fmt::Debug for ComputePass<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.binder.name)
    }
}
