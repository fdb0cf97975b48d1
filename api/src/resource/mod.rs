//! Buffers, textures and the other objects that hold data.

mod buffer;
mod query;
mod sampler;
mod surface;
mod texture;

pub use buffer::{Buffer, BufferRows, BufferSlice};
pub use query::QuerySet;
pub use sampler::Sampler;
pub use surface::Surface;
pub(crate) use texture::{MIP_GENERATION, Transfer, check_samples};
pub use texture::{Texture, TextureSlice, TextureView};

use crate::{Error, ObjectName, Result};

/// Room for `size` bytes that are read from `source` as elements of `T`.
fn read_target<T: bytemuck::Pod>(source: &ObjectName, size: u64) -> Result<Vec<T>> {
    let count = element_count(source, size, size_of::<T>())?;
    bytemuck::try_zeroed_vec(count).map_err(|()| Error::OutOfMemory {
        what: format!("a read of {source}"),
    })
}

fn element_count(source: &ObjectName, size: u64, element_size: usize) -> Result<usize> {
    source.check_aligned("the size of a read", size, element_size as u64)?;
    Ok((size as usize).checked_div(element_size).unwrap_or(0))
}
