//! Where the bytes of a script's buffers are.
//!
//! A script's buffer may serve as a buffer in one command and as a texture in the next. It has up
//! to three copies, and bytes move only when a stale one is needed.

use isogfx_api::{
    Aspect, Buffer, BufferUsage, Device, Format, FormatCapabilities as Can, Texture, TextureDesc,
    TextureUsage,
};
use isogfx_compare::{Element, Number};

use super::{Fault, Result, depth_upload::draw_depths, formats};
use crate::script::{self, BufferId, DescriptorKind, Initial, Script};

const MAX_DEPTH24: i128 = (1 << 24) - 1;

/// How a command uses a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    ReadBuffer,
    WriteBuffer,
    ReadTexture,
    /// Writes this mip level.
    WriteTexture(u32),
}

/// Which copies of one buffer are current. While none is, it holds its initial contents.
struct Copies {
    host: Vec<u8>,
    buffer: Option<Buffer>,
    texture: Option<Texture>,
    texture_usage: TextureUsage,
    host_is_current: bool,
    buffer_is_current: bool,
    texture_is_current: bool,
    /// The mip level that holds bytes which no other copy has.
    written_level: Option<u32>,
}

impl Copies {
    fn is_untouched(&self) -> bool {
        !(self.host_is_current || self.buffer_is_current || self.texture_is_current)
            && self.written_level.is_none()
    }
}

pub(super) struct Memory<'a> {
    device: &'a Device,
    declared: &'a [script::Buffer],
    copies: Vec<Copies>,
}

impl<'a> Memory<'a> {
    pub fn new(device: &'a Device, script: &'a Script) -> Self {
        let copies = texture_usages(script)
            .into_iter()
            .map(|texture_usage| Copies {
                host: Vec::new(),
                buffer: None,
                texture: None,
                texture_usage,
                host_is_current: false,
                buffer_is_current: false,
                texture_is_current: false,
                written_level: None,
            });
        Self {
            device,
            declared: &script.buffers,
            copies: copies.collect(),
        }
    }

    /// The device buffer, whatever it holds.
    pub fn buffer(&mut self, id: BufferId) -> Result<Buffer> {
        let (declared, copies) = (&self.declared[id], &mut self.copies[id]);
        if let Some(buffer) = &copies.buffer {
            return Ok(buffer.clone());
        }
        let usage = BufferUsage::all() - BufferUsage::INDIRECT;
        let buffer = self
            .device
            .create_buffer(&declared.name, declared.size() as u64, usage)?;
        Ok(copies.buffer.insert(buffer).clone())
    }

    /// The texture, whatever it holds.
    pub fn texture(&mut self, id: BufferId) -> Result<Texture> {
        let (declared, copies) = (&self.declared[id], &mut self.copies[id]);
        if let Some(texture) = &copies.texture {
            return Ok(texture.clone());
        }
        let desc = texture_desc(declared, copies.texture_usage)?;
        Ok(copies
            .texture
            .insert(self.device.create_texture(&declared.name, desc)?)
            .clone())
    }

    /// Brings the copies that a command uses up to date, and marks those that it makes stale.
    pub fn prepare(&mut self, uses: &[(BufferId, Access)]) -> Result<()> {
        for &(id, access) in uses {
            match access {
                Access::ReadBuffer | Access::WriteBuffer => self.refresh_buffer(id)?,
                Access::ReadTexture | Access::WriteTexture(_) => self.refresh_texture(id)?,
            }
        }
        for &(id, access) in uses {
            let has_levels = self.declared[id].mip_levels > 1;
            if has_levels && matches!(access, Access::WriteTexture(_)) {
                // A small level replaces only the first of the bytes.
                self.refresh_host(id)?;
            }
            let copies = &mut self.copies[id];
            match access {
                Access::ReadBuffer | Access::ReadTexture => continue,
                Access::WriteBuffer => copies.texture_is_current = false,
                Access::WriteTexture(level) => {
                    copies.written_level = Some(level);
                    copies.buffer_is_current = false;
                    // As in Amber, every level shows the start of the same bytes.
                    copies.texture_is_current = !has_levels;
                }
            }
            copies.host_is_current = false;
        }
        Ok(())
    }

    /// The current bytes of each of these buffers.
    pub fn bytes<const N: usize>(&mut self, ids: [BufferId; N]) -> Result<[&[u8]; N]> {
        ids.iter().try_for_each(|&id| self.refresh_host(id))?;
        Ok(ids.map(|id| &*self.copies[id].host))
    }

    /// The final bytes of a buffer, or `None` for a texture that cannot be read.
    pub fn take(&mut self, id: BufferId) -> Result<Option<Vec<u8>>> {
        if self.copies[id]
            .texture
            .as_ref()
            .is_some_and(|texture| !has_bytes(texture.desc()))
        {
            return Ok(None);
        }
        self.refresh_host(id)?;
        Ok(Some(std::mem::take(&mut self.copies[id].host)))
    }

    pub fn copy(&mut self, from: BufferId, to: BufferId) -> Result<()> {
        let mut bytes = self.bytes([from])?[0].to_vec();
        bytes.resize(self.declared[to].size(), 0);
        let copies = &mut self.copies[to];
        (copies.host, copies.host_is_current, copies.written_level) = (bytes, true, None);
        (copies.buffer_is_current, copies.texture_is_current) = (false, false);
        Ok(())
    }

    /// Whether a new device object, which is all zeros, already has the right contents.
    fn is_still_zero(&self, id: BufferId) -> bool {
        self.copies[id].is_untouched() && self.declared[id].initial == Initial::Zero
    }

    fn refresh_host(&mut self, id: BufferId) -> Result<()> {
        let (declared, copies) = (&self.declared[id], &mut self.copies[id]);
        if copies.host_is_current {
            return Ok(());
        }
        match (&copies.texture, copies.written_level, &copies.buffer) {
            (Some(texture), Some(level), _) => {
                download(declared, texture, level, &mut copies.host)?
            }
            (_, _, Some(buffer)) if copies.buffer_is_current => copies.host = buffer.read(..)?,
            _ => copies.host = declared.initial_bytes(),
        }
        (copies.host_is_current, copies.written_level) = (true, None);
        Ok(())
    }

    fn refresh_buffer(&mut self, id: BufferId) -> Result<()> {
        let buffer = self.buffer(id)?;
        if !self.copies[id].buffer_is_current && !self.is_still_zero(id) {
            buffer.write(0, self.bytes([id])?[0])?;
        }
        self.copies[id].buffer_is_current = true;
        Ok(())
    }

    fn refresh_texture(&mut self, id: BufferId) -> Result<()> {
        let (declared, texture) = (&self.declared[id], self.texture(id)?);
        // Widened zeros may have an alpha of 1.
        let starts_right = self.is_still_zero(id)
            && texture.desc().format.info().block_bytes as usize <= declared.element.size + 1;
        // Amber gives a multisampled image no initial contents either.
        if !self.copies[id].texture_is_current && !starts_right && declared.samples == 1 {
            upload(declared, &texture, self.bytes([id])?[0])?;
        }
        self.copies[id].texture_is_current = true;
        Ok(())
    }
}

/// All that the script's pipelines do with each buffer as a texture.
fn texture_usages(script: &Script) -> Vec<TextureUsage> {
    let mut usages = vec![TextureUsage::empty(); script.buffers.len()];
    for pipeline in &script.pipelines {
        for (id, _) in pipeline.targets() {
            usages[id] |= TextureUsage::RENDER_TARGET;
        }
        for descriptor in &pipeline.descriptors {
            let usage = match descriptor.kind {
                DescriptorKind::SampledImage => TextureUsage::SAMPLED,
                DescriptorKind::StorageImage => TextureUsage::STORAGE,
                _ => continue,
            };
            descriptor
                .buffers
                .iter()
                .for_each(|range| usages[range.buffer] |= usage);
        }
    }
    usages
}

fn texture_desc(declared: &script::Buffer, usage: TextureUsage) -> Result<TextureDesc> {
    let name = &declared.name;
    let shape = declared.image.ok_or_else(|| {
        Fault::Invalid(format!(
            "`{name}` is bound as an image, but has no width and height"
        ))
    })?;
    if !matches!(declared.samples, 1 | 4) {
        return Err(Fault::Lacks(format!(
            "images of {} samples",
            declared.samples
        )));
    }
    let mut needs = Can::TEXTURE;
    needs.set(Can::RENDER, usage.contains(TextureUsage::RENDER_TARGET));
    needs.set(Can::STORAGE, usage.contains(TextureUsage::STORAGE));
    needs.set(Can::MULTISAMPLE, declared.samples > 1);
    let element = &declared.element;
    let format = formats::reordered(element, needs)
        .or_else(|| formats::widened(element).filter(|_| needs == Can::TEXTURE))
        .ok_or_else(|| formats::lacking(element, format_args!("the image `{name}`")))?;
    let mut desc = TextureDesc::new(shape.dimension, shape.size, format, usage)
        .with_levels(declared.mip_levels)
        .with_samples(declared.samples);
    desc.usage.set(TextureUsage::COPY_SRC, has_bytes(&desc));
    if is_drawn(format) || desc.samples > 1 {
        desc.usage |= TextureUsage::RENDER_TARGET;
    }
    Ok(desc)
}

/// Whether the texels are depths that only a pass can write.
fn is_drawn(format: Format) -> bool {
    format.info().depth && format != Format::Depth16Unorm
}

/// Whether the texels can be read as bytes.
fn has_bytes(desc: &TextureDesc) -> bool {
    desc.samples == 1
        && !matches!(
            desc.format,
            Format::Depth24Plus | Format::Depth24PlusStencil8
        )
}

fn upload(declared: &script::Buffer, texture: &Texture, bytes: &[u8]) -> Result<()> {
    let (element, desc) = (&declared.element, texture.desc());
    for level in 0..desc.levels {
        let [width, height, depth] = desc.level_size(level);
        let blocks = |side: u32| side.div_ceil(desc.format.info().block_side) as usize;
        let count = blocks(width) * blocks(height) * depth as usize;
        let texels = &bytes[..count * element.size];
        if is_drawn(desc.format) {
            let depths = texels.chunks_exact(element.size).map(|texel| {
                match element.values[0].load(texel) {
                    Number::Float(depth) => depth as f32,
                    Number::Integer(word) => (word & MAX_DEPTH24) as f32 / MAX_DEPTH24 as f32,
                }
            });
            let depths: Vec<_> = depths.collect();
            for (layer, depths) in (0..).zip(depths.chunks(count / depth as usize)) {
                draw_depths(texture, level, layer, depths)?;
            }
        } else if formats::is_same_layout(element, desc.format) {
            texture.level(level).write(texels)?;
        } else {
            texture.level(level).write(&formats::convert(
                texels,
                element.size,
                element,
                &desc.format.into(),
            ))?;
        }
        if declared.has_stencil_plane() {
            let stencil = &bytes[declared.elements_size()..][..count];
            texture
                .level(level)
                .aspect(Aspect::Stencil)
                .write(stencil)?;
        }
    }
    Ok(())
}

/// Reads a level into the start of `bytes`.
fn download(
    declared: &script::Buffer,
    texture: &Texture,
    level: u32,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    if !has_bytes(texture.desc()) {
        let name = &declared.name;
        return Err(Fault::Lacks(format!(
            "reads of several samples or of 24-bit depths, for `{name}`"
        )));
    }
    let read = |aspect| texture.level(level).aspect(aspect).read::<u8>();
    let (element, format) = (&declared.element, texture.desc().format);
    let mut texels = read(if format.info().depth {
        Aspect::Depth
    } else {
        Aspect::All
    })?;
    if !formats::is_same_layout(element, format) {
        let texel = Element::from(format);
        texels = formats::convert(&texels, texel.size, &texel, element);
    }
    if declared.has_stencil_plane() {
        texels.extend(read(Aspect::Stencil)?);
    }
    match level {
        0 => *bytes = texels,
        _ => bytes[..texels.len()].copy_from_slice(&texels),
    }
    Ok(())
}
