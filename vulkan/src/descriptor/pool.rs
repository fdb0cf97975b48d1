//! `VkDescriptorPool`. Each set has memory of its own, so a pool only counts them, and frees them.

use std::mem::MaybeUninit;

use ash::vk;
use parking_lot::Mutex;

use super::layout::SetLayout;
use super::set::DescriptorSet;
use crate::device::Device;
use crate::error::Result;
use crate::ffi::{
    Allocator, Children, Given, Object, Out, Owned, Ref, Slots, entry_points, fields, give,
};

/// A `VkDescriptorPool`.
pub struct DescriptorPool {
    sets: Mutex<Children<DescriptorSet>>,
    max_sets: usize,
}

impl Object for DescriptorPool {
    type Handle = vk::DescriptorPool;
}

fields! {
    vk::DescriptorSetAllocateInfo<'_> {
        pool: Ref<DescriptorPool> = descriptor_pool;
        layouts: &[Ref<SetLayout>] = p_set_layouts[descriptor_set_count];
    }
}

entry_points!(
    fn vkCreateDescriptorPool(
        _device: Ref<Device>,
        info: &vk::DescriptorPoolCreateInfo,
        _allocator: Allocator,
        out: Out<Owned<DescriptorPool>>,
    ) -> Result {
        let pool = DescriptorPool {
            sets: Mutex::default(),
            max_sets: info.max_sets as usize,
        };
        give(out, pool)
    }

    fn vkDestroyDescriptorPool(
        _device: Ref<Device>,
        _pool: Option<Owned<DescriptorPool>>,
        _allocator: Allocator,
    ) {
    }

    fn vkResetDescriptorPool(
        _device: Ref<Device>,
        pool: Ref<DescriptorPool>,
        _flags: vk::DescriptorPoolResetFlags,
    ) -> Result {
        pool.sets.lock().clear();
        Ok(())
    }

    fn vkAllocateDescriptorSets(
        _device: Ref<Device>,
        info: &Given<vk::DescriptorSetAllocateInfo>,
        #[len(info.descriptor_set_count)] out: Slots<Option<Ref<DescriptorSet>>>,
    ) -> Result {
        let pool = info.pool();
        let mut sets = pool.sets.lock();
        if sets.count() + out.len() > pool.max_sets {
            out.fill(MaybeUninit::new(None));
            return Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY);
        }
        for (place, layout) in out.iter_mut().zip(info.layouts()) {
            place.write(Some(sets.add(DescriptorSet::new(layout.retain()))));
        }
        Ok(())
    }

    fn vkFreeDescriptorSets(
        _device: Ref<Device>,
        pool: Ref<DescriptorPool>,
        count: u32,
        #[len(count)] sets: &[Option<Ref<DescriptorSet>>],
    ) -> Result {
        pool.sets.lock().remove(sets);
        Ok(())
    }
);
