//! Each script of `tests/scripts`, as the README there says.

use std::{collections::BTreeSet, sync::LazyLock};

use isogfx_conformance::suite::find_scripts;
use libtest_mimic::Trial;

use crate::support::{Finished, Folder, is_installed};

const FINDINGS: &str = "tests/scripts/findings/";
const WITH_BARRIERS: [&str; 2] = [
    "benches/workloads/matmul.amber",
    "benches/workloads/prefix_scan.amber",
];
const LIMITS: &str = "tests/scripts/limits/";

/// Whether a script has the tools that it needs. The tests of SPIR-V tell if they are missing.
pub fn can_run(script: &str) -> bool {
    static HAS_ASSEMBLER: LazyLock<bool> = LazyLock::new(|| is_installed("spirv-as"));
    *HAS_ASSEMBLER || !Folder::project().read(script).contains(" SPIRV-ASM")
}

/// The scripts under these folders of the project that can run, by their paths from there.
pub fn under(folders: &[&str]) -> Vec<String> {
    let project = Folder::project().0;
    let folders: Vec<_> = folders.iter().map(|folder| project.join(folder)).collect();
    let scripts = find_scripts(&folders).unwrap().into_iter();
    let relative = scripts.map(|path| path.strip_prefix(&project).unwrap().display().to_string());
    relative
        .map(|path| path.replace('\\', "/"))
        .filter(|script| can_run(script))
        .collect()
}

/// The scripts that pass on every back end.
pub fn passing() -> Vec<String> {
    let mut scripts = under(&["examples", "tests/scripts"]);
    scripts.retain(|script| !script.starts_with(FINDINGS) && !script.starts_with(LIMITS));
    scripts
}

fn each(kind: &str, scripts: Vec<String>, test: fn(&str)) -> impl Iterator<Item = Trial> {
    scripts.into_iter().map(move |script| {
        let name = script
            .trim_start_matches("tests/scripts/")
            .trim_end_matches(".amber");
        Trial::test(format!("scripts::{kind}::{name}"), move || {
            test(&script);
            Ok(())
        })
    })
}

pub fn trials() -> impl Iterator<Item = Trial> {
    each("soft", passing(), passes_but_for_marked_findings)
        .chain(each(
            "soft",
            under(&[FINDINGS]),
            passes_but_for_marked_findings,
        ))
        .chain(each("soft", under(&[LIMITS]), ends_with_an_error))
        .chain(each(
            "barriers",
            WITH_BARRIERS.map(String::from).into(),
            races_without_any_one_barrier,
        ))
}

pub fn wgpu_trials() -> impl Iterator<Item = Trial> {
    let scripts = [passing(), under(&["benches/workloads"])].concat();
    each("wgpu", scripts, passes_on_wgpu)
}

fn passes_but_for_marked_findings(script: &str) {
    Folder::project()
        .isogfx(&format!("run {script}"))
        .assert_code(0);
    gives_the_marked_findings(script);
}

fn races_without_any_one_barrier(script: &str) {
    let text = Folder::project()
        .read(script)
        .replace("REPEAT 5", "REPEAT 1");
    let barriers: Vec<_> = text.match_indices("barrier();").collect();
    assert!(barriers.len() >= 3);
    for (start, barrier) in barriers {
        let without = [&text[..start], &text[start + barrier.len()..]].concat();
        let folder = Folder::scratch(&script.replace('/', "-")).with("without.amber", without);
        folder
            .isogfx("run --json --check without.amber")
            .assert_outcome("fail", "data-race");
    }
}

fn passes_on_wgpu(script: &str) {
    Folder::project()
        .isogfx(&format!("run --backend wgpu {script}"))
        .assert_code(0);
}

fn ends_with_an_error(script: &str) {
    let run = Folder::project().isogfx(&format!("run --json --time-limit 1 {script}"));
    run.assert_code(1).assert_outcome("error", "line ");
}

/// The kind and the line of each finding that a text marks.
pub fn marked_findings(text: &str) -> BTreeSet<(String, u64)> {
    let marks = text.lines().zip(1..).filter_map(|(text, line)| {
        Some((text.split_once("// finding:")?.1.trim().to_owned(), line))
    });
    marks.collect()
}

/// The kind and each line of the findings of a run with `--json`.
pub fn findings(run: &Finished) -> BTreeSet<(String, u64)> {
    let mut found = BTreeSet::new();
    for finding in run.object()["findings"].as_array().unwrap() {
        for line in finding["lines"].as_array().unwrap() {
            found.insert((
                finding["kind"].as_str().unwrap().to_owned(),
                line.as_u64().unwrap(),
            ));
        }
    }
    found
}

fn gives_the_marked_findings(script: &str) {
    let marked = marked_findings(&Folder::project().read(script));
    let run = Folder::project().isogfx(&format!("run --json --check {script}"));
    assert_eq!(findings(&run), marked, "{}", run.stdout);
    run.assert_outcome(if marked.is_empty() { "pass" } else { "fail" }, "");
}
