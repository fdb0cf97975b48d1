//! Finds the texels of one level around a coordinate, and blends them.
//!
//! Where blending is costly, a lookup at the centre of a texel, as most in a full-screen pass are, loads only
//! that texel's row.

use isogfx_api::backend::Reduction;
use isogfx_api::{AddressMode, Numeric};
use isogfx_lanes::{Builder, Op, Value};
use isogfx_shader::ir::Dimension;

use super::axis::{Axis, Pair, Tap};
use super::cube::Face;
use super::image::Level;
use super::texels::{Stored, Texels, choose};
use super::{Descriptor, Image, Lookup, Sampler, SamplerState, Weight};
use crate::texel::{Codec, Parts, padded};

/// The texels of a bilinear footprint, by row and then by column.
type Square = [[Parts; 2]; 2];

/// One lookup. Until [`finish`](Self::finish), a texel is its unpacked channels, or the outcome of
/// its comparison.
pub(super) struct Filtering<'a> {
    pub image: &'a Image,
    pub state: SamplerState,
    pub sampler: Descriptor,
    pub lookup: &'a Lookup<'a>,
    pub texels: Texels<'a>,
    codec: Codec,
}

/// The picture, or the volume, that a lookup reads, and where.
pub(super) struct LookupSite {
    pub level: Level,
    pub axes: [Axis; 3],
    /// The face, and the level at the cube's first face.
    cube: Option<(Face, Level)>,
}

impl<'a> Filtering<'a> {
    pub fn new(image: &'a Image, sampler: &Sampler, lookup: &'a Lookup<'a>) -> Self {
        let codec = image.state.codec;
        let state = if codec.is_integer() {
            sampler.state.unfiltered()
        } else {
            sampler.state
        };
        Self {
            image,
            state,
            sampler: sampler.descriptor,
            lookup,
            texels: Texels {
                image,
                state,
                sampler: sampler.descriptor,
                reference: lookup.compare,
            },
            codec,
        }
    }

    /// How many axes a layer has.
    pub fn axis_count(&self) -> usize {
        match self.image.ty.dimension {
            Dimension::D1 | Dimension::Buffer => 1,
            Dimension::D2 | Dimension::Cube => 2,
            Dimension::D3 => 3,
        }
    }

    /// How many values a texel is.
    pub fn channel_count(&self) -> usize {
        match self.lookup.compare {
            Some(_) => 1,
            None => self.codec.format().info().channels.len(),
        }
    }

    /// The components that a shader sees.
    pub fn finish(&self, b: &mut Builder, channels: &[Value]) -> [Value; 4] {
        let texel = match self.lookup.compare {
            Some(_) => [channels[0]; 4],
            None => self.codec.normalize(b, channels),
        };
        self.image.state.swizzled(b, texel)
    }

    /// One component of each texel of the bilinear footprint, in the first level.
    pub fn gather(&self, b: &mut Builder, coordinate: [Value; 3], component: usize) -> [Value; 4] {
        let site = self.site(b, coordinate, Value::ZERO);
        let pick =
            |b: &mut Builder, [[top_left, top_right], [bottom_left, bottom_right]]: Square| {
                let texels = [bottom_left, bottom_right, top_right, top_left];
                texels
                    .iter()
                    .map(|texel| self.finish(b, texel)[component])
                    .collect()
            };
        let gathered = match site.cube {
            Some(cube) => {
                let within = |b: &mut Builder, pairs| {
                    let square = self.square(b, site.level, pairs);
                    pick(b, square)
                };
                self.on_cube(b, &site, cube, within, |b, square, _| pick(b, square))
            }
            None => {
                let [x, y] = [0, 1].map(|axis| site.axes[axis].footprint(b));
                let square = self.square(b, site.level, [x, y]);
                pick(b, square)
            }
        };
        padded(&gathered)
    }

    /// Filters one level, linearly in the lanes of `is_linear`.
    pub fn in_level(
        &self,
        b: &mut Builder,
        coordinate: [Value; 3],
        level: Value,
        is_linear: Value,
    ) -> Parts {
        let site = self.site(b, coordinate, level);
        let nearest = |b: &mut Builder| {
            let mut taps = [Tap::FIRST; 3];
            for (tap, axis) in taps.iter_mut().zip(site.axes).take(self.axis_count()) {
                *tap = axis.nearest(b);
            }
            self.texels.single(b, site.level, taps)
        };
        either(b, is_linear, |b| self.linear(b, &site), nearest)
    }

    /// `first` and `second`, weighted.
    pub fn blend(
        &self,
        b: &mut Builder,
        first: &[Value],
        second: &[Value],
        weight: Weight,
    ) -> Parts {
        let can_be_infinite = self.lookup.compare.is_none()
            && matches!(self.codec.numeric(), Numeric::Float | Numeric::Ufloat);
        let extreme = match self.state.reduction {
            Reduction::Weighted => None,
            Reduction::Min => Some(Op::FMin),
            Reduction::Max => Some(Op::FMax),
        };
        let blend = |(&first, &second)| {
            if let Some(op) = extreme {
                let both = b.op(op, &[first, second]);
                return b.select(weight.is_zero, first, both);
            }
            if !can_be_infinite {
                let difference = b.fsub(second, first);
                return b.fma(difference, weight.share, first);
            }
            blend_floats(b, [first, second], weight)
        };
        first.iter().zip(second).map(blend).collect()
    }

    /// Where a coordinate lies in a level.
    pub fn site(&self, b: &mut Builder, mut coordinate: [Value; 3], level: Value) -> LookupSite {
        let is_cube = self.image.ty.dimension == Dimension::Cube;
        let layer = self.lookup.layer.map_or(Value::ZERO, |layer| {
            let layers = self.image.layers(b);
            let last = b.with(Op::ISub, layers, 1);
            let raised = b.imax(layer, Value::ZERO);
            let clamped = b.imin(raised, last);
            b.with(Op::IMul, clamped, if is_cube { 6 } else { 1 })
        });
        let layer = self.image.texture_layer(b, layer);
        let mut level = self.image.level(b, level).picture(b, layer);
        let mut modes = self.state.address;
        let cube = is_cube.then(|| (Face::of(b, coordinate), level));
        if let Some((face, _)) = cube {
            let layer = face.layer(b);
            level = level.picture(b, layer);
            coordinate = padded(&face.coordinate(b, coordinate));
            modes = [AddressMode::ClampToEdge; 3];
        }
        let offset = self.lookup.offset.unwrap_or([Value::ZERO; 3]);
        let axis = |axis: usize| Axis {
            coordinate: coordinate[axis],
            size: level.size[axis],
            offset: offset[axis],
            mode: modes[axis],
            mirrors_once: self.state.mirror_once[axis] && !is_cube,
            counts_texels: self.state.unnormalized,
        };
        LookupSite {
            level,
            axes: [0, 1, 2].map(axis),
            cube,
        }
    }

    fn linear(&self, b: &mut Builder, site: &LookupSite) -> Parts {
        let level = site.level;
        let picture = |b: &mut Builder, pairs: [Pair; 2]| {
            let square = self.texels.square(b, level, pairs, Value::ZERO);
            self.blend_square(b, &square, pairs.map(|pair| pair.weight))
        };
        if let Some(cube) = site.cube {
            return self.on_cube(b, site, cube, picture, |b, square, [across, down]| {
                let [top, bottom] =
                    square.map(|[left, right]| self.blend(b, &left, &right, across));
                self.blend(b, &top, &bottom, down)
            });
        }
        let x = site.axes[0].linear(b);
        if self.axis_count() == 1 {
            let row = level.row(b, Value::ZERO);
            let [pair] = self.texels.rows(b, level, [row], x, [Value::ZERO]);
            return self.blend_pair(b, &pair, x.weight);
        }
        let y = site.axes[1].linear(b);
        let weights = [x.weight, y.weight];
        if self.axis_count() == 3 {
            let z = site.axes[2].linear(b);
            let near = level.picture(b, z.taps[0].index);
            let far = if z.apart == Value::ZERO {
                let one = b.uint(1);
                near.picture(b, one)
            } else {
                level.picture(b, z.taps[1].index)
            };
            let squares = [(near, z.taps[0]), (far, z.taps[1])]
                .map(|(level, slice)| self.texels.square(b, level, [x, y], slice.outside));
            let [near, far] = squares.map(|square| self.blend_square(b, &square, weights));
            return self.blend(b, &near, &far, z.weight);
        }
        // Blending bytes or comparisons costs no more than the branch around it would.
        if self.image.state.mipmapped || self.texels.are_bytes() || self.lookup.compare.is_some() {
            return picture(b, [x, y]);
        }
        let is_centred = b.and(x.weight.is_zero, y.weight.is_zero);
        // The builder shares this row with the whole footprint, so lanes off a centre pay nothing for it.
        let top = level.row(b, y.taps[0].index);
        let together = Pair {
            apart: Value::ZERO,
            ..x
        };
        let [[centre, _]] = (self.texels).rows(b, level, [top], together, [y.taps[0].outside]);
        let centre = self.texels.channels(b, &centre);
        either(b, is_centred, |_| centre, |b| picture(b, [x, y]))
    }

    fn blend_pair(&self, b: &mut Builder, pair: &[Stored; 2], weight: Weight) -> Parts {
        if self.texels.are_bytes() {
            return self.texels.blend_bytes(b, pair, weight);
        }
        let [first, second] = pair.each_ref().map(|texel| self.texels.channels(b, texel));
        self.blend(b, &first, &second, weight)
    }

    /// Blends a footprint. Decoding sRGB costs more than finding out that only two texels count: the
    /// weight along one axis is zero, or the texels do not change along it.
    fn blend_square(
        &self,
        b: &mut Builder,
        square: &[[Stored; 2]; 2],
        [across, down]: [Weight; 2],
    ) -> Parts {
        let [[top_left, top_right], [bottom_left, bottom_right]] = square;
        if self.codec.numeric() != Numeric::Srgb {
            let [top, bottom] = square.each_ref().map(|row| self.blend_pair(b, row, across));
            return self.blend(b, &top, &bottom, down);
        }
        let [is_level, is_upright] = [
            (down, [(top_left, bottom_left), (top_right, bottom_right)]),
            (across, [(top_left, top_right), (bottom_left, bottom_right)]),
        ]
        .map(|(weight, pairs)| {
            let [first, second] = pairs.map(|(one, other)| one.difference(b, other));
            let differences = b.or(first, second);
            let weighed = b.and_not(differences, weight.is_zero);
            b.ieq(weighed, Value::ZERO)
        });
        let weight = Weight {
            steps: b.select(is_upright, down.steps, across.steps),
            share: b.select(is_upright, down.share, across.share),
            is_zero: b.select(is_upright, down.is_zero, across.is_zero),
        };
        let second = bottom_left.or_else(b, is_upright, top_right);
        let line = self.blend_pair(b, &[top_left.clone(), second], weight);
        let is_line = b.or(is_level, is_upright);
        let whole = |b: &mut Builder| {
            let bottom = self.blend_pair(b, &square[1], across);
            self.blend(b, &line, &bottom, down)
        };
        either(b, is_line, |_| line.clone(), whole)
    }

    /// A footprint that does not leave its picture.
    fn square(&self, b: &mut Builder, level: Level, pairs: [Pair; 2]) -> Square {
        let square = self.texels.square(b, level, pairs, Value::ZERO);
        square.map(|row| row.map(|texel| self.texels.channels(b, &texel)))
    }

    /// Reads a footprint that lies `within` its face of a cube, or combines one that goes on `over_edges`.
    fn on_cube(
        &self,
        b: &mut Builder,
        site: &LookupSite,
        cube: (Face, Level),
        within: impl Fn(&mut Builder, [Pair; 2]) -> Parts,
        over_edges: impl Fn(&mut Builder, Square, [Weight; 2]) -> Parts,
    ) -> Parts {
        let size = site.level.size[0];
        let last = b.with(Op::ISub, size, 1);
        let [x, y] = [0, 1].map(|axis| {
            let (first, weight) = site.axes[axis].unwrapped(b);
            let taps = [first, b.with(Op::IAdd, first, 1)].map(|index| Tap {
                index,
                outside: b.ult(last, index),
            });
            Pair {
                taps,
                weight,
                apart: Value::ZERO,
            }
        });
        let weights = [x.weight, y.weight];
        let [within_x, within_y] = [x, y].map(|pair| b.ult(pair.taps[0].index, last));
        let is_within = b.and(within_x, within_y);
        let inside = [x, y].map(|pair| Pair {
            taps: pair.taps.map(|tap| Tap::at(tap.index)),
            ..pair
        });
        let within = |b: &mut Builder| within(b, inside);
        either(b, is_within, within, |b| {
            let square = self.square_over_edges(b, cube, x.taps, y.taps);
            over_edges(b, square, weights)
        })
    }

    fn square_over_edges(
        &self,
        b: &mut Builder,
        (face, cube): (Face, Level),
        x: [Tap; 2],
        y: [Tap; 2],
    ) -> Square {
        let texels = y.map(|y| {
            x.map(|x| {
                let (face, position) = face.cross_edge(b, [x.index, y.index], cube.size[0]);
                let taps = [position[0], position[1], face.layer(b)].map(|index| Tap {
                    index,
                    ..Tap::FIRST
                });
                (
                    self.texels.single(b, cube, taps),
                    b.and(x.outside, y.outside),
                )
            })
        });
        if self.codec.is_integer() {
            return texels.map(|row| row.map(|(texel, _)| texel));
        }
        // Only three texels meet at a corner, and their mean stands for the fourth.
        let mean = |channel: usize| {
            let sum = texels
                .iter()
                .flatten()
                .fold(Value::ZERO, |sum, (texel, is_corner)| {
                    let real = b.and_not(texel[channel], *is_corner);
                    b.fadd(sum, real)
                });
            b.with_float(Op::FDiv, sum, 3.0)
        };
        let mean: Parts = (0..self.channel_count()).map(mean).collect();
        texels.map(|row| row.map(|(texel, is_corner)| choose(b, is_corner, &mean, &texel)))
    }
}

/// Two floats, weighted. Neither a difference nor a weight of zero may turn an infinity into NaN.
///
/// Equal floats come back as they are: with a weight of eight bits, the first product is off by half an ulp
/// only if they are even, and so win the tie.
fn blend_floats(b: &mut Builder, [first, second]: [Value; 2], weight: Weight) -> Value {
    let one = b.float(1.0);
    let rest = b.fsub(one, weight.share);
    let (kept, weighed) = (b.fmul(first, rest), b.and_not(second, weight.is_zero));
    b.fma(weighed, weight.share, kept)
}

/// [`Builder::branch`], for up to four values.
pub(super) fn either(
    b: &mut Builder,
    condition: Value,
    accept: impl FnOnce(&mut Builder) -> Parts,
    reject: impl FnOnce(&mut Builder) -> Parts,
) -> Parts {
    let count = std::cell::Cell::new(0);
    let pad = |parts: Parts| {
        count.set(parts.len());
        padded::<4>(&parts)
    };
    let values = b.branch(condition, |b| pad(accept(b)), |b| pad(reject(b)));
    Parts::from_slice(&values[..count.get()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_floats_blend_to_themselves_at_every_weight() {
        let floats = (0..300).map(|at| f32::from_bits(0x3f80_0000 + at * 27_961));
        for float in floats.chain([f32::MAX, f32::INFINITY, -0.1]) {
            let b = &mut Builder::new();
            for steps in 0..=u8::MAX {
                let (value, steps) = (b.float(float), b.float(steps.into()));
                let (_, weight) = Weight::split(b, steps);
                let blended = blend_floats(b, [value; 2], weight);
                assert_eq!(b.constant(blended), Some(float.to_bits()));
            }
        }
    }
}
