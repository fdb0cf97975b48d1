//! `isogfx compare`.

use std::{path::PathBuf, process::ExitCode};

#[cfg(feature = "wgpu")]
use isogfx::open_compare;
use isogfx::{Backend, Device, DeviceOptions};
use isogfx_compare::Tolerance;
use isogfx_conformance::{
    KeepPictures, Outcome, Reruns, report::Html, run::Keep, suite::run_in_order,
};

use crate::{
    Result,
    args::Compare,
    console::{Console, Details, write_file},
    devices,
};

/// The most scripts for which a report also shows the pictures that agree.
const MAX_ILLUSTRATED_SCRIPTS: usize = 32;

pub fn main(args: &Compare) -> Result<ExitCode> {
    let scripts = args.suite.scripts()?;
    let options = [Backend::Soft, Backend::Wgpu].map(|backend| args.time_limit.options(backend));
    let mut pairs = (0..devices::jobs(args.jobs, scripts.len()))
        .map(|_| Ok([devices::open(&options[0])?, devices::open(&options[1])?]))
        .collect::<Result<Vec<_>>>()?;

    let tolerance = Tolerance {
        float: args.float_tolerance,
        steps: args.pixel_tolerance,
        outliers: args.outliers,
    };
    let keep = match (&args.report, scripts.len()) {
        (None, _) => KeepPictures::Never,
        (Some(_), ..=MAX_ILLUSTRATED_SCRIPTS) => KeepPictures::Always,
        (Some(_), _) => KeepPictures::OfDifferences,
    };
    let by_pass = DeviceOptions {
        all_differences: true,
        ..args.time_limit.options(Backend::Compare)
    };
    let work = |[soft, wgpu]: &mut [Device; 2], script: &PathBuf| {
        let outcomes = [(&mut *soft, &options[0]), (wgpu, &options[1])]
            .map(|(device, options)| devices::run_on(device, options, script, Keep::Resources));
        let open_compare = &|| open_compare(by_pass.clone(), tolerance);
        Outcome::of_both(
            outcomes,
            &tolerance,
            keep,
            Some(Reruns { soft, open_compare }),
        )
    };
    let mut console = Console::new("compare", &args.suite.output, scripts.len());
    run_in_order(&scripts, &mut pairs, work, |outcome| {
        console.report(outcome, Details::default())
    });

    let devices = pairs[0]
        .each_ref()
        .map(|device| devices::name(device.info()));
    let mut place = format!(" on soft and {}", devices::describe(pairs[0][1].info()));
    if let Some(folder) = &args.report {
        let page = folder.join("index.html");
        write_file(
            &page,
            Html {
                outcomes: console.outcomes(),
                devices: &devices,
            }
            .to_string(),
        )?;
        place += &format!("\nthe report is {}", page.display());
    }
    console.finish(&place)
}

/// Without the GPU back end, this gives the error that says so.
#[cfg(not(feature = "wgpu"))]
fn open_compare(options: DeviceOptions, _: Tolerance) -> isogfx::Result<Device> {
    isogfx::open(options)
}
