//! The GPU back end of isogfx, on wgpu.
