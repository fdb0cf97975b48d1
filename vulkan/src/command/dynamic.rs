//! Commands that set dynamic state.

use ash::vk::{self, Bool32, StencilFaceFlags as Faces};

use super::{Command, CommandBuffer};
use crate::convert;
use crate::ffi::{Mut, entry_points};
use crate::pipeline::{ModeChange, StencilOps, ValueChange};

impl CommandBuffer {
    #[inline]
    fn set_value(&mut self, change: ValueChange) {
        self.record(Command::SetValue(change));
    }

    #[inline]
    fn set_mode(&mut self, change: ModeChange) {
        self.record(Command::SetMode(change));
    }

    fn set_viewports(&mut self, first: u32, viewports: &[vk::Viewport]) {
        for (index, viewport) in (first as u8..).zip(viewports) {
            self.set_value(ValueChange::Viewport(index, convert::viewport(viewport)));
        }
    }

    fn set_scissors(&mut self, first: u32, scissors: &[vk::Rect2D]) {
        for (index, &scissor) in (first as u8..).zip(scissors) {
            self.set_value(ValueChange::Scissor(index, convert::rect(scissor)));
        }
    }
}

entry_points!(
    fn vkCmdSetViewport(
        recording: Mut<CommandBuffer>,
        first: u32,
        count: u32,
        #[len(count)] viewports: &[vk::Viewport],
    ) {
        recording.set_viewports(first, viewports);
    }

    fn vkCmdSetScissor(
        recording: Mut<CommandBuffer>,
        first: u32,
        count: u32,
        #[len(count)] scissors: &[vk::Rect2D],
    ) {
        recording.set_scissors(first, scissors);
    }

    fn vkCmdSetLineWidth(recording: Mut<CommandBuffer>, width: f32) {
        recording.set_value(ValueChange::LineWidth(width));
    }

    /// No pipeline can turn stippling on.
    #[extension(ext::line_rasterization)]
    fn vkCmdSetLineStippleEXT(_recording: Mut<CommandBuffer>, _factor: u32, _pattern: u16) {}

    fn vkCmdSetDepthBias(recording: Mut<CommandBuffer>, constant: f32, clamp: f32, slope: f32) {
        recording.set_value(ValueChange::DepthBias([constant, slope, clamp]));
    }

    fn vkCmdSetBlendConstants(recording: Mut<CommandBuffer>, constants: &[f32; 4]) {
        recording.set_value(ValueChange::BlendConstants(*constants));
    }

    fn vkCmdSetDepthBounds(recording: Mut<CommandBuffer>, min: f32, max: f32) {
        recording.set_value(ValueChange::DepthBounds([min, max]));
    }

    fn vkCmdSetStencilCompareMask(recording: Mut<CommandBuffer>, faces: Faces, mask: u32) {
        recording.set_value(ValueChange::StencilCompareMask(faces, mask as u8));
    }

    fn vkCmdSetStencilWriteMask(recording: Mut<CommandBuffer>, faces: Faces, mask: u32) {
        recording.set_value(ValueChange::StencilWriteMask(faces, mask as u8));
    }

    fn vkCmdSetStencilReference(recording: Mut<CommandBuffer>, faces: Faces, reference: u32) {
        recording.set_value(ValueChange::StencilReference(faces, reference as u8));
    }

    #[alias(EXT, ext::extended_dynamic_state)]
    fn vkCmdSetViewportWithCount(
        recording: Mut<CommandBuffer>,
        count: u32,
        #[len(count)] viewports: &[vk::Viewport],
    ) {
        recording.set_viewports(0, viewports);
    }

    #[alias(EXT, ext::extended_dynamic_state)]
    fn vkCmdSetScissorWithCount(
        recording: Mut<CommandBuffer>,
        count: u32,
        #[len(count)] scissors: &[vk::Rect2D],
    ) {
        recording.set_scissors(0, scissors);
    }

    #[alias(EXT, ext::extended_dynamic_state)]
    fn vkCmdSetPrimitiveTopology(recording: Mut<CommandBuffer>, topology: vk::PrimitiveTopology) {
        recording.set_mode(ModeChange::Topology(topology));
    }

    #[alias(EXT, ext::extended_dynamic_state)]
    fn vkCmdSetCullMode(recording: Mut<CommandBuffer>, cull: vk::CullModeFlags) {
        recording.set_mode(ModeChange::Cull(cull));
    }

    #[alias(EXT, ext::extended_dynamic_state)]
    fn vkCmdSetFrontFace(recording: Mut<CommandBuffer>, face: vk::FrontFace) {
        recording.set_mode(ModeChange::FrontFace(face));
    }

    #[alias(EXT, ext::extended_dynamic_state)]
    fn vkCmdSetDepthTestEnable(recording: Mut<CommandBuffer>, is_on: Bool32) {
        recording.set_mode(ModeChange::TestsDepth(is_on != vk::FALSE));
    }

    #[alias(EXT, ext::extended_dynamic_state)]
    fn vkCmdSetDepthWriteEnable(recording: Mut<CommandBuffer>, is_on: Bool32) {
        recording.set_mode(ModeChange::WritesDepth(is_on != vk::FALSE));
    }

    #[alias(EXT, ext::extended_dynamic_state)]
    fn vkCmdSetDepthCompareOp(recording: Mut<CommandBuffer>, compare: vk::CompareOp) {
        recording.set_mode(ModeChange::DepthCompare(compare));
    }

    #[alias(EXT, ext::extended_dynamic_state)]
    fn vkCmdSetDepthBoundsTestEnable(recording: Mut<CommandBuffer>, is_on: Bool32) {
        recording.set_value(ValueChange::TestsDepthBounds(is_on != vk::FALSE));
    }

    #[alias(EXT, ext::extended_dynamic_state)]
    fn vkCmdSetStencilTestEnable(recording: Mut<CommandBuffer>, is_on: Bool32) {
        recording.set_mode(ModeChange::TestsStencil(is_on != vk::FALSE));
    }

    #[alias(EXT, ext::extended_dynamic_state)]
    fn vkCmdSetStencilOp(
        recording: Mut<CommandBuffer>,
        faces: Faces,
        fail: vk::StencilOp,
        pass: vk::StencilOp,
        depth_fail: vk::StencilOp,
        compare: vk::CompareOp,
    ) {
        let ops = StencilOps {
            fail,
            pass,
            depth_fail,
            compare,
        };
        recording.set_mode(ModeChange::StencilOps(faces, ops));
    }

    #[alias(EXT, ext::extended_dynamic_state2)]
    fn vkCmdSetPrimitiveRestartEnable(recording: Mut<CommandBuffer>, is_on: Bool32) {
        recording.set_mode(ModeChange::Restarts(is_on != vk::FALSE));
    }

    #[alias(EXT, ext::extended_dynamic_state2)]
    fn vkCmdSetRasterizerDiscardEnable(recording: Mut<CommandBuffer>, is_on: Bool32) {
        recording.set_mode(ModeChange::Discards(is_on != vk::FALSE));
    }

    #[alias(EXT, ext::extended_dynamic_state2)]
    fn vkCmdSetDepthBiasEnable(recording: Mut<CommandBuffer>, is_on: Bool32) {
        recording.set_value(ValueChange::HasDepthBias(is_on != vk::FALSE));
    }

    #[extension(ext::extended_dynamic_state2)]
    fn vkCmdSetPatchControlPointsEXT(recording: Mut<CommandBuffer>, size: u32) {
        recording.set_mode(ModeChange::PatchSize(size));
    }

    #[extension(ext::extended_dynamic_state2)]
    fn vkCmdSetLogicOpEXT(recording: Mut<CommandBuffer>, op: vk::LogicOp) {
        recording.set_mode(ModeChange::LogicOp(op));
    }

    #[extension(ext::color_write_enable)]
    fn vkCmdSetColorWriteEnableEXT(
        recording: Mut<CommandBuffer>,
        count: u32,
        #[len(count)] flags: &[Bool32],
    ) {
        recording.set_mode(ModeChange::UnwrittenColors(convert::unset_bits(flags)));
    }
);
