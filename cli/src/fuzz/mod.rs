//! `isogfx fuzz`.

mod glslang;

use std::{fs, process::ExitCode};

use isogfx::{Backend, DeviceOptions};
use isogfx_conformance::{
    Status,
    generate::{Case, Fuzzer, Kind, Reference},
    suite::run_in_order,
};

use self::glslang::Glslang;
use crate::{
    Result,
    args::Fuzz,
    console::{Console, Details, write_file},
    devices,
};

pub fn main(args: &Fuzz) -> Result<ExitCode> {
    let kinds = if args.kind.is_empty() {
        &Kind::ALL[..]
    } else {
        &args.kind
    };
    let cases = (0..args.cases.into()).zip(kinds.iter().cycle());
    let cases: Vec<_> = cases
        .map(|(index, &kind)| Case {
            kind,
            seed: args.seed,
            index,
        })
        .collect();

    let open = |backend| {
        let check = args.check && backend == Backend::Soft;
        devices::open(&DeviceOptions {
            check,
            ..args.time_limit.options(backend)
        })
    };
    let pairs = (0..devices::jobs(args.jobs, cases.len()))
        .map(|_| Ok([open(Backend::Soft)?, open(Backend::Wgpu)?]));
    let pairs = pairs.collect::<Result<Vec<_>>>()?;
    let gpu = pairs[0][1].info().clone();
    let glslang = if args.no_glslang {
        Err("--no-glslang was given".into())
    } else {
        Glslang::open(&gpu.name)
    };
    let reference = glslang
        .as_ref()
        .ok()
        .map(|glslang| glslang as &dyn Reference);
    let mut fuzzers = Vec::new();
    for (job, devices) in pairs.into_iter().enumerate() {
        let journal = args.out.join(format!("running-{}-{job}.amber", args.seed));
        write_file(&journal, "")?;
        fuzzers.push(Fuzzer {
            devices,
            reference,
            journal,
        });
    }

    let mut console = Console::new("fuzz", &args.output, cases.len());
    let mut referenced = 0;
    run_in_order(
        &cases,
        &mut fuzzers,
        |fuzzer, &case| fuzzer.run(case),
        |mut verdict| {
            referenced += usize::from(verdict.has_reference);
            let passed = verdict.outcome.status == Status::Pass;
            if passed && !args.save_all {
                return console.count(verdict.outcome);
            }
            verdict.outcome.file = args.out.join(&verdict.outcome.file);
            if let Err(error) = write_file(&verdict.outcome.file, verdict.script) {
                verdict.outcome.add(Status::Error, error);
            }
            console.report(verdict.outcome, Details::default());
        },
    );
    for fuzzer in &fuzzers {
        fs::remove_file(&fuzzer.journal)?;
    }
    // This fails, as it should, where the folder holds anything.
    fs::remove_dir(&args.out).ok();
    let glslang = match &glslang {
        Ok(_) => format!("{referenced} of them also ran from glslang's SPIR-V"),
        Err(reason) => format!("none ran from glslang's SPIR-V: {reason}"),
    };
    console.finish(&format!(
        " on soft and {}\n{glslang}",
        devices::describe(&gpu)
    ))
}
