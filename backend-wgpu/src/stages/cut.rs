//! Cuts a render pass into parts whose stages are sure to fit in the scratch memory.
//!
//! The CPU knows only the most that shaders could make. Where that is too much for one pass, a large
//! draw becomes several, and the pass ends and begins again between them.

use std::mem::discriminant;
use std::ops::Range;

use isogfx_api::Topology;
use isogfx_api::backend::{Command, Objects, RenderPass};

use super::chain::Chain;
use crate::pipeline::Pipeline;

/// About the most slices of one draw. Shaders seldom make the most that they could, and each slice
/// costs a pass.
const MAX_SLICES: u64 = 64;

/// Some of a pass, as a pass of its own.
pub struct Part {
    pub pass: RenderPass,
    pub commands: Vec<Command>,
    /// For each draw with stages, `gl_PrimitiveID` of its first primitive.
    pub(super) first_primitives: Vec<u32>,
    /// The most scratch memory that it needs.
    pub(super) words: u64,
}

impl Part {
    fn new(pass: RenderPass, commands: Vec<Command>) -> Self {
        Self {
            pass,
            commands,
            first_primitives: Vec::new(),
            words: 0,
        }
    }

    /// Ends this part, and begins one that goes on with its targets and the `state` that is set.
    fn follow(&mut self, state: &[&Command]) -> Self {
        let mut pass = self.pass.clone();
        for (earlier, later) in self.pass.colors.iter_mut().zip(&mut pass.colors) {
            if let (Some(earlier), Some(later)) = (earlier, later) {
                (earlier.resolve, later.clear) = (None, None);
            }
        }
        if let Some(target) = &mut pass.depth_stencil {
            (target.clear_depth, target.clear_stencil) = (None, None);
        }
        Self::new(pass, state.iter().copied().cloned().collect())
    }
}

/// The parts of a pass that each need at most `limit` words, as far as it can be cut.
pub fn cut(pass: &RenderPass, commands: &[Command], objects: &Objects, limit: u64) -> Vec<Part> {
    let (mut parts, mut part) = (Vec::new(), Part::new(pass.clone(), Vec::new()));
    let (mut state, mut chain, mut in_query) = (Vec::new(), None, false);
    for command in commands {
        if let Some(chain) = chain.filter(|_| command.is_draw()) {
            for (draw, first_primitive, words) in slices(chain, command, limit) {
                // A query cannot span two passes.
                if part.words > 0 && part.words.saturating_add(words) > limit && !in_query {
                    let next = part.follow(&state);
                    parts.push(std::mem::replace(&mut part, next));
                }
                part.commands.push(draw);
                part.first_primitives.push(first_primitive);
                part.words = part.words.saturating_add(words);
            }
            continue;
        }
        part.commands.push(command.clone());
        match command {
            Command::BeginOcclusionQuery(_) => in_query = true,
            Command::EndOcclusionQuery => in_query = false,
            _ if command.is_draw() => {}
            _ => {
                if let Command::SetPipeline(pipeline) = command {
                    chain = objects[*pipeline].get::<Pipeline>().chain.as_ref();
                }
                state.retain(|earlier| !replaces(command, earlier));
                state.push(command);
            }
        }
    }
    parts.push(part);
    parts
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

/// Draws that together do what one does, each with its first primitive and the most that it needs.
fn slices(chain: &Chain, draw: &Command, limit: u64) -> Vec<(Command, u32, u64)> {
    let (elements, instances, base_vertex) = match draw {
        Command::Draw {
            vertices,
            instances,
        } => (vertices, instances, None),
        Command::DrawIndexed {
            indices,
            base_vertex,
            instances,
        } => (indices, instances, Some(*base_vertex)),
        _ => return vec![(draw.clone(), 0, u64::MAX)],
    };
    let (size, step) = chain.topology.size_and_step();
    let slice = |elements: Range<u32>, instances: Range<u32>, first_primitive| {
        let words = chain.most_words(elements.len() as u64 * instances.len() as u64);
        let draw = match base_vertex {
            None => Command::Draw {
                vertices: elements,
                instances,
            },
            Some(base_vertex) => Command::DrawIndexed {
                indices: elements,
                base_vertex,
                instances,
            },
        };
        (draw, first_primitive, words)
    };

    let length = elements.len() as u64;
    let fitting = chain.elements_within(limit);
    let wanted = fitting.max((length * instances.len() as u64).div_ceil(MAX_SLICES));
    // In these, a primitive depends on where its strip starts.
    let is_indivisible = chain.topology == Topology::TriangleStripAdjacency
        || (base_vertex.is_some() && chain.topology.is_strip());
    if wanted >= length || is_indivisible {
        let runs = runs(instances, wanted / length.max(1), 0);
        return runs.map(|run| slice(elements.clone(), run, 0)).collect();
    }
    // An even number of primitives keeps the winding of a strip.
    let primitives = (wanted.saturating_sub(size.into()) / u64::from(step) / 2).max(1) * 2;
    let of_instance = |instance: Range<u32>| {
        runs(elements, primitives * u64::from(step), size - step).map(move |run| {
            let first_primitive = (run.start - elements.start) / step;
            slice(run, instance.clone(), first_primitive)
        })
    };
    runs(instances, 1, 0).flat_map(of_instance).collect()
}

/// Consecutive runs of `length`, each of which also reaches `overlap` into the next.
fn runs(whole: &Range<u32>, length: u64, overlap: u32) -> impl Iterator<Item = Range<u32>> + use<> {
    let (length, end) = (length.clamp(1, u32::MAX.into()) as u32, whole.end);
    let starts = whole.clone().step_by(length as usize);
    starts.map(move |start| start..end.min(start.saturating_add(length).saturating_add(overlap)))
}
