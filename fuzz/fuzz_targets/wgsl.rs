//! The WGSL front end.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    isogfx_fuzz::modules(&isogfx::ShaderSource::wgsl(text));
});
