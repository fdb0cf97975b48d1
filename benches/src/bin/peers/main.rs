//! Prints `soft` beside lavapipe and SwiftShader, as Markdown tables.
//!
//! The peers run through the `wgpu` back end. Each figure comes from a process of its own, since
//! the Vulkan loader picks its driver once, and so that peak memory is that of one job.

mod contender;
mod job;
mod tables;

use std::{num::NonZeroU32, path::PathBuf, process::ExitCode};

use clap::{Parser, ValueEnum};
use isogfx_benches::{Result, name_of, own_path};
use isogfx_conformance::suite::find_scripts;

use crate::{contender::Contender, tables::Bench};

/// Prints soft beside lavapipe and SwiftShader, as Markdown tables.
#[derive(Parser)]
struct Args {
    /// The tables to print
    #[arg(default_value = "workloads")]
    tables: Vec<Table>,
    /// Only the workloads with one of these in their names
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    only: Vec<String>,
    /// The folder of the workloads [default: the project's]
    #[arg(long, value_name = "PATH")]
    workloads: Option<PathBuf>,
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
    /// The time of each workload
    Workloads,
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
    let mut contenders = vec![Contender::SOFT];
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
    let mut workloads = find_scripts(&[args
        .workloads
        .clone()
        .unwrap_or_else(|| own_path("workloads"))])?;
    workloads.retain(|path| {
        args.only.is_empty() || args.only.iter().any(|part| name_of(path).contains(part))
    });

    let mut bench = Bench::new(contenders, workloads, args.rounds.get());
    bench.print_devices()?;
    let tables = [
        (Table::Workloads, Bench::print_workloads as fn(&mut Bench)),
        (Table::Start, Bench::print_start),
        (Table::Calls, Bench::print_calls),
        (Table::Memory, Bench::print_memory),
        (Table::Threads, Bench::print_threads),
        (Table::Growth, Bench::print_growth),
    ];
    for (table, print) in tables {
        if args.tables.contains(&table) || args.tables.contains(&Table::All) {
            print(&mut bench);
        }
    }
    bench.finish()
}
