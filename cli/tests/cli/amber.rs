//! AmberScript: what fails, what is refused, and what each message says.

use libtest_mimic::Trial;

use crate::support::{Folder, compute_script, fill_script};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_failed_expectation_shows_its_line_and_both_values,
        every_comparator_can_fail,
        a_failed_probe_shows_the_pixel,
        a_mistake_is_an_error_at_its_line,
        what_no_device_has_is_a_skip_that_names_it,
        what_amber_passes_over_is_passed_over,
        a_pass_has_the_layers_that_all_its_targets_have,
        shader_errors_have_the_lines_of_the_script,
        files_as_people_save_them_give_the_same_result,
        data_and_shaders_load_from_beside_the_script,
    ]
}

/// Runs each script, and asserts its status and a part of its message.
#[track_caller]
fn assert_each(name: &str, status: &str, cases: &[(String, &str)]) {
    for (script, part) in cases {
        let folder = Folder::scratch(name).with("a.amber", script);
        folder
            .isogfx("run --json a.amber")
            .assert_outcome(status, part);
    }
}

/// A script with `text` from line 2 on.
fn script(text: &str) -> String {
    format!("#!amber\n{text}\n")
}

fn a_failed_expectation_shows_its_line_and_both_values() {
    let script = compute_script(
        "result[i] = i;",
        "RUN pipeline 1 1 1\nEXPECT result IDX 4 EQ 1 7",
    );
    let message = "line 14: `result` differs at byte 8: wanted 1 7, actual 1 2";
    assert_each("expect", "fail", &[(script, message)]);
}

fn every_comparator_can_fail() {
    let expect = |rest| {
        script(&format!(
            "BUFFER a DATA_TYPE float DATA 2.0 nan END\nBUFFER b DATA_TYPE float DATA 4.0 nan END\n\
             BUFFER c DATA_TYPE uint8 DATA 0 0 END\nBUFFER d DATA_TYPE uint8 DATA 0 128 END\n\
             EXPECT {rest}"
        ))
    };
    let cases = [
        (expect("a IDX 0 EQ 2.000001"), "wanted 2.000001, actual 2.0"),
        (expect("a IDX 0 NE 2"), "anything but 2.0"),
        (expect("a IDX 0 LT 2"), "less than 2.0"),
        (expect("a IDX 0 LE 1.9"), "at most 1.9"),
        (expect("a IDX 0 GT 2"), "more than 2.0"),
        (expect("a IDX 4 GE 2"), "at least 2.0, actual NaN"),
        (expect("a IDX 0 TOLERANCE 0.1 EQ 2.2"), "2.2 within 0.1"),
        (expect("a IDX 0 TOLERANCE 5% EQ 2.2"), "2.2 within 5%"),
        (
            expect("a IDX 4 EQ nan 0"),
            "has 8 bytes, and this reads up to 12",
        ),
        (expect("a EQ_BUFFER b"), "at byte 0: wanted 4.0, actual 2.0"),
        (expect("a EQ_BUFFER c"), "different types or sizes"),
        (expect("c RMSE_BUFFER d TOLERANCE 90"), "actual 90.5"),
        (
            expect("c EQ_HISTOGRAM_EMD_BUFFER d TOLERANCE 0.2"),
            "actual 0.25",
        ),
    ];
    assert_each("comparators", "fail", &cases);
}

fn a_failed_probe_shows_the_pixel() {
    let probe = |rest| {
        fill_script(
            "vec4(gl_FragCoord.x > 6.0, 0.2, 0, 1)",
            &format!("EXPECT frame IDX {rest}"),
        )
    };
    let pixel =
        "line 15: `frame` differs at (6, 1): wanted 0 51 0, actual 255 51 0 (6 of 24 pixels";
    let cases = [
        (probe("0 1 SIZE 8 3 EQ_RGB 0 51 0"), pixel),
        (
            probe("0 0 SIZE 1 1 EQ_RGBA 0 51 0 254"),
            "wanted 0 51 0 254, actual 0 51 0 255",
        ),
        (
            probe("0 0 SIZE 9 1 EQ_RGB 0 51 0"),
            "not inside `frame`, which is 8x4",
        ),
    ];
    assert_each("probe", "fail", &cases);
}

fn a_mistake_is_an_error_at_its_line() {
    let cases = [
        (script("\nLAUNCH it"), "line 3: unknown command `LAUNCH`"),
        (
            script("RUN\u{a0}é"),
            "line 2: unknown command `RUN\\u{a0}é`",
        ),
        (
            script("PIPELINE compute p\n  DETACH s\nEND"),
            "line 3: unknown command `DETACH`",
        ),
        (
            script("BUFFER a DATA_TYPE float DATA 1\n2\n"),
            "line 2: this block has no `END`",
        ),
        (
            script("BUFFER a DATA_TYPE uint8 DATA 1\n256 END"),
            "line 3: 256 is no 8-bit integer",
        ),
        (
            script("BUFFER a DATA_TYPE int32 DATA 0.5 END"),
            "line 2: 0.5 is no 32-bit integer",
        ),
        (
            script("BUFFER a DATA_TYPE float SIZE 1 FILL 0 more"),
            "found `more`",
        ),
        (
            script("BUFFER a DATA_TYPE float SIZE 4000000000 FILL 1"),
            "the limit is 1073741824",
        ),
        (
            script(
                &(0..5)
                    .map(|n| format!("BUFFER b{n} DATA_TYPE uint8 SIZE 1000000000 FILL 1\n"))
                    .collect::<String>(),
            ),
            "line 6: with `b4`, the buffers pass 4294967296 bytes",
        ),
        (
            script("BUFFER a FORMAT R8_UINT\nBUFFER a FORMAT R8_UINT"),
            "line 3: there is already",
        ),
        (
            script("RUN nothing 1 1 1"),
            "line 2: there is no pipeline named `nothing`",
        ),
        (
            compute_script("", "EXPECT result IDX 2 EQ 0"),
            "line 13: IDX counts bytes",
        ),
        (compute_script("", "RUN pipeline 99999 1 1"), "line 13: "),
        (
            compute_script("result[i] = i;", "RUN pipeline 1 1 1")
                .replace("BINDING 0", "BINDING 1"),
            "line 13: `pipeline` binds nothing at DESCRIPTOR_SET 0 BINDING 0",
        ),
    ];
    assert_each("mistakes", "error", &cases);
}

fn what_no_device_has_is_a_skip_that_names_it() {
    let cases = [
        (script("SHADER compute s HLSL\nEND"), "HLSL"),
        (
            script("SAMPLER s UNNORMALIZED_COORDS"),
            "unnormalized coordinates",
        ),
        (
            fill_script("vec4(1)", "").replace("B8G8R8A8_UNORM", "R5G6B5_UNORM_PACK16"),
            "R5G6B5",
        ),
    ];
    assert_each("skips", "skip", &cases);
}

/// Stored scripts rely on these rules, odd as they are.
fn what_amber_passes_over_is_passed_over() {
    let pair = "BUFFER a DATA_TYPE vec2<float> DATA 1 1 END\nEXPECT a IDX 0";
    let bounded = "  DEPTH\nBOUNDS min 0.2 max 0.3\nEND\n  ATTACH paint";
    let scripts = [
        script(&format!("{pair} TOLERANCE 0.5 0.1 EQ 1 1.4")),
        script("IMAGE a FORMAT D32_SFLOAT WIDTH 1\nEXPECT a IDX 0 0 SIZE 1 1 EQ_RGB 9 9 9"),
        fill_script(
            "vec4(1)",
            "EXPECT frame IDX 0 0 SIZE 1 1 EQ_RGB 255 255 255",
        )
        .replace("  ATTACH paint", bounded),
    ];
    assert_each("as-in-amber", "pass", &scripts.map(|script| (script, "")));
}

fn a_pass_has_the_layers_that_all_its_targets_have() {
    let probe = "EXPECT frame IDX 0 0 SIZE 8 4 EQ_RGB 255 255 255";
    let with = |declaration: &str, binding: &str| {
        let array = format!("IMAGE other {declaration} DIM_2D WIDTH 8 HEIGHT 4 LAYERS 3");
        fill_script("vec4(1)", probe)
            .replace("PIPELINE", &format!("{array}\nPIPELINE"))
            .replace("LOCATION 0\n", &format!("LOCATION 0\n{binding}\n"))
    };
    let depth = "BIND BUFFER other AS depth_stencil";
    let multisampled = with(
        "FORMAT B8G8R8A8_UNORM SAMPLES 4",
        "BIND BUFFER frame AS resolve",
    )
    .replace("frame AS color", "other AS color");
    let scripts = [with("FORMAT D32_SFLOAT", depth), multisampled];
    assert_each("layers", "pass", &scripts.map(|script| (script, "")));
}

fn shader_errors_have_the_lines_of_the_script() {
    let script = compute_script("result[i] = missing;", "RUN pipeline 1 1 1");
    assert_each("diagnostics", "error", &[(script, "a.amber:6")]);
}

fn files_as_people_save_them_give_the_same_result() {
    let clean = compute_script(
        "result[i] = i; /* été */",
        "RUN pipeline \\\n 1 1 1 # née\nEXPECT result IDX 0 EQ 9",
    );
    let variants = [
        clean.clone(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        clean.replace(' ', "\t"),
        clean.trim_end().to_owned(),
    ];
    let latin1 = clean.chars().map(|c| c as u8).collect();
    let results: Vec<_> = variants
        .map(String::into_bytes)
        .into_iter()
        .chain([latin1])
        .map(|text| {
            Folder::scratch("variants")
                .with("déjà vu/a.amber", text)
                .isogfx("run --json .")
                .object()
        })
        .collect();
    assert!(
        results[0]["message"]
            .as_str()
            .unwrap()
            .starts_with("line 15: "),
        "{}",
        results[0]
    );
    assert!(
        results.iter().all(|result| *result == results[0]),
        "{results:#?}"
    );
}

fn data_and_shaders_load_from_beside_the_script() {
    let picture = isogfx_conformance::Picture {
        width: 2,
        height: 1,
        rgba: (1..=8).collect(),
    };
    let text = "VIRTUAL_FILE \"scale.h\"\nconst uint SCALE = 3u;\nEND
        SHADER compute kernel GLSL FILE kernel.comp
        BUFFER text DATA_TYPE uint32 SIZE 2 FILE TEXT numbers.txt
        BUFFER binary DATA_TYPE uint16 SIZE 2 FILE BINARY numbers.bin
        BUFFER picture FORMAT R8G8B8A8_UNORM FILE PNG picture.png
        PIPELINE compute scale
          ATTACH kernel
          BIND BUFFER text AS storage DESCRIPTOR_SET 0 BINDING 0
        END
        RUN scale 1 1 1
        EXPECT text IDX 0 EQ 15 6
        EXPECT binary IDX 0 EQ 1 512
        EXPECT picture IDX 1 0 SIZE 1 1 EQ_RGBA 5 6 7 8";
    let kernel = "#version 450\n#include \"scale.h\"\n\
        layout(binding = 0) buffer Data { uint first; };\nvoid main() { first *= SCALE; }";
    Folder::scratch("files")
        .with("in/a.amber", script(text))
        .with("in/kernel.comp", kernel)
        .with("in/numbers.txt", "\u{feff}5 # five\r\n6")
        .with("in/numbers.bin", [1, 0, 0, 2])
        .with("in/picture.png", picture.encode().unwrap())
        .isogfx("run in")
        .assert_code(0);
}
