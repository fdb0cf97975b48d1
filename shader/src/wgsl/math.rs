//! WGSL's numeric built-in functions, as the formulas that GLSL's use.

use naga::MathFunction as M;

use super::function::{Body, Expr};
use crate::{
    expand::{
        Formula::{Binary, Four, InF32, One, Three, Two, Unary},
        PairFormula, common, float, geometric, integer, packing, transcendental,
    },
    ir::{
        Binary as B,
        Scalar::{I32, U32},
        Unary as U, ValueId,
    },
};

impl Body<'_, '_> {
    pub(super) fn math(&mut self, call: Expr, function: M, arguments: &[ValueId]) -> ValueId {
        let formula = match function {
            M::Modf => return self.pair(call, float::modf, arguments),
            M::Frexp => return self.pair(call, float::frexp, arguments),
            M::Abs => One(common::abs),
            M::Min => Binary(B::Min),
            M::Max => Binary(B::Max),
            M::Clamp => Three(common::clamp),
            M::Saturate => One(|x| x.clamp(0, 1)),
            M::Sign => One(common::sign),
            M::Fma => Three(common::fma),
            M::Mix => Three(common::mix),
            M::Step => Two(common::step),
            M::SmoothStep => Three(common::smoothstep),
            M::Round => Unary(U::RoundEven),
            M::Ceil => Unary(U::Ceil),
            M::Floor => Unary(U::Floor),
            M::Fract => Unary(U::Fract),
            M::Trunc => Unary(U::Trunc),
            M::Sqrt => Unary(U::Sqrt),
            M::InverseSqrt => Unary(U::InverseSqrt),
            M::Sin => Unary(U::Sin),
            M::Cos => Unary(U::Cos),
            M::Exp2 => Unary(U::Exp2),
            M::Log2 => Unary(U::Log2),
            M::Pow => Binary(B::Pow),
            M::Tan => InF32(transcendental::tan),
            M::Asin => InF32(transcendental::asin),
            M::Acos => InF32(transcendental::acos),
            M::Atan => InF32(transcendental::atan),
            M::Sinh => InF32(transcendental::sinh),
            M::Cosh => InF32(transcendental::cosh),
            M::Tanh => InF32(transcendental::tanh),
            M::Asinh => InF32(transcendental::asinh),
            M::Acosh => InF32(transcendental::acosh),
            M::Atanh => InF32(transcendental::atanh),
            M::Exp => InF32(transcendental::exp),
            M::Log => InF32(transcendental::log),
            M::Radians => One(transcendental::radians),
            M::Degrees => One(transcendental::degrees),
            M::Atan2 => Two(transcendental::atan2),
            M::Ldexp => Two(float::ldexp),
            M::QuantizeToF16 => One(float::quantize_to_f16),
            M::Length => One(geometric::length),
            M::Normalize => One(geometric::normalize),
            M::Inverse => One(geometric::inverse),
            M::Transpose => One(geometric::transpose),
            M::Determinant => One(geometric::determinant),
            M::Dot => Two(geometric::dot),
            M::Cross => Two(geometric::cross),
            M::Distance => Two(geometric::distance),
            M::Reflect => Two(geometric::reflect),
            M::Refract => Three(geometric::refract),
            M::Outer => Two(geometric::outer_product),
            M::FaceForward => Three(geometric::face_forward),
            M::CountTrailingZeros => One(integer::trailing_zeros),
            M::CountLeadingZeros => One(integer::leading_zeros),
            M::CountOneBits => One(integer::count_ones),
            M::ReverseBits => One(integer::reverse_bits),
            M::FirstTrailingBit => One(integer::lowest_bit),
            M::FirstLeadingBit => One(integer::highest_bit),
            M::ExtractBits => Three(integer::extract_bits),
            M::InsertBits => Four(integer::insert_bits),
            M::Pack4x8snorm | M::Pack2x16snorm => One(packing::pack_snorm),
            M::Pack4x8unorm | M::Pack2x16unorm => One(packing::pack_unorm),
            M::Pack2x16float => One(packing::pack_half),
            M::Pack4xI8 | M::Pack4xU8 => One(packing::pack),
            M::Pack4xI8Clamp => One(|x| packing::pack(x.clamp(-128, 127))),
            M::Pack4xU8Clamp => One(|x| packing::pack(x.min(255))),
            M::Unpack2x16float => One(packing::unpack_half),
            M::Unpack4x8snorm => One(|x| packing::unpack_snorm(x, 4)),
            M::Unpack4x8unorm => One(|x| packing::unpack_unorm(x, 4)),
            M::Unpack2x16snorm => One(|x| packing::unpack_snorm(x, 2)),
            M::Unpack2x16unorm => One(|x| packing::unpack_unorm(x, 2)),
            M::Unpack4xI8 => One(|x| packing::unpack(x, 4, I32)),
            M::Unpack4xU8 => One(|x| packing::unpack(x, 4, U32)),
            M::Dot4I8Packed => {
                Two(|a, b| packing::unpack(a, 4, I32).dot(packing::unpack(b, 4, I32)))
            }
            M::Dot4U8Packed => {
                Two(|a, b| packing::unpack(a, 4, U32).dot(packing::unpack(b, 4, U32)))
            }
        };
        formula.apply(&mut self.builder, arguments)
    }

    /// A function whose two results come as a structure.
    fn pair(&mut self, call: Expr, formula: PairFormula, arguments: &[ValueId]) -> ValueId {
        let members = self
            .builder
            .expand(arguments, |terms| formula(terms).map(|term| term.id));
        self.builder.compose(self.struct_type(call), &members)
    }
}
