//! The polynomials, against the functions of `f64`.

#![allow(clippy::disallowed_methods, reason = "the checks have a margin")]

use std::f32::consts::{FRAC_PI_2, PI};

use super::*;

type Function = fn(&mut Builder, Value) -> Value;

/// Constant folding runs the same definitions as the interpreter.
fn evaluate(function: impl Fn(&mut Builder, Value) -> Value, x: f32) -> f32 {
    let mut b = Builder::new();
    let x = b.float(x);
    let result = function(&mut b, x);
    f32::from_bits(b.constant(result).expect("it folds"))
}

fn power(x: f32, y: f32) -> f32 {
    let raise = |b: &mut Builder, x| {
        let y = b.float(y);
        pow(b, x, y)
    };
    evaluate(raise, x)
}

fn spread(low: f32, high: f32) -> impl Iterator<Item = f32> {
    (0..20_011).map(move |step| low + (high - low) * (step as f32 / 20_011.0))
}

fn units_off(actual: f32, exact: f64) -> f64 {
    let nearest = exact.abs() as f32;
    (f64::from(actual) - exact).abs() / f64::from(nearest.next_up() - nearest)
}

#[test]
fn exp2_is_within_three_units() {
    for x in spread(-126.0, 127.99).chain(spread(-1.0, 1.0)) {
        assert!(
            units_off(evaluate(exp2, x), f64::from(x).exp2()) <= 3.0,
            "{x}"
        );
    }
}

#[test]
fn log2_holds_vulkans_precision() {
    for x in spread(-126.0, 127.9)
        .map(f32::exp2)
        .chain(spread(0.25, 4.0))
    {
        let exact = f64::from(x).log2();
        let actual = evaluate(log2, x);
        if exact.abs() < 1.0 {
            // Vulkan's bound is 2^-21, whatever the result.
            assert!(
                (f64::from(actual) - exact).abs() <= exact.abs() * 4e-7,
                "{x}"
            );
        } else {
            assert!(units_off(actual, exact) <= 3.0, "{x}");
        }
        assert!(
            (f64::from(evaluate(rough_log2, x)) - exact).abs() < 1e-3,
            "{x}"
        );
    }
}

#[test]
fn sine_and_cosine_are_precise_far_from_zero() {
    for x in spread(-7.0, 7.0).chain(spread(-1e5, 1e5)) {
        let (sine, cosine) = f64::from(x).sin_cos();
        assert!((f64::from(evaluate(sin, x)) - sine).abs() < 2e-7, "{x}");
        assert!((f64::from(evaluate(cos, x)) - cosine).abs() < 2e-7, "{x}");
    }
}

#[test]
fn sine_and_cosine_of_huge_angles_stay_in_range() {
    for x in spread(20.0, 127.9).map(f32::exp2) {
        assert!(
            evaluate(sin, x).abs() <= 1.0 && evaluate(cos, -x).abs() <= 1.0,
            "{x}"
        );
    }
}

#[test]
fn powers_of_two_are_exact() {
    for exponent in -126..128 {
        let x = 2f32.powi(exponent);
        assert_eq!(evaluate(exp2, exponent as f32), x);
        assert_eq!(evaluate(log2, x), exponent as f32);
        assert_eq!(power(2.0, exponent as f32), x);
    }
}

#[test]
fn special_points_are_exact() {
    const INFINITY: f32 = f32::INFINITY;
    const NAN: f32 = f32::NAN;
    let cases: [(Function, &[(f32, f32)]); 4] = [
        (
            exp2,
            &[
                (-INFINITY, 0.0),
                (-200.0, 0.0),
                (-1e-20, 1.0),
                (128.0, INFINITY),
                (INFINITY, INFINITY),
                (NAN, NAN),
            ],
        ),
        (
            log2,
            &[
                (0.0, -INFINITY),
                (-0.0, -INFINITY),
                (-1.0, NAN),
                (-INFINITY, NAN),
                (INFINITY, INFINITY),
                (NAN, NAN),
            ],
        ),
        (
            sin,
            &[
                (0.0, 0.0),
                (1e-9, 1e-9),
                (FRAC_PI_2, 1.0),
                (-FRAC_PI_2, -1.0),
                (INFINITY, NAN),
                (NAN, NAN),
            ],
        ),
        (
            cos,
            &[
                (0.0, 1.0),
                (PI, -1.0),
                (2.0 * PI, 1.0),
                (-INFINITY, NAN),
                (NAN, NAN),
            ],
        ),
    ];
    for (function, points) in cases {
        for &(x, wanted) in points {
            let actual = evaluate(function, x);
            assert!(
                actual == wanted || actual.is_nan() && wanted.is_nan(),
                "{x} gave {actual}"
            );
        }
    }
    for (x, y, wanted) in [
        (0.0, 2.2, 0.0),
        (0.0, 0.0, 1.0),
        (1.0, 77.7, 1.0),
        (3.0, 5.0, 243.0),
        (9.0, 0.5, 3.0),
    ] {
        assert_eq!(power(x, y), wanted);
    }
}
