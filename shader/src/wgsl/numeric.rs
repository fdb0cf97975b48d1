//! The built-in functions that only compute: their overloads, and the formulas that GLSL's use too.

use super::types::{Leaf, Pair};
use crate::expand::Formula::{self, Binary, Four, InF32, One, Three, Two, Unary};
use crate::expand::{common, float, geometric, integer, packing, transcendental};
use crate::ir::Scalar::{F64, I32, U32};
use crate::ir::{Binary as B, Unary as U};

/// All the overloads of one function, in terms of a type `T`.
#[derive(Clone, Copy)]
pub struct Numeric {
    pub class: Class,
    pub shape: Shape,
    /// The first is always `T`.
    pub parameters: &'static [Parameter],
    pub result: Outcome,
    pub folding: Folding,
    pub rule: Rule,
}

/// What the components of `T` can be.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Any,
    Number,
    Signed,
    Float,
    /// A float other than `f64`, for which the formula is not precise enough.
    NarrowFloat,
    /// A concrete one.
    Integer,
    Only(Leaf),
}

/// What `T` can be, apart from its components.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    ScalarOrVector,
    Vector,
    Width(u8),
    Matrix,
    Square,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    T,
    /// One component of `T`.
    Component,
    TOrComponent,
    /// A `u32`.
    Count,
    /// An `i32` for each component of `T`.
    Exponents,
    /// One `bool`, or one for each component of `T`.
    Condition,
}

/// A function's result, and how it is computed.
#[derive(Clone, Copy)]
pub enum Outcome {
    T(Formula),
    Component(Formula),
    Fixed(Leaf, u8, Formula),
    Transposed,
    Pair(Pair),
}

/// How a constant expression is computed.
#[derive(Clone, Copy)]
pub enum Folding {
    /// As at run time.
    Same,
    /// In `f64`, since the run-time formula is only good enough for `f32`.
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    Formula(Formula),
}

/// What makes a constant expression an error, apart from a result that is not finite.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    None,
    /// Not even that, where the expression need not be constant: shaders make infinities this way.
    MayOverflow,
    OrderedBounds,
    /// The first two arguments must differ in every component.
    DistinctEdges,
    Power,
    /// The last two arguments are a field of bits, which must lie inside `T`.
    BitField,
    /// An abstract dot product must not overflow.
    Dot,
}

impl Class {
    /// The components of `T` in the best overload for arguments that have `leaf` in common.
    pub fn choose(self, leaf: Leaf) -> Option<Leaf> {
        let scalar = leaf.scalar();
        match self {
            Self::Any => Some(leaf),
            Self::Number => (leaf != Leaf::BOOL).then_some(leaf),
            Self::Signed => (scalar.is_float() || scalar.is_signed()).then_some(leaf),
            Self::NarrowFloat if leaf == Leaf::Concrete(F64) => None,
            Self::Float | Self::NarrowFloat => leaf.common(Leaf::AbstractFloat),
            Self::Integer => scalar.is_integer().then_some(leaf.concrete()),
            Self::Only(only) => leaf.converts_to(only).then_some(only),
        }
    }
}

impl Numeric {
    fn new(class: Class, arity: usize, result: Outcome) -> Self {
        Self {
            class,
            shape: Shape::ScalarOrVector,
            parameters: &[Parameter::T; 3][..arity],
            result,
            folding: Folding::Same,
            rule: Rule::None,
        }
    }

    fn on(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    fn taking(self, parameters: &'static [Parameter]) -> Self {
        Self { parameters, ..self }
    }

    fn folding(self, folding: Folding) -> Self {
        Self { folding, ..self }
    }

    fn rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    /// What `T` can be, in words.
    pub fn describe(&self) -> String {
        let shape = match self.shape {
            Shape::ScalarOrVector => "scalars or vectors".into(),
            Shape::Vector => "vectors".into(),
            Shape::Width(1) => "scalars".into(),
            Shape::Width(width) => format!("vectors of {width} components"),
            Shape::Matrix => "matrices".into(),
            Shape::Square => "square matrices".into(),
        };
        match self.class {
            Class::Any => format!("{shape} of one type"),
            Class::Number => format!("{shape} of one numeric type"),
            Class::Signed => format!("{shape} of one signed type"),
            Class::Float => format!("{shape} of one floating-point type"),
            Class::NarrowFloat => format!("{shape} of `f32` or `f16`"),
            Class::Integer => format!("{shape} of one integer type"),
            Class::Only(leaf) => format!("{shape} of `{leaf}`"),
        }
    }
}

/// The function with this name.
#[rustfmt::skip]
pub fn find(name: &str) -> Option<Numeric> {
    use Parameter::{Component, Condition, Count, Exponents, T, TOrComponent};
    let of = |class, arity, formula| Numeric::new(class, arity, Outcome::T(formula));
    let float = |arity, formula| of(Class::Float, arity, formula);
    let bits = |formula| of(Class::Integer, 1, formula);
    let vectors = |arity, formula| float(arity, formula).on(Shape::Vector);
    let measure = |class, arity, formula| Numeric::new(class, arity, Outcome::Component(formula));
    let curve = |formula, exact: fn(f64) -> f64| of(Class::NarrowFloat, 1, formula).folding(Folding::Unary(exact));
    let fixed = |arity, (from, width), (to, count), formula| {
        let result = Outcome::Fixed(to, count, formula);
        Numeric::new(Class::Only(from), arity, result).on(Shape::Width(width))
    };
    let word = (Leaf::U32, 1);
    let pack = |from, width, formula| fixed(1, (from, width), word, formula);
    let unpack = |to, count, formula| fixed(1, word, (to, count), formula);
    Some(match name {
        "all" => measure(Class::Only(Leaf::BOOL), 1, One(common::all)),
        "any" => measure(Class::Only(Leaf::BOOL), 1, One(common::any)),
        "select" => of(Class::Any, 3, Three(common::select)).taking(&[T, T, Condition]),

        "abs" => of(Class::Number, 1, One(common::abs)),
        "sign" => of(Class::Signed, 1, One(common::sign)),
        "min" => of(Class::Number, 2, Binary(B::Min)),
        "max" => of(Class::Number, 2, Binary(B::Max)),
        "clamp" => of(Class::Number, 3, Three(common::clamp)).rule(Rule::OrderedBounds),
        "saturate" => float(1, One(|x| x.clamp(0, 1))),
        "fma" => float(3, Three(common::fma)),
        "mix" => float(3, Three(common::mix)).taking(&[T, T, TOrComponent]),
        "step" => float(2, Two(common::step)),
        "smoothstep" => float(3, Three(common::smoothstep)).rule(Rule::DistinctEdges),
        "round" => float(1, Unary(U::RoundEven)),
        "ceil" => float(1, Unary(U::Ceil)),
        "floor" => float(1, Unary(U::Floor)),
        "fract" => float(1, Unary(U::Fract)),
        "trunc" => float(1, Unary(U::Trunc)),
        "modf" => Numeric::new(Class::Float, 1, Outcome::Pair(Pair::Modf)),
        "frexp" => Numeric::new(Class::Float, 1, Outcome::Pair(Pair::Frexp)),
        "ldexp" => float(2, Two(float::ldexp)).taking(&[T, Exponents]).rule(Rule::MayOverflow),
        "quantizeToF16" => of(Class::Only(Leaf::F32), 1, One(float::quantize_to_f16)).rule(Rule::MayOverflow),

        "sqrt" => float(1, Unary(U::Sqrt)),
        "inverseSqrt" => float(1, Unary(U::InverseSqrt)).folding(Folding::Formula(One(|x| x.like(1) / x.sqrt()))),
        "radians" => float(1, One(transcendental::radians)),
        "degrees" => float(1, One(transcendental::degrees)),
        "pow" => of(Class::NarrowFloat, 2, Binary(B::Pow)).folding(Folding::Binary(libm::pow)).rule(Rule::Power),
        "atan2" => of(Class::NarrowFloat, 2, Two(transcendental::atan2)).folding(Folding::Binary(libm::atan2)),
        "exp2" => curve(Unary(U::Exp2), libm::exp2),
        "log2" => curve(Unary(U::Log2), libm::log2),
        "sin" => curve(Unary(U::Sin), libm::sin),
        "cos" => curve(Unary(U::Cos), libm::cos),
        "exp" => curve(InF32(transcendental::exp), libm::exp),
        "log" => curve(InF32(transcendental::log), libm::log),
        "tan" => curve(InF32(transcendental::tan), libm::tan),
        "asin" => curve(InF32(transcendental::asin), libm::asin),
        "acos" => curve(InF32(transcendental::acos), libm::acos),
        "atan" => curve(InF32(transcendental::atan), libm::atan),
        "sinh" => curve(InF32(transcendental::sinh), libm::sinh),
        "cosh" => curve(InF32(transcendental::cosh), libm::cosh),
        "tanh" => curve(InF32(transcendental::tanh), libm::tanh),
        "asinh" => curve(InF32(transcendental::asinh), libm::asinh),
        "acosh" => curve(InF32(transcendental::acosh), libm::acosh),
        "atanh" => curve(InF32(transcendental::atanh), libm::atanh),

        "length" => measure(Class::Float, 1, One(geometric::length)),
        "distance" => measure(Class::Float, 2, Two(geometric::distance)),
        "dot" => measure(Class::Number, 2, Two(geometric::dot)).on(Shape::Vector).rule(Rule::Dot),
        "cross" => float(2, Two(geometric::cross)).on(Shape::Width(3)),
        "normalize" => vectors(1, One(geometric::normalize)).folding(Folding::Formula(One(|x| x / geometric::length(x)))),
        "faceForward" => vectors(3, Three(geometric::face_forward)),
        "reflect" => vectors(2, Two(geometric::reflect)),
        "refract" => vectors(3, Three(geometric::refract)).taking(&[T, T, Component]),
        "determinant" => measure(Class::Float, 1, One(geometric::determinant)).on(Shape::Square),
        "transpose" => Numeric::new(Class::Float, 1, Outcome::Transposed).on(Shape::Matrix),

        "countLeadingZeros" => bits(One(integer::leading_zeros)),
        "countTrailingZeros" => bits(One(integer::trailing_zeros)),
        "countOneBits" => bits(One(integer::count_ones)),
        "reverseBits" => bits(One(integer::reverse_bits)),
        "firstLeadingBit" => bits(One(integer::highest_bit)),
        "firstTrailingBit" => bits(One(integer::lowest_bit)),
        "extractBits" => bits(Three(integer::extract_bits)).taking(&[T, Count, Count]).rule(Rule::BitField),
        "insertBits" => bits(Four(integer::insert_bits)).taking(&[T, T, Count, Count]).rule(Rule::BitField),

        "pack4x8snorm" => pack(Leaf::F32, 4, One(packing::pack_snorm_ties_up)),
        "pack4x8unorm" => pack(Leaf::F32, 4, One(packing::pack_unorm_ties_up)),
        "pack2x16snorm" => pack(Leaf::F32, 2, One(packing::pack_snorm_ties_up)),
        "pack2x16unorm" => pack(Leaf::F32, 2, One(packing::pack_unorm_ties_up)),
        "pack2x16float" => pack(Leaf::F32, 2, One(packing::pack_half)),
        "pack4xI8" => pack(Leaf::I32, 4, One(packing::pack)),
        "pack4xU8" => pack(Leaf::U32, 4, One(packing::pack)),
        "pack4xI8Clamp" => pack(Leaf::I32, 4, One(|x| packing::pack(x.clamp(-128, 127)))),
        "pack4xU8Clamp" => pack(Leaf::U32, 4, One(|x| packing::pack(x.min(255)))),
        "unpack4x8snorm" => unpack(Leaf::F32, 4, One(|x| packing::unpack_snorm(x, 4))),
        "unpack4x8unorm" => unpack(Leaf::F32, 4, One(|x| packing::unpack_unorm(x, 4))),
        "unpack2x16snorm" => unpack(Leaf::F32, 2, One(|x| packing::unpack_snorm(x, 2))),
        "unpack2x16unorm" => unpack(Leaf::F32, 2, One(|x| packing::unpack_unorm(x, 2))),
        "unpack2x16float" => unpack(Leaf::F32, 2, One(packing::unpack_half)).rule(Rule::MayOverflow),
        "unpack4xI8" => unpack(Leaf::I32, 4, One(|x| packing::unpack(x, 4, I32))),
        "unpack4xU8" => unpack(Leaf::U32, 4, One(|x| packing::unpack(x, 4, U32))),
        "dot4I8Packed" => fixed(2, word, (Leaf::I32, 1), Two(|a, b| packing::unpack(a, 4, I32).dot(packing::unpack(b, 4, I32)))),
        "dot4U8Packed" => fixed(2, word, word, Two(|a, b| packing::unpack(a, 4, U32).dot(packing::unpack(b, 4, U32)))),
        _ => return None,
    })
}
