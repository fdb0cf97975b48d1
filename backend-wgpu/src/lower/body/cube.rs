//! The geometry of cube maps, for the emulated sampler.

use naga::{MathFunction as Math, Scalar};

use crate::lower::code::Val;

/// The face that a direction points at, and what turns a vector into its two components across
/// that face and the one toward it.
pub fn face_of<'c>(direction: Val<'c>) -> (Val<'c>, impl Fn(Val<'c>) -> (Val<'c>, Val<'c>) + Copy) {
    let code = direction.code;
    let [x, y, z] = [0, 1, 2].map(|axis| direction.at(axis).apply(Math::Abs));
    let (on_z, on_y) = (x.max(y).le(z), x.le(y));
    let choose = move |[x, y, z]: [Val<'c>; 3]| on_z.select(z, on_y.select(y, x));
    let negative = choose([0, 1, 2].map(|axis| direction.at(axis))).lt(0);
    let sign = negative.select(code.f32(-1.0), code.f32(1.0));
    let project = move |vector: Val<'c>| {
        let [x, y, z] = [0, 1, 2].map(|axis| vector.at(axis));
        (
            code.vector([choose([-z * sign, x, x * sign]), choose([-y, z * sign, -y])]),
            choose([x, y, z]) * sign,
        )
    };
    (
        choose([0, 2, 4].map(|face| code.i32(face))) + negative.convert(Scalar::I32),
        project,
    )
}

/// The texel and the layer that a texel just beyond an edge of a face stands for.
pub fn across_edge<'c>(texel: Val<'c>, layer: Val<'c>, size: Val<'c>) -> (Val<'c>, Val<'c>) {
    let (code, size, face) = (texel.code, size.convert(Scalar::F32), layer % 6);
    let centre = (texel.convert(Scalar::F32) + 0.5) / size * 2 - 1;
    let (u, v) = (centre.at(0), centre.at(1));
    let sign = (face & 1).eq(0).select(code.f32(1.0), code.f32(-1.0));
    let [x, y, z] = [
        [sign, -v, -u * sign],
        [u, sign, v * sign],
        [u * sign, -v, sign],
    ]
    .map(|way| code.vector(way));
    let direction = face.lt(2).select(x, face.lt(4).select(y, z));
    let (neighbour, project) = face_of(direction);
    let (across, distance) = project(direction);
    let texel = ((across / distance * 0.5 + 0.5) * size).apply(Math::Floor);
    (texel.convert(Scalar::I32), layer - face + neighbour)
}
