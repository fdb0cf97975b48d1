//! Pairs of objects, and commands rewritten for one side.

use std::{
    collections::{BTreeSet, HashMap},
    ops::Range,
};

use isogfx_api::{
    ObjectName, QueryKind, TextureDesc, Variation,
    backend::{
        Command, CommandList, ComputePipelineDesc, GroupEntry, Handle, RenderPipelineDesc,
        Resource, Step, ViewDesc,
    },
};
use parking_lot::Mutex;

use super::writer::Writer;

pub const SOFT: usize = 0;
pub const GPU: usize = 1;

/// One object on both sides.
pub struct Pair {
    pub sides: [Handle; 2],
    pub details: Details,
}

/// What it takes to find and to name the outputs of a step.
pub enum Details {
    None,
    Buffer(ObjectName),
    Texture(ObjectName, TextureDesc, Drift),
    /// The texture, and the part of it.
    View(Handle, ViewDesc),
    Group(Vec<GroupEntry>),
    Pipeline(Pipeline),
    /// Their kind, and how many there are.
    Queries(ObjectName, QueryKind, u32),
}

/// For the level and the first layer of each view of a texture, the pixels in which the sides may
/// hold different depths or samples.
pub type Drift = Mutex<HashMap<(u32, u32), BTreeSet<usize>>>;

pub struct Pipeline {
    pub writer: Writer,
    pub desc: PipelineDesc,
    /// The same pipeline on each sibling of `soft` that has run it.
    pub of_siblings: Mutex<HashMap<Option<Variation>, Handle>>,
}

pub enum PipelineDesc {
    Render(Box<RenderPipelineDesc>),
    Compute(ComputePipelineDesc),
}

impl From<PipelineDesc> for Details {
    fn from(desc: PipelineDesc) -> Self {
        let writer = match &desc {
            PipelineDesc::Render(desc) => {
                Writer::of(desc.before_rasterizer().chain(&desc.fragment))
            }
            PipelineDesc::Compute(desc) => Writer::of([&desc.shader].into_iter()),
        };
        Self::Pipeline(Pipeline {
            writer,
            desc,
            of_siblings: Mutex::default(),
        })
    }
}

impl Pair {
    pub fn details(handle: &Handle) -> &Details {
        &handle.get::<Self>().details
    }
}

pub fn side_of(handle: &Handle, side: usize) -> &Handle {
    &handle.get::<Pair>().sides[side]
}

fn narrow<'a>(handles: impl IntoIterator<Item = &'a mut Handle>, side: usize) {
    for handle in handles {
        *handle = side_of(handle, side).clone();
    }
}

pub fn entries_for(entries: &[GroupEntry], side: usize) -> Vec<GroupEntry> {
    let mut entries = entries.to_vec();
    for resource in entries.iter_mut().flat_map(|entry| &mut entry.resources) {
        match resource {
            Resource::Buffer(range) | Resource::TexelBuffer(range, _) => {
                narrow([&mut range.buffer], side)
            }
            Resource::Combined { view, sampler } => narrow([view, sampler], side),
            Resource::View(handle) | Resource::Sampler(handle) => narrow([handle], side),
            Resource::Nothing => {}
        }
    }
    entries
}

/// All of `list` but its steps.
pub fn list_for(list: &CommandList, side: usize) -> CommandList {
    let mut list = list.clone();
    list.steps.clear();
    let written = list.writes.list.iter().map(|write| write.buffer);
    let pairs = std::mem::take(&mut list.objects);
    for id in written.chain(list.commands.iter().filter_map(Command::object)) {
        list.objects
            .replace(id, Some(side_of(&pairs[id], side).clone()));
    }
    list
}

/// Where the commands of a step are in its list. Only a pass has any.
pub fn commands_of(step: &Step) -> Range<usize> {
    match step {
        Step::Render(pass) => pass.commands.clone(),
        Step::Compute(pass) => pass.commands.clone(),
        _ => 0..0,
    }
}

pub fn step_for(step: &Step, side: usize) -> Step {
    let mut step = step.clone();
    match &mut step {
        Step::Render(pass) => {
            for color in pass.colors.iter_mut().flatten() {
                narrow(
                    [&mut color.view].into_iter().chain(&mut color.resolve),
                    side,
                );
            }
            narrow(
                pass.depth_stencil.as_mut().map(|target| &mut target.view),
                side,
            );
            narrow(&mut pass.occlusion_queries, side);
        }
        Step::Compute(_) | Step::Debug(_) => {}
        Step::Extra(_) => unreachable!("only the raw device of soft is given these"),
        Step::ResolveQueries { set, to, .. } => narrow([set, to], side),
        Step::CopyBuffer { from, to, .. } => narrow([&mut from.buffer, to], side),
        Step::ClearBuffer(range) => narrow([&mut range.buffer], side),
        Step::CopyBufferToTexture { from, to } => narrow([&mut from.buffer, &mut to.texture], side),
        Step::CopyTextureToBuffer { from, to } => narrow([&mut from.texture, &mut to.buffer], side),
        Step::CopyTexture { from, to } => narrow([&mut from.texture, &mut to.texture], side),
        Step::WriteTimestamp { set, .. } => narrow([set], side),
    }
    step
}
