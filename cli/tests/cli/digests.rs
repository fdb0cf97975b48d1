//! `soft` gives the committed bits, whatever its threads and its SIMD level.

use libtest_mimic::Trial;

use crate::{scripts, support::Folder};

const FILE: &str = "tests/scripts/digests.txt";

pub fn trials() -> Vec<Trial> {
    crate::trials![
        are_the_committed_ones,
        ignore_the_thread_count,
        ignore_the_simd_level
    ]
}

/// A line with the digest and the path of each script.
fn digests(variables: &[(&str, &str)], scripts: &[String]) -> Vec<String> {
    let run =
        Folder::project().isogfx_with(variables, &format!("run --json {}", scripts.join(" ")));
    let objects = run.assert_code(0).objects().into_iter();
    let lines = objects
        .map(|object| ["digest", "file"].map(|key| object[key].as_str().unwrap().to_owned()));
    lines.map(|line| line.join("  ")).collect()
}

fn all_scripts() -> Vec<String> {
    [scripts::under(&["benches/workloads"]), scripts::passing()].concat()
}

#[track_caller]
fn assert_same(actual: &[String], wanted: &[String], why: &str) {
    let only_in = |these: &[String], those: &[String]| -> Vec<String> {
        these
            .iter()
            .filter(|line| !those.contains(line))
            .cloned()
            .collect()
    };
    let (new, gone) = (only_in(actual, wanted), only_in(wanted, actual));
    assert!(
        new.is_empty() && gone.is_empty(),
        "{why}\nactual: {new:#?}\nwanted: {gone:#?}"
    );
}

fn are_the_committed_ones() {
    let actual = digests(&[("ISOGFX_THREADS", "2")], &all_scripts());
    if isogfx::testing::is_updating_snapshots() {
        Folder::project().with(FILE, actual.join("\n") + "\n");
        return;
    }
    let wanted: Vec<_> = Folder::project()
        .read(FILE)
        .lines()
        .filter(|line| {
            line.split_once("  ")
                .is_none_or(|(_, script)| scripts::can_run(script))
        })
        .map(str::to_owned)
        .collect();
    let why = "if the change is meant, run `UPDATE_SNAPSHOTS=1 cargo test -p isogfx-cli digests`";
    assert_same(&actual, &wanted, why);
}

fn ignore_the_thread_count() {
    let [one, seven] =
        ["1", "7"].map(|count| digests(&[("ISOGFX_THREADS", count)], &all_scripts()));
    assert_same(&seven, &one, "7 threads differ from 1");
    let sixteen = digests(&[("ISOGFX_THREADS", "16")], &scripts::passing());
    assert_same(
        &sixteen,
        &one[one.len() - sixteen.len()..],
        "16 threads differ from 1",
    );
}

fn ignore_the_simd_level() {
    let refusal = Folder::project().isogfx_with(&[("ISOGFX_SIMD", "none")], "run examples");
    let (_, levels) = refusal
        .assert_code(2)
        .stderr
        .split_once("use one of ")
        .unwrap();
    let at = |level| digests(&[("ISOGFX_SIMD", level)], &scripts::passing());
    let scalar = at("scalar");
    for level in levels.trim().split(", ").filter(|&level| level != "scalar") {
        assert_same(&at(level), &scalar, &format!("{level} differs from scalar"));
    }
}
