//! The commands that render passes and bundles share.

use std::{fmt, ops::Range};

use bytemuck::NoUninit;

use super::{binder::Binder, open_pass::OpenPass};
use crate::{
    BindGroup, Buffer, BufferSlice, BufferUsage, IndexFormat, MAX_MULTI_DRAWS, MAX_VERTEX_BUFFERS,
    RenderPipeline, Result, Rule, TargetFormats, VertexStep,
    backend::{BufferRange, Command, ObjectId},
    error::{ensure, is_within},
    object::Core,
    pipeline::VertexRead,
    tracking::Outputs,
};

/// Records draws and what they read, in a [`RenderPass`](crate::RenderPass) or a
/// [`RenderBundle`](crate::RenderBundle).
//
// Safe code can swap two of these, so each holds all that belongs to its recording, and ends itself.
pub struct Draws<'a> {
    pub(super) binder: Binder<'a>,
    pub(super) targets: TargetFormats,
    /// The pass that it records into, unless that is a bundle.
    pub(super) pass: Option<OpenPass>,
    pipeline: Option<RenderPipeline>,
    /// Each buffer and the size of its range.
    vertex_buffers: [Option<(ObjectId, u64)>; MAX_VERTEX_BUFFERS],
    /// Numbers of vertices and of instances that the pipeline is known to find in those buffers.
    proven: Option<[u32; 2]>,
    /// The buffer and the number of indices in its range.
    index_buffer: Option<(ObjectId, u64)>,
}

impl<'a> Draws<'a> {
    pub(super) fn new(binder: Binder<'a>, targets: TargetFormats, pass: Option<OpenPass>) -> Self {
        Self {
            binder,
            targets,
            pass,
            pipeline: None,
            vertex_buffers: Default::default(),
            proven: None,
            index_buffer: None,
        }
    }

    /// Unsets everything.
    pub(super) fn reset(&mut self) {
        self.binder.reset();
        (self.pipeline, self.proven) = (None, None);
        self.vertex_buffers = Default::default();
        self.index_buffer = None;
    }

    /// Sets the pipeline. The bind groups, buffers and push constants stay as they are.
    pub fn set_pipeline(&mut self, pipeline: &RenderPipeline) -> Result<()> {
        pipeline.core().check(self.binder.device)?;
        if self.pipeline.as_ref() != Some(pipeline) {
            self.check_targets(
                pipeline.core(),
                pipeline.target_formats(),
                pipeline.0.outputs,
            )?;
            self.binder.recording.hazards.outputs |= pipeline.0.outputs;
            self.binder.set_pipeline(pipeline.core());
            (self.pipeline, self.proven) = (Some(pipeline.clone()), None);
        }
        Ok(())
    }

    /// Sets the group at `index`, with its dynamic offsets in the order of their bindings.
    pub fn set_bind_group(&mut self, index: u32, group: &BindGroup, offsets: &[u32]) -> Result<()> {
        self.binder.set_bind_group(index, group, offsets)
    }

    /// Sets push constants from byte `offset` on. A pass or a bundle starts with zeros.
    pub fn set_push_constants<T: NoUninit>(&mut self, offset: u32, data: &[T]) -> Result<()> {
        self.binder
            .set_push_constants(offset, bytemuck::cast_slice(data))
    }

    /// Sets a vertex buffer, or a slice of one that starts at a multiple of 4.
    pub fn set_vertex_buffer<'b>(
        &mut self,
        slot: u32,
        buffer: impl Into<BufferSlice<'b>>,
    ) -> Result<()> {
        let last = MAX_VERTEX_BUFFERS - 1;
        ensure!(
            slot as usize <= last,
            self.binder.name,
            VertexBufferSlot,
            "there is no vertex buffer {slot}; use 0 to {last}"
        );
        let slice = buffer.into();
        let range = self.use_buffer(&slice, BufferUsage::VERTEX, "a vertex buffer", 4)?;
        self.vertex_buffers[slot as usize] = Some((range.buffer, range.size));
        self.proven = None;
        self.binder
            .push_with(|| Command::SetVertexBuffer { slot, range });
        Ok(())
    }

    /// Sets the index buffer, or a slice of one that starts at a multiple of an index's size.
    pub fn set_index_buffer<'b>(
        &mut self,
        buffer: impl Into<BufferSlice<'b>>,
        format: IndexFormat,
    ) -> Result<()> {
        let slice = buffer.into();
        let range =
            self.use_buffer(&slice, BufferUsage::INDEX, "an index buffer", format.size())?;
        self.index_buffer = Some((range.buffer, range.size / format.size()));
        self.binder
            .push_with(|| Command::SetIndexBuffer { range, format });
        Ok(())
    }

    /// Draws these vertices once for each of these instances.
    pub fn draw(&mut self, vertices: Range<u32>, instances: Range<u32>) -> Result<()> {
        let empty = vertices.is_empty() || instances.is_empty();
        self.run(
            vertices.clone(),
            instances.clone(),
            (!empty).then_some(|| Command::Draw {
                vertices,
                instances,
            }),
        )
    }

    /// Draws the vertices that these indices name, plus `base_vertex`.
    pub fn draw_indexed(
        &mut self,
        indices: Range<u32>,
        base_vertex: i32,
        instances: Range<u32>,
    ) -> Result<()> {
        let (buffer, count) = self.index_buffer()?;
        self.check_elements(buffer, "indices", &indices, count)?;
        let empty = indices.is_empty() || instances.is_empty();
        self.run(
            0..0,
            instances.clone(),
            (!empty).then_some(|| Command::DrawIndexed {
                indices,
                base_vertex,
                instances,
            }),
        )
    }

    /// Draws with four `u32` at `offset`: vertex count, instance count, first vertex and first
    /// instance. Arguments that [`draw`](Self::draw) would refuse draw nothing.
    pub fn draw_indirect(&mut self, buffer: &Buffer, offset: u64) -> Result<()> {
        self.multi_draw_indirect(buffer, offset, 1)
    }

    /// Draws with five words at `offset`: index count, instance count, first index, base vertex and
    /// first instance. Arguments that [`draw_indexed`](Self::draw_indexed) would refuse draw nothing.
    pub fn draw_indexed_indirect(&mut self, buffer: &Buffer, offset: u64) -> Result<()> {
        self.multi_draw_indexed_indirect(buffer, offset, 1)
    }

    /// Makes `count` draws as [`draw_indirect`](Self::draw_indirect) does, whose arguments follow one
    /// another from `offset` on. `gl_DrawID` counts them from 0.
    pub fn multi_draw_indirect(&mut self, buffer: &Buffer, offset: u64, count: u32) -> Result<()> {
        self.run_indirect(buffer, offset, count, 4, |buffer| Command::DrawIndirect {
            buffer,
            offset,
            count,
        })
    }

    /// As [`multi_draw_indirect`](Self::multi_draw_indirect), with the arguments of
    /// [`draw_indexed_indirect`](Self::draw_indexed_indirect).
    pub fn multi_draw_indexed_indirect(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        count: u32,
    ) -> Result<()> {
        self.index_buffer()?;
        self.run_indirect(buffer, offset, count, 5, |buffer| {
            Command::DrawIndexedIndirect {
                buffer,
                offset,
                count,
            }
        })
    }

    /// Opens a group of commands, which a GPU debugger shows under this label. The end of the pass or
    /// bundle closes the groups that are still open.
    pub fn push_debug_group(&mut self, label: &str) {
        self.binder.push_debug_group(label);
    }

    /// Closes the innermost group that this pass or bundle opened.
    pub fn pop_debug_group(&mut self) -> Result<()> {
        self.binder.pop_debug_group()
    }

    /// Marks a place among the commands, for a GPU debugger.
    pub fn insert_debug_marker(&mut self, label: &str) {
        self.binder.insert_debug_marker(label);
    }

    /// Checks and records `count` draws with `words` words of arguments each.
    fn run_indirect(
        &mut self,
        buffer: &Buffer,
        offset: u64,
        count: u32,
        words: u64,
        command: impl FnOnce(ObjectId) -> Command,
    ) -> Result<()> {
        ensure!(
            count <= MAX_MULTI_DRAWS,
            self.binder.name,
            MultiDrawCount,
            "a multi-draw of {count} draws; use at most {MAX_MULTI_DRAWS}"
        );
        self.binder
            .check_indirect(buffer, offset, words * u64::from(count))?;
        self.run(
            0..0,
            0..0,
            (count > 0).then_some(|| command(buffer.core().id())),
        )?;
        self.binder.track(buffer.core());
        Ok(())
    }

    /// Checks a draw that is known to read these vertices and instances, and records it.
    #[inline(always)]
    fn run(
        &mut self,
        vertices: Range<u32>,
        instances: Range<u32>,
        command: Option<impl FnOnce() -> Command>,
    ) -> Result<()> {
        if self.binder.may_be_stale() {
            self.check_usable()?;
        }
        let Some(RenderPipeline(pipeline)) = &self.pipeline else {
            return Err(self.binder.name.not_set("the pipeline"));
        };
        if self
            .proven
            .is_none_or(|most| vertices.end > most[0] || instances.end > most[1])
        {
            self.proven = Some(self.check_vertices(&pipeline.vertex_reads, vertices, instances)?);
        }
        self.binder.check_groups(&pipeline.interface)?;
        if let Some(command) = command {
            self.binder.run(&pipeline.interface, command);
        }
        Ok(())
    }

    /// Checks that nothing that is set, or drawn into, was destroyed.
    #[cold]
    fn check_usable(&mut self) -> Result<()> {
        let pipeline = self.pipeline.iter().map(|pipeline| pipeline.core().id());
        let buffers = self
            .vertex_buffers
            .iter()
            .chain([&self.index_buffer])
            .flatten();
        let attached = self.pass.iter().flat_map(|pass| &pass.attached).copied();
        self.binder
            .check_usable(pipeline.chain(buffers.map(|&(id, _)| id)).chain(attached))
    }

    /// Checks that the buffers hold these vertices and instances, and gives the numbers that they do.
    #[inline(never)]
    fn check_vertices(
        &self,
        reads: &[VertexRead],
        vertices: Range<u32>,
        instances: Range<u32>,
    ) -> Result<[u32; 2]> {
        let mut proven = [u32::MAX; 2];
        for read in reads {
            let Some((buffer, size)) = self.vertex_buffers[read.slot] else {
                return Err(self
                    .binder
                    .name
                    .not_set(format!("vertex buffer {}", read.slot)));
            };
            let (unit, range, proven) = match read.layout.step {
                VertexStep::Vertex => ("vertices", &vertices, &mut proven[0]),
                VertexStep::Instance => ("instances", &instances, &mut proven[1]),
            };
            let count = read.layout.elements_with_extent(read.extent, size);
            if !range.is_empty() {
                self.check_elements(buffer, unit, range, count)?;
            }
            *proven = count.min((*proven).into()) as u32;
        }
        Ok(proven)
    }

    /// Checks that `range` is within the `count` elements of a buffer.
    #[inline]
    fn check_elements(
        &self,
        buffer: ObjectId,
        unit: &'static str,
        range: &Range<u32>,
        count: u64,
    ) -> Result<()> {
        let range = range.start.into()..range.end.into();
        if is_within(&range, count) {
            return Ok(());
        }
        self.binder.name_of(buffer).check_range(unit, range, count)
    }

    fn index_buffer(&self) -> Result<(ObjectId, u64)> {
        self.index_buffer
            .ok_or_else(|| self.binder.name.not_set("the index buffer"))
    }

    #[inline(always)]
    fn use_buffer(
        &mut self,
        slice: &BufferSlice<'_>,
        usage: BufferUsage,
        role: &str,
        alignment: u64,
    ) -> Result<BufferRange<ObjectId>> {
        slice.check(self.binder.device, usage, role)?;
        let core = slice.buffer.core();
        core.name
            .check_aligned(format_args!("the offset of {role}"), slice.start, alignment)?;
        ensure!(
            slice.size() > 0,
            core.name,
            EmptyRange,
            "{role} has an empty range; give it 1 byte or more"
        );
        Ok(BufferRange {
            buffer: self.binder.track(core),
            offset: slice.start,
            size: slice.size(),
        })
    }

    /// Checks that a pipeline or a bundle, with these targets and outputs, can draw here.
    pub(super) fn check_targets(
        &self,
        object: &Core,
        wanted: &TargetFormats,
        outputs: Outputs,
    ) -> Result<()> {
        let clash = outputs & self.binder.recording.hazards.forbidden;
        let (rule, problem) = if *wanted != self.targets {
            let problem = format!(
                "it draws into {wanted}, but the targets are {}",
                self.targets
            );
            (Rule::TargetMismatch, problem)
        } else if clash.contains(Outputs::DEPTH) {
            let problem = "it writes depth, which is read-only there; turn `depth_write` off";
            (Rule::ReadOnlyAspect, problem.into())
        } else if clash.contains(Outputs::STENCIL) {
            let problem = "it writes stencil, which is read-only there; give it a write mask of 0";
            (Rule::ReadOnlyAspect, problem.into())
        } else if clash.contains(Outputs::LAYER) {
            let problem =
                "it writes `gl_Layer`, but in a multiview pass each view has its own layer";
            (Rule::LayerInMultiview, problem.into())
        } else {
            return Ok(());
        };
        Err(object.name.incompatible(&self.binder.name, rule, problem))
    }
}

impl Drop for Draws<'_> {
    fn drop(&mut self) {
        self.binder.close_debug_groups();
        if let Some(pass) = self.pass.take() {
            pass.end(&mut self.binder);
        }
    }
}

impl fmt::Debug for Draws<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.binder.name)
    }
}
