//! What the fuzz targets share.

mod resources;
mod run;

use std::{hint::black_box, sync::Arc};

use isogfx::{Include, ShaderSource, Specialization, Stage};
use isogfx_shader::{Reflection, Shader, ir::Module};

pub use run::run_once;

/// The text as GLSL of each stage. Whatever it includes is itself, without its first line.
pub fn as_each_stage(text: &str) -> impl Iterator<Item = ShaderSource> {
    use Stage::*;
    [
        Vertex,
        TessellationControl,
        TessellationEvaluation,
        Geometry,
        Fragment,
        Compute,
    ]
    .into_iter()
    .map(move |stage| {
        let rest = text.split_once('\n').unwrap_or_default().1.to_owned();
        ShaderSource::glsl(stage, text).include_resolver(move |request| {
            Ok(Include {
                name: request.path.into(),
                text: rest.clone(),
            })
        })
    })
}

/// The name and IR of each entry point that compiles. Errors are rendered, and dropped.
pub fn modules(source: &ShaderSource) -> Vec<(String, Arc<Module>)> {
    let render = |errors: &isogfx::Diagnostics| _ = black_box(errors.to_string());
    let Ok(shader) = Shader::parse(source).inspect_err(render) else {
        return Vec::new();
    };
    let compile = |(name, stage): (&str, Stage)| {
        let module = shader
            .module(stage, Some(name), &Specialization::new())
            .inspect_err(render)
            .ok()?;
        black_box(Reflection::of(&module));
        Some((name.to_owned(), module))
    };
    shader.entry_points().filter_map(compile).collect()
}
