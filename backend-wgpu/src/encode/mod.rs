//! Replays a command list into a wgpu encoder.

mod attachments;
mod binder;
mod compute;
mod constants;
mod cut;
mod draws;
mod labels;
mod render;
mod scope;
mod stages;

use isogfx_api::Result;
use isogfx_api::backend::{CommandList, Step};

pub use constants::Constants;
use labels::Labelled;
pub use scope::Scope;

use crate::gpu::Gpu;
use crate::query::QuerySet;
use crate::resource::{Buffer, Texture};
use crate::stages::Scratch;
use crate::transfer::{self, Direction};

/// The encoding of one command list.
pub struct Encoder<'l> {
    pub gpu: &'l Gpu,
    pub list: &'l CommandList,
    pub raw: &'l mut wgpu::CommandEncoder,
    pub scope: &'l mut Scope,
    pub scratch: &'l mut Scratch,
    pub constants: &'l mut Constants,
}

impl<'l> Encoder<'l> {
    pub fn step(&mut self, step: &'l Step) -> Result<()> {
        match step {
            Step::Render(pass) => self.render(pass)?,
            Step::Compute(pass) => self.compute(pass)?,
            Step::CopyBuffer {
                from,
                to,
                to_offset,
            } => {
                let (source, from_offset) = from.buffer.get::<Buffer>().locate(from.offset);
                let (target, to_offset) = to.get::<Buffer>().locate(*to_offset);
                self.raw
                    .copy_buffer_to_buffer(source, from_offset, target, to_offset, from.size);
            }
            Step::ClearBuffer(range) => {
                let (buffer, offset) = range.buffer.get::<Buffer>().locate(range.offset);
                self.raw.clear_buffer(buffer, offset, Some(range.size));
            }
            Step::CopyBufferToTexture { from, to } => {
                transfer::copy_texels(self.gpu, self.raw, from, to, Direction::ToTexture)?
            }
            Step::CopyTextureToBuffer { from, to } => {
                transfer::copy_texels(self.gpu, self.raw, to, from, Direction::ToBuffer)?
            }
            Step::CopyTexture { from, to } => {
                let (source, size) = from.texture.get::<Texture>().locate(&from.region);
                self.raw.copy_texture_to_texture(
                    source,
                    to.texture.get::<Texture>().locate(&to.region).0,
                    size,
                );
            }

            Step::WriteTimestamp { set, index } => set
                .get::<QuerySet>()
                .write_timestamp(self.gpu, self.raw, *index)?,
            Step::ResolveQueries {
                set,
                queries,
                to,
                to_offset,
            } => {
                let to = to.get::<Buffer>().locate(*to_offset);
                set.get::<QuerySet>()
                    .resolve(self.gpu, self.raw, queries.clone(), to)?;
            }
            Step::Debug(label) => self.raw.label(label, &self.list.labels),
            Step::Extra(_) => unreachable!("only the raw device of soft is given these"),
        }
        Ok(())
    }
}
