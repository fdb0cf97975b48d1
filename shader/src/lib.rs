//! GLSL and WGSL front ends of isogfx, and their shared IR.

#![forbid(unsafe_code)]

pub mod ir;
