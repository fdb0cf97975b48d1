//! How vertices and patches lie in memory between two stages.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::ir::{BuiltIn, Global, Layout, Link, Module, Slot, Space, Stage, Type, Varying};

/// One 32-bit word of the interface between two stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Word {
    /// A component or element of a built-in variable.
    BuiltIn(BuiltIn, u32),
    /// Four times a location, plus a component.
    Located(u32),
}

impl Word {
    /// The first word of a slot.
    pub fn of(slot: Slot) -> Self {
        Self::Located(4 * slot.location + u32::from(slot.component))
    }

    fn number(self) -> u32 {
        let (Self::BuiltIn(_, number) | Self::Located(number)) = self;
        number
    }

    fn renumbered(self, number: u32) -> Self {
        match self {
            Self::BuiltIn(built_in, _) => Self::BuiltIn(built_in, number),
            Self::Located(_) => Self::Located(number),
        }
    }

    /// The first of the four words that it is among.
    fn row(self) -> Self {
        self.renumbered(self.number() & !3)
    }
}

/// The words of one vertex or patch: a row of four for each location that either stage uses.
///
/// The record of a patch starts with a row of the outer levels and a row of the inner.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// In ascending order, so that an array keeps a constant stride.
    rows: Vec<Word>,
    has_gaps: bool,
}

/// What one stage hands to the next.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Junction {
    /// For each vertex.
    pub vertex: Record,
    /// For each patch. Only a tessellation control shader has anything there.
    pub patch: Record,
}

impl Junction {
    /// Between two neighbouring stages.
    pub fn between(earlier: &Module, later: &Module) -> Self {
        Self {
            vertex: Record::between(earlier, later, false),
            patch: Record::between(earlier, later, true),
        }
    }

    /// The record that holds a variable.
    pub(super) fn record_of(&self, varying: &Varying) -> &Record {
        if varying.patch {
            &self.patch
        } else {
            &self.vertex
        }
    }
}

impl Record {
    fn between(earlier: &Module, later: &Module, patch: bool) -> Self {
        let [written, read] = [(earlier, true), (later, false)].map(|(module, outputs)| {
            let variables = module.globals.iter().filter(|global| global.used);
            let wanted = |global: &Global| match (&global.space, outputs) {
                (Space::Output(varying), true) | (Space::Input(varying), false)
                    if varying.patch == patch && is_recorded(varying) =>
                {
                    Some(words(varying, &global.ty))
                }
                _ => None,
            };
            variables.filter_map(wanted).collect::<Vec<_>>()
        });
        let mut rows = BTreeSet::new();
        if patch && earlier.stage == Stage::TessellationControl {
            let levels = [BuiltIn::TessLevelOuter, BuiltIn::TessLevelInner];
            rows.extend(levels.map(|levels| Word::BuiltIn(levels, 0)));
        }
        for variable in written.iter().chain(&read) {
            if let Some((first, last)) = variable.first().zip(variable.last()) {
                let span = (first.row().number()..=last.number()).step_by(4);
                rows.extend(span.map(|number| first.renumbered(number)));
            }
        }
        let written: BTreeSet<_> = written.iter().flatten().collect();
        Self {
            rows: rows.into_iter().collect(),
            has_gaps: read.iter().flatten().any(|word| !written.contains(word)),
        }
    }

    /// Its size in words: a multiple of four.
    pub fn size(&self) -> u32 {
        4 * self.rows.len() as u32
    }

    /// Where a word lies, if it holds that word.
    pub fn offset(&self, word: Word) -> Option<u32> {
        let row = self.rows.binary_search(&word.row()).ok()?;
        Some(4 * row as u32 + word.number() % 4)
    }

    /// Whether the later stage reads a word that the earlier has no output for.
    pub fn has_gaps(&self) -> bool {
        self.has_gaps
    }

    /// The offset in words and the layout of one vertex's share of a variable.
    pub(super) fn layout(&self, varying: &Varying, ty: &Type) -> (u32, Layout) {
        let mut offsets = leaves(varying, ty).into_iter().map(|(word, _)| {
            self.offset(word)
                .expect("a record holds the variables of both stages")
        });
        layout(&element(varying, ty), &mut offsets)
    }
}

/// Whether a variable goes from one stage to the next, rather than from or to fixed function.
pub(super) fn is_recorded(varying: &Varying) -> bool {
    use BuiltIn::*;
    matches!(
        varying.link,
        Link::Slots(_)
            | Link::BuiltIn(
                Position
                    | PointSize
                    | ClipDistance
                    | CullDistance
                    | Layer
                    | TessLevelOuter
                    | TessLevelInner
            )
    )
}

/// The type of one vertex's share of a variable.
pub(super) fn element(varying: &Varying, ty: &Type) -> Type {
    if varying.per_vertex {
        ty.part(0)
    } else {
        ty.clone()
    }
}

/// The first word and the size in words of each scalar or vector of a variable, depth first.
fn leaves(varying: &Varying, ty: &Type) -> Vec<(Word, u32)> {
    let mut types = Vec::new();
    crate::reflect::interface::collect_leaves(&element(varying, ty), &mut types);
    let sizes =
        (types.into_iter()).map(|(scalar, width)| scalar.size().div_ceil(4) * u32::from(width));
    match &varying.link {
        Link::Slots(slots) => slots.iter().copied().map(Word::of).zip(sizes).collect(),
        &Link::BuiltIn(built_in) => (0..)
            .map(|index| Word::BuiltIn(built_in, index))
            .zip(sizes)
            .collect(),
    }
}

fn words(varying: &Varying, ty: &Type) -> BTreeSet<Word> {
    let each = |(first, size): (Word, u32)| {
        (first.number()..first.number() + size).map(move |number| first.renumbered(number))
    };
    leaves(varying, ty).into_iter().flat_map(each).collect()
}

/// The first word and the layout of a type whose scalars and vectors start at these words.
fn layout(ty: &Type, offsets: &mut dyn Iterator<Item = u32>) -> (u32, Layout) {
    let strided = |stride, part| Layout::Strided {
        stride,
        part: Arc::new(part),
    };
    match *ty {
        Type::Scalar(_) => return (offsets.next().unwrap_or(0), Layout::Scalar),
        Type::Vector(scalar, _) => {
            let layout = strided(scalar.size().max(4), Layout::Scalar);
            return (offsets.next().unwrap_or(0), layout);
        }
        _ => {}
    }
    let count = ty.part_count().unwrap_or(0).max(1);
    let mut parts: Vec<_> = (0..count)
        .map(|index| layout(&ty.part(index), offsets))
        .collect();
    let first = parts[0].0;
    for (offset, _) in &mut parts {
        *offset = 4 * offset.saturating_sub(first);
    }
    let layout = match ty {
        Type::Struct(_) => Layout::Struct(parts.into()),
        _ => strided(parts.get(1).map_or(4, |part| part.0), parts[0].1.clone()),
    };
    (first, layout)
}
