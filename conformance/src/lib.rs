//! Proves that isogfx's back ends agree, and lets users prove it for their own code.
//!
//! It stands on the public API alone, and takes its devices from the caller.
//!
//! | Module | Does |
//! |---|---|
//! | `script` | parses AmberScript into a [`Script`] |
//! | [`run`] | runs one on a device, which gives an [`Outcome`] |
//! | [`suite`] | finds, shards and runs many |
//! | `agreement` | decides whether the outcomes on two devices agree, by the rules of [`isogfx_compare`] |
//! | [`generate`] | makes up scripts, and shrinks those on which the back ends differ |
//! | [`report`] | writes outcomes as HTML and JUnit XML |
//! | [`testing`] | helps users' own tests |

#![forbid(unsafe_code)]

mod agreement;
#[cfg(not(target_family = "wasm"))]
pub mod generate;
mod outcome;
pub mod report;
pub mod run;
mod script;
pub mod suite;
pub mod testing;
mod type_name;

pub use agreement::{KeepPictures, Reruns};
pub use isogfx_compare::Picture;
pub use outcome::{Compared, Contents, Outcome, Status};
pub use script::{Script, ScriptError};
