//! Modules at and just past the limits of the front end.

use libtest_mimic::Trial;

use super::{assemble, assert_refused, compile, kernel, script};
use crate::support::Folder;

pub fn trials() -> Vec<Trial> {
    crate::trials![
        bytes,
        entry_points,
        types,
        nesting,
        inlined_calls,
        scalar_operations,
        line_numbers
    ]
}

fn repeated(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| text(index) + "\n").collect()
}

fn bytes() {
    assert_refused(&vec![0; (32 << 20) + 4], "more than 33554432 bytes");
}

fn entry_points() {
    let more = repeated(1024, |index| {
        format!("OpEntryPoint GLCompute %main \"e{index}\"")
    });
    assert_refused(&assemble(&kernel(&more, "")), "more than 1024 entry points");
}

fn types() {
    let nested = |count, part: fn(usize) -> String| {
        let types = repeated(count, |index| format!("%t{} = {}", index + 1, part(index)));
        assemble(&kernel(
            &format!("%n = OpConstant %int 256 %t0 = OpTypeInt 32 0 {types}"),
            "",
        ))
    };
    compile(&nested(32, |it| format!("OpTypeArray %t{it} %one"))).unwrap();
    assert_refused(
        &nested(33, |it| format!("OpTypeArray %t{it} %one")),
        "more than 32 deep",
    );
    assert_refused(
        &nested(4, |it| format!("OpTypeArray %t{it} %n")),
        "more than 268435456 scalars",
    );
    assert_refused(
        &nested(12, |it| format!("OpTypeStruct %t{it} %t{it}")),
        "more than 4096 members",
    );
}

fn nesting() {
    let switches = |depth| {
        let open = repeated(depth, |it| {
            format!("OpSelectionMerge %m{it} None OpSwitch %x %c{it} %c{it} = OpLabel")
        });
        let close = repeated(depth, |it| {
            format!("OpBranch %m{0} %m{0} = OpLabel", depth - 1 - it)
        });
        kernel(
            "",
            &format!("%x = OpLoad %int %first {open} OpStore %first %one {close}"),
        )
    };
    let text = script("SPIRV-ASM", &switches(250)) + "EXPECT data IDX 0 EQ 1";
    Folder::scratch("spirv-nesting")
        .with("a.amber", text)
        .isogfx("run a.amber")
        .assert_code(0);
    assert_refused(&assemble(&switches(257)), "nested more than 256 deep");
}

/// Each function calls the next twice, with a pointer that makes it be inlined.
fn inlined_calls() {
    let chain = |depth| {
        let functions = repeated(depth, |it| {
            let calls = repeated(if it + 1 < depth { 2 } else { 0 }, |call| {
                format!("%r{it}_{call} = OpFunctionCall %void %f{} %p{it}", it + 1)
            });
            format!(
                "%f{it} = OpFunction %void None %Takes %p{it} = OpFunctionParameter %IntPointer
                %l{it} = OpLabel OpStore %p{it} %one {calls} OpReturn OpFunctionEnd"
            )
        });
        let declarations = format!("%Takes = OpTypeFunction %void %IntPointer {functions}");
        assemble(&kernel(
            &declarations,
            "%r = OpFunctionCall %void %f0 %first",
        ))
    };
    assert_refused(&chain(300), "nested more than 256 deep");
    assert_refused(&chain(60), "more than 4194304 scalar operations");
}

fn scalar_operations() {
    let declarations =
        "%n = OpConstant %int 5000000 %Big = OpTypeArray %int %n %zeros = OpConstantNull %Big";
    let body = "%changed = OpCompositeInsert %Big %one %zeros 7";
    assert_refused(
        &assemble(&kernel(declarations, body)),
        "more than 4194304 scalar operations",
    );
}

/// A line that is far past the end of its file is dropped, not padded up to.
fn line_numbers() {
    let text = kernel(
        r#"%file = OpString "far.glsl""#,
        "OpLine %file 4000000000 0 OpStore %first %one",
    );
    let module = compile(&assemble(&text)).unwrap();
    assert_eq!(
        (&*module.sources[1].name, &*module.sources[1].text),
        ("far.glsl", "")
    );
}
