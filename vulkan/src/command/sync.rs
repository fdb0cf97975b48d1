//! Barriers, and commands on events. Work runs in order on coherent memory, so no scope or layout matters.

use ash::vk::{self, DependencyInfo, PipelineStageFlags as Stages};

use super::{Command, CommandBuffer};
use crate::ffi::{Mut, Ref, entry_points};
use crate::sync::Event;

entry_points!(
    fn vkCmdPipelineBarrier(
        recording: Mut<CommandBuffer>,
        _before: Stages,
        _after: Stages,
        _flags: vk::DependencyFlags,
        _memory_barrier_count: u32,
        _memory_barriers: *const vk::MemoryBarrier,
        _buffer_barrier_count: u32,
        _buffer_barriers: *const vk::BufferMemoryBarrier,
        _image_barrier_count: u32,
        _image_barriers: *const vk::ImageMemoryBarrier,
    ) {
        recording.record(Command::Barrier);
    }

    fn vkCmdSetEvent(recording: Mut<CommandBuffer>, event: Ref<Event>, _before: Stages) {
        recording.record(Command::SetEvent(event, true));
    }

    fn vkCmdResetEvent(recording: Mut<CommandBuffer>, event: Ref<Event>, _before: Stages) {
        recording.record(Command::SetEvent(event, false));
    }

    fn vkCmdWaitEvents(
        recording: Mut<CommandBuffer>,
        count: u32,
        #[len(count)] events: &[Ref<Event>],
        _before: Stages,
        _after: Stages,
        _memory_barrier_count: u32,
        _memory_barriers: *const vk::MemoryBarrier,
        _buffer_barrier_count: u32,
        _buffer_barriers: *const vk::BufferMemoryBarrier,
        _image_barrier_count: u32,
        _image_barriers: *const vk::ImageMemoryBarrier,
    ) {
        let commands = events.iter().copied().map(Command::WaitEvent);
        recording.commands.extend(commands);
    }

    #[alias(KHR, khr::synchronization2)]
    fn vkCmdPipelineBarrier2(recording: Mut<CommandBuffer>, _dependency: &DependencyInfo) {
        recording.record(Command::Barrier);
    }

    #[alias(KHR, khr::synchronization2)]
    fn vkCmdSetEvent2(
        recording: Mut<CommandBuffer>,
        event: Ref<Event>,
        _dependency: &DependencyInfo,
    ) {
        recording.record(Command::SetEvent(event, true));
    }

    #[alias(KHR, khr::synchronization2)]
    fn vkCmdResetEvent2(
        recording: Mut<CommandBuffer>,
        event: Ref<Event>,
        _before: vk::PipelineStageFlags2,
    ) {
        recording.record(Command::SetEvent(event, false));
    }

    #[alias(KHR, khr::synchronization2)]
    fn vkCmdWaitEvents2(
        recording: Mut<CommandBuffer>,
        count: u32,
        #[len(count)] events: &[Ref<Event>],
        _dependencies: *const DependencyInfo,
    ) {
        let commands = events.iter().copied().map(Command::WaitEvent);
        recording.commands.extend(commands);
    }
);
