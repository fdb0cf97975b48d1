//! `VkPrivateDataSlot`. The words lie in their objects, and so end with them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;

use crate::device::Device;
use crate::error::Result;
use crate::ffi::{Allocator, AnyObject, Object, Out, Owned, Ref, entry_points, give};

/// A `VkPrivateDataSlot`.
pub struct PrivateDataSlot {
    /// No other slot ever has it, as one may have the handle.
    key: u64,
}

impl Object for PrivateDataSlot {
    type Handle = vk::PrivateDataSlot;
}

entry_points!(
    #[alias(EXT, ext::private_data)]
    fn vkCreatePrivateDataSlot(
        _device: Ref<Device>,
        _info: &vk::PrivateDataSlotCreateInfo,
        _allocator: Allocator,
        out: Out<Owned<PrivateDataSlot>>,
    ) -> Result {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        let key = NEXT_KEY.fetch_add(1, Relaxed);
        give(out, PrivateDataSlot { key })
    }

    #[alias(EXT, ext::private_data)]
    fn vkDestroyPrivateDataSlot(
        _device: Ref<Device>,
        _slot: Option<Owned<PrivateDataSlot>>,
        _allocator: Allocator,
    ) {
    }

    #[alias(EXT, ext::private_data)]
    fn vkSetPrivateData(
        _device: Ref<Device>,
        _type: vk::ObjectType,
        object: Ref<AnyObject>,
        slot: Ref<PrivateDataSlot>,
        word: u64,
    ) -> Result {
        let mut words = object.private_data().lock();
        words.retain(|&(key, _)| key != slot.key);
        words.push((slot.key, word));
        Ok(())
    }

    #[alias(EXT, ext::private_data)]
    fn vkGetPrivateData(
        _device: Ref<Device>,
        _type: vk::ObjectType,
        object: Ref<AnyObject>,
        slot: Ref<PrivateDataSlot>,
        out: Out<u64>,
    ) {
        let words = object.private_data().lock();
        let found = words.iter().find(|&&(key, _)| key == slot.key);
        out.write(found.map_or(0, |&(_, word)| word));
    }
);
