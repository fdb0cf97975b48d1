//! Finds what a step may have written, and how to read it.

use std::{collections::HashSet, ops::Range, sync::Arc};

use isogfx_api::{
    Format, MAX_BIND_GROUPS, QueryKind, Region,
    backend::{BufferRange, Command, CommandList, Handle, Resource, Step, TextureRegion},
};
use isogfx_compare::{Layout, Ordered};

use super::{
    block::{Block, Part},
    objects::{Details, Pair, commands_of},
    plane::Plane,
    writer::Written,
};

/// A plane that a step may have written.
pub struct Output {
    pub plane: Plane,
    pub contents: Contents,
    /// What the order of atomics can do to it. A block tells that for each member.
    pub ordered: Ordered,
    /// Whether a render pass draws or resolves into it.
    pub is_target: bool,
}

/// What the bytes of an output mean.
pub enum Contents {
    Block(Arc<Block>),
    Texels(Format),
    Words,
    /// Times, or copies of depths that are known to differ.
    Unchecked,
}

impl Output {
    fn new(plane: Plane, contents: Contents) -> Self {
        Self {
            plane,
            contents,
            ordered: Ordered::Values,
            is_target: false,
        }
    }

    /// What is compared, each by itself: the members of a block, or else all of it.
    pub fn parts(&self) -> Vec<Part> {
        let size = self.plane.size();
        let layout = match (&self.contents, &self.plane) {
            (Contents::Unchecked, _) => return Vec::new(),
            (Contents::Block(block), _) => return block.members(size),
            (Contents::Words, _) => Layout::buffer(Format::R32Uint.into()),
            (&Contents::Texels(format), Plane::Texels(texels, _)) => {
                Layout::image(format, texels.region.size)
            }
            (&Contents::Texels(format), Plane::Buffer(_)) => {
                Layout::image(format, [size as u32 / format.info().block_bytes, 1, 1])
            }
        };
        vec![Part {
            range: 0..size,
            layout,
            ordered: self.ordered,
        }]
    }

    /// Whether another output has some of its bytes, and takes them for other values.
    fn clashes_with(&self, other: &Self) -> bool {
        let (Plane::Buffer(own), Plane::Buffer(range)) = (&self.plane, &other.plane) else {
            return false;
        };
        let overlaps = std::ptr::eq(own.buffer.get::<Pair>(), range.buffer.get())
            && own.offset < range.offset + range.size
            && range.offset < own.offset + own.size;
        let values = |output: &Self| output.parts().into_iter().map(|it| (it.range, it.layout));
        overlaps && (own.offset != range.offset || values(self).ne(values(other)))
    }
}

/// All that one step may have written.
#[derive(Default)]
pub struct Outputs {
    pub list: Vec<Output>,
    /// The later writes to listed ranges of buffers, whose shaders may declare other types.
    repeats: Vec<Output>,
    /// The texels that it may have written but that have no bytes to read.
    pub multisampled: Vec<TextureRegion>,
    /// How many dispatches it has.
    pub dispatches: usize,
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
            outputs.list.iter_mut().for_each(|it| it.is_target = true);
            outputs.add_stores(list, pass.commands.clone());
        }
        Step::Compute(pass) => outputs.add_stores(list, pass.commands.clone()),
        Step::CopyBuffer {
            from,
            to,
            to_offset,
        } => outputs.add_buffer(range_of(to, *to_offset, from.size), Contents::Words),
        Step::ClearBuffer(range) => outputs.add_buffer(range.clone(), Contents::Words),
        Step::CopyBufferToTexture { to, .. } | Step::CopyTexture { to, .. } => {
            outputs.add_texels(to.clone())
        }
        Step::CopyTextureToBuffer { from, to } => {
            if let Details::Texture(_, desc, drift) = Pair::details(&from.texture)
                && let Some(format) = desc.format.aspect(from.region.aspect)
            {
                let contents = match drift.lock().values().all(|pixels| pixels.is_empty()) {
                    true => Contents::Texels(format),
                    false => Contents::Unchecked,
                };
                let size = to.pitch.span(format, from.region.size);
                outputs.add_buffer(range_of(&to.buffer, to.offset, size), contents);
            }
        }
        Step::ResolveQueries {
            set,
            queries,
            to,
            to_offset,
        } => {
            let range = range_of(to, *to_offset, queries.len() as u64 * 8);
            let contents = match Pair::details(set) {
                Details::Queries(_, QueryKind::Timestamp, _) => Contents::Unchecked,
                _ => Contents::Words,
            };
            outputs.add_buffer(range, contents);
        }
        Step::WriteTimestamp { .. } | Step::Debug(_) | Step::Extra(_) => {}
    }
    outputs
}

fn range_of(buffer: &Handle, offset: u64, size: u64) -> BufferRange {
    BufferRange {
        buffer: buffer.clone(),
        offset,
        size,
    }
}

pub fn is_dispatch(command: &Command) -> bool {
    matches!(
        command,
        Command::Dispatch(_) | Command::DispatchIndirect { .. }
    )
}

/// The depths in the groups of a step that both sides can read.
pub fn sampled_depths(step: &Step, list: &CommandList) -> Vec<Plane> {
    let groups = list.commands[commands_of(step)]
        .iter()
        .filter_map(Command::object);
    let mut bound = Outputs::default();
    for group in groups.collect::<HashSet<_>>() {
        let Details::Group(entries) = Pair::details(&list.objects[group]) else {
            continue;
        };
        for resource in entries.iter().flat_map(|entry| &entry.resources) {
            if let Resource::View(view) | Resource::Combined { view, .. } = resource {
                bound.add_view(view);
            }
        }
    }
    let planes = bound.planes();
    planes
        .filter(|it| it.is_depth() && it.is_readable_on_gpu())
        .collect()
}

impl Outputs {
    pub fn planes(&self) -> impl Iterator<Item = Plane> {
        self.list.iter().map(|output| output.plane.clone())
    }

    /// Whether the step writes some bytes of an output as two types, so that neither tells what they
    /// hold at its end.
    pub fn has_two_types(&self, output: &Output) -> bool {
        let mut all = self.list.iter().chain(&self.repeats);
        all.any(|other| output.clashes_with(other))
    }

    fn add_texels(&mut self, texels: TextureRegion) {
        let planes = Plane::of_texels(&texels);
        if planes.is_empty() {
            self.multisampled.push(texels);
        }
        for plane in planes {
            if let Plane::Texels(_, format) = plane {
                self.list.push(Output::new(plane, Contents::Texels(format)));
            }
        }
    }

    fn add_buffer(&mut self, range: BufferRange, contents: Contents) {
        let is_new = self
            .seen
            .insert((range.buffer.get(), range.offset, range.size));
        let list = if is_new {
            &mut self.list
        } else {
            &mut self.repeats
        };
        list.push(Output::new(Plane::Buffer(range), contents));
    }

    fn add_view(&mut self, view: &Handle) {
        if let Details::View(texture, part) = Pair::details(view)
            && let Details::Texture(_, desc, _) = Pair::details(texture)
            && self.seen.insert((view.get(), 0, 0))
        {
            let mut region: Region = desc.level_region(part.levels.start);
            if desc.layers() > 1 {
                (region.origin[2], region.size[2]) = (part.layers.start, part.layers.len() as u32);
            }
            self.add_texels(TextureRegion {
                texture: texture.clone(),
                region,
            });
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
                _ if command.is_draw() || is_dispatch(command) => {
                    let Some(Details::Pipeline(pipeline)) = pipeline else {
                        continue;
                    };
                    self.samples |= pipeline.writer.samples;
                    self.dispatches += usize::from(is_dispatch(command));
                    for written in &pipeline.writer.bindings {
                        if let Some((group, offsets)) = groups[written.binding.group as usize] {
                            let known = self.list.len();
                            self.add_binding(group, offsets, written);
                            for output in &mut self.list[known..] {
                                output.ordered = written.ordered;
                            }
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn add_binding(&mut self, group: &Handle, offsets: &[u32], written: &Written) {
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
                match (resource, &written.block) {
                    _ if entry.layout.binding != written.binding.binding => {}
                    (Resource::Buffer(range), Some(block)) => {
                        let offset = range.offset + dynamic.map_or(0, |&offset| offset.into());
                        let range = range_of(&range.buffer, offset, range.size);
                        self.add_buffer(range, Contents::Block(block.clone()));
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
