//! What a pass knows of the groups and textures that it uses. It is plain data, which a device can keep
//! for reuse.

mod hazards;
mod signature;

pub(crate) use hazards::{Hazards, Subresources, TextureUse, overlap};
pub(crate) use signature::{Bound, Shape, Signature};
