//! The validated way to a back end's [`Interop`]. The crate of that back end gives it types.
//!
//! No function here hands out a back end or a handle, since safe code could then skip validation.

use std::any::Any;

use crate::{
    Buffer, BufferUsage, Device, Error, Memory, Result, Texture, TextureDesc,
    backend::{self, Interop},
};

/// Makes a buffer of `native`, which has this size and usage.
pub fn import_buffer(
    device: &Device,
    label: &str,
    native: &dyn Any,
    size: u64,
    usage: BufferUsage,
) -> Result<Buffer> {
    device.buffer_from(label, size, usage, Memory::Device, |backend| {
        interop(backend)?.import_buffer(label, native, size, usage)
    })
}

/// Makes a texture of `native`, which has this description.
pub fn import_texture(
    device: &Device,
    label: &str,
    native: &dyn Any,
    desc: TextureDesc,
) -> Result<Texture> {
    device.texture_from(label, desc, desc.usage, |backend| {
        interop(backend)?.import_texture(label, native, &desc)
    })
}

/// The native device.
pub fn export_device(device: &Device) -> Result<Box<dyn Any>> {
    let _queue = device.lock_queue();
    device.call(|backend| interop(backend)?.export_device())
}

/// The native buffer.
pub fn export_buffer(buffer: &Buffer) -> Result<Box<dyn Any>> {
    let device = buffer.device();
    let _queue = device.lock_queue();
    buffer.core().check_alive()?;
    device.call(|backend| interop(backend)?.export_buffer(buffer.handle()))
}

/// The native texture.
pub fn export_texture(texture: &Texture) -> Result<Box<dyn Any>> {
    let device = texture.device();
    let _queue = device.lock_queue();
    texture.core().check_alive()?;
    device.call(|backend| interop(backend)?.export_texture(texture.handle()))
}

fn interop(backend: &dyn backend::Device) -> Result<&dyn Interop> {
    backend.interop().ok_or_else(|| Error::Unsupported {
        what: format!(
            "sharing objects, on the back end {}",
            backend.info().backend
        ),
    })
}
