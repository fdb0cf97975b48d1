//! What render passes, bundles and compute passes share: bind groups and push constants.

use std::sync::Arc;

use super::debug::{self, DebugGroups};
use crate::{
    BindGroup, Buffer, BufferUsage, Device, Limits, MAX_BIND_GROUPS, ObjectName, Result,
    backend::{Command, ObjectId},
    error::{check_limit, ensure},
    object::Core,
    pipeline::Interface,
    tracking::{Recording, Signature},
};

const PUSH_CONSTANT_BYTES: usize = Limits::HIGHEST.max_push_constant_size as usize;

pub(super) struct Binder<'a> {
    pub device: &'a Device,
    pub name: ObjectName,
    pub recording: &'a mut Recording,
    /// Where the pass starts in the command list.
    pub first_command: usize,
    groups: [Option<SetGroup>; MAX_BIND_GROUPS],
    /// One bit for each group that is not known to fit the current pipeline.
    unchecked: u8,
    /// The device's count of destructions when all that is set was last known to be usable.
    destructions: u64,
    push_constants: [u8; PUSH_CONSTANT_BYTES],
    push_constants_sent: bool,
    debug_groups: DebugGroups,
}

/// A group that is set. The recording keeps its signature, so these addresses are its own.
#[derive(Clone, Copy)]
struct SetGroup {
    id: ObjectId,
    signature: usize,
    shape: usize,
}

impl<'a> Binder<'a> {
    pub fn new(device: &'a Device, name: ObjectName, recording: &'a mut Recording) -> Self {
        recording.hazards.clear();
        recording.signatures.clear();
        Self {
            device,
            name,
            first_command: recording.list.commands.len(),
            recording,
            groups: Default::default(),
            unchecked: u8::MAX,
            destructions: device.registry().destructions(),
            push_constants: [0; PUSH_CONSTANT_BYTES],
            push_constants_sent: false,
            debug_groups: DebugGroups::default(),
        }
    }

    pub fn push(&mut self, command: Command) {
        self.push_with(|| command);
    }

    /// Makes a command in its place. One that is made first and then copied stalls the CPU for as long
    /// as all the checks of a draw take.
    #[inline(always)]
    pub fn push_with(&mut self, command: impl FnOnce() -> Command) {
        self.recording
            .list
            .commands
            .extend(std::iter::once_with(command));
    }

    /// Notes that the recording uses a checked object, and gives the id that commands name it by.
    #[inline(always)]
    pub fn track(&mut self, object: &Core) -> ObjectId {
        self.device
            .registry()
            .track(&mut self.recording.tracker, object.id())
    }

    /// The name of an object that is set.
    pub fn name_of(&self, id: ObjectId) -> ObjectName {
        self.device.registry().name(id)
    }

    /// The commands of the pass so far.
    pub fn commands(&self) -> std::ops::Range<usize> {
        self.first_command..self.recording.list.commands.len()
    }

    /// Unsets the groups, and zeroes the push constants.
    pub fn reset(&mut self) {
        (self.groups, self.unchecked) = (Default::default(), u8::MAX);
        self.push_constants.fill(0);
    }

    pub fn set_pipeline(&mut self, pipeline: &Core) {
        self.unchecked = u8::MAX;
        self.push_constants_sent = false;
        let id = self.track(pipeline);
        self.push(Command::SetPipeline(id));
    }

    #[inline(always)]
    pub fn set_bind_group(&mut self, index: u32, group: &BindGroup, offsets: &[u32]) -> Result<()> {
        let slot = index as usize;
        ensure!(
            slot < MAX_BIND_GROUPS,
            self.name,
            GroupIndex,
            "there is no bind group {index}; use 0 to {}",
            MAX_BIND_GROUPS - 1
        );
        group.check(self.device, offsets)?;
        let (before, now) = (
            self.groups[slot],
            SetGroup {
                id: group.core().id(),
                signature: Arc::as_ptr(&group.0.signature).addr(),
                shape: Arc::as_ptr(&group.0.signature.shape).addr(),
            },
        );
        let is_new = before.is_none_or(|before| before.id != now.id);
        if is_new {
            if before.is_none_or(|before| before.signature != now.signature)
                && !self.recording.signatures.contains_key(&now.signature)
            {
                self.add_signature(&group.0.signature)?;
            }
            if before.is_none_or(|before| before.shape != now.shape) {
                self.unchecked |= 1 << slot;
            }
            self.track(group.core());
            self.groups[slot] = Some(now);
        } else if offsets.is_empty() {
            return Ok(());
        }
        let all = &mut self.recording.list.offsets;
        all.extend(offsets.iter().copied());
        let offsets = all.len() - offsets.len()..all.len();
        if is_new {
            self.push_with(|| Command::SetBindGroup {
                index,
                group: now.id,
                offsets,
            });
        } else {
            self.push_with(|| Command::SetOffsets { index, offsets });
        }
        Ok(())
    }

    #[inline(never)]
    fn add_signature(&mut self, signature: &Arc<Signature>) -> Result<()> {
        let Recording {
            hazards,
            signatures,
            ..
        } = self.recording;
        hazards.add(&self.name, &signature.texture_uses)?;
        signatures.insert(Arc::as_ptr(signature).addr(), signature.clone());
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

    pub fn push_debug_group(&mut self, label: &str) {
        let label = self.debug_groups.push(&mut self.recording.list, label);
        self.push(Command::Debug(label));
    }

    pub fn pop_debug_group(&mut self) -> Result<()> {
        let label = self.debug_groups.pop(&self.name)?;
        self.push(Command::Debug(label));
        Ok(())
    }

    pub fn insert_debug_marker(&mut self, label: &str) {
        let label = debug::marker(&mut self.recording.list, label);
        self.push(Command::Debug(label));
    }

    pub fn close_debug_groups(&mut self) {
        let ends = self.debug_groups.pop_all().map(Command::Debug);
        self.recording.list.commands.extend(ends);
    }

    /// Whether something that is set may have been destroyed since it was checked.
    #[inline(always)]
    pub fn may_be_stale(&self) -> bool {
        self.device.registry().destructions() != self.destructions || !self.device.is_alive()
    }

    /// Checks that the groups that are set, and `others` that the pass uses, are still usable.
    #[cold]
    pub fn check_usable(&mut self, others: impl IntoIterator<Item = ObjectId>) -> Result<()> {
        self.device.check_alive()?;
        let registry = self.device.registry();
        let destructions = registry.destructions();
        let groups = self.groups.iter().flatten().map(|group| group.id);
        registry.check_usable(others.into_iter().chain(groups))?;
        self.destructions = destructions;
        Ok(())
    }

    /// Checks that the groups fit the current pipeline.
    #[inline]
    pub fn check_groups(&mut self, pipeline: &Interface) -> Result<()> {
        if self.unchecked == 0 {
            return Ok(());
        }
        self.check_new_groups(pipeline)
    }

    #[inline(never)]
    fn check_new_groups(&mut self, pipeline: &Interface) -> Result<()> {
        for (index, wanted) in pipeline.groups.iter().enumerate() {
            if self.unchecked & 1 << index == 0 || wanted.entries.is_empty() {
                continue;
            }
            let Some(group) = self.groups[index] else {
                return Err(self.name.not_set(format!("bind group {index}")));
            };
            let shape = &self.recording.signatures[&group.signature].shape;
            pipeline.check_group(index, shape, || self.name_of(group.id))?;
        }
        self.unchecked = 0;
        Ok(())
    }

    /// Records a draw or a dispatch, behind the push constants that it reads.
    #[inline(always)]
    pub fn run(&mut self, pipeline: &Interface, command: impl FnOnce() -> Command) {
        if !self.push_constants_sent {
            self.send_push_constants(pipeline.push_constant_size as usize);
        }
        self.push_with(command);
    }

    #[inline(never)]
    fn send_push_constants(&mut self, size: usize) {
        if size > 0 {
            let bytes = self.recording.list.push_bytes(&self.push_constants[..size]);
            self.push_with(|| Command::SetPushConstants(bytes));
        }
        self.push_constants_sent = true;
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
