//! What every command does with outcomes: prints them, shows progress, and sums them up.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use isogfx_conformance::{
    Outcome, Status,
    report::{Junit, summary},
    suite::find_scripts,
};
use serde_json::{Value, json};

use crate::{
    NOTHING_RAN, Result,
    args::{Output, Suite},
};

/// How often a log file, which cannot show a bar, gets a line of progress.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

impl Suite {
    /// The scripts of this shard. There is at least one.
    pub fn scripts(&self) -> Result<Vec<PathBuf>> {
        let mut scripts = find_scripts(&self.paths)?;
        if let Some(shard) = self.shard {
            scripts = shard.select(scripts);
        }
        match scripts.is_empty() {
            true => Err("no script ran: there is no .amber file to run".into()),
            false => Ok(scripts),
        }
    }
}

/// What one command adds to the line of a file.
#[derive(Default)]
pub struct Details {
    /// Follows the file's name, for people.
    pub text: String,
    /// More members of its JSON object.
    pub json: Vec<(&'static str, Value)>,
}

pub struct Console<'a> {
    command: &'static str,
    output: &'a Output,
    outcomes: Vec<Outcome>,
    total: usize,
    bar: ProgressBar,
    started: Instant,
    last_logged: Instant,
}

impl<'a> Console<'a> {
    pub fn new(command: &'static str, output: &'a Output, total: usize) -> Self {
        let bar = ProgressBar::new(total as u64);
        if let Ok(style) = ProgressStyle::with_template("{wide_bar} {pos}/{len} {elapsed} {msg}") {
            bar.set_style(style);
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(500));
        }
        let started = Instant::now();
        Self {
            command,
            output,
            outcomes: Vec::new(),
            total,
            bar,
            started,
            last_logged: started,
        }
    }

    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    pub fn report(&mut self, outcome: Outcome, details: Details) {
        let text = match self.output.json {
            true => as_json(&outcome, details),
            false => as_text(&outcome, &details),
        };
        self.bar.suspend(|| print_line(&text));
        self.count(outcome);
    }

    /// Takes an outcome into the totals without printing it.
    pub fn count(&mut self, outcome: Outcome) {
        self.outcomes.push(outcome);
        self.bar.inc(1);
        if !self.bar.is_hidden() {
            self.bar.set_message(summary(&self.outcomes));
        } else if self.last_logged.elapsed() > LOG_INTERVAL {
            self.last_logged = Instant::now();
            eprintln!(
                "[{}/{}] {}",
                self.outcomes.len(),
                self.total,
                summary(&self.outcomes)
            );
        }
    }

    /// Prints the totals, which `place` follows, and gives the exit status.
    pub fn finish(self, place: &str) -> Result<ExitCode> {
        self.bar.finish_and_clear();
        let seconds = self.started.elapsed().as_secs_f64();
        eprintln!("{} in {seconds:.2} s{place}", summary(&self.outcomes));
        if let Some(path) = &self.output.junit {
            let name = format!("isogfx {}", self.command);
            write_file(
                path,
                Junit {
                    name: &name,
                    outcomes: &self.outcomes,
                }
                .to_string(),
            )?;
        }
        let statuses = || self.outcomes.iter().map(|outcome| outcome.status);
        if statuses().any(Status::is_failure) {
            Ok(ExitCode::FAILURE)
        } else if statuses().any(|status| status == Status::Pass) {
            Ok(ExitCode::SUCCESS)
        } else {
            Err("no script ran: every one was skipped".into())
        }
    }
}

fn as_json(outcome: &Outcome, details: Details) -> String {
    let mut object = json!({
        "file": outcome.file.to_string_lossy(),
        "status": outcome.status.to_string(),
        "message": outcome.message,
    });
    for (key, value) in details.json {
        object[key] = value;
    }
    object.to_string()
}

fn as_text(outcome: &Outcome, details: &Details) -> String {
    let mut text = format!(
        "{:5} {}{}",
        outcome.status,
        outcome.file.display(),
        details.text
    );
    for line in outcome
        .printed
        .iter()
        .chain([&outcome.message])
        .flat_map(|text| text.lines())
    {
        text += "\n      ";
        text += line;
    }
    text
}

/// Prints to the standard output, and ends the process once nobody reads that any more.
pub fn print_line(text: &str) {
    if let Err(error) = writeln!(io::stdout(), "{text}") {
        if error.kind() != io::ErrorKind::BrokenPipe {
            eprintln!("error: cannot print: {error}");
        }
        std::process::exit(NOTHING_RAN.into());
    }
}

/// Writes a file, and makes its folder if need be.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    let written = folder.and_then(|()| std::fs::write(path, contents));
    Ok(written.map_err(|error| format!("cannot write {}: {error}", path.display()))?)
}
