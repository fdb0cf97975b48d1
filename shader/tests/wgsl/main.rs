//! The WGSL front end, through the crate's public API.

#[path = "../common/mod.rs"]
mod common;
mod interface;
mod limits;

use isogfx_shader::{Diagnostics, Shader, ShaderSource, Specialization};

/// Checks a shader and translates each of its entry points.
fn compile(source: &ShaderSource) -> Result<(), Diagnostics> {
    let shader = Shader::parse(source)?;
    let constants = Specialization::new();
    let mut entry_points = shader.entry_points();
    entry_points
        .try_for_each(|(name, stage)| shader.module(stage, Some(name), &constants).map(drop))
}
