//! The operations that compute values.

use super::{Constant, GlobalId, ImageQuery, Place, Sample, Scope, Texel, ValueId};

/// How a [`Value`](super::Value) is computed.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Known at compile time. It has no `Let` and is visible in the whole function.
    Constant(Constant),
    /// The function's parameter at this position. It has no `Let`.
    Parameter(u32),
    /// One of the results of a [`Call`](super::StatementKind::Call), which defines it.
    CallResult,
    /// The handle of an image or sampler global, with an index if that is an array.
    Resource(GlobalId, Option<ValueId>),
    /// What a variable, or a part of one, holds now.
    Load(Place),
    /// The `u32` number of elements in a run-time array.
    ArrayLength(Place),
    /// A composite from exactly its direct parts; a vector from scalars.
    Compose(Vec<ValueId>),
    /// A direct part of a composite.
    Extract(ValueId, u32),
    /// A direct part of a vector, matrix or array, by a 32-bit index that varies.
    Index(ValueId, ValueId),
    /// The same numbers in the value's type. Floats round toward zero into integers and saturate at
    /// the last integer that the float type holds; NaN gives the most negative integer, or 0.
    /// Neither type is made of `bool`.
    Convert(ValueId),
    /// The same bits as the value's type. The two are scalars or vectors of one total size; lower
    /// components take the lower bits.
    Bitcast(ValueId),
    /// An operation on each component.
    Unary(Unary, ValueId),
    /// An operation on each pair of components. Both operands have one type, except that a shift
    /// count is made of `u32`.
    Binary(Binary, ValueId, ValueId),
    /// `a * b + c` on floats, with one rounding where the device can.
    Fma(ValueId, ValueId, ValueId),
    /// `condition ? accept : reject`, for any type but a handle. The condition is one `bool`, or a
    /// vector of them that chooses each component.
    Select(ValueId, ValueId, ValueId),
    /// The difference between neighbouring fragments.
    Derivative {
        /// The `f32` scalar or vector.
        value: ValueId,
        /// Along y, else along x.
        vertical: bool,
        /// `Some(true)` for a fine one, `Some(false)` for a coarse one, `None` for either.
        fine: Option<bool>,
    },
    /// A fragment input, or a part of one, interpolated at another point.
    Interpolate(Place, InterpolationPoint),
    /// A filtered read or a gather.
    Sample(Box<Sample>),
    /// `textureQueryLod` of that sample: the level read, and the level before clamping.
    QueryLod(Box<Sample>),
    /// The four components of a texel of any image.
    Fetch(Texel),
    /// A question about an image handle.
    Query(ValueId, ImageQuery),
    /// An access that is atomic among the invocations of a scope. It gives what was there before. It
    /// is relaxed: one that releases has a fence before it, and one that acquires a fence after it.
    Atomic(AtomicTarget, AtomicOp, ValueId, Scope),
    /// An exchange between the invocations of a subgroup.
    Subgroup(Subgroup),
}

/// An operation on one component. Unless noted, the result has the operand's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    /// `-x`; integers wrap.
    Negate,
    /// Logical or bitwise complement.
    Not,
    /// `|x|` of a float or signed integer; integers wrap.
    Abs,
    /// Rounds down.
    Floor,
    /// Rounds up.
    Ceil,
    /// Rounds toward zero.
    Trunc,
    /// Rounds to the nearest integer, and halves to the even one.
    RoundEven,
    /// `x - floor(x)`.
    Fract,
    /// The square root.
    Sqrt,
    /// `1 / sqrt(x)`.
    InverseSqrt,
    /// `2^x`, of `f32`.
    Exp2,
    /// The base 2 logarithm, of `f32`.
    Log2,
    /// The sine, of `f32`.
    Sin,
    /// The cosine, of `f32`.
    Cos,
    /// The number of set bits of a `u32`.
    BitCount,
    /// The bits of a `u32` in reverse order.
    BitReverse,
    /// The number of zeros above the highest set bit of a `u32`; 32 for 0.
    LeadingZeros,
    /// An `f32` as a `u32` with the nearest half-precision float in its low 16 bits.
    PackHalf,
    /// The `f32` value of the half-precision float in the low 16 bits of a `u32`.
    UnpackHalf,
}

/// An operation on two components. A comparison gives `bool`; the others, the left operand's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// `a + b`; integers wrap.
    Add,
    /// `a - b`; integers wrap.
    Subtract,
    /// `a * b`; integers wrap.
    Multiply,
    /// `a / b`. For integers, `a / 0` and `MIN / -1` are `a`.
    Divide,
    /// The integer remainder, with the sign of `a`; `a % 0` is 0.
    Remainder,
    /// The smaller one. A NaN loses to a number.
    Min,
    /// The larger one. A NaN loses to a number.
    Max,
    /// `a^b`, of `f32`.
    Pow,
    /// Logical or bitwise and. Both sides are already evaluated.
    And,
    /// Logical or bitwise or. Both sides are already evaluated.
    Or,
    /// Logical or bitwise exclusive or.
    Xor,
    /// `a << b`, with the count taken modulo the number of bits.
    ShiftLeft,
    /// `a >> b`, arithmetic if `a` is signed, with the count taken modulo the number of bits.
    ShiftRight,
    /// `a == b`.
    Equal,
    /// `a != b`, which is true for NaN.
    NotEqual,
    /// `a < b`. Front ends swap the operands of `>`.
    Less,
    /// `a <= b`. Front ends swap the operands of `>=`.
    LessEqual,
}

impl Binary {
    /// Whether GLSL leaves it undefined for some integers.
    pub fn is_partial(self) -> bool {
        matches!(
            self,
            Self::Divide | Self::Remainder | Self::ShiftLeft | Self::ShiftRight
        )
    }
}

/// Where in a pixel an input is interpolated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InterpolationPoint {
    /// Inside both the pixel and the primitive.
    Centroid,
    /// At the sample with this `i32` number.
    Sample(ValueId),
    /// At this `vec2` offset from the centre.
    Offset(ValueId),
}

/// The scalar that an atomic updates.
#[derive(Clone, Debug, PartialEq)]
pub enum AtomicTarget {
    /// In a storage buffer or in shared memory.
    Place(Place),
    /// In a storage image or a storage texel buffer.
    Texel(Texel),
}

/// How an atomic combines what is there with its operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AtomicOp {
    /// What is there. The operand is zero.
    Load,
    /// The operand. Nothing uses what was there.
    Store,
    /// The sum.
    Add,
    /// The smaller one.
    Min,
    /// The larger one.
    Max,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// The operand.
    Exchange,
    /// The operand, if what is there equals this value.
    CompareExchange(ValueId),
}

/// An exchange between the active invocations of a subgroup.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Subgroup {
    /// A `uvec4` with a bit set for each invocation where the `bool` is true.
    Ballot(ValueId),
    /// The value of the lowest active invocation.
    BroadcastFirst(ValueId),
    /// The first value, as the invocation with this `u32` id has it.
    Shuffle(ValueId, ValueId),
    /// The values combined by `Add`, `Multiply`, `Min`, `Max`, `And`, `Or` or `Xor`.
    Combine(Binary, Scan, ValueId),
}

/// Which invocations a [`Subgroup::Combine`] takes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scan {
    /// All of them.
    Reduce,
    /// The invocations up to and including this one.
    Inclusive,
    /// The invocations before this one.
    Exclusive,
}
