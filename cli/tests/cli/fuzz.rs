//! `isogfx fuzz`, and a seeded share of its cases.

use libtest_mimic::Trial;

use crate::support::Folder;

pub fn trials() -> Vec<Trial> {
    crate::trials![an_unknown_kind_lists_the_others]
}

pub fn wgpu_trials() -> Vec<Trial> {
    crate::trials![
        generated_cases_agree_and_give_no_finding,
        compute_cases_agree_with_glslang,
        a_seed_decides_the_cases_and_compare_replays_them,
    ]
}

fn an_unknown_kind_lists_the_others() {
    let run = Folder::project().isogfx("fuzz --kind nonsense");
    assert!(
        run.assert_code(2)
            .stderr
            .contains("program, layout, sampling"),
        "{run:#?}"
    );
}

fn generated_cases_agree_and_give_no_finding() {
    for arguments in ["--seed 1 --cases 200", "--seed 2 --cases 50 --check"] {
        let run = Folder::scratch("fuzz").isogfx(&format!("fuzz --no-glslang {arguments}"));
        assert!(run.assert_code(0).stdout.is_empty(), "{run:#?}");
    }
}

fn compute_cases_agree_with_glslang() {
    let run = Folder::scratch("fuzz-glslang")
        .isogfx("fuzz --seed 3 --cases 20 --kind program --kind layout");
    let last_line = run.assert_code(0).stderr.lines().last().unwrap_or_default();
    match last_line.strip_suffix(" of them also ran from glslang's SPIR-V") {
        Some(count) => assert!(count.parse::<u32>().unwrap() >= 5, "{last_line}"),
        None => eprintln!("SKIPPED: {last_line}"),
    }
}

fn a_seed_decides_the_cases_and_compare_replays_them() {
    let folder = Folder::scratch("fuzz-replay");
    let save = |seed: u32, out: &str| {
        folder
            .isogfx(&format!(
                "fuzz --no-glslang --save-all --cases 5 --seed {seed} --out {out}"
            ))
            .assert_code(0);
        folder.read(&format!("{out}/draw-{seed}-4.amber"))
    };
    let first = save(4, "first");
    assert!(first == save(4, "again") && first != save(5, "other"));
    let replay = folder.isogfx("compare --json first");
    assert_eq!(replay.assert_code(0).objects().len(), 5);
}
