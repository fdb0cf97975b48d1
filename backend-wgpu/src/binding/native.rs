//! wgpu's groups. Equal ones are made once.

use std::num::NonZeroU64;
use std::sync::Arc;

use isogfx_api::Result;
use isogfx_api::backend::Resource;
use wgpu::{BindingResource, BindingType};

use super::layout::{Layout, Slot};
use super::need::{Need, Needs, Offset};
use crate::gpu::{Gpu, internal};
use crate::resource::{Buffer, Sampler, View};

/// A shared range starts this close to its wgpu binding, as dynamic offsets have 32 bits.
pub const SHARED_WINDOW: u64 = 1 << 31;

/// A wgpu group, which bindings with one [`GroupKey`] share.
pub struct NativeGroup {
    pub raw: wgpu::BindGroup,
    /// While these live, nothing else can have the addresses in the key.
    _named: (Arc<Layout>, Vec<Resource>),
}

/// The address of a layout, and what is in each of its slots.
#[derive(PartialEq, Eq, Hash)]
pub struct GroupKey(usize, Vec<Content>);

#[derive(PartialEq, Eq, Hash)]
struct Content {
    address: usize,
    offset: u64,
    size: Option<NonZeroU64>,
}

impl GroupKey {
    fn new(layout: &Layout, entries: &[wgpu::BindGroupEntry<'_>]) -> Self {
        fn address<T>(object: &T) -> usize {
            std::ptr::from_ref(object).addr()
        }
        let content = |entry: &wgpu::BindGroupEntry<'_>| {
            let (address, offset, size) = match entry.resource {
                BindingResource::Buffer(ref range) => {
                    (address(range.buffer), range.offset, range.size)
                }
                BindingResource::Sampler(sampler) => (address(sampler), 0, None),
                BindingResource::TextureView(view) => (address(view), 0, None),
                _ => unreachable!("`native` gives no other resource"),
            };
            Content {
                address,
                offset,
                size,
            }
        };
        Self(address(layout), entries.iter().map(content).collect())
    }
}

impl NativeGroup {
    /// The group with a resource for each need. The `contested` needs may read snapshots.
    pub fn get(
        gpu: &Gpu,
        label: &str,
        (needs, layout): (&Needs, &Arc<Layout>),
        resources: &[&Resource],
        contested: &[usize],
    ) -> Result<Arc<Self>> {
        let entry = |(binding, slot): (u32, &Slot)| {
            let need = &needs.list[slot.need];
            let from_snapshot = contested.contains(&slot.need) && !need.is_promotable();
            Ok(wgpu::BindGroupEntry {
                binding,
                resource: native(gpu, need, slot.ty, resources[slot.need], from_snapshot)?,
            })
        };
        let entries = (0..)
            .zip(&layout.slots)
            .map(entry)
            .collect::<Result<Vec<_>>>()?;
        let descriptor = wgpu::BindGroupDescriptor {
            label: Some(label),
            layout: &layout.raw,
            entries: &entries,
        };
        gpu.groups
            .get_or_make(GroupKey::new(layout, &entries), |_| {
                gpu.if_supported(label, || NativeGroup {
                    raw: gpu.device.create_bind_group(&descriptor),
                    _named: (layout.clone(), resources.iter().copied().cloned().collect()),
                })
            })
    }
}

fn native<'r>(
    gpu: &Gpu,
    need: &Need,
    ty: BindingType,
    resource: &'r Resource,
    from_snapshot: bool,
) -> Result<BindingResource<'r>> {
    Ok(match (ty, resource) {
        (_, Resource::Buffer(range) | Resource::TexelBuffer(range, _)) => {
            let buffer = range.buffer.get::<Buffer>();
            let (raw, offset) = buffer.locate(range.offset);
            BindingResource::Buffer(wgpu::BufferBinding {
                buffer: if from_snapshot {
                    buffer.snapshot(gpu)?
                } else {
                    raw
                },
                offset: match need.offset {
                    Offset::Shared => offset - offset % SHARED_WINDOW,
                    _ => offset,
                },
                size: NonZeroU64::new(need.binding_size(range)),
            })
        }
        (
            BindingType::Sampler(ty),
            Resource::Combined { sampler, .. } | Resource::Sampler(sampler),
        ) => BindingResource::Sampler(sampler.get::<Sampler>().for_binding(gpu, ty)?),
        (
            BindingType::Texture { view_dimension, .. }
            | BindingType::StorageTexture { view_dimension, .. },
            Resource::Combined { view, .. } | Resource::View(view),
        ) => BindingResource::TextureView(view.get::<View>().shaped(gpu, view_dimension)?),
        (BindingType::Buffer { .. }, Resource::View(view)) => {
            view.get::<View>().mirror(gpu)?.buffer.as_entire_binding()
        }
        _ => {
            return Err(internal(format_args!(
                "binding {} holds the wrong kind of resource",
                need.binding
            )));
        }
    })
}
