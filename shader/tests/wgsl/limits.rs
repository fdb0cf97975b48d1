//! Shaders at a limit compile on a small stack, and those past it are refused.

use isogfx_shader::ShaderSource;

use crate::common::{assert_limit, assert_refused, on_small_stack};
use crate::compile;

fn with_main(declarations: &str, body: &str) -> ShaderSource {
    ShaderSource::wgsl(format!(
        "{declarations} @compute @workgroup_size(1) fn main() {{ var a = 1; {body} }}"
    ))
}

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

fn chain(count: usize, link: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| link(index, index + 1)).collect()
}

#[test]
fn expressions_nest_up_to_the_limit() {
    let declarations = "fn same(x: i32) -> i32 { return x; } var<private> list: array<i32, 2>;";
    for (open, close) in [
        ("(", ")"),
        ("- ", ""),
        ("a + (", ")"),
        ("abs(a + ", ")"),
        ("i32(true && 1 < ", ")"),
        ("same(1 * ", ")"),
        ("list[a + ", "]"),
        ("vec2(a, 1 + ", ").x"),
    ] {
        let most = if open.contains("&&") { 127 } else { 254 };
        assert_limit(most, "limit of 256", |depth| {
            with_main(
                declarations,
                &format!("a = {};", nest(open, "a", close, depth)),
            )
        });
    }
}

#[test]
fn statements_nest_up_to_the_limit() {
    for (open, close) in [
        ("{", "}"),
        ("if a == 0 {", "}"),
        ("while a == 0 {", "}"),
        ("loop {", "break; }"),
        ("loop { continuing {", "break if true; } }"),
        ("switch a { default {", "} }"),
    ] {
        assert_limit(254, "limit of 256", |depth| {
            with_main("", &nest(open, "a++;", close, depth))
        });
    }
    assert_limit(255, "limit of 256", |count| {
        with_main(
            "",
            &format!("if a == 0 {{}}{}", " else if a == 1 { a++; }".repeat(count)),
        )
    });
}

#[test]
fn types_nest_up_to_the_limit() {
    assert_limit(32, "limit of 32", |count| {
        let structures = chain(count, |a, b| format!("struct S{a} {{ inner: S{b} }}"));
        with_main(&format!("{structures} alias S{count} = f32;"), "var s: S0;")
    });
    assert_limit(32, "limit of 32", |depth| {
        with_main("", &format!("_ = {};", nest("array(", "1", ")", depth)))
    });
    let deepest = nest("array<", "f32", ", 1>", 254);
    on_small_stack(|| {
        _ = assert_refused(
            &with_main(&format!("alias A = {deepest};"), ""),
            "limit of 32",
        )
    });
}

#[test]
fn long_runs_take_no_stack() {
    let constants = chain(10_000, |a, b| format!("const c{a} = c{b};")) + "const c10000 = 1;";
    let sum = format!("a = c0{};", " + a".repeat(10_000));
    let swizzles = format!("a = vec2(a){}.x;", ".yx".repeat(10_000));
    on_small_stack(|| compile(&with_main(&constants, &(sum + &swizzles))).unwrap());
}

#[test]
fn what_doubles_at_each_step_is_refused() {
    let structures = chain(30, |a, b| format!("struct S{a} {{ a: S{b}, b: S{b} }}"));
    assert_refused(
        &with_main(&(structures + "alias S30 = f32;"), ""),
        "members",
    );
    let arrays = chain(26, |a, b| format!("const c{a} = array(c{b}, c{b});"));
    assert_refused(
        &with_main(&(arrays + "const c26 = 1;"), "let b = c0;"),
        "operations",
    );
    assert_refused(
        &with_main("alias A = array<array<f32, 65536>, 65536>;", ""),
        "bytes",
    );
}

#[test]
fn unbalanced_text_is_refused() {
    for piece in [
        "(",
        "{",
        "a<",
        "a<a<a,",
        "/*",
        "\"",
        "if a {} else ",
        "@",
        "}",
    ] {
        let source = with_main("", &piece.repeat(20_000));
        on_small_stack(|| assert!(compile(&source).is_err(), "{piece}"));
    }
    assert_refused(
        &ShaderSource::wgsl(" ".repeat((4 << 20) + 1)),
        "longer than the limit",
    );
}
