//! Blank resources that suit a shader.

use isogfx::*;
use isogfx_shader::ir::{self, ImageClass, Scalar};
use isogfx_shader::{ImageUse, Reflection, ResourceKind};

/// The most bytes of a buffer. A shader that needs more gets an error.
const MAX_BUFFER_BYTES: u64 = 1 << 22;

enum Blank {
    Buffer(Buffer),
    TexelBuffer(Buffer, Format),
    Combined(TextureView, Sampler),
    View(TextureView),
    Sampler(Sampler),
}

impl Blank {
    fn resource(&self) -> Resource<'_> {
        match self {
            Self::Buffer(buffer) => Resource::buffer(buffer),
            Self::TexelBuffer(buffer, format) => Resource::texel_buffer(buffer, *format),
            Self::Combined(view, sampler) => Resource::Texture(view, sampler),
            Self::View(view) => Resource::View(view),
            Self::Sampler(sampler) => Resource::Sampler(sampler),
        }
    }
}

/// A four-component format that can be drawn to, and read as `scalar`.
pub fn format_for(scalar: Scalar) -> Format {
    match scalar {
        _ if scalar.is_float() => Format::Rgba8Unorm,
        _ if scalar.is_signed() => Format::Rgba8Sint,
        _ => Format::Rgba8Uint,
    }
}

/// One bind group for each of these layouts, which are derived from the shader.
pub fn bind_groups(
    device: &Device,
    reflection: &Reflection,
    layouts: impl Iterator<Item = Result<BindGroupLayout>>,
) -> Result<Vec<BindGroup>> {
    let group = |(layout, index): (Result<BindGroupLayout>, u32)| {
        let (layout, mut blanks) = (layout?, Vec::new());
        for entry in layout.entries() {
            let mut resources = reflection.resources.iter();
            let found = resources.find(|resource| {
                (resource.binding.group, resource.binding.binding) == (index, entry.binding)
            });
            blanks.extend(
                found
                    .map(|resource| blank(device, reflection, resource))
                    .transpose()?
                    .map(|blank| (entry, blank)),
            );
        }
        let entries = blanks.iter().map(|(entry, blank)| match entry.count {
            Some(count) => (
                entry.binding,
                Resource::Array(vec![blank.resource(); count as usize]),
            ),
            None => (entry.binding, blank.resource()),
        });
        device.create_bind_group("blank", &layout, &entries.collect::<Vec<_>>())
    };
    layouts.zip(0..).map(group).collect()
}

fn blank(
    device: &Device,
    reflection: &Reflection,
    resource: &isogfx_shader::Resource,
) -> Result<Blank> {
    let buffer =
        |size: u64, usage| device.create_buffer("blank", size.clamp(256, MAX_BUFFER_BYTES), usage);
    let sampler = |compares: bool| {
        let compare = compares.then_some(Compare::Less);
        device.create_sampler(
            "blank",
            SamplerDesc {
                compare,
                ..SamplerDesc::default()
            },
        )
    };
    Ok(match &resource.kind {
        ResourceKind::UniformBuffer { min_size } => {
            Blank::Buffer(buffer(*min_size, BufferUsage::UNIFORM)?)
        }
        ResourceKind::StorageBuffer { min_size, .. } => {
            Blank::Buffer(buffer(*min_size, BufferUsage::STORAGE)?)
        }
        ResourceKind::Sampler { comparison } => {
            let compares = |other: &isogfx_shader::Resource| matches!(&other.kind, ResourceKind::Image(image) if image.compared && image.samplers.contains(&resource.global));
            Blank::Sampler(sampler(
                *comparison || reflection.resources.iter().any(compares),
            )?)
        }
        ResourceKind::Image(image) => match (image.ty.dimension, image.ty.class) {
            (ir::Dimension::Buffer, _) => {
                let usage = BufferUsage::UNIFORM_TEXEL | BufferUsage::STORAGE_TEXEL;
                Blank::TexelBuffer(buffer(0, usage)?, image_format(image))
            }
            (_, ImageClass::Combined) => {
                Blank::Combined(view(device, image)?, sampler(image.ty.depth)?)
            }
            _ => Blank::View(view(device, image)?),
        },
    })
}

fn image_format(image: &ImageUse) -> Format {
    match image.format.and_then(Format::from_shader_name) {
        Some(format) => format,
        None if image.compared || image.ty.depth => Format::Depth32Float,
        None => format_for(image.ty.scalar),
    }
}

fn view(device: &Device, image: &ImageUse) -> Result<TextureView> {
    let (dimension, size) = match (image.ty.dimension, image.ty.arrayed) {
        (ir::Dimension::D1, false) => (Dimension::D1, [4, 1, 1]),
        (ir::Dimension::D1, true) => (Dimension::D1Array, [4, 1, 2]),
        (ir::Dimension::Cube, false) => (Dimension::Cube, [4, 4, 6]),
        (ir::Dimension::Cube, true) => (Dimension::CubeArray, [4, 4, 12]),
        (ir::Dimension::D3, _) => (Dimension::D3, [4, 4, 4]),
        (_, false) => (Dimension::D2, [4, 4, 1]),
        (_, true) => (Dimension::D2Array, [4, 4, 2]),
    };
    let (usage, samples) = match image.ty.class {
        ImageClass::Storage => (TextureUsage::STORAGE, 1),
        _ if image.ty.multisampled => (TextureUsage::SAMPLED | TextureUsage::RENDER_TARGET, 4),
        _ => (TextureUsage::SAMPLED, 1),
    };
    let desc = TextureDesc::new(dimension, size, image_format(image), usage);
    let texture = device.create_texture("blank", desc.with_samples(samples))?;
    Ok(TextureView::clone(&texture))
}
