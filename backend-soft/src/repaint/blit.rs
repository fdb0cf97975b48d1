//! Stretches one box of texels over another, by sampling it as a shader would.

use isogfx_api::backend::{BlitFilter, ExtraSampling};
use isogfx_api::{Dimension, Region, SamplerDesc};
use isogfx_lanes::{Level, Op, Value};
use isogfx_shader::ir::{self, ImageType};

use super::painter::Painter;
use crate::sample::{
    Description, Descriptor, Image, ImageState, Lod, Lookup, Sampler, SamplerState,
};
use crate::texel::Codec;
use crate::texture::View;

/// All that the program of a blit depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BlitKind {
    source: ImageState,
    is_volume: bool,
    filter: BlitFilter,
    target: Codec,
    is_target_packed: bool,
}

impl BlitKind {
    /// `source` shows all of one level, as a volume or as a 2D array.
    pub fn new(source: &View, filter: BlitFilter, target: Codec, is_target_packed: bool) -> Self {
        Self {
            source: ImageState::of(source),
            is_volume: source.desc.dimension == Dimension::D3,
            filter,
            target,
            is_target_packed,
        }
    }

    /// The program, which reads [`settings`].
    pub fn compile(self, level: Level) -> Painter {
        let desc = match self.filter {
            BlitFilter::Nearest => SamplerDesc::NEAREST,
            BlitFilter::Linear | BlitFilter::Cubic => SamplerDesc::LINEAR,
        };
        let in_texels = ExtraSampling {
            unnormalized: true,
            cubic: [self.filter == BlitFilter::Cubic; 2],
            ..ExtraSampling::default()
        };
        Painter::new(
            level,
            self.is_target_packed.then_some(self.target),
            |b, cursor| {
                let descriptor = Descriptor {
                    memory: cursor.settings,
                    start: Value::ZERO,
                };
                let [left, across, top, down, z] = [0, 1, 2, 3, 4]
                    .map(|at| b.load_at(cursor.settings, Descriptor::WORDS as u32 + at));
                let [x, y] = [(0, left, across), (1, top, down)].map(|(axis, edge, step)| {
                    let index = cursor.position(b, axis);
                    let index = b.itof(index);
                    let centre = b.with_float(Op::FAdd, index, 0.5);
                    b.fma(centre, step, edge)
                });
                let image = Image {
                    ty: self.image_type(),
                    state: self.source,
                    descriptor,
                    memory: cursor.source,
                };
                let lookup = Lookup {
                    coordinate: &[x, y, z],
                    layer: (!self.is_volume).then(|| b.ftoi(z)),
                    lod: Lod::Explicit(Value::ZERO),
                    min_lod: None,
                    offset: None,
                    compare: None,
                    gather: None,
                };
                let state = SamplerState::of(&desc, &in_texels);
                let texel = image.sample(b, &Sampler { state, descriptor }, &lookup);
                self.target.encode(b, texel)
            },
        )
    }

    fn image_type(self) -> ImageType {
        ImageType {
            class: ir::ImageClass::Combined,
            dimension: if self.is_volume {
                ir::Dimension::D3
            } else {
                ir::Dimension::D2
            },
            arrayed: !self.is_volume,
            multisampled: false,
            scalar: self.source.codec.format().scalar(),
            depth: false,
        }
    }
}

/// What the program needs to paint one layer or slice of the box `to`.
pub fn settings(source: &View, [from, to]: [&Region; 2], flip: [bool; 3], slice: u32) -> Vec<u32> {
    let [[left, across], [top, down], [front, back]] = [0, 1, 2].map(|axis| {
        let (start, size) = (from.origin[axis] as f32, from.size[axis] as f32);
        let step = size / to.size[axis] as f32;
        if flip[axis] {
            [start + size, -step]
        } else {
            [start, step]
        }
    });
    let z = front + (slice as f32 + 0.5) * back;
    let mut description = Description::default();
    description.set_view(source);
    let numbers = [left, across, top, down, z].map(f32::to_bits);
    [&description.0[..], &numbers].concat()
}
