//! Matches a vertex shader's outputs with a fragment shader's inputs.
//!
//! naga passes only whole scalars and vectors, and wgpu wants both stages to declare them alike.
//! So every input and output is taken apart into 32-bit words, and each location that the fragment
//! shader reads travels as one vector.

use isogfx_shader::ir::{
    BuiltIn, Global, Interpolation, Link, Module, Sampling, Scalar, Slot, Space, Type,
};

use super::code::{Code, Val};
use super::draw_inputs::DrawInput;
use super::types::{from_words, held_as, to_words, word_count};
use super::usage::{Usage, Use};

/// Built-in arrays travel at locations that no shader can name.
const CLIP_DISTANCES: u32 = 1 << 24;
const CULL_DISTANCES: u32 = CLIP_DISTANCES + 2;
/// What [`DrawInput::Layer`] holds, for the fragment shader.
pub const LAYER_AND_VIEW: u32 = CLIP_DISTANCES - 1;
/// Each cull distance as 0 if it is negative, else 1. wgpu cannot cull by distance, so fragments
/// are discarded where one of these is 0 over the whole primitive.
pub const CULL_FLAGS: u32 = CLIP_DISTANCES + 4;

/// One vector from the vertex to the fragment stage. Its position in the list is its location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel {
    /// The location in the shaders.
    pub location: u32,
    pub width: u8,
    pub interpolation: Interpolation,
    pub sampling: Sampling,
}

/// One scalar of an input or output.
#[derive(Clone, Copy)]
pub struct Cell {
    /// The position of its first word: four times the location, plus the component.
    pub word: u32,
    pub scalar: Scalar,
    pub slot: Slot,
}

impl Cell {
    pub fn words(self) -> std::ops::Range<u32> {
        self.word..self.word + word_count(self.scalar)
    }

    /// The type that its words have in a vertex attribute or a colour target.
    pub fn word_type(self) -> naga::Scalar {
        match self.scalar {
            Scalar::F16 | Scalar::F32 => naga::Scalar::F32,
            Scalar::I8 | Scalar::I16 | Scalar::I32 => naga::Scalar::I32,
            _ => naga::Scalar::U32,
        }
    }

    /// The `u32` words of a value. A narrow type is widened, so that it can be interpolated.
    pub fn encode(self, value: Val<'_>) -> Vec<Val<'_>> {
        match self.scalar.size() {
            ..4 => vec![value.convert(self.word_type()).cast(naga::Scalar::U32)],
            _ => to_words(value, self.scalar),
        }
    }

    pub fn decode<'c>(self, word: impl FnMut(u32) -> Val<'c>) -> Val<'c> {
        let words: Vec<_> = self.words().map(word).collect();
        match self.scalar {
            Scalar::F16 => words[0]
                .cast(naga::Scalar::F32)
                .convert(held_as(Scalar::F16)),
            scalar => from_words(&words, scalar),
        }
    }

    /// Where it is evaluated, if the shader asks for `wanted`.
    pub fn sampling(self, wanted: Option<Sampling>) -> Sampling {
        match self.slot.interpolation {
            Interpolation::Flat => Sampling::Center,
            _ => wanted.unwrap_or(self.slot.sampling),
        }
    }
}

/// The scalars of a global that has locations, depth first.
pub fn cells(global: &Global) -> Vec<Cell> {
    let (Space::Input(varying) | Space::Output(varying)) = &global.space else {
        return Vec::new();
    };
    let distances = |location| {
        let slot = Slot {
            location,
            component: 0,
            interpolation: Interpolation::Perspective,
            sampling: Sampling::Center,
            blend_source: 0,
        };
        let count = global.ty.part_count().unwrap_or(0);
        (0..count)
            .map(|index| Cell {
                word: 4 * location + index,
                scalar: Scalar::F32,
                slot,
            })
            .collect()
    };
    match &varying.link {
        Link::BuiltIn(BuiltIn::ClipDistance) => distances(CLIP_DISTANCES),
        Link::BuiltIn(BuiltIn::CullDistance) => distances(CULL_DISTANCES),
        Link::BuiltIn(_) => Vec::new(),
        Link::Slots(slots) => {
            let mut cells = Vec::new();
            collect_cells(&global.ty, &mut slots.iter(), &mut cells);
            cells
        }
    }
}

fn collect_cells(ty: &Type, slots: &mut std::slice::Iter<'_, Slot>, cells: &mut Vec<Cell>) {
    let Some((scalar, width)) = ty.scalar().zip(ty.width()) else {
        return (0..ty.part_count().unwrap_or(0))
            .for_each(|index| collect_cells(&ty.part(index), slots, cells));
    };
    // WGSL lets a fragment output have any location. No target takes one that is this high.
    let Some(&(mut slot)) = slots.next().filter(|slot| slot.location < LAYER_AND_VIEW) else {
        return;
    };
    if !matches!(scalar, Scalar::F16 | Scalar::F32) {
        slot.interpolation = Interpolation::Flat;
    }
    let first = 4 * slot.location + u32::from(slot.component);
    cells.extend((0..u32::from(width)).map(|index| Cell {
        word: first + index * word_count(scalar),
        scalar,
        slot,
    }));
}

/// A value of type `ty` from its scalars, depth first.
pub fn assemble<'c>(
    code: &'c Code,
    ty: &Type,
    scalars: &mut dyn Iterator<Item = Val<'c>>,
) -> Val<'c> {
    match ty {
        Type::Scalar(_) => scalars
            .next()
            .unwrap_or_else(|| code.zero(code.value_type(ty))),
        _ => code.build(ty, |index| assemble(code, &ty.part(index), scalars)),
    }
}

/// The scalars of a value, depth first.
pub fn scalars<'c>(value: Val<'c>, ty: &Type) -> Vec<Val<'c>> {
    match ty.part_count() {
        Some(count) => (0..count)
            .flat_map(|index| scalars(value.at(index), &ty.part(index)))
            .collect(),
        None => vec![value],
    }
}

/// Where the inputs are evaluated that are then moved to other points in the pixel. It is where
/// `gl_FragCoord` is.
pub fn base_sampling(module: &Module, usage: &Usage) -> Sampling {
    let per_sample = usage.used(module).any(|(_, global, _)| {
        matches!(
            global.built_in(),
            Some(BuiltIn::SampleId | BuiltIn::SamplePosition)
        ) || cells(global)
            .iter()
            .any(|cell| cell.slot.sampling == Sampling::Sample)
    });
    if per_sample {
        Sampling::Sample
    } else {
        Sampling::Center
    }
}

/// The number of cull distances that a shader writes.
pub fn cull_distance_count(module: &Module) -> u32 {
    let is_output = |global: &&Global| global.used && matches!(global.space, Space::Output(_));
    let mut outputs = module.globals.iter().filter(is_output);
    let distances = outputs.find(|global| global.built_in() == Some(BuiltIn::CullDistance));
    distances
        .and_then(|global| global.ty.part_count())
        .unwrap_or(0)
}

/// The channels between two stages.
pub fn link(vertex: &Module, fragment: &Module, usage: &Usage) -> Vec<Channel> {
    let mut channels: Vec<Channel> = Vec::new();
    let mut add = |word: u32, interpolation, sampling| {
        let (location, width) = (word / 4, (word % 4) as u8 + 1);
        match channels
            .iter_mut()
            .find(|channel| channel.carries(word, interpolation, sampling))
        {
            Some(channel) => channel.width = channel.width.max(width),
            None => channels.push(Channel {
                location,
                width,
                interpolation,
                sampling,
            }),
        }
    };
    let base = base_sampling(fragment, usage);
    for (_, global, uses) in usage
        .used(fragment)
        .filter(|(_, global, _)| matches!(global.space, Space::Input(_)))
    {
        let points = [
            (Use::READ, None),
            (Use::AT_CENTROID, Some(Sampling::Centroid)),
            (Use::AT_OFFSET, Some(base)),
        ];
        if let Some((DrawInput::Layer, at)) = global.built_in().and_then(DrawInput::of) {
            add(
                4 * LAYER_AND_VIEW + at,
                Interpolation::Flat,
                Sampling::Center,
            );
        }
        for cell in cells(global) {
            // An input that is declared per sample makes the shader run so, however it is used.
            let needed = |how| {
                uses.contains(how) || (how == Use::READ && cell.slot.sampling == Sampling::Sample)
            };
            for (_, wanted) in points.into_iter().filter(|&(how, _)| needed(how)) {
                cell.words()
                    .for_each(|word| add(word, cell.slot.interpolation, cell.sampling(wanted)));
            }
        }
    }
    for index in 0..cull_distance_count(vertex) {
        add(
            4 * CULL_FLAGS + index,
            Interpolation::Perspective,
            Sampling::Center,
        );
    }
    channels
}

impl Channel {
    pub fn carries(&self, word: u32, interpolation: Interpolation, sampling: Sampling) -> bool {
        (self.location, self.interpolation, self.sampling) == (word / 4, interpolation, sampling)
    }

    pub fn is_cull_flags(&self) -> bool {
        self.location >= CULL_FLAGS
    }

    /// Flat words travel as integers, which keeps their bits.
    pub fn scalar(&self) -> naga::Scalar {
        match self.interpolation {
            Interpolation::Flat => naga::Scalar::U32,
            _ => naga::Scalar::F32,
        }
    }

    pub fn binding(&self, location: u32) -> naga::Binding {
        let (interpolation, sampling) = match (self.interpolation, self.sampling) {
            (Interpolation::Flat, _) => (naga::Interpolation::Flat, naga::Sampling::First),
            (interpolation, sampling) => (
                match interpolation {
                    Interpolation::Linear => naga::Interpolation::Linear,
                    _ => naga::Interpolation::Perspective,
                },
                match sampling {
                    Sampling::Center => naga::Sampling::Center,
                    Sampling::Centroid => naga::Sampling::Centroid,
                    Sampling::Sample => naga::Sampling::Sample,
                },
            ),
        };
        let (interpolation, sampling) = (Some(interpolation), Some(sampling));
        naga::Binding::Location {
            location,
            interpolation,
            sampling,
            blend_src: None,
            per_primitive: false,
        }
    }
}
