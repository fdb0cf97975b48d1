//! Textures and their views.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use isogfx_api::backend::ViewDesc;
use isogfx_api::{Dimension, Format, Region, Result, TextureDesc, TextureUsage};
use wgpu::{TextureUsages as Native, TextureViewDimension as Shape};

use super::require_usage;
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
    is_shared: AtomicBool,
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
        let twin = desc
            .format
            .srgb_twin()
            .filter(|_| desc.usage.contains(TextureUsage::FORMAT_VIEWS));
        let twin = twin.map(convert::texture_format).transpose()?;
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
            view_formats: twin.as_slice(),
            texture_binding_view_dimension: None,
        };
        let raw = gpu.if_supported(label, || gpu.device.create_texture(&descriptor))?;
        Ok(Self::of(gpu, raw, desc))
    }

    /// Wraps a wgpu texture that `desc` describes.
    pub fn of(gpu: &Gpu, raw: wgpu::Texture, desc: TextureDesc) -> Self {
        Self {
            flags: gpu.format_flags(raw.format()),
            raw,
            desc,
            mirrors: Memo::default(),
            is_shared: AtomicBool::new(false),
        }
    }

    /// The wgpu texture, for the rest of the program. From here on, wgpu frees it with its last user.
    pub fn share(&self) -> wgpu::Texture {
        self.is_shared.store(true, Ordering::Relaxed);
        self.raw.clone()
    }

    pub fn release(&self) {
        if !self.is_shared.load(Ordering::Relaxed) {
            self.raw.destroy();
        }
    }

    /// Refuses `purpose` if the wgpu texture lacks a usage, as only an imported one can.
    pub fn require(&self, usage: Native, purpose: &str) -> Result<()> {
        require_usage("texture", self.raw.usage(), usage, purpose)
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
    shapes: Memo<(Shape, wgpu::TextureView)>,
    /// A view of each of its layers, if it is a render target of several.
    layers: OnceLock<Box<[Memo<wgpu::TextureView>]>>,
}

impl View {
    pub fn new(texture: Arc<Texture>, desc: ViewDesc) -> Self {
        Self {
            texture,
            desc,
            shapes: Memo::default(),
            layers: OnceLock::new(),
        }
    }

    pub fn format(&self) -> Format {
        self.desc
            .format
            .aspect(self.desc.aspect)
            .unwrap_or(self.desc.format)
    }

    /// One of its layers as a render target. A volume is one as a whole.
    pub fn attachment(&self, gpu: &Gpu, layer: u32) -> Result<&wgpu::TextureView> {
        let layers = &self.desc.layers;
        match (self.desc.dimension, layers.len()) {
            (Dimension::D3, _) => self.shaped(gpu, Shape::D3),
            (_, 1) => self.shaped(gpu, Shape::D2),
            _ => {
                let views = self
                    .layers
                    .get_or_init(|| layers.clone().map(|_| Memo::default()).collect());
                let first = layers.start + layer;
                views[layer as usize].once(|| self.native(gpu, Shape::D2, first..first + 1))
            }
        }
    }

    pub fn shaped(&self, gpu: &Gpu, shape: Shape) -> Result<&wgpu::TextureView> {
        let make = || Ok((shape, self.native(gpu, shape, self.desc.layers.clone())?));
        Ok(&self
            .shapes
            .get_or_make(|(other, _)| *other == shape, make)?
            .1)
    }

    fn native(&self, gpu: &Gpu, shape: Shape, layers: Range<u32>) -> Result<wgpu::TextureView> {
        let (
            ViewDesc {
                levels,
                aspect,
                format,
                ..
            },
            raw,
        ) = (&self.desc, &self.texture.raw);
        let twin = (*format != self.texture.desc.format)
            .then(|| convert::texture_format(*format))
            .transpose()?;
        let descriptor = wgpu::TextureViewDescriptor {
            format: twin,
            // An sRGB view cannot have the storage usage of its texture.
            usage: twin
                .filter(wgpu::TextureFormat::has_srgb_suffix)
                .map(|_| raw.usage() - Native::STORAGE_BINDING),
            dimension: Some(shape),
            aspect: convert::aspect(*aspect),
            base_mip_level: levels.start,
            mip_level_count: Some(levels.len() as u32),
            base_array_layer: layers.start,
            array_layer_count: Some(layers.len() as u32),
            ..Default::default()
        };
        gpu.checked("a texture view", || Ok(raw.create_view(&descriptor)))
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
            self.texture
                .require(Native::COPY_SRC | Native::COPY_DST, "image atomics")?;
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
