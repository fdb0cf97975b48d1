//! Subgroup functions, from the IR's ballot, broadcast, shuffle and combination.
//!
//! `id` is always the invocation's own number in its subgroup, and a ballot is a `uvec4`.

use super::{Term, common, integer};
use crate::ir::{
    Binary, Op, Scalar,
    Scalar::{I32, U32},
    Scan, Subgroup, Type, ValueId,
};

/// An exchange of `x`. A `bool` travels as a `u32`, so back ends exchange only numbers.
fn exchange(x: Term<'_>, op: impl FnOnce(ValueId) -> Subgroup) -> Term<'_> {
    let number = if x.scalar() == Scalar::Bool {
        x.to(U32)
    } else {
        x
    };
    number.emit(Op::Subgroup(op(number.id))).to(x.scalar())
}

pub(crate) fn ballot(vote: Term<'_>) -> Term<'_> {
    vote.build(|b| {
        b.emit(
            Op::Subgroup(Subgroup::Ballot(vote.id)),
            Type::Vector(U32, 4),
        )
    })
}

pub(crate) fn broadcast_first(x: Term<'_>) -> Term<'_> {
    exchange(x, Subgroup::BroadcastFirst)
}

pub(crate) fn shuffle<'a>(x: Term<'a>, source: Term<'a>) -> Term<'a> {
    let source = source.cast(U32);
    exchange(x, |value| Subgroup::Shuffle(value, source.id))
}

pub(crate) fn combine(x: Term<'_>, op: Binary, scan: Scan) -> Term<'_> {
    exchange(x, |value| Subgroup::Combine(op, scan, value))
}

pub(crate) fn shuffle_xor<'a>(x: Term<'a>, mask: Term<'a>, id: Term<'a>) -> Term<'a> {
    shuffle(x, id ^ mask)
}

pub(crate) fn shuffle_up<'a>(x: Term<'a>, delta: Term<'a>, id: Term<'a>) -> Term<'a> {
    shuffle(x, id - delta)
}

pub(crate) fn shuffle_down<'a>(x: Term<'a>, delta: Term<'a>, id: Term<'a>) -> Term<'a> {
    shuffle(x, id + delta)
}

pub(crate) fn quad_broadcast<'a>(x: Term<'a>, member: Term<'a>, id: Term<'a>) -> Term<'a> {
    shuffle(x, id & !3 | member.cast(U32) & 3)
}

pub(crate) fn elect(id: Term<'_>) -> Term<'_> {
    broadcast_first(id).equals(id)
}

pub(crate) fn any(vote: Term<'_>) -> Term<'_> {
    ballot(vote).reduce(Binary::Or).to(Scalar::Bool)
}

pub(crate) fn all(vote: Term<'_>) -> Term<'_> {
    !any(!vote)
}

pub(crate) fn all_equal(x: Term<'_>) -> Term<'_> {
    all(common::all(broadcast_first(x).equals(x)))
}

/// Whether one bit of a ballot is set.
pub(crate) fn ballot_bit<'a>(ballot: Term<'a>, position: Term<'a>) -> Term<'a> {
    let word = position >> 5;
    (ballot.build(|b| b.index(ballot.id, word.id)) >> position & 1).equals(1)
}

/// The position of each word's first bit in a ballot.
fn word_starts(any: Term<'_>) -> Term<'_> {
    Term::from_fn(4, |word| any.build(|b| b.uint(word * 32)))
}

/// The ballot that has all the bits below `end`.
fn mask_below(end: Term<'_>) -> Term<'_> {
    let counts = (end - word_starts(end)).cast(I32).clamp(0, 32).cast(U32);
    integer::low_bits(counts, counts)
}

/// How the invocations of a mask stand to the invocation at hand.
#[derive(Clone, Copy)]
pub(crate) enum Relation {
    Equal,
    GreaterEqual,
    Greater,
    LessEqual,
    Less,
}

/// `gl_SubgroupEqMask` or one of its kin, in a subgroup of `size` invocations.
pub(crate) fn mask<'a>(relation: Relation, id: Term<'a>, size: Term<'a>) -> Term<'a> {
    let (start, end) = match relation {
        Relation::Equal => (id, id + 1),
        Relation::GreaterEqual => (id, size),
        Relation::Greater => (id + 1, size),
        Relation::LessEqual => (id.like(0), id + 1),
        Relation::Less => (id.like(0), id),
    };
    mask_below(start) ^ mask_below(end)
}

/// The bits of a ballot below `end`.
fn bits_below<'a>(ballot: Term<'a>, end: Term<'a>) -> Term<'a> {
    ballot & mask_below(end)
}

/// How many of a ballot's bits below `end` are set.
pub(crate) fn ballot_count<'a>(ballot: Term<'a>, end: Term<'a>) -> Term<'a> {
    integer::count_ones(bits_below(ballot, end)).reduce(Binary::Add)
}

/// The lowest bit of a ballot that is set, or all ones.
pub(crate) fn ballot_lowest(ballot: Term<'_>) -> Term<'_> {
    (integer::lowest_bit(ballot) | word_starts(ballot)).reduce(Binary::Min)
}

/// The highest bit below `end` of a ballot that is set, or all ones.
pub(crate) fn ballot_highest<'a>(ballot: Term<'a>, end: Term<'a>) -> Term<'a> {
    let positions = integer::highest_bit(bits_below(ballot, end)) | word_starts(end);
    positions.cast(I32).reduce(Binary::Max).cast(U32)
}

/// `x` combined over the active invocations of each aligned run of `size`.
///
/// It visits each member in turn: a butterfly would lose values that pass through inactive ones.
pub(crate) fn clustered<'a>(x: Term<'a>, op: Binary, size: i64, id: Term<'a>) -> Term<'a> {
    let active = ballot(id.build(|b| b.bool(true)));
    let first = id & !(size - 1);
    let (mut sum, mut started) = (shuffle(x, first), ballot_bit(active, first));
    for member in 1..size {
        let source = first + member;
        let (value, present) = (shuffle(x, source), ballot_bit(active, source));
        sum = sum.unless(present, value.unless(started, sum.binary(op, value)));
        started = started | present;
    }
    sum
}
