//! Commands that set dynamic state.

use ash::vk::{self, StencilFaceFlags as Faces};

use super::{Command, CommandBuffer, StateChange};
use crate::convert;
use crate::ffi::{Mut, entry_points};

impl CommandBuffer {
    #[inline]
    fn set(&mut self, change: StateChange) {
        self.record(Command::SetState(change));
    }
}

entry_points!(
    fn vkCmdSetViewport(
        recording: Mut<CommandBuffer>,
        _first: u32,
        _count: u32,
        only: &vk::Viewport,
    ) {
        recording.set(StateChange::Viewport(convert::viewport(only)));
    }

    fn vkCmdSetScissor(recording: Mut<CommandBuffer>, _first: u32, _count: u32, only: &vk::Rect2D) {
        recording.set(StateChange::Scissor(convert::rect(*only)));
    }

    fn vkCmdSetLineWidth(recording: Mut<CommandBuffer>, width: f32) {
        recording.set(StateChange::LineWidth(width));
    }

    /// No pipeline can turn stippling on.
    #[extension(ext::line_rasterization)]
    fn vkCmdSetLineStippleEXT(_recording: Mut<CommandBuffer>, _factor: u32, _pattern: u16) {}

    fn vkCmdSetDepthBias(recording: Mut<CommandBuffer>, constant: f32, clamp: f32, slope: f32) {
        recording.set(StateChange::DepthBias([constant, slope, clamp]));
    }

    fn vkCmdSetBlendConstants(recording: Mut<CommandBuffer>, constants: &[f32; 4]) {
        recording.set(StateChange::BlendConstants(*constants));
    }

    fn vkCmdSetDepthBounds(recording: Mut<CommandBuffer>, min: f32, max: f32) {
        recording.set(StateChange::DepthBounds([min, max]));
    }

    fn vkCmdSetStencilCompareMask(recording: Mut<CommandBuffer>, faces: Faces, mask: u32) {
        recording.set(StateChange::StencilCompareMask(faces, mask as u8));
    }

    fn vkCmdSetStencilWriteMask(recording: Mut<CommandBuffer>, faces: Faces, mask: u32) {
        recording.set(StateChange::StencilWriteMask(faces, mask as u8));
    }

    fn vkCmdSetStencilReference(recording: Mut<CommandBuffer>, faces: Faces, reference: u32) {
        recording.set(StateChange::StencilReference(faces, reference as u8));
    }
);
