//! Opens both sides with the same features and limits.

use isogfx_api::{Device, DeviceInfo, DeviceOptions, Result};
use isogfx_backend_soft as soft;
use isogfx_backend_wgpu as gpu;
use isogfx_compare::Tolerance;

use crate::CompareDevice;

/// Opens a device whose work runs on `soft` and on a GPU, and must agree within `tolerance`.
pub fn open(options: &DeviceOptions, tolerance: Tolerance) -> Result<Device> {
    let gpu = gpu::open(&DeviceOptions {
        optional_features: options.optional_features & soft::adapter().features,
        ..options.clone()
    })?;
    let DeviceInfo {
        features, limits, ..
    } = *gpu.info();
    let soft = soft::open(&DeviceOptions {
        features,
        limits,
        ..options.clone()
    })?;
    Device::from_backend(Box::new(CompareDevice::new(soft, gpu, tolerance)), options)
}
