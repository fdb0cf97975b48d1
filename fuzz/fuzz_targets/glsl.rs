//! The GLSL front end.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    for source in isogfx_fuzz::as_each_stage(text) {
        isogfx_fuzz::modules(&source);
    }
});
