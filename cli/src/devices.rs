//! Opening devices, and `isogfx devices`.

use std::{num::NonZeroUsize, path::Path, process::ExitCode};

use isogfx::{Backend, Device, DeviceInfo, DeviceOptions};
use isogfx_conformance::{
    Outcome,
    run::{Keep, run_file},
};

use crate::{Result, args::Devices, console::print_line};

pub fn open(options: &DeviceOptions) -> Result<Device> {
    Ok(isogfx::open(options.clone())?)
}

/// How many scripts to run side by side, each on a device of its own. More than there are cores
/// would only bring shaders nearer to their time limit.
pub fn jobs(asked: Option<NonZeroUsize>, scripts: usize) -> usize {
    if scripts == 1 {
        return 1;
    }
    let cores = std::thread::available_parallelism().ok();
    let jobs = asked.or(cores).min(cores);
    jobs.map_or(1, NonZeroUsize::get).min(scripts)
}

/// Runs a script. If that loses the device, the next script gets a new one.
pub fn run_on(device: &mut Device, options: &DeviceOptions, script: &Path, keep: Keep) -> Outcome {
    let outcome = run_file(script, device, keep);
    if !device.is_alive()
        && let Ok(new) = open(options)
    {
        *device = new;
    }
    outcome
}

pub fn name(info: &DeviceInfo) -> String {
    format!("{}, {}", info.name, info.driver)
}

pub fn describe(info: &DeviceInfo) -> String {
    format!("{} ({})", info.backend, name(info))
}

pub fn list(args: &Devices) -> Result<ExitCode> {
    let devices = isogfx::adapters();
    for info in &devices {
        let kind = if info.hardware {
            "hardware"
        } else {
            "software"
        };
        print_line(&format!("{:5} {} ({kind})", info.backend, name(info)));
        print_line(&format!("      features: {}", info.features));
        for (limit, value) in info.limits.iter().filter(|_| args.limits) {
            print_line(&format!("      {limit}: {value}"));
        }
    }
    if devices.iter().all(|info| info.backend != Backend::Wgpu) {
        eprintln!(
            "wgpu finds no adapter: it needs a GPU driver, or a software one such as lavapipe"
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// The options, on a back end that has the checker if they need it.
pub fn where_checks_run(mut options: DeviceOptions) -> Result<DeviceOptions> {
    if options.check || options.coverage {
        match options.backend {
            Backend::Wgpu => return Err("--check and --coverage need the soft back end".into()),
            Backend::Auto => options.backend = Backend::Soft,
            Backend::Soft | Backend::Compare => {}
        }
    }
    Ok(options)
}
