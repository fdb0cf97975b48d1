//! Tests of what only `soft` promises, through the public API.

mod buffer_ends;
mod checker;
mod compute;
mod races;
mod raw;
mod sampling;
mod transfers;
mod waits;

use isogfx_api::{ComputePipelineDesc, Device, DeviceOptions, Resource, Result, Shader, Stage};

fn open(options: DeviceOptions) -> Device {
    let options = options.with_all_offered();
    isogfx_backend_soft::open(&options).unwrap()
}

/// Runs a row of workgroups of a GLSL shader named `test`, whose bindings count from zero.
fn dispatch(device: &Device, text: &str, resources: &[Resource<'_>], groups: u32) {
    let shader = device
        .create_glsl("test", Stage::Compute, text)
        .unwrap_or_else(|error| panic!("{error}"));
    try_dispatch(device, &shader, resources, [groups, 1, 1]).unwrap();
}

fn try_dispatch(
    device: &Device,
    shader: &Shader,
    resources: &[Resource<'_>],
    [x, y, z]: [u32; 3],
) -> Result<()> {
    let pipeline = device.create_compute_pipeline("test", &ComputePipelineDesc::new(shader))?;
    let mut encoder = device.encoder();
    let mut pass = encoder.compute_pass("test");
    pass.set_pipeline(&pipeline)?;
    if !resources.is_empty() {
        let entries: Vec<_> = (0..).zip(resources.iter().cloned()).collect();
        let group =
            device.create_bind_group("test", &pipeline.bind_group_layout(0).unwrap(), &entries)?;
        pass.set_bind_group(0, &group, &[])?;
    }
    pass.dispatch(x, y, z)?;
    pass.end();
    encoder.submit()?;
    Ok(())
}
