//! Runs the transcendental functions over their range, against `f64` and Vulkan's precision.

#![allow(clippy::disallowed_methods, reason = "the checks have a margin")]

use std::f64::consts::PI;

use isogfx::{
    Backend, ShaderSource, Stage,
    testing::{self, Slice},
};
use libtest_mimic::Trial;

/// A GLSL expression of `x`, its exact value, and how far off it may be for an `x` and that value.
type Function = (&'static str, fn(f64) -> f64, fn(f64, f64) -> f64);

const FUNCTIONS: &[Function] = &[
    ("1.0 / x", f64::recip, |_, y| ulps(2.5, y)),
    ("inversesqrt(x)", |x| x.sqrt().recip(), |_, y| ulps(2.0, y)),
    ("sqrt(x)", f64::sqrt, |_, y| ulps(4.5, y)),
    ("exp(x)", f64::exp, exponential),
    ("exp2(x)", f64::exp2, exponential),
    ("log(x)", f64::ln, logarithm),
    ("log2(x)", f64::log2, logarithm),
    (
        "pow(x, 2.25)",
        |x| x.powf(2.25),
        |x, y| exponential(y.log2(), y) + y * 2.25 * logarithm(x, x.log2()),
    ),
    ("sin(x)", f64::sin, |x, _| circular(x)),
    ("cos(x)", f64::cos, |x, _| circular(x)),
    ("tan(x)", f64::tan, |x, y| {
        circular(x) * (1.0 + y.abs()) / x.cos().abs()
    }),
    // Vulkan allows these 4096 units. As our own polynomials they are held to far less.
    ("asin(x)", f64::asin, |_, y| ulps(16.0, y)),
    ("acos(x)", f64::acos, |_, y| ulps(16.0, y)),
    ("atan(x)", f64::atan, |_, y| ulps(16.0, y)),
    ("atan(x, -1.5)", |x| x.atan2(-1.5), |_, y| ulps(16.0, y)),
    // These inherit the errors of an exponential or a logarithm, and of a few other operations.
    ("sinh(x)", f64::sinh, |x, y| {
        exponential(x, y) + ulps(8.0, y)
    }),
    ("cosh(x)", f64::cosh, |x, y| {
        exponential(x, y) + ulps(4.0, y)
    }),
    ("tanh(x)", f64::tanh, |_, y| ulps(16.0, y)),
    ("asinh(x)", f64::asinh, |_, y| ulps(24.0, y)),
    ("acosh(x)", f64::acosh, |_, y| ulps(8.0, y.max(1.0))),
    ("atanh(x)", f64::atanh, |_, y| ulps(24.0, y)),
];

/// So many units in the last place of the `f32` nearest to `exact`.
fn ulps(count: f64, exact: f64) -> f64 {
    let magnitude = (exact as f32).abs();
    count * f64::from(magnitude.next_up() - magnitude)
}

fn exponential(x: f64, exact: f64) -> f64 {
    ulps(3.0 + 2.0 * x.abs(), exact)
}

fn logarithm(x: f64, exact: f64) -> f64 {
    if (0.5..=2.0).contains(&x) {
        2_f64.powi(-21)
    } else {
        ulps(3.0, exact)
    }
}

fn circular(x: f64) -> f64 {
    if x.abs() <= PI {
        2_f64.powi(-11)
    } else {
        f64::INFINITY
    }
}

pub fn trials(backend: Backend) -> Vec<Trial> {
    let trial = |function: &'static Function| {
        Trial::test(format!("precision::{backend}::{}", function.0), move || {
            check(backend, function)
        })
    };
    FUNCTIONS.iter().map(trial).collect()
}

fn check(
    backend: Backend,
    &(call, exact, allowed): &Function,
) -> Result<(), libtest_mimic::Failed> {
    // Vulkan defines a division only for a divisor up to 2^126.
    let is_ordinary = |x: f32| x.is_normal() && x.abs() < 2_f32.powi(126);
    let everywhere = (0..u32::MAX).step_by(200_003).map(f32::from_bits);
    let near_one = (-8000..8000).map(|step| step as f32 / 2003.0);
    let inputs = everywhere
        .chain(near_one)
        .filter(|&x| is_ordinary(x) && is_ordinary(exact(x.into()) as f32));
    let inputs: Vec<f32> = inputs.collect();
    let shader = format!(
        "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Values {{ float values[]; }};
        void main() {{
            if (gl_GlobalInvocationID.x >= values.length()) return;
            float x = values[gl_GlobalInvocationID.x];
            values[gl_GlobalInvocationID.x] = {call};
        }}"
    );
    let (source, groups) = (
        ShaderSource::glsl(Stage::Compute, shader),
        inputs.len().div_ceil(64) as u32,
    );
    let mut results = inputs.clone();
    testing::compute(
        &testing::device_with(backend),
        &source,
        [groups, 1, 1],
        [Slice::output(&mut results)],
    )?;
    for (x, found) in inputs.into_iter().map(f64::from).zip(results) {
        let (wanted, margin) = (exact(x), allowed(x, exact(x)));
        let is_near = (f64::from(found) - wanted).abs() <= margin;
        assert!(
            is_near || margin.is_infinite(),
            "at {x:e}, {call} is {found:e}, not {wanted:e} ± {margin:e}"
        );
    }
    Ok(())
}
