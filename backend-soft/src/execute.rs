//! Runs a command list, on the thread that submits it and on the pool.

use std::ops::Range;
use std::time::Instant;

use isogfx_api::backend::{BufferTexels, Command, CommandList, Step};
use isogfx_api::{Limits, Result};

use crate::bindings::Bound;
use crate::engine::Engine;
use crate::query::QuerySet;
use crate::raster::Rasterizer;
use crate::storage::Storage;
use crate::texture::Texture;
use crate::{buffer, compute};

/// What a device keeps from one submission to the next.
pub struct Executor {
    max_workgroups: u32,
    opened: Instant,
    rasterizer: Rasterizer,
    /// The push constants of the current pass as words, in the order in which they are set.
    push_constants: Vec<u32>,
}

impl Executor {
    /// That of a device with these limits.
    pub fn new(limits: &Limits) -> Self {
        Self {
            max_workgroups: limits.max_workgroups,
            opened: Instant::now(),
            rasterizer: Rasterizer::default(),
            push_constants: Vec::new(),
        }
    }

    /// Runs the list's writes and then its steps, up to the first that fails.
    pub fn run(&mut self, engine: &Engine, list: &CommandList) -> Result<()> {
        for write in &list.writes {
            write
                .buffer
                .get::<Storage>()
                .write(write.offset as usize, &list.bytes[write.data.clone()]);
        }
        list.steps
            .iter()
            .try_for_each(|step| self.step(engine, list, step))
    }

    fn step(&mut self, engine: &Engine, list: &CommandList, step: &Step) -> Result<()> {
        match step {
            Step::Render(pass) => {
                let (commands, binder) =
                    Binder::start(list, &pass.commands, &mut self.push_constants);
                self.rasterizer.run(engine, pass, commands, binder)?;
            }
            Step::Compute(pass) => {
                let (commands, binder) =
                    Binder::start(list, &pass.commands, &mut self.push_constants);
                compute_pass(engine, commands, binder, self.max_workgroups)?;
            }
            Step::CopyBuffer {
                from,
                to,
                to_offset,
            } => {
                let first = (from.offset / 4) as usize;
                let words = first..first + (from.size / 4) as usize;
                from.buffer
                    .get::<Storage>()
                    .copy(words, to.get(), (to_offset / 4) as usize);
            }
            Step::ClearBuffer(range) => {
                buffer::words(range)
                    .iter()
                    .for_each(|word| word.store(0, std::sync::atomic::Ordering::Relaxed));
            }
            Step::CopyBufferToTexture { from, to } => {
                let (buffer, texture) = (from.buffer.get::<Storage>(), to.texture.get::<Texture>());
                texture.write_rows(&to.region, |row, bytes| {
                    buffer.read(row_offset(from, row), bytes)
                });
            }
            Step::CopyTextureToBuffer { from, to } => {
                let (texture, buffer) = (from.texture.get::<Texture>(), to.buffer.get::<Storage>());
                texture.read_rows(&from.region, |row, bytes| {
                    buffer.write(row_offset(to, row), bytes)
                });
            }
            Step::CopyTexture { from, to } => {
                from.texture
                    .get::<Texture>()
                    .copy_to(&from.region, to.texture.get(), &to.region);
            }
            Step::WriteTimestamp { set, index } => {
                set.get::<QuerySet>()
                    .set(*index, self.opened.elapsed().as_nanos() as u64);
            }
        }
        Ok(())
    }
}

fn row_offset(texels: &BufferTexels, row: usize) -> usize {
    texels.offset as usize + row * texels.bytes_per_row as usize
}

fn compute_pass<'a>(
    engine: &Engine,
    commands: &'a [Command],
    mut binder: Binder<'a>,
    most: u32,
) -> Result<()> {
    let mut pipeline = None;
    for command in commands {
        let count = match command {
            Command::SetPipeline(handle) => {
                pipeline = Some(handle.get::<compute::Pipeline>());
                continue;
            }
            Command::Dispatch(count) => *count,
            Command::DispatchIndirect { buffer, offset } => buffer::arguments(buffer, *offset),
            _ => {
                binder.apply(command);
                continue;
            }
        };
        if count.iter().all(|count| (1..=most).contains(count)) {
            pipeline
                .expect("a dispatch has a pipeline")
                .dispatch(engine, &binder.bound, count)?;
        }
    }
    Ok(())
}

/// Follows the groups and the push constants that a pass sets.
pub struct Binder<'a> {
    /// What is set now.
    pub bound: Bound<'a>,
    offsets: &'a [u32],
    /// Those that are yet to be set.
    push_constants: &'a [u32],
}

impl<'a> Binder<'a> {
    /// The commands of a pass and a binder for them, which keeps their push constants in `words`.
    fn start(
        list: &'a CommandList,
        commands: &Range<usize>,
        words: &'a mut Vec<u32>,
    ) -> (&'a [Command], Self) {
        let commands = &list.commands[commands.clone()];
        words.clear();
        for command in commands {
            if let Command::SetPushConstants(bytes) = command {
                words.extend(
                    list.bytes[bytes.clone()]
                        .as_chunks()
                        .0
                        .iter()
                        .copied()
                        .map(u32::from_le_bytes),
                );
            }
        }
        (
            commands,
            Self {
                bound: Bound::default(),
                offsets: &list.offsets,
                push_constants: words,
            },
        )
    }

    /// Takes in the next command that sets a group or push constants.
    pub fn apply(&mut self, command: &'a Command) {
        match command {
            Command::SetBindGroup {
                index,
                group,
                offsets,
            } => {
                self.bound.groups[*index as usize] =
                    Some((group.get(), &self.offsets[offsets.clone()]));
            }
            Command::SetPushConstants(bytes) => {
                (self.bound.push_constants, self.push_constants) =
                    self.push_constants.split_at(bytes.len() / 4);
            }
            _ => unreachable!("{command:?} binds nothing"),
        }
    }
}
