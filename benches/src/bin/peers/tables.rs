//! Measures jobs on every contender, and prints the tables.

#![allow(clippy::disallowed_methods, reason = "times vary anyway")]

use std::path::PathBuf;

use isogfx_benches::{Result, Scenario, name_of};

use crate::{
    contender::Contender,
    job::{Job, Measured},
};

/// One figure for each contender, `soft` first. `None` where a job failed.
type Figures = Vec<Option<f64>>;

/// For each contender, what each of its processes measured.
type Rounds = Vec<Vec<Measured>>;

/// A number that a measurement gives.
type Quantity = fn(&Measured) -> Option<f64>;

const MILLISECONDS: Quantity = |measured| Some(measured.time.as_secs_f64() * 1e3);
const MEGABYTES: Quantity = |measured| Some(measured.peak_bytes? as f64 / 1e6);

pub struct Bench {
    contenders: Vec<Contender>,
    workloads: Vec<PathBuf>,
    rounds: u32,
    /// By job and thread count. Tables share them.
    measured: Vec<((Job, Option<usize>), Rounds)>,
    failures_of_soft: usize,
}

impl Bench {
    pub fn new(contenders: Vec<Contender>, workloads: Vec<PathBuf>, rounds: u32) -> Self {
        Self {
            contenders,
            workloads,
            rounds,
            measured: Vec::new(),
            failures_of_soft: 0,
        }
    }

    pub fn finish(self) -> Result<()> {
        match self.failures_of_soft {
            0 => Ok(()),
            count => Err(format!("{count} jobs failed on soft").into()),
        }
    }

    fn figures(&mut self, job: &Job, threads: Option<usize>, quantity: Quantity) -> Figures {
        let key = (job.clone(), threads);
        let index = self
            .measured
            .iter()
            .position(|known| known.0 == key)
            .unwrap_or_else(|| {
                let rounds = self.measure(job, threads);
                self.measured.push((key, rounds));
                self.measured.len() - 1
            });
        let best = |rounds: &Vec<Measured>| rounds.iter().filter_map(quantity).reduce(f64::min);
        self.measured[index].1.iter().map(best).collect()
    }

    /// A contender that fails in any round has no figure.
    fn measure(&mut self, job: &Job, threads: Option<usize>) -> Rounds {
        let can_run =
            |contender: &Contender| threads.is_none() || contender.threads_variable.is_some();
        let mut all: Vec<_> = self
            .contenders
            .iter()
            .map(|it| can_run(it).then(Vec::new))
            .collect();
        for _ in 0..self.rounds {
            for (contender, slot) in self.contenders.iter().zip(&mut all) {
                let Some(rounds) = slot else { continue };
                match job.measure(contender, threads) {
                    Ok(measured) => rounds.push(measured),
                    Err(error) => {
                        eprintln!("warning: {job:?} on {}: {error}", contender.name);
                        *slot = None;
                    }
                }
            }
        }
        self.failures_of_soft += usize::from(all[0].is_none());
        all.into_iter().map(Option::unwrap_or_default).collect()
    }

    fn workload_jobs(&self) -> Vec<(String, Job)> {
        self.workloads
            .iter()
            .map(|path| (name_of(path), Job::Workload(path.clone())))
            .collect()
    }

    fn print_head(&self, first: &str, unit: &str, last: &[&str]) {
        let names = self
            .contenders
            .iter()
            .map(|contender| format!("{}{unit}", contender.name));
        let columns: Vec<_> = names.chain(last.iter().map(ToString::to_string)).collect();
        println!(
            "\n| {first} | {} |\n|---|{}",
            columns.join(" | "),
            "--:|".repeat(columns.len())
        );
    }

    /// A table of costs, each with the ratio of the better peer's to `soft`'s. Gives the ratios.
    fn print_costs(
        &mut self,
        head: [&str; 2],
        jobs: &[(String, Job)],
        quantity: Quantity,
    ) -> Vec<f64> {
        self.print_head(head[0], head[1], &["better peer / soft"]);
        let mut ratios = Vec::new();
        for (name, job) in jobs {
            let mut figures = self.figures(job, None, quantity);
            let ratio = ratio(
                figures[1..].iter().flatten().copied().reduce(f64::min),
                figures[0],
            );
            ratios.extend(ratio);
            figures.push(ratio);
            print_row(name, &figures);
        }
        ratios
    }

    fn print_workload_costs(&mut self, unit: &str, quantity: Quantity) {
        let ratios = self.print_costs(["Workload", unit], &self.workload_jobs(), quantity);
        if let Some(mean) = geometric_mean(&ratios) {
            let blanks = "| ".repeat(self.contenders.len());
            println!(
                "| **geometric mean of {}** {blanks}| **{}** |",
                ratios.len(),
                show(mean)
            );
        }
    }

    pub fn print_devices(&self) -> Result<()> {
        for contender in &self.contenders {
            let measured = Job::cold_start("compute.amber").measure(contender, None);
            let measured = measured.map_err(|error| format!("{}: {error}", contender.name))?;
            println!("- {}: {}", contender.name, measured.device);
        }
        Ok(())
    }

    pub fn print_workloads(&mut self) {
        self.print_workload_costs(", ms", MILLISECONDS);
    }

    pub fn print_memory(&mut self) {
        self.print_workload_costs(", peak MB", MEGABYTES);
    }

    pub fn print_start(&mut self) {
        let jobs = [
            (
                "process start to a checked dispatch",
                Job::cold_start("compute.amber"),
            ),
            (
                "process start to a checked picture",
                Job::cold_start("render.amber"),
            ),
            (
                "open a device, compile and run 200 lines",
                Job::OpenAndCompile,
            ),
        ];
        self.print_costs(
            ["Start", ", ms"],
            &jobs.map(|(name, job)| (name.into(), job)),
            MILLISECONDS,
        );
    }

    pub fn print_calls(&mut self) {
        let jobs = Scenario::CALLS.map(|(name, scenario)| (name.into(), Job::Scenario(scenario)));
        self.print_costs(["Calls", ", ms"], &jobs, MILLISECONDS);
    }

    pub fn print_threads(&mut self) {
        let cores = std::thread::available_parallelism().map_or(1, Into::into);
        let (head, apart) = (
            format!("Speed-up from 1 to {cores} threads"),
            format!("soft, as {cores} processes"),
        );
        self.print_head(&head, "", &[&apart]);
        let mut columns = vec![Vec::new(); self.contenders.len() + 1];
        for (name, job) in self.workload_jobs() {
            let [one, all] =
                [Some(1), None].map(|threads| self.figures(&job, threads, MILLISECONDS));
            let ceiling = ratio(one[0], self.time_apart(&job, cores));
            let figures = [ratios(one, all), vec![ceiling]].concat();
            columns
                .iter_mut()
                .zip(&figures)
                .for_each(|(column, figure)| column.extend(*figure));
            print_row(&name, &figures);
        }
        let means: Figures = columns
            .iter()
            .map(|column| geometric_mean(column))
            .collect();
        print_row("**geometric mean**", &means);
    }

    /// The milliseconds for each job done, when so many processes of `soft` do it at once on a thread
    /// each. They share nothing but the machine, so this is about the most that its cores can give.
    fn time_apart(&self, job: &Job, processes: usize) -> Option<f64> {
        let rate = || Some(1.0 / MILLISECONDS(&job.measure(&self.contenders[0], Some(1)).ok()?)?);
        let rates: Option<f64> = std::thread::scope(|scope| {
            let all: Vec<_> = (0..processes).map(|_| scope.spawn(rate)).collect();
            all.into_iter().map(|thread| thread.join().ok()?).sum()
        });
        Some(1.0 / rates?)
    }

    pub fn print_growth(&mut self) {
        self.print_head("Growth at 10x", "", &[]);
        for (name, pair) in Scenario::GROWTH {
            for (what, quantity) in [("time", MILLISECONDS), ("peak memory", MEGABYTES)] {
                let [small, large] =
                    pair.map(|it| self.figures(&Job::Scenario(it), None, quantity));
                print_row(&format!("{name}: {what}"), &ratios(large, small));
            }
        }
    }
}

fn geometric_mean(figures: &[f64]) -> Option<f64> {
    let logarithms = figures.iter().map(|figure| figure.ln());
    (!figures.is_empty()).then(|| (logarithms.sum::<f64>() / figures.len() as f64).exp())
}

fn ratio(above: Option<f64>, below: Option<f64>) -> Option<f64> {
    Some(above? / below?)
}

fn ratios(above: Figures, below: Figures) -> Figures {
    above
        .into_iter()
        .zip(below)
        .map(|(above, below)| ratio(above, below))
        .collect()
}

/// A figure with three significant digits, or all those before the point.
fn show(figure: f64) -> String {
    let decimals = (2.0 - figure.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{figure:.decimals$}")
}

fn print_row(name: &str, figures: &[Option<f64>]) {
    let cells: Vec<_> = figures
        .iter()
        .map(|figure| figure.map_or("-".into(), show))
        .collect();
    println!("| {name} | {} |", cells.join(" | "));
}
