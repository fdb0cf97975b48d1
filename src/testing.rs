#![doc = include_str!("../docs/testing.md")]

use std::{
    fs::OpenOptions,
    io::{self, Write},
    ops::Deref,
    process::ExitCode,
    sync::LazyLock,
};

pub use isogfx_conformance::testing::{Slice, assert_snapshot, compute, is_updating_snapshots};
use isogfx_conformance::testing::{allowing_unstable_pixels, is_switched_on};
use libtest_mimic::{Arguments, Trial};

use crate::{Backend, Device, DeviceOptions, open::BACKEND_VARIABLE};

const NO_ADAPTER: &str = "wgpu finds no adapter; install a GPU driver or lavapipe";

/// Names the LCOV file to which every test device appends its coverage.
const COVERAGE_VARIABLE: &str = "ISOGFX_COVERAGE";

/// A [`Device`] with the checker on. When it is dropped, any finding fails the test, as does any
/// difference that the `compare` device went on past.
#[derive(Debug)]
pub struct TestDevice(Device);

/// Opens `soft`, or the back end that `ISOGFX_BACKEND` names.
///
/// # Panics
///
/// If it does not open.
#[track_caller]
pub fn device() -> TestDevice {
    device_with(DeviceOptions::default())
}

/// As [`device`], with features, limits or a back end of its own.
#[track_caller]
pub fn device_with(options: impl Into<DeviceOptions>) -> TestDevice {
    let mut options = DeviceOptions {
        check: true,
        ..options.into()
    };
    options.coverage |= is_switched_on(COVERAGE_VARIABLE);
    if options.backend == Backend::Auto && !is_switched_on(BACKEND_VARIABLE) {
        options.backend = Backend::Soft;
    }
    match crate::open(options) {
        Ok(device) => TestDevice(device),
        Err(error) => panic!("{error}"),
    }
}

impl Deref for TestDevice {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.0
    }
}

impl TestDevice {
    fn append_coverage(&self) -> io::Result<()> {
        let Some(path) =
            std::env::var_os(COVERAGE_VARIABLE).filter(|_| is_switched_on(COVERAGE_VARIABLE))
        else {
            return Ok(());
        };
        // Cargo runs a test in its package's folder, and `genhtml` may run in another.
        let lcov = self.coverage().to_lcov_for(std::path::absolute(&path)?)?;
        let mut file = OpenOptions::new().create(true).append(true).open(path)?;
        file.write_all(lcov.as_bytes())
    }
}

impl Drop for TestDevice {
    fn drop(&mut self) {
        self.take_printed()
            .iter()
            .for_each(|line| println!("{line}"));
        let mut faults: Vec<_> = self
            .take_findings()
            .iter()
            .map(ToString::to_string)
            .collect();
        for difference in self.take_differences() {
            match difference.is_unstable {
                true => println!("{difference}"),
                false => faults.push(difference.to_string()),
            }
        }
        if let Err(error) = self.append_coverage() {
            faults.push(format!("{COVERAGE_VARIABLE} cannot be written: {error}"));
        }
        match faults.join("\n") {
            faults if faults.is_empty() => {}
            // A finding may well be why the test is already failing.
            faults if std::thread::panicking() => eprintln!("{faults}"),
            faults => panic!("{faults}"),
        }
    }
}

/// Whether tests run on `wgpu`: if it has an adapter, or if `ISOGFX_REQUIRE_WGPU` demands one.
fn tests_wgpu() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        is_switched_on("ISOGFX_REQUIRE_WGPU")
            || crate::adapters()
                .iter()
                .any(|adapter| adapter.backend == Backend::Wgpu)
    });
    *ANSWER
}

/// Runs `test` on `soft` and then on `wgpu`, each time with a new [`TestDevice`] that has every
/// feature of its back end.
///
/// Where `wgpu` has no adapter, a line that `cargo test` does not capture says so, or the test
/// fails if `ISOGFX_REQUIRE_WGPU` is set. nextest captures even that line: use [`main`] with it.
#[track_caller]
pub fn on_each_backend(test: impl Fn(&Device) -> crate::Result<()>) {
    for backend in [Backend::Soft, Backend::Wgpu] {
        if backend == Backend::Wgpu && !tests_wgpu() {
            let thread = std::thread::current();
            let notice = format!(
                "SKIPPED {} on wgpu: {NO_ADAPTER}\n",
                thread.name().unwrap_or("a test")
            );
            io::stderr()
                .write_all(notice.as_bytes())
                .expect("the skip can be announced");
        } else {
            println!("on {backend}:");
            if let Err(error) = run_on(backend, &test) {
                panic!("on {backend}: {error}");
            }
        }
    }
}

#[track_caller]
fn run_on(backend: Backend, test: impl Fn(&Device) -> crate::Result<()>) -> crate::Result<()> {
    let featureful = |backend: Backend| DeviceOptions {
        optional_features: crate::Features::all(),
        ..backend.into()
    };
    let device = device_with(featureful(backend));
    match backend {
        Backend::Soft => test(&device),
        _ => allowing_unstable_pixels(&device, || crate::open(featureful(Backend::Soft)), test),
    }
}

/// A test's name and its body.
pub type Test = (&'static str, fn(&Device) -> crate::Result<()>);

/// The `main` of a test target with `harness = false`, for `cargo test` and nextest alike.
///
/// Each test becomes `NAME::soft` and `NAME::wgpu`, which get devices as in [`on_each_backend`].
/// Where `wgpu` has no adapter, its tests are listed as ignored.
pub fn main(tests: &[Test]) -> ExitCode {
    let on = |backend: Backend| {
        tests.iter().map(move |&(name, test)| {
            Trial::test(format!("{name}::{backend}"), move || {
                Ok(run_on(backend, test)?)
            })
        })
    };
    let trials = on(Backend::Soft)
        .chain(needing_wgpu(on(Backend::Wgpu)))
        .collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// For a libtest-mimic harness of your own: marks `trials` as ignored, and says why, where `wgpu`
/// has no adapter and `ISOGFX_REQUIRE_WGPU` is not set.
pub fn needing_wgpu(trials: impl IntoIterator<Item = Trial>) -> Vec<Trial> {
    let is_missing = !tests_wgpu();
    if is_missing {
        eprintln!("The tests on wgpu are ignored: {NO_ADAPTER}.");
    }
    trials
        .into_iter()
        .map(|trial| trial.with_ignored_flag(is_missing))
        .collect()
}
