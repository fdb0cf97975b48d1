//! Every built-in function that takes no texture or image.

use super::{
    Action::{self, Pair},
    AtomicFunction, Passing, memory_model,
    row::{
        Form::{Matrix, Square, Vector, Width},
        Row,
        Shape::{
            self, Bits, By, Fixed, Of, Outer, RowVector, S, Signed, T, Transposed, Unsigned, Void,
            Wide,
        },
        pure, row, signed_like, widened,
    },
};
use crate::{
    expand::{
        Formula::{self, Binary, Four, InF32, One, Three, Two, Unary},
        Term,
        common::{self, Axis},
        float, geometric, integer, integer_dot, packing, subgroup, transcendental,
    },
    ir::{
        AtomicOp, Barrier, Binary as B, BuiltIn, InterpolationPoint as Point, Memory,
        Scalar::{self, Bool, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64},
        Scan,
        Scope::{self, Device, Subgroup, Workgroup},
        Stage::{Compute, Fragment, Geometry, TessellationControl},
        StatementKind::{self, EmitVertex, EndPrimitive},
        Unary as U, ValueId,
    },
};

/// For a row that has no generic type.
const NONE: &[Scalar] = &[Bool];
const SINGLE: &[Scalar] = &[F16, F32];
const FLOAT: &[Scalar] = &[F16, F32, F64];
const INTEGER: &[Scalar] = &[I8, U8, I16, U16, I32, U32, I64, U64];
const SIGNED_INTEGER: &[Scalar] = &[I8, I16, I32, I64];
const ATOMIC: &[Scalar] = &[I32, U32, I64, U64];
const ATOMIC_OR_FLOAT: &[Scalar] = &[I32, U32, I64, U64, F32];
const SIGNED: &[Scalar] = &[I8, I16, I32, I64, F16, F32, F64];
const LOGICAL: &[Scalar] = &[Bool, I8, U8, I16, U16, I32, U32, I64, U64];
const NUMBER: &[Scalar] = &[I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64];
const ANY: &[Scalar] = &[Bool, I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64];

const BOOL: Shape = Fixed(Bool, 1);
const INT: Shape = Fixed(I32, 1);
const UINT: Shape = Fixed(U32, 1);
const UVEC4: Shape = Fixed(U32, 4);
const OUT: Shape = By(Passing::Out, &T);
const MEMORY: Shape = By(Passing::Atomic, &T);
const INPUT: Shape = By(Passing::Interpolant, &T);
/// The parameters of an atomic with one operand, a scope, storage semantics and semantics.
const SCOPED: &[Shape] = &[MEMORY, T, INT, INT, INT];

const ID: &[BuiltIn] = &[BuiltIn::SubgroupInvocationId];
const SIZE: &[BuiltIn] = &[BuiltIn::SubgroupSize];

pub(super) const FLOAT_ATOMICS: &str = "GL_EXT_shader_atomic_float";
const MODEL: &str = memory_model::EXTENSION;
const DOT: &str = "GL_EXT_integer_dot_product";
const BASIC: &str = "GL_KHR_shader_subgroup_basic";
const VOTE: &str = "GL_KHR_shader_subgroup_vote";
const BALLOT: &str = "GL_KHR_shader_subgroup_ballot";
const SHUFFLE: &str = "GL_KHR_shader_subgroup_shuffle";
const RELATIVE: &str = "GL_KHR_shader_subgroup_shuffle_relative";
const QUAD: &str = "GL_KHR_shader_subgroup_quad";

#[rustfmt::skip]
pub(super) static ROWS: &[Row] = &[
    // Angles and exponentials
    pure("radians", SINGLE, &[T], T, InF32(transcendental::radians)),
    pure("degrees", SINGLE, &[T], T, InF32(transcendental::degrees)),
    pure("tan", SINGLE, &[T], T, InF32(transcendental::tan)),
    pure("asin", SINGLE, &[T], T, InF32(transcendental::asin)),
    pure("acos", SINGLE, &[T], T, InF32(transcendental::acos)),
    pure("atan", SINGLE, &[T], T, InF32(transcendental::atan)),
    pure("sinh", SINGLE, &[T], T, InF32(transcendental::sinh)),
    pure("cosh", SINGLE, &[T], T, InF32(transcendental::cosh)),
    pure("tanh", SINGLE, &[T], T, InF32(transcendental::tanh)),
    pure("asinh", SINGLE, &[T], T, InF32(transcendental::asinh)),
    pure("acosh", SINGLE, &[T], T, InF32(transcendental::acosh)),
    pure("atanh", SINGLE, &[T], T, InF32(transcendental::atanh)),
    pure("exp", SINGLE, &[T], T, InF32(transcendental::exp)),
    pure("log", SINGLE, &[T], T, InF32(transcendental::log)),
    pure("atan", SINGLE, &[T, T], T, Two(transcendental::atan2)),
    pure("sin", SINGLE, &[T], T, Unary(U::Sin)),
    pure("cos", SINGLE, &[T], T, Unary(U::Cos)),
    pure("exp2", SINGLE, &[T], T, Unary(U::Exp2)),
    pure("log2", SINGLE, &[T], T, Unary(U::Log2)),
    pure("pow", SINGLE, &[T, T], T, Binary(B::Pow)),
    pure("sqrt", FLOAT, &[T], T, Unary(U::Sqrt)),
    pure("inversesqrt", FLOAT, &[T], T, Unary(U::InverseSqrt)),

    // Common functions
    pure("abs", SIGNED, &[T], T, Unary(U::Abs)),
    pure("sign", SIGNED, &[T], T, One(common::sign)),
    pure("floor", FLOAT, &[T], T, Unary(U::Floor)),
    pure("ceil", FLOAT, &[T], T, Unary(U::Ceil)),
    pure("trunc", FLOAT, &[T], T, Unary(U::Trunc)),
    pure("round", FLOAT, &[T], T, Unary(U::RoundEven)),
    pure("roundEven", FLOAT, &[T], T, Unary(U::RoundEven)),
    pure("fract", FLOAT, &[T], T, Unary(U::Fract)),
    pure("mod", FLOAT, &[T, T], T, Two(common::modulo)),
    pure("mod", FLOAT, &[T, S], T, Two(common::modulo)).form(Vector),
    pure("min", NUMBER, &[T, T], T, Binary(B::Min)),
    pure("min", NUMBER, &[T, S], T, Binary(B::Min)).form(Vector),
    pure("max", NUMBER, &[T, T], T, Binary(B::Max)),
    pure("max", NUMBER, &[T, S], T, Binary(B::Max)).form(Vector),
    pure("clamp", NUMBER, &[T, T, T], T, Three(common::clamp)),
    pure("clamp", NUMBER, &[T, S, S], T, Three(common::clamp)).form(Vector),
    pure("step", FLOAT, &[T, T], T, Two(common::step)),
    pure("step", FLOAT, &[S, T], T, Two(common::step)).form(Vector),
    pure("smoothstep", FLOAT, &[T, T, T], T, Three(common::smoothstep)),
    pure("smoothstep", FLOAT, &[S, S, T], T, Three(common::smoothstep)).form(Vector),
    pure("mix", FLOAT, &[T, T, T], T, Three(common::mix)),
    pure("mix", FLOAT, &[T, T, S], T, Three(common::mix)).form(Vector),
    pure("mix", ANY, &[T, T, Of(Bool)], T, Three(common::select)),
    pure("fma", FLOAT, &[T, T, T], T, Three(common::fma)),
    pure("isnan", FLOAT, &[T], Of(Bool), One(float::is_nan)),
    pure("isinf", FLOAT, &[T], Of(Bool), One(float::is_infinite)),
    row("modf", FLOAT, &[T, OUT], T, Pair(float::modf)),
    row("frexp", FLOAT, &[T, By(Passing::Out, &Of(I32))], T, Pair(float::frexp)),
    row("frexp", &[F16], &[T, By(Passing::Out, &Signed)], T, Pair(frexp_of_half)),
    pure("ldexp", FLOAT, &[T, Of(I32)], T, Two(float::ldexp)),
    pure("nonuniformEXT", ANY, &[T], T, One(|x| x)).needs("GL_EXT_nonuniform_qualifier"),

    // The same bits as another type
    cast("floatBitsToInt", &[F32], I32),
    cast("intBitsToFloat", &[I32], F32),
    cast("floatBitsToUint", &[F32], U32),
    cast("uintBitsToFloat", &[U32], F32),
    cast("doubleBitsToInt64", &[F64], I64),
    cast("int64BitsToDouble", &[I64], F64),
    cast("doubleBitsToUint64", &[F64], U64),
    cast("uint64BitsToDouble", &[U64], F64),
    cast("float16BitsToInt16", &[F16], I16),
    cast("int16BitsToFloat16", &[I16], F16),
    cast("float16BitsToUint16", &[F16], U16),
    cast("uint16BitsToFloat16", &[U16], F16),
    cast("halfBitsToInt16", &[F16], I16),
    cast("int16BitsToHalf", &[I16], F16),
    cast("halfBitsToUint16", &[F16], U16),
    cast("uint16BitsToHalf", &[U16], F16),
    cast("packDouble2x32", &[U32], F64).form(Width(2)),
    cast("unpackDouble2x32", &[F64], U32).form(Width(1)),
    cast("packInt2x32", &[I32], I64).form(Width(2)),
    cast("unpackInt2x32", &[I64], I32).form(Width(1)),
    cast("packUint2x32", &[U32], U64).form(Width(2)),
    cast("unpackUint2x32", &[U64], U32).form(Width(1)),
    cast("packFloat2x16", &[F16], U32).form(Width(2)),
    cast("unpackFloat2x16", &[U32], F16).form(Width(1)),
    cast("packInt2x16", &[I16], I32).form(Width(2)),
    cast("unpackInt2x16", &[I32], I16).form(Width(1)),
    cast("packUint2x16", &[U16], U32).form(Width(2)),
    cast("unpackUint2x16", &[U32], U16).form(Width(1)),
    cast("packInt4x16", &[I16], I64).form(Width(4)),
    cast("unpackInt4x16", &[I64], I16).form(Width(1)),
    cast("packUint4x16", &[U16], U64).form(Width(4)),
    cast("unpackUint4x16", &[U64], U16).form(Width(1)),
    cast("pack16", &[I8], I16).form(Width(2)),
    cast("unpack8", &[I16], I8).form(Width(1)),
    cast("pack16", &[U8], U16).form(Width(2)),
    cast("unpack8", &[U16], U8).form(Width(1)),
    cast("pack32", &[I8], I32).form(Width(4)),
    cast("unpack8", &[I32], I8).form(Width(1)),
    cast("pack32", &[U8], U32).form(Width(4)),
    cast("unpack8", &[U32], U8).form(Width(1)),
    cast("pack32", &[I16], I32).form(Width(2)),
    cast("unpack16", &[I32], I16).form(Width(1)),
    cast("pack32", &[U16], U32).form(Width(2)),
    cast("unpack16", &[U32], U16).form(Width(1)),
    cast("pack64", &[I16], I64).form(Width(4)),
    cast("unpack16", &[I64], I16).form(Width(1)),
    cast("pack64", &[U16], U64).form(Width(4)),
    cast("unpack16", &[U64], U16).form(Width(1)),
    cast("pack64", &[I32], I64).form(Width(2)),
    cast("unpack32", &[I64], I32).form(Width(1)),
    cast("pack64", &[U32], U64).form(Width(2)),
    cast("unpack32", &[U64], U32).form(Width(1)),

    // Packing
    pure("packUnorm2x16", NONE, &[Fixed(F32, 2)], UINT, One(packing::pack_unorm)),
    pure("unpackUnorm2x16", NONE, &[UINT], Fixed(F32, 2), One(|x| packing::unpack_unorm(x, 2))),
    pure("packUnorm4x8", NONE, &[Fixed(F32, 4)], UINT, One(packing::pack_unorm)),
    pure("unpackUnorm4x8", NONE, &[UINT], Fixed(F32, 4), One(|x| packing::unpack_unorm(x, 4))),
    pure("packSnorm2x16", NONE, &[Fixed(F32, 2)], UINT, One(packing::pack_snorm)),
    pure("unpackSnorm2x16", NONE, &[UINT], Fixed(F32, 2), One(|x| packing::unpack_snorm(x, 2))),
    pure("packSnorm4x8", NONE, &[Fixed(F32, 4)], UINT, One(packing::pack_snorm)),
    pure("unpackSnorm4x8", NONE, &[UINT], Fixed(F32, 4), One(|x| packing::unpack_snorm(x, 4))),
    pure("packHalf2x16", NONE, &[Fixed(F32, 2)], UINT, One(packing::pack_half)),
    pure("unpackHalf2x16", NONE, &[UINT], Fixed(F32, 2), One(packing::unpack_half)),

    // Geometry and matrices
    pure("length", FLOAT, &[T], S, One(geometric::length)),
    pure("distance", FLOAT, &[T, T], S, Two(geometric::distance)),
    pure("dot", FLOAT, &[T, T], S, Two(geometric::dot)),
    pure("cross", FLOAT, &[T, T], T, Two(geometric::cross)).form(Width(3)),
    pure("normalize", FLOAT, &[T], T, One(geometric::normalize)),
    pure("faceforward", FLOAT, &[T, T, T], T, Three(geometric::face_forward)),
    pure("reflect", FLOAT, &[T, T], T, Two(geometric::reflect)),
    pure("refract", FLOAT, &[T, T, S], T, Three(geometric::refract)),
    pure("matrixCompMult", FLOAT, &[T, T], T, Binary(B::Multiply)).form(Matrix),
    pure("outerProduct", FLOAT, &[T, RowVector], Outer, Two(geometric::outer_product)).form(Vector),
    pure("transpose", FLOAT, &[T], Transposed, One(geometric::transpose)).form(Matrix),
    pure("determinant", FLOAT, &[T], S, One(geometric::determinant)).form(Square),
    pure("inverse", FLOAT, &[T], T, One(geometric::inverse)).form(Square),

    // Vector relations
    relation("lessThan", NUMBER, Binary(B::Less)),
    relation("lessThanEqual", NUMBER, Binary(B::LessEqual)),
    relation("greaterThan", NUMBER, Two(|a, b| b.below(a))),
    relation("greaterThanEqual", NUMBER, Two(|a, b| b.binary(B::LessEqual, a))),
    relation("equal", ANY, Binary(B::Equal)),
    relation("notEqual", ANY, Binary(B::NotEqual)),
    pure("any", &[Bool], &[T], S, One(common::any)).form(Vector),
    pure("all", &[Bool], &[T], S, One(common::all)).form(Vector),
    pure("not", &[Bool], &[T], T, Unary(U::Not)).form(Vector),

    // Integers
    row("uaddCarry", &[U32], &[T, T, OUT], T, Pair(integer::add_carry)),
    row("usubBorrow", &[U32], &[T, T, OUT], T, Pair(integer::subtract_borrow)),
    row("umulExtended", &[U32], &[T, T, OUT, OUT], Void, Pair(integer::multiply_extended)),
    row("imulExtended", &[I32], &[T, T, OUT, OUT], Void, Pair(integer::multiply_extended)),
    pure("bitfieldExtract", INTEGER, &[T, INT, INT], T, Three(integer::extract_bits)),
    pure("bitfieldInsert", INTEGER, &[T, T, INT, INT], T, Four(integer::insert_bits)),
    pure("bitfieldReverse", INTEGER, &[T], T, One(integer::reverse_bits)),
    pure("bitCount", INTEGER, &[T], Signed, One(|x| signed(integer::count_ones(x)))),
    pure("findLSB", INTEGER, &[T], Signed, One(|x| signed(integer::lowest_bit(x)))),
    pure("findMSB", INTEGER, &[T], Signed, One(|x| signed(integer::highest_bit(x)))),

    // Integer dot products
    vector_dot("dotEXT", INTEGER, &[T, T], Two(dot)),
    vector_dot("dotEXT", SIGNED_INTEGER, &[T, Unsigned], Two(dot)),
    vector_dot("dotEXT", SIGNED_INTEGER, &[Unsigned, T], Two(dot)),
    vector_dot("dotAccSatEXT", INTEGER, &[T, T, Wide], Three(integer_dot::dot_saturating)),
    vector_dot("dotAccSatEXT", SIGNED_INTEGER, &[T, Unsigned, Wide], Three(integer_dot::dot_saturating)),
    vector_dot("dotAccSatEXT", SIGNED_INTEGER, &[Unsigned, T, Wide], Three(integer_dot::dot_saturating)),
    word_dot("dotPacked4x8EXT", &[I32, U32], &[T, T], Two(packed_dot)),
    word_dot("dotPacked4x8EXT", &[I32], &[T, UINT], Two(packed_dot)),
    word_dot("dotPacked4x8EXT", &[I32], &[UINT, T], Two(packed_dot)),
    word_dot("dotPacked4x8AccSatEXT", &[I32, U32], &[T, T, T], Three(packed_dot_saturating)),
    word_dot("dotPacked4x8AccSatEXT", &[I32], &[T, UINT, T], Three(packed_dot_saturating)),
    word_dot("dotPacked4x8AccSatEXT", &[I32], &[UINT, T, T], Three(packed_dot_saturating)),

    // Atomics
    atomic("atomicAdd", ATOMIC, &[MEMORY, T], |_| AtomicOp::Add),
    atomic("atomicMin", ATOMIC, &[MEMORY, T], |_| AtomicOp::Min),
    atomic("atomicMax", ATOMIC, &[MEMORY, T], |_| AtomicOp::Max),
    atomic("atomicAnd", ATOMIC, &[MEMORY, T], |_| AtomicOp::And),
    atomic("atomicOr", ATOMIC, &[MEMORY, T], |_| AtomicOp::Or),
    atomic("atomicXor", ATOMIC, &[MEMORY, T], |_| AtomicOp::Xor),
    atomic("atomicExchange", ATOMIC, &[MEMORY, T], |_| AtomicOp::Exchange),
    atomic("atomicCompSwap", ATOMIC, &[MEMORY, T, T], |v| AtomicOp::CompareExchange(v[0])),
    atomic("atomicAdd", &[F32], &[MEMORY, T], |_| AtomicOp::Add).needs(FLOAT_ATOMICS),
    atomic("atomicExchange", &[F32], &[MEMORY, T], |_| AtomicOp::Exchange).needs(FLOAT_ATOMICS),

    // Atomics and barriers with scopes and semantics
    atomic("atomicLoad", ATOMIC_OR_FLOAT, &[MEMORY, INT, INT, INT], |_| AtomicOp::Load).needs(MODEL),
    row("atomicStore", ATOMIC_OR_FLOAT, SCOPED, Void, Action::Atomic(|_| AtomicOp::Store))
        .form(Width(1)).needs(MODEL),
    atomic("atomicAdd", ATOMIC_OR_FLOAT, SCOPED, |_| AtomicOp::Add).needs(MODEL),
    atomic("atomicMin", ATOMIC, SCOPED, |_| AtomicOp::Min).needs(MODEL),
    atomic("atomicMax", ATOMIC, SCOPED, |_| AtomicOp::Max).needs(MODEL),
    atomic("atomicAnd", ATOMIC, SCOPED, |_| AtomicOp::And).needs(MODEL),
    atomic("atomicOr", ATOMIC, SCOPED, |_| AtomicOp::Or).needs(MODEL),
    atomic("atomicXor", ATOMIC, SCOPED, |_| AtomicOp::Xor).needs(MODEL),
    atomic("atomicExchange", ATOMIC_OR_FLOAT, SCOPED, |_| AtomicOp::Exchange).needs(MODEL),
    atomic("atomicCompSwap", ATOMIC, &[MEMORY, T, T, INT, INT, INT, INT, INT], |v| AtomicOp::CompareExchange(v[0]))
        .needs(MODEL),
    row("controlBarrier", NONE, &[INT; 4], Void, Action::Barrier).needs(MODEL),
    row("memoryBarrier", NONE, &[INT; 3], Void, Action::Barrier).needs(MODEL),

    // Barriers and geometry output
    statement("barrier", || control(Workgroup, Memory::WORKGROUP)).only_in(&[Compute, TessellationControl]),
    statement("memoryBarrier", || fence(Device, Memory::all())),
    statement("memoryBarrierBuffer", || fence(Device, Memory::BUFFERS)),
    statement("memoryBarrierImage", || fence(Device, Memory::IMAGES)),
    statement("memoryBarrierShared", || fence(Device, Memory::WORKGROUP)).only_in(&[Compute]),
    statement("groupMemoryBarrier", || fence(Workgroup, Memory::all())).only_in(&[Compute]),
    statement("EmitVertex", || EmitVertex).only_in(&[Geometry]),
    statement("EndPrimitive", || EndPrimitive).only_in(&[Geometry]),

    // Fragments
    derivative("dFdx", Axis::X, None),
    derivative("dFdy", Axis::Y, None),
    derivative("fwidth", Axis::Width, None),
    derivative("dFdxFine", Axis::X, Some(true)),
    derivative("dFdyFine", Axis::Y, Some(true)),
    derivative("fwidthFine", Axis::Width, Some(true)),
    derivative("dFdxCoarse", Axis::X, Some(false)),
    derivative("dFdyCoarse", Axis::Y, Some(false)),
    derivative("fwidthCoarse", Axis::Width, Some(false)),
    interpolate("interpolateAtCentroid", &[INPUT], |_| Point::Centroid),
    interpolate("interpolateAtSample", &[INPUT, INT], |v| Point::Sample(v[0])),
    interpolate("interpolateAtOffset", &[INPUT, Fixed(F32, 2)], |v| Point::Offset(v[0])),
    pure("helperInvocationEXT", NONE, &[], BOOL, One(|x| x)).only_in(&[Fragment])
        .reading(&[BuiltIn::HelperInvocation]).needs("GL_EXT_demote_to_helper_invocation"),

    // Subgroups
    pure("anyInvocation", NONE, &[BOOL], BOOL, One(subgroup::any)),
    pure("allInvocations", NONE, &[BOOL], BOOL, One(subgroup::all)),
    pure("allInvocationsEqual", NONE, &[BOOL], BOOL, One(subgroup::all_equal)),
    statement("subgroupBarrier", || control(Subgroup, Memory::all())).needs(BASIC),
    statement("subgroupMemoryBarrier", || fence(Subgroup, Memory::all())).needs(BASIC),
    statement("subgroupMemoryBarrierBuffer", || fence(Subgroup, Memory::BUFFERS)).needs(BASIC),
    statement("subgroupMemoryBarrierImage", || fence(Subgroup, Memory::IMAGES)).needs(BASIC),
    statement("subgroupMemoryBarrierShared", || fence(Subgroup, Memory::WORKGROUP)).needs(BASIC),
    pure("subgroupElect", NONE, &[], BOOL, One(subgroup::elect)).reading(ID).needs(BASIC),
    pure("subgroupAny", NONE, &[BOOL], BOOL, One(subgroup::any)).needs(VOTE),
    pure("subgroupAll", NONE, &[BOOL], BOOL, One(subgroup::all)).needs(VOTE),
    pure("subgroupAllEqual", ANY, &[T], BOOL, One(subgroup::all_equal)).needs(VOTE),
    pure("subgroupBroadcast", ANY, &[T, UINT], T, Two(subgroup::shuffle)).needs(BALLOT),
    pure("subgroupBroadcastFirst", ANY, &[T], T, One(subgroup::broadcast_first)).needs(BALLOT),
    pure("subgroupBallot", NONE, &[BOOL], UVEC4, One(subgroup::ballot)).needs(BALLOT),
    pure("subgroupInverseBallot", NONE, &[UVEC4], BOOL, Two(subgroup::ballot_bit))
        .reading(ID).needs(BALLOT),
    pure("subgroupBallotBitExtract", NONE, &[UVEC4, UINT], BOOL, Two(subgroup::ballot_bit))
        .needs(BALLOT),
    pure("subgroupBallotBitCount", NONE, &[UVEC4], UINT, Two(subgroup::ballot_count))
        .reading(SIZE).needs(BALLOT),
    pure("subgroupBallotInclusiveBitCount", NONE, &[UVEC4], UINT, Two(|x, id| subgroup::ballot_count(x, id + 1)))
        .reading(ID).needs(BALLOT),
    pure("subgroupBallotExclusiveBitCount", NONE, &[UVEC4], UINT, Two(subgroup::ballot_count))
        .reading(ID).needs(BALLOT),
    pure("subgroupBallotFindLSB", NONE, &[UVEC4], UINT, One(subgroup::ballot_lowest)).needs(BALLOT),
    pure("subgroupBallotFindMSB", NONE, &[UVEC4], UINT, Two(subgroup::ballot_highest))
        .reading(SIZE).needs(BALLOT),
    pure("subgroupShuffle", ANY, &[T, UINT], T, Two(subgroup::shuffle)).needs(SHUFFLE),
    pure("subgroupShuffleXor", ANY, &[T, UINT], T, Three(subgroup::shuffle_xor))
        .reading(ID).needs(SHUFFLE),
    pure("subgroupShuffleUp", ANY, &[T, UINT], T, Three(subgroup::shuffle_up))
        .reading(ID).needs(RELATIVE),
    pure("subgroupShuffleDown", ANY, &[T, UINT], T, Three(subgroup::shuffle_down))
        .reading(ID).needs(RELATIVE),
    pure("subgroupQuadBroadcast", ANY, &[T, UINT], T, Three(subgroup::quad_broadcast))
        .reading(ID).needs(QUAD),
    pure("subgroupQuadSwapHorizontal", ANY, &[T], T, Two(|x, id| subgroup::shuffle(x, id ^ 1)))
        .reading(ID).needs(QUAD),
    pure("subgroupQuadSwapVertical", ANY, &[T], T, Two(|x, id| subgroup::shuffle(x, id ^ 2)))
        .reading(ID).needs(QUAD),
    pure("subgroupQuadSwapDiagonal", ANY, &[T], T, Two(|x, id| subgroup::shuffle(x, id ^ 3)))
        .reading(ID).needs(QUAD),
    combine("subgroupAdd", B::Add, Scan::Reduce),
    combine("subgroupInclusiveAdd", B::Add, Scan::Inclusive),
    combine("subgroupExclusiveAdd", B::Add, Scan::Exclusive),
    clustered("subgroupClusteredAdd", B::Add),
    combine("subgroupMul", B::Multiply, Scan::Reduce),
    combine("subgroupInclusiveMul", B::Multiply, Scan::Inclusive),
    combine("subgroupExclusiveMul", B::Multiply, Scan::Exclusive),
    clustered("subgroupClusteredMul", B::Multiply),
    combine("subgroupMin", B::Min, Scan::Reduce),
    combine("subgroupInclusiveMin", B::Min, Scan::Inclusive),
    combine("subgroupExclusiveMin", B::Min, Scan::Exclusive),
    clustered("subgroupClusteredMin", B::Min),
    combine("subgroupMax", B::Max, Scan::Reduce),
    combine("subgroupInclusiveMax", B::Max, Scan::Inclusive),
    combine("subgroupExclusiveMax", B::Max, Scan::Exclusive),
    clustered("subgroupClusteredMax", B::Max),
    combine("subgroupAnd", B::And, Scan::Reduce),
    combine("subgroupInclusiveAnd", B::And, Scan::Inclusive),
    combine("subgroupExclusiveAnd", B::And, Scan::Exclusive),
    clustered("subgroupClusteredAnd", B::And),
    combine("subgroupOr", B::Or, Scan::Reduce),
    combine("subgroupInclusiveOr", B::Or, Scan::Inclusive),
    combine("subgroupExclusiveOr", B::Or, Scan::Exclusive),
    clustered("subgroupClusteredOr", B::Or),
    combine("subgroupXor", B::Xor, Scan::Reduce),
    combine("subgroupInclusiveXor", B::Xor, Scan::Inclusive),
    combine("subgroupExclusiveXor", B::Xor, Scan::Exclusive),
    clustered("subgroupClusteredXor", B::Xor),
];

fn control(scope: Scope, memory: Memory) -> StatementKind {
    StatementKind::Barrier(Barrier::control(scope, memory))
}

fn fence(scope: Scope, memory: Memory) -> StatementKind {
    StatementKind::Barrier(Barrier::fence(scope, memory))
}

fn signed(x: Term<'_>) -> Term<'_> {
    x.to(signed_like(x.scalar()))
}

/// The product is signed if either operand is.
fn dot<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let model = if a.scalar().is_signed() { a } else { b };
    integer_dot::dot(a, b, widened(model.scalar()))
}

fn packed_dot<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    dot(integer_dot::unpack(a), integer_dot::unpack(b))
}

fn packed_dot_saturating<'a>(a: Term<'a>, b: Term<'a>, accumulator: Term<'a>) -> Term<'a> {
    integer_dot::dot_saturating(integer_dot::unpack(a), integer_dot::unpack(b), accumulator)
}

fn frexp_of_half<'a>(arguments: &[Term<'a>]) -> [Term<'a>; 2] {
    let [significand, exponent] = float::frexp(arguments);
    [significand, exponent.to(I16)]
}

const fn cast(name: &'static str, from: &'static [Scalar], to: Scalar) -> Row {
    pure(name, from, &[T], Bits(to), Formula::Bitcast(to))
}

const fn relation(name: &'static str, scalars: &'static [Scalar], formula: Formula) -> Row {
    pure(name, scalars, &[T, T], Of(Bool), formula).form(Vector)
}

const fn vector_dot(
    name: &'static str,
    scalars: &'static [Scalar],
    parameters: &'static [Shape],
    formula: Formula,
) -> Row {
    pure(name, scalars, parameters, Wide, formula)
        .form(Vector)
        .needs(DOT)
}

const fn word_dot(
    name: &'static str,
    scalars: &'static [Scalar],
    parameters: &'static [Shape],
    formula: Formula,
) -> Row {
    vector_dot(name, scalars, parameters, formula).form(Width(1))
}

const fn atomic(
    name: &'static str,
    scalars: &'static [Scalar],
    parameters: &'static [Shape],
    function: AtomicFunction,
) -> Row {
    row(name, scalars, parameters, T, Action::Atomic(function)).form(Width(1))
}

const fn statement(name: &'static str, kind: fn() -> StatementKind) -> Row {
    row(name, NONE, &[], Void, Action::Statement(kind))
}

const fn derivative(name: &'static str, axis: Axis, fine: Option<bool>) -> Row {
    row(name, SINGLE, &[T], T, Action::Derivative(axis, fine)).only_in(&[Fragment])
}

const fn interpolate(
    name: &'static str,
    parameters: &'static [Shape],
    point: fn(&[ValueId]) -> Point,
) -> Row {
    row(name, SINGLE, parameters, T, Action::Interpolate(point)).only_in(&[Fragment])
}

const fn operands_of(op: B) -> &'static [Scalar] {
    match op {
        B::And | B::Or | B::Xor => LOGICAL,
        _ => NUMBER,
    }
}

const fn combine(name: &'static str, op: B, scan: Scan) -> Row {
    row(name, operands_of(op), &[T], T, Action::Combine(op, scan))
        .needs("GL_KHR_shader_subgroup_arithmetic")
}

const fn clustered(name: &'static str, op: B) -> Row {
    row(name, operands_of(op), &[T, UINT], T, Action::Clustered(op))
        .reading(ID)
        .needs("GL_KHR_shader_subgroup_clustered")
}
