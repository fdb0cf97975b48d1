//! Benchmarks of isogfx.
