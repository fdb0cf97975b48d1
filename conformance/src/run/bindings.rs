//! Makes the bind groups that a pipeline's shaders need from the script's `BIND`s.
//!
//! Layouts are derived from the shaders, so a `BIND` that no shader uses costs nothing.

use isogfx_api::{
    Aspect, BindGroup, BindGroupLayout, BindingKind as Kind, Buffer, Device, Format,
    FormatCapabilities as Can, LayoutEntry, Resource, Sampler, TextureView, ViewDesc,
};

use super::{
    Fault, Result, formats,
    memory::{Access, Memory},
};
use crate::script::{BufferId, BufferRange, Descriptor, DescriptorKind, Pipeline, Script};

/// The bind groups of one of the script's pipelines, and what they read and write.
#[derive(Default)]
pub(super) struct Bindings {
    pub groups: Vec<BindGroup>,
    pub uses: Vec<(BufferId, Access)>,
}

/// The objects that one element of a binding refers to.
enum Held {
    Buffer(Buffer, std::ops::Range<u64>, Option<Format>),
    Texture(TextureView, Sampler),
    View(TextureView),
    Sampler(Sampler),
}

impl Held {
    fn resource(&self) -> Resource<'_> {
        match self {
            Self::Buffer(buffer, range, None) => Resource::buffer(buffer.slice(range.clone())),
            Self::Buffer(buffer, range, Some(format)) => {
                Resource::texel_buffer(buffer.slice(range.clone()), *format)
            }
            Self::Texture(view, sampler) => Resource::Texture(view, sampler),
            Self::View(view) => Resource::View(view),
            Self::Sampler(sampler) => Resource::Sampler(sampler),
        }
    }
}

pub(super) struct Binder<'a, 'm> {
    pub device: &'a Device,
    pub script: &'a Script,
    pub memory: &'m mut Memory<'a>,
    pub bindings: Bindings,
}

impl Binder<'_, '_> {
    pub fn bind(mut self, pipeline: &Pipeline, layouts: &[BindGroupLayout]) -> Result<Bindings> {
        for (set, layout) in (0..).zip(layouts) {
            let mut held = Vec::new();
            for entry in layout.entries() {
                let descriptor = find(pipeline, set, entry)?;
                let elements = (0..entry.count.unwrap_or(1) as usize)
                    .map(|index| self.hold(entry.kind, descriptor, index));
                held.push((entry, elements.collect::<Result<Vec<_>>>()?));
            }
            let entries = held.iter().map(|(entry, elements)| match entry.count {
                Some(_) => (
                    entry.binding,
                    Resource::Array(elements.iter().map(Held::resource).collect()),
                ),
                None => (entry.binding, elements[0].resource()),
            });
            let group = self.device.create_bind_group(
                &pipeline.name,
                layout,
                &entries.collect::<Vec<_>>(),
            )?;
            self.bindings.groups.push(group);
        }
        Ok(self.bindings)
    }

    fn hold(&mut self, kind: Kind, descriptor: &Descriptor, index: usize) -> Result<Held> {
        let device = self.device;
        let sampler =
            || device.create_sampler("", descriptor.samplers[index % descriptor.samplers.len()]);
        if kind == Kind::Sampler {
            return Ok(Held::Sampler(sampler()?));
        }
        let (range, level) = (descriptor.buffers[index], descriptor.level);
        Ok(match kind {
            Kind::Texture => Held::Texture(self.view(range.buffer, level, false)?, sampler()?),
            Kind::SampledTexture | Kind::ExternalTexture | Kind::StorageTexture => {
                Held::View(self.view(range.buffer, level, kind == Kind::StorageTexture)?)
            }
            _ => self.buffer(range, kind)?,
        })
    }

    fn view(&mut self, id: BufferId, level: u32, is_storage: bool) -> Result<TextureView> {
        let texture = self.memory.texture(id)?;
        let desc = texture.desc();
        let (access, end) = match is_storage {
            true => (Access::WriteTexture(level), level + 1),
            false => (Access::ReadTexture, desc.levels),
        };
        self.bindings.uses.push((id, access));
        Ok(texture.view(ViewDesc {
            dimension: desc.dimension,
            levels: level..end,
            layers: 0..desc.layers(),
            aspect: if desc.format.info().depth {
                Aspect::Depth
            } else {
                Aspect::All
            },
        })?)
    }

    fn buffer(&mut self, range: BufferRange, kind: Kind) -> Result<Held> {
        let buffer = self.memory.buffer(range.buffer)?;
        let writes = matches!(kind, Kind::StorageBuffer | Kind::StorageTexelBuffer);
        let access = if writes {
            Access::WriteBuffer
        } else {
            Access::ReadBuffer
        };
        self.bindings.uses.push((range.buffer, access));

        let mut size = range
            .size
            .unwrap_or(buffer.size().saturating_sub(range.offset));
        let mut format = None;
        match kind {
            // No block is larger than this, so the rest of the range cannot be read anyway.
            Kind::UniformBuffer => size = size.min(self.device.limits().max_uniform_binding_size),
            Kind::UniformTexelBuffer | Kind::StorageTexelBuffer => {
                let element = &self.script.buffers[range.buffer].element;
                let needs = if writes {
                    Can::STORAGE_TEXEL
                } else {
                    Can::UNIFORM_TEXEL
                };
                let twin = formats::twin(element, needs)
                    .ok_or_else(|| formats::lacking(element, format_args!("a {kind}")))?;
                size -= size % u64::from(twin.info().block_bytes);
                format = Some(twin);
            }
            _ => {}
        }
        Ok(Held::Buffer(
            buffer,
            range.offset..range.offset + size,
            format,
        ))
    }
}

/// The `BIND` that serves an entry of a layout.
fn find<'p>(pipeline: &'p Pipeline, set: u32, entry: &LayoutEntry) -> Result<&'p Descriptor> {
    let (name, binding, kind) = (&pipeline.name, entry.binding, entry.kind);
    let refuse = |what: &str| {
        let count = entry
            .count
            .map(|count| format!(" array of {count}"))
            .unwrap_or_default();
        Fault::Invalid(format!(
            "`{name}` binds {what} at DESCRIPTOR_SET {set} BINDING {binding}, where its shaders use a {kind}{count}"
        ))
    };
    let mut descriptors = pipeline.descriptors.iter();
    let descriptor = descriptors
        .find(|descriptor| (descriptor.set, descriptor.binding) == (set, binding))
        .ok_or_else(|| refuse("nothing"))?;
    let has_sampler = !descriptor.samplers.is_empty();
    let fits = match kind {
        Kind::UniformBuffer => descriptor.kind == DescriptorKind::Uniform,
        Kind::StorageBuffer | Kind::ReadOnlyStorageBuffer => {
            descriptor.kind == DescriptorKind::Storage
        }
        Kind::UniformTexelBuffer => descriptor.kind == DescriptorKind::UniformTexels,
        Kind::StorageTexelBuffer => descriptor.kind == DescriptorKind::StorageTexels,
        Kind::StorageTexture => descriptor.kind == DescriptorKind::StorageImage,
        Kind::Texture => descriptor.kind == DescriptorKind::SampledImage && has_sampler,
        Kind::SampledTexture | Kind::ExternalTexture => {
            descriptor.kind == DescriptorKind::SampledImage
        }
        Kind::Sampler => has_sampler,
    };
    if !fits {
        return Err(refuse("another kind of resource"));
    }
    if descriptor.buffers.len().max(descriptor.samplers.len()) < entry.count.unwrap_or(1) as usize {
        return Err(refuse("too few resources"));
    }
    Ok(descriptor)
}
