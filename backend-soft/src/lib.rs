//! The deterministic CPU back end of isogfx.

mod bindings;
mod buffer;
mod check;
pub mod compute;
mod device;
pub mod engine;
mod execute;
pub mod lane;
pub mod lower;
mod math;
pub mod parallel;
mod query;
mod raster;
mod sample;
mod storage;
mod texel;
mod texture;
mod transfer;
#[cfg(feature = "window")]
mod window;

pub use device::{adapter, open};
