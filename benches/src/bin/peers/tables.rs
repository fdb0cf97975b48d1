//! Measures jobs on every contender, and prints the tables.

#![allow(clippy::disallowed_methods, reason = "times vary anyway")]

use isogfx_benches::{Result, Scenario};

use crate::{contender::Contender, job::Job, measured::Measured};

/// One figure for each contender, isogfx first. `None` where a job failed.
type Figures = Vec<Option<f64>>;

/// A name, and its figures.
type Row = (String, Figures);

/// For each contender, all that its processes measured.
type Rounds = Vec<Vec<Measured>>;

/// A number that a measurement gives.
type Quantity = fn(&Measured) -> Option<f64>;

const MILLISECONDS: Quantity = |measured| Some(measured.time.as_secs_f64() * 1e3);
const FIRST_MILLISECONDS: Quantity = |measured| Some(measured.first_time?.as_secs_f64() * 1e3);
const MEGABYTES: Quantity = |measured| Some(measured.peak_bytes? as f64 / 1e6);

pub struct Bench {
    contenders: Vec<Contender>,
    rounds: u32,
    /// By job and thread count. Tables share them.
    measured: Vec<((Job, Option<usize>), Rounds)>,
    own_failures: usize,
}

impl Bench {
    pub fn new(contenders: Vec<Contender>, rounds: u32) -> Self {
        Self {
            contenders,
            rounds,
            measured: Vec::new(),
            own_failures: 0,
        }
    }

    pub fn finish(self) -> Result<()> {
        match self.own_failures {
            0 => Ok(()),
            count => Err(format!("{count} jobs failed on isogfx").into()),
        }
    }

    /// The name of each piece of a job's work, and the best figure of each contender for it.
    fn rows(&mut self, job: &Job, threads: Option<usize>, quantity: Quantity) -> Vec<Row> {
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
        let (all, mut rows) = (&self.measured[index].1, Vec::<Row>::new());
        for Measured { name, .. } in all.iter().flatten() {
            let best = |rounds: &Vec<Measured>| {
                let same = rounds.iter().filter(|measured| measured.name == *name);
                same.filter_map(quantity).reduce(f64::min)
            };
            if rows.iter().all(|row| row.0 != *name) {
                rows.push((name.clone(), all.iter().map(best).collect()));
            }
        }
        rows
    }

    /// The figures of the last piece of a job's work.
    fn figures(&mut self, job: &Job, threads: Option<usize>, quantity: Quantity) -> Figures {
        let row = self.rows(job, threads, quantity).pop();
        row.map_or(vec![None; self.contenders.len()], |row| row.1)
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
                    Ok(measured) => rounds.extend(measured),
                    Err(error) => {
                        eprintln!("warning: {job:?} on {}: {error}", contender.name);
                        *slot = None;
                    }
                }
            }
        }
        self.own_failures += usize::from(all[0].is_none());
        all.into_iter().map(Option::unwrap_or_default).collect()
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

    /// A table of costs, each with the ratio of the better peer's to isogfx's. Gives the ratios.
    fn print_costs(&self, [first, unit]: [&str; 2], rows: Vec<Row>) -> Vec<f64> {
        self.print_head(first, unit, &["Ratio"]);
        let mut ratios = Vec::new();
        for (name, mut figures) in rows {
            let ratio = ratio(
                figures[1..].iter().flatten().copied().reduce(f64::min),
                figures[0],
            );
            ratios.extend(ratio);
            figures.push(ratio);
            print_row(&name, &figures);
        }
        ratios
    }

    /// A table of the costs of jobs, which ends with the mean of their ratios.
    fn print_with_mean(&mut self, head: [&str; 2], jobs: &[Job], quantity: Quantity) {
        let rows = jobs.iter().flat_map(|job| self.rows(job, None, quantity));
        let rows = rows.collect();
        let ratios = self.print_costs(head, rows);
        if let Some(mean) = geometric_mean(&ratios) {
            let blanks = "| ".repeat(self.contenders.len());
            println!(
                "| **geometric mean of {}** {blanks}| **{}** |",
                ratios.len(),
                show(mean)
            );
        }
    }

    /// A table of the times of jobs, under these names.
    fn print_named(&mut self, first: &str, jobs: &[(&str, Job)]) {
        let row =
            |(name, job): &(&str, Job)| ((*name).into(), self.figures(job, None, MILLISECONDS));
        let rows = jobs.iter().map(row).collect();
        self.print_costs([first, ", ms"], rows);
    }

    pub fn print_devices(&self) -> Result<()> {
        for contender in &self.contenders {
            let measured = Job::cold_start("compute.amber").measure(contender, None);
            let measured = measured.map_err(|error| format!("{}: {error}", contender.name))?;
            println!("- {}: {}", contender.name, measured[0].device);
        }
        Ok(())
    }

    pub fn print_clients(&mut self, clients: &[Job]) {
        self.print_times("Later result", clients);
        self.print_with_mean(["First result", ", ms"], clients, FIRST_MILLISECONDS);
        // A program's peak so far is that of all its work when its last piece is done.
        let peak = |job: &Job| (job.name(), self.figures(job, None, MEGABYTES));
        let peaks = clients.iter().map(peak).collect();
        self.print_costs(["Client", ", peak MB"], peaks);
    }

    pub fn print_times(&mut self, first: &str, jobs: &[Job]) {
        self.print_with_mean([first, ", ms"], jobs, MILLISECONDS);
    }

    pub fn print_memory(&mut self, workloads: &[Job]) {
        self.print_with_mean(["Workload", ", peak MB"], workloads, MEGABYTES);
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
        self.print_named("Start", &jobs);
    }

    pub fn print_calls(&mut self) {
        let jobs = Scenario::CALLS.map(|(name, scenario)| (name, Job::Scenario(scenario)));
        self.print_named("Calls", &jobs);
    }

    pub fn print_threads(&mut self, workloads: &[Job]) {
        let cores = std::thread::available_parallelism().map_or(1, Into::into);
        let (head, apart) = (
            format!("Speed-up from 1 to {cores} threads"),
            format!("isogfx, as {cores} processes"),
        );
        self.print_head(&head, "", &[&apart]);
        let mut columns = vec![Vec::new(); self.contenders.len() + 1];
        for job in workloads {
            let [one, all] =
                [Some(1), None].map(|threads| self.figures(job, threads, MILLISECONDS));
            let ceiling = ratio(one[0], self.time_apart(job, cores));
            let figures = [ratios(one, all), vec![ceiling]].concat();
            columns
                .iter_mut()
                .zip(&figures)
                .for_each(|(column, figure)| column.extend(*figure));
            print_row(&job.name(), &figures);
        }
        let means: Figures = columns
            .iter()
            .map(|column| geometric_mean(column))
            .collect();
        print_row("**geometric mean**", &means);
    }

    /// The milliseconds for each job done, when so many processes of isogfx do it at once on a thread
    /// each. They share nothing but the machine, so this is about the most that its cores can give.
    fn time_apart(&self, job: &Job, processes: usize) -> Option<f64> {
        let rate =
            || Some(1.0 / MILLISECONDS(&job.measure(&self.contenders[0], Some(1)).ok()?[0])?);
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
