//! Measures what isogfx costs on a GPU, beside the same work written directly in wgpu and WGSL.
//!
//! The two programs take turns on one adapter, and must give the same output. The figures are
//! medians: of timestamp queries for GPU time, and of recording and submitting for CPU time.
//!
//! The arguments are the number of turns, and text that the name of the work must contain.

mod plain;
mod through_isogfx;
mod work;

use std::time::Duration;

use work::{Clock, Work};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const WARM_UP_TURNS: usize = 5;
const DEFAULT_TURNS: usize = 101;

/// One piece of work, set up by one of the two programs.
trait Program {
    /// Records and submits it, between two timestamps if `stamped`.
    fn submit(&self, stamped: bool) -> Result<()>;
    fn wait(&self) -> Result<()>;
    /// The time between the last two timestamps.
    fn gpu_time(&self) -> Result<Duration>;
    fn output(&self) -> Result<Vec<u8>>;
}

fn main() -> Result<()> {
    let turns = std::env::args()
        .nth(1)
        .map_or(Ok(DEFAULT_TURNS), |turns| turns.parse())?
        .max(1);
    let device = through_isogfx::open()?;
    let gpu = plain::Gpu::open(device.name())?;
    println!("{} ({})\n", device.name(), device.info().driver);
    println!("| Work | Clock | wgpu, µs | isogfx, µs | isogfx / wgpu |\n|---|---|---|---|---|");
    let filter = std::env::args().nth(2).unwrap_or_default();
    for (name, clock, work) in work::ALL.iter().filter(|(name, ..)| name.contains(&filter)) {
        let programs = [
            plain::set_up(&gpu, work),
            through_isogfx::set_up(&device, work)?,
        ];
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..WARM_UP_TURNS + turns {
            for (program, times) in programs.iter().zip(&mut times) {
                times.push(time(program.as_ref(), *clock)?);
            }
        }
        if !agree(work, &programs[0].output()?, &programs[1].output()?) {
            return Err(format!("{name}: the two programs' outputs differ").into());
        }
        let [plain, ours] = times.each_ref().map(|times| {
            times[WARM_UP_TURNS..]
                .iter()
                .map(|time| time.as_secs_f64() * 1e6)
        });
        // A shared host runs now faster and now slower, so only neighbouring turns compare.
        let ratio = median(
            ours.clone()
                .zip(plain.clone())
                .map(|(ours, plain)| ours / plain),
        );
        let (plain, ours) = (median(plain), median(ours));
        println!("| {name} | {clock:?} | {plain:.0} | {ours:.0} | {ratio:.3} |");
    }
    Ok(())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable_by(f64::total_cmp);
    values[values.len() / 2]
}

fn time(program: &dyn Program, clock: Clock) -> Result<Duration> {
    let start = std::time::Instant::now();
    program.submit(clock == Clock::Gpu)?;
    let cpu_time = start.elapsed();
    program.wait()?;
    if clock == Clock::Gpu {
        program.gpu_time()
    } else {
        Ok(cpu_time)
    }
}

/// Whether two outputs hold something, and differ by no more than rounding.
fn agree(work: &Work, a: &[u8], b: &[u8]) -> bool {
    let floats = bytemuck::pod_collect_to_vec::<u8, f32>;
    let close = match work {
        Work::Compute(kernel) if !kernel.texels => floats(a)
            .into_iter()
            .zip(floats(b))
            .all(|(a, b)| (a - b).abs() <= 1e-3 * a.abs().max(1.0)),
        _ => a.iter().zip(b).all(|(a, b)| a.abs_diff(*b) <= 2),
    };
    close && a.len() == b.len() && a.iter().any(|&byte| byte != 0)
}
