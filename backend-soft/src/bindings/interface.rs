//! The resources that a shader uses, and what its program must be specialized on.

use isogfx_api::backend::PipelineLayout;
use isogfx_shader::ir::{
    AtomicTarget, Binding, Global, GlobalId, Module, Op, Space, StatementKind, Variable,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Bound;
use crate::sample::{ImageState, SamplerState};

/// What one stage of a pipeline needs from the bind groups.
pub struct Interface {
    /// Each resource that it uses.
    pub(super) used: Vec<Element>,
    /// Each resource that any stage of the pipeline may write.
    written: Vec<Element>,
}

/// One resource of a binding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Element {
    pub group: u32,
    pub binding: u32,
    pub element: u32,
    /// Its slot in the group.
    pub slot: u32,
}

/// All that a stage's program depends on among the bound resources.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key(pub(super) SmallVec<[State; 12]>);

/// What a program depends on in one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct State {
    pub image: Option<ImageState>,
    pub sampler: Option<SamplerState>,
    /// Whether the pipeline may write its words, through this binding or another. If not, loads
    /// from it are shared and moved out of loops.
    pub changes: bool,
    /// Whether it is a buffer's range that has only a part of its last word.
    pub ends_inside_word: bool,
}

impl Interface {
    /// The interface of `module`, which is one of the pipeline's `stages`.
    pub fn new(module: &Module, layout: &PipelineLayout, stages: &[&Module]) -> Self {
        let used = module
            .globals
            .iter()
            .filter(|global| global.used)
            .filter_map(Global::binding);
        let written = stages.iter().flat_map(|stage| written_bindings(stage));
        Self {
            used: elements(layout, used),
            written: elements(layout, written),
        }
    }

    /// The key for what is bound.
    pub fn key(&self, bound: &Bound<'_>) -> Key {
        let span = |element: &Element| bound.words(element).as_ptr_range();
        let written: SmallVec<[_; 8]> = self.written.iter().map(span).collect();
        let state = |element: &Element| {
            let (slot, own) = (bound.slot(element).0, span(element));
            let changes = written
                .iter()
                .any(|other| other.start < own.end && own.start < other.end);
            State {
                image: slot.image,
                sampler: slot.sampler,
                changes,
                ends_inside_word: slot.ends_inside_word,
            }
        };
        Key(self.used.iter().map(state).collect())
    }
}

/// The resources of some bindings, sorted.
fn elements(layout: &PipelineLayout, bindings: impl Iterator<Item = Binding>) -> Vec<Element> {
    let of_binding = |Binding {
                          group,
                          binding,
                          count,
                      }| {
        let earlier = layout.groups[group as usize]
            .iter()
            .filter(|entry| entry.binding < binding);
        let first: u32 = earlier.map(|entry| entry.count.unwrap_or(1)).sum();
        (0..count.unwrap_or(1)).map(move |element| Element {
            group,
            binding,
            element,
            slot: first + element,
        })
    };
    let mut elements: Vec<_> = bindings.flat_map(of_binding).collect();
    elements.sort_unstable();
    elements.dedup();
    elements
}

/// Shaders often leave out `readonly`, so this goes by what they do.
fn written_bindings(module: &Module) -> impl Iterator<Item = Binding> {
    let mut written = FxHashSet::default();
    let images = || {
        let ids = (0..).map(GlobalId).zip(&module.globals);
        ids.filter(|(_, global)| {
            global.used && matches!(global.space, Space::Handle { access, .. } if access.write)
        })
        .map(|(id, _)| id)
    };
    for function in &module.functions {
        for statement in function.statements() {
            let target = match &statement.kind {
                StatementKind::Store(place, _) => Err(place.root),
                StatementKind::StoreTexel(texel, _) => Ok(texel.image),
                StatementKind::Let(id) => match &function.value(*id).op {
                    Op::Atomic(AtomicTarget::Place(place), ..) => Err(place.root),
                    Op::Atomic(AtomicTarget::Texel(texel), ..) => Ok(texel.image),
                    _ => continue,
                },
                _ => continue,
            };
            match target.map(|handle| &function.value(handle).op) {
                Ok(&Op::Resource(id, _)) | Err(Variable::Global(id)) => _ = written.insert(id),
                // A parameter may be any image.
                Ok(_) => written.extend(images()),
                Err(Variable::Local(_)) => {}
            }
        }
    }
    written
        .into_iter()
        .filter_map(|id| module.global(id).binding())
}
