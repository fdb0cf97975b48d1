//! Cuts a large draw into slices whose stages are sure to fit in the scratch memory.

use std::ops::Range;

use isogfx_api::Topology;
use isogfx_api::backend::Command;

use super::chain::Chain;
use crate::command::{IndirectDraws, bases};

/// About the most slices of one draw. Shaders seldom make the most that they could, and each slice
/// costs a pass.
const MAX_SLICES: u64 = 64;

/// A draw that does a part of one of the user's.
pub struct Slice {
    pub draw: Command,
    pub origin: Origin,
    /// The most scratch memory that it needs.
    pub words: u64,
}

/// What shaders see of the user's draw that a slice comes from.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    /// `gl_PrimitiveID` of the slice's first primitive.
    pub first_primitive: u32,
    pub draw_index: u32,
    /// `gl_BaseVertex` and `gl_BaseInstance`, unless the draw is indirect.
    pub bases: [u32; 2],
}

/// Draws that together do what one command does.
pub fn slices(chain: &Chain, draw: &Command, limit: u64) -> Vec<Slice> {
    if let Some(draws) = IndirectDraws::of(draw) {
        let slice = |draw_index| Slice {
            draw: draws.nth(draw_index).command(),
            origin: Origin {
                draw_index,
                ..Origin::default()
            },
            words: u64::MAX,
        };
        return (0..draws.count).map(slice).collect();
    }
    let origin = Origin {
        bases: bases(draw),
        ..Origin::default()
    };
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
        _ => return Vec::new(),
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
        Slice {
            draw,
            origin: Origin {
                first_primitive,
                ..origin
            },
            words,
        }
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
