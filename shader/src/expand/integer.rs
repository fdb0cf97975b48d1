//! Bit fields, bit counts and extended arithmetic, on 32-bit integers.

use super::Term;
use crate::ir::{
    Scalar::{I32, U32},
    Unary,
};

/// The sum and its carry.
pub(crate) fn add_carry<'a>(arguments: &[Term<'a>]) -> [Term<'a>; 2] {
    let sum = arguments[0] + arguments[1];
    [sum, sum.below(arguments[0]).to(U32)]
}

/// The difference and its borrow.
pub(crate) fn subtract_borrow<'a>(arguments: &[Term<'a>]) -> [Term<'a>; 2] {
    let (a, b) = (arguments[0], arguments[1]);
    [a - b, a.below(b).to(U32)]
}

/// The high and the low half of the 64-bit product.
pub(crate) fn multiply_extended<'a>(arguments: &[Term<'a>]) -> [Term<'a>; 2] {
    let (a, b) = (arguments[0], arguments[1]);
    let halves = |x: Term<'a>| (x.cast(U32) >> 16, x.cast(U32) & 0xffff);
    let ((a_high, a_low), (b_high, b_low)) = (halves(a), halves(b));
    let first = a_high * b_low + ((a_low * b_low) >> 16);
    let second = a_low * b_high + (first & 0xffff);
    let high = a_high * b_high + (first >> 16) + (second >> 16);
    match a.scalar() {
        // Read as unsigned, a negative factor is 2^32 too large.
        I32 => [high.cast(I32) - (a >> 31 & b) - (b >> 31 & a), a * b],
        _ => [high, a * b],
    }
}

/// The offset and width of a field, cut down to what fits in 32 bits.
fn field<'a>(offset: Term<'a>, count: Term<'a>) -> (Term<'a>, Term<'a>) {
    let offset = offset.cast(U32).min(32);
    (offset, count.cast(U32).min(offset.like(32) - offset))
}

pub(crate) fn extract_bits<'a>(value: Term<'a>, offset: Term<'a>, count: Term<'a>) -> Term<'a> {
    let (offset, count) = field(offset, count);
    let spare = count.like(32) - count;
    (value << (spare - offset) >> spare).unless(count.equals(0), 0)
}

pub(crate) fn insert_bits<'a>(
    base: Term<'a>,
    new: Term<'a>,
    offset: Term<'a>,
    count: Term<'a>,
) -> Term<'a> {
    let (offset, count) = field(offset, count);
    let mask = low_bits(count) << offset;
    base ^ (base ^ new << offset) & mask.cast(base.scalar())
}

/// A `u32` with the lowest `count` bits set, for a count from 0 to 32.
pub(super) fn low_bits(count: Term<'_>) -> Term<'_> {
    ((count.like(1) << count) - 1).unless(count.equals(32), -1)
}

fn on_bits(x: Term<'_>, op: Unary) -> Term<'_> {
    x.cast(U32).unary(op).cast(x.scalar())
}

pub(crate) fn reverse_bits(x: Term<'_>) -> Term<'_> {
    on_bits(x, Unary::BitReverse)
}

pub(crate) fn count_ones(x: Term<'_>) -> Term<'_> {
    on_bits(x, Unary::BitCount)
}

pub(crate) fn leading_zeros(x: Term<'_>) -> Term<'_> {
    on_bits(x, Unary::LeadingZeros)
}

pub(crate) fn trailing_zeros(x: Term<'_>) -> Term<'_> {
    count_ones(!x & (x - 1))
}

/// The position of the lowest set bit, or all ones.
pub(crate) fn lowest_bit(x: Term<'_>) -> Term<'_> {
    x.like(31) - leading_zeros(x & !(x - 1))
}

/// The position of the highest bit that is set, or in a negative number clear; or all ones.
pub(crate) fn highest_bit(x: Term<'_>) -> Term<'_> {
    let magnitude = if x.scalar().is_signed() {
        x ^ x >> 31
    } else {
        x
    };
    x.like(31) - leading_zeros(magnitude)
}
