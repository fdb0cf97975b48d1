//! A sampler written as shader code, by Vulkan's formulas, with the bound sampler's state built in.
//!
//! It serves integer textures, `textureQueryLod`, depth textures at a chosen level, and formats
//! that the adapter cannot filter.

use isogfx_api::{AddressMode, BorderColor, Compare, Filter, Format, Numeric, SamplerDesc};
use isogfx_shader::ir::{self, Dimension, Level, Sample};
use naga::{DerivativeControl, MathFunction as Math, Scalar};

use super::Body;
use super::cube;
use super::image::{Image, Position};
use crate::lower::Part;
use crate::lower::code::{Val, both};
use crate::lower::globals::Parts;

/// One emulated sample.
pub struct Emulation<'a, 'c> {
    body: &'a Body<'c>,
    sample: &'a Sample,
    image: &'c Parts,
    format: Format,
    state: SamplerDesc,
    dimension: Dimension,
}

/// Where a sample lies in a texture whose cubes are arrays of faces.
struct Footprint<'c> {
    texture: Image<'c>,
    coordinate: Val<'c>,
    layer: Option<Val<'c>>,
    /// The level of detail, before it is clamped.
    lod: Val<'c>,
    /// The line that an anisotropic sample is spread along, and the `f32` number of its lookups.
    line: Option<(Val<'c>, Val<'c>)>,
}

impl<'a, 'c> Emulation<'a, 'c> {
    /// `None` if the shader was not made to depend on the sampler's state.
    pub fn new(
        body: &'a Body<'c>,
        sample: &'a Sample,
        image: &'c Parts,
        sampler: &Parts,
    ) -> Option<Self> {
        let (mut state, format) = (sampler.bound.sampler?, image.bound.format?);
        let dimension = body.image_type(sample.image)?.dimension;
        if format.scalar() != ir::Scalar::F32 {
            state = SamplerDesc {
                mag_filter: Filter::Nearest,
                min_filter: Filter::Nearest,
                mip_filter: Filter::Nearest,
                anisotropy: 1,
                ..state
            };
        }
        match dimension {
            Dimension::Cube => state.address = [AddressMode::ClampToEdge; 3],
            Dimension::D1 => state.address[1] = AddressMode::ClampToEdge,
            _ => {}
        }
        let emulation = Self {
            body,
            sample,
            image,
            format,
            state,
            dimension,
        };
        image.get(emulation.part()).map(|_| emulation)
    }

    fn part(&self) -> Part {
        if self.dimension == Dimension::Cube {
            Part::Faces
        } else {
            Part::Main
        }
    }

    fn footprint(&self) -> Option<Footprint<'c>> {
        let (body, sample) = (self.body, self.sample);
        let texture = Image::of(body.code, self.image, self.part())?;
        let mut coordinate = body.planar(sample.coordinate, 0.5);
        let mut slopes = match sample.level {
            Level::Implicit | Level::Bias(_) => Some(coordinate.gradient(DerivativeControl::None)),
            Level::Gradient(x, y) => Some([x, y].map(|slope| body.planar(slope, 0.0))),
            Level::Explicit(_) => None,
        };
        let layers_each = if self.dimension == Dimension::Cube {
            6
        } else {
            1
        };
        let last_layer = || texture.layers().cast(Scalar::I32) / layers_each - 1;
        let mut layer = sample
            .layer
            .map(|layer| body.value(layer).clamp(0, last_layer()) * layers_each);
        if self.dimension == Dimension::Cube {
            let (face, project) = cube::face_of(coordinate);
            let (across, distance) = project(coordinate);
            coordinate = across / distance * 0.5 + 0.5;
            slopes = slopes.map(|slopes| {
                slopes
                    .map(project)
                    .map(|(moved, nearer)| (moved - across * nearer / distance) / distance * 0.5)
            });
            layer = Some(layer.map_or(face, |first| first + face));
        }
        let mut line = None;
        let from_slopes = slopes.map(|slopes| {
            let size = texture.size(None).convert(Scalar::F32);
            let [x, y] = slopes.map(|slope| (slope * size).math(Math::Dot, &[slope * size]));
            let mut squared = x.max(y);
            if self.state.anisotropy > 1 {
                // A footprint is never narrower than a texel.
                let ratio = (squared / x.min(y).max(1)).apply(Math::Sqrt);
                let ratio = ratio.clamp(1, self.state.anisotropy);
                squared = squared / (ratio * ratio);
                // Rounding must not give a round footprint a second lookup.
                let lookups = (ratio - 1.0 / 64.0).apply(Math::Ceil);
                line = Some((x.lt(y).select(slopes[1], slopes[0]), lookups));
            }
            squared.apply(Math::Log2) * 0.5
        });
        let given = match sample.level {
            Level::Bias(value) | Level::Explicit(value) => Some(body.value(value)),
            _ => None,
        };
        let lod = from_slopes.into_iter().chain(given).reduce(|a, b| a + b)?;
        Some(Footprint {
            texture,
            coordinate,
            layer,
            lod,
            line,
        })
    }

    /// The level of detail within the sampler's range, and the level that this reads.
    fn levels(&self, at: &Footprint<'c>) -> (Val<'c>, Val<'c>) {
        let bound = |lod: f32| f64::from(lod.min(f32::MAX));
        let lod = at
            .lod
            .clamp(bound(self.state.min_lod), bound(self.state.max_lod));
        let level = lod.clamp(0, at.texture.levels().convert(Scalar::F32) - 1);
        match self.state.mip_filter {
            Filter::Nearest => (lod, (level + 0.5).apply(Math::Ceil) - 1),
            Filter::Linear => (lod, level),
        }
    }

    pub fn query_lod(&self) -> Val<'c> {
        let code = self.body.code;
        self.footprint().map_or(code.f32(0.0).splat(2), |at| {
            code.vector([self.levels(&at).1, at.lod])
        })
    }

    pub fn sample(&self) -> Val<'c> {
        let code = self.body.code;
        let Some(at) = self.footprint() else {
            return code.f32(0.0);
        };
        if let Some(component) = self.sample.gather {
            let (level, between) = (code.i32(0), Some(code.bool(true)));
            let (corners, _) = self.corners(&at, level, between);
            return code.vector([2, 3, 1, 0].map(|corner| corners[corner].at(component.into())));
        }
        let Some((extent, lookups)) = at.line else {
            return self.across_levels(&at);
        };
        let mut sum = None;
        let count = lookups.convert(Scalar::U32).min(self.state.anisotropy);
        code.count(count, |lookup| {
            let along = (lookup.convert(Scalar::F32) + 0.5) / lookups - 0.5;
            let texel = self.across_levels(&Footprint {
                coordinate: at.coordinate + extent * along,
                ..at
            });
            let total = *sum.insert(code.variable(texel.ty()));
            total.store(total.load().or_zero(Some(!lookup.eq(0))) + texel);
        });
        sum.map_or(code.f32(0.0), |sum| sum.load() / lookups)
    }

    /// Filters in the one or two levels that a footprint calls for.
    fn across_levels(&self, at: &Footprint<'c>) -> Val<'c> {
        let (code, (lod, level)) = (self.body.code, self.levels(at));
        let is_linear = |filter| code.bool(filter == Filter::Linear);
        let linear = [self.state.mag_filter, self.state.min_filter]
            .contains(&Filter::Linear)
            .then(|| {
                lod.le(0).select(
                    is_linear(self.state.mag_filter),
                    is_linear(self.state.min_filter),
                )
            });
        let read = |level: Val<'c>| self.filter(at, level.convert(Scalar::I32), linear);
        match self.state.mip_filter {
            Filter::Nearest => read(level),
            Filter::Linear => mix(
                read(level),
                read(level.apply(Math::Ceil)),
                level.apply(Math::Fract),
            ),
        }
    }

    /// The texels that a filter reads, with x running fastest, and where the sample is among them.
    fn corners(
        &self,
        at: &Footprint<'c>,
        level: Val<'c>,
        linear: Option<Val<'c>>,
    ) -> (Vec<Val<'c>>, Val<'c>) {
        let size = at.texture.size(Some(level)).cast(Scalar::I32);
        let mut position = at.coordinate * size.convert(Scalar::F32);
        if let Some(linear) = linear {
            position = linear.select(position - 0.5, position.apply(Math::Floor));
        }
        let mut first = position.apply(Math::Floor).convert(Scalar::I32);
        if let Some(offset) = self.sample.offset {
            first = first + self.body.planar(offset, 0.0);
        }
        if let (Dimension::Cube, Some(linear), Some(layer)) = (self.dimension, linear, at.layer) {
            let first = linear.select(first, first.clamp(0, size - 1));
            return (self.cube_corners(at, level, first, layer), position);
        }
        let axes = u32::from(size.width());
        let corner = |bits: u32| {
            let texel = (0..axes).map(|axis| (first.at(axis) + (bits >> axis & 1), size.at(axis)));
            self.texel(at, level, texel)
        };
        let count = if linear.is_some() { 1 << axes } else { 1 };
        ((0..count).map(corner).collect(), position)
    }

    /// Reads one level. `linear` tells whether to interpolate, if that is ever done.
    fn filter(&self, at: &Footprint<'c>, level: Val<'c>, linear: Option<Val<'c>>) -> Val<'c> {
        let (mut corners, position) = self.corners(at, level, linear);
        for weight in position
            .apply(Math::Fract)
            .components()
            .into_iter()
            .filter(|_| linear.is_some())
        {
            corners = corners
                .chunks(2)
                .map(|pair| mix(pair[0], pair[1], weight))
                .collect();
        }
        corners[0]
    }

    /// The four texels from `first` on, which run on into the neighbouring faces.
    fn cube_corners(
        &self,
        at: &Footprint<'c>,
        level: Val<'c>,
        first: Val<'c>,
        layer: Val<'c>,
    ) -> Vec<Val<'c>> {
        let (code, size) = (
            self.body.code,
            at.texture.size(Some(level)).cast(Scalar::I32),
        );
        let texels = [0, 1, 2, 3].map(|bits| {
            let wanted = first + code.vector([code.i32(bits & 1), code.i32(bits >> 1)]);
            let (texel, layer) = cube::across_edge(wanted, layer, size);
            let axes = texel.components().into_iter().zip(size.components());
            let missing = size.cast(Scalar::U32).le(wanted.cast(Scalar::U32)).all();
            (
                self.texel(
                    &Footprint {
                        layer: Some(layer),
                        ..*at
                    },
                    level,
                    axes,
                ),
                missing,
            )
        });
        // At a corner of the cube only three texels meet, and the fourth is their mean.
        let sum = texels[0].0 + texels[1].0 + texels[2].0 + texels[3].0;
        texels
            .map(|(texel, missing)| missing.select((sum - texel) / 3, texel))
            .into()
    }

    /// One texel, from its position and the size along each axis.
    fn texel(
        &self,
        at: &Footprint<'c>,
        level: Val<'c>,
        axes: impl Iterator<Item = (Val<'c>, Val<'c>)>,
    ) -> Val<'c> {
        let code = self.body.code;
        let mut inside = None;
        let wrap = |((index, size), mode): ((Val<'c>, Val<'c>), _)| {
            let repeat = |period: Val<'c>| (index % period + period) % period;
            if mode == AddressMode::ClampToBorder {
                inside = both(
                    inside,
                    Some(index.cast(Scalar::U32).lt(size.cast(Scalar::U32))),
                );
            }
            match mode {
                AddressMode::Repeat => repeat(size),
                AddressMode::Mirror => repeat(size * 2).min(size * 2 - 1 - repeat(size * 2)),
                AddressMode::ClampToEdge | AddressMode::ClampToBorder => index.clamp(0, size - 1),
            }
        };
        let coordinate = code.vector(axes.zip(self.state.address).map(wrap));
        let mut texel = at.texture.load(Position {
            coordinate,
            layer: at.layer,
            level: Some(level),
            sample: None,
        });
        if let Some(inside) = inside {
            texel = inside.select(texel, self.border(texel.scalar()));
        }
        match (self.sample.compare, self.state.compare) {
            (Some(reference), Some(test)) => {
                let reference = self.body.value(reference);
                let normalized = self.format.info().numeric == Numeric::Unorm;
                passes(
                    test,
                    if normalized {
                        reference.clamp(0, 1)
                    } else {
                        reference
                    },
                    texel.at(0),
                )
                .convert(Scalar::F32)
            }
            (Some(_), None) => texel.at(0),
            (None, _) => texel,
        }
    }

    fn border(&self, scalar: Scalar) -> Val<'c> {
        let stored = if self.format.is_compressed() {
            4
        } else {
            self.format.info().channels.len()
        };
        self.body.code.vector((0..4).map(|channel| {
            let one = match self.state.border {
                BorderColor::TransparentBlack if channel < stored => false,
                BorderColor::OpaqueWhite if channel < stored => true,
                _ => channel == 3,
            };
            self.body.code.number(scalar, one.into())
        }))
    }
}

fn mix<'c>(a: Val<'c>, b: Val<'c>, weight: Val<'c>) -> Val<'c> {
    a + (b - a) * weight
}

fn passes<'c>(test: Compare, reference: Val<'c>, stored: Val<'c>) -> Val<'c> {
    match test {
        Compare::Never | Compare::Always => reference.code.bool(test == Compare::Always),
        Compare::Less => reference.lt(stored),
        Compare::LessEqual => reference.le(stored),
        Compare::Equal => reference.eq(stored),
        Compare::NotEqual => !reference.eq(stored),
        Compare::Greater => stored.lt(reference),
        Compare::GreaterEqual => stored.le(reference),
    }
}
