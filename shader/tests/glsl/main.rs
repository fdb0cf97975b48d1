//! The GLSL front end, through the crate's public API.

mod built_ins;
mod files;
mod interface;
mod limits;
mod mutation;
mod syntax;

use std::sync::Arc;

use isogfx_shader::ir::{Module, Stage};
use isogfx_shader::{Diagnostics, Dialect, Shader, ShaderSource, Specialization};

fn compile(source: &ShaderSource) -> Result<Arc<Module>, Diagnostics> {
    let Dialect::Glsl(stage) = source.dialect else {
        panic!("{} is not GLSL", source.name);
    };
    Shader::parse(source)?.module(stage, None, &Specialization::new())
}

/// A shader with `#version 450` on its first line, and `text` from its second.
fn shader(stage: Stage, text: &str) -> ShaderSource {
    ShaderSource::glsl(stage, format!("#version 450\n{text}"))
}

/// Asserts that the first error says `message`, and gives its line.
#[track_caller]
fn assert_refused(source: &ShaderSource, message: &str) -> Option<u32> {
    let Err(errors) = compile(source) else {
        panic!("the shader compiled, instead of: {message}");
    };
    let first = &errors.errors()[0];
    assert!(
        first.message.contains(message),
        "wanted: {message}\ngot: {}",
        first.message
    );
    errors.location(first).map(|(_, line)| line)
}
