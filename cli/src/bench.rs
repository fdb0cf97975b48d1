//! `isogfx bench`.

use std::{process::ExitCode, time::Duration};

use isogfx::DeviceOptions;
use isogfx_conformance::{
    Status,
    run::{Keep, run_file},
};

use crate::{
    Result,
    args::Bench,
    console::{Console, Details},
    devices,
};

pub fn main(args: &Bench) -> Result<ExitCode> {
    let scripts = args.suite.scripts()?;
    let device = devices::open(&devices::where_checks_run(DeviceOptions {
        check: args.check,
        ..args.device.options()
    })?)?;
    let mut console = Console::new("bench", &args.suite.output, scripts.len());
    for script in &scripts {
        let mut outcome = run_file(script, &device, Keep::Nothing);
        if outcome.status == Status::Pass && outcome.turns.is_empty() {
            outcome.add(
                Status::Error,
                "nothing to time: there is no `RUN TIMED_EXECUTION`",
            );
        }
        // A run with wrong results has no score.
        if outcome.status != Status::Pass {
            outcome.turns.clear();
        }
        let [first, median] = [outcome.turns.first().copied(), outcome.median_turn()]
            .map(|time| time.map(milliseconds));
        let show = |name, time: Option<f64>| time.map(|time| format!("  {name} {time:.2} ms"));
        let details = Details {
            text: show("first", first)
                .into_iter()
                .chain(show("median", median))
                .collect(),
            json: vec![("first_ms", first.into()), ("median_ms", median.into())],
        };
        console.report(outcome, details);
    }
    console.finish(&format!(" on {}", devices::describe(device.info())))
}

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}
