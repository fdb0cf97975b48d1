//! What draw commands have in common.

use isogfx_api::backend::{BufferRange, Command, ObjectId};

/// The arguments of a run of indirect draws.
#[derive(Clone, Copy)]
pub struct IndirectDraws {
    pub buffer: ObjectId,
    pub offset: u64,
    pub count: u32,
    indexed: bool,
}

impl IndirectDraws {
    pub fn of(command: &Command) -> Option<Self> {
        let (Command::DrawIndirect {
            buffer,
            offset,
            count,
        }
        | Command::DrawIndexedIndirect {
            buffer,
            offset,
            count,
        }) = *command
        else {
            return None;
        };
        Some(Self {
            buffer,
            offset,
            count,
            indexed: is_indexed(command),
        })
    }

    fn stride(self) -> u64 {
        match self.indexed {
            true => size_of::<wgpu::util::DrawIndexedIndirectArgs>() as u64,
            false => size_of::<wgpu::util::DrawIndirectArgs>() as u64,
        }
    }

    pub fn range(self) -> BufferRange<ObjectId> {
        BufferRange {
            buffer: self.buffer,
            offset: self.offset,
            size: self.stride() * u64::from(self.count),
        }
    }

    /// One of the draws, as a run of its own.
    pub fn nth(self, index: u32) -> Self {
        Self {
            offset: self.offset + self.stride() * u64::from(index),
            count: 1,
            ..self
        }
    }

    /// Where the first draw has the two words that [`bases`] gives for a direct draw: its last two.
    pub fn bases_offset(self) -> u64 {
        self.offset + self.stride() - 8
    }

    pub fn command(self) -> Command {
        let Self {
            buffer,
            offset,
            count,
            ..
        } = self;
        match self.indexed {
            true => Command::DrawIndexedIndirect {
                buffer,
                offset,
                count,
            },
            false => Command::DrawIndirect {
                buffer,
                offset,
                count,
            },
        }
    }
}

pub fn is_indexed(command: &Command) -> bool {
    matches!(
        command,
        Command::DrawIndexed { .. } | Command::DrawIndexedIndirect { .. }
    )
}

/// `gl_BaseVertex` and `gl_BaseInstance` of a direct draw.
pub fn bases(command: &Command) -> [u32; 2] {
    match command {
        Command::Draw {
            vertices,
            instances,
        } => [vertices.start, instances.start],
        Command::DrawIndexed {
            base_vertex,
            instances,
            ..
        } => [base_vertex.cast_unsigned(), instances.start],
        _ => [0; 2],
    }
}
