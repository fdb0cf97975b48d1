//! Expansions, evaluated by folding, against `f64` and against Rust's own integer operations.

#![allow(clippy::disallowed_methods, reason = "the checks have a margin")]

use proptest::prelude::*;

use super::{
    Formula, PairFormula, Term, float, geometric, integer, packing, subgroup, transcendental,
};
use crate::{
    builder::{Builder, fold},
    ir::{Constant, Scalar, Type, ValueId},
};

/// The bits of every component of a constant.
fn components(builder: &mut Builder, value: ValueId) -> Vec<u64> {
    if let Type::Scalar(_) = builder.ty(value) {
        return vec![builder.constant_of(value).expect("a constant").bits()];
    }
    let parts = builder.parts(value);
    parts
        .into_iter()
        .flat_map(|part| components(builder, part))
        .collect()
}

fn vector(builder: &mut Builder, scalar: Scalar, bits: &[u64]) -> ValueId {
    let parts = bits
        .iter()
        .map(|&bits| builder.constant(Type::Scalar(scalar), Constant::Scalar(bits)));
    let parts: Vec<_> = parts.collect();
    builder.vector(&parts)
}

fn evaluate(formula: Formula, arguments: &[(Scalar, &[u64])]) -> Vec<u64> {
    let mut builder = Builder::default();
    let arguments = arguments
        .iter()
        .map(|(scalar, bits)| vector(&mut builder, *scalar, bits));
    let arguments: Vec<_> = arguments.collect();
    let result = formula.apply(&mut builder, &arguments);
    components(&mut builder, result)
}

fn evaluate_pair(formula: PairFormula, scalar: Scalar, arguments: &[u64]) -> [u64; 2] {
    let mut builder = Builder::default();
    let arguments = arguments
        .iter()
        .map(|&bits| vector(&mut builder, scalar, &[bits]));
    let arguments: Vec<_> = arguments.collect();
    let results = builder.expand(&arguments, |terms| formula(terms).map(|term| term.id));
    results.map(|result| components(&mut builder, result)[0])
}

fn single(x: f32) -> u64 {
    x.to_bits().into()
}

fn word(formula: Formula, scalar: Scalar, arguments: &[u32]) -> u32 {
    let arguments: Vec<_> = arguments.iter().map(|&bits| [u64::from(bits)]).collect();
    let arguments: Vec<_> = arguments.iter().map(|bits| (scalar, &bits[..])).collect();
    evaluate(formula, &arguments)[0] as u32
}

/// The error of an `f32` in units of the last place of the exact value.
fn ulps(bits: u32, exact: f64) -> f64 {
    let unit = (exact as f32).abs().next_up() - (exact as f32).abs();
    (f64::from(f32::from_bits(bits)) - exact).abs() / f64::from(unit)
}

#[test]
fn transcendentals_stay_within_a_few_ulps_over_their_whole_range() {
    type Case = (
        &'static str,
        fn(Term<'_>) -> Term<'_>,
        fn(f64) -> f64,
        fn(f64) -> f64,
    );
    // An exponential inherits the rounding of its argument, as Vulkan allows.
    let exponential = |x: f64| 3.0 + 2.0 * x.abs();
    let cases: [Case; 12] = [
        ("exp", transcendental::exp, libm::exp, exponential),
        ("log", transcendental::log, libm::log, |_| 2.0),
        ("tan", transcendental::tan, libm::tan, |_| 3.0),
        ("asin", transcendental::asin, libm::asin, |_| 5.0),
        ("acos", transcendental::acos, libm::acos, |_| 4.0),
        ("atan", transcendental::atan, libm::atan, |_| 4.0),
        ("sinh", transcendental::sinh, libm::sinh, exponential),
        ("cosh", transcendental::cosh, libm::cosh, exponential),
        ("tanh", transcendental::tanh, libm::tanh, |_| 4.0),
        ("asinh", transcendental::asinh, libm::asinh, |_| 5.0),
        ("acosh", transcendental::acosh, f64::acosh, |x| {
            3.0 + 4.0 / libm::acosh(x)
        }),
        ("atanh", transcendental::atanh, libm::atanh, |_| 5.0),
    ];
    let everywhere = (0..u32::MAX).step_by(2_000_003).map(f32::from_bits);
    let near_one = (-600..600).map(|step| step as f32 / 401.0);
    for x in everywhere.chain(near_one).filter(|x| x.is_normal()) {
        for (name, formula, reference, allowed) in cases {
            let exact = reference(x.into());
            if (exact as f32).is_normal() {
                let error = ulps(
                    word(Formula::InF32(formula), Scalar::F32, &[x.to_bits()]),
                    exact,
                );
                assert!(
                    error <= allowed(x.into()),
                    "{name}({x:e}) is off by {error} ulps"
                );
            }
        }
    }
}

#[test]
fn atan2_covers_every_quadrant_and_the_infinities() {
    let magnitudes = [0.0, 1e-20, 0.3, 1.0, 7.5, 1e15, f32::INFINITY];
    let values = || magnitudes.into_iter().flat_map(|x| [x, -x]);
    for (y, x) in values().flat_map(|y| values().map(move |x| (y, x))) {
        let angle = word(
            Formula::Two(transcendental::atan2),
            Scalar::F32,
            &[y.to_bits(), x.to_bits()],
        );
        let error = ulps(angle, libm::atan2(y.into(), x.into()));
        assert!(
            error <= 4.0 || (x == 0.0 && y == 0.0),
            "atan({y}, {x}) is off by {error} ulps"
        );
    }
}

#[test]
fn packing_rounds_clamps_and_puts_the_first_component_lowest() {
    let floats = [0.5, 2.0, -1.0, 0.25].map(single);
    let pack = |formula, count| evaluate(Formula::One(formula), &[(Scalar::F32, &floats[..count])]);
    assert_eq!(pack(packing::pack_unorm, 4), [0x4000_ff80]);
    assert_eq!(pack(packing::pack_snorm, 4), [0x2081_7f40]);
    assert_eq!(pack(packing::pack_half, 2), [0x4000_3800]);
    let unpack = |formula, bits| evaluate(Formula::One(formula), &[(Scalar::U32, &[bits])]);
    assert_eq!(
        unpack(|x| packing::unpack_unorm(x, 2), 0xffff_0000),
        [0.0, 1.0].map(single)
    );
    assert_eq!(
        unpack(|x| packing::unpack_snorm(x, 4), 0x007f_8180),
        [-1.0, -1.0, 1.0, 0.0].map(single)
    );
    assert_eq!(
        unpack(packing::unpack_half, 0xc000_3800),
        [0.5, -2.0].map(single)
    );
}

#[test]
fn a_matrix_times_its_inverse_is_the_identity() {
    for size in 2..=4 {
        let mut builder = Builder::default();
        let entry = |column: usize, row: usize| {
            libm::sin((column * column * 7 + row * row * row + column * row) as f64 + 1.0)
        };
        let columns = (0..size).map(|column| {
            let bits: Vec<_> = (0..size).map(|row| entry(column, row).to_bits()).collect();
            vector(&mut builder, Scalar::F64, &bits)
        });
        let columns: Vec<_> = columns.collect();
        let matrix = builder.matrix(&columns);
        let inverse = Formula::One(geometric::inverse).apply(&mut builder, &[matrix]);
        let product = builder.multiply(matrix, inverse);
        for (index, bits) in components(&mut builder, product).into_iter().enumerate() {
            let wanted = f64::from(index % (size + 1) == 0);
            assert!(
                (f64::from_bits(bits) - wanted).abs() < 1e-12,
                "{size}x{size}, component {index}"
            );
        }
    }
}

#[test]
fn float_to_integer_conversion_saturates_as_drivers_do() {
    let convert =
        |x: f32, to: fn(Term<'_>) -> Term<'_>| word(Formula::One(to), Scalar::F32, &[x.to_bits()]);
    assert_eq!(convert(1e20, |x| x.to(Scalar::I32)), 0x7fff_ff80);
    assert_eq!(convert(1e20, |x| x.to(Scalar::U32)), 0xffff_ff00);
    assert_eq!(convert(f32::NAN, |x| x.to(Scalar::I32)), 0x8000_0000);
    assert_eq!(convert(f32::NAN, |x| x.to(Scalar::U32)), 0);
    assert_eq!(
        convert(-2.9, |x| x.to(Scalar::I32)),
        (-2i32).cast_unsigned()
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn extended_products_match_64_bit_arithmetic(a: u32, b: u32) {
        let halves = |product: u64| [product >> 32, product & 0xffff_ffff];
        let product = |scalar| evaluate_pair(integer::multiply_extended, scalar, &[a.into(), b.into()]);
        prop_assert_eq!(product(Scalar::U32), halves(u64::from(a) * u64::from(b)));
        let signed = i64::from(a.cast_signed()) * i64::from(b.cast_signed());
        prop_assert_eq!(product(Scalar::I32), halves(signed.cast_unsigned()));
    }

    #[test]
    fn bit_fields_may_be_empty_full_or_too_long(base: u32, new: u32, offset in 0..40u32, count in 0..40u32) {
        let mask = (((1u128 << count) - 1) << offset) as u32;
        let inserted = word(Formula::Four(integer::insert_bits), Scalar::U32, &[base, new, offset, count]);
        prop_assert_eq!(inserted, base & !mask | new.unbounded_shl(offset) & mask);
        let extracted = word(Formula::Three(integer::extract_bits), Scalar::U32, &[base, offset, count]);
        prop_assert_eq!(extracted, (base & mask).unbounded_shr(offset));
    }

    #[test]
    fn bit_searches_give_all_ones_when_they_find_nothing(bits: u32, shift in 0..40u32) {
        let (low, high) = (bits.unbounded_shr(shift), bits.unbounded_shl(shift));
        let highest = low.checked_ilog2().unwrap_or(u32::MAX);
        prop_assert_eq!(word(Formula::One(integer::highest_bit), Scalar::U32, &[low]), highest);
        prop_assert_eq!(word(Formula::One(integer::highest_bit), Scalar::I32, &[!(low >> 1)]), highest.wrapping_sub((low != 0).into()));
        let lowest = if high == 0 { u32::MAX } else { high.trailing_zeros() };
        prop_assert_eq!(word(Formula::One(integer::lowest_bit), Scalar::I32, &[high]), lowest);
        prop_assert_eq!(word(Formula::One(integer::trailing_zeros), Scalar::U32, &[high]), high.trailing_zeros());
    }

    #[test]
    fn bit_functions_take_every_size(bits: u64, shift in 0..64u32, offset in 0..8u64, count in 0..=64u64) {
        for scalar in [Scalar::I8, Scalar::U16, Scalar::I64, Scalar::U64] {
            let spare = 64 - scalar.size() * 8;
            let x = bits >> shift << spare >> spare;
            let run = |formula| evaluate(formula, &[(scalar, &[x]), (Scalar::I32, &[offset]), (Scalar::I32, &[count])])[0];
            prop_assert_eq!(run(Formula::One(integer::count_ones)), u64::from(x.count_ones()));
            prop_assert_eq!(run(Formula::One(integer::leading_zeros)), u64::from(x.leading_zeros() - spare));
            prop_assert_eq!(run(Formula::One(integer::reverse_bits)), x.reverse_bits() >> spare);
            if !scalar.is_signed() {
                prop_assert_eq!(run(Formula::Three(integer::extract_bits)), x >> offset & ((1u128 << count) - 1) as u64);
            }
        }
    }

    #[test]
    fn frexp_and_ldexp_match_libm(x: f64, y: f32, exponent in -400..400i32) {
        for (scalar, bits) in [(Scalar::F64, x.to_bits()), (Scalar::F32, single(y))] {
            let number = fold::to_float(scalar, bits);
            let (significand, power) = libm::frexp(number);
            let wanted = [fold::from_float(scalar, significand), power.cast_unsigned().into()];
            prop_assert_eq!(evaluate_pair(float::frexp, scalar, &[bits]), wanted);
            let arguments = [(scalar, &[bits][..]), (Scalar::I32, &[exponent.cast_unsigned().into()])];
            let scaled = evaluate(Formula::Two(float::ldexp), &arguments)[0];
            prop_assert_eq!(scaled, fold::from_float(scalar, libm::ldexp(number, exponent)));
        }
    }

    #[test]
    fn ballots_are_searched_and_counted_across_their_words(bits: u128, shift in 0..128u32, end in 1..=128u32) {
        let ballot = (bits | 1) << shift;
        let words = [0, 32, 64, 96].map(|start| u64::from((ballot >> start) as u32));
        let run = |formula| evaluate(formula, &[(Scalar::U32, &words), (Scalar::U32, &[end.into()])])[0] as u32;
        let below = ballot & (u128::MAX >> (128 - end));
        prop_assert_eq!(run(Formula::One(subgroup::ballot_lowest)), shift);
        prop_assert_eq!(run(Formula::Two(subgroup::ballot_count)), below.count_ones());
        prop_assert_eq!(run(Formula::Two(subgroup::ballot_highest)), below.checked_ilog2().unwrap_or(u32::MAX));
    }
}
