//! One measurement, in a process of its own.

use std::{
    io::{BufRead, BufReader},
    path::PathBuf,
    process::Stdio,
    time::{Duration, Instant},
};

use isogfx::Backend;
use isogfx_benches::{Result, Scenario, name_of, own_path, run_checked, time_workload};
use isogfx_conformance::run::device_options;

use crate::{clients, contender::Contender, measured::Measured};

/// Holds the job of a process that this program starts.
pub const JOB_VARIABLE: &str = "ISOGFX_BENCH_JOB";

#[derive(Clone, Debug, PartialEq)]
pub enum Job {
    Workload(PathBuf),
    Scenario(Scenario),
    /// From the start of the process to the checked result of this script.
    ColdStart(PathBuf),
    OpenAndCompile,
    /// A program of [`clients::CLIENTS`].
    Client(&'static str),
}

/// What the process of a job prints, as JSON: its device, time and peak memory, or why it failed.
type Answer = std::result::Result<(String, Duration, Option<u64>), String>;

impl Job {
    pub fn cold_start(script: &str) -> Self {
        Self::ColdStart(own_path("start").join(script))
    }

    /// What tables call it.
    pub fn name(&self) -> String {
        match self {
            Self::Workload(script) => name_of(script),
            Self::Client(program) => (*program).into(),
            _ => self.encode(),
        }
    }

    fn encode(&self) -> String {
        match self {
            Self::Workload(script) => format!("workload {}", script.display()),
            Self::ColdStart(script) => format!("start {}", script.display()),
            _ => format!("{self:?}"),
        }
    }

    fn decode(text: &str) -> Option<Self> {
        let calls = Scenario::CALLS.into_iter().map(|named| named.1);
        let scenarios = calls.chain(Scenario::GROWTH.into_iter().flat_map(|named| named.1));
        let mut fixed = scenarios.map(Self::Scenario).chain([Self::OpenAndCompile]);
        match text.split_once(' ') {
            Some(("workload", script)) => Some(Self::Workload(script.into())),
            Some(("start", script)) => Some(Self::ColdStart(script.into())),
            _ => fixed.find(|job| job.encode() == text),
        }
    }

    /// Runs it in a new process, on all cores unless `threads` says otherwise.
    pub fn measure(&self, contender: &Contender, threads: Option<usize>) -> Result<Vec<Measured>> {
        if let Self::Client(program) = self {
            return clients::measure(program, contender.command(clients::python()?, threads));
        }
        let mut command = contender.command(std::env::current_exe()?, threads);
        command
            .env(JOB_VARIABLE, self.encode())
            .stdout(Stdio::piped());

        let started = Instant::now();
        let mut child = command.spawn()?;
        let mut line = String::new();
        BufReader::new(child.stdout.take().ok_or("no pipe")?).read_line(&mut line)?;
        let until_result = started.elapsed();
        let status = child.wait()?;
        let answer: Answer =
            serde_json::from_str(&line).map_err(|_| format!("it ended with {status}"))?;
        let (device, time, peak_bytes) = answer?;
        let time = if matches!(self, Self::ColdStart(_)) {
            until_result
        } else {
            time
        };
        Ok(vec![Measured {
            name: self.name(),
            device,
            first_time: None,
            time,
            peak_bytes,
        }])
    }
}

/// Does the job in this process, and prints the result before anything is torn down.
pub fn work(job: &str) -> Result<()> {
    let job = Job::decode(job).ok_or("unknown job")?;
    let started = Instant::now();
    let device = isogfx::open(device_options(Backend::Auto))?;
    let time = match &job {
        Job::Workload(script) => time_workload(script, &device),
        Job::Scenario(scenario) => scenario.time(&device),
        Job::ColdStart(script) => run_checked(script, &device).map(|_| started.elapsed()),
        Job::OpenAndCompile => Scenario::compile_long_shader(&device).map(|()| started.elapsed()),
        Job::Client(_) => unreachable!("a client is a program of its own"),
    };
    let name = format!("{}, {}", device.name(), device.info().driver);
    let answer: Answer = time
        .map(|time| (name, time, peak_bytes()))
        .map_err(|error| error.to_string());
    println!("{}", serde_json::to_string(&answer)?);
    Ok(())
}

fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? * 1024)
}
