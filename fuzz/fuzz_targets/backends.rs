//! The back ends' compilers, and the code that they make.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for source in isogfx_fuzz::as_each_stage(text).chain([isogfx::ShaderSource::wgsl(text)]) {
        isogfx_fuzz::run_entry_points(&source);
    }
});
