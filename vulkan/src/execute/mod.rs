//! Runs command buffers, on the queue's thread.
//!
//! Draws and dispatches gather in a list, which runs as one pass of the back end when a command comes that
//! must see their results. Every other command takes effect at once.

mod bindings;
mod graphics;
mod list;
mod queries;
mod subpass;
mod transfer;

use isogfx_api::backend::{self, ComputePass, Step};

use crate::command::{BindPoint, Command, CommandBuffer, Draw};
use crate::engine::{Engine, lost};
use crate::error::Result;
use crate::pipeline::{ComputePipeline, Pipeline};
use crate::queue::Scheduler;
use crate::resource::Buffer;
use bindings::Bindings;
use graphics::Graphics;
use list::{List, PASS_LABEL};
use queries::Queries;
use subpass::OpenSubpass;

/// Runs a primary command buffer to its end.
pub fn run(scheduler: &Scheduler, buffer: &CommandBuffer) -> Result {
    let mut executor = Executor {
        scheduler,
        list: List::new(&scheduler.engine),
        graphics: Graphics::default(),
        compute: Bindings::default(),
        compute_pipeline: None,
        is_skipping: false,
        subpass: None,
        samples: 1,
        queries: Queries::default(),
    };
    executor.run(buffer)?;
    executor.catch_up()
}

struct Executor<'a> {
    scheduler: &'a Scheduler,
    /// The draws of the subpass that have yet to run, or outside a subpass the dispatches.
    list: List<'a>,
    graphics: Graphics<'a>,
    compute: Bindings<'a>,
    compute_pipeline: Option<&'a ComputePipeline>,
    /// Whether a condition keeps draws, dispatches and clears of attachments from running.
    is_skipping: bool,
    subpass: Option<OpenSubpass<'a>>,
    /// The samples in each pixel of the gathered draws. One that is not rasterized has 1.
    samples: u32,
    queries: Queries,
}

impl<'a> Executor<'a> {
    fn run(&mut self, buffer: &'a CommandBuffer) -> Result {
        let mut commands = buffer.commands.iter();
        commands.try_for_each(|command| self.apply(command, buffer))
    }

    #[inline]
    fn apply(&mut self, command: &'a Command, from: &'a CommandBuffer) -> Result {
        let engine = self.list.engine;
        match command {
            Command::BindPipeline(pipeline) => match &**pipeline {
                Pipeline::Graphics(pipeline) => self.graphics.bind_pipeline(pipeline),
                Pipeline::Compute(pipeline) => self.compute_pipeline = Some(pipeline),
            },
            Command::BindSet {
                point,
                index,
                set,
                offsets,
            } => {
                let offsets = &from.offsets[offsets.clone()];
                self.bindings(*point).bind_set(*index, set, offsets);
            }
            Command::PushConstants {
                point,
                offset,
                data,
            } => {
                let data = &from.bytes[data.clone()];
                self.bindings(*point).push_constants(*offset, data);
            }
            Command::BindVertexBuffer {
                slot,
                buffer,
                offset,
                size,
            } => {
                let span = buffer.as_deref().map(|buffer| (buffer, *offset, *size));
                self.graphics.bind_vertex_buffer(*slot, span);
            }
            Command::BindIndexBuffer {
                buffer,
                offset,
                size,
                ty,
            } => self
                .graphics
                .bind_index_buffer((buffer, *offset, *size), *ty),
            Command::SetValue(change) => self.graphics.change_value(*change),
            Command::SetMode(change) => self.graphics.change_mode(*change),

            Command::BeginCondition {
                buffer,
                offset,
                is_inverted,
            } => {
                self.catch_up_outside_subpass()?;
                self.is_skipping = (read(buffer, *offset, engine)? == [0]) != *is_inverted;
            }
            Command::EndCondition => self.is_skipping = false,
            Command::Draw(..)
            | Command::DrawIndirect(_)
            | Command::Dispatch { .. }
            | Command::DispatchIndirect { .. }
            | Command::ClearAttachment(_)
                if self.is_skipping => {}

            Command::Draw(draw, index) => self.draw(*draw, *index)?,
            Command::DrawIndirect(draws) => {
                for (index, draw) in (0..).zip(graphics::read_draws(draws, engine)?) {
                    self.draw(draw, index)?;
                }
            }
            &Command::Dispatch { base, count } => {
                if !count.contains(&0) {
                    self.count_dispatch(count);
                    self.dispatch(backend::Command::DispatchFrom { base, count })?;
                }
            }
            Command::DispatchIndirect { buffer, offset } => {
                if self.queries.counts_statistics() {
                    self.catch_up()?;
                    self.count_dispatch(read(buffer, *offset, engine)?);
                }
                let range = self.list.name_range(buffer.rest(*offset));
                self.dispatch(backend::Command::DispatchIndirect {
                    buffer: range.buffer,
                    offset: range.offset,
                })?;
            }

            Command::BeginPass(instance) => {
                self.catch_up()?;
                self.subpass = Some(OpenSubpass::start(instance, 0, &mut self.list)?);
            }
            Command::NextSubpass => {
                let ended = self.end_subpass()?;
                self.subpass = Some(ended.start_next(&mut self.list)?);
            }
            Command::SetLocations(locations) => {
                self.catch_up()?;
                let subpass = self
                    .subpass
                    .as_mut()
                    .expect("locations are set in a subpass");
                subpass.locations = *locations;
            }
            Command::EndPass => _ = self.end_subpass()?,
            Command::ClearAttachment(clear) => {
                self.catch_up()?;
                let subpass = self.subpass.as_ref().expect("a clear is in a subpass");
                subpass.clear_attachment(&clear.0, &clear.1, &mut self.list)?;
            }
            Command::Transfer(regions) => {
                self.catch_up()?;
                for region in &from.transfers[regions.clone()] {
                    transfer::run(region, &mut self.list)?;
                }
            }
            Command::UpdateBuffer {
                buffer,
                offset,
                data,
            } => {
                self.catch_up()?;
                write(buffer, *offset, &from.bytes[data.clone()], engine)?;
            }

            // Each dispatch of a pass sees what those before it wrote.
            Command::Barrier if self.subpass.is_none() => {}
            Command::Barrier => self.catch_up()?,
            Command::SetEvent(event, is_set) => {
                self.catch_up()?;
                event.set(*is_set);
            }
            Command::WaitEvent(event) => {
                self.catch_up()?;
                self.scheduler.hold_until(|| event.is_set())?;
            }
            Command::BeginQuery(query) => self.queries.begin(*query, &mut self.list),
            Command::EndQuery(query) => {
                self.queries.end(*query, self.view_count(), &mut self.list);
                self.catch_up_outside_subpass()?;
            }
            Command::WriteTimestamp(query) => {
                self.queries.write_timestamp(*query, self.view_count());
                self.catch_up_outside_subpass()?;
            }
            Command::ResetQueries(pool, queries) => pool.reset(queries.clone()),
            Command::CopyQueries(copy) => {
                self.catch_up()?;
                queries::copy(copy, engine)?;
            }
            Command::Execute(secondary) => self.run(secondary)?,
        }
        Ok(())
    }

    fn bindings(&mut self, point: BindPoint) -> &mut Bindings<'a> {
        match point {
            BindPoint::Graphics => &mut self.graphics.bindings,
            BindPoint::Compute => &mut self.compute,
        }
    }

    fn view_count(&self) -> u32 {
        self.subpass.as_ref().map_or(1, OpenSubpass::view_count)
    }

    #[inline]
    fn draw(&mut self, draw: Draw, draw_index: u32) -> Result {
        self.samples = self.samples.max(self.graphics.pipeline().samples);
        self.queries.before_draw(&mut self.list);
        self.graphics.draw(draw, draw_index, &mut self.list)
    }

    fn compute_pipeline(&self) -> &'a ComputePipeline {
        self.compute_pipeline.expect("a pipeline is bound")
    }

    fn count_dispatch(&self, workgroups: [u32; 3]) {
        self.queries
            .count_dispatch(workgroups, self.compute_pipeline().workgroup_size);
    }

    fn dispatch(&mut self, command: backend::Command) -> Result {
        let pipeline = self.compute_pipeline();
        self.compute
            .flush_pipeline(&pipeline.handle, &mut self.list);
        self.compute.flush(pipeline.usage, &mut self.list)?;
        self.list.push(command);
        Ok(())
    }

    /// Runs the draws or dispatches that have gathered.
    fn catch_up(&mut self) -> Result {
        self.run_gathered(false)
    }

    /// A subpass is not cut for the sake of a query or a condition.
    fn catch_up_outside_subpass(&mut self) -> Result {
        match self.subpass {
            Some(_) => Ok(()),
            None => self.catch_up(),
        }
    }

    fn end_subpass(&mut self) -> Result<OpenSubpass<'a>> {
        self.run_gathered(true)?;
        Ok(self.subpass.take().expect("a subpass is under way"))
    }

    fn run_gathered(&mut self, ends_subpass: bool) -> Result {
        let engine = self.list.engine;
        if let Some(subpass) = &mut self.subpass {
            let counts = self.queries.before_pass(&mut self.list)?;
            let samples = std::mem::replace(&mut self.samples, 1);
            subpass.run(ends_subpass, samples, counts.clone(), &mut self.list)?;
            self.graphics.forget_pass();
            if let Some(counts) = counts {
                self.queries.add_counts(&counts, engine)?;
            }
        } else if !self.list.commands().is_empty() {
            self.list.run(Step::Compute(ComputePass {
                label: PASS_LABEL.clone(),
                commands: self.list.commands(),
            }))?;
            self.compute.forget_pass();
        }
        if self.queries.publish(engine) {
            self.scheduler.notify();
        }
        Ok(())
    }
}

/// Reads words of a buffer. Those past its end are zero.
fn read<const N: usize>(buffer: &Buffer, offset: u64, engine: &Engine) -> Result<[u32; N]> {
    let mut words = [0; N];
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
    let range = buffer.borrowed_range(offset, bytes.len() as u64);
    let bytes = &mut bytes[..range.size as usize];
    let read = engine
        .backend
        .read_buffer(range.buffer, range.offset, bytes);
    read.map(|()| words).map_err(lost)
}

/// Writes bytes to a buffer, as far as it reaches.
fn write(buffer: &Buffer, offset: u64, bytes: &[u8], engine: &Engine) -> Result {
    let range = buffer.range(offset, bytes.len() as u64);
    let bytes = &bytes[..range.size as usize];
    let written = engine
        .backend
        .write_buffer(&range.buffer, range.offset, bytes);
    written.map_err(lost)
}

/// The number of each bit that is set, lowest first.
fn set_bits(mut bits: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(lowest)
    })
}
