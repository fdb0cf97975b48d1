//! The SPIR-V front end, and the back ends on whatever it accepts.
#![no_main]

libfuzzer_sys::fuzz_target!(|binary: &[u8]| {
    isogfx_fuzz::run_entry_points(&isogfx::ShaderSource::spirv(binary));
});
