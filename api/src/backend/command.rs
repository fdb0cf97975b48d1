//! The flat list of work that a back end executes.

use std::{ops::Range, sync::Arc};

use super::{BufferRange, Handle, ObjectId, Objects};
use crate::{IndexFormat, MAX_COLOR_TARGETS, Rect, Region, Viewport};

/// One submission. Its vectors are reused, so recording allocates nothing in steady state.
#[derive(Clone, Debug, Default)]
pub struct CommandList {
    /// The number of the frame, if it is one.
    pub frame: Option<u64>,
    /// A frame's staged writes and upload buffers' changes. They land before every step.
    pub writes: Writes,
    /// Passes and copies, in order. Each sees all that those before it wrote.
    pub steps: Vec<Step>,
    /// What the passes' ranges index.
    pub commands: Vec<Command>,
    /// What the ids in writes and commands index.
    pub objects: Objects,
    /// What the ranges of push constants index.
    pub bytes: Vec<u8>,
    /// What the ranges of dynamic offsets index.
    pub offsets: Vec<u32>,
}

impl CommandList {
    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.frame = None;
        self.writes.clear();
        self.steps.clear();
        self.commands.clear();
        self.objects.clear();
        self.bytes.clear();
        self.offsets.clear();
    }

    pub(crate) fn push_bytes(&mut self, data: &[u8]) -> Range<usize> {
        append(&mut self.bytes, data)
    }
}

/// Writes to buffers, with their data.
#[derive(Clone, Debug, Default)]
pub struct Writes {
    /// In the order in which they land.
    pub list: Vec<BufferWrite>,
    /// What their ranges index.
    pub bytes: Vec<u8>,
}

impl Writes {
    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.list.clear();
        self.bytes.clear();
    }

    #[inline]
    pub(crate) fn push(&mut self, buffer: ObjectId, offset: u64, data: &[u8]) {
        let data = append(&mut self.bytes, data);
        self.list.extend(std::iter::once_with(|| BufferWrite {
            buffer,
            offset,
            data,
        }));
    }
}

#[inline]
fn append(bytes: &mut Vec<u8>, data: &[u8]) -> Range<usize> {
    let start = bytes.len();
    bytes.extend_from_slice(data);
    start..bytes.len()
}

/// A write of any number of bytes at any offset.
#[derive(Clone, Debug)]
pub struct BufferWrite {
    /// The buffer.
    pub buffer: ObjectId,
    /// The first byte written.
    pub offset: u64,
    /// The data, in [`Writes::bytes`].
    pub data: Range<usize>,
}

/// A pass, or a command outside passes.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
#[allow(
    clippy::large_enum_variant,
    reason = "a box would allocate for each pass"
)]
pub enum Step {
    /// Draws.
    Render(RenderPass),
    /// Dispatches. Each sees what the one before it wrote.
    Compute(ComputePass),
    /// Copies between two different buffers. Offsets and size are multiples of 4.
    CopyBuffer {
        from: BufferRange,
        to: Handle,
        to_offset: u64,
    },
    /// Zeroes bytes. Offset and size are multiples of 4.
    ClearBuffer(BufferRange),
    /// Copies texels out of a buffer.
    CopyBufferToTexture {
        from: BufferTexels,
        to: TextureRegion,
    },
    /// Copies texels into a buffer.
    CopyTextureToBuffer {
        from: TextureRegion,
        to: BufferTexels,
    },
    /// Copies between regions of one size that share no level of a layer. The formats are the same
    /// but for sRGB, and so are the sample counts. Depth, stencil and multisampled textures are
    /// copied by whole levels of layers, with every aspect.
    CopyTexture {
        from: TextureRegion,
        to: TextureRegion,
    },
    /// Stores the time at which the steps before it were done.
    WriteTimestamp { set: Handle, index: u32 },
}

/// A box of a texture's texels.
#[derive(Clone, Debug)]
pub struct TextureRegion {
    /// The texture.
    pub texture: Handle,
    /// The box.
    pub region: Region,
}

/// Where the texels of a copy lie in a buffer. Unlike in WebGPU, rows may be tightly packed.
#[derive(Clone, Debug)]
pub struct BufferTexels {
    /// The buffer.
    pub buffer: Handle,
    /// The first texel: a multiple of the texel's size and of 4.
    pub offset: u64,
    /// Bytes from one row, of texels or of blocks, to the next: a multiple of their size. Layers
    /// follow one another with no gap.
    pub bytes_per_row: u64,
}

/// A render pass. It has at least one target, and always stores them.
///
/// It starts with nothing set, the viewport and scissor on the whole target, and a blend constant
/// and stencil reference of zero.
#[derive(Clone, Debug)]
pub struct RenderPass {
    /// Its name in messages.
    pub label: Arc<str>,
    /// The width and height of every target.
    pub size: [u32; 2],
    /// The samples in each pixel of every target.
    pub samples: u32,
    /// The colour targets, by location.
    pub colors: [Option<ColorAttachment>; MAX_COLOR_TARGETS],
    /// The depth and stencil target.
    pub depth_stencil: Option<DepthStencilAttachment>,
    /// The set that its occlusion queries go to.
    pub occlusion_queries: Option<Handle>,
    /// Its commands, in [`CommandList::commands`].
    pub commands: Range<usize>,
}

/// A colour target.
#[derive(Clone, Debug)]
pub struct ColorAttachment {
    /// A view of one level of one layer, or of one level of a volume.
    pub view: Handle,
    /// The slice that is drawn into, if it is a volume.
    pub slice: Option<u32>,
    /// The linear colour, or the integers, that it starts with. `None` loads it.
    pub clear: Option<[f64; 4]>,
    /// The 2D view that gets the mean of the samples at the end.
    pub resolve: Option<Handle>,
}

/// A depth and stencil target.
#[derive(Clone, Debug)]
pub struct DepthStencilAttachment {
    /// A view of one level of one layer, with every aspect.
    pub view: Handle,
    /// The depth that it starts with. `None` loads it, or there is none.
    pub clear_depth: Option<f32>,
    /// The stencil value that it starts with. `None` loads it, or there is none.
    pub clear_stencil: Option<u8>,
}

/// A compute pass. It starts with nothing set.
#[derive(Clone, Debug)]
pub struct ComputePass {
    /// Its name in messages.
    pub label: Arc<str>,
    /// Its commands, in [`CommandList::commands`].
    pub commands: Range<usize>,
}

/// A command in a pass. A compute pass has only the first four kinds, and dispatches.
///
/// What is set stays set, across pipelines too. At a draw or dispatch, every group that has entries
/// in the pipeline's layout is set to a group with the same entries, and every vertex buffer that
/// has attributes is set. Other slots may hold anything. One buffer may be bound in several places,
/// writable in some.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Command {
    /// Sets a pipeline of the pass's kind.
    SetPipeline(ObjectId),
    /// Sets a group. Its dynamic offsets are in [`CommandList::offsets`], by binding and then by
    /// array element.
    SetBindGroup {
        index: u32,
        group: ObjectId,
        offsets: Range<usize>,
    },
    /// Gives the group that is set other dynamic offsets.
    SetOffsets { index: u32, offsets: Range<usize> },
    /// Sets all the push constants of the current pipeline, from [`CommandList::bytes`]. It comes
    /// again after each change to a pipeline that has any.
    SetPushConstants(Range<usize>),
    /// Sets a vertex buffer. The offset is a multiple of 4.
    SetVertexBuffer {
        slot: u32,
        range: BufferRange<ObjectId>,
    },
    /// Sets the index buffer. The offset is a multiple of an index's size.
    SetIndexBuffer {
        range: BufferRange<ObjectId>,
        format: IndexFormat,
    },
    /// Sets the viewport, which may reach outside the target.
    SetViewport(Viewport),
    /// Sets the scissor, which is inside the target and may be empty.
    SetScissor(Rect),
    /// Sets the colour of the constant blend factors.
    SetBlendConstant([f32; 4]),
    /// Sets the reference of the stencil test.
    SetStencilReference(u8),
    /// Draws vertices that are all in their buffers.
    Draw {
        vertices: Range<u32>,
        instances: Range<u32>,
    },
    /// Draws indices that are all in their buffer, though the vertices that they name may not be.
    DrawIndexed {
        indices: Range<u32>,
        base_vertex: i32,
        instances: Range<u32>,
    },
    /// Draws with the four words at `offset`: vertex count, instance count, first vertex, first
    /// instance. A draw that `Draw` would refuse draws nothing.
    DrawIndirect { buffer: ObjectId, offset: u64 },
    /// Draws with the five words at `offset`: index count, instance count, first index, base
    /// vertex, first instance. A draw that `DrawIndexed` would refuse draws nothing.
    DrawIndexedIndirect { buffer: ObjectId, offset: u64 },
    /// Starts one of the pass's occlusion queries. None is open, and the pass has not used it.
    BeginOcclusionQuery(u32),
    /// Ends the open query.
    EndOcclusionQuery,
    /// Runs this many workgroups.
    Dispatch([u32; 3]),
    /// Runs the workgroups that the three words at `offset` count, or none if a count is above the
    /// limit.
    DispatchIndirect { buffer: ObjectId, offset: u64 },
}

impl Command {
    /// The pipeline, group or buffer that it names.
    pub fn object(&self) -> Option<ObjectId> {
        match *self {
            Self::SetPipeline(id)
            | Self::SetBindGroup { group: id, .. }
            | Self::DrawIndirect { buffer: id, .. }
            | Self::DrawIndexedIndirect { buffer: id, .. }
            | Self::DispatchIndirect { buffer: id, .. } => Some(id),
            Self::SetVertexBuffer { range, .. } | Self::SetIndexBuffer { range, .. } => {
                Some(range.buffer)
            }
            Self::SetOffsets { .. }
            | Self::SetPushConstants(_)
            | Self::SetViewport(_)
            | Self::SetScissor(_)
            | Self::SetBlendConstant(_)
            | Self::SetStencilReference(_)
            | Self::Draw { .. }
            | Self::DrawIndexed { .. }
            | Self::BeginOcclusionQuery(_)
            | Self::EndOcclusionQuery
            | Self::Dispatch(_) => None,
        }
    }

    /// Whether it is one of the four kinds of draw.
    pub fn is_draw(&self) -> bool {
        matches!(
            self,
            Self::Draw { .. }
                | Self::DrawIndexed { .. }
                | Self::DrawIndirect { .. }
                | Self::DrawIndexedIndirect { .. }
        )
    }
}
