//! What the benchmarks of isogfx measure: the workloads, and scenarios on the Rust API.

mod scenarios;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use isogfx::Device;
use isogfx_conformance::{
    Outcome, Status,
    run::{Keep, run_file},
};
pub use scenarios::Scenario;

/// A result whose error is only shown.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A file or folder of this package.
pub fn own_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

/// Runs a script whose `EXPECT`s must hold.
pub fn run_checked(script: &Path, device: &Device) -> Result<Outcome> {
    let outcome = run_file(script, device, Keep::Nothing);
    match outcome.status {
        Status::Pass => Ok(outcome),
        status => Err(format!("{status}: {}", outcome.message).into()),
    }
}

/// The score of a workload: its median turn, the first left out.
pub fn time_workload(script: &Path, device: &Device) -> Result<Duration> {
    Ok(run_checked(script, device)?
        .median_turn()
        .ok_or("it has fewer than two timed turns")?)
}

/// A script's name, without its folder and extension.
pub fn name_of(script: &Path) -> String {
    script
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
