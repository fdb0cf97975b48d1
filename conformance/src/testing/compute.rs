//! Runs a compute shader over slices in one call.

use bytemuck::{NoUninit, Pod};
use isogfx_api::{BufferUsage, ComputePipelineDesc, Device, Resource, Result, ShaderSource};

/// The contents of one buffer of [`compute`].
#[derive(Debug)]
pub struct Slice<'a>(SliceData<'a>);

#[derive(Debug)]
enum SliceData<'a> {
    Input(&'a [u8]),
    Output(&'a mut [u8]),
}

impl<'a> Slice<'a> {
    /// Data that the shader reads, as a uniform block or a buffer block.
    pub fn input<T: NoUninit>(data: &'a [T]) -> Self {
        Self(SliceData::Input(bytemuck::cast_slice(data)))
    }

    /// Data that the shader starts with, and that gets what the shader leaves.
    pub fn output<T: Pod>(data: &'a mut [T]) -> Self {
        Self(SliceData::Output(bytemuck::cast_slice_mut(data)))
    }

    fn bytes(&self) -> &[u8] {
        match &self.0 {
            SliceData::Input(bytes) => bytes,
            SliceData::Output(bytes) => bytes,
        }
    }
}

/// Compiles a compute shader, runs these workgroups of it, and waits for the outputs.
///
/// The first of `slices` is binding 0 of group 0, the next binding 1, and so on.
pub fn compute<'a>(
    device: &Device,
    source: &ShaderSource,
    [x, y, z]: [u32; 3],
    slices: impl IntoIterator<Item = Slice<'a>>,
) -> Result<()> {
    let (label, shader) = (&source.name, device.create_shader(source)?);
    let pipeline = device.create_compute_pipeline(label, &ComputePipelineDesc::new(&shader))?;
    let usage = BufferUsage::UNIFORM | BufferUsage::STORAGE | BufferUsage::COPY_SRC;
    let mut buffers = Vec::new();
    for (binding, slice) in (0_u32..).zip(slices) {
        let buffer =
            device.create_buffer_with(&format!("slice {binding}"), slice.bytes(), usage)?;
        buffers.push((binding, buffer, slice));
    }

    let mut encoder = device.encoder();
    let mut pass = encoder.compute_pass(label);
    pass.set_pipeline(&pipeline)?;
    if pipeline.bind_group_count() > 0 {
        let layout = pipeline.bind_group_layout(0)?;
        let is_used = |binding| {
            layout
                .entries()
                .iter()
                .any(|entry| entry.binding == binding)
        };
        let used = buffers.iter().filter(|(binding, ..)| is_used(*binding));
        let entries: Vec<_> = used
            .map(|(binding, buffer, _)| (*binding, Resource::buffer(buffer)))
            .collect();
        pass.set_bind_group(0, &device.create_bind_group(label, &layout, &entries)?, &[])?;
    }
    pass.dispatch(x, y, z)?;
    pass.end();
    encoder.submit()?;

    for (_, buffer, slice) in buffers {
        if let SliceData::Output(bytes) = slice.0 {
            bytes.copy_from_slice(&buffer.read(..)?);
        }
    }
    device.wait()
}
