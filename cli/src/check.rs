//! `isogfx check`.

use std::{path::Path, process::ExitCode, time::Instant};

use isogfx_conformance::{Outcome, Status, suite::find_files};
use isogfx_shader::{Diagnostics, Dialect, Shader, ShaderSource, Specialization};

use crate::{
    Result,
    args::Check,
    console::{Console, Details},
};

pub fn main(args: &Check) -> Result<ExitCode> {
    let files = find_files(&args.paths, &|path| Dialect::from_path(path).is_some())?;
    if files.is_empty() {
        return Err("there is no shader file to check".into());
    }
    let mut console = Console::new("check", &args.output, files.len());
    for file in &files {
        let started = Instant::now();
        let outcome = match read(file, &args.defines).map(|source| compile(&source)) {
            Ok(Ok(())) => Outcome::new(file, Status::Pass, ""),
            Ok(Err(diagnostics)) => Outcome::new(file, Status::Fail, diagnostics.to_string()),
            Err(error) => Outcome::new(file, Status::Error, error.to_string()),
        };
        console.report(
            Outcome {
                elapsed: started.elapsed(),
                ..outcome
            },
            Details::default(),
        );
    }
    console.finish("")
}

fn read(file: &Path, defines: &[String]) -> Result<ShaderSource> {
    let dialect = Dialect::from_path(file).ok_or(
        "the name tells no stage: end it in .vert, .tesc, .tese, .geom, .frag, .comp, .wgsl or .spv",
    )?;
    let bytes = std::fs::read(file)?;
    let source = match dialect {
        Dialect::Spirv => ShaderSource::spirv(bytes),
        _ => ShaderSource::new(dialect, String::from_utf8_lossy(&bytes)),
    };
    let source = source.name(file.display().to_string()).include_files();
    let defines = match dialect {
        Dialect::Glsl(_) => defines,
        _ => &[],
    };
    Ok(defines.iter().fold(source, |source, define| {
        let (name, body) = define.split_once('=').unwrap_or((define, "1"));
        source.define(name, body)
    }))
}

fn compile(source: &ShaderSource) -> Result<(), Diagnostics> {
    let shader = Shader::parse(source)?;
    // Such a shader is valid, and what is left to check depends on the pipeline's values.
    if shader.has_constants_without_defaults() {
        return Ok(());
    }
    let mut entry_points = shader.entry_points();
    entry_points.try_for_each(|(name, stage)| {
        shader
            .module(stage, Some(name), &Specialization::new())
            .map(drop)
    })
}
