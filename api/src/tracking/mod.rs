//! What a recording knows of the objects that it uses. It holds no object, so a device can keep it for
//! reuse.

mod hazards;
mod signature;

use std::sync::Arc;

pub(crate) use hazards::{Hazards, Outputs, Subresources, TextureUse, overlap};
use rustc_hash::FxHashMap;
pub(crate) use signature::{Bound, Shape, Signature};

use crate::{backend::CommandList, queue::Tracker};

/// The memory that an encoder fills.
#[derive(Default)]
pub(crate) struct Recording {
    pub list: CommandList,
    pub tracker: Tracker,
    /// The hazards of the open pass.
    pub hazards: Hazards,
    /// The signatures of the groups that the open pass has set, by their addresses.
    pub signatures: FxHashMap<usize, Arc<Signature>>,
}
