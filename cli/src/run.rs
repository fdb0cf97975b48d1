//! `isogfx run`.

use std::{
    path::{Component, Path, PathBuf},
    process::ExitCode,
};

use isogfx::{Coverage, Device, DeviceOptions, Finding};
use isogfx_conformance::{Outcome, Status, run::Keep, suite::run_in_order};
use serde_json::{Value, json};

use crate::{
    Result,
    args::Run,
    console::{Console, Details, write_file},
    devices,
};

pub fn main(args: &Run) -> Result<ExitCode> {
    let scripts = args.suite.scripts()?;
    let options = options(args)?;
    let jobs = devices::jobs(args.jobs.or(args.device.threads), scripts.len());
    let mut devices = (0..jobs)
        .map(|_| devices::open(&options))
        .collect::<Result<Vec<_>>>()?;

    let wants_digest = args.suite.output.json;
    let keep = if wants_digest || args.out.is_some() {
        Keep::Resources
    } else {
        Keep::Nothing
    };
    let root = common_folder(&scripts);
    let work = |device: &mut Device, script: &PathBuf| {
        let mut outcome = devices::run_on(device, &options, script, keep);
        let mut text = String::new();
        if let Some(folder) = &args.out {
            match save_pictures(&outcome, &picture_stem(folder, script, &root)) {
                Ok(paths) => {
                    text.extend(paths.iter().map(|path| format!("  -> {}", path.display())))
                }
                Err(error) => outcome.add(Status::Error, error),
            }
        }
        let mut json = Vec::new();
        if wants_digest {
            json.push(("digest", outcome.digest().into()));
        }
        if args.check {
            json.push((
                "findings",
                outcome.findings.iter().map(finding_as_json).collect(),
            ));
        }
        if !outcome.printed.is_empty() {
            json.push(("printed", outcome.printed.clone().into()));
        }
        outcome.resources = None;
        (outcome, Details { text, json })
    };
    let mut console = Console::new("run", &args.suite.output, scripts.len());
    run_in_order(&scripts, &mut devices, work, |(outcome, details)| {
        console.report(outcome, details)
    });

    if let Some(path) = &args.coverage {
        let lcov = total_coverage(&devices).to_lcov_for(path);
        write_file(
            path,
            lcov.map_err(|error| format!("cannot write {}: {error}", path.display()))?,
        )?;
    }
    console.finish(&format!(" on {}", devices::describe(devices[0].info())))
}

fn options(args: &Run) -> Result<DeviceOptions> {
    let options = DeviceOptions {
        check: args.check,
        suppress: args.suppress.clone(),
        trace_nans: args.trace_nans,
        coverage: args.coverage.is_some(),
        all_differences: args.all_differences,
        ..args.device.options()
    };
    devices::where_checks_run(options)
}

fn finding_as_json(finding: &Finding) -> Value {
    json!({
        "kind": finding.kind.to_string(),
        "lines": finding.lines.iter().map(|at| at.line).collect::<Vec<_>>(),
        "message": finding.to_string(),
    })
}

fn total_coverage(devices: &[Device]) -> Coverage {
    let mut total = Coverage::default();
    for device in devices {
        total.merge(device.coverage());
    }
    total
}

/// The deepest folder that holds all the scripts.
fn common_folder(scripts: &[PathBuf]) -> PathBuf {
    let holds_all = |folder: &&Path| scripts.iter().all(|script| script.starts_with(folder));
    scripts[0]
        .ancestors()
        .skip(1)
        .find(holds_all)
        .unwrap_or(Path::new(""))
        .to_owned()
}

/// The script's path below `root`, without its extension, moved into `out`.
fn picture_stem(out: &Path, script: &Path, root: &Path) -> PathBuf {
    let parts = script.strip_prefix(root).unwrap_or(script).components();
    let parts = parts.filter(|part| matches!(part, Component::Normal(_)));
    out.join(parts.collect::<PathBuf>()).with_extension("")
}

fn save_pictures(outcome: &Outcome, stem: &Path) -> Result<Vec<PathBuf>> {
    let mut saved: Vec<PathBuf> = Vec::new();
    for resource in outcome.resources.iter().flatten() {
        let Some(picture) = resource.picture() else {
            continue;
        };
        // A buffer's name may hold anything, such as `../`, so two may come to the same.
        let name = resource
            .name
            .replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        let mut path = stem.as_os_str().to_owned();
        path.push(format!(".{name}.png"));
        while saved
            .iter()
            .any(|taken| taken.as_os_str().eq_ignore_ascii_case(&path))
        {
            path = Path::new(&path).with_extension("_.png").into();
        }
        write_file(path.as_ref(), picture.encode()?)?;
        saved.push(path.into());
    }
    Ok(saved)
}
