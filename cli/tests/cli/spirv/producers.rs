//! What glslang, spirv-opt and naga make gives the results, the lines and the loops of its source.

use isogfx_shader::ir::{Module, Op, StatementKind};
use libtest_mimic::Trial;
use wgpu::naga;

use super::{compile, hexadecimal, run_tool, script};
use crate::{
    scripts,
    support::{Finished, Folder},
};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        scripts_pass_through_glslang,
        findings_and_printing_name_the_users_lines,
        findings_are_those_of_the_source,
        what_an_optimizer_leaves_undefined_is_unwritten,
        counted_loops_and_constant_tables_come_back,
        guards_of_naga_are_dropped,
    ]
}

/// A shader whose text is in a script.
pub struct Embedded<'s> {
    stage: &'s str,
    name: &'s str,
    pub format: &'s str,
    pub text: &'s str,
    /// From its `SHADER` up to its `END`.
    whole: &'s str,
}

impl Embedded<'_> {
    /// The script with `SPIRV-HEX` in place of this shader.
    pub fn replaced(&self, script: &str, hexadecimal: &str) -> String {
        let Self { stage, name, .. } = self;
        script.replacen(
            self.whole,
            &format!("{stage} {name} SPIRV-HEX\n{hexadecimal}"),
            1,
        )
    }
}

/// The shaders in GLSL or assembly.
pub fn shaders_in(script: &str) -> Vec<Embedded<'_>> {
    let shaders = script.split("\nSHADER ").skip(1).filter_map(|rest| {
        let whole = rest.split_once("\nEND")?.0;
        let (header, text) = whole.split_once('\n')?;
        let [stage, name, format @ ("GLSL" | "SPIRV-ASM"), ..] =
            header.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Embedded {
            stage,
            name,
            format,
            text,
            whole,
        })
    });
    shaders.collect()
}

pub fn from_glsl(shader: &Embedded<'_>, options: &str) -> Vec<u8> {
    let extension = match shader.stage {
        "tessellation_control" => "tesc",
        "tessellation_evaluation" => "tese",
        stage => &stage[..4],
    };
    glslang(extension, shader.text, options)
}

pub fn glslang(extension: &str, text: &str, options: &str) -> Vec<u8> {
    run_tool(
        &format!("glslangValidator --target-env vulkan1.1{options}"),
        extension,
        text,
    )
}

fn optimized(binary: &[u8]) -> Vec<u8> {
    run_tool("spirv-opt -O", "spv", binary)
}

fn scripts_pass_through_glslang() {
    let mut folder = Folder::scratch("spirv-glslang");
    for (index, path) in scripts::under(&SCRIPTS).into_iter().enumerate() {
        let source = Folder::project().read(&path);
        let (mut plain, mut fast) = (source.clone(), source.clone());
        for shader in shaders_in(&source) {
            let binary = from_glsl(&shader, "");
            plain = shader.replaced(&plain, &hexadecimal(&binary));
            fast = shader.replaced(&fast, &hexadecimal(&optimized(&binary)));
        }
        assert!(plain.contains("SPIRV-HEX"), "{path}");
        folder = folder
            .with(&format!("{index}.amber"), plain)
            .with(&format!("{index}-O.amber"), fast);
    }
    let run = folder.isogfx("run --json .");
    assert!(
        run.objects().iter().all(|it| it["status"] == "pass"),
        "{run:#?}"
    );
}

/// Those that rely on nothing that only isogfx defines.
const SCRIPTS: [&str; 7] = [
    "tests/scripts/built_ins",
    "tests/scripts/glsl/interface_blocks.amber",
    "tests/scripts/lowering/atomics_everywhere.amber",
    "tests/scripts/lowering/cull_distance.amber",
    "tests/scripts/lowering/interpolation_points.amber",
    "tests/scripts/lowering/texel_buffer_formats.amber",
    "tests/scripts/stages",
];

fn findings_and_printing_name_the_users_lines() {
    let text = "#version 450
        #extension GL_EXT_debug_printf : require
        layout(binding = 0) buffer Data { int data[]; };
        void main() {
            debugPrintfEXT(\"first is %d\", data[0]);
            data[1] = data[data[0] + 9];
        }";
    // `OpLine` with and without the preamble of SPIR-V 1.0, and `NonSemantic.Shader.DebugInfo`.
    for options in [" -g", " -g --target-env spirv1.0", " -gVS"] {
        let binary = glslang("comp", text, options);
        let module = compile(&binary).unwrap();
        assert_eq!(module.sources[1].text.trim_end(), text, "{options}");
        let folder = Folder::scratch("spirv-debug")
            .with("a.amber", script("SPIRV-HEX", &hexadecimal(&binary)));
        let run = folder.isogfx("run --check a.amber");
        let printed = run.stdout.clone() + &run.stderr;
        assert!(printed.contains("input.comp:6: out-of-bounds"), "{run:#?}");
        assert!(printed.contains("first is 0"), "{run:#?}");
    }
}

/// Runs one of the checker's scripts with SPIR-V in place of its shader. Gives that shader's text too.
fn check_compiled(name: &str, compile: impl Fn(&Embedded<'_>) -> Vec<u8>) -> (Finished, String) {
    let source = Folder::project().read(&format!("tests/scripts/findings/{name}.amber"));
    let shader = &shaders_in(&source)[0];
    let text = shader.replaced(&source, &hexadecimal(&compile(shader)));
    let folder = Folder::scratch(&format!("spirv-{name}")).with("a.amber", text);
    (
        folder.isogfx("run --json --check a.amber"),
        shader.text.into(),
    )
}

fn findings_are_those_of_the_source() {
    for name in [
        "atomic_stores",
        "broken_handovers",
        "clean_chain_of_handovers",
        "clean_partial_writes",
        "clean_unused_conversion",
        "discarded_faults",
        "divergent_derivative",
        "faults_after_a_wait",
        "values_that_cross_lanes",
        "wrong_barriers",
    ] {
        let (run, text) = check_compiled(name, |shader| from_glsl(shader, " -g"));
        assert_eq!(
            scripts::findings(&run),
            scripts::marked_findings(&text),
            "{name}: {}",
            run.stdout
        );
    }
}

fn what_an_optimizer_leaves_undefined_is_unwritten() {
    let check = |name| check_compiled(name, |shader| optimized(&from_glsl(shader, ""))).0;
    check("missing_return").assert_outcome("fail", "uninitialized");
    check("clean_partial_writes").assert_outcome("pass", "");
}

/// Asserts that the only loop is `for (; i < n; i++)`, as the back ends know it.
#[track_caller]
fn assert_counts(module: &Module) {
    let entry = module.function(module.entry);
    let mut loops = entry
        .statements()
        .filter_map(|statement| match &statement.kind {
            StatementKind::Loop(repeat) => Some(repeat),
            _ => None,
        });
    let repeat = loops.next().unwrap();
    let test = repeat.test.as_ref().unwrap();
    let StatementKind::Store(counter, _) = &repeat.continuing.last().unwrap().kind else {
        panic!("{repeat:#?}");
    };
    let Op::Binary(_, tested, _) = entry.value(test.condition).op else {
        panic!("{repeat:#?}");
    };
    assert_eq!(entry.value(tested).op, Op::Load(counter.clone()));
    assert!(
        test.before_first_turn && test.block.len() == 2 && repeat.continuing.len() == 3,
        "{repeat:#?}"
    );
}

fn counted_loops_and_constant_tables_come_back() {
    let text = "#version 450
        layout(binding = 0) buffer Data { int data[]; };
        const int TABLE[5] = int[](3, 1, 4, 1, 5);
        void main() {
            int sum = 0;
            for (int i = 0; i < 8; i++) sum += TABLE[data[i + 1]];
            data[0] = sum;
        }";
    let plain = glslang("comp", text, "");
    for binary in [optimized(&plain), plain] {
        let module = compile(&binary).unwrap();
        assert_counts(&module);
        assert!(module.any_op(|op| matches!(op, Op::Index(..))));
        assert!(!module.any_statement(|function, kind| {
            matches!(kind, StatementKind::Store(_, value) if function.value(*value).ty.scalar_count() > 1)
        }));
    }
}

fn guards_of_naga_are_dropped() {
    let text = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        var<workgroup> sums: array<u32, 64>;
        @compute @workgroup_size(1) fn main() {
            for (var i = 0u; i < 8u; i++) { sums[data[i]] += i / 3u; }
            data[0] = sums[1];
        }";
    let source = naga::front::wgsl::parse_str(text).unwrap();
    let mut validator = naga::valid::Validator::new(Default::default(), Default::default());
    let options = naga::back::spv::Options {
        force_loop_bounding: true,
        zero_initialize_workgroup_memory:
            naga::back::spv::ZeroInitializeWorkgroupMemoryMode::Polyfill,
        ..Default::default()
    };
    let words = naga::back::spv::write_vec(
        &source,
        &validator.validate(&source).unwrap(),
        &options,
        None,
    )
    .unwrap();
    let binary: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let module = compile(&binary).unwrap();
    assert_counts(&module);
    assert!(!module.any_statement(|_, kind| matches!(
        kind,
        StatementKind::If(..) | StatementKind::Call { .. }
    )));
    // The checker still knows that the shared memory was zeroed.
    let folder =
        Folder::scratch("spirv-naga").with("a.amber", script("SPIRV-HEX", &hexadecimal(&binary)));
    let run = folder.isogfx("run --json --check a.amber");
    assert!(!run.stdout.contains("uninitialized"), "{run:#?}");
}
