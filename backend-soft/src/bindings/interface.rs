//! The resources that a shader uses, and what its program must be specialized on.

use isogfx_api::backend::PipelineLayout;
use isogfx_api::{BindingKind, LayoutEntry};
use isogfx_shader::ir::{
    AtomicTarget, Binding, Global, GlobalId, Module, Op, Space, StatementKind, Step, Variable,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::addresses::{self, ADDRESSED};
use super::bank::Variety;
use super::bound::Bound;
use super::group::Location;
use super::slot::Traits;

/// What one stage of a pipeline needs from the bind groups.
pub struct Interface {
    /// Each resource that it names, sorted.
    pub(super) used: Vec<Element>,
    /// The first element of each array that it indexes with anything but a constant.
    pub(super) indexed: Vec<Element>,
    /// Each resource outside the arrays that any stage of the pipeline may write.
    written: Vec<Element>,
    /// What any stage may write through an array or an address. Nothing tells cheaply which words that reaches.
    written_anywhere: Vec<Writable>,
}

/// One resource of a binding.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub group: u32,
    pub binding: u32,
    pub element: u32,
    pub location: Location,
    writable: Option<Writable>,
}

/// Resources that shaders can write, and that one draw may reach through several bindings.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Writable {
    Buffers,
    Textures,
}

/// All that a stage's program depends on among the bound resources.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key {
    pub(super) used: SmallVec<[State; 12]>,
    pub(super) indexed: Vec<Variety>,
}

/// What a program depends on in one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct State {
    pub traits: Traits,
    /// Whether the pipeline may write its words, through this binding or another. If not, loads
    /// from it are shared and moved out of loops.
    pub changes: bool,
}

impl Interface {
    /// The interface of `module`, which is one of the pipeline's `stages`.
    pub fn new(module: &Module, layout: &PipelineLayout, stages: &[&Module]) -> Self {
        let (mut used, mut indexed) = (Vec::new(), Vec::new());
        for (binding, constant) in mentions(module) {
            let Some((first, count)) = first_element(layout, binding) else {
                continue;
            };
            match constant {
                Some(element) => used.extend((element < count).then(|| first.after(element))),
                None if first.location.array.is_some() => indexed.push(first),
                None => used.extend((0..count).map(|element| first.after(element))),
            }
        }
        let (mut written, mut written_anywhere) = (Vec::new(), Vec::new());
        let bindings = stages.iter().flat_map(|stage| written_bindings(stage));
        for (first, count) in bindings.filter_map(|binding| first_element(layout, binding)) {
            match first.location.array {
                Some(_) => written_anywhere.extend(first.writable),
                None => written.extend((0..count).map(|element| first.after(element))),
            }
        }
        for elements in [&mut used, &mut indexed, &mut written] {
            elements.sort_unstable_by_key(Element::name);
            elements.dedup_by_key(|element| element.name());
        }
        Self {
            used,
            indexed,
            written,
            written_anywhere,
        }
    }

    /// The key for what is bound.
    pub fn key(&self, bound: &Bound<'_>) -> Key {
        let span = |element: &Element| bound.words(element.group, element.location).as_ptr_range();
        let written: SmallVec<[_; 8]> = self.written.iter().map(span).collect();
        let state = |element: &Element| {
            let own = span(element);
            let changes = self.is_written_anywhere(element.writable)
                || written
                    .iter()
                    .any(|other| other.start < own.end && own.start < other.end);
            State {
                traits: bound.traits(element.group, element.location),
                changes,
            }
        };
        let variety = |first: &Element| {
            Some(
                bound
                    .bank(first.group, first.location.array)?
                    .variety
                    .clone(),
            )
        };
        let indexed = self.indexed.iter().map(variety);
        Key {
            used: self.used.iter().map(state).collect(),
            indexed: indexed.map(Option::unwrap_or_default).collect(),
        }
    }

    /// Whether the pipeline may write the words of any element of the array that starts here.
    pub(super) fn array_changes(&self, first: &Element) -> bool {
        let may_alias = |it: &Element| it.writable.is_some() && it.writable == first.writable;
        self.is_written_anywhere(first.writable) || self.written.iter().any(may_alias)
    }

    fn is_written_anywhere(&self, writable: Option<Writable>) -> bool {
        writable.is_some_and(|it| self.written_anywhere.contains(&it))
    }
}

impl Element {
    /// Its group, its binding and its index there.
    pub fn name(&self) -> (u32, u32, u32) {
        (self.group, self.binding, self.element)
    }

    fn after(self, elements: u32) -> Self {
        Self {
            element: self.element + elements,
            location: self.location.after(elements),
            ..self
        }
    }
}

impl Writable {
    fn of(entry: &LayoutEntry) -> Option<Self> {
        match entry.kind {
            BindingKind::StorageBuffer
            | BindingKind::ReadOnlyStorageBuffer
            | BindingKind::StorageTexelBuffer => Some(Self::Buffers),
            BindingKind::StorageTexture => Some(Self::Textures),
            _ => None,
        }
    }
}

/// The first resource of a binding and their number, unless the layout lacks it.
fn first_element(layout: &PipelineLayout, binding: Binding) -> Option<(Element, u32)> {
    let entries = match binding {
        ADDRESSED => &[addresses::layout_entry()],
        _ => &layout.groups[binding.group as usize][..],
    };
    let (entry, location) =
        Location::of_entries(entries.iter()).find(|(entry, _)| entry.binding == binding.binding)?;
    let first = Element {
        group: binding.group,
        binding: binding.binding,
        element: 0,
        location,
        writable: Writable::of(entry),
    };
    Some((first, entry.count.unwrap_or(1)))
}

fn binding_of(global: &Global) -> Option<Binding> {
    match global.space {
        Space::Addressed(_) => Some(ADDRESSED),
        _ => global.binding(),
    }
}

/// Each binding that the code names, with each element of it, or with `None` for an index that is no constant.
fn mentions(module: &Module) -> FxHashSet<(Binding, Option<u32>)> {
    let mut mentions = FxHashSet::default();
    for function in &module.functions {
        for statement in function.statements() {
            let (place, op) = match &statement.kind {
                StatementKind::Store(place, _) => (Some(place), None),
                StatementKind::Let(id) => {
                    let op = &function.value(*id).op;
                    (op.place(), Some(op))
                }
                _ => continue,
            };
            let (global, index) = match (place.map(|it| (it.root, it.path.first())), op) {
                (Some((Variable::Global(id), first)), _) => (id, first.copied()),
                (_, Some(&Op::Resource(id, index))) => (id, index.map(Step::Dynamic)),
                _ => continue,
            };
            let Some(binding) = binding_of(module.global(global)) else {
                continue;
            };
            let element = match index.filter(|_| binding.count.is_some()) {
                None => Some(0),
                Some(Step::Constant(element)) => Some(element),
                Some(Step::Dynamic(index)) => match &function.value(index).op {
                    Op::Constant(constant) if binding != ADDRESSED => Some(constant.bits() as u32),
                    _ => None,
                },
            };
            mentions.insert((binding, element));
        }
    }
    mentions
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
        .filter_map(|id| binding_of(module.global(id)))
}
