//! The command line.

use std::{ffi::OsString, num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::{Args, Parser};
use isogfx::{Backend, DeviceOptions, Suppression};
use isogfx_compare::Tolerance;
use isogfx_conformance::{generate::Kind, run::device_options, suite::Shard};

/// Runs Vulkan programs and shader tests on the CPU, with the same bits everywhere, and shader tests
/// on GPUs through wgpu.
///
/// The exit status is 0 if nothing failed, 1 if something did, and 2 for a wrong call or when no
/// script ran.
#[derive(Parser)]
#[command(name = "isogfx", version)]
pub enum Command {
    /// Run scripts and check their EXPECTs
    Run(Run),
    /// Run scripts on soft and on wgpu, and compare every buffer and image
    Compare(Compare),
    /// Time the TIMED_EXECUTION commands in each turn of a script's REPEAT
    Bench(Bench),
    /// Compile shader files and print their errors
    Check(Check),
    /// Compare soft and wgpu on generated scripts, and save a small one for each difference
    Fuzz(Fuzz),
    /// List the devices that can be opened
    Devices(Devices),
    /// Print the path of the Vulkan driver's manifest, for VK_DRIVER_FILES
    Driver,
    /// Run a program, and its children, with the Vulkan driver as their only Vulkan device
    ///
    /// It exits as the program does, but with 1 if the checker found a fault, and with 2 if the
    /// program never opened the device.
    Exec(Exec),
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub device: DeviceArgs,
    /// Look for faults in shaders, such as races and reads out of bounds (on soft)
    #[arg(long)]
    pub check: bool,
    /// Leave out the findings of a kind, or only those in a file or on a line; may be repeated
    #[arg(long, value_name = "KIND[:FILE[:LINE]]")]
    pub suppress: Vec<Suppression>,
    /// With --check, also name the line that made a NaN which reaches an output
    #[arg(long, requires = "check")]
    pub trace_nans: bool,
    /// Write the line coverage of the shaders as LCOV (on soft)
    #[arg(long, value_name = "FILE")]
    pub coverage: Option<PathBuf>,
    /// Report every pass whose output differs, and not just the first (on compare)
    #[arg(long)]
    pub all_differences: bool,
    /// Save each script's images there, as SCRIPT.IMAGE.png
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// How many scripts run side by side [default: --threads, else one for each core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub suite: Suite,
}

#[derive(Args)]
pub struct Compare {
    /// Write DIR/index.html, with both pictures, their difference and the differing values
    #[arg(long, value_name = "DIR")]
    pub report: Option<PathBuf>,
    /// How far floats may differ: absolute up to 1, relative above
    #[arg(long, value_name = "X", default_value_t = Tolerance::DEFAULT.float, value_parser = amount)]
    pub float_tolerance: f64,
    /// How far colour channels may differ, in steps of 1/255
    #[arg(long, value_name = "STEPS", default_value_t = Tolerance::DEFAULT.steps, value_parser = amount)]
    pub pixel_tolerance: f64,
    /// The share of an image's pixels that may differ by more
    #[arg(long, value_name = "SHARE", default_value_t = Tolerance::DEFAULT.outliers, value_parser = amount)]
    pub outliers: f64,
    #[command(flatten)]
    pub time_limit: TimeLimit,
    /// How many scripts run side by side [default: one for each core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub suite: Suite,
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    pub device: DeviceArgs,
    /// Time them with the checker on (on soft)
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub suite: Suite,
}

#[derive(Args)]
pub struct Check {
    /// Define a GLSL macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=BODY]")]
    pub defines: Vec<String>,
    #[command(flatten)]
    pub output: Output,
    /// Files ending in .vert, .tesc, .tese, .geom, .frag, .comp, .wgsl or .spv, or folders of them
    #[arg(required = true, value_name = "SHADER")]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Fuzz {
    /// Decides the cases: a run with the same seed, kinds and features has the same ones
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
    /// How many cases to run
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    pub cases: u32,
    /// program, layout, sampling, storage or draw; may be repeated [default: each in turn]
    #[arg(long, value_name = "KIND")]
    pub kind: Vec<Kind>,
    /// Where to save the scripts of the cases that do not pass
    #[arg(long, value_name = "DIR", default_value = "fuzz-cases")]
    pub out: PathBuf,
    /// Save and list the cases that pass too
    #[arg(long)]
    pub save_all: bool,
    /// Run soft's checker too, which must find nothing
    #[arg(long)]
    pub check: bool,
    /// Do not also run compute shaders from glslang's SPIR-V, which takes most of the time
    #[arg(long)]
    pub no_glslang: bool,
    #[command(flatten)]
    pub time_limit: TimeLimit,
    /// How many cases run side by side [default: one for each core]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub struct Devices {
    /// Also list each device's highest limits
    #[arg(long)]
    pub limits: bool,
}

#[derive(Args)]
pub struct Exec {
    /// Look for faults in the program's shaders, and print them when it ends
    #[arg(long)]
    pub check: bool,
    /// Leave out the findings of a kind, or only those in a file or on a line; may be repeated
    #[arg(long, value_name = "KIND[:FILE[:LINE]]")]
    pub suppress: Vec<Suppression>,
    /// Write the line coverage of the program's shaders as LCOV
    #[arg(long, value_name = "FILE")]
    pub coverage: Option<PathBuf>,
    /// The threads of the driver [default: ISOGFX_THREADS, else one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Accept a program that never opens the device, as a cargo runner must
    #[arg(long)]
    pub allow_unused: bool,
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct DeviceArgs {
    /// soft, wgpu, compare or auto [default: auto, which ISOGFX_BACKEND decides]
    #[arg(long, value_name = "B")]
    pub backend: Option<Backend>,
    /// The threads of soft [default: ISOGFX_THREADS, else one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    #[command(flatten)]
    pub time_limit: TimeLimit,
}

impl DeviceArgs {
    pub fn options(&self) -> DeviceOptions {
        DeviceOptions {
            threads: self.threads.map(NonZeroUsize::get),
            ..self.time_limit.options(self.backend.unwrap_or_default())
        }
    }
}

#[derive(Args)]
pub struct TimeLimit {
    /// Stop a shader on soft that runs for longer than this [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
}

impl TimeLimit {
    /// The options of a device for scripts that has this limit.
    pub fn options(&self, backend: Backend) -> DeviceOptions {
        let defaults = device_options(backend);
        DeviceOptions {
            shader_time_limit: self.time_limit.unwrap_or(defaults.shader_time_limit),
            ..defaults
        }
    }
}

#[derive(Args)]
pub struct Suite {
    /// Run only the Ith of N equal shares of the scripts
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub output: Output,
    /// AmberScript files, or folders of .amber files
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Output {
    /// Print one JSON object a line, one for each file
    #[arg(long)]
    pub json: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let amount = text
        .parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    amount.ok_or("expected a number that is not negative")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = Duration::try_from_secs_f64(amount(text)?).ok();
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("expected a number of seconds above 0")
}
