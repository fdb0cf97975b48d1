//! Runs isogfx inside a program that already uses wgpu, and passes buffers and textures both ways.
//!
//! Both sides use one queue, so work runs in the order in which it is submitted. Nothing is copied,
//! and an object that has crossed lives until both sides have let go of it.

use std::any::Any;

use isogfx_api::{Buffer, Device, DeviceOptions, Limits, Result, Texture, interop};
/// The release of wgpu whose objects can be shared.
pub use wgpu;

use crate::adapter::{describe, request};
use crate::gpu::{Gpu, internal};
use crate::interop::{buffer_usage, texture_desc};

/// What to ask an adapter for, so that [`open`] on that device gives all that `options` ask for.
/// Add the program's own features to it.
///
/// # Errors
///
/// If the adapter lacks a feature or a limit that `options` require.
pub fn device_descriptor(
    adapter: &wgpu::Adapter,
    options: &DeviceOptions,
) -> Result<wgpu::DeviceDescriptor<'static>> {
    Ok(request(adapter, options)?.1)
}

/// Opens the `wgpu` back end on a program's own device and queue, whose error handler stays as it is.
///
/// The back end and the adapter in `options` do not matter. If its limits are the default ones, each
/// is lowered to what the device has.
///
/// # Errors
///
/// If the device lacks a feature or a limit that `options` require, is lost, or is not the queue's.
pub fn open(device: &wgpu::Device, queue: &wgpu::Queue, options: &DeviceOptions) -> Result<Device> {
    let gpu = Gpu::shared(device.clone(), queue.clone())?;
    let offered = describe(device.adapter_info(), device.features(), &device.limits());
    let mut options = options.clone();
    if options.limits == Limits::DEFAULT {
        options.limits = options.limits.min(&offered.limits);
    }
    let backend = crate::device::Device::new(options.grant(&offered)?, gpu);
    Device::from_backend(Box::new(backend), &options)
}

/// Makes a buffer of one of wgpu's, with the same size and usages.
///
/// # Errors
///
/// If it is of another device, destroyed or mapped, or its size is no multiple of 4, or for a uniform
/// buffer of 16.
pub fn import_buffer(device: &Device, label: &str, buffer: &wgpu::Buffer) -> Result<Buffer> {
    interop::import_buffer(device, label, buffer, buffer.size(), buffer_usage(buffer))
}

/// Makes a texture of one of wgpu's, with the same description. One with layers is a 2D array.
///
/// # Errors
///
/// If it is of another device, destroyed or 1D, or isogfx lacks its format.
pub fn import_texture(device: &Device, label: &str, texture: &wgpu::Texture) -> Result<Texture> {
    interop::import_texture(device, label, texture, texture_desc(label, texture)?)
}

/// The wgpu device and queue beneath a device.
///
/// # Errors
///
/// If it is on another back end, or lost.
pub fn export_device(device: &Device) -> Result<(wgpu::Device, wgpu::Queue)> {
    typed(interop::export_device(device)?)
}

/// The wgpu buffer beneath a buffer. Its size is rounded up to 16 bytes.
///
/// # Errors
///
/// If it is on another back end, destroyed, or a small uniform buffer without copy-src.
pub fn export_buffer(buffer: &Buffer) -> Result<wgpu::Buffer> {
    typed(interop::export_buffer(buffer)?)
}

/// The wgpu texture beneath a texture. A 1D texture is a 2D one of height 1.
///
/// # Errors
///
/// If it is on another back end, or destroyed.
pub fn export_texture(texture: &Texture) -> Result<wgpu::Texture> {
    typed(interop::export_texture(texture)?)
}

fn typed<T: Any>(object: Box<dyn Any>) -> Result<T> {
    let object = object
        .downcast()
        .map_err(|_| internal("the back end's object is not wgpu's"))?;
    Ok(*object)
}
