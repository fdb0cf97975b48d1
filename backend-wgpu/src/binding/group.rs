//! Bind groups, and the wgpu groups that each has needed so far.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use isogfx_api::Result;
use isogfx_api::backend::{BufferRange, GroupEntry, Resource};
use wgpu::{BindingResource, BindingType};

use super::layout::{Layout, Slot};
use super::need::{Need, Needs};
use crate::gpu::{Gpu, internal};
use crate::lower::Use;
use crate::memo::Memo;
use crate::resource::{Buffer, Sampler, View};

pub struct Group {
    label: String,
    entries: Vec<GroupEntry>,
    bindings: Memo<Binding>,
}

/// A group as one pipeline's shaders see it.
pub struct Binding {
    needs: Arc<Needs>,
    /// The needs that read a buffer which is written at the same time, or use a mirrored image.
    contested: Vec<usize>,
    pub layout: Arc<Layout>,
    pub raw: wgpu::BindGroup,
    /// For each of wgpu's dynamic offsets, the position of the user's.
    pub offsets: Vec<usize>,
    pub written: Vec<Arc<Buffer>>,
    pub read: Vec<Read>,
    pub mirrored: Vec<Arc<View>>,
    /// The storage images that must follow another's mirror, each with the position of its need.
    pub images: Vec<(usize, Arc<View>)>,
}

/// A buffer that a shader only reads.
pub struct Read {
    /// The position of the need.
    pub need: usize,
    pub buffer: Arc<Buffer>,
    /// The bytes that a snapshot must hold, or `None` if the buffer itself can always be bound.
    pub snapshot: Option<Range<u64>>,
    pub dynamic_offset: Option<u32>,
}

fn range_of(resource: &Resource) -> Option<&BufferRange> {
    match resource {
        Resource::Buffer(range) | Resource::TexelBuffer(range, _) => Some(range),
        _ => None,
    }
}

impl Group {
    /// `entries` are sorted by binding.
    pub fn new(label: &str, entries: Vec<GroupEntry>) -> Self {
        Self {
            label: label.to_owned(),
            entries,
            bindings: Memo::default(),
        }
    }

    pub fn binding(&self, gpu: &Gpu, needs: &Arc<Needs>, contested: &[usize]) -> Result<&Binding> {
        let matches = |binding: &Binding| {
            Arc::ptr_eq(&binding.needs, needs) && binding.contested.iter().eq(contested)
        };
        self.bindings
            .get_or_make(matches, || self.bind(gpu, needs, contested))
    }

    fn resource(&self, need: &Need) -> Result<&Resource> {
        let position = self
            .entries
            .binary_search_by_key(&need.binding, |entry| entry.layout.binding)
            .ok();
        let resource = position
            .and_then(|position| self.entries[position].resources.get(need.element as usize));
        resource.ok_or_else(|| {
            internal(format_args!(
                "{} lacks binding {}",
                self.label, need.binding
            ))
        })
    }

    fn bind(&self, gpu: &Gpu, needs: &Arc<Needs>, contested: &[usize]) -> Result<Binding> {
        let resources = needs
            .list
            .iter()
            .map(|need| self.resource(need))
            .collect::<Result<Vec<_>>>()?;
        let each = || needs.list.iter().zip(&resources).enumerate();
        let bounds: Vec<_> = each()
            .map(|(at, (need, resource))| need.bound(gpu, resource, contested.contains(&at)))
            .collect();
        let layout = Arc::clone(needs.layout(gpu, &bounds)?);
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
            label: Some(&self.label),
            layout: &layout.raw,
            entries: &entries,
        };
        let mut binding = Binding {
            needs: Arc::clone(needs),
            contested: contested.to_vec(),
            raw: gpu.if_supported(&self.label, || gpu.device.create_bind_group(&descriptor))?,
            layout,
            offsets: needs
                .list
                .iter()
                .filter_map(|need| Some(need.dynamic_offset? as usize))
                .collect(),
            written: Vec::new(),
            read: Vec::new(),
            mirrored: Vec::new(),
            images: Vec::new(),
        };
        for (at, (need, resource)) in each() {
            match (range_of(resource), resource) {
                (Some(range), _) if need.uses.contains(Use::WRITE) => {
                    binding.written.push(range.buffer.shared())
                }
                (Some(range), _) => binding.read.push(Read {
                    need: at,
                    buffer: range.buffer.shared(),
                    snapshot: (!need.is_promotable())
                        .then(|| range.offset..range.offset + need.binding_size(range)),
                    dynamic_offset: need.dynamic_offset,
                }),
                (None, Resource::View(view)) if need.is_mirrored() => {
                    binding.mirrored.push(view.shared())
                }
                (None, Resource::View(view)) if need.follows_mirror() => {
                    binding.images.push((at, view.shared()))
                }
                (None, _) => {}
            }
        }
        Ok(binding)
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
            BindingResource::Buffer(wgpu::BufferBinding {
                buffer: if from_snapshot {
                    buffer.snapshot(gpu)?
                } else {
                    &buffer.raw
                },
                offset: range.offset,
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
