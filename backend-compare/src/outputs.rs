//! Finds what a step may have written, and how to read it.

use std::{collections::HashSet, ops::Range, sync::Arc};

use isogfx_api::{
    Format, MAX_BIND_GROUPS, QueryKind, Region,
    backend::{BufferRange, Command, CommandList, Handle, Resource, Step, TextureRegion},
};

use super::{
    objects::{Details, Pair},
    writer::Block,
};

pub enum Output {
    Buffer(BufferRange, Contents),
    Texture(TextureRegion),
}

/// What the bytes of a buffer mean.
pub enum Contents {
    Block(Arc<Block>),
    Texels(Format),
    Words,
    /// Times, in which the sides always differ.
    Timestamps,
}

#[derive(Default)]
pub struct Outputs {
    pub list: Vec<Output>,
    /// Whether a shader that ran reads a texture through a sampler.
    pub samples: bool,
    /// The address of each listed object, with a buffer's range.
    seen: HashSet<(*const Pair, u64, u64)>,
}

pub fn of(step: &Step, list: &CommandList) -> Outputs {
    let mut outputs = Outputs::default();
    match step {
        Step::Render(pass) => {
            for color in pass.colors.iter().flatten() {
                [&color.view]
                    .into_iter()
                    .chain(&color.resolve)
                    .for_each(|view| outputs.add_view(view));
            }
            pass.depth_stencil
                .iter()
                .for_each(|target| outputs.add_view(&target.view));
            outputs.add_stores(list, pass.commands.clone());
        }
        Step::Compute(pass) => outputs.add_stores(list, pass.commands.clone()),
        Step::CopyBuffer {
            from,
            to,
            to_offset,
        } => {
            outputs.add_buffer(
                BufferRange {
                    buffer: to.clone(),
                    offset: *to_offset,
                    size: from.size,
                },
                Contents::Words,
            );
        }
        Step::ClearBuffer(range) => outputs.add_buffer(range.clone(), Contents::Words),
        Step::CopyBufferToTexture { to, .. } | Step::CopyTexture { to, .. } => {
            outputs.list.push(Output::Texture(to.clone()))
        }
        Step::CopyTextureToBuffer { from, to } => {
            if let Details::Texture(_, desc) = Pair::details(&from.texture)
                && let Some(format) = desc.format.aspect(from.region.aspect)
            {
                let size = to.pitch.span(format, from.region.size);
                outputs.add_buffer(
                    BufferRange {
                        buffer: to.buffer.clone(),
                        offset: to.offset,
                        size,
                    },
                    Contents::Texels(format),
                );
            }
        }
        Step::ResolveQueries {
            set,
            queries,
            to,
            to_offset,
        } => {
            let range = BufferRange {
                buffer: to.clone(),
                offset: *to_offset,
                size: queries.len() as u64 * 8,
            };
            let contents = match Pair::details(set) {
                Details::Queries(_, QueryKind::Timestamp) => Contents::Timestamps,
                _ => Contents::Words,
            };
            outputs.add_buffer(range, contents);
        }
        Step::WriteTimestamp { .. } | Step::Debug(_) | Step::Extra(_) => {}
    }
    outputs
}

impl Outputs {
    fn add_buffer(&mut self, range: BufferRange, contents: Contents) {
        if self
            .seen
            .insert((range.buffer.get(), range.offset, range.size))
        {
            self.list.push(Output::Buffer(range, contents));
        }
    }

    fn add_view(&mut self, view: &Handle) {
        if let Details::View(texture, part) = Pair::details(view)
            && let Details::Texture(_, desc) = Pair::details(texture)
            && self.seen.insert((view.get(), 0, 0))
        {
            let mut region: Region = desc.level_region(part.levels.start);
            if desc.layers() > 1 {
                (region.origin[2], region.size[2]) = (part.layers.start, part.layers.len() as u32);
            }
            self.list.push(Output::Texture(TextureRegion {
                texture: texture.clone(),
                region,
            }));
        }
    }

    /// Adds what is bound, at each draw or dispatch, where its shaders write.
    fn add_stores(&mut self, list: &CommandList, commands: Range<usize>) {
        let mut pipeline = None;
        let mut groups = [None; MAX_BIND_GROUPS];
        for command in &list.commands[commands] {
            match command {
                Command::SetPipeline(id) => pipeline = Some(Pair::details(&list.objects[*id])),
                Command::SetBindGroup {
                    index,
                    group,
                    offsets,
                } => {
                    groups[*index as usize] =
                        Some((&list.objects[*group], &list.offsets[offsets.clone()]));
                }
                Command::SetOffsets { index, offsets } => {
                    if let Some((_, set)) = &mut groups[*index as usize] {
                        *set = &list.offsets[offsets.clone()];
                    }
                }
                Command::Draw { .. }
                | Command::DrawIndexed { .. }
                | Command::DrawIndirect { .. }
                | Command::DrawIndexedIndirect { .. }
                | Command::Dispatch(_)
                | Command::DispatchIndirect { .. } => {
                    let Some(Details::Pipeline(writer)) = pipeline else {
                        continue;
                    };
                    self.samples |= writer.samples;
                    for (binding, block) in &writer.bindings {
                        if let Some((group, offsets)) = groups[binding.group as usize] {
                            self.add_binding(group, offsets, binding.binding, block.as_ref());
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn add_binding(
        &mut self,
        group: &Handle,
        offsets: &[u32],
        binding: u32,
        block: Option<&Arc<Block>>,
    ) {
        let Details::Group(entries) = Pair::details(group) else {
            return;
        };
        let mut offsets = offsets.iter();
        for entry in entries {
            for resource in &entry.resources {
                let dynamic = entry
                    .layout
                    .dynamic_offset
                    .then(|| offsets.next())
                    .flatten();
                match (resource, block) {
                    _ if entry.layout.binding != binding => {}
                    (Resource::Buffer(range), Some(block)) => {
                        let offset = range.offset + dynamic.map_or(0, |&offset| offset.into());
                        self.add_buffer(
                            BufferRange {
                                offset,
                                ..range.clone()
                            },
                            Contents::Block(block.clone()),
                        );
                    }
                    (Resource::TexelBuffer(range, format), _) => {
                        self.add_buffer(range.clone(), Contents::Texels(*format))
                    }
                    (Resource::View(view), _) => self.add_view(view),
                    _ => {}
                }
            }
        }
    }
}
