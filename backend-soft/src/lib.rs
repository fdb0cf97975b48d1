//! The deterministic CPU back end of isogfx.

pub mod bindings;
mod buffer;
pub mod check;
pub mod compute;
mod device;
pub mod engine;
mod execute;
pub mod lane;
pub mod lower;
pub mod math;
pub mod parallel;
mod query;
mod raster;
pub mod sample;
pub mod storage;
pub mod texel;
pub mod texture;
mod transfer;
#[cfg(feature = "window")]
mod window;

pub use device::{adapter, open};
