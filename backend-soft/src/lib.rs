//! The deterministic CPU back end of isogfx.
