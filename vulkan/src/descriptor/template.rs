//! `VkDescriptorUpdateTemplate`.

use ash::vk;

use super::set::DescriptorSet;
use super::update::{self, Run};
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, Given, Object, Out, Owned, Ref, entry_points, fields, give};

/// A `VkDescriptorUpdateTemplate`.
pub struct UpdateTemplate {
    /// Each run, and its offset in the application's data.
    runs: Vec<(Run, usize)>,
    /// What it pushes descriptors for, if it does.
    pub point: vk::PipelineBindPoint,
}

impl Object for UpdateTemplate {
    type Handle = vk::DescriptorUpdateTemplate;
}

impl UpdateTemplate {
    /// Writes the descriptors in `data` to a set.
    ///
    /// # Safety
    ///
    /// As for [`DescriptorSet::update`], and `data` must be laid out as the template says.
    pub unsafe fn write(&self, set: &DescriptorSet, is_unused: bool, data: *const u8) {
        // SAFETY: the caller vouches for the set and the data.
        unsafe {
            set.update(is_unused, |contents| {
                for &(run, offset) in &self.runs {
                    update::write(&set.layout, contents, run, data.wrapping_add(offset));
                }
            });
        }
    }
}

fields! {
    vk::DescriptorUpdateTemplateCreateInfo<'_> {
        entries: &[Given<vk::DescriptorUpdateTemplateEntry>] =
            p_descriptor_update_entries[descriptor_update_entry_count];
    }
}

entry_points!(
    #[alias(KHR, khr::descriptor_update_template)]
    fn vkCreateDescriptorUpdateTemplate(
        _device: Ref<Device>,
        info: &Given<vk::DescriptorUpdateTemplateCreateInfo>,
        _allocator: Allocator,
        out: Out<Owned<UpdateTemplate>>,
    ) -> Result {
        let runs = info.entries().iter().map(|entry| {
            let run = Run {
                ty: entry.descriptor_type,
                binding: entry.dst_binding,
                element: entry.dst_array_element,
                count: entry.descriptor_count,
                stride: entry.stride,
            };
            (run, entry.offset)
        });
        let runs = runs.collect();
        give(
            out,
            UpdateTemplate {
                runs,
                point: info.pipeline_bind_point,
            },
        )
    }

    #[alias(KHR, khr::descriptor_update_template)]
    fn vkDestroyDescriptorUpdateTemplate(
        _device: Ref<Device>,
        _template: Option<Owned<UpdateTemplate>>,
        _allocator: Allocator,
    ) {
    }

    #[alias(KHR, khr::descriptor_update_template)]
    fn vkUpdateDescriptorSetWithTemplate(
        device: Ref<Device>,
        set: Ref<DescriptorSet>,
        template: Ref<UpdateTemplate>,
        data: *const u8,
    ) {
        // SAFETY: this call may update the set, and the data is laid out as the template says.
        unsafe { template.write(&set, device.queue.is_idle(), data) };
    }
);
