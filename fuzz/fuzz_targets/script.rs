//! The AmberScript parser.
#![no_main]

use std::{hint::black_box, path::Path};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A script can name files to read, and the fuzzer must not choose those.
    if !text.contains("FILE")
        && let Err(error) = isogfx_conformance::Script::parse(text, Path::new("fuzz.amber"))
    {
        black_box(error.to_string());
    }
});
