//! A small renderer for glTF scenes.
//!
//! A [`Scene`] is plain data, from a file or built in. A [`Renderer`] puts it on a device, and draws
//! it in two passes, each of which is one render bundle: depth from the sun, then the picture.

mod built_in;
mod load;
mod materials;
mod recorder;
mod renderer;
mod scene;

pub use renderer::{Orbit, Renderer};
pub use scene::Scene;

/// Anything that can go wrong, from the file to the device.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
