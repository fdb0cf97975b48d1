//! Chooses the mip levels and the filter of a lookup, and spreads an anisotropic one along a line.

use isogfx_api::Filter;
use isogfx_api::backend::ExtraSampling;
use isogfx_lanes::{Builder, Op, Pattern, Value};
use isogfx_shader::ir::Dimension;

use super::cube::Face;
use super::filter::{Filtering, either};
use super::texels::choose;
use super::{Image, Lod, Lookup, Property, Sampler, WEIGHT_STEPS, Weight};
use crate::math::{affine, clamp, clamp_between, rough_log2};
use crate::texel::{Parts, padded};

/// How much of a texture one pixel covers.
struct PixelFootprint {
    /// The level of detail, before any clamp.
    lod: Value,
    /// The line to spread lookups along, if the sampler is anisotropic.
    line: Option<MajorAxis>,
}

/// The longer axis of a footprint, which anisotropic lookups are spread along.
struct MajorAxis {
    /// How the coordinates change from one end to the other.
    extent: [Value; 3],
    /// How many lookups it takes, as a float.
    count: Value,
}

impl Image {
    /// A filtered read, or a gather.
    pub fn sample(&self, b: &mut Builder, sampler: &Sampler, lookup: &Lookup<'_>) -> [Value; 4] {
        let filtering = Filtering::new(self, sampler, lookup);
        // Neighbours in a volume share a row now and then, which a CPU cannot predict.
        if self.ty.dimension == Dimension::D3 {
            b.promise(self.memory, Pattern::Scattered);
        }
        let coordinate = padded(lookup.coordinate);
        if let Some(component) = lookup.gather {
            return filtering.gather(b, coordinate, component.into());
        }
        let PixelFootprint { mut lod, line } = filtering.coverage(b);
        if let Some(least) = lookup.min_lod {
            lod = b.fmax(lod, least);
        }
        let channels = match line {
            Some(line) => filtering.along_line(b, coordinate, &line, lod),
            None => filtering.across_levels(b, coordinate, lod),
        };
        filtering.finish(b, &channels)
    }

    /// The mask of whether the level of detail can change what a lookup gives.
    pub fn level_matters(&self, b: &mut Builder, sampler: &Sampler) -> Value {
        let state = sampler.state;
        if state.mag_filter != state.min_filter || state.anisotropic {
            return Value::ALL;
        }
        if !self.state.mipmapped {
            return Value::ZERO;
        }
        let [lowest, highest] =
            [Property::MinLod, Property::MaxLod].map(|it| sampler.descriptor.get(b, it));
        // Samplers are kept to the first level by a limit that rounds to it.
        let first = if state.mip_filter == Filter::Nearest {
            0.5
        } else {
            0.0
        };
        let lowest = b.with_float(Op::FMax, lowest, first);
        b.flt(lowest, highest)
    }

    /// The level that a lookup reads, and its level of detail before any clamp.
    pub fn query_lod(&self, b: &mut Builder, sampler: &Sampler, lookup: &Lookup<'_>) -> [Value; 2] {
        let filtering = Filtering::new(self, sampler, lookup);
        let lod = filtering.coverage(b).lod;
        let level = filtering.level_read(b, lod);
        // Rounding up may have given a negative zero.
        [b.fabs(level), lod]
    }
}

impl Filtering<'_> {
    fn coverage(&self, b: &mut Builder) -> PixelFootprint {
        let coordinate = padded(self.lookup.coordinate);
        let (changes, bias) = match self.lookup.lod {
            Lod::Explicit(mut lod) => {
                if self.state.biased {
                    let bias = self.total_bias(b, Value::ZERO);
                    lod = b.fadd(lod, bias);
                }
                return PixelFootprint { lod, line: None };
            }
            Lod::Gradient(along_x, along_y) => ([along_x, along_y], Value::ZERO),
            Lod::Implicit { bias } => (quad_differences(b, coordinate), bias),
        };
        let bias = self.total_bias(b, bias);
        let [across, down] = changes.map(|change| self.squared_texels(b, coordinate, change));
        let longest = b.fmax(across, down);
        // This also replaces a NaN, whose bits the logarithm must not see.
        let mut squared = b.with_float(Op::FMin, longest, f32::MAX);
        let line = self.state.anisotropic.then(|| {
            let shortest = b.fmin(across, down);
            let ratio = self.anisotropy(b, squared, shortest);
            let squared_ratio = b.fmul(ratio, ratio);
            squared = b.fdiv(squared, squared_ratio);
            let is_upright = b.flt(across, down);
            // Rounding must not give a round footprint a second lookup.
            let slack = b.with_float(Op::FSub, ratio, 1.0 / 64.0);
            MajorAxis {
                extent: [0, 1, 2]
                    .map(|axis| b.select(is_upright, changes[1][axis], changes[0][axis])),
                count: b.ceil(slack),
            }
        });
        let (logarithm, half) = (rough_log2(b, squared), b.float(0.5));
        PixelFootprint {
            lod: b.fma(logarithm, half, bias),
            line,
        }
    }

    /// The bias of a shader with that of the sampler.
    fn total_bias(&self, b: &mut Builder, of_shader: Value) -> Value {
        const MOST: f32 = ExtraSampling::MAX_LOD_BIAS;
        if !self.state.biased {
            return of_shader;
        }
        let of_sampler = self.sampler.get(b, Property::LodBias);
        let sum = b.fadd(of_sampler, of_shader);
        clamp(b, sum, -MOST, MOST)
    }

    /// The squared distance, in texels of the first level, that a change of coordinates moves.
    fn squared_texels(
        &self,
        b: &mut Builder,
        coordinate: [Value; 3],
        mut change: [Value; 3],
    ) -> Value {
        if self.image.ty.dimension == Dimension::Cube {
            change = padded(&Face::of(b, coordinate).derivative(b, coordinate, change));
        }
        let size = self.image.size(b, Value::ZERO);
        (0..self.axis_count()).fold(Value::ZERO, |sum, axis| {
            let side = b.itof(size[axis]);
            let texels = b.fmul(change[axis], side);
            b.fma(texels, texels, sum)
        })
    }

    /// How many times longer than wide a footprint with these squared sides counts as. It is never
    /// narrower than a texel.
    fn anisotropy(&self, b: &mut Builder, longest: Value, shortest: Value) -> Value {
        let shortest = b.with_float(Op::FMax, shortest, 1.0);
        let squared = b.fdiv(longest, shortest);
        let ratio = b.fsqrt(squared);
        let ratio = b.with_float(Op::FMax, ratio, 1.0);
        let most = self.sampler.get(b, Property::Anisotropy);
        b.fmin(ratio, most)
    }

    fn lod_bounds(&self, b: &mut Builder) -> [Value; 2] {
        [Property::MinLod, Property::MaxLod].map(|bound| self.sampler.get(b, bound))
    }

    /// The level to read, as a float that is whole unless levels are blended.
    fn level_read(&self, b: &mut Builder, lod: Value) -> Value {
        if !self.image.state.mipmapped {
            return Value::ZERO;
        }
        let levels = self.image.levels(b);
        let last = b.with(Op::ISub, levels, 1);
        let last = b.itof(last);
        // Bringing the bounds within the view is done once for a draw.
        let bounds = self
            .lod_bounds(b)
            .map(|bound| clamp_between(b, bound, Value::ZERO, last));
        let level = clamp_between(b, lod, bounds[0], bounds[1]);
        match self.state.mip_filter {
            Filter::Linear => level,
            Filter::Nearest => {
                let lowered = b.with_float(Op::FSub, level, 0.5);
                b.ceil(lowered)
            }
        }
    }

    /// Filters in the one or two levels that a level of detail calls for.
    fn across_levels(&self, b: &mut Builder, coordinate: [Value; 3], lod: Value) -> Parts {
        let [low, high] = self.lod_bounds(b);
        let clamped = clamp_between(b, lod, low, high);
        let mut lanes_with = |mag_and_min: [bool; 2]| match mag_and_min {
            [false, false] => Value::ZERO,
            [true, true] => Value::ALL,
            [true, false] => b.fle(clamped, Value::ZERO),
            [false, true] => b.flt(Value::ZERO, clamped),
        };
        let filters = [self.state.mag_filter, self.state.min_filter];
        let is_linear = lanes_with(filters.map(|filter| filter == Filter::Linear));
        let is_cubic = lanes_with(self.state.cubic);
        let in_level = |b: &mut Builder, level| {
            let cubic = |b: &mut Builder| self.cubic_in_level(b, coordinate, level);
            either(b, is_cubic, cubic, |b| {
                self.in_level(b, coordinate, level, is_linear)
            })
        };
        let level = self.level_read(b, lod);
        if self.state.mip_filter == Filter::Nearest || level == Value::ZERO {
            let level = b.ftoi(level);
            return in_level(b, level);
        }
        let steps = b.with_float(Op::FMul, level, WEIGHT_STEPS);
        let (level, weight) = Weight::split(b, steps);
        let finer = in_level(b, level);
        let is_between = b.not(weight.is_zero);
        let blended = b.when(is_between, |b| {
            let next = b.with(Op::IAdd, level, 1);
            let coarser = in_level(b, next);
            self.blend(b, &finer, &coarser, weight)
        });
        choose(b, is_between, &blended, &finer)
    }

    /// The mean of lookups that are spread evenly along a line.
    fn along_line(
        &self,
        b: &mut Builder,
        centre: [Value; 3],
        line: &MajorAxis,
        lod: Value,
    ) -> Parts {
        let totals = b.repeat(&[Value::ZERO; 5][..=self.channel_count()], |b, carried| {
            let (done, sums) = (carried[0], &carried[1..]);
            let middle = b.with_float(Op::FAdd, done, 0.5);
            let share = b.fdiv(middle, line.count);
            let along = affine(b, share, 1.0, -0.5);
            let coordinate = [0, 1, 2].map(|axis| b.fma(line.extent[axis], along, centre[axis]));
            let channels = self.across_levels(b, coordinate, lod);
            let mut next = vec![b.with_float(Op::FAdd, done, 1.0)];
            next.extend(
                sums.iter()
                    .zip(channels)
                    .map(|(&sum, channel)| b.fadd(sum, channel)),
            );
            let again = b.flt(next[0], line.count);
            (next, again)
        });
        totals[1..]
            .iter()
            .map(|&sum| b.fdiv(sum, line.count))
            .collect()
    }
}

/// How the coordinates change along x and along y from each quad's first lane, so that a whole quad
/// reads one level.
fn quad_differences(b: &mut Builder, coordinate: [Value; 3]) -> [[Value; 3]; 2] {
    let differences = coordinate.map(|value| {
        let (top, left) = (b.quad_top(value), b.quad_left(value));
        let first = b.quad_left(top);
        [b.quad_right(top), b.quad_bottom(left)].map(|other| b.fsub(other, first))
    });
    [0, 1].map(|direction| differences.map(|both| both[direction]))
}
