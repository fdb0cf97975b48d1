//! `isogfx exec`: runs a program on the Vulkan driver.
//!
//! Each run has a temporary folder of its own, with the driver's reports, and a stand-in for the Vulkan
//! loader if the system has none.

mod loader;
mod process;
mod reports;

use std::process::{Command, ExitCode};

use crate::{
    NOTHING_RAN, Result,
    args::Exec,
    driver::{Driver, temporary_folder},
};
use reports::Reports;

/// Keep wgpu and wgpu-py to Vulkan: they prefer a GPU on any other API to a CPU device.
const VULKAN_ONLY: [(&str, &str); 2] =
    [("WGPU_BACKEND", "vulkan"), ("WGPU_BACKEND_TYPE", "Vulkan")];

const SUPPRESS_VARIABLE: &str = "ISOGFX_SUPPRESS";

pub fn main(args: &Exec) -> Result<ExitCode> {
    let driver = Driver::unpack()?;
    let folder = temporary_folder()?;
    let mut command = command(args);
    loader::offer_only(&driver, folder.path(), &mut command)?;
    let reports = Reports::request(folder.path(), args.coverage.as_deref(), &mut command)?;

    let program = args.command[0].display();
    let ending =
        process::run(command).map_err(|error| format!("cannot run `{program}`: {error}"))?;
    let findings = reports.collect()?;
    drop((folder, driver));

    let verdict = match findings {
        None if args.allow_unused || ending.was_interrupted() => None,
        None => {
            eprintln!("error: `{program}` never opened the Vulkan device ({ending})");
            if ending.is_success() {
                eprintln!("If it need not, as under a cargo runner, pass --allow-unused.");
            }
            Some(ExitCode::from(NOTHING_RAN))
        }
        Some(findings) => {
            findings.iter().for_each(|finding| eprintln!("{finding}"));
            if args.check || !findings.is_empty() {
                let plural = if findings.len() == 1 { "" } else { "s" };
                eprintln!(
                    "{} finding{plural} in `{program}` ({ending})",
                    findings.len()
                );
            }
            (!findings.is_empty() && !ending.was_interrupted()).then_some(ExitCode::FAILURE)
        }
    };
    Ok(verdict.unwrap_or_else(|| ending.imitate()))
}

fn command(args: &Exec) -> Command {
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]);
    if args.check {
        command.env("ISOGFX_CHECK", "1");
    }
    if !args.suppress.is_empty() {
        let mut list = std::env::var_os(SUPPRESS_VARIABLE).unwrap_or_default();
        args.suppress
            .iter()
            .for_each(|it| list.push(format!(";{it}")));
        command.env(SUPPRESS_VARIABLE, list);
    }
    if let Some(threads) = args.threads {
        command.env("ISOGFX_THREADS", threads.to_string());
    }
    let is_unset = |(name, _): &(&str, &str)| std::env::var_os(name).is_none();
    command.envs(VULKAN_ONLY.into_iter().filter(is_unset));
    command
}
