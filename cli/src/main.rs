//! The `isogfx` command: runs, compares and times scripts, checks shaders, and runs programs on the
//! Vulkan driver.

mod args;
mod bench;
mod check;
mod compare;
mod console;
mod devices;
mod driver;
mod exec;
#[cfg(feature = "wgpu")]
mod fuzz;
mod run;

use std::process::ExitCode;

use args::Command;
use clap::Parser;

/// Why the command could not do its job, as opposed to a script that failed.
type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// The exit status for a wrong call, or when nothing ran: no script, or no program on the driver.
const NOTHING_RAN: u8 = 2;

fn main() -> ExitCode {
    isogfx::start_log();
    let result = match Command::parse() {
        Command::Run(args) => run::main(&args),
        Command::Compare(args) => compare::main(&args),
        Command::Bench(args) => bench::main(&args),
        Command::Check(args) => check::main(&args),
        #[cfg(feature = "wgpu")]
        Command::Fuzz(args) => fuzz::main(&args),
        #[cfg(not(feature = "wgpu"))]
        Command::Fuzz(_) => Err("isogfx was built without its `wgpu` feature".into()),
        Command::Devices(args) => devices::list(&args),
        Command::Driver => driver::main(),
        Command::Exec(args) => exec::main(&args),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(NOTHING_RAN)
    })
}
