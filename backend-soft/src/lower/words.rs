//! Values as lists of 32-bit words.

use isogfx_lanes::{Builder, Value};
use isogfx_shader::ir::{Constant, Scalar, Type};
use smallvec::SmallVec;

/// The words of a value, depth first. A handle is two: its global's number and an element.
pub(super) type Words = SmallVec<[Value; 4]>;

/// How many words a scalar takes.
pub(super) fn per_scalar(scalar: Scalar) -> usize {
    scalar.size().div_ceil(4) as usize
}

/// How many words a value of this type takes.
pub(super) fn count(ty: &Type) -> usize {
    match ty {
        Type::Scalar(scalar) => per_scalar(*scalar),
        Type::Struct(ty) => ty.members.iter().map(|member| count(&member.ty)).sum(),
        Type::Image(_) | Type::Sampler { .. } => 2,
        _ => ty.part_count().unwrap_or(0) as usize * count(&ty.part(0)),
    }
}

/// The number of words before a direct part.
pub(super) fn offset_of(ty: &Type, part: u32) -> usize {
    match ty {
        Type::Struct(ty) => ty.members[..part as usize]
            .iter()
            .map(|it| count(&it.ty))
            .sum(),
        _ => part as usize * count(&ty.part(0)),
    }
}

/// Appends the bits of each word of a constant.
pub(super) fn flatten(constant: &Constant, ty: &Type, bits: &mut Vec<u32>) {
    let Type::Scalar(scalar) = *ty else {
        for part in 0..ty.part_count().unwrap_or(0) {
            flatten(constant.part(part), &ty.part(part), bits);
        }
        return;
    };
    let low = constant.bits() as u32;
    bits.push(match scalar {
        Scalar::Bool => low.wrapping_neg(),
        Scalar::I8 => low as i8 as u32,
        Scalar::I16 => low as i16 as u32,
        Scalar::F16 => half::f16::from_bits(low as u16).to_f32().to_bits(),
        _ => low,
    });
    if per_scalar(scalar) == 2 {
        bits.push((constant.bits() >> 32) as u32);
    }
}

/// Replaces `words` by `chosen` in the lanes where the condition is set.
pub(super) fn merge(b: &mut Builder, condition: Value, chosen: &[Value], words: &mut [Value]) {
    for (word, &chosen) in words.iter_mut().zip(chosen) {
        if *word != chosen {
            *word = b.select(condition, chosen, *word);
        }
    }
}
