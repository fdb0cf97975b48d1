//! The life of a command buffer. A secondary one runs in the midst of its primary, and so inherits all.

use ash::vk;

use super::{Command, CommandBuffer};
use crate::error::Result;
use crate::ffi::{Mut, Ref, entry_points};

entry_points!(
    fn vkBeginCommandBuffer(
        recording: Mut<CommandBuffer>,
        _info: &vk::CommandBufferBeginInfo,
    ) -> Result {
        recording.reset(false);
        Ok(())
    }

    fn vkEndCommandBuffer(_recording: Mut<CommandBuffer>) -> Result {
        Ok(())
    }

    fn vkResetCommandBuffer(
        recording: Mut<CommandBuffer>,
        flags: vk::CommandBufferResetFlags,
    ) -> Result {
        recording.reset(flags.contains(vk::CommandBufferResetFlags::RELEASE_RESOURCES));
        Ok(())
    }

    fn vkCmdExecuteCommands(
        recording: Mut<CommandBuffer>,
        count: u32,
        #[len(count)] secondaries: &[Ref<CommandBuffer>],
    ) {
        let commands = secondaries.iter().copied().map(Command::Execute);
        recording.commands.extend(commands);
    }

    /// A group has one device.
    #[alias(KHR, khr::device_group)]
    fn vkCmdSetDeviceMask(_recording: Mut<CommandBuffer>, _mask: u32) {}
);
