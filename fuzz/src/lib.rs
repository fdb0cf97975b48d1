//! What the fuzz targets share.

mod resources;
mod run;

use std::{
    hint::black_box,
    sync::{Arc, LazyLock},
    time::Duration,
};

use isogfx::{Backend, Device, DeviceOptions, Error, Include, ShaderSource, Specialization, Stage};
use isogfx_shader::{Reflection, Shader, ir::Module};

static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
    let wgpu = cfg!(feature = "wgpu").then_some(Backend::Wgpu);
    let open = |backend| {
        let mut options = DeviceOptions::from(backend).with_all_offered();
        options.shader_time_limit = Duration::from_millis(200);
        isogfx::open(options).unwrap()
    };
    [Backend::Soft].into_iter().chain(wgpu).map(open).collect()
});

/// Runs each entry point that compiles once on each device, and panics at an internal error.
pub fn run_entry_points(source: &ShaderSource) {
    for module in modules(source) {
        // Only `soft` stops an endless loop, so the GPU gets what ran there.
        let outcome = DEVICES
            .iter()
            .try_for_each(|device| run::run_once(device, source, &module));
        assert!(
            !matches!(outcome, Err(Error::Internal { .. })),
            "{outcome:?}"
        );
    }
}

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
