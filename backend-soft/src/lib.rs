//! The deterministic CPU back end of isogfx. Programs use it through the `isogfx` crate.
//!
//! Three decisions shape it.
//!
//! - **All work for an invocation is a lane program.** A shader is joined with the vertex fetch,
//!   sampling, format conversion and blending around it, and specialized on what is bound. The
//!   program runs over a batch of lanes at once, in an interpreter or as native code.
//! - **No result depends on the CPU or on the threads.** Every operation rounds exactly, the
//!   interpreter defines the bits, and work whose order could show runs in a fixed order.
//! - **It validates nothing.** `isogfx-api` has checked every call, and a submission has run by the
//!   time that it returns.
//!
//! From a command list to memory:
//!
//! | Module | Does |
//! |---|---|
//! | `device`, `engine` | makes objects; holds a device's threads and settings |
//! | `formats` | says what the raw device can do with each format |
//! | `execute` | runs a command list |
//! | `compute` | runs a dispatch |
//! | `raster` | runs a render pass: vertices, clipping, bins, tiles, fragments, blending |
//! | `transfer`, `repaint` | copies; clears, blits and resolves |
//! | `query`, `label`, `window` | queries; debug labels; presentation |
//! | `parallel` | spreads that work over threads |
//! | `storage`, `buffer`, `texture` | hold the words of resources |
//!
//! From a shader to a lane program:
//!
//! | Module | Does |
//! |---|---|
//! | `lower` | turns the IR into lane operations |
//! | `bindings` | connects the bound groups to the program's memories |
//! | `sample`, `texel`, `math` | add lookups, format conversions and transcendental functions |
//! | `check` | takes the findings, coverage and text that `lower::observe` makes a program report |
//! | `vary` | does what a right GPU might do otherwise, for the comparison |
//!
//! The crate `isogfx-lanes` builds, optimizes and runs the program.
//!
//! `unsafe` is confined to the borrowing of resources' words (`storage`, `transfer`,
//! `raster::tile::attachment`) and of a job by its workers (`parallel::workers`).

mod bindings;
mod buffer;
mod check;
mod compute;
mod device;
mod engine;
mod execute;
mod formats;
mod label;
mod lower;
mod math;
mod parallel;
mod query;
mod raster;
mod repaint;
mod sample;
mod storage;
mod texel;
mod texture;
mod transfer;
mod vary;
#[cfg(feature = "window")]
mod window;

pub use device::{adapter, open, open_raw};
pub use formats::capabilities;

/// Settings for a property test that tries the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
