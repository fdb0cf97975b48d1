//! Proves that isogfx's back ends agree, and lets users prove it for their own code.
//!
//! It stands on the public API alone, and takes its devices from the caller.
//!
//! | Module | Does |
//! |---|---|
//! | `script` | parses AmberScript into a [`Script`] |
//! | [`run`] | runs one on a device, which gives an [`Outcome`] |
//! | [`suite`] | finds, shards and runs many |
//! | [`compare`] | decides whether two results agree |
//! | `compare_device` | is the back end that runs each step on two others: [`CompareDevice`] |
//! | [`generate`] | makes up scripts, and shrinks those on which the back ends differ |
//! | [`report`] | writes outcomes as HTML and JUnit XML |
//! | [`testing`] | helps users' own tests |

#![forbid(unsafe_code)]

mod agreement;
pub mod compare;
mod compare_device;
mod element;
pub mod generate;
mod outcome;
mod picture;
pub mod report;
pub mod run;
mod script;
pub mod suite;
pub mod testing;

pub use agreement::KeepPictures;
pub use compare_device::CompareDevice;
pub use element::Element;
pub use outcome::{Compared, Outcome, Resource, Status};
pub use picture::Picture;
pub use script::{Script, ScriptError};
