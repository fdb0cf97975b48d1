//! Opens both sides with the same features and limits.

use isogfx_api::{AdapterChoice, Device, DeviceOptions, Result};
use isogfx_backend_soft as soft;
use isogfx_backend_wgpu as gpu;
use isogfx_compare::Tolerance;

use crate::CompareDevice;

/// Does what [`DeviceOptions::all_differences`] does, for a program that is not to be changed.
const COLLECT_VARIABLE: &str = "ISOGFX_ALL_DIFFERENCES";

/// Opens a device whose work runs on `soft` and on a GPU, and must agree within `tolerance`.
pub fn open(options: &DeviceOptions, tolerance: Tolerance) -> Result<Device> {
    let for_gpu = DeviceOptions {
        optional_features: options.optional_features & soft::adapter().features,
        ..options.clone()
    };
    // SAFETY: both sides get only the calls of the `Device` below, each with its own handles, and the
    // reads and writes of what those calls wrote.
    let (soft, gpu) = unsafe {
        let gpu = gpu::open_raw(&for_gpu)?;
        let soft = soft::open_raw(&DeviceOptions {
            adapter: AdapterChoice::Best,
            features: gpu.info().features,
            limits: gpu.info().limits,
            ..options.clone()
        })?;
        (soft, gpu)
    };
    let is_asked = std::env::var_os(COLLECT_VARIABLE).is_some_and(|it| !it.is_empty() && it != "0");
    let device =
        CompareDevice::new(soft, gpu, tolerance).collecting(options.all_differences || is_asked);
    Device::from_backend(Box::new(device), options)
}
