//! SPIR-V: what a module's errors say, whose lines are named, and what the IR looks like.
//! `tests/scripts/spirv` has the values that it computes.

mod addresses;
mod limits;
mod mutation;
mod producers;

use std::{fs, process::Command, sync::Arc};

use isogfx_shader::ir::{BuiltIn, Module, Op, Stage};
use isogfx_shader::{ConstantValue, Diagnostics, Shader, ShaderSource, Specialization};
use libtest_mimic::Trial;

use crate::support::{Folder, is_installed};

pub fn trials() -> Vec<Trial> {
    let mut trials = crate::trials![
        either_byte_order_reads_alike,
        a_broken_layout_is_an_error,
        faults_in_instructions_are_named,
        unstructured_control_flow_is_refused,
        specialization_takes_raw_bytes,
        subpass_inputs_can_be_layered,
        check_takes_spv_files,
        findings_name_the_line_of_the_assembly,
        scripts_are_skipped_without_the_assembler,
    ];
    trials.extend(
        [
            addresses::trials(),
            limits::trials(),
            mutation::trials(),
            producers::trials(),
        ]
        .into_iter()
        .flatten(),
    );
    let lacks_tools = !["spirv-as", "spirv-opt", "glslangValidator"]
        .into_iter()
        .all(is_installed);
    if lacks_tools {
        eprintln!("The tests of SPIR-V are ignored: they need spirv-tools and glslang.");
    }
    trials
        .into_iter()
        .map(|trial| trial.with_ignored_flag(lacks_tools))
        .collect()
}

/// What a tool writes to the file after `-o`, given `input` as a file whose name ends in `extension`.
fn run_tool(command: &str, extension: &str, input: impl AsRef<[u8]>) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let name = format!("input.{extension}");
    fs::write(folder.path().join(&name), input).unwrap();
    let mut words = command.split(' ');
    let mut tool = Command::new(words.next().unwrap());
    let tool = tool
        .current_dir(&folder)
        .args(words)
        .args([&name, "-o", "output"]);
    let output = tool.output().unwrap();
    assert!(output.status.success(), "{command}: {output:?}");
    fs::read(folder.path().join("output")).unwrap()
}

fn assemble(text: &str) -> Vec<u8> {
    run_tool("spirv-as --target-env spv1.6", "spvasm", text)
}

/// A module as the lines of `SPIRV-HEX`.
fn hexadecimal(binary: &[u8]) -> String {
    binary.iter().map(|byte| format!("{byte:x} ")).collect()
}

/// The assembly of a compute shader with a buffer of integers, whose first is at `%first`.
fn kernel(declarations: &str, body: &str) -> String {
    format!(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %data
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %ints ArrayStride 4
        OpMemberDecorate %Data 0 Offset 0
        OpDecorate %data Binding 0
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %bool = OpTypeBool
        %int = OpTypeInt 32 1
        %float = OpTypeFloat 32
        %ints = OpTypeRuntimeArray %int
        %Data = OpTypeStruct %ints
        %DataPointer = OpTypePointer StorageBuffer %Data
        %IntPointer = OpTypePointer StorageBuffer %int
        %data = OpVariable %DataPointer StorageBuffer
        %zero = OpConstant %int 0
        %one = OpConstant %int 1
        %half = OpConstant %float 0.5
        %true = OpConstantTrue %bool
        {declarations}
        %main = OpFunction %void None %action
        %start = OpLabel
        %first = OpAccessChain %IntPointer %data %zero %zero
        {body}
        OpReturn
        OpFunctionEnd
        "#
    )
}

/// A script that runs a shader, from line 3 on, once with a buffer of four zeros.
fn script(format: &str, shader: &str) -> String {
    format!(
        "#!amber
SHADER compute kernel {format}
{shader}
END
BUFFER data DATA_TYPE int32 SIZE 4 FILL 0
PIPELINE compute pipeline
  ATTACH kernel
  BIND BUFFER data AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN pipeline 1 1 1
"
    )
}

fn compile(binary: &[u8]) -> Result<Arc<Module>, Diagnostics> {
    Shader::parse(&ShaderSource::spirv(binary))?.module(
        Stage::Compute,
        None,
        &Specialization::new(),
    )
}

#[track_caller]
fn assert_refused(binary: &[u8], message: &str) {
    let errors = compile(binary).map(drop).expect_err(message).to_string();
    assert!(errors.contains(message), "wanted: {message}\ngot: {errors}");
}

fn either_byte_order_reads_alike() {
    let binary = assemble(&kernel("", "OpStore %first %one"));
    let swapped: Vec<_> = binary
        .chunks(4)
        .flat_map(|word| word.iter().rev())
        .copied()
        .collect();
    assert_eq!(compile(&swapped).unwrap(), compile(&binary).unwrap());
}

fn a_broken_layout_is_an_error() {
    let binary = assemble(&kernel("", ""));
    let with = |offset: usize, bytes: &[u8]| {
        [&binary[..offset], bytes, &binary[offset + bytes.len()..]].concat()
    };
    assert_refused(b"#version 450\n", "this is not SPIR-V");
    assert_refused(&with(5, &[7]), "SPIR-V 1.7 is not supported");
    assert_refused(&with(20, &[9, 0]), "instruction 1 has the unknown opcode 9");
    assert_refused(&with(22, &[0, 0]), "instruction 1 has a length of 0");
    assert_refused(&binary[..20], "the module has no entry point");
    for length in 0..binary.len() {
        assert!(compile(&binary[..length]).is_err(), "{length} bytes");
    }
}

fn faults_in_instructions_are_named() {
    for (declarations, body, message) in [
        (
            "OpCapability RayQueryKHR",
            "",
            "the capability RayQueryKHR is not supported",
        ),
        (
            r#"%set = OpExtInstImport "OpenCL.std""#,
            "",
            "the instruction set `OpenCL.std` is not",
        ),
        (
            "%none = OpTypeArray %int %zero",
            "",
            "the array has a length of 0",
        ),
        (
            "",
            "OpStore %first %half",
            "OpStore, instruction 25: expected `int`, found `float`",
        ),
        (
            "",
            "%x = OpIAdd %int %half %half",
            "an operand cannot have the type `float`",
        ),
        (
            "",
            "%x = OpFAdd %int %half %half",
            "expected `int`, found `float`",
        ),
        (
            "",
            "%x = OpIAdd %int %x %one",
            "is no value that is defined here",
        ),
        (
            "",
            "%x = OpAccessChain %IntPointer %data %one",
            "the structure has no such member",
        ),
        ("", "%x = OpLoad %Data %data", "no value can have the type"),
        (
            "",
            "%x = OpDPdx %float %half",
            "cannot be called in a compute shader",
        ),
        ("", "OpEmitVertex", "only a geometry shader can have it"),
        (
            "",
            "%x = OpFunctionCall %void %main",
            "recursion is not allowed",
        ),
    ] {
        assert_refused(&assemble(&kernel(declarations, body)), message);
    }
}

fn unstructured_control_flow_is_refused() {
    for (body, message) in [
        (
            "OpBranch %again %again = OpLabel OpBranch %again %end = OpLabel",
            "is not structured",
        ),
        (
            "OpBranchConditional %true %a %end %a = OpLabel OpBranch %end %end = OpLabel",
            "it needs an OpSelectionMerge",
        ),
        (
            "OpSelectionMerge %end None OpSwitch %one %a 1 %b
            %a = OpLabel OpBranch %b %b = OpLabel OpBranch %a %end = OpLabel",
            "fall through to one another",
        ),
        (
            "OpBranch %head %head = OpLabel OpLoopMerge %end %step None OpBranch %step
            %step = OpLabel OpReturn %end = OpLabel",
            "a continue construct can only be left at its end",
        ),
    ] {
        assert_refused(&assemble(&kernel("", body)), message);
    }
}

fn specialization_takes_raw_bytes() {
    let declarations = "OpDecorate %scale SpecId 3 %scale = OpSpecConstant %float 1";
    let text = kernel(
        declarations,
        "%x = OpConvertFToS %int %scale OpStore %first %x",
    );
    let shader = Shader::parse(&ShaderSource::spirv(assemble(&text))).unwrap();
    let with = |value: ConstantValue| {
        let constants = Specialization::new().with(3, value);
        shader.module(Stage::Compute, None, &constants).unwrap()
    };
    let from_bytes = with(ConstantValue::from_bytes(&(-6.5_f32).to_le_bytes()));
    assert_eq!(from_bytes, with((-6.5).into()));
    assert_ne!(from_bytes, with(6.5.into()));
}

fn subpass_inputs_can_be_layered() {
    let text = "#version 450
        layout(input_attachment_index = 0, binding = 0) uniform subpassInput before;
        layout(location = 0) out vec4 after;
        void main() { after = subpassLoad(before); }";
    let mut source = ShaderSource::spirv(producers::glslang("frag", text, ""));
    for layered in [false, true] {
        source.layered_subpass_inputs = layered;
        let module = Shader::parse(&source)
            .unwrap()
            .module(Stage::Fragment, None, &Specialization::new())
            .unwrap();
        assert!(module.uses_built_in(BuiltIn::FragCoord));
        assert_eq!(module.uses_built_in(BuiltIn::ViewIndex), layered);
        assert!(
            module.any_op(|op| matches!(op, Op::Fetch(texel) if texel.layer.is_some() == layered))
        );
    }
}

fn check_takes_spv_files() {
    let folder = Folder::scratch("spirv-check")
        .with("good.spv", assemble(&kernel("", "")))
        .with("bad.spv", assemble(&kernel("", "OpStore %first %half")));
    folder
        .isogfx("check --json good.spv")
        .assert_outcome("pass", "");
    let run = folder.isogfx("check --json bad.spv");
    run.assert_code(1).assert_outcome("fail", "bad.spv:25");
}

fn findings_name_the_line_of_the_assembly() {
    let body = "; \"OpNop\n%x = OpLoad %int %first\n%y = OpSDiv %int %one %x\nOpStore %first %y";
    let text = script("SPIRV-ASM", &kernel("%note = OpString \"; OpNop\"", body));
    let line = text
        .lines()
        .position(|line| line.contains("OpSDiv"))
        .unwrap()
        + 1;
    let run = Folder::scratch("spirv-lines")
        .with("a.amber", text)
        .isogfx("run --json --check a.amber");
    assert_eq!(run.object()["findings"][0]["lines"][0], line);
}

fn scripts_are_skipped_without_the_assembler() {
    let folder =
        Folder::scratch("spirv-skip").with("a.amber", script("SPIRV-ASM", &kernel("", "")));
    let run = folder.isogfx_with(&[("PATH", "")], "run --json a.amber");
    run.assert_outcome("skip", "needs `spirv-as`");
}
