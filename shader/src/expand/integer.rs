//! Extended arithmetic, bit fields and bit counts, of integers of any size.

use super::Term;
use crate::ir::{
    Scalar::{U32, U64},
    Unary,
};

/// The sum and its carry.
pub(crate) fn add_carry<'a>(arguments: &[Term<'a>]) -> [Term<'a>; 2] {
    let sum = arguments[0] + arguments[1];
    [sum, sum.below(arguments[0]).to(sum.scalar())]
}

/// The difference and its borrow.
pub(crate) fn subtract_borrow<'a>(arguments: &[Term<'a>]) -> [Term<'a>; 2] {
    let (a, b) = (arguments[0], arguments[1]);
    [a - b, a.below(b).to(a.scalar())]
}

/// The high and the low half of the product that is twice as wide.
pub(crate) fn multiply_extended<'a>(arguments: &[Term<'a>]) -> [Term<'a>; 2] {
    let (a, b) = (arguments[0], arguments[1]);
    let (half, unsigned) = (bit_count(a) / 2, a.scalar().with_sign(false));
    let mask = (1 << half) - 1;
    let halves = |x: Term<'a>| (x.cast(unsigned) >> half, x.cast(unsigned) & mask);
    let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
    let first = a_high * b_low + ((a_low * b_low) >> half);
    let second = a_low * b_high + (first & mask);
    let high = a_high * b_high + (first >> half) + (second >> half);
    if !a.scalar().is_signed() {
        return [high, a * b];
    }
    // Read as unsigned, a negative factor is too large by one unit of the high half.
    let top = 2 * half - 1;
    [
        high.cast(a.scalar()) - (a >> top & b) - (b >> top & a),
        a * b,
    ]
}

fn bit_count(x: Term<'_>) -> i64 {
    (x.scalar().size() * 8).into()
}

/// The offset and width of a field, cut down to what fits in `value`.
fn field<'a>(value: Term<'a>, offset: Term<'a>, count: Term<'a>) -> (Term<'a>, Term<'a>) {
    let offset = offset.to(U32).min(bit_count(value));
    (
        offset,
        count.to(U32).min(offset.like(bit_count(value)) - offset),
    )
}

pub(crate) fn extract_bits<'a>(value: Term<'a>, offset: Term<'a>, count: Term<'a>) -> Term<'a> {
    let (offset, count) = field(value, offset, count);
    let spare = count.like(bit_count(value)) - count;
    (value << (spare - offset) >> spare).unless(count.equals(0), 0)
}

pub(crate) fn insert_bits<'a>(
    base: Term<'a>,
    new: Term<'a>,
    offset: Term<'a>,
    count: Term<'a>,
) -> Term<'a> {
    let (offset, count) = field(base, offset, count);
    let mask = low_bits(base.at(0), count) << offset;
    base & !mask | new << offset & mask
}

/// A number like `model` whose lowest `count` bits are set, which may be none or all.
pub(super) fn low_bits<'a>(model: Term<'a>, count: Term<'a>) -> Term<'a> {
    ((model.like(1) << count) - 1).unless(count.equals(bit_count(model)), -1)
}

/// The bits of `x` as `u32`: the lowest 32, with zeros for any that it lacks, and any above those.
fn words(x: Term<'_>) -> (Term<'_>, Option<Term<'_>>) {
    match bit_count(x) {
        64 => (x.to(U32), Some((x >> 32).to(U32))),
        32 => (x.cast(U32), None),
        bits => (x.to(U32) & ((1 << bits) - 1), None),
    }
}

pub(crate) fn reverse_bits(x: Term<'_>) -> Term<'_> {
    let (low, high) = words(x);
    let low = low.unary(Unary::BitReverse);
    let reversed = match high {
        Some(high) => low.to(U64) << 32 | high.unary(Unary::BitReverse).to(U64),
        None if bit_count(x) < 32 => low >> (32 - bit_count(x)),
        None => low,
    };
    reversed.to(x.scalar())
}

pub(crate) fn count_ones(x: Term<'_>) -> Term<'_> {
    let (low, high) = words(x);
    let low = low.unary(Unary::BitCount);
    high.map_or(low, |high| low + high.unary(Unary::BitCount))
        .to(x.scalar())
}

pub(crate) fn leading_zeros(x: Term<'_>) -> Term<'_> {
    let (low, high) = words(x);
    let low = low.unary(Unary::LeadingZeros);
    let zeros = match high {
        Some(high) => high
            .unary(Unary::LeadingZeros)
            .unless(high.equals(0), low + 32),
        None if bit_count(x) < 32 => low - (32 - bit_count(x)),
        None => low,
    };
    zeros.to(x.scalar())
}

pub(crate) fn trailing_zeros(x: Term<'_>) -> Term<'_> {
    count_ones(!x & (x - 1))
}

/// The position of the lowest set bit, or all ones.
pub(crate) fn lowest_bit(x: Term<'_>) -> Term<'_> {
    x.like(bit_count(x) - 1) - leading_zeros(x & !(x - 1))
}

/// The position of the highest bit that is set, or in a negative number clear; or all ones.
pub(crate) fn highest_bit(x: Term<'_>) -> Term<'_> {
    let top = bit_count(x) - 1;
    x.like(top)
        - leading_zeros(if x.scalar().is_signed() {
            x ^ x >> top
        } else {
            x
        })
}
