//! `VkPipelineLayout`.

use std::sync::Arc;

use ash::vk;
use isogfx_api::backend::{self, MAX_GROUPS};
use isogfx_shader::Reflection;

use crate::descriptor::SetLayout;
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Given, Object, Out, Owned, Ref, entry_points, fields, give};

/// A `VkPipelineLayout`. Its ranges of push constants say nothing that the shaders do not.
pub struct PipelineLayout {
    pub sets: Vec<Owned<SetLayout>>,
}

impl Object for PipelineLayout {
    type Handle = vk::PipelineLayout;
}

impl PipelineLayout {
    pub(super) fn for_backend(&self, usage: Usage) -> backend::PipelineLayout {
        let mut groups = Vec::from_iter(self.sets.iter().map(|set| set.entries.clone()));
        // A set that a shader uses and the layout lacks is empty.
        groups.resize_with(MAX_GROUPS, Arc::default);
        backend::PipelineLayout {
            groups,
            push_constant_size: usage.push_constant_size as u32,
        }
    }
}

/// What the shaders of a pipeline read of its layout.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// A bit for each descriptor set.
    pub sets: u32,
    /// Bytes of push constants: a multiple of 4.
    pub push_constant_size: usize,
}

impl Usage {
    pub(super) fn of(shaders: &[Reflection]) -> Self {
        let mut usage = Self::default();
        for reflection in shaders {
            for resource in &reflection.resources {
                usage.sets |= 1 << resource.binding.group;
            }
            let size = (reflection.push_constant_size as usize).next_multiple_of(4);
            usage.push_constant_size = size.max(usage.push_constant_size);
        }
        usage
    }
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
        let sets = info.sets().iter().map(|set| set.retain()).collect();
        give(out, PipelineLayout { sets })
    }

    fn vkDestroyPipelineLayout(
        _device: Ref<Device>,
        _layout: Option<Owned<PipelineLayout>>,
        _allocator: Allocator,
    ) {
    }
);
