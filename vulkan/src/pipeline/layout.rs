//! `VkPipelineLayout`.

use std::sync::Arc;

use ash::vk;
use isogfx_api::LayoutEntry;

use crate::descriptor::SetLayout;
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Given, Object, Out, Owned, Ref, entry_points, fields, give};

/// A `VkPipelineLayout`. Its ranges of push constants say nothing that the shaders do not.
pub struct PipelineLayout {
    pub(super) sets: Vec<Arc<[LayoutEntry]>>,
}

impl Object for PipelineLayout {
    type Handle = vk::PipelineLayout;
}

fields! {
    vk::PipelineLayoutCreateInfo<'_> {
        sets: &[Ref<SetLayout>] = p_set_layouts[set_layout_count];
    }
}

entry_points!(
    fn vkCreatePipelineLayout(
        _device: Ref<Device>,
        info: &Given<vk::PipelineLayoutCreateInfo>,
        _allocator: Allocator,
        out: Out<Owned<PipelineLayout>>,
    ) -> Result {
        let sets = info.sets().iter().map(|set| set.entries.clone()).collect();
        give(out, PipelineLayout { sets })
    }

    fn vkDestroyPipelineLayout(
        _device: Ref<Device>,
        _layout: Option<Owned<PipelineLayout>>,
        _allocator: Allocator,
    ) {
    }
);
