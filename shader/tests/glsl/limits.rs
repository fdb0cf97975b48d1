//! Each limit admits a shader that reaches it and refuses one just past it, on a 2 MB stack.

use isogfx_shader::ir::Stage;
use isogfx_shader::{Include, ShaderSource};

use crate::common::{assert_limit, on_small_stack};
use crate::{assert_refused, compile, shader};

fn with_main(declarations: &str, body: &str) -> ShaderSource {
    shader(
        Stage::Vertex,
        &format!("{declarations}\nvoid main() {{ int a; {body} }}"),
    )
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), middle.to_owned(), close.repeat(depth)].concat()
}

#[test]
fn source_size() {
    let rest = with_main("", "").text.len();
    assert_limit(4 << 20, "longer than 4194304 bytes", |size| {
        with_main(&" ".repeat(size - rest), "")
    });
}

#[test]
fn name_length() {
    assert_limit(1024, "longer than 1024", |length| {
        with_main(&format!("int {};", "n".repeat(length)), "")
    });
    let doubling = format!(
        "#define RAW(a) a##a\n#define TWICE(a) RAW(a)\n{}",
        nested("TWICE(", "n", ")", 40)
    );
    assert_refused(&with_main(&doubling, ""), "longer than 1024");
}

#[test]
fn macro_expansion() {
    let doubling = lines(64, |level| {
        format!("#define M{} M{level} M{level}", level + 1)
    });
    assert_refused(
        &with_main(&format!("#define M0\n{doubling}M64"), ""),
        "more than 2097152 tokens",
    );
    assert_limit(64, "nested more than 64 deep", |depth| {
        with_main("#define F(a) a", &nested("F(", "a;", ")", depth))
    });
    let chain = lines(50_000, |level| format!("#define M{} M{level}", level + 1));
    on_small_stack(|| _ = compile(&with_main(&format!("#define M0\n{chain}M50000"), "")).unwrap());
}

#[test]
fn includes() {
    let counting = |source: ShaderSource| {
        source.include_resolver(|request| {
            let text = match request.path.parse::<usize>().unwrap() {
                1 => String::new(),
                left => format!("#include \"{}\"", left - 1),
            };
            Ok(Include {
                name: request.path.into(),
                text,
            })
        })
    };
    assert_limit(64, "nested more than 64 deep", |depth| {
        counting(with_main(&format!("#include \"{depth}\""), ""))
    });
    assert_limit(4096, "more than 4096 includes", |count| {
        counting(with_main(&"#include \"1\"\n".repeat(count), ""))
    });
}

#[test]
fn nesting() {
    let message = "more than 256 deep";
    let functions = "struct S { int a; }; int f(int a) { return a; } int list[1];";
    for (open, close) in [
        ("- ", ""),
        ("a = ", ""),
        ("f(", ")"),
        ("abs(", ")"),
        ("int(", ")"),
        ("list[", "]"),
        ("a + (", ")"),
        ("", ".x"),
        ("true ? a : ", ""),
    ] {
        assert_limit(254, message, |depth| {
            with_main(functions, &(nested(open, "a", close, depth) + ";"))
        });
    }
    assert_limit(254, message, |depth| {
        with_main("", &(nested("true && (", "true", ")", depth) + ";"))
    });
    for (open, close) in [
        ("{", "}"),
        ("if (true) {", "}"),
        ("if (true) {} else ", ""),
        ("for (;;) ", ""),
        ("do ", " while (true);"),
        ("switch (a) { default: ", "}"),
    ] {
        assert_limit(254, message, |depth| {
            with_main("", &nested(open, "a;", close, depth))
        });
    }
    assert_limit(255, message, |depth| {
        with_main("", &(nested("(", "a", ")", depth) + ";"))
    });
    assert_limit(256, message, |depth| {
        with_main(&format!("#if {}\n#endif", nested("(", "1", ")", depth)), "")
    });
    let call_chain = |depth| {
        lines(depth, |level| {
            format!("void f{}() {{ f{level}(); }}", level + 1)
        })
    };
    assert_limit(255, message, |depth| {
        with_main(
            &format!("void f0() {{}}\n{}", call_chain(depth)),
            &format!("f{depth}();"),
        )
    });
}

#[test]
fn chains_of_operations() {
    let message = "more than 4096 operations";
    assert_limit(4094, message, |terms| {
        with_main("", &format!("a{};", " + a".repeat(terms)))
    });
    assert_limit(4094, message, |terms| {
        with_main("", &format!("a{};", ", a".repeat(terms)))
    });
    for (link, end) in [
        ("- ", "a;"),
        ("if (true) ", ";"),
        ("if (true) do ; while (true); else ", ";"),
        ("a = ", "a;"),
        ("struct { int a; }(a) + ", "a;"),
    ] {
        on_small_stack(|| {
            _ = assert_refused(&with_main("", &(link.repeat(20_000) + end)), message)
        });
    }
    let commas = format!("abs(true ? {}a : a);", "a, ".repeat(20_000));
    assert_refused(&with_main("", &commas), message);
    // What lies side by side is no chain.
    let table = format!("const int table[] = {{ {} }};", "-1, ".repeat(10_000));
    compile(&with_main(
        &table,
        &"if (a < 0) { a = -a; } a++;".repeat(5_000),
    ))
    .unwrap();
}

#[test]
fn types() {
    assert_limit(32, "nested more than 32 deep", |depth| {
        with_main(&format!("int deep{};", "[1]".repeat(depth)), "")
    });
    assert_limit(1 << 28, "more than 268435456 components", |length| {
        with_main(&format!("int wide[{length}];"), "")
    });
    assert_limit(4096, "more than 4096 members", |count| {
        with_main(
            &format!(
                "struct S {{ {} }};",
                lines(count, |index| format!("int m{index};"))
            ),
            "",
        )
    });
    let doubling = lines(30, |level| {
        format!("struct S{} {{ S{level} a, b; }};", level + 1)
    });
    assert_refused(
        &with_main(&format!("struct S0 {{ int a; }};\n{doubling}"), ""),
        "more than 4096 members",
    );
    assert_limit((1 << 28) - 1, "larger than 4294967295 bytes", |length| {
        with_main(
            &format!("layout(binding = 0) uniform Block {{ int wide[{length}]; }};"),
            "",
        )
    });
    assert_limit(4096, "past location 4095", |length| {
        with_main(
            &format!("layout(location = 0) out float wide[{length}];"),
            "",
        )
    });
}

#[test]
fn parameters_and_overloads() {
    let list = |count, item: &str| {
        (0..count)
            .map(|index| format!("{item}{index}"))
            .collect::<Vec<_>>()
            .join(",")
    };
    assert_limit(255, "255 parameters", |count| {
        with_main(&format!("void f({});", list(count, "int p")), "")
    });
    assert_limit(255, "255 parameters", |count| {
        with_main(&format!("#define F({})", list(count, "p")), "")
    });
    assert_limit(1024, "1024 overloads", |count| {
        with_main(
            &lines(count, |index| format!("void f(int[{}]);", index + 1)),
            "",
        )
    });
}

#[test]
fn operations() {
    let comparison = with_main(
        "layout(binding = 0) buffer Block { int wide[1 << 20]; };",
        "wide == wide;",
    );
    assert_refused(&comparison, "more than 1048576 operations");
    let doubling = |depth| {
        lines(depth, |level| {
            format!("void f{}() {{ f{level}(); f{level}(); }}", level + 1)
        })
    };
    assert_limit(20, "once its calls are inlined", |depth| {
        with_main(
            &format!("void f0() {{}}\n{}", doubling(depth)),
            &format!("f{depth}();"),
        )
    });
}

#[test]
fn private_memory() {
    let message = "more than 262144 bytes";
    assert_limit(65535, message, |length| {
        with_main("", &format!("int wide[{length}];"))
    });
    assert_limit(65535, message, |length| {
        with_main(&format!("int wide[{length}];"), "wide[0] = 1;")
    });
}

#[test]
fn errors() {
    let errors = compile(&with_main("", &"a = true;\n".repeat(101))).unwrap_err();
    assert_eq!(errors.errors().len(), 101);
    assert_eq!(errors.errors()[100].message, "stopped after 100 errors");
}
