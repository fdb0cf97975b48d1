//! The command line: its output, its files and its exit statuses.

use std::{fs::File, io::BufReader};

use isogfx_conformance::Picture;
use libtest_mimic::Trial;
use serde_json::json;

use crate::support::{Folder, compute_script, fill_script};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_folder_gives_one_object_for_each_script_in_order,
        the_status_is_2_for_a_wrong_call_or_when_no_script_ran,
        the_digest_follows_the_contents,
        out_saves_images_inside_its_folder,
        shards_split_a_suite_and_junit_counts_it,
        bench_times_only_right_results,
        check_marks_the_faulty_line,
        findings_fail_a_script_only_under_check,
        printed_text_is_shown_in_order,
        coverage_is_written_as_lcov,
        coverage_names_only_files_that_hold_its_lines,
        a_stopped_shader_names_the_option_that_raises_the_limit,
        devices_lists_soft,
    ]
}

fn counting() -> String {
    compute_script(
        "result[i] = i;",
        "RUN pipeline 1 1 1\nEXPECT result IDX 0 EQ 0 1 2 3",
    )
}

const UNSUPPORTED: &str = "#!amber\nDEVICE_FEATURE sparseBinding\n";

fn mixed_suite(name: &str) -> Folder {
    Folder::scratch(name)
        .with("suite/a.amber", counting())
        .with("suite/b.amber", counting().replace("2 3", "2 4"))
        .with("suite/deep/c.amber", UNSUPPORTED)
        .with("suite/deep/d.amber", "not a script")
        .with("suite/notes.txt", "")
}

fn a_folder_gives_one_object_for_each_script_in_order() {
    let run = mixed_suite("folder").isogfx("run --json suite");
    let objects = run.assert_code(1).objects();
    let found: Vec<_> = objects
        .iter()
        .map(|object| json!([object["file"], object["status"]]))
        .collect();
    let wanted = json!([
        ["suite/a.amber", "pass"],
        ["suite/b.amber", "fail"],
        ["suite/deep/c.amber", "skip"],
        ["suite/deep/d.amber", "error"]
    ]);
    assert_eq!(
        json!(found).to_string().replace("\\\\", "/"),
        wanted.to_string()
    );
    assert!(
        objects[2]["message"]
            .as_str()
            .unwrap()
            .contains("sparseBinding")
    );
}

fn the_status_is_2_for_a_wrong_call_or_when_no_script_ran() {
    let folder = mixed_suite("statuses").with("empty/notes.txt", "");
    folder
        .isogfx("run suite/a.amber suite/deep/c.amber")
        .assert_code(0);
    let calls = [
        "",
        "run",
        "run missing.amber",
        "run empty",
        "run suite/deep/c.amber",
    ];
    let options = [
        "--backend metal",
        "--threads 0",
        "--shard 3/2",
        "--check --backend wgpu",
    ];
    for call in calls
        .map(String::from)
        .into_iter()
        .chain(options.map(|it| format!("run {it} suite")))
    {
        assert!(
            !folder.isogfx(&call).assert_code(2).stderr.is_empty(),
            "{call}"
        );
    }
}

fn the_digest_follows_the_contents() {
    let script = |body| compute_script(body, "RUN pipeline 1 1 1");
    let folder = Folder::scratch("digest")
        .with("a.amber", script("result[i] = 2u * i;"))
        .with("b.amber", script("result[i] = i + i;"))
        .with("c.amber", script("result[i] = i * i;"));
    let objects = folder.isogfx("run --json .").assert_code(0).objects();
    assert_eq!(objects[0]["digest"], objects[1]["digest"]);
    assert_ne!(objects[0]["digest"], objects[2]["digest"]);
}

fn out_saves_images_inside_its_folder() {
    let script = fill_script("vec4(1, 0.2, 0, 1)", "");
    let folder = Folder::scratch("out")
        .with("suite/one/fill.amber", &script)
        .with(
            "suite/two/fill.amber",
            script.replace(" frame ", " ../frame "),
        );
    folder.isogfx("run --out pictures suite").assert_code(0);
    for file in [
        "pictures/one/fill.frame.png",
        "pictures/two/fill.___frame.png",
    ] {
        let picture = Picture::decode(BufReader::new(File::open(folder.0.join(file)).unwrap()));
        let wanted = Picture {
            width: 8,
            height: 4,
            rgba: [255, 51, 0, 255].repeat(32),
        };
        assert_eq!(picture.unwrap(), wanted);
    }
}

fn shards_split_a_suite_and_junit_counts_it() {
    let folder = mixed_suite("shards");
    folder
        .isogfx("run --shard 1/2 --junit reports/1.xml suite")
        .assert_code(0);
    folder
        .isogfx("run --shard 2/2 --junit reports/2.xml suite")
        .assert_code(1);
    assert!(
        folder
            .read("reports/1.xml")
            .contains(r#"tests="2" failures="0" errors="0" skipped="1""#)
    );
    assert!(
        folder
            .read("reports/2.xml")
            .contains(r#"tests="2" failures="1" errors="1" skipped="0""#)
    );
}

fn bench_times_only_right_results() {
    let commands = "REPEAT 3\nRUN TIMED_EXECUTION pipeline 1 1 1\nEND\nEXPECT result IDX 0 EQ 3";
    let folder = Folder::scratch("bench")
        .with("right.amber", compute_script("result[i] += 1u;", commands))
        .with("wrong.amber", compute_script("result[i] += 2u;", commands))
        .with("untimed.amber", counting());
    let right = folder
        .isogfx("bench --json right.amber")
        .assert_code(0)
        .object();
    assert!(
        ["first_ms", "median_ms"]
            .iter()
            .all(|key| right[key].as_f64() > Some(0.0)),
        "{right}"
    );
    assert!(
        folder
            .isogfx("bench --json wrong.amber")
            .assert_code(1)
            .object()["median_ms"]
            .is_null()
    );
    folder
        .isogfx("bench --json untimed.amber")
        .assert_outcome("error", "TIMED_EXECUTION");
}

fn check_marks_the_faulty_line() {
    let folder = Folder::scratch("check")
        .with(
            "good.wgsl",
            "override size: u32; @compute @workgroup_size(size) fn main() {}",
        )
        .with("shaders/common.h", "const float HALF = 0.5;\n")
        .with(
            "shaders/bad.frag",
            "#version 450\n#include \"common.h\"\nvoid main() { HALF * SCALE; }\n",
        );
    folder
        .isogfx("check good.wgsl shaders -D SCALE=2.0")
        .assert_code(0);
    folder
        .isogfx("check --json shaders")
        .assert_code(1)
        .assert_outcome("fail", "bad.frag:3");
    folder
        .isogfx("check --json shaders/common.h")
        .assert_outcome("error", ".vert");
}

fn findings_fail_a_script_only_under_check() {
    let script = compute_script("result[i + 1u] = i;", "RUN pipeline 1 1 1");
    let folder = Folder::scratch("findings").with("a.amber", script);
    assert!(
        folder
            .isogfx("run --json a.amber")
            .assert_code(0)
            .object()
            .get("findings")
            .is_none()
    );
    let finding = &folder
        .isogfx("run --json --check a.amber")
        .assert_code(1)
        .object()["findings"][0];
    assert_eq!(
        json!([finding["kind"], finding["lines"]]),
        json!(["out-of-bounds", [6]])
    );
}

fn printed_text_is_shown_in_order() {
    let script = compute_script(r#"debugPrintfEXT("at %u", i);"#, "RUN pipeline 1 1 1");
    let folder = Folder::scratch("printf").with("a.amber", script);
    let printed = &folder.isogfx("run --json a.amber").object()["printed"];
    assert_eq!(*printed, json!(["at 0", "at 1", "at 2", "at 3"]));
    assert!(folder.isogfx("run a.amber").stdout.contains("at 3"));
}

fn coverage_is_written_as_lcov() {
    let body = "if (i == 0u)\nresult[i] = 1u;\nif (i > 9u)\nresult[i] = 2u;\n";
    let folder =
        Folder::scratch("coverage").with("a.amber", compute_script(body, "RUN pipeline 1 1 1"));
    folder
        .isogfx("run --coverage lcov.info a.amber")
        .assert_code(0);
    let lcov = folder.read("lcov.info");
    assert!(
        ["SF:a.amber\n", "DA:7,1\n", "DA:9,0\n"]
            .iter()
            .all(|line| lcov.contains(line)),
        "{lcov}"
    );
}

fn coverage_names_only_files_that_hold_its_lines() {
    let including = |statement: &str| {
        let script = compute_script("\n#include \"lib/step.glsl\"\n", "RUN pipeline 1 1 1");
        script.replace(
            "#!amber",
            &format!("#!amber\nVIRTUAL_FILE lib/step.glsl\n{statement}\nEND"),
        )
    };
    let statements = ["result[i] = 1u;", "result[i] = 2u;"];
    let folder = Folder::scratch("coverage-sources")
        .with("a.amber", including(statements[0]))
        .with("b.amber", including(statements[1]));
    folder
        .isogfx("run --jobs 1 --coverage out/lcov.info a.amber b.amber")
        .assert_code(0);

    let (lcov, mut source, mut counted) = (folder.read("out/lcov.info"), String::new(), Vec::new());
    for record in lcov.lines() {
        if let Some(path) = record.strip_prefix("SF:") {
            source = std::fs::read_to_string(path).expect(path);
        } else if let Some((line, count)) = record
            .strip_prefix("DA:")
            .and_then(|data| data.split_once(','))
        {
            let text = source
                .lines()
                .nth(line.parse::<usize>().unwrap() - 1)
                .unwrap();
            counted.push((text.to_owned(), count));
        }
    }
    for statement in statements {
        assert!(
            counted.contains(&(statement.to_owned(), "4")),
            "{counted:?}"
        );
    }
}

fn a_stopped_shader_names_the_option_that_raises_the_limit() {
    let script = compute_script("while (result[0] == 0u);", "RUN pipeline 1 1 1");
    Folder::scratch("time-limit")
        .with("a.amber", script)
        .isogfx("run --json --time-limit 0.05 a.amber")
        .assert_outcome("error", "after 50ms; if it does end, raise `--time-limit`");
}

fn devices_lists_soft() {
    assert!(
        Folder::project()
            .isogfx("devices")
            .assert_code(0)
            .stdout
            .starts_with("soft")
    );
}
