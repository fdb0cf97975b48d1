//! What render passes, bundles and compute passes share: bind groups and push constants.

use super::Recording;
use crate::{
    BindGroup, Buffer, BufferUsage, Device, Limits, MAX_BIND_GROUPS, ObjectName, Result,
    backend::{Command, Handle},
    error::{check_limit, ensure},
    pipeline::Interface,
};

const PUSH_CONSTANT_BYTES: usize = Limits::HIGHEST.max_push_constant_size as usize;

pub(super) struct Binder<'a> {
    pub device: &'a Device,
    pub name: ObjectName,
    pub recording: &'a mut Recording,
    /// Where the pass starts in the command list.
    pub first_command: usize,
    groups: [Option<BindGroup>; MAX_BIND_GROUPS],
    /// Whether each group is known to fit the current pipeline.
    fits: [bool; MAX_BIND_GROUPS],
    push_constants: [u8; PUSH_CONSTANT_BYTES],
    push_constants_sent: bool,
}

impl<'a> Binder<'a> {
    pub fn new(device: &'a Device, name: ObjectName, recording: &'a mut Recording) -> Self {
        recording.hazards.clear();
        Self {
            device,
            name,
            first_command: recording.list.commands.len(),
            recording,
            groups: Default::default(),
            fits: [false; MAX_BIND_GROUPS],
            push_constants: [0; PUSH_CONSTANT_BYTES],
            push_constants_sent: false,
        }
    }

    pub fn push(&mut self, command: Command) {
        self.recording.list.commands.push(command);
    }

    /// The commands of the pass so far.
    pub fn commands(&self) -> std::ops::Range<usize> {
        self.first_command..self.recording.list.commands.len()
    }

    /// Unsets the groups, and zeroes the push constants.
    pub fn reset(&mut self) {
        self.groups = Default::default();
        self.push_constants.fill(0);
    }

    pub fn set_pipeline(&mut self, pipeline: &Handle) {
        self.fits = [false; MAX_BIND_GROUPS];
        self.push_constants_sent = false;
        self.push(Command::SetPipeline(pipeline.clone()));
    }

    pub fn set_bind_group(&mut self, index: u32, group: &BindGroup, offsets: &[u32]) -> Result<()> {
        let slot = index as usize;
        ensure!(
            slot < MAX_BIND_GROUPS,
            self.name,
            "there is no bind group {index}; use 0 to {}",
            MAX_BIND_GROUPS - 1
        );
        group.check(self.device, offsets)?;
        if self.groups[slot].as_ref() != Some(group) {
            self.recording
                .hazards
                .add(&self.name, &group.0.contents.texture_uses)?;
            self.groups[slot] = Some(group.clone());
            self.fits[slot] = false;
        } else if offsets.is_empty() {
            return Ok(());
        }
        let all = &mut self.recording.list.offsets;
        all.extend_from_slice(offsets);
        let offsets = all.len() - offsets.len()..all.len();
        self.push(Command::SetBindGroup {
            index,
            group: group.0.handle.clone(),
            offsets,
        });
        Ok(())
    }

    pub fn set_push_constants(&mut self, offset: u32, data: &[u8]) -> Result<()> {
        let end = u64::from(offset) + data.len() as u64;
        check_limit!(
            self.device,
            max_push_constant_size,
            end,
            "the push constants of {}",
            self.name
        );
        self.push_constants[offset as usize..end as usize].copy_from_slice(data);
        self.push_constants_sent = false;
        Ok(())
    }

    /// Checks that the groups fit the current pipeline.
    pub fn check_groups(&mut self, pipeline: &Interface) -> Result<()> {
        for (index, wanted) in pipeline.groups.iter().enumerate() {
            if self.fits[index] || wanted.entries.is_empty() {
                continue;
            }
            let Some(group) = &self.groups[index] else {
                return Err(self.name.not_set(format!("bind group {index}")));
            };
            pipeline.check_group(index, group)?;
            self.fits[index] = true;
        }
        Ok(())
    }

    /// Records a draw or a dispatch, behind the push constants that it reads.
    pub fn run(&mut self, pipeline: &Interface, command: Command) {
        let size = pipeline.push_constant_size as usize;
        if size > 0 && !self.push_constants_sent {
            let bytes = self.recording.list.push_bytes(&self.push_constants[..size]);
            self.push(Command::SetPushConstants(bytes));
            self.push_constants_sent = true;
        }
        self.push(command);
    }

    /// Checks that `buffer` has `words` words of arguments at `offset`.
    pub fn check_indirect(&self, buffer: &Buffer, offset: u64, words: u64) -> Result<()> {
        let arguments = buffer.slice(offset..offset.saturating_add(words * 4));
        arguments.check(self.device, BufferUsage::INDIRECT, "an indirect command")?;
        buffer
            .name()
            .check_aligned("the offset of indirect arguments", offset, 4)
    }
}
