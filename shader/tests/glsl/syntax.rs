//! The preprocessor, syntax errors, and the lines that spans give.

use isogfx_shader::ir::{Op, Stage, StatementKind};
use isogfx_shader::{Include, ShaderSource};

use crate::{assert_refused, compile, shader};

/// The value of `VALUE` after these directives.
#[track_caller]
fn value_after(directives: &str) -> u32 {
    let text = format!("{directives}\nlayout(local_size_x = VALUE) in;\nvoid main() {{}}");
    compile(&shader(Stage::Compute, &text))
        .unwrap()
        .modes
        .workgroup_size[0]
}

fn with_files(source: ShaderSource, files: &'static [(&str, &str)]) -> ShaderSource {
    source.include_resolver(
        |request| match files.iter().find(|file| file.0 == request.path) {
            Some(&(name, text)) => Ok(Include {
                name: name.into(),
                text: text.into(),
            }),
            None => Err(format!("not found from {}", request.includer)),
        },
    )
}

#[test]
fn macros_expand_by_the_rules_of_cpp() {
    let cases = [
        (
            "#define ADD(a, b) (a + b)\n#define VALUE ADD(ADD(1, 2), ADD(3, (4)))",
            10,
        ),
        (
            "#define TWICE(a) 2 * a\n#define ALIAS TWICE\n#define VALUE ALIAS(3)",
            6,
        ),
        (
            "const int self = 4;\n#define self (self + 1)\n#define SAME(a) a\n#define VALUE SAME(self)",
            5,
        ),
        (
            "const int call = 7;\n#define call(a) a\n#define VALUE call",
            7,
        ),
        (
            "#define JOIN(a, b, c) a ## b ## c\n#define VALUE JOIN(1, , 2) + JOIN(, , 3)",
            15,
        ),
        (
            "#define N 1\n#define N2 9\n#define RAW(a) a##2\n#define VIA(a) RAW(a)\n#define VALUE RAW(N) + VIA(N)",
            21,
        ),
        (
            "#define NONE() 3\n#define SPACED (4)\n#define VALUE NONE() * SPACED",
            12,
        ),
        (
            "#define VAL\\\nUE 1 + \\\r\n 2 // and a comment \\\n + 100",
            3,
        ),
        (
            "#define VALUE 1 /* across\nlines */ + 1\n#define VALUE 1 + 1",
            2,
        ),
        ("#define VALUE 1\n#undef VALUE\n#define VALUE __LINE__", 5),
        ("#define VALUE __LINE__ + __FILE__\n#line 100 + 1 20", 121),
        (
            "#define VALUE __VERSION__ + VULKAN + GL_core_profile + GL_EXT_debug_printf",
            552,
        ),
    ];
    for (directives, value) in cases {
        assert_eq!(value_after(directives), value, "{directives}");
    }
}

#[test]
fn conditions_choose_one_branch() {
    for (condition, holds) in [
        (
            "1 + 2 * 3 == 7 && (1 << 4 | 1) == 0x11 && -7 / 2 == -3 && ~0 == -1",
            true,
        ),
        (
            "defined SET && defined(SET) && !defined UNSET && HAS(SET)",
            true,
        ),
        ("UNSET || SET - 2", false),
        ("0 && 1 / 0", false),
        ("defined GL_ES || defined GL_EXT_ray_query", false),
    ] {
        let directives = format!(
            "#define SET 2\n#define HAS(name) (name > 0)\n#if 0\n#if ' \n#else\n#bad\n#endif\n\
             #elif {condition}\n#define VALUE 1\n#else\n#define VALUE 2\n#endif"
        );
        assert_eq!(value_after(&directives) == 1, holds, "{condition}");
    }
}

#[test]
fn mistakes_in_directives_and_tokens_are_named_at_their_line() {
    for (text, message) in [
        ("#define A 1\n#define A 2", "redefined differently"),
        ("#define GL_MINE", "reserved"),
        ("#undef __LINE__", "reserved"),
        ("#define F(a, a)", "appears twice"),
        ("#define F(a) a\nF(1, 2)", "takes 1 arguments, not 2"),
        ("#define F(a) a\nF(1", "lacks a `)`"),
        ("#define F(a) a ## +\nF(x)", "not one token"),
        ("#if 1", "no `#endif`"),
        ("#endif", "has no `#if`"),
        ("#if 1\n#else\n#elif 1", "after `#else`"),
        ("#if 1 +", "incomplete"),
        ("#if 1 % 0", "division by zero"),
        ("#error not for this stage", "#error not for this stage"),
        ("#version 450", "only come once"),
        ("#unknown", "no directive `#unknown`"),
        (
            "#extension GL_EXT_ray_query : require",
            "GL_EXT_ray_query is not supported",
        ),
        ("#include \"a.glsl\"", "no include resolver"),
        ("/* open", "no closing `*/`"),
        ("int a = 0x100000000;", "does not fit in 32 bits"),
        ("int a = 08;", "octal"),
        ("float a = 1f;", "needs a decimal point"),
        (
            "float a = 1.0hf;",
            "GL_EXT_shader_explicit_arithmetic_types_float16",
        ),
        ("int é;", "the character `é`"),
        ("int class;", "reserved word"),
        ("varying float a;", "use `in` or `out`"),
        ("int vec3;", "expected a name or `;`, found `vec3`"),
        ("int a = ;", "expected an expression, found `;`"),
        ("void main() {", "expected `}`, found the end of the shader"),
        ("void f();\nvoid main() { f(); }", "has no body"),
        (
            "void f();\nvoid main() { f(); } void f() { main(); }",
            "recursion",
        ),
        ("int main() { return 0; }", "must be `void main()`"),
    ] {
        let line = assert_refused(&shader(Stage::Vertex, text), message);
        assert_eq!(line, Some(1 + text.lines().count() as u32), "{text}");
    }
}

#[test]
fn only_vulkan_versions_are_accepted() {
    let source = |first_line: &str| {
        ShaderSource::glsl(Stage::Vertex, format!("{first_line}\nvoid main() {{}}"))
    };
    for version in ["140", "330 core", "460", "310 es", "320 es"] {
        compile(&source(&format!("// comment\n  # version {version}"))).unwrap();
    }
    assert_refused(&source(""), "must start with its version");
    assert_refused(&source("#version 120"), "no such version");
    assert_refused(&source("#version 300 es"), "no such version");
    assert_refused(
        &source("#version 450 compatibility"),
        "no compatibility profile",
    );
}

#[test]
fn an_enabled_extension_is_blamed_when_the_shader_uses_it() {
    let text = "#extension GL_EXT_device_group : enable\nvoid main() { gl_DeviceIndex; }";
    assert_refused(
        &shader(Stage::Vertex, text),
        "GL_EXT_device_group is not supported",
    );
}

#[test]
fn several_syntax_errors_come_at_once() {
    let text = "void main() {\n int a = 1\n int b;\n a = (1 + ;\n a = 2;\n a = * 2;\n}";
    let errors = compile(&shader(Stage::Vertex, text)).unwrap_err();
    let lines = errors
        .errors()
        .iter()
        .map(|error| errors.location(error).unwrap().1);
    assert_eq!(lines.collect::<Vec<_>>(), [4, 5, 7]);
    assert!(errors.to_string().contains("is a `;` missing after this?"));
}

#[test]
fn defines_and_includes_come_from_the_caller() {
    let files = &[
        (
            "a.glsl",
            "\u{feff}#pragma once\r\n#include <dir/b.glsl>\r\nconst int a = b * 2;",
        ),
        ("dir/b.glsl", "const int b = GIVEN(3);"),
    ];
    let text =
        "#include \"a.glsl\"\n#include \"a.glsl\"\nlayout(local_size_x = a) in;\nvoid main() {}";
    let source = with_files(shader(Stage::Compute, text), files).define("GIVEN(x)", "x + 1");
    assert_eq!(compile(&source).unwrap().modes.workgroup_size[0], 8);
    let missing =
        with_files(shader(Stage::Compute, "#include \"c.glsl\""), files).name("main.comp");
    assert_refused(
        &missing,
        "cannot include `c.glsl`: not found from main.comp",
    );
}

#[test]
fn an_error_in_an_include_names_that_file() {
    let files = &[("bad.glsl", "\n\nint a = true;")];
    let errors = compile(&with_files(
        shader(Stage::Vertex, "#include \"bad.glsl\"\nvoid main() {}"),
        files,
    ))
    .unwrap_err();
    assert_eq!(errors.location(&errors.errors()[0]), Some(("bad.glsl", 3)));
}

#[test]
fn operations_have_the_line_where_they_or_their_macro_are_written() {
    let text = "layout(binding = 0) buffer Data { int data[]; };\n\
                #define PUT(value) data[0] = value\n\
                void main() {\n\
                #line 500\n\
                PUT(1\n\
                / data[1]\n\
                );\n\
                }";
    let module = compile(&shader(Stage::Compute, text).first_line(11)).unwrap();
    let main = module.function(module.entry);
    let lines = main.statements().map(|statement| {
        let what = match statement.kind {
            StatementKind::Let(value) if matches!(main.value(value).op, Op::Load(_)) => "load",
            StatementKind::Let(_) => "divide",
            _ => "store",
        };
        (what, module.sources[0].line_of(statement.span.start))
    });
    assert_eq!(
        lines.collect::<Vec<_>>(),
        [("load", 17), ("divide", 17), ("store", 16)]
    );
}
