//! The `isogfx` command: runs, compares and times scripts, and checks shaders.

mod args;
mod bench;
mod check;
mod compare;
mod console;
mod devices;
mod fuzz;
mod logger;
mod run;

use std::process::ExitCode;

use args::Command;
use clap::Parser;

/// Why the command could not do its job, as opposed to a script that failed.
type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// The exit status for a wrong call, or when no script ran.
const NOTHING_RAN: u8 = 2;

fn main() -> ExitCode {
    logger::install();
    let result = match Command::parse() {
        Command::Run(args) => run::main(&args),
        Command::Compare(args) => compare::main(&args),
        Command::Bench(args) => bench::main(&args),
        Command::Check(args) => check::main(&args),
        Command::Fuzz(args) => fuzz::main(&args),
        Command::Devices(args) => devices::list(&args),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(NOTHING_RAN)
    })
}
