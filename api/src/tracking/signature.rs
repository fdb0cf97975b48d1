//! All that recording checks of a bind group.

use std::sync::Arc;

use super::TextureUse;
use crate::{
    BUFFER_OFFSET_ALIGNMENT, Dimension, Error, Format, LayoutEntry, ObjectName, Result, Rule,
    error::ensure,
};

/// Groups that differ only in their buffers share one. With thousands of groups the cost of a draw
/// is its cache misses, and a group that follows one with the same signature needs no check.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub shape: Arc<Shape>,
    pub texture_uses: Vec<TextureUse>,
    /// For each dynamic offset, its buffer and the bytes that follow the bound range.
    pub dynamic: Vec<(ObjectName, u64)>,
}

/// All that decides whether a group fits a pipeline. Groups that differ in their textures share one too.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Shape {
    pub entries: Arc<[LayoutEntry]>,
    /// Each resource, by entry and then by array element.
    pub bound: Vec<Bound>,
}

/// The facts about a bound resource that a shader's declaration must fit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Bound {
    /// Bytes in a buffer's range.
    pub size: u64,
    /// The format of a view or a texel buffer.
    pub format: Option<Format>,
    /// The shape of a view.
    pub dimension: Option<Dimension>,
    pub multisampled: bool,
    /// Whether its sampler has a compare function.
    pub compares: bool,
}

impl Signature {
    /// Whether a group can be set with these dynamic offsets.
    pub fn takes(&self, offsets: &[u32]) -> bool {
        offsets.len() == self.dynamic.len() && self.misplaced(offsets).is_none()
    }

    /// Tells why `group` cannot be set with these dynamic offsets.
    #[cold]
    pub fn explain(&self, group: &ObjectName, offsets: &[u32]) -> Result<()> {
        let (wanted, given) = (self.dynamic.len(), offsets.len());
        ensure!(
            wanted == given,
            group,
            DynamicOffsetCount,
            "it takes {wanted} dynamic offsets, but got {given}"
        );
        let Some(position) = self.misplaced(offsets) else {
            return Ok(());
        };
        let (value, (buffer, room)) = (offsets[position], &self.dynamic[position]);
        let (rule, problem) = if is_aligned(value) {
            let problem =
                format!("which moves its range past the end of {buffer}; it may be at most {room}");
            (Rule::DynamicOffsetRange, problem)
        } else {
            let problem = format!("and must be a multiple of {BUFFER_OFFSET_ALIGNMENT}");
            (Rule::DynamicOffsetAlignment, problem)
        };
        Err(Error::DynamicOffset {
            group: group.clone(),
            position,
            value,
            rule,
            problem,
        })
    }

    fn misplaced(&self, offsets: &[u32]) -> Option<usize> {
        let mut each = offsets.iter().zip(&self.dynamic);
        each.position(|(&value, &(_, room))| !is_aligned(value) || u64::from(value) > room)
    }
}

fn is_aligned(offset: u32) -> bool {
    u64::from(offset).is_multiple_of(BUFFER_OFFSET_ALIGNMENT)
}
