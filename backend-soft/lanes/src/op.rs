//! The table of pure operations. Each row is the one definition of its result: the interpreter and
//! constant folding run it, and native code is tested against it.
//!
//! As on GPUs, float arithmetic takes a denormal as zero, and gives none.

use crate::chunk::{CHUNK_LANES, Chunk};

/// The sign bit of a float or an integer.
pub const SIGN: u32 = 1 << 31;

/// The byte of the picks of [`Op::ShuffleBytes`] that gives zero.
pub const NO_BYTE: u8 = 0x80;
/// The bits of those picks that count.
pub const PICK_BITS: u32 = u32::from_le_bytes([NO_BYTE | 3; 4]);

/// The only NaN that arithmetic ever lets a program see.
pub const CANONICAL_NAN: u32 = 0x7fc0_0000;
/// The only NaN that arithmetic on doubles lets a program see.
pub const CANONICAL_DOUBLE_NAN: u64 = 0x7ff8 << 48;

/// Receives the definition of an operation as a function that it can inline.
pub(crate) trait Visitor {
    type Output;

    /// For an operation that keeps to its own lane.
    fn each_lane(self, function: impl Fn(u32, u32, u32) -> u32) -> Self::Output;

    /// For an operation on the 64 bits of each pair of lanes, of which the even lane is the low word.
    fn each_pair(self, function: impl Fn(u64, u64, u64) -> u64) -> Self::Output;

    /// For an operation that gives each lane the first operand of another lane of its chunk, which
    /// `source` finds from the lane's number and its second operand.
    fn across_lanes(self, source: impl Fn(usize, u32) -> usize) -> Self::Output;
}

macro_rules! operations {
    (
        each_lane { $($(#[$doc:meta])* $name:ident $method:ident($($arg:ident),+) $body:expr;)* }
        each_pair { $($(#[$pdoc:meta])* $pname:ident $pmethod:ident($($parg:ident),+) $pbody:expr;)* }
        across_lanes {
            $($(#[$xdoc:meta])* $xname:ident $xmethod:ident(a $(, $xarg:ident)?) |$lane:pat_param| $source:expr;)*
        }
    ) => {
        /// A pure operation on up to three words.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $name,)*
            $($(#[$pdoc])* $pname,)*
            $($(#[$xdoc])* $xname,)*
        }

        impl Op {
            /// Every operation.
            #[cfg(test)]
            pub(crate) const ALL: &[Op] = &[$(Op::$name,)* $(Op::$pname,)* $(Op::$xname,)*];

            /// How many operands it takes.
            pub fn arity(self) -> usize {
                match self {
                    $(Op::$name => [$(stringify!($arg)),+].len(),)*
                    $(Op::$pname => [$(stringify!($parg)),+].len(),)*
                    $(Op::$xname => ["a" $(, stringify!($xarg))?].len(),)*
                }
            }

            /// Whether it works on pairs of lanes. Then even constants give lanes that differ.
            pub(crate) fn is_on_pairs(self) -> bool {
                matches!(self, $(Op::$pname)|*)
            }

            /// Whether it reads other lanes of the chunk.
            pub(crate) fn crosses_lanes(self) -> bool {
                matches!(self, $(Op::$xname)|*)
            }

            #[inline(always)]
            pub(crate) fn visit<V: Visitor>(self, visitor: V) -> V::Output {
                match self {
                    $(Op::$name => visitor.each_lane(#[inline(always)] |a, b, c| {
                        let [$($arg,)+ ..] = [a, b, c];
                        $body
                    }),)*
                    $(Op::$pname => visitor.each_pair(#[inline(always)] |a, b, c| {
                        let [$($parg,)+ ..] = [a, b, c];
                        $pbody
                    }),)*
                    $(Op::$xname => visitor.across_lanes(#[inline(always)] |$lane, second| {
                        let [$($xarg,)? ..] = [second];
                        $source
                    }),)*
                }
            }
        }

        /// Expands to a method of the builder for each operation.
        macro_rules! builder_methods {
            () => {
                $($(#[$doc])* pub fn $method(&mut self, $($arg: Value),+) -> Value {
                    self.op(Op::$name, &[$($arg),+])
                })*
                $($(#[$pdoc])* pub fn $pmethod(&mut self, $($parg: Value),+) -> Value {
                    self.op(Op::$pname, &[$($parg),+])
                })*
                $($(#[$xdoc])* pub fn $xmethod(&mut self, a: Value $(, $xarg: Value)?) -> Value {
                    self.op(Op::$xname, &[a $(, $xarg)?])
                })*
            };
        }
        pub(crate) use builder_methods;
    };
}

operations! {
    each_lane {
        /// `a`, in a register of its own.
        Copy copy(a) a;
        /// `a` where the mask is set, else `b`. The mask must be 0 or `!0`.
        Select select(mask, a, b) (mask & a) | (!mask & b);

        /// `a & b`.
        And and(a, b) a & b;
        /// `a & !b`.
        AndNot and_not(a, b) a & !b;
        /// `a | b`.
        Or or(a, b) a | b;
        /// `a ^ b`.
        Xor xor(a, b) a ^ b;
        /// `a << count`, which is 0 for a count above 31.
        Shl shl(a, count) if count < 32 { a << count } else { 0 };
        /// `a >> count`, which is 0 for a count above 31.
        ShrU shr_u(a, count) if count < 32 { a >> count } else { 0 };
        /// Signed `a >> count`, which is all sign for a count above 31.
        ShrS shr_s(a, count) (a as i32 >> count.min(31)) as u32;

        /// In each byte, the byte of `a` that the low two bits of that byte of `picks` name, or zero if its
        /// top bit is set.
        ShuffleBytes shuffle_bytes(a, picks) shuffled_bytes(a, picks);
        /// The low 16 bits of `a` and the high 16 bits of `b`.
        JoinHalves join_halves(a, b) a & 0xffff | b & !0xffff;
        /// The wrapping sum of the products of the signed 16-bit halves.
        DotHalves dot_halves(a, b) (half(a, 0) * half(b, 0)).wrapping_add(half(a, 1) * half(b, 1)) as u32;

        /// Wrapping `a + b`.
        IAdd iadd(a, b) a.wrapping_add(b);
        /// Wrapping `a - b`.
        ISub isub(a, b) a.wrapping_sub(b);
        /// Wrapping `a * b`.
        IMul imul(a, b) a.wrapping_mul(b);
        /// The high word of the unsigned product.
        UMulHigh umul_high(a, b) ((u64::from(a) * u64::from(b)) >> 32) as u32;
        /// Wrapping `|a|`.
        IAbs iabs(a) (a as i32).unsigned_abs();
        /// The signed minimum.
        IMin imin(a, b) (a as i32).min(b as i32) as u32;
        /// The signed maximum.
        IMax imax(a, b) (a as i32).max(b as i32) as u32;
        /// The unsigned minimum.
        UMin umin(a, b) a.min(b);
        /// The unsigned maximum.
        UMax umax(a, b) a.max(b);
        /// The mask of `a == b`.
        IEq ieq(a, b) mask(a == b);
        /// The mask of signed `a < b`.
        ILt ilt(a, b) mask((a as i32) < b as i32);
        /// The mask of unsigned `a <= b`.
        ULe ule(a, b) mask(a <= b);

        /// `a + b`.
        FAdd fadd(a, b) flush((float(a) + float(b)).to_bits());
        /// `a - b`.
        FSub fsub(a, b) flush((float(a) - float(b)).to_bits());
        /// `a * b`.
        FMul fmul(a, b) flushing(|scale| scale * float(a) * float(b));
        /// `a / b`.
        FDiv fdiv(a, b) flushing(|scale| scale * float(a) / float(b));
        /// `a * b + c`, rounded once on every CPU.
        Fma fma(a, b, c) fused(a, b, c);
        /// `a * b - c`, rounded once.
        Fms fms(a, b, c) fused(a, b, c ^ SIGN);
        /// `c - a * b`, rounded once.
        Fnma fnma(a, b, c) fused(a ^ SIGN, b, c);
        /// The square root.
        FSqrt fsqrt(a) float(a).sqrt().to_bits();
        /// `a < b ? a : b`, so `b` if either is NaN.
        FMin fmin(a, b) flush(if float(a) < float(b) { a } else { b });
        /// `a > b ? a : b`, so `b` if either is NaN.
        FMax fmax(a, b) flush(if float(a) > float(b) { a } else { b });
        /// Rounds down.
        Floor floor(a) float(a).floor().to_bits();
        /// Rounds up.
        Ceil ceil(a) float(a).ceil().to_bits();
        /// Rounds toward zero.
        Trunc trunc(a) float(a).trunc().to_bits();
        /// Rounds to the nearest integer, and halves to the even one.
        Round round(a) float(a).round_ties_even().to_bits();
        /// The mask of `a == b`.
        FEq feq(a, b) mask(float(a) == float(b));
        /// The mask of `a != b`, which is set for NaN.
        FNe fne(a, b) mask(float(a) != float(b));
        /// The mask of `a < b`.
        FLt flt(a, b) mask(float(a) < float(b));
        /// The mask of `a <= b`.
        FLe fle(a, b) mask(float(a) <= float(b));
        /// A float whose bits may be looked at. CPUs disagree on the sign and payload of a computed
        /// NaN, so that becomes one fixed NaN. It costs nothing on a float that was only moved.
        CanonicalNan canonical_nan(a) if float(a).is_nan() { CANONICAL_NAN } else { a };

        /// The float nearest to a signed integer.
        IToF itof(a) (a as i32 as f32).to_bits();
        /// A float as a signed integer, toward zero; `i32::MIN` for NaN or out of range.
        FToI ftoi(a) to_integer(float(a).trunc());
        /// As `ftoi`, but to the nearest integer, and halves to the even one.
        FToIRound ftoi_round(a) to_integer(float(a).round_ties_even());
        /// The nearest half-precision float, in the low 16 bits. Give it canonical NaNs.
        PackHalf pack_half(a) half::f16::from_f32_const(float(a)).to_bits().into();
        /// The value of the half-precision float in the low 16 bits.
        UnpackHalf unpack_half(a) half::f16::from_bits(a as u16).to_f32_const().to_bits();
        /// The nearest value that a half-precision float has.
        RoundHalf round_half(a) half::f16::from_f32_const(float(a)).to_f32_const().to_bits();
    }
    each_pair {
        /// The even lane of `a`, then that of `b`. With `pair_odd`, it is its own inverse.
        PairEven pair_even(a, b) a & 0xffff_ffff | b << 32;
        /// The odd lane of `a`, then that of `b`.
        PairOdd pair_odd(a, b) a >> 32 | b & !0xffff_ffff;
        /// `a + b` of doubles.
        DAdd dadd(a, b) flushing_double(|_| double(a) + double(b), 1.0);
        /// `a - b` of doubles.
        DSub dsub(a, b) flushing_double(|_| double(a) - double(b), 1.0);
        /// `a * b` of doubles.
        DMul dmul(a, b) flushing_double(|scale| scale * double(a) * double(b), 2.0);
        /// `a / b` of doubles.
        DDiv ddiv(a, b) flushing_double(|scale| scale * double(a) / double(b), 2.0);
        /// `a * b + c` of doubles, rounded once.
        DFma dfma(a, b, c) flushing_double(|scale| libm::fma(scale * double(a), double(b), scale * double(c)), 2.0);
        /// The square root of a double.
        DSqrt dsqrt(a) double(a).sqrt().to_bits();
        /// Rounds a double down.
        DFloor dfloor(a) double(a).floor().to_bits();
        /// The mask of `a == b` of doubles, in both lanes.
        DEq deq(a, b) u64::from(double(a) == double(b)).wrapping_neg();
        /// The mask of `a < b` of doubles, in both lanes.
        DLt dlt(a, b) u64::from(double(a) < double(b)).wrapping_neg();
        /// As `canonical_nan`, for a double.
        DCanonicalNan dcanonical_nan(a) if double(a).is_nan() { CANONICAL_DOUBLE_NAN } else { a };
        /// The float in the even lane, as a double.
        DWiden dwiden(a) f64::from(float(a as u32)).to_bits();
        /// The float nearest to a double, in the even lane.
        DNarrow dnarrow(a) flushing(|scale| (f64::from(scale) * double(a)) as f32).into();
    }
    across_lanes {
        /// `a` in the left lane of this lane's row of its quad.
        QuadLeft quad_left(a) |lane| lane & !1;
        /// `a` in the right lane of this lane's row of its quad.
        QuadRight quad_right(a) |lane| lane | 1;
        /// `a` in the top lane of this lane's column of its quad.
        QuadTop quad_top(a) |lane| lane & !8;
        /// `a` in the bottom lane of this lane's column of its quad.
        QuadBottom quad_bottom(a) |lane| lane | 8;
        /// `a` in the lane of this chunk that the low four bits of `index` name.
        Shuffle shuffle(a, index) |_| index as usize % CHUNK_LANES;
    }
}

/// Zero, of the same sign, for a denormal.
#[inline(always)]
fn flush(bits: u32) -> u32 {
    if bits & f32::INFINITY.to_bits() == 0 {
        bits & SIGN
    } else {
        bits
    }
}

#[inline(always)]
fn float(bits: u32) -> f32 {
    f32::from_bits(flush(bits))
}

/// `compute(1.0)`, or zero if that is below the smallest normal float. As on x86, that is decided
/// at full precision, which twice the result still has.
#[inline(always)]
fn flushing(compute: impl Fn(f32) -> f32) -> u32 {
    let bits = compute(1.0).to_bits();
    if compute(2.0).abs() < 2.0 * f32::MIN_POSITIVE {
        bits & SIGN
    } else {
        bits
    }
}

#[inline(always)]
fn double(bits: u64) -> f64 {
    let is_denormal = bits & f64::INFINITY.to_bits() == 0;
    f64::from_bits(if is_denormal { bits & 1 << 63 } else { bits })
}

/// As [`flushing`]. A sum is exact when it is that small, so it needs no `scale`.
#[inline(always)]
fn flushing_double(compute: impl Fn(f64) -> f64, scale: f64) -> u64 {
    let bits = compute(1.0).to_bits();
    if compute(scale).abs() < scale * f64::MIN_POSITIVE {
        bits & 1 << 63
    } else {
        bits
    }
}

/// `a * b + c`, rounded once, with no help from the CPU or its C library. The product is exact as a
/// double. The sum is rounded to odd, after which rounding it again to a float does no harm.
#[inline(always)]
fn fused(a: u32, b: u32, c: u32) -> u32 {
    let product = f64::from(float(a)) * f64::from(float(b));
    let addend = f64::from(float(c));
    let sum = product + addend;
    let added = sum - product;
    let error = (product - (sum - added)) + (addend - added);
    let is_inexact = u64::from(error.abs() > 0.0);
    let has_overshot = ((error.to_bits() ^ sum.to_bits()) >> 63) & is_inexact;
    let odd = f64::from_bits((sum.to_bits() - has_overshot) | is_inexact);
    flushing(
        #[inline(always)]
        |scale| (f64::from(scale) * odd) as f32,
    )
}

#[inline(always)]
fn shuffled_bytes(word: u32, picks: u32) -> u32 {
    let byte = |shift: u32| {
        let pick = picks >> shift;
        (word >> (pick % 4 * 8) & 0xff & mask(pick & u32::from(NO_BYTE) == 0)) << shift
    };
    byte(0) | byte(8) | byte(16) | byte(24)
}

/// The low or the high 16 bits, with their sign.
#[inline(always)]
fn half(word: u32, index: u32) -> i32 {
    i32::from((word >> (16 * index)) as i16)
}

#[inline(always)]
fn mask(set: bool) -> u32 {
    u32::from(set).wrapping_neg()
}

/// An integral float as an `i32`. Unlike `as`, which saturates lane by lane, this vectorizes.
#[inline(always)]
fn to_integer(whole: f32) -> u32 {
    const ROUNDING_BIAS: f64 = (3u64 << 51) as f64;
    let low_word = (f64::from(whole) + ROUNDING_BIAS).to_bits() as u32;
    if whole.abs() < 2_147_483_648.0 {
        low_word
    } else {
        i32::MIN as u32
    }
}

/// Applies an operation to one chunk.
#[inline(always)]
pub(crate) fn map_lanes(function: impl Fn(u32, u32, u32) -> u32, [a, b, c]: [&Chunk; 3]) -> Chunk {
    let mut result = [0; CHUNK_LANES];
    for lane in 0..CHUNK_LANES {
        result[lane] = function(a[lane], b[lane], c[lane]);
    }
    result
}

impl Op {
    /// The result in the first lane, where each operand is the same in every lane.
    #[inline(always)]
    pub(crate) fn evaluate(self, operands: [u32; 3]) -> u32 {
        struct Once([u32; 3]);
        impl Visitor for Once {
            type Output = u32;

            #[inline(always)]
            fn each_lane(self, function: impl Fn(u32, u32, u32) -> u32) -> u32 {
                function(self.0[0], self.0[1], self.0[2])
            }

            fn each_pair(self, function: impl Fn(u64, u64, u64) -> u64) -> u32 {
                let [a, b, c] = self.0.map(|word| u64::from(word) * 0x1_0000_0001);
                function(a, b, c) as u32
            }

            fn across_lanes(self, _: impl Fn(usize, u32) -> usize) -> u32 {
                self.0[0]
            }
        }
        let result = self.visit(Once(operands));
        if self.makes_nan() && float(result).is_nan() {
            CANONICAL_NAN
        } else {
            result
        }
    }

    /// Whether it can give a NaN whose bits depend on the CPU.
    pub(crate) fn makes_nan(self) -> bool {
        use Op::*;
        matches!(
            self,
            FAdd | FSub
                | FMul
                | FDiv
                | Fma
                | Fms
                | Fnma
                | FSqrt
                | Floor
                | Ceil
                | Trunc
                | Round
                | DNarrow
        )
    }

    /// As `makes_nan`, for a double.
    pub fn makes_double_nan(self) -> bool {
        use Op::*;
        matches!(
            self,
            DAdd | DSub | DMul | DDiv | DFma | DSqrt | DFloor | DWiden
        )
    }

    /// Whether the order of its first two operands is of no account.
    pub(crate) fn commutes(self) -> bool {
        use Op::*;
        matches!(
            self,
            And | Or
                | Xor
                | IAdd
                | IMul
                | UMulHigh
                | DotHalves
                | IMin
                | IMax
                | UMin
                | UMax
                | IEq
                | FAdd
                | FMul
                | Fma
                | Fms
                | Fnma
                | FEq
                | FNe
        )
    }
}
