//! A scene: as many binned primitives of a pass as may be in memory at once.

use super::target::Targets;
use crate::engine::Engine;
use crate::raster::draw::Draw;
use crate::raster::setup::Packet;

/// What the tiles of a scene share.
pub struct Scene<'a> {
    pub engine: &'a Engine,
    pub targets: &'a Targets<'a>,
    pub draws: &'a [Draw<'a>],
    pub packets: &'a [&'a Packet],
    /// Whether the scene starts its pass, and so clears.
    pub is_first: bool,
    /// Whether it ends its pass, and so resolves and discards.
    pub is_last: bool,
}
