//! One resource as shaders use it, and the wgpu bindings that stand for it.

use std::num::NonZeroU64;

use isogfx_api::backend::{BufferRange, Resource};
use isogfx_api::{Format, Result, SamplerDesc};
use isogfx_shader::ir::{Dimension, ImageClass, ImageType, Scalar};
use wgpu::{
    BindingType, BufferBindingType, SamplerBindingType, StorageTextureAccess,
    TextureFormatFeatureFlags as Flags, TextureSampleType, TextureViewDimension,
};

use crate::convert;
use crate::gpu::Gpu;
use crate::lower::{Bound, Part, Use};
use crate::resource::{Sampler, View};

/// One resource, as shaders use it. Two declarations of one binding in a shader are two needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Need {
    pub binding: u32,
    /// Its position in an array of resources.
    pub element: u32,
    pub kind: Kind,
    pub uses: Use,
    pub visibility: wgpu::ShaderStages,
    pub offset: Offset,
}

/// How a [`Need`] reaches its range of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Offset {
    /// The wgpu group holds the range.
    Fixed,
    /// The user moves it, by the dynamic offset at this position among the group's.
    Given(u32),
    /// The range's start is a dynamic offset to wgpu alone, so groups that differ only in it share
    /// one wgpu group. They then cost no memory in the driver, and a draw misses the cache less.
    Shared,
}

/// What a [`Need`] is for. A block has the size that wgpu wants bound to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Uniform {
        size: u32,
    },
    Storage {
        size: u32,
        /// The offset and the stride of its run-time array.
        array: Option<(u32, u32)>,
    },
    Image {
        ty: ImageType,
        declared: Option<Format>,
    },
    Sampler,
}

impl Need {
    /// What is most likely to be bound, unless that cannot be told from the shaders.
    pub fn likely_bound(&self, gpu: &Gpu) -> Option<Bound> {
        match self.kind {
            _ if self.uses.contains(Use::EMULATE)
                || self.minds_layers()
                || self.minds_size(gpu) =>
            {
                None
            }
            Kind::Image { ty, declared }
                if ty.class == ImageClass::Storage || ty.dimension == Dimension::Buffer =>
            {
                let format = declared?;
                Some(Bound {
                    format: Some(format),
                    lacks_alpha: self.minds_alpha(format),
                    ..Bound::default()
                })
            }
            Kind::Image { ty, .. } => Some(Bound {
                depth: ty.depth || self.uses.contains(Use::COMPARE),
                ..Bound::default()
            }),
            _ => Some(Bound::default()),
        }
    }

    /// Whether it is a storage image that is bound as its mirror in a buffer.
    pub fn is_mirrored(&self) -> bool {
        matches!(self.kind, Kind::Image { ty, .. } if ty.dimension != Dimension::Buffer)
            && self.uses.contains(Use::ATOMIC)
    }

    /// Whether it is a storage image that is bound as its mirror only where another need is.
    pub fn follows_mirror(&self) -> bool {
        matches!(self.kind, Kind::Image { ty, .. } if ty.class == ImageClass::Storage)
            && !self.is_mirrored()
            && (self.uses.contains(Use::WRITE)
                || (self.uses.contains(Use::READ) && self.is_promotable()))
    }

    /// Whether it can be bound as writable when it is only read.
    pub fn is_promotable(&self) -> bool {
        !matches!(self.kind, Kind::Uniform { .. })
            && !self.visibility.contains(wgpu::ShaderStages::VERTEX)
    }

    /// The bytes of a range that are bound.
    pub fn binding_size(&self, range: &BufferRange) -> u64 {
        match self.kind {
            Kind::Uniform { size } => range.size.min(size.into()).next_multiple_of(16),
            _ => range.size.next_multiple_of(4),
        }
    }

    /// Whether the end of a range cuts an element of the block's run-time array short.
    fn cuts_element(&self, range: &BufferRange) -> bool {
        matches!(self.kind, Kind::Storage { array: Some((start, stride)), .. }
        if !range.size.saturating_sub(start.into()).is_multiple_of(stride.into()))
    }

    /// Whether the shader must be told the size of its range.
    fn minds_size(&self, gpu: &Gpu) -> bool {
        matches!(
            (self.kind, self.offset),
            (Kind::Storage { .. }, Offset::Given(_))
        ) && !gpu.target.sizes_dynamic_storage
    }

    fn minds_layers(&self) -> bool {
        matches!(self.kind, Kind::Image { ty, .. } if ty.class == ImageClass::Storage && (ty.arrayed || ty.dimension == Dimension::Cube))
    }

    fn minds_alpha(&self, format: Format) -> bool {
        let is_texture =
            matches!(self.kind, Kind::Image { ty, .. } if ty.dimension != Dimension::Buffer);
        is_texture && self.uses.contains(Use::READ) && format.info().channels.len() < 4
    }

    /// `conflicting` tells that the resource is a buffer which this need reads and another writes,
    /// or an image that another mirrors.
    pub fn bound(&self, gpu: &Gpu, resource: &Resource, conflicting: bool) -> Bound {
        let buffer = |range: &BufferRange| {
            let bound_size = self.binding_size(range);
            Bound {
                short: match self.kind {
                    Kind::Uniform { size } => {
                        (bound_size < size.into()).then_some(range.size as u32)
                    }
                    Kind::Storage { size, .. } => {
                        (bound_size < size.into() || self.cuts_element(range)).then_some(0)
                    }
                    _ => None,
                },
                padding: match self.kind {
                    Kind::Uniform { .. } => 0,
                    _ => (bound_size - range.size) as u8,
                },
                size: self.minds_size(gpu).then_some(range.size as u32),
                promoted: conflicting && self.is_promotable(),
                ..Bound::default()
            }
        };
        match resource {
            Resource::Nothing => unreachable!("only `soft` is given it"),
            Resource::Buffer(range) => buffer(range),
            Resource::TexelBuffer(range, format) => Bound {
                format: Some(*format),
                ..buffer(range)
            },
            Resource::Combined { view, sampler } => {
                self.bound_texture(view.get(), Some(sampler.get::<Sampler>().desc))
            }
            Resource::View(view) => Bound {
                promoted: conflicting,
                ..self.bound_texture(view.get(), None)
            },
            Resource::Sampler(sampler) => {
                let desc = sampler.get::<Sampler>().desc;
                Bound {
                    // Where some formats cannot be filtered, only such a sampler may go with them.
                    unfilterable: !desc.is_filtering()
                        && !gpu.features.contains(wgpu::Features::FLOAT32_FILTERABLE),
                    sampler: self.uses.contains(Use::EMULATE).then_some(desc),
                    ..Bound::default()
                }
            }
        }
    }

    fn bound_texture(&self, view: &View, sampler: Option<SamplerDesc>) -> Bound {
        let format = view.format();
        let depth = format.info().depth;
        let filtered = self.uses.contains(Use::FILTER);
        let storage =
            matches!(self.kind, Kind::Image { ty, .. } if ty.class == ImageClass::Storage);
        let unfilterable = filtered && !depth && !view.texture.flags.contains(Flags::FILTERABLE);
        let emulated = self.uses.contains(Use::EMULATE)
            || sampler.is_some_and(|sampler| {
                (depth && self.uses.contains(Use::LEVEL))
                    || (unfilterable && sampler.is_filtering())
            });
        Bound {
            format: (storage || emulated).then_some(format),
            depth,
            unfilterable,
            lacks_alpha: self.minds_alpha(format),
            layers: self.minds_layers().then(|| view.desc.layers.len() as u32),
            sampler: sampler.filter(|_| emulated),
            ..Bound::default()
        }
    }

    /// The wgpu bindings that stand for the resource.
    pub fn parts(&self, gpu: &Gpu, bound: &Bound) -> Result<Vec<(Part, BindingType)>> {
        let buffer = |ty| {
            let has_dynamic_offset = self.offset != Offset::Fixed;
            // With no size here, wgpu compares sizes at every draw.
            let min_binding_size = match self.kind {
                Kind::Uniform { size } if bound.short.is_none() => {
                    NonZeroU64::new(size.next_multiple_of(16).into())
                }
                _ => None,
            };
            vec![(
                Part::Main,
                BindingType::Buffer {
                    ty,
                    has_dynamic_offset,
                    min_binding_size,
                },
            )]
        };
        let storage = BufferBindingType::Storage {
            read_only: !self.uses.contains(Use::WRITE) && !bound.promoted,
        };
        Ok(match self.kind {
            Kind::Uniform { .. } => buffer(BufferBindingType::Uniform),
            Kind::Storage { .. } => buffer(storage),
            Kind::Sampler => self.samplers(bound).collect(),
            Kind::Image { ty, .. }
                if ty.dimension == Dimension::Buffer || self.is_mirrored() || bound.promoted =>
            {
                buffer(storage)
            }
            Kind::Image { ty, .. } => match bound.format {
                Some(format) if ty.class == ImageClass::Storage => {
                    vec![(Part::Main, self.storage_texture(gpu, ty, format)?)]
                }
                _ => self.texture(ty, bound),
            },
        })
    }

    fn samplers(&self, bound: &Bound) -> impl Iterator<Item = (Part, BindingType)> {
        let plain = if bound.unfilterable {
            SamplerBindingType::NonFiltering
        } else {
            SamplerBindingType::Filtering
        };
        let ways = [
            (Use::FILTER, Part::Sampler, plain),
            (
                Use::COMPARE,
                Part::ComparisonSampler,
                SamplerBindingType::Comparison,
            ),
            (
                Use::GATHER_INTEGERS,
                Part::NearestSampler,
                SamplerBindingType::NonFiltering,
            ),
        ];
        ways.into_iter()
            .filter(|&(way, ..)| self.uses.contains(way))
            .map(|(_, part, ty)| (part, BindingType::Sampler(ty)))
    }

    fn texture(&self, ty: ImageType, bound: &Bound) -> Vec<(Part, BindingType)> {
        let sample_type = match ty.scalar {
            Scalar::I32 => TextureSampleType::Sint,
            Scalar::U32 => TextureSampleType::Uint,
            _ if bound.depth => TextureSampleType::Depth,
            _ => TextureSampleType::Float {
                filterable: self.uses.contains(Use::FILTER) && !bound.unfilterable,
            },
        };
        let texture = |view_dimension| BindingType::Texture {
            sample_type,
            view_dimension,
            multisampled: ty.multisampled,
        };
        let mut parts = vec![(Part::Main, texture(view_dimension(ty)))];
        if ty.dimension == Dimension::Cube && bound.format.is_some() {
            parts.push((Part::Faces, texture(TextureViewDimension::D2Array)));
        }
        if ty.class == ImageClass::Combined {
            parts.extend(self.samplers(bound));
        }
        parts
    }

    fn storage_texture(&self, gpu: &Gpu, ty: ImageType, format: Format) -> Result<BindingType> {
        let format = convert::texture_format(format)?;
        let (read, written) = (
            self.uses.contains(Use::READ),
            self.uses.contains(Use::WRITE),
        );
        // wgpu refuses one texture under two kinds of access at once, so all get the widest.
        let widest = gpu.format_flags(format).contains(Flags::STORAGE_READ_WRITE)
            && (written || !self.visibility.contains(wgpu::ShaderStages::VERTEX));
        let access = match (read, written) {
            _ if widest => StorageTextureAccess::ReadWrite,
            (true, true) => StorageTextureAccess::ReadWrite,
            (_, true) => StorageTextureAccess::WriteOnly,
            (_, false) => StorageTextureAccess::ReadOnly,
        };
        let view_dimension = match ty.dimension {
            Dimension::Cube => TextureViewDimension::D2Array,
            _ => view_dimension(ty),
        };
        Ok(BindingType::StorageTexture {
            access,
            format,
            view_dimension,
        })
    }
}

/// wgpu's 1D textures have no levels, layers or depth, so a row is a rectangle of height 1.
fn view_dimension(ty: ImageType) -> TextureViewDimension {
    match (ty.dimension, ty.arrayed) {
        (Dimension::D3, _) => TextureViewDimension::D3,
        (Dimension::Cube, false) => TextureViewDimension::Cube,
        (Dimension::Cube, true) => TextureViewDimension::CubeArray,
        (_, false) => TextureViewDimension::D2,
        (_, true) => TextureViewDimension::D2Array,
    }
}
