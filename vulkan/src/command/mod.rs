//! Command buffers, and the commands that are recorded into them.
//!
//! Recording appends a small [`Command`], which names objects by handle and counts no references.

mod bind;
mod buffer;
mod draw;
mod dynamic;
mod pass;
mod pool;
mod query;
mod rendering;
mod sync;
mod transfer;
mod transfer2;

use std::ops::Range;

use ash::vk;
use isogfx_api::Rect;
use isogfx_api::backend::ClearValue;

pub use transfer::Transfer;

use crate::descriptor::DescriptorSet;
use crate::ffi::{EntryPoint, Object, Owned, Ref};
use crate::pipeline::{ModeChange, Pipeline, ValueChange};
use crate::query::QueryPool;
use crate::render_pass::{Locations, RenderPass};
use crate::resource::{Buffer, ImageView};
use crate::sync::Event;

pub static TABLES: &[&[EntryPoint]] = &[
    bind::ENTRY_POINTS,
    buffer::ENTRY_POINTS,
    draw::ENTRY_POINTS,
    dynamic::ENTRY_POINTS,
    pass::ENTRY_POINTS,
    pool::ENTRY_POINTS,
    query::ENTRY_POINTS,
    rendering::ENTRY_POINTS,
    sync::ENTRY_POINTS,
    transfer::ENTRY_POINTS,
    transfer2::ENTRY_POINTS,
];

/// A `VkCommandBuffer`.
#[derive(Default)]
pub struct CommandBuffer {
    pub commands: Vec<Command>,
    /// What the commands' ranges of dynamic offsets index.
    pub offsets: Vec<u32>,
    /// What their ranges of data index.
    pub bytes: Vec<u8>,
    /// What [`Command::Transfer`] indexes.
    pub transfers: Vec<Transfer>,
    /// For each bind point, a set for each push of descriptors.
    pushed: [Vec<Owned<DescriptorSet>>; 2],
}

impl Object for CommandBuffer {
    type Handle = vk::CommandBuffer;
}

impl CommandBuffer {
    #[inline(always)]
    fn record(&mut self, command: Command) {
        if self.commands.len() == self.commands.capacity() {
            return self.record_with_growth(command);
        }
        self.commands.push(command);
    }

    /// With this call apart and last, an entry point need not save registers around it.
    #[cold]
    #[inline(never)]
    fn record_with_growth(&mut self, command: Command) {
        self.commands.push(command);
    }

    /// Empties it. It keeps its memory unless that is released.
    fn reset(&mut self, release: bool) {
        if release {
            *self = Self::default();
        }
        for command in self.commands.drain(..) {
            // A draw owns nothing, and the call that would find that out costs half as much as recording it.
            if let Command::Draw(..) = command {
                std::mem::forget(command);
            }
        }
        self.offsets.clear();
        self.bytes.clear();
        self.transfers.clear();
        self.pushed.iter_mut().for_each(Vec::clear);
    }
}

/// Appends items, and tells where they are.
#[inline]
pub fn append<T: Copy>(store: &mut Vec<T>, items: &[T]) -> Range<usize> {
    store.extend_from_slice(items);
    store.len() - items.len()..store.len()
}

/// The kind of work that a pipeline, descriptor sets or push constants are bound for.
#[derive(Clone, Copy)]
pub enum BindPoint {
    Graphics,
    Compute,
}

/// A recorded command. Its fields are the parameters of the entry point that records it.
pub enum Command {
    BindPipeline(Ref<Pipeline>),
    BindSet {
        point: BindPoint,
        index: u32,
        set: Ref<DescriptorSet>,
        offsets: Range<usize>,
    },
    PushConstants {
        point: BindPoint,
        offset: u32,
        data: Range<usize>,
    },
    BindVertexBuffer {
        slot: u32,
        buffer: Option<Ref<Buffer>>,
        offset: u64,
        size: u64,
    },
    BindIndexBuffer {
        buffer: Ref<Buffer>,
        offset: u64,
        size: u64,
        ty: vk::IndexType,
    },
    SetValue(ValueChange),
    SetMode(ModeChange),

    /// With its position in its multi-draw.
    Draw(Draw, u32),
    DrawIndirect(Box<IndirectDraws>),
    Dispatch {
        base: [u32; 3],
        count: [u32; 3],
    },
    DispatchIndirect {
        buffer: Ref<Buffer>,
        offset: u64,
    },
    /// Skips draws, dispatches and clears of attachments if the word is zero, or if inverted unless it is.
    BeginCondition {
        buffer: Ref<Buffer>,
        offset: u64,
        is_inverted: bool,
    },
    EndCondition,

    BeginPass(Box<PassInstance>),
    NextSubpass,
    SetLocations(Locations),
    EndPass,
    ClearAttachment(Box<(vk::ClearAttachment, vk::ClearRect)>),
    Transfer(Range<usize>),
    UpdateBuffer {
        buffer: Ref<Buffer>,
        offset: u64,
        data: Range<usize>,
    },

    Barrier,
    SetEvent(Ref<Event>, bool),
    WaitEvent(Ref<Event>),
    BeginQuery(Query),
    EndQuery(Query),
    WriteTimestamp(Query),
    ResetQueries(Ref<QueryPool>, Range<u32>),
    CopyQueries(Box<QueryCopy>),
    Execute(Ref<CommandBuffer>),
}

/// The arguments of a draw.
#[derive(Clone, Copy)]
pub struct Draw {
    /// Vertices, or indices.
    pub count: u32,
    pub instance_count: u32,
    pub first: u32,
    /// What is added to each index. A draw is indexed if it has this.
    pub base_vertex: Option<i32>,
    pub first_instance: u32,
}

/// Draws whose arguments are in a buffer.
pub struct IndirectDraws {
    pub is_indexed: bool,
    pub buffer: Ref<Buffer>,
    pub offset: u64,
    pub stride: u32,
    /// Their number, unless the word at `counter` is lower.
    pub count: u32,
    pub counter: Option<(Ref<Buffer>, u64)>,
}

/// One use of a render pass.
pub struct PassInstance {
    pub pass: Owned<RenderPass>,
    /// The view of each attachment.
    pub views: Vec<Ref<ImageView>>,
    /// The value of each attachment that is cleared.
    pub clears: Vec<Option<ClearValue>>,
    pub size: [u32; 2],
    pub layers: u32,
    pub area: Rect,
}

/// One query of a pool.
#[derive(Clone, Copy)]
pub struct Query {
    pub pool: Ref<QueryPool>,
    pub index: u32,
}

/// A copy of queries' results into a buffer.
pub struct QueryCopy {
    pub pool: Ref<QueryPool>,
    pub queries: Range<u32>,
    pub buffer: Ref<Buffer>,
    pub offset: u64,
    pub stride: u64,
    pub flags: vk::QueryResultFlags,
}
