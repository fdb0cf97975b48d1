//! The naga types of values, and constants.
//!
//! An 8- or 16-bit integer is held in 32 bits, extended by its sign, so it needs no device feature.

use std::num::NonZeroU32;

use isogfx_shader::ir::{Constant, Scalar, Type};
use naga::proc::Alignment;
use naga::{ArraySize, Handle, Literal, StructMember, TypeInner, VectorSize};

use super::code::{Code, Val, intern, numeric, vector_size};

/// The naga scalar that holds `scalar`.
pub fn held_as(scalar: Scalar) -> naga::Scalar {
    match scalar {
        Scalar::Bool => naga::Scalar::BOOL,
        Scalar::I8 | Scalar::I16 | Scalar::I32 => naga::Scalar::I32,
        Scalar::U8 | Scalar::U16 | Scalar::U32 => naga::Scalar::U32,
        Scalar::I64 => naga::Scalar::I64,
        Scalar::U64 => naga::Scalar::U64,
        Scalar::F16 => naga::Scalar::F16,
        Scalar::F32 => naga::Scalar::F32,
        Scalar::F64 => naga::Scalar::F64,
    }
}

/// Whether `scalar` is an integer that is held in more bits than it has.
pub fn is_small(scalar: Scalar) -> bool {
    scalar.is_integer() && scalar.size() < 4
}

/// A naga type, with the size and alignment that naga gives it.
#[derive(Clone, Copy)]
pub struct SizedType {
    pub handle: Handle<naga::Type>,
    pub size: u32,
    pub align: u32,
}

impl SizedType {
    pub fn numeric(module: &mut naga::Module, scalar: naga::Scalar, width: u8) -> Self {
        // naga gives a `bool` one byte, and NVIDIA's driver then keeps to strides that its own overflow.
        let bytes = if scalar == naga::Scalar::BOOL {
            4
        } else {
            u32::from(scalar.width)
        };
        Self {
            handle: intern(module, numeric(scalar, width)),
            size: bytes * u32::from(width),
            align: bytes * u32::from(width).next_power_of_two(),
        }
    }

    /// The distance between elements of an array of this type.
    pub fn stride(self) -> u32 {
        self.size
            .checked_next_multiple_of(self.align)
            .unwrap_or(self.size)
    }

    /// An array of this type. One without a length counts as one element.
    pub fn array(self, module: &mut naga::Module, length: Option<u32>) -> Self {
        let size = length
            .and_then(NonZeroU32::new)
            .map_or(ArraySize::Dynamic, ArraySize::Constant);
        let stride = self.stride();
        Self {
            handle: intern(
                module,
                TypeInner::Array {
                    base: self.handle,
                    size,
                    stride,
                },
            ),
            size: stride.saturating_mul(length.unwrap_or(1)),
            align: self.align,
        }
    }

    /// A structure of members at these offsets, of `min_size` bytes or more.
    pub fn structure(module: &mut naga::Module, members: &[(u32, Self)], min_size: u32) -> Self {
        let align = members
            .iter()
            .map(|(_, member)| member.align)
            .max()
            .unwrap_or(1);
        let end = members
            .last()
            .map_or(0, |(offset, member)| offset.saturating_add(member.size));
        let span = end
            .max(min_size)
            .checked_next_multiple_of(align)
            .unwrap_or(end);
        let members = members
            .iter()
            .map(|&(offset, member)| StructMember {
                name: None,
                ty: member.handle,
                binding: None,
                offset,
            })
            .collect();
        Self {
            handle: intern(module, TypeInner::Struct { members, span }),
            size: span,
            align,
        }
    }

    /// The offsets of members that follow each other.
    pub fn pack(members: impl IntoIterator<Item = Self>) -> Vec<(u32, Self)> {
        let mut end = 0_u32;
        let place = |member: Self| {
            let offset = end.checked_next_multiple_of(member.align).unwrap_or(end);
            end = offset.saturating_add(member.size);
            (offset, member)
        };
        members.into_iter().map(place).collect()
    }
}

/// The type of a value or of a variable outside buffers. A handle is its index in its array.
pub fn value_type(module: &mut naga::Module, ty: &Type) -> SizedType {
    match *ty {
        Type::Scalar(scalar) => SizedType::numeric(module, held_as(scalar), 1),
        Type::Vector(scalar, width) => SizedType::numeric(module, held_as(scalar), width),
        Type::Matrix {
            scalar,
            columns: count,
            rows,
        } => {
            let scalar = held_as(scalar);
            let [columns, rows] = [count, rows].map(|n| vector_size(n).unwrap_or(VectorSize::Bi));
            let align = Alignment::from(rows) * u32::from(scalar.width);
            let handle = intern(
                module,
                TypeInner::Matrix {
                    columns,
                    rows,
                    scalar,
                },
            );
            SizedType {
                handle,
                size: align * u32::from(count),
                align,
            }
        }
        Type::Array(ref element, length) => value_type(module, element).array(module, length),
        Type::Struct(ref ty) => tuple_type(module, ty.members.iter().map(|member| &member.ty)),
        Type::Image(_) | Type::Sampler { .. } => SizedType::numeric(module, naga::Scalar::U32, 1),
    }
}

/// A structure of values.
pub fn tuple_type<'t>(
    module: &mut naga::Module,
    types: impl Iterator<Item = &'t Type>,
) -> SizedType {
    let members = SizedType::pack(types.map(|ty| value_type(module, ty)));
    SizedType::structure(module, &members, 0)
}

impl Code {
    pub fn value_type(&self, ty: &Type) -> Handle<naga::Type> {
        value_type(&mut self.module(), ty).handle
    }

    /// A composite of type `ty`, from its direct parts.
    pub fn build<'c>(&'c self, ty: &Type, part: impl FnMut(u32) -> Val<'c>) -> Val<'c> {
        let parts: Vec<_> = (0..ty.part_count().unwrap_or(0)).map(part).collect();
        self.compose(self.value_type(ty), &parts)
    }

    pub fn constant(&self, constant: &Constant, ty: &Type) -> Val<'_> {
        match (constant, ty) {
            (Constant::Composite(parts), _) => self.build(ty, |index| {
                self.constant(&parts[index as usize], &ty.part(index))
            }),
            (&Constant::Scalar(bits), &Type::Scalar(scalar)) => self.scalar_constant(bits, scalar),
            (_, &Type::Scalar(scalar)) => self.scalar_constant(0, scalar),
            _ => self.zero(self.value_type(ty)),
        }
    }

    /// naga has no literals for infinities and NaNs, so those are made from their bits.
    fn scalar_constant(&self, bits: u64, scalar: Scalar) -> Val<'_> {
        let half = half::f16::from_bits(bits as u16);
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        self.literal(match scalar {
            Scalar::Bool => Literal::Bool(bits != 0),
            Scalar::I8 => Literal::I32((bits as i8).into()),
            Scalar::I16 => Literal::I32((bits as i16).into()),
            Scalar::I32 => Literal::I32(bits as i32),
            Scalar::U8 | Scalar::U16 | Scalar::U32 => Literal::U32(bits as u32),
            Scalar::I64 => Literal::I64(bits as i64),
            Scalar::U64 => Literal::U64(bits),
            Scalar::F16 if half.is_finite() => Literal::F16(half),
            Scalar::F32 if single.is_finite() => Literal::F32(single),
            Scalar::F64 if double.is_finite() => Literal::F64(double),
            Scalar::F16 | Scalar::F32 | Scalar::F64 => {
                return from_words(
                    &[self.u32(bits as u32), self.u32((bits >> 32) as u32)],
                    scalar,
                );
            }
        })
    }
}

/// How many 32-bit words hold one `scalar`.
pub fn word_count(scalar: Scalar) -> u32 {
    scalar.size().div_ceil(4)
}

/// Cuts a 32-bit result down to the bits that `scalar` has.
pub fn wrap(value: Val<'_>, scalar: Scalar) -> Val<'_> {
    if !is_small(scalar) {
        return value;
    }
    let spare = 32 - 8 * scalar.size();
    value << spare >> spare
}

/// The bits of a scalar as one or two `u32`, the low one first. Bits that it lacks are zero.
pub fn to_words(value: Val<'_>, scalar: Scalar) -> Vec<Val<'_>> {
    let word = naga::Scalar::U32;
    match scalar {
        Scalar::Bool => vec![value.convert(word)],
        Scalar::F16 => vec![value.code.vector([value, value.like(0)]).reshape(word, 1)],
        Scalar::I8 | Scalar::I16 => vec![value.cast(word) & ((1 << (8 * scalar.size())) - 1_u32)],
        _ => value.reshape(word, word_count(scalar) as u8).components(),
    }
}

/// The scalar in the lowest bits of `words`.
pub fn from_words<'c>(words: &[Val<'c>], scalar: Scalar) -> Val<'c> {
    let low = words[0];
    match scalar {
        Scalar::Bool => low.convert(naga::Scalar::BOOL),
        Scalar::F16 => low.reshape(naga::Scalar::F16, 2).at(0),
        _ if scalar.size() == 8 => low.code.vector([low, words[1]]).reshape(held_as(scalar), 1),
        _ => wrap(low.cast(held_as(scalar)), scalar),
    }
}
