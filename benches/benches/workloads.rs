//! The workloads on `soft`, under criterion, which tells whether a change made them faster.

use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use isogfx::Backend;
use isogfx_benches::{Result, name_of, own_path, run_checked};
use isogfx_conformance::{run::device_options, suite::find_scripts};

fn main() -> Result<()> {
    let device = isogfx::open(device_options(Backend::Soft))?;
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    let mut group = criterion.benchmark_group("soft");
    group.sampling_mode(SamplingMode::Flat);
    for script in find_scripts(&[own_path("workloads")])? {
        // Each run of the script gives several warm turns.
        let runs =
            std::iter::repeat_with(|| run_checked(&script, &device).expect("the workload passes"));
        let mut turns = runs.flat_map(|outcome| {
            assert!(
                outcome.turns.len() > 1,
                "a workload has at least two timed turns"
            );
            outcome.turns.into_iter().skip(1)
        });
        group.bench_function(name_of(&script), |bencher| {
            bencher.iter_custom(|count| turns.by_ref().take(count as usize).sum());
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
