//! Proves that isogfx's back ends agree, and lets users prove it for their own code.

#![forbid(unsafe_code)]

pub mod compare;
mod element;
mod picture;
mod script;
pub mod suite;

pub use element::Element;
pub use picture::Picture;
pub use script::{Script, ScriptError};
