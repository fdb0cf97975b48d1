//! The one heap, which is the machine's memory, and its one type.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;

use super::PhysicalDevice;
use super::limits::MAX_ALLOCATION;
use crate::error::Result;
use crate::ffi::{Out, Output, Ref, entry_points};

/// The bytes that all devices of the process have allocated.
static USED: AtomicU64 = AtomicU64::new(0);

fn size() -> u64 {
    crate::system::memory_size().max(MAX_ALLOCATION)
}

/// Bytes of the heap that count as used while it lasts.
///
/// The system grants pages that it cannot back, and would end the process when they are touched.
pub struct Reservation(u64);

impl Reservation {
    pub fn new(bytes: u64) -> Result<Self> {
        let grown = |used: u64| used.checked_add(bytes).filter(|&used| used <= size());
        let counted = USED.fetch_update(Relaxed, Relaxed, grown);
        counted.or(Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY))?;
        Ok(Self(bytes))
    }

    pub fn bytes(&self) -> u64 {
        self.0
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        USED.fetch_sub(self.0, Relaxed);
    }
}

fn properties() -> vk::PhysicalDeviceMemoryProperties {
    use vk::MemoryPropertyFlags as Is;
    let heap = vk::MemoryHeap {
        size: size(),
        flags: vk::MemoryHeapFlags::DEVICE_LOCAL,
    };
    let memory_type = vk::MemoryType {
        property_flags: Is::DEVICE_LOCAL | Is::HOST_VISIBLE | Is::HOST_COHERENT | Is::HOST_CACHED,
        heap_index: 0,
    };
    vk::PhysicalDeviceMemoryProperties::default()
        .memory_heaps(&[heap])
        .memory_types(&[memory_type])
}

entry_points!(
    fn vkGetPhysicalDeviceMemoryProperties(
        _device: Ref<PhysicalDevice>,
        out: Out<vk::PhysicalDeviceMemoryProperties>,
    ) {
        out.write(properties());
    }

    #[alias(KHR, khr::get_physical_device_properties2)]
    fn vkGetPhysicalDeviceMemoryProperties2(
        _device: Ref<PhysicalDevice>,
        out: &mut Output<vk::PhysicalDeviceMemoryProperties2>,
    ) {
        out.memory_properties = properties();
        if let Some(budget) = out.next::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT>() {
            (budget.heap_budget, budget.heap_usage) = Default::default();
            (budget.heap_budget[0], budget.heap_usage[0]) = (size(), USED.load(Relaxed));
        }
    }
);
