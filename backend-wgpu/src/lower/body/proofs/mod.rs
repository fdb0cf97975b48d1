//! Tests, on generated shaders, the proofs by which run-time checks are left out.

mod loops;
mod ranges;

use std::sync::Arc;

use isogfx_shader::ir::{Module, Stage};
use isogfx_shader::{Shader, ShaderSource, Specialization};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A compute shader with this body, whose inputs are `int n` and `uint u`.
fn compile(body: &str) -> Arc<Module> {
    let text = format!(
        "#version 450
        layout(local_size_x = 8, local_size_y = 3) in;
        layout(binding = 0) buffer B {{ int n; uint u; }};
        void main() {{ {body} }}"
    );
    let shader = Shader::parse(&ShaderSource::glsl(Stage::Compute, text));
    let module = shader.and_then(|it| it.module(Stage::Compute, None, &Specialization::new()));
    module.unwrap_or_else(|errors| panic!("{errors}"))
}

/// Words, most of them where arithmetic wraps or changes its sign.
fn word() -> impl Strategy<Value = u32> + Clone {
    let near = |edge: u32| (-3..=3).prop_map(move |by| edge.wrapping_add_signed(by));
    prop_oneof![
        4 => 0..12_u32,
        1 => near(0),
        2 => near(1 << 31),
        2 => (0..32).prop_map(|bit| 1_u32 << bit),
        1 => (0..32).prop_map(|bit| u32::MAX >> bit),
        1 => any::<u32>(),
    ]
}
