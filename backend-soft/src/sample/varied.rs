//! Lookups as another device might make them, on a device with a variation.

use isogfx_api::{Filter, Numeric};
use isogfx_lanes::{Builder, Op, Value};
use isogfx_shader::ir::Dimension;

use super::filter::padded;
use super::{Image, Lod, Lookup, Sampler, WEIGHT_STEPS};
use crate::math::exp2;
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
        if let (true, Lod::Gradient(along_x, along_y)) = (sampler.state.anisotropic, lod) {
            for (axis, change) in (0..).zip([along_x, along_y]) {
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

/// The level of detail of a lookup, which is off by up to `estimated_error` if derivatives give it.
fn varied_lod(b: &mut Builder, lookup: &Lookup<'_>, leeway: Leeway, estimated_error: f32) -> Lod {
    let share = leeway.choose(Choice::Lod);
    let (gradient, bias) = match lookup.lod {
        Lod::Explicit(lod) => {
            let moved = b.with_float(Op::FAdd, lod, share * EXPLICIT_LOD_ERROR);
            let whole = b.floor(lod);
            let is_whole = b.feq(lod, whole);
            return Lod::Explicit(b.select(is_whole, lod, moved));
        }
        Lod::Gradient(along_x, along_y) => ([along_x, along_y], Value::ZERO),
        Lod::Implicit { bias } => (quad_gradient(b, padded(lookup.coordinate), leeway), bias),
    };
    let levels = b.with_float(Op::FAdd, bias, share * estimated_error);
    let scale = exp2(b, levels);
    let [along_x, along_y] = gradient.map(|change| change.map(|it| b.fmul(it, scale)));
    Lod::Gradient(along_x, along_y)
}

/// How a coordinate changes along either row of a quad, and along either column.
fn quad_gradient(b: &mut Builder, coordinate: [Value; 3], leeway: Leeway) -> [[Value; 3]; 2] {
    let (rows, columns) = ([Op::QuadTop, Op::QuadBottom], [Op::QuadLeft, Op::QuadRight]);
    [(0, rows, columns), (1, columns, rows)].map(|(axis, lines, ends)| {
        let line = lines[usize::from(leeway.choose(Choice::Quad(axis)) > 0.0)];
        coordinate.map(|value| {
            let line = b.op(line, &[value]);
            let [first, second] = ends.map(|end| b.op(end, &[line]));
            b.fsub(second, first)
        })
    })
}
