//! Prints isogfx's Vulkan driver beside lavapipe and SwiftShader, as Markdown tables.
//!
//! All three run the same program and the same SPIR-V: a client, or a job of this package on the
//! `wgpu` back end. Each figure comes from a process of its own, since the Vulkan loader picks its
//! driver once, and so that peak memory is that of one job.

mod clients;
mod contender;
mod job;
mod measured;
mod tables;

use std::{num::NonZeroU32, path::PathBuf, process::ExitCode};

use clap::{Parser, ValueEnum};
use isogfx_benches::{Result, own_path};
use isogfx_conformance::suite::find_scripts;

use crate::{clients::CLIENTS, contender::Contender, job::Job, tables::Bench};

/// Prints isogfx's Vulkan driver beside lavapipe and SwiftShader, as Markdown tables.
#[derive(Parser)]
struct Args {
    /// The tables to print
    #[arg(default_value = "workloads")]
    tables: Vec<Table>,
    /// Only the clients and workloads with one of these in their names
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    only: Vec<String>,
    /// The folder of the workloads [default: the project's]
    #[arg(long, value_name = "PATH")]
    workloads: Option<PathBuf>,
    /// Run the jobs that are not clients straight on the `soft` back end, with no driver between
    #[arg(long)]
    direct: bool,
    /// How often each figure is measured, with the contenders taking turns. The best counts
    #[arg(long, default_value = "3", value_name = "N")]
    rounds: NonZeroU32,
    /// lavapipe's ICD manifest [default: found through VK_DRIVER_FILES or in the usual folders]
    #[arg(long, value_name = "JSON")]
    lavapipe: Option<PathBuf>,
    /// SwiftShader's ICD manifest [default: the one that comes with Chromium or Chrome]
    #[arg(long, value_name = "JSON")]
    swiftshader: Option<PathBuf>,
    /// Leave out a peer
    #[arg(long, value_name = "PEER", ignore_case = true, value_parser = ["lavapipe", "swiftshader"])]
    without: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Table {
    /// The first result, a later one and the peak memory of each client program
    Clients,
    /// The time of each workload
    Workloads,
    /// The time of each workload that is hard for a CPU's vectors
    Hard,
    /// Cold start, and opening a device and compiling a shader
    Start,
    /// Many small calls, small and large frames, uploads and read-backs
    Calls,
    /// The peak memory of each workload
    Memory,
    /// The speed-up from one thread to all
    Threads,
    /// Time and memory at ten times the job
    Growth,
    /// All of the above
    All,
}

fn main() -> ExitCode {
    let done = match std::env::var(job::JOB_VARIABLE) {
        Ok(job) => job::work(&job),
        Err(_) => print_tables(&Args::parse()),
    };
    done.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn print_tables(args: &Args) -> Result<()> {
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build; figures that count need --release");
    }
    let mut contenders = vec![Contender::isogfx(args.direct)?];
    for (peer, given) in [
        (&contender::LAVAPIPE, &args.lavapipe),
        (&contender::SWIFTSHADER, &args.swiftshader),
    ] {
        if args
            .without
            .iter()
            .any(|name| name.eq_ignore_ascii_case(peer.name))
        {
            continue;
        }
        match peer.find(given.as_deref())? {
            Some(found) => contenders.push(found),
            None => eprintln!("warning: {} is not installed, and is left out", peer.name),
        }
    }
    let chosen = |mut jobs: Vec<Job>| {
        let is_named = |job: &Job| args.only.iter().any(|part| job.name().contains(part));
        jobs.retain(|job| args.only.is_empty() || is_named(job));
        jobs
    };
    let scripts = |folder: PathBuf| -> Result<_> {
        let found = find_scripts(&[folder])?;
        Ok(chosen(found.into_iter().map(Job::Workload).collect()))
    };
    let workloads = scripts(args.workloads.clone().unwrap_or(own_path("workloads")))?;
    let hard = scripts(own_path("hard-workloads"))?;
    let clients = chosen(CLIENTS.map(Job::Client).into());

    let mut bench = Bench::new(contenders, args.rounds.get());
    bench.print_devices()?;
    let is_asked = |table: &&Table| {
        args.tables
            .iter()
            .any(|it| [**table, Table::All].contains(it))
    };
    for table in Table::value_variants().iter().filter(is_asked) {
        match table {
            Table::Clients => bench.print_clients(&clients),
            Table::Workloads => bench.print_times("Workload", &workloads),
            Table::Hard => bench.print_times("Hard workload", &hard),
            Table::Start => bench.print_start(),
            Table::Calls => bench.print_calls(),
            Table::Memory => bench.print_memory(&workloads),
            Table::Threads => bench.print_threads(&workloads),
            Table::Growth => bench.print_growth(),
            Table::All => {}
        }
    }
    bench.finish()
}
