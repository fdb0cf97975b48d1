//! The objects behind the API's handles.

mod buffer;
mod pool;

mod sampler;
mod texture;

use std::fmt::Debug;

use bitflags::Flags;
use isogfx_api::{Error, Result};

pub use buffer::{BUFFER_PADDING, Buffer};
pub use pool::Pool;

pub use sampler::Sampler;
pub use texture::{Texture, View};

/// Refuses `purpose` if an imported buffer or texture lacks a usage that ours all have.
fn require_usage<U: Flags + Debug + Copy>(
    kind: &str,
    has: U,
    needs: U,
    purpose: &str,
) -> Result<()> {
    if has.contains(needs) {
        return Ok(());
    }
    Err(Error::Unsupported {
        what: format!("{purpose}, with a wgpu {kind} that was not made with {needs:?}"),
    })
}
