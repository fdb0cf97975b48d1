//! Chooses a back end and opens it.

use isogfx_api::{AdapterChoice, Backend, Device, DeviceInfo, DeviceOptions, Error, Result};
use isogfx_backend_soft as soft;
#[cfg(feature = "wgpu")]
use isogfx_backend_wgpu as gpu;
#[cfg(feature = "wgpu")]
use isogfx_compare::Tolerance;

pub(crate) const BACKEND_VARIABLE: &str = "ISOGFX_BACKEND";

/// Opens a device, given a [`Backend`] or whole [`DeviceOptions`].
///
/// A back end that is asked for by name, here or in `ISOGFX_BACKEND`, never falls back to another.
/// What [`Backend::Auto`] chose, and why, is logged at the info level.
pub fn open(options: impl Into<DeviceOptions>) -> Result<Device> {
    let options = options.into();
    open_backend(options.backend, &options)
}

/// What can be opened, with all that each offers: `soft`, then wgpu's adapters, best first.
pub fn adapters() -> Vec<DeviceInfo> {
    [vec![soft::adapter()], gpu::adapters()].concat()
}

fn open_backend(backend: Backend, options: &DeviceOptions) -> Result<Device> {
    match backend {
        Backend::Soft => soft::open(options),
        Backend::Wgpu => gpu::open(&among_gpus(options)?),
        #[cfg(feature = "wgpu")]
        Backend::Compare => open_compare(options.clone(), Tolerance::DEFAULT),
        #[cfg(not(feature = "wgpu"))]
        Backend::Compare => gpu::open(options),
        Backend::Auto => match backend_from_environment()? {
            Backend::Auto if options.adapter == AdapterChoice::Best => open_best(options),
            Backend::Auto => {
                let adapters = adapters();
                let DeviceInfo { backend, name, .. } =
                    &adapters[options.adapter.find(&adapters)?];
                log::info!("opening {backend}, because the options choose {name}");
                open_backend(*backend, options)
            }
            named => {
                log::info!("opening {named}, because {BACKEND_VARIABLE} names it");
                open_backend(named, options)
            }
        },
    }
}

/// The same options, with a position in [`adapters`] made one among wgpu's adapters alone.
fn among_gpus(options: &DeviceOptions) -> Result<DeviceOptions> {
    let mut options = options.clone();
    if let AdapterChoice::Index(_) = options.adapter {
        let among_gpus = options.adapter.find(&adapters())?.checked_sub(1);
        options.adapter = AdapterChoice::Index(among_gpus.ok_or_else(|| Error::NoDevice {
            reason: "the adapter at position 0 is soft, and none of wgpu's".into(),
        })?);
    }
    Ok(options)
}

fn backend_from_environment() -> Result<Backend> {
    match std::env::var_os(BACKEND_VARIABLE).filter(|name| !name.is_empty()) {
        Some(name) => name.to_string_lossy().parse(),
        None => Ok(Backend::Auto),
    }
}

fn open_best(options: &DeviceOptions) -> Result<Device> {
    let reason = match gpu::adapters().first() {
        Some(adapter) if adapter.hardware => match gpu::open(options) {
            Ok(device) => {
                log::info!("opening wgpu, because {} is a hardware GPU", adapter.name);
                return Ok(device);
            }
            Err(error) => format!("the GPU did not open: {error}"),
        },
        Some(adapter) => format!("{} is no hardware GPU", adapter.name),
        None => "there is no GPU".into(),
    };
    log::info!("opening soft, because {reason}");
    soft::open(options)
}

/// Opens the `compare` device with a tolerance of one's own. [`Backend::Compare`] has the default.
#[cfg(feature = "wgpu")]
pub fn open_compare(options: impl Into<DeviceOptions>, tolerance: Tolerance) -> Result<Device> {
    isogfx_backend_compare::open(&among_gpus(&options.into())?, tolerance)
}

/// Stands in for the GPU back end in a build without it.
#[cfg(not(feature = "wgpu"))]
mod gpu {
    use isogfx_api::{Device, DeviceInfo, DeviceOptions, Error, Result};

    pub fn adapters() -> Vec<DeviceInfo> {
        Vec::new()
    }

    pub fn open(_: &DeviceOptions) -> Result<Device> {
        Err(Error::NoDevice {
            reason: "isogfx was built without its `wgpu` feature".into(),
        })
    }
}
