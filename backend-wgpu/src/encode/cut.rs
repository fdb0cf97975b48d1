//! Cuts a render pass into segments whose stages are sure to fit in the scratch memory.
//!
//! The CPU knows only the most that shaders could make. Where that is too much for one pass, a large
//! draw becomes several, and the pass ends and begins again between them.

use std::mem::discriminant;

use isogfx_api::Store;
use isogfx_api::backend::{Command, DebugLabel, Objects, RenderPass};

use crate::pipeline::Pipeline;
use crate::stages::{Origin, slices};

/// Some of a pass, as a pass of its own.
pub struct Segment {
    pub pass: RenderPass,
    pub commands: Vec<Command>,
    /// One for each draw with stages.
    pub origins: Vec<Origin>,
    /// The most scratch memory that it needs.
    pub words: u64,
}

impl Segment {
    fn new(pass: RenderPass, commands: Vec<Command>) -> Self {
        Self {
            pass,
            commands,
            origins: Vec::new(),
            words: 0,
        }
    }

    /// Ends this segment, and begins one that goes on with its targets and the `state` that is set.
    fn follow(&mut self, state: &[&Command]) -> Self {
        let mut pass = self.pass.clone();
        for (earlier, later) in self.pass.colors.iter_mut().zip(&mut pass.colors) {
            if let (Some(earlier), Some(later)) = (earlier, later) {
                (earlier.resolve, earlier.discard, later.clear) = (None, false, None);
            }
        }
        if let Some(target) = &mut pass.depth_stencil {
            (target.clear_depth, target.clear_stencil) = (None, None);
        }
        if let Some(target) = &mut self.pass.depth_stencil {
            for store in [&mut target.depth_store, &mut target.stencil_store] {
                if *store == Store::Discard {
                    *store = Store::Keep;
                }
            }
        }
        Self::new(pass, state.iter().copied().cloned().collect())
    }
}

/// The segments of a pass that each need at most `limit` words, as far as it can be cut.
pub fn cut(pass: &RenderPass, commands: &[Command], objects: &Objects, limit: u64) -> Vec<Segment> {
    let (mut segments, mut segment) = (Vec::new(), Segment::new(pass.clone(), Vec::new()));
    let (mut state, mut chain, mut in_query) = (Vec::new(), None, false);
    for command in commands {
        if let Some(chain) = chain.filter(|_| command.is_draw()) {
            for slice in slices(chain, command, limit) {
                // A query cannot span two passes.
                if segment.words > 0
                    && segment.words.saturating_add(slice.words) > limit
                    && !in_query
                {
                    let next = segment.follow(&state);
                    segments.push(std::mem::replace(&mut segment, next));
                }
                segment.commands.push(slice.draw);
                segment.origins.push(slice.origin);
                segment.words = segment.words.saturating_add(slice.words);
            }
            continue;
        }
        segment.commands.push(command.clone());
        match command {
            Command::BeginOcclusionQuery(_) => in_query = true,
            Command::EndOcclusionQuery => in_query = false,
            // The groups that are open are a part of the state.
            Command::Debug(DebugLabel::PushGroup(_)) => state.push(command),
            Command::Debug(DebugLabel::PopGroup) => {
                if let Some(at) = state.iter().rposition(|it| matches!(it, Command::Debug(_))) {
                    state.remove(at);
                }
            }
            Command::Debug(DebugLabel::Marker(_)) => {}
            _ if command.is_draw() => {}
            _ => {
                if let Command::SetPipeline(pipeline) = command {
                    chain = Pipeline::of(objects, *pipeline).chain.as_ref();
                }
                state.retain(|earlier| !replaces(command, earlier));
                state.push(command);
            }
        }
    }
    segments.push(segment);
    segments
}

/// Whether a command sets all that an earlier one did.
fn replaces(later: &Command, earlier: &Command) -> bool {
    let slot = |command: &Command| match *command {
        Command::SetBindGroup { index: slot, .. }
        | Command::SetOffsets { index: slot, .. }
        | Command::SetVertexBuffer { slot, .. } => slot,
        _ => 0,
    };
    let sets_offsets = matches!(
        (later, earlier),
        (Command::SetBindGroup { .. }, Command::SetOffsets { .. })
    );
    (sets_offsets || discriminant(later) == discriminant(earlier)) && slot(later) == slot(earlier)
}
