//! The boundary with the application.
//!
//! Each type here has the layout of a C type, and stands for the promise that Vulkan's rules of valid
//! usage make about it. Only entry points are given such values, so their bodies are safe code.

mod entry;
mod given;
mod handle;
mod output;

pub use entry::{Allocator, Array, EntryPoint, Outcome, Receiver};
pub(crate) use entry::{entry_points, first_type, raw_type};
pub(crate) use given::fields;
pub use given::{Given, Mirror, Text, slice};
pub use handle::{AnyObject, Children, Mut, Object, Owned, Ref};
pub use output::{Listing, Out, Output, Slots, give, list, list_into, text};

/// What a command needs in order to be called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Global,
    Instance,
    PhysicalDevice,
    Device,
}
