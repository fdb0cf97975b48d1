//! The API's tests. Each runs once for each back end.
//!
//! Where wgpu has no adapter its tests are ignored, or fail if `ISOGFX_REQUIRE_WGPU=1`.

#![allow(clippy::disallowed_methods, reason = "the checks have a margin")]

#[macro_use]
mod support;

mod adapters;
mod bind_groups;
mod blending;
mod buffers;
mod bundles;
mod compare;
mod compression;
mod compute;
mod copies;
mod debug_labels;
mod devices;
mod drawing;
mod emulation;
mod examples;
mod features;
mod format_views;
mod formats;
mod frames;
mod hazards;
mod layers;
mod layouts;
mod lifetimes;
mod limits;
mod memory;
mod multi_draw;
mod pipelines;
mod pitch;
mod png;
mod queries;
mod random_calls;
mod rules;
mod sampling;
#[cfg(feature = "wgpu")]
mod sharing;
mod small_uniforms;
mod stages;
mod stores;
mod swaps;
mod targets;
mod textures;
mod wgsl;
mod wild;

use std::{process::ExitCode, sync::RwLock};

use isogfx::{Backend, DeviceInfo, DeviceOptions};
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use support::{Rig, Test};

const BOTH: &[Backend] = &[Backend::Soft, Backend::Wgpu];
/// These also show that the `compare` device forwards everything and raises no false alarm.
const ALL: &[Backend] = &[Backend::Soft, Backend::Wgpu, Backend::Compare];

const MODULES: &[(&[Test], &[Backend])] = &[
    (adapters::TESTS, BOTH),
    (bind_groups::TESTS, ALL),
    (blending::TESTS, BOTH),
    (buffers::TESTS, ALL),
    (bundles::TESTS, ALL),
    (compare::TESTS, &[Backend::Soft]),
    (compression::TESTS, ALL),
    (compute::TESTS, ALL),
    (copies::TESTS, ALL),
    (debug_labels::TESTS, ALL),
    (devices::TESTS, BOTH),
    (drawing::TESTS, ALL),
    (emulation::TESTS, BOTH),
    (examples::TESTS, ALL),
    (features::TESTS, ALL),
    (format_views::TESTS, ALL),
    (formats::TESTS, BOTH),
    (frames::TESTS, ALL),
    (hazards::TESTS, BOTH),
    (layers::TESTS, ALL),
    (layouts::TESTS, BOTH),
    (lifetimes::TESTS, ALL),
    (limits::TESTS, BOTH),
    (memory::TESTS, BOTH),
    (multi_draw::TESTS, ALL),
    (pipelines::TESTS, BOTH),
    (pitch::TESTS, ALL),
    (queries::TESTS, ALL),
    (png::TESTS, BOTH),
    (random_calls::TESTS, BOTH),
    (rules::TESTS, BOTH),
    (sampling::TESTS, BOTH),
    #[cfg(feature = "wgpu")]
    (sharing::TESTS, &[Backend::Wgpu]),
    (small_uniforms::TESTS, ALL),
    (stages::TESTS, ALL),
    (stores::TESTS, ALL),
    (swaps::TESTS, BOTH),
    (targets::TESTS, ALL),
    (textures::TESTS, ALL),
    (wgsl::TESTS, ALL),
    (wild::TESTS, BOTH),
];

/// Tests that measure the memory of the whole process hold this alone.
static PROCESS: RwLock<()> = RwLock::new(());

fn main() -> ExitCode {
    if let Some(code) = devices::run_as_child() {
        return code;
    }
    let gpu = isogfx::adapters()
        .into_iter()
        .find(|adapter| adapter.backend == Backend::Wgpu);
    let mut trials = Vec::new();
    for (tests, backends) in MODULES {
        for test in *tests {
            for &backend in *backends {
                let gpu = gpu.clone();
                let name = format!("{backend}::{}", test.name.trim_start_matches("api::"));
                trials.push(Trial::ignorable_test(name, move || {
                    run(test, backend, gpu.as_ref())
                }));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn run(test: &Test, backend: Backend, gpu: Option<&DeviceInfo>) -> Result<Completion, Failed> {
    match gpu {
        _ if backend == Backend::Soft => {}
        None if std::env::var_os("ISOGFX_REQUIRE_WGPU").is_some_and(|value| value == "1") => {
            return Err("wgpu has no adapter, and ISOGFX_REQUIRE_WGPU=1".into());
        }
        None => {
            return Ok(Completion::ignored_with(
                "wgpu has no adapter; install a Vulkan driver",
            ));
        }
        Some(gpu) if !gpu.features.contains(test.features) => {
            return Ok(Completion::ignored_with(format!(
                "{} lacks {}",
                gpu.name,
                test.features - gpu.features
            )));
        }
        Some(_) => {}
    }
    let alone = test.name.starts_with("api::memory");
    let _turn = (
        alone.then(|| PROCESS.write()),
        (!alone).then(|| PROCESS.read()),
    );
    let rig = Rig(isogfx::open(DeviceOptions {
        features: test.features,
        ..backend.into()
    })?);
    (test.run)(&rig)?;
    rig.wait()?;
    Ok(Completion::Completed)
}
