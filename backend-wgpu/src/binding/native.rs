//! The wgpu resource behind each binding of a group.

use std::num::NonZeroU64;

use isogfx_api::Result;
use isogfx_api::backend::Resource;
use wgpu::{BindingResource, BindingType};

use super::need::{Need, Offset};
use crate::gpu::{Gpu, internal};
use crate::resource::{Buffer, Sampler, View};

/// A shared range starts this close to its wgpu binding, as dynamic offsets have 32 bits.
pub const SHARED_WINDOW: u64 = 1 << 31;

/// What wgpu binds, as type `ty`, for a resource of the user's.
pub fn native<'r>(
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
