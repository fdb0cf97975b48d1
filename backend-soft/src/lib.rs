//! The deterministic CPU back end of isogfx.

pub mod lane;
pub mod lower;
pub mod parallel;
