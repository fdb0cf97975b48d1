//! The deterministic CPU back end of isogfx.

pub mod bindings;
pub mod compute;
pub mod engine;
pub mod lane;
pub mod lower;
pub mod math;
pub mod parallel;
pub mod sample;
pub mod storage;
pub mod texel;
pub mod texture;
