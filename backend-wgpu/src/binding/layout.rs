//! wgpu's layouts, and the wgpu groups that each has. Equal groups are made once.

use std::num::NonZeroU64;
use std::sync::Arc;

use isogfx_api::Result;
use isogfx_api::backend::{Interner, Resource};
use wgpu::{BindingResource, BindingType};

use super::native::native;
use super::need::Need;
use crate::gpu::Gpu;
use crate::lower::{Bound, Part, Placement};

/// One wgpu binding. Its number is its position in the layout.
struct Slot {
    /// The position of its need.
    need: usize,
    part: Part,
    ty: BindingType,
}

/// A wgpu layout, for a list of needs and one [`Bound`] for each.
pub struct Layout {
    pub(super) bounds: Vec<Bound>,
    slots: Vec<Slot>,
    pub raw: wgpu::BindGroupLayout,
    groups: Interner<Vec<Content>, NativeGroup>,
}

/// A wgpu group, which all bindings with the same contents share.
pub struct NativeGroup {
    pub raw: wgpu::BindGroup,
    /// While these live, nothing else can have the addresses in the group's [`Content`]s.
    _resources: Vec<Resource>,
}

/// What tells one wgpu binding's resource from any other.
#[derive(PartialEq, Eq, Hash)]
struct Content {
    address: usize,
    offset: u64,
    size: Option<NonZeroU64>,
}

impl Content {
    fn of(entry: &wgpu::BindGroupEntry<'_>) -> Self {
        fn address<T>(object: &T) -> usize {
            std::ptr::from_ref(object).addr()
        }
        let (address, offset, size) = match entry.resource {
            BindingResource::Buffer(ref range) => (address(range.buffer), range.offset, range.size),
            BindingResource::Sampler(sampler) => (address(sampler), 0, None),
            BindingResource::TextureView(view) => (address(view), 0, None),
            _ => unreachable!("`native` gives no other resource"),
        };
        Self {
            address,
            offset,
            size,
        }
    }
}

impl Layout {
    pub(super) fn new(gpu: &Gpu, needs: &[Need], bounds: &[Bound]) -> Result<Self> {
        let (mut slots, mut entries) = (Vec::new(), Vec::new());
        for (position, (need, bound)) in needs.iter().zip(bounds).enumerate() {
            for (part, ty) in need.parts(gpu, bound)? {
                let binding = slots.len() as u32;
                entries.push(wgpu::BindGroupLayoutEntry {
                    binding,
                    visibility: need.visibility,
                    ty,
                    count: None,
                });
                slots.push(Slot {
                    need: position,
                    part,
                    ty,
                });
            }
        }
        let descriptor = wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        };
        let raw = gpu.if_supported("the shaders' bindings", || {
            gpu.device.create_bind_group_layout(&descriptor)
        })?;
        Ok(Self {
            bounds: bounds.to_vec(),
            slots,
            raw,
            groups: Interner::default(),
        })
    }

    /// The group with a resource for each need. The `conflicting` needs may read snapshots.
    pub(super) fn group(
        &self,
        gpu: &Gpu,
        label: &str,
        needs: &[Need],
        resources: &[&Resource],
        conflicting: &[usize],
    ) -> Result<Arc<NativeGroup>> {
        let entry = |(binding, slot): (u32, &Slot)| {
            let need = &needs[slot.need];
            let from_snapshot = conflicting.contains(&slot.need) && !need.is_promotable();
            Ok(wgpu::BindGroupEntry {
                binding,
                resource: native(gpu, need, slot.ty, resources[slot.need], from_snapshot)?,
            })
        };
        let entries = (0..)
            .zip(&self.slots)
            .map(entry)
            .collect::<Result<Vec<_>>>()?;
        let descriptor = wgpu::BindGroupDescriptor {
            label: Some(label),
            layout: &self.raw,
            entries: &entries,
        };
        self.groups
            .get_or_make(entries.iter().map(Content::of).collect(), |_| {
                gpu.if_supported(label, || NativeGroup {
                    raw: gpu.device.create_bind_group(&descriptor),
                    _resources: resources.iter().copied().cloned().collect(),
                })
            })
    }

    pub fn placement(&self, group: usize, need: usize) -> Placement<'_> {
        let slots = (0..).zip(&self.slots).filter(|(_, slot)| slot.need == need);
        let place = |(binding, slot): (u32, &Slot)| {
            (
                slot.part,
                naga::ResourceBinding {
                    group: group as u32,
                    binding,
                },
                slot.ty,
            )
        };
        Placement {
            bound: &self.bounds[need],
            slots: slots.map(place).collect(),
        }
    }
}
