//! Textures and their views.

use std::sync::Arc;

use isogfx_api::backend::ViewDesc;
use isogfx_api::{Dimension, Format, Region, Result, TextureDesc, TextureUsage};
use wgpu::TextureUsages as Native;

use crate::convert;
use crate::gpu::Gpu;
use crate::lower::MIRROR_HEADER_BYTES;
use crate::memo::Memo;

pub struct Texture {
    pub raw: wgpu::Texture,
    pub desc: TextureDesc,
    /// What the adapter can do with its format.
    pub flags: wgpu::TextureFormatFeatureFlags,
    /// Views of the same texels share a mirror.
    mirrors: Memo<(Region, wgpu::Buffer)>,
}

impl Texture {
    pub fn new(gpu: &Gpu, label: &str, desc: TextureDesc) -> Result<Self> {
        let mut usage = Native::COPY_SRC | Native::COPY_DST;
        usage.set(
            Native::TEXTURE_BINDING,
            desc.usage.contains(TextureUsage::SAMPLED),
        );
        usage.set(
            Native::STORAGE_BINDING,
            desc.usage.contains(TextureUsage::STORAGE),
        );
        usage.set(
            Native::RENDER_ATTACHMENT,
            desc.usage.contains(TextureUsage::RENDER_TARGET) || desc.samples > 1,
        );
        let descriptor = wgpu::TextureDescriptor {
            label: Some(label),
            size: convert::extent(desc.size),
            mip_level_count: desc.levels,
            sample_count: desc.samples,
            dimension: match desc.dimension {
                Dimension::D3 => wgpu::TextureDimension::D3,
                _ => wgpu::TextureDimension::D2,
            },
            format: convert::texture_format(desc.format)?,
            usage,
            view_formats: &[],
            texture_binding_view_dimension: None,
        };
        let raw = gpu.if_supported(label, || gpu.device.create_texture(&descriptor))?;
        Ok(Self {
            raw,
            desc,
            flags: gpu.format_flags(descriptor.format),
            mirrors: Memo::default(),
        })
    }

    /// The format of the texels that a copy of `region` moves.
    pub fn format_of(&self, region: &Region) -> Format {
        self.desc
            .format
            .aspect(region.aspect)
            .unwrap_or(self.desc.format)
    }

    /// The corner of a region, and its size in whole blocks, as wgpu's copies take them.
    pub fn locate(&self, region: &Region) -> (wgpu::TexelCopyTextureInfo<'_>, wgpu::Extent3d) {
        let [x, y, z] = region.origin;
        let corner = wgpu::TexelCopyTextureInfo {
            texture: &self.raw,
            mip_level: region.level,
            origin: wgpu::Origin3d { x, y, z },
            aspect: convert::aspect(region.aspect),
        };
        (
            corner,
            convert::extent(region.size).physical_size(self.raw.format()),
        )
    }
}

pub struct View {
    pub texture: Arc<Texture>,
    pub desc: ViewDesc,
    /// A cube may also be bound as an array of its faces.
    shapes: Memo<(wgpu::TextureViewDimension, wgpu::TextureView)>,
}

impl View {
    pub fn new(texture: Arc<Texture>, desc: ViewDesc) -> Self {
        Self {
            texture,
            desc,
            shapes: Memo::default(),
        }
    }

    pub fn format(&self) -> Format {
        self.texture.format_of(&self.region())
    }

    /// The view as a render target.
    pub fn attachment(&self, gpu: &Gpu) -> Result<&wgpu::TextureView> {
        let volume = self.desc.dimension == Dimension::D3;
        self.shaped(
            gpu,
            if volume {
                wgpu::TextureViewDimension::D3
            } else {
                wgpu::TextureViewDimension::D2
            },
        )
    }

    pub fn shaped(
        &self,
        gpu: &Gpu,
        dimension: wgpu::TextureViewDimension,
    ) -> Result<&wgpu::TextureView> {
        let make = || {
            let ViewDesc {
                levels,
                layers,
                aspect,
                ..
            } = &self.desc;
            let descriptor = wgpu::TextureViewDescriptor {
                dimension: Some(dimension),
                aspect: convert::aspect(*aspect),
                base_mip_level: levels.start,
                mip_level_count: Some(levels.end - levels.start),
                base_array_layer: layers.start,
                array_layer_count: Some(layers.end - layers.start),
                ..Default::default()
            };
            gpu.checked("a texture view", || {
                Ok((dimension, self.texture.raw.create_view(&descriptor)))
            })
        };
        Ok(&self
            .shapes
            .get_or_make(|(other, _)| *other == dimension, make)?
            .1)
    }

    /// All of the view's first level.
    pub fn region(&self) -> Region {
        let mut region = Region {
            aspect: self.desc.aspect,
            ..self.texture.desc.level_region(self.desc.levels.start)
        };
        if self.desc.dimension != Dimension::D3 {
            (region.origin[2], region.size[2]) = (
                self.desc.layers.start,
                self.desc.layers.end - self.desc.layers.start,
            );
        }
        region
    }

    /// Whether the first levels of two views have a texel in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.desc, &other.desc);
        Arc::ptr_eq(&self.texture, &other.texture)
            && ours.levels.start == theirs.levels.start
            && ours.layers.start < theirs.layers.end
            && theirs.layers.start < ours.layers.end
    }

    /// The buffer that a shader with atomics on the view sees in its place, and where the texels lie.
    pub fn mirror(&self, gpu: &Gpu) -> Result<wgpu::TexelCopyBufferInfo<'_>> {
        let region = self.region();
        let [width, height, layers] = region.size;
        let pitch = (self.format().row_bytes(width) as u32)
            .next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let make = || {
            let size = u64::from(MIRROR_HEADER_BYTES)
                + u64::from(pitch) * u64::from(height) * u64::from(layers);
            let usage = wgpu::BufferUsages::STORAGE
                | wgpu::BufferUsages::COPY_SRC
                | wgpu::BufferUsages::COPY_DST;
            let buffer = gpu.buffer("the copy of an image that atomics update", size, usage)?;
            gpu.queue.write_buffer(
                &buffer,
                0,
                bytemuck::bytes_of(&[width, height, layers, pitch / 4]),
            );
            Ok((region, buffer))
        };
        let mirrors = &self.texture.mirrors;
        let (_, buffer) = mirrors.get_or_make(|(other, _)| *other == region, make)?;
        let offset = MIRROR_HEADER_BYTES.into();
        let layout = wgpu::TexelCopyBufferLayout {
            offset,
            bytes_per_row: Some(pitch),
            rows_per_image: Some(height),
        };
        Ok(wgpu::TexelCopyBufferInfo { buffer, layout })
    }
}
