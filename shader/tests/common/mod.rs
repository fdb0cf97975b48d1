//! The tests and helpers that every language shares. Its test crate has its name and a `compile`.

mod files;
mod mutation;

use isogfx_shader::ShaderSource;

use crate::compile;

/// Asserts that the first error says `message`, and gives its line.
#[track_caller]
pub fn assert_refused(source: &ShaderSource, message: &str) -> Option<u32> {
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

pub fn on_small_stack(work: impl FnOnce() + Send) {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap());
}

/// `source(most)` compiles, and `source(most + 1)` is refused with `message`.
pub fn assert_limit(most: usize, message: &str, source: impl Fn(usize) -> ShaderSource + Sync) {
    on_small_stack(|| {
        if let Err(errors) = compile(&source(most)) {
            panic!("{most} is refused: {}", errors.errors()[0].message);
        }
        assert_refused(&source(most + 1), message);
    });
}
