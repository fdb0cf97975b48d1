//! From a direction to a face of a cube, and from beyond a face's edge to its neighbour.

use isogfx_lanes::{Builder, Op, SIGN, Value};

use crate::math::{affine, clamp_between};

/// The face that a direction points at.
#[derive(Clone, Copy)]
pub struct Face {
    /// Where it is one of the z faces.
    on_z: Value,
    /// Where it is one of the y faces.
    on_y: Value,
    /// Where it is on the negative side.
    negative: Value,
}

impl Face {
    /// In a tie, z wins over y, and y over x.
    pub fn of(b: &mut Builder, direction: [Value; 3]) -> Self {
        let [x, y, z] = direction.map(|component| b.fabs(component));
        let widest = b.fmax(x, y);
        let on_z = b.fle(widest, z);
        let y_over_x = b.fle(x, y);
        let mut face = Self {
            on_z,
            on_y: b.and_not(y_over_x, on_z),
            negative: Value::ZERO,
        };
        let major = face.choose(b, direction);
        face.negative = b.flt(major, Value::ZERO);
        face
    }

    /// The face's layer in the cube.
    pub fn layer(self, b: &mut Builder) -> Value {
        let positive_layers = [0, 2, 4].map(|layer| b.uint(layer));
        let layer = self.choose(b, positive_layers);
        b.isub(layer, self.negative)
    }

    /// Where a direction meets the face, from 0 to 1 along each side.
    pub fn coordinate(self, b: &mut Builder, direction: [Value; 3]) -> [Value; 2] {
        let [s, t, outward] = self.project(b, direction);
        let (scale, half) = (half_over(b, outward), b.float(0.5));
        [s, t].map(|along| b.fma(along, scale, half))
    }

    /// How the [`coordinate`](Self::coordinate) changes when the direction does.
    pub fn derivative(
        self,
        b: &mut Builder,
        direction: [Value; 3],
        change: [Value; 3],
    ) -> [Value; 2] {
        let [s, t, outward] = self.project(b, direction);
        let [ds, dt, d_outward] = self.project(b, change);
        let scale = half_over(b, outward);
        let half_growth = b.fmul(d_outward, scale);
        let growth = b.fadd(half_growth, half_growth);
        [(s, ds), (t, dt)].map(|(along, change)| {
            let relative = b.fnma(along, growth, change);
            b.fmul(relative, scale)
        })
    }

    /// The face and the position of a texel that may lie one beyond this face's edges.
    pub fn cross_edge(self, b: &mut Builder, texel: [Value; 2], size: Value) -> (Self, [Value; 2]) {
        // In half texels from the cube's centre, a texel beyond an edge is further out than the
        // face itself, so the direction to it points at the neighbour.
        let side = b.itof(size);
        let last = b.with_float(Op::FSub, side, 1.0);
        let [s, t] = texel.map(|index| {
            let index = b.itof(index);
            let doubled = b.fadd(index, index);
            b.fsub(doubled, last)
        });
        let direction = self.unproject(b, [s, t, side]);
        let face = Self::of(b, direction);
        let [s, t, _] = face.project(b, direction);
        let position = [s, t].map(|along| {
            let doubled = b.fadd(along, last);
            let index = affine(b, doubled, 0.5, 0.0);
            let clamped = clamp_between(b, index, Value::ZERO, last);
            b.ftoi(clamped)
        });
        (face, position)
    }

    /// A vector along the face's two sides, and outward.
    fn project(self, b: &mut Builder, [x, y, z]: [Value; 3]) -> [Value; 3] {
        let [signed_x, signed_y, signed_z] = [x, y, z].map(|component| self.signed(b, component));
        let (back, down) = (b.fneg(signed_z), b.fneg(y));
        [
            [back, x, signed_x],
            [down, signed_z, down],
            [signed_x, signed_y, signed_z],
        ]
        .map(|choices| self.choose(b, choices))
    }

    /// The inverse of [`project`](Self::project).
    fn unproject(self, b: &mut Builder, [s, t, outward]: [Value; 3]) -> [Value; 3] {
        let [signed_s, signed_t, major] =
            [s, t, outward].map(|component| self.signed(b, component));
        let (back, down) = (b.fneg(signed_s), b.fneg(t));
        [
            [major, s, signed_s],
            [down, major, down],
            [back, signed_t, major],
        ]
        .map(|choices| self.choose(b, choices))
    }

    /// One of three values, by the face's axis.
    fn choose(self, b: &mut Builder, [for_x, for_y, for_z]: [Value; 3]) -> Value {
        let not_y = b.select(self.on_z, for_z, for_x);
        b.select(self.on_y, for_y, not_y)
    }

    /// A float, negated on a negative face.
    fn signed(self, b: &mut Builder, value: Value) -> Value {
        let sign = b.with(Op::And, self.negative, SIGN);
        b.xor(value, sign)
    }
}

fn half_over(b: &mut Builder, value: Value) -> Value {
    let half = b.float(0.5);
    b.fdiv(half, value)
}
