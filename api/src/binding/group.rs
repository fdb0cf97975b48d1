//! Bind groups.

use std::sync::Arc;

use super::external;
use crate::{
    Aspect, BUFFER_OFFSET_ALIGNMENT, BindGroupLayout, BindingKind as Kind, BufferSlice,
    BufferUsage, Device, Dimension, EntryProblem, Error, Format, FormatCapabilities as Can,
    LayoutEntry, ObjectName, Resource, Result, Rule, Sampler, Texture, TextureUsage, TextureView,
    ViewDesc,
    backend::{self, GroupEntry, Handle, ObjectId},
    error::check_limit,
    object::{Core, object},
    queue::Contents,
    tracking::{Bound, Shape, Signature, TextureUse},
};

/// Resources for the bindings of a layout. It never changes, though their contents may.
#[derive(Clone)]
pub struct BindGroup(pub(crate) Arc<Inner>);
object!(BindGroup, 0.core);

/// What each draw reads of a group, in as few cache lines as can be.
#[repr(C)]
pub(crate) struct Inner {
    pub signature: Arc<Signature>,
    core: Core,
    textures: Box<[Texture]>,
}

/// What the bindings of a group hold.
#[derive(Default)]
struct Parts {
    ids: Vec<ObjectId>,
    textures: Vec<Texture>,
}

impl Device {
    /// Makes a bind group from one `(binding, resource)` for each binding of `layout`, in any order.
    pub fn create_bind_group(
        &self,
        label: &str,
        layout: &BindGroupLayout,
        entries: &[(u32, Resource<'_>)],
    ) -> Result<BindGroup> {
        layout.core().check(self)?;
        let name = ObjectName::new("bind group", label);
        let mut resources = vec![None; layout.entries.len()];
        for (binding, resource) in entries {
            let position = layout
                .entries
                .binary_search_by_key(binding, |entry| entry.binding);
            let position = position.map_err(|_| name.entry_error(*binding, EntryProblem::Extra))?;
            if resources[position].replace(resource).is_some() {
                return Err(name.entry_error(*binding, EntryProblem::Repeated));
            }
        }
        let mut parts = Parts::default();
        let mut signature = Signature::default();
        let mut shape = Shape {
            entries: layout.entries.clone(),
            bound: Vec::new(),
        };
        let mut raw = Vec::new();
        for (&entry, resource) in layout.entries.iter().zip(resources) {
            let resource =
                resource.ok_or_else(|| name.entry_error(entry.binding, EntryProblem::Missing))?;
            Binding {
                device: self,
                group: &name,
                entry,
                parts: &mut parts,
                shape: &mut shape,
                signature: &mut signature,
            }
            .add(resource, &mut raw)?;
        }
        raw.sort_by_key(|entry| entry.layout.binding);
        let handle = self.call(|backend| backend.create_bind_group(label, &raw))?;
        signature.shape = self.0.shapes.share(shape);
        let signature = self.0.signatures.share(signature);
        let contents = Contents {
            parts: parts.ids,
            ..Contents::of(handle)
        };
        Ok(BindGroup(Arc::new(Inner {
            signature,
            core: Core::with_contents(self, name, contents),
            textures: parts.textures.into(),
        })))
    }
}

impl BindGroup {
    /// The textures that it holds, each once, in the order of their bindings.
    pub fn textures(&self) -> &[Texture] {
        &self.0.textures
    }

    /// The entries of the layout that it was made with.
    pub fn layout_entries(&self) -> &[LayoutEntry] {
        &self.0.signature.shape.entries
    }

    /// Checks that it can be set on `device` with these dynamic offsets.
    #[inline(always)]
    pub(crate) fn check(&self, device: &Device, offsets: &[u32]) -> Result<()> {
        self.core().check(device)?;
        if self.0.signature.takes(offsets) {
            return Ok(());
        }
        self.0.signature.explain(self.name(), offsets)
    }
}

/// One binding of a group that is being made.
struct Binding<'a> {
    device: &'a Device,
    group: &'a ObjectName,
    entry: LayoutEntry,
    parts: &'a mut Parts,
    shape: &'a mut Shape,
    signature: &'a mut Signature,
}

impl std::fmt::Display for Binding<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "binding {} of {}", self.entry.binding, self.group)
    }
}

impl Binding<'_> {
    fn add(mut self, resource: &Resource<'_>, raw: &mut Vec<GroupEntry>) -> Result<()> {
        if self.entry.kind == Kind::ExternalTexture {
            return self.external(resource, raw);
        }
        let elements = match (self.entry.count, resource) {
            (None, _) => std::slice::from_ref(resource),
            (Some(count), Resource::Array(elements)) if elements.len() == count as usize => {
                elements
            }
            (Some(count), _) => {
                return Err(self.invalid(
                    Rule::ArrayLength,
                    format!("takes an array of exactly {count}"),
                ));
            }
        };
        let resources = elements
            .iter()
            .map(|element| self.element(element))
            .collect::<Result<_>>()?;
        raw.push(GroupEntry {
            layout: self.entry,
            resources,
        });
        Ok(())
    }

    fn element(&mut self, resource: &Resource<'_>) -> Result<backend::Resource> {
        use backend::Resource as Raw;
        let mut bound = Bound::default();
        let raw = match (self.entry.kind, resource) {
            (Kind::UniformBuffer, Resource::Buffer(slice)) => {
                Raw::Buffer(self.buffer(slice, BufferUsage::UNIFORM, &mut bound)?)
            }
            (Kind::StorageBuffer | Kind::ReadOnlyStorageBuffer, Resource::Buffer(slice)) => {
                Raw::Buffer(self.buffer(slice, BufferUsage::STORAGE, &mut bound)?)
            }
            (
                Kind::UniformTexelBuffer | Kind::StorageTexelBuffer,
                Resource::TexelBuffer(slice, format),
            ) => self.texel_buffer(slice, *format, &mut bound)?,
            (Kind::Texture, Resource::Texture(view, sampler)) => Raw::Combined {
                view: self.view(view, TextureUsage::SAMPLED, &mut bound)?,
                sampler: self.sampler(sampler, &mut bound)?,
            },
            (Kind::SampledTexture, Resource::View(view)) => {
                Raw::View(self.view(view, TextureUsage::SAMPLED, &mut bound)?)
            }
            (Kind::StorageTexture, Resource::View(view)) => {
                Raw::View(self.view(view, TextureUsage::STORAGE, &mut bound)?)
            }
            (Kind::Sampler, Resource::Sampler(sampler)) => {
                Raw::Sampler(self.sampler(sampler, &mut bound)?)
            }
            _ => return Err(self.wrong_kind(resource)),
        };
        self.shape.bound.push(bound);
        Ok(raw)
    }

    fn buffer(
        &mut self,
        slice: &BufferSlice<'_>,
        usage: BufferUsage,
        bound: &mut Bound,
    ) -> Result<backend::BufferRange> {
        slice.check(self.device, usage, &self)?;
        let (buffer, size) = (slice.buffer, slice.size());
        buffer.name().check_aligned(
            format_args!("the offset of {self}"),
            slice.start,
            BUFFER_OFFSET_ALIGNMENT,
        )?;
        if size == 0 {
            return Err(self.invalid(
                Rule::EmptyRange,
                "has an empty range; bind 1 byte or more".into(),
            ));
        }
        if usage == BufferUsage::UNIFORM {
            check_limit!(
                self.device,
                max_uniform_binding_size,
                size,
                "the size of {self}"
            );
        } else {
            check_limit!(
                self.device,
                max_storage_binding_size,
                size,
                "the size of {self}"
            );
        }
        if self.entry.dynamic_offset {
            self.signature
                .dynamic
                .push((buffer.name().clone(), buffer.size() - slice.start - size));
        }
        self.parts.ids.push(buffer.core().id());
        bound.size = size;
        Ok(slice.range())
    }

    fn texel_buffer(
        &mut self,
        slice: &BufferSlice<'_>,
        format: Format,
        bound: &mut Bound,
    ) -> Result<backend::Resource> {
        let (usage, capability) = match self.entry.kind {
            Kind::UniformTexelBuffer => (BufferUsage::UNIFORM_TEXEL, Can::UNIFORM_TEXEL),
            _ => (BufferUsage::STORAGE_TEXEL, Can::STORAGE_TEXEL),
        };
        let range = self.buffer(slice, usage, bound)?;
        format.require(capability, &self)?;
        let texel = format.info().block_bytes.into();
        slice
            .buffer
            .name()
            .check_aligned(format_args!("the size of {self}"), range.size, texel)?;
        bound.format = Some(format);
        Ok(backend::Resource::TexelBuffer(range, format))
    }

    fn view(
        &mut self,
        view: &TextureView,
        usage: TextureUsage,
        bound: &mut Bound,
    ) -> Result<Handle> {
        view.check(self.device, usage, &self)?;
        let texture = view.texture();
        if view.format().info().depth && view.format().info().stencil {
            let depth = texture.view(ViewDesc {
                aspect: Aspect::Depth,
                ..view.desc.clone()
            })?;
            return self.view(&depth, usage, bound);
        }
        let storage = usage == TextureUsage::STORAGE;
        if storage {
            view.format().require(Can::STORAGE, &self)?;
        }
        if storage && view.desc.levels.len() > 1 {
            return Err(self.invalid(
                Rule::StorageLevels,
                format!(
                    "is a storage texture; bind a view of one level of {}",
                    view.name()
                ),
            ));
        }
        self.parts.ids.push(texture.core().id());
        self.signature.texture_uses.push(TextureUse {
            name: view.name().clone(),
            part: view.subresources(),
            storage,
        });
        if !self.parts.textures.contains(&texture) {
            self.parts.textures.push(texture);
        }
        bound.format = Some(view.format());
        bound.dimension = Some(view.desc.dimension);
        bound.multisampled = view.samples() > 1;
        Ok(view.handle.clone())
    }

    fn sampler(&mut self, sampler: &Sampler, bound: &mut Bound) -> Result<Handle> {
        sampler.core().check(self.device)?;
        self.parts.ids.push(sampler.core().id());
        bound.compares = sampler.desc().compare.is_some();
        Ok(sampler.handle.clone())
    }

    fn external(&mut self, resource: &Resource<'_>, raw: &mut Vec<GroupEntry>) -> Result<()> {
        const RGBA: &[Format] = &[
            Format::Rgba8Unorm,
            Format::Rgba8UnormSrgb,
            Format::Bgra8Unorm,
            Format::Bgra8UnormSrgb,
            Format::Rgba16Float,
        ];
        let (planes, color_space) = match *resource {
            Resource::View(rgba) => {
                let plane = self.plane(rgba, RGBA)?;
                ([plane.clone(), plane], None)
            }
            Resource::Nv12 {
                luma,
                chroma,
                color_space,
            } => {
                let planes = [
                    self.plane(luma, &[Format::R8Unorm])?,
                    self.plane(chroma, &[Format::Rg8Unorm])?,
                ];
                (planes, Some(color_space))
            }
            _ => return Err(self.wrong_kind(resource)),
        };
        self.shape.bound.push(Bound::default());
        raw.extend(external::entries(
            self.device,
            self.entry,
            planes,
            color_space,
        )?);
        Ok(())
    }

    fn plane(&mut self, view: &TextureView, formats: &[Format]) -> Result<Handle> {
        let handle = self.view(view, TextureUsage::SAMPLED, &mut Bound::default())?;
        if view.desc.dimension != Dimension::D2
            || view.samples() > 1
            || !formats.contains(&view.format())
        {
            let formats: Vec<_> = formats.iter().map(Format::to_string).collect();
            let (name, formats) = (view.name(), formats.join(" or "));
            return Err(self.invalid(
                Rule::ExternalPlane,
                format!("needs {name} to be a 2D plane of {formats}, with one sample"),
            ));
        }
        Ok(handle)
    }

    fn wrong_kind(&self, resource: &Resource<'_>) -> Error {
        let problem = EntryProblem::WrongKind {
            expected: self.entry.kind,
            found: resource.describe(),
        };
        self.group.entry_error(self.entry.binding, problem)
    }

    fn invalid(&self, rule: Rule, problem: String) -> Error {
        self.group
            .entry_error(self.entry.binding, EntryProblem::Invalid(rule, problem))
    }
}
