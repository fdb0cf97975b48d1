//! The flat list of work that a back end executes.

use std::{ops::Range, sync::Arc};

use super::{BufferRange, ExtraCommand, ExtraStep, Handle, ObjectId, Objects, TextureRegion};
use crate::{Format, IndexFormat, MAX_COLOR_TARGETS, Rect, Store, Viewport};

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
    /// What the ranges of debug labels index.
    pub labels: String,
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
        self.labels.clear();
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
    ///
    /// *Extra:* any bytes, and within one buffer if the two ranges do not overlap.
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
    ///
    /// *Extra:* any two boxes that do not overlap, of any aspect, and of formats whose texels or blocks
    /// have one size. Each region counts its own texture's texels. Layers and slices are alike.
    CopyTexture {
        from: TextureRegion,
        to: TextureRegion,
    },
    /// Stores the time at which the steps before it were done.
    WriteTimestamp { set: Handle, index: u32 },
    /// Writes a `u64` for each of these queries, from a multiple of 8 on: nanoseconds, or 1 where a
    /// sample passed and else 0. A query that was never made gives 0.
    ResolveQueries {
        set: Handle,
        queries: Range<u32>,
        to: Handle,
        to_offset: u64,
    },
    /// Labels steps.
    Debug(DebugLabel),
    /// A transfer that only `soft` has.
    Extra(ExtraStep),
}

/// A label for tools such as GPU debuggers, with its text in [`CommandList::labels`]. It changes no
/// result. The groups of a list's steps are balanced, and so are those of each pass.
#[derive(Clone, Debug)]
pub enum DebugLabel {
    /// Opens a group.
    PushGroup(Range<usize>),
    /// Closes the innermost group.
    PopGroup,
    /// Marks a place.
    Marker(Range<usize>),
}

/// Where the texels of a copy lie in a buffer. Unlike in WebGPU, rows may be tightly packed.
#[derive(Clone, Debug)]
pub struct BufferTexels {
    /// The buffer.
    pub buffer: Handle,
    /// The first texel: a multiple of the texel's size and of 4. *Extra:* of the size alone.
    pub offset: u64,
    /// Its rows are a multiple of the texel's size apart.
    pub pitch: Pitch,
}

/// How the rows of a box, of texels or of blocks, are spaced in memory. A transfer leaves the bytes
/// between rows alone, and the memory may end with the last row's last texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pitch {
    /// Bytes from one row to the next: at least a row's, and below 2<sup>32</sup>.
    pub bytes_per_row: u64,
    /// Rows from one layer or slice to the next: at least those of the box.
    pub rows_per_image: u32,
}

impl Pitch {
    /// Tightly packed rows of a box of this size.
    pub fn packed(format: Format, [width, height, _]: [u32; 3]) -> Self {
        Self {
            bytes_per_row: format.row_bytes(width),
            rows_per_image: height.div_ceil(format.info().block_height),
        }
    }

    /// The bytes from the first texel of a box of this size to the end of its last.
    pub fn span(self, format: Format, size: [u32; 3]) -> u64 {
        if size.contains(&0) {
            return 0;
        }
        let packed = Self::packed(format, size);
        let last_image = u64::from(size[2] - 1) * u64::from(self.rows_per_image);
        let last_row = last_image + u64::from(packed.rows_per_image - 1);
        let start = last_row.saturating_mul(self.bytes_per_row);
        start.saturating_add(packed.bytes_per_row)
    }
}

/// A render pass. It has at least one target.
///
/// It starts with nothing set, the viewport and scissor on the whole target, and a blend constant
/// and stencil reference of zero.
///
/// *Extra:* it may have no target, and targets may be larger and have more layers than the pass. With a
/// view mask, only the views' layers are cleared, resolved and discarded. Its groups may hold a target
/// that it does not clear: a fragment then reads its own pixel as it was when the pass began, unless
/// another fragment has changed it.
#[derive(Clone, Debug)]
pub struct RenderPass {
    /// Its name in messages.
    pub label: Arc<str>,
    /// The width and height of every target.
    pub size: [u32; 2],
    /// *Extra:* the only pixels that are cleared, drawn, resolved and discarded. `None` is all of them.
    pub area: Option<Rect>,
    /// The samples in each pixel of every target.
    pub samples: u32,
    /// The layers of every target. A primitive is drawn into the one that the last shader before the
    /// rasterizer writes to `gl_Layer`, or else into the first. Past the last, it is not drawn.
    pub layers: u32,
    /// Unless it is 0, each draw runs once for each bit that is set, with the bit's number as
    /// `gl_ViewIndex`, and into that layer. No pipeline then writes `gl_Layer`. An occlusion query
    /// has one result for all views.
    pub view_mask: u32,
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
    /// A view of one level: of the pass's layers, or of a volume.
    pub view: Handle,
    /// The slice that is drawn into, if it is a volume.
    pub slice: Option<u32>,
    /// The linear colour, or the integers, that it starts with. `None` loads it.
    pub clear: Option<[f64; 4]>,
    /// The 2D view that gets the mean of the samples at the end; of integers, the first.
    pub resolve: Option<Handle>,
    /// Whether it reads as zero after the pass and its resolve.
    pub discard: bool,
}

/// A depth and stencil target.
#[derive(Clone, Debug)]
pub struct DepthStencilAttachment {
    /// A view of one level of the pass's layers, with every aspect.
    pub view: Handle,
    /// The depth that it starts with. `None` loads it, or there is none.
    pub clear_depth: Option<f32>,
    /// The stencil value that it starts with. `None` loads it, or there is none.
    pub clear_stencil: Option<u8>,
    /// What becomes of the depth: `Keep` if there is none. A read-only aspect is not cleared, no
    /// pipeline of the pass can change it, and the pass's groups may hold it.
    pub depth_store: Store,
    /// The same for the stencil.
    pub stencil_store: Store,
}

/// A compute pass. It starts with nothing set.
#[derive(Clone, Debug)]
pub struct ComputePass {
    /// Its name in messages.
    pub label: Arc<str>,
    /// Its commands, in [`CommandList::commands`].
    pub commands: Range<usize>,
}

/// A command in a pass. A compute pass has only the first five kinds, and dispatches.
///
/// What is set stays set, across pipelines too. At a draw or dispatch, every group that has entries
/// in the pipeline's layout is set to a group with the same entries, and every vertex buffer that
/// has attributes is set. Other slots may hold anything. One buffer may be bound in several places,
/// writable in some.
///
/// *Extra:* there are [`MAX_GROUPS`](super::MAX_GROUPS) groups, and one that is not set holds
/// [`Resource::Nothing`](super::Resource::Nothing).
///
/// *Extra:* vertex buffers start at any byte, and fill [`MAX_VERTEX_SLOTS`](super::MAX_VERTEX_SLOTS). A direct
/// draw may name indices, vertices and instances that lie past their buffer's end, or in an unset slot: they
/// are zeros. A viewport's height may be negative: `y` is then its bottom edge, and the picture is upside down.
/// A scissor may reach outside the target.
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
    /// Labels commands.
    Debug(DebugLabel),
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
    /// Sets the viewport, which may reach outside the target. Its depths may fall.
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
    /// Makes `count` draws, each with the next four words from `offset` on: vertex count, instance
    /// count, first vertex, first instance. A draw that `Draw` would refuse draws nothing, and
    /// `gl_DrawID` counts it too.
    DrawIndirect {
        buffer: ObjectId,
        offset: u64,
        count: u32,
    },
    /// As `DrawIndirect` for `DrawIndexed`, with five words: index count, instance count, first
    /// index, base vertex, first instance.
    DrawIndexedIndirect {
        buffer: ObjectId,
        offset: u64,
        count: u32,
    },
    /// Starts one of the pass's occlusion queries. None is open, and the pass has not used it.
    BeginOcclusionQuery(u32),
    /// Ends the open query.
    EndOcclusionQuery,
    /// Runs this many workgroups.
    Dispatch([u32; 3]),
    /// *Extra:* as `Dispatch`, with workgroup ids that start at `base`.
    DispatchFrom { base: [u32; 3], count: [u32; 3] },
    /// Runs the workgroups that the three words at `offset` count, or none if a count is above the
    /// limit.
    DispatchIndirect { buffer: ObjectId, offset: u64 },
    /// A command that only `soft` has.
    Extra(ExtraCommand),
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
            | Self::Debug(_)
            | Self::Extra(_)
            | Self::SetViewport(_)
            | Self::SetScissor(_)
            | Self::SetBlendConstant(_)
            | Self::SetStencilReference(_)
            | Self::Draw { .. }
            | Self::DrawIndexed { .. }
            | Self::BeginOcclusionQuery(_)
            | Self::EndOcclusionQuery
            | Self::DispatchFrom { .. }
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
