//! Takes in and hands out wgpu's own objects. What comes in is checked here, whoever passes it.

use std::any::Any;

use isogfx_api::backend::{Handle, Interop};
use isogfx_api::{BufferUsage, Dimension, Error, ObjectName, Result, TextureDesc, TextureUsage};
use wgpu::wgc::resource::BufferAccessError;
use wgpu::{BufferUsages, TextureUsages};

use crate::gpu::Gpu;
use crate::resource::{BUFFER_PADDING, Buffer, Texture};
use crate::{convert, driver};

fn unsupported(name: &ObjectName, why: impl std::fmt::Display) -> Error {
    Error::Unsupported {
        what: format!("importing {name}: {why}"),
    }
}

/// All that a wgpu buffer can be used for.
pub fn buffer_usage(raw: &wgpu::Buffer) -> BufferUsage {
    let texels = BufferUsage::UNIFORM_TEXEL | BufferUsage::STORAGE_TEXEL;
    let pairs = [
        (BufferUsages::VERTEX, BufferUsage::VERTEX),
        (BufferUsages::INDEX, BufferUsage::INDEX),
        (BufferUsages::UNIFORM, BufferUsage::UNIFORM),
        (BufferUsages::STORAGE, BufferUsage::STORAGE | texels),
        (BufferUsages::COPY_SRC, BufferUsage::COPY_SRC),
        (BufferUsages::COPY_DST, BufferUsage::COPY_DST),
        (BufferUsages::INDIRECT, BufferUsage::INDIRECT),
    ];
    let present = pairs
        .into_iter()
        .filter(|(native, _)| raw.usage().contains(*native));
    present.map(|(_, usage)| usage).collect()
}

/// A wgpu texture in the API's terms.
pub fn texture_desc(label: &str, raw: &wgpu::Texture) -> Result<TextureDesc> {
    let name = ObjectName::new("texture", label);
    let format = convert::format_of(raw.format()).ok_or_else(|| {
        unsupported(
            &name,
            format_args!("isogfx has no format {:?}", raw.format()),
        )
    })?;
    let size = [raw.width(), raw.height(), raw.depth_or_array_layers()];
    let dimension = match raw.dimension() {
        wgpu::TextureDimension::D1 => {
            return Err(unsupported(
                &name,
                "it is 1D; make it 2D, with a height of 1",
            ));
        }
        wgpu::TextureDimension::D2 if size[2] == 1 => Dimension::D2,
        wgpu::TextureDimension::D2 => Dimension::D2Array,
        wgpu::TextureDimension::D3 => Dimension::D3,
    };
    let pairs = [
        (TextureUsages::TEXTURE_BINDING, TextureUsage::SAMPLED),
        (TextureUsages::STORAGE_BINDING, TextureUsage::STORAGE),
        (
            TextureUsages::RENDER_ATTACHMENT,
            TextureUsage::RENDER_TARGET,
        ),
        (TextureUsages::COPY_SRC, TextureUsage::COPY_SRC),
        (TextureUsages::COPY_DST, TextureUsage::COPY_DST),
    ];
    let present = pairs
        .into_iter()
        .filter(|(native, _)| raw.usage().contains(*native));
    let mut usage: TextureUsage = present.map(|(_, usage)| usage).collect();
    let has_twin = raw.as_core().is_some_and(|core| {
        core.descriptor()
            .view_formats
            .iter()
            .any(|other| *other != raw.format())
    });
    usage.set(TextureUsage::FORMAT_VIEWS, has_twin);
    let desc = TextureDesc::new(dimension, size, format, usage);
    Ok(desc
        .with_levels(raw.mip_level_count())
        .with_samples(raw.sample_count()))
}

impl Interop for Gpu {
    fn import_buffer(
        &self,
        label: &str,
        native: &dyn Any,
        size: u64,
        usage: BufferUsage,
    ) -> Result<Handle> {
        let name = ObjectName::new("buffer", label);
        let raw = (native.downcast_ref::<wgpu::Buffer>())
            .filter(|raw| raw.size() == size && buffer_usage(raw).contains(usage))
            .ok_or_else(|| unsupported(&name, "it is no wgpu buffer of that size and usage"))?;
        match driver::try_mapping(raw, |core| self.owns(core)) {
            None => return Err(Error::WrongDevice { object: name }),
            Some(Err(
                BufferAccessError::DestroyedResource(_) | BufferAccessError::InvalidResource(_),
            )) => return Err(Error::Destroyed { object: name }),
            Some(Ok(())) => return Err(unsupported(&name, "it is mapped; unmap it first")),
            Some(Err(_)) => {}
        }
        // A binding is rounded up to this, and must stay inside the buffer.
        let multiple = if usage.contains(BufferUsage::UNIFORM) {
            BUFFER_PADDING
        } else {
            wgpu::COPY_BUFFER_ALIGNMENT
        };
        if !size.is_multiple_of(multiple) {
            return Err(unsupported(
                &name,
                format_args!("its size is {size}; make that a multiple of {multiple}"),
            ));
        }
        Ok(Handle::new(Buffer::imported(raw.clone())))
    }

    fn import_texture(&self, label: &str, native: &dyn Any, desc: &TextureDesc) -> Result<Handle> {
        let name = ObjectName::new("texture", label);
        let raw = (native.downcast_ref::<wgpu::Texture>())
            .filter(|raw| texture_desc(label, raw).is_ok_and(|its| its == *desc))
            .ok_or_else(|| unsupported(&name, "it is no wgpu texture of that description"))?;
        if !raw.as_core().is_some_and(|core| self.owns(&*core)) {
            return Err(Error::WrongDevice { object: name });
        }
        // wgpu tells that a texture is invalid or destroyed only when it is used.
        let used = self.checked(label, || Ok(raw.create_view(&Default::default())));
        if let Err(Error::Internal { .. }) = used {
            return Err(Error::Destroyed { object: name });
        }
        let texture = Texture::of(self, raw.clone(), *desc);
        texture.share();
        Ok(Handle::new(texture))
    }

    fn export_device(&self) -> Result<Box<dyn Any>> {
        Ok(Box::new((self.device.clone(), self.queue.clone())))
    }

    fn export_buffer(&self, buffer: &Handle) -> Result<Box<dyn Any>> {
        Ok(Box::new(buffer.get::<Buffer>().share()?))
    }

    fn export_texture(&self, texture: &Handle) -> Result<Box<dyn Any>> {
        Ok(Box::new(texture.get::<Texture>().share()))
    }
}
