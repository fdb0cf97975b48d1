//! Runs a command list, on the thread that submits it and on the pool.

use isogfx_api::backend::{Command, CommandList, ExtraStep, Step};
use isogfx_api::{Limits, Result};
use isogfx_lanes::Instant;

use crate::bindings::{AddressSpace, AddressTable, Binder, Gathered};
use crate::compute::ComputePipeline;
use crate::engine::Engine;
use crate::query::QuerySet;
use crate::raster::Rasterizer;
use crate::repaint::Repainter;
use crate::texture::View;
use crate::transfer::Transfers;
use crate::{buffer, label};

/// What a device keeps from one submission to the next.
pub struct Executor {
    /// The device's writes, reads and copies, which must not run beside anything else.
    pub transfers: Transfers,
    max_workgroups: u32,
    opened: Instant,
    rasterizer: Rasterizer,
    repainter: Repainter,
    gathered: Gathered,
    addresses: AddressTable,
}

impl Executor {
    /// The executor of a device with these limits.
    pub fn new(engine: &Engine, limits: &Limits, addresses: AddressSpace) -> Self {
        Self {
            transfers: Transfers::new(engine.pool.clone()),
            max_workgroups: limits.max_workgroups,
            opened: Instant::now(),
            rasterizer: Rasterizer::default(),
            repainter: Repainter::new(engine),
            gathered: Gathered::default(),
            addresses: AddressTable::new(addresses),
        }
    }

    /// Runs the list's writes and then its steps, up to the first that fails.
    pub fn run(&mut self, engine: &Engine, list: &CommandList) -> Result<()> {
        self.addresses.catch_up();
        for write in &list.writes.list {
            self.transfers.write_buffer(
                list.objects[write.buffer].get(),
                write.offset,
                &list.writes.bytes[write.data.clone()],
            );
        }
        list.steps
            .iter()
            .try_for_each(|step| self.step(engine, list, step))
    }

    fn step(&mut self, engine: &Engine, list: &CommandList, step: &Step) -> Result<()> {
        match step {
            Step::Render(pass) => {
                let (commands, binder) =
                    Binder::start(list, &pass.commands, &self.addresses, &mut self.gathered);
                self.rasterizer
                    .run(engine, pass, commands, binder, &mut self.repainter)?;
                for color in pass.colors.iter().flatten() {
                    color.view.get::<View>().decompress();
                }
            }
            Step::Compute(pass) => {
                let (commands, binder) =
                    Binder::start(list, &pass.commands, &self.addresses, &mut self.gathered);
                compute_pass(engine, commands, binder, self.max_workgroups)?;
            }
            Step::CopyBuffer {
                from,
                to,
                to_offset,
            } => {
                self.transfers.copy_buffer(from, to.get(), *to_offset);
            }
            Step::ClearBuffer(range) => self
                .transfers
                .fill_buffer(buffer::words(range.borrowed()), 0),
            Step::CopyBufferToTexture { from, to } => {
                self.transfers
                    .copy_buffer_to_texture(from, to.texture.get(), &to.region);
            }
            Step::CopyTextureToBuffer { from, to } => {
                self.transfers
                    .copy_texture_to_buffer(from.texture.get(), &from.region, to);
            }
            Step::CopyTexture { from, to } => {
                self.transfers.copy_texture(
                    (from.texture.get(), &from.region),
                    (to.texture.get(), &to.region),
                );
            }
            Step::ResolveQueries {
                set,
                queries,
                to,
                to_offset,
            } => {
                let results = set.get::<QuerySet>().resolved(queries.clone());
                self.transfers
                    .write_buffer(to.get(), *to_offset, bytemuck::cast_slice(&results));
            }
            Step::Extra(step) => self.extra_step(step),
            Step::Debug(text) => label::log(text, &list.labels),
            Step::WriteTimestamp { set, index } => {
                set.get::<QuerySet>()
                    .set(*index, self.opened.elapsed().as_nanos() as u64);
            }
        }
        self.gathered
            .block_views
            .drain(..)
            .for_each(|view| view.decompress());
        Ok(())
    }

    fn extra_step(&mut self, step: &ExtraStep) {
        match step {
            ExtraStep::FillBuffer { range, word } => self
                .transfers
                .fill_buffer(buffer::words(range.borrowed()), *word),
            ExtraStep::ClearTexture { to, format, value } => {
                self.repainter.clear(to, *format, *value)
            }
            ExtraStep::Blit {
                from,
                to,
                flip,
                filter,
            } => self.repainter.blit(from, to, *flip, *filter),
            ExtraStep::Resolve { from, to, mode } => self.repainter.resolve(from, to, *mode),
        }
    }
}

fn compute_pass<'a>(
    engine: &Engine,
    commands: &'a [Command],
    mut binder: Binder<'a>,
    most: u32,
) -> Result<()> {
    let mut pipeline = None;
    for command in commands {
        let (base, count) = match command {
            Command::SetPipeline(id) => {
                pipeline = Some(binder.objects[*id].get::<ComputePipeline>());
                continue;
            }
            Command::Debug(text) => {
                label::log(text, binder.labels);
                continue;
            }
            Command::Dispatch(count) => ([0; 3], *count),
            Command::DispatchFrom { base, count } => (*base, *count),
            Command::DispatchIndirect { buffer, offset } => {
                ([0; 3], buffer::arguments(&binder.objects[*buffer], *offset))
            }
            _ => {
                binder.apply(command);
                continue;
            }
        };
        if count.iter().all(|count| (1..=most).contains(count)) {
            pipeline.expect("a dispatch has a pipeline").dispatch(
                engine,
                &binder.bound,
                base,
                count,
            )?;
            binder.decompress_stores();
        }
    }
    Ok(())
}
