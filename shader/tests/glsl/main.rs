//! The GLSL front end, through the crate's public API.

mod built_ins;
#[path = "../common/mod.rs"]
mod common;
mod interface;
mod limits;
mod syntax;

use std::sync::Arc;

use common::assert_refused;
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
