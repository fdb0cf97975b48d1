//! Lookups as another device might make them, on a device with a variation.

use isogfx_api::{Filter, Numeric};
use isogfx_lanes::{Builder, Op, Value};
use isogfx_shader::ir::Dimension;

use super::{Image, Lod, Lookup, Sampler, WEIGHT_STEPS};
use crate::math::{affine, clamp, exp2, log2};
use crate::texel::padded;
use crate::vary::{Choice, Leeway};

/// How far a level of detail from derivatives may be off. Vulkan lets it be estimated far more roughly.
const ESTIMATED_LOD_ERROR: f32 = 0.25;
/// How far one that a shader gives may be off, unless it is whole.
const EXPLICIT_LOD_ERROR: f32 = 1.0 / 64.0;
/// How many pixels the lookups of an anisotropic filter may be off.
const FOOTPRINT_ERROR: f32 = 0.3;

impl Image {
    /// [`sample`](Self::sample), with the errors of a variation.
    pub fn sample_varied(
        &self,
        b: &mut Builder,
        sampler: &Sampler,
        lookup: &Lookup<'_>,
        leeway: Leeway,
    ) -> [Value; 4] {
        let (mut sampler, mut coordinate) = (*sampler, self.shifted(b, lookup.coordinate, leeway));
        let lod_error = ESTIMATED_LOD_ERROR * if sampler.state.anisotropic { 2.0 } else { 1.0 };
        let lod = varied_lod(b, lookup, leeway, lod_error);
        // Vulkan leaves anisotropic filtering to the device, which may do none.
        if sampler.state.anisotropic {
            let gradient = match lookup.lod {
                Lod::Explicit(_) => [[Value::ZERO; 3]; 2],
                Lod::Gradient(along_x, along_y) => [along_x, along_y],
                Lod::Implicit { .. } => quad_gradient(b, lookup, [0, 0]),
            };
            for (axis, change) in (0..).zip(gradient) {
                let pixels = b.float(FOOTPRINT_ERROR * leeway.choose(Choice::Footprint(axis)));
                for (value, change) in coordinate.iter_mut().zip(change) {
                    *value = b.fma(change, pixels, *value);
                }
            }
            sampler.state.anisotropic = leeway.choose(Choice::Anisotropy) < 0.5;
        }
        let lookup = Lookup {
            coordinate: &coordinate,
            lod,
            ..*lookup
        };
        let texel = self.sample(b, &sampler, &lookup);

        // Software drivers blend texels of 8 bits in 8 bits.
        let (state, info) = (sampler.state, self.state.codec.format().info());
        let blends =
            [state.mag_filter, state.min_filter, state.mip_filter].contains(&Filter::Linear);
        let is_narrow = info.numeric == Numeric::Unorm && info.channels[0].bits <= 8;
        if !blends || !is_narrow || lookup.gather.is_some() {
            return texel;
        }
        texel.map(|channel| {
            let error = leeway.error(b, channel, 1.0 / 255.0);
            let (moved, whole) = (b.fadd(channel, error), b.floor(channel));
            let is_black_or_white = b.feq(channel, whole);
            b.select(is_black_or_white, channel, moved)
        })
    }

    /// A coordinate that is off by up to one step of a texel's weight.
    fn shifted(&self, b: &mut Builder, coordinate: &[Value], leeway: Leeway) -> Vec<Value> {
        let size = self.size(b, Value::ZERO);
        let is_cube = self.ty.dimension == Dimension::Cube;
        let shift = |(axis, &value): (u32, &Value)| {
            let side = b.itof(size[if is_cube { 0 } else { axis as usize }]);
            let texels = b.float(leeway.choose(Choice::Coordinate(axis)) / WEIGHT_STEPS);
            let shift = b.fdiv(texels, side);
            match is_cube {
                true => b.fma(value, shift, value),
                false => b.fadd(value, shift),
            }
        };
        (0..).zip(coordinate).map(shift).collect()
    }
}

/// The derivatives of a coordinate along x and along y.
type Gradient = [[Value; 3]; 2];

/// The level of detail of a lookup, which is off by up to `estimated_error` if derivatives give it.
/// It stays of its kind, so that a fault in the usual way to it is in the variations too.
fn varied_lod(b: &mut Builder, lookup: &Lookup<'_>, leeway: Leeway, estimated_error: f32) -> Lod {
    let share = leeway.choose(Choice::Lod);
    let error = |b: &mut Builder, usual: Gradient, varied: Gradient| {
        let usual = squared_length(b, usual, false);
        let varied = squared_length(b, varied, leeway.choose(Choice::Ellipse) > 0.0);
        let ratio = b.fdiv(varied, usual);
        let ratio = clamp(b, ratio, 1e-12, 1e12);
        let logarithm = log2(b, ratio);
        affine(b, logarithm, 0.5, share * estimated_error)
    };
    match lookup.lod {
        Lod::Explicit(lod) => {
            let moved = b.with_float(Op::FAdd, lod, share * EXPLICIT_LOD_ERROR);
            let whole = b.floor(lod);
            let is_whole = b.feq(lod, whole);
            Lod::Explicit(b.select(is_whole, lod, moved))
        }
        Lod::Gradient(along_x, along_y) => {
            let levels = error(b, [along_x, along_y], [along_x, along_y]);
            let scale = exp2(b, levels);
            let [along_x, along_y] = [along_x, along_y].map(|it| it.map(|it| b.fmul(it, scale)));
            Lod::Gradient(along_x, along_y)
        }
        Lod::Implicit { bias } => {
            let lines = [0, 1].map(|axis| usize::from(leeway.choose(Choice::Quad(axis)) > 0.0));
            let [usual, varied] = [[0, 0], lines].map(|lines| quad_gradient(b, lookup, lines));
            let levels = error(b, usual, varied);
            Lod::Implicit {
                bias: b.fadd(bias, levels),
            }
        }
    }
}

/// The squared length of a pixel's footprint: of its longer derivative, or else of the major axis of
/// its ellipse. That is longer where the footprint is sheared, and NVIDIA's GPUs go by it.
fn squared_length(b: &mut Builder, [along_x, along_y]: Gradient, of_ellipse: bool) -> Value {
    let pairs = [(along_x, along_x), (along_x, along_y), (along_y, along_y)];
    let [xx, xy, yy] = pairs.map(|(left, right)| {
        (0..3).fold(Value::ZERO, |sum, axis| b.fma(left[axis], right[axis], sum))
    });
    if !of_ellipse {
        return b.fmax(xx, yy);
    }
    // The larger eigenvalue of the matrix of those products.
    let [mean, gap] = [b.fadd(xx, yy), b.fsub(xx, yy)].map(|it| b.with_float(Op::FMul, it, 0.5));
    let squared_gap = b.fmul(gap, gap);
    let radicand = b.fma(xy, xy, squared_gap);
    let radius = b.fsqrt(radicand);
    b.fadd(mean, radius)
}

/// How a lookup's coordinate changes along a row of the quad, and along a column.
fn quad_gradient(b: &mut Builder, lookup: &Lookup<'_>, [row, column]: [usize; 2]) -> Gradient {
    let (rows, columns) = ([Op::QuadTop, Op::QuadBottom], [Op::QuadLeft, Op::QuadRight]);
    [(rows[row], columns), (columns[column], rows)].map(|(line, ends)| {
        padded(lookup.coordinate).map(|value| {
            let line = b.op(line, &[value]);
            let [first, second] = ends.map(|end| b.op(end, &[line]));
            b.fsub(second, first)
        })
    })
}
