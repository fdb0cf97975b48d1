//! Scripts just past the limits of the runner and of `soft`, each run under a cap on its memory.
//! Those of the front ends are tested with them.

use std::{fmt::Write, process::Command};

use libtest_mimic::Trial;

use crate::support::{Folder, compute_script, fill_script};

/// The address space that a run may take.
const CAP_KIB: u64 = 3 << 20;

pub fn trials() -> Vec<Trial> {
    let trials = crate::trials![
        bytes_of_buffers,
        numbers_in_a_struct,
        cells_of_a_grid,
        vertices_of_a_fan,
        lane_operations,
        large_variables,
        wgsl_functions,
        printed_text,
        memory_that_is_watched_for_races,
    ];
    let lacks_a_cap = !cfg!(target_os = "linux");
    trials
        .into_iter()
        .map(|trial| trial.with_ignored_flag(lacks_a_cap))
        .collect()
}

/// Runs a script, and asserts the exit status and a part of what is printed.
#[track_caller]
fn assert_capped(name: &str, options: &str, script: &str, code: i32, part: &str) {
    let folder = Folder::scratch(name).with("script.amber", format!("#!amber\n{script}"));
    let command = format!(
        "ulimit -v {CAP_KIB}; exec \"$0\" run --backend soft --threads 2 {options} script.amber 2>&1"
    );
    let output = Command::new("sh")
        .current_dir(&folder.0)
        .env("ISOGFX_LOG", "warn")
        .args(["-c", &command, env!("CARGO_BIN_EXE_isogfx")])
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    let ending = &text[text.ceil_char_boundary(text.len().saturating_sub(2000))..];
    assert!(
        output.status.code() == Some(code) && ending.contains(part),
        "{}: {ending}",
        output.status
    );
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

/// A script that runs one workgroup of a shader with these functions before `main`.
fn with_functions(functions: &str, body: &str) -> String {
    compute_script(body, "RUN pipeline 1 1 1")
        .replace("void main()", &format!("{functions} void main()"))
}

fn bytes_of_buffers() {
    let buffer =
        |name: usize, size: u64| format!("BUFFER b{name} DATA_TYPE uint8 SIZE {size} FILL 0\n");
    assert_capped(
        "one-buffer",
        "",
        &buffer(0, (1 << 30) + 1),
        1,
        "the limit is 1073741824",
    );
    let all = lines(4, |name| buffer(name, 1 << 30)) + &buffer(4, 1);
    assert_capped(
        "all-buffers",
        "",
        &all,
        1,
        "the buffers pass 4294967296 bytes",
    );
}

fn numbers_in_a_struct() {
    let mut script = "STRUCT s0\nfloat a\nEND\n".to_owned();
    for inner in 0..16 {
        writeln!(script, "STRUCT s{}\ns{inner} a\ns{inner} b\nEND", inner + 1).unwrap();
    }
    script += "STRUCT last\ns16 a\nfloat b\nEND\n";
    assert_capped(
        "struct",
        "",
        &script,
        1,
        "line 71: this struct is too large",
    );
}

fn cells_of_a_grid() {
    let script = fill_script(
        "vec4(1)",
        "RUN pipeline DRAW_GRID POS 0 0 SIZE 8 4 CELLS 4194305 1",
    );
    assert_capped("grid", "", &script, 1, "4194304");
}

fn vertices_of_a_fan() {
    let script = fill_script(
        "vec4(1)",
        "RUN pipeline DRAW_ARRAY AS TRIANGLE_FAN START_IDX 0 COUNT 16777217",
    )
    .replace(
        "PASSTHROUGH",
        "GLSL\n#version 450\nvoid main() { gl_Position = vec4(0); }\nEND",
    );
    assert_capped("fan", "", &script, 2, "fans of over 16777216 vertices");
}

/// A sine is one operation to the front end, and about fifteen to `soft`.
fn lane_operations() {
    let first = format!(
        "float f0(float x) {{ return {}x{}; }}",
        "sin(".repeat(64),
        ")".repeat(64)
    );
    let doubling = lines(13, |inner| {
        format!(
            "float f{}(float x) {{ return f{inner}(f{inner}(x)); }}",
            inner + 1
        )
    });
    let script = with_functions(&(first + &doubling), "result[i] = uint(f13(float(i)));");
    assert_capped("operations", "", &script, 1, "of 4194304");
}

fn large_variables() {
    let function = |n| {
        format!(
            "uint f{n}(uint i) {{ uint a[{}]; a[i] = i; return a[i / 2u]; }}",
            32768 + n / 7
        )
    };
    let calls = lines(8, |n| format!("result[i] += f{n}(i);"));
    assert_capped(
        "variables",
        "",
        &with_functions(&lines(8, function), &calls),
        1,
        "of 1048576",
    );
}

/// A function is translated once for each pair of variables that its pointers lead to.
fn wgsl_functions() {
    let functions = lines(200, |n| format!("var<private> v{n}: u32;"))
        + "fn f(a: ptr<private, u32>, b: ptr<private, u32>) {}\n";
    let calls = lines(20_000, |n| format!("f(&v{}, &v{});", n / 200, n % 200));
    let script = format!(
        "SHADER compute kernel WGSL\n{functions}@compute @workgroup_size(1) fn main() {{\n{calls}}}\nEND
        PIPELINE compute pipeline\nATTACH kernel\nEND\nRUN pipeline 1 1 1\n"
    );
    assert_capped("functions", "", &script, 1, "limit of 20000 functions");
}

fn printed_text() {
    let script = compute_script(r#"debugPrintfEXT("%400u", i);"#, "RUN pipeline 40000 1 1");
    assert_capped("printed", "", &script, 0, "64 MiB");
}

/// Two invocations meet in each of 256 pages of the race detector, which then takes 16 KiB for it.
fn memory_that_is_watched_for_races() {
    let script = compute_script(
        "result[gl_WorkGroupID.x * 1024u] = 1u;",
        "RUN pipeline 256 1 1",
    );
    let folder =
        Folder::scratch("races").with("a.amber", script.replace("SIZE 4 ", "SIZE 262144 "));
    let run = |most| {
        folder.isogfx_with(
            &[("ISOGFX_CHECK_MEMORY", most)],
            "run --json --check a.amber",
        )
    };
    run("1")
        .assert_code(1)
        .assert_outcome("fail", "a.amber:6: unchecked");
    run("8").assert_code(0);
}
