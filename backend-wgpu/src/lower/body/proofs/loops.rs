//! A loop that is taken to end does, and its counter stays below the bound that is given for it.

use isogfx_shader::evaluate::binary;
use isogfx_shader::ir::{Binary, Scalar, StatementKind};
use proptest::prelude::*;
use proptest::sample::select;

use super::{compile, config, word};
use crate::lower::body::counting::Counting;

/// More than a short loop has.
const TURNS_RUN: usize = 1100;

/// What is proven of the one loop in `code`.
fn counting(code: &str) -> Option<Counting> {
    let module = compile(code);
    let function = module.function(module.entry);
    let mut statements = function.body.iter().enumerate();
    let proof = statements.find_map(|(at, statement)| match &statement.kind {
        StatementKind::Loop(repeat) => Some(Counting::of(function, repeat, &function.body[..at])),
        _ => None,
    });
    proof.expect("the code has a loop")
}

fn is_proven(code: &str) -> bool {
    counting(code).is_some()
}

/// Where the counter changes.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    For,
    While,
    Do,
}

/// A loop over one counter. Its numbers are the bits of `scalar`s.
#[derive(Clone, Copy, Debug)]
struct Case {
    scalar: Scalar,
    form: Form,
    start: u32,
    comparison: (&'static str, Binary),
    counter_on_left: bool,
    bound: u32,
    step: (&'static str, Binary),
    amount: u32,
    /// Whether the start and the bound are constants, or come from a buffer.
    constant: [bool; 2],
}

impl Case {
    fn glsl(&self) -> String {
        let (ty, cast) = match self.scalar {
            Scalar::F32 => ("float", "uintBitsToFloat"),
            Scalar::I32 => ("int", "int"),
            _ => ("uint", "uint"),
        };
        let number = |bits: u32, constant| match constant {
            true => format!("{cast}({bits}u)"),
            false => format!("{cast}(u)"),
        };
        let (start, bound) = (
            number(self.start, self.constant[0]),
            number(self.bound, self.constant[1]),
        );
        let test = match self.counter_on_left {
            true => format!("i {} {bound}", self.comparison.0),
            false => format!("{bound} {} i", self.comparison.0),
        };
        let step = format!("i {}= {}", self.step.0, number(self.amount, true));
        match self.form {
            Form::For => format!("for ({ty} i = {start}; {test}; {step}) n++;"),
            Form::While => format!("{ty} i = {start}; while ({test}) {{ n++; {step}; }}"),
            Form::Do => format!("{ty} i = {start}; do {{ n++; {step}; }} while ({test});"),
        }
    }

    fn passes(&self, counter: u32) -> bool {
        let (left, right) = if self.counter_on_left {
            (counter, self.bound)
        } else {
            (self.bound, counter)
        };
        binary(self.comparison.1, self.scalar, left.into(), right.into()) != 0
    }

    fn next(&self, counter: u32) -> u32 {
        binary(self.step.1, self.scalar, counter.into(), self.amount.into()) as u32
    }

    /// The counter at the start of each turn, for as many turns as are run.
    fn turns(&self) -> Vec<u32> {
        let first = (self.form == Form::Do || self.passes(self.start)).then_some(self.start);
        let next = |&counter: &u32| Some(self.next(counter)).filter(|&next| self.passes(next));
        std::iter::successors(first, next).take(TURNS_RUN).collect()
    }

    /// Whether a counter that has come this far is sure to fail the test some time.
    fn must_fail_after(&self, counter: u32) -> bool {
        let adds = matches!(self.step.1, Binary::Add | Binary::Subtract);
        if self.scalar == Scalar::F32 {
            // Steps get lost to rounding first where the numbers are largest, at either end.
            let moves_on = |at: u32| {
                let [from, to] = [at, self.next(at)].map(f32::from_bits);
                if self.counter_on_left {
                    to > from
                } else {
                    to < from
                }
            };
            return self.comparison.1 != Binary::NotEqual
                && moves_on(counter)
                && moves_on(self.bound);
        }
        if !adds || self.amount == 0 {
            return false;
        }
        // The counter comes by all that equal it in the bits below the lowest bit of the step.
        let fixed = (1 << self.amount.trailing_zeros()) - 1;
        let edges = [0, u32::MAX, 1 << 31, u32::MAX >> 1, self.bound];
        edges
            .into_iter()
            .any(|edge| !self.passes(edge & !fixed | counter & fixed))
    }
}

fn case() -> impl Strategy<Value = Case> {
    use Binary::*;
    let steps = [
        ("+", Add),
        ("-", Subtract),
        ("*", Multiply),
        ("/", Divide),
        ("<<", ShiftLeft),
        (">>", ShiftRight),
    ];
    let floats = [
        0.0,
        1e-30,
        0.1,
        1.0,
        1.02,
        2.0,
        -1.0,
        -3.0,
        900.0,
        3e7,
        -3e7,
        1e30,
        f32::INFINITY,
        f32::NAN,
    ];
    let float = select(floats.map(f32::to_bits).to_vec());
    let numbers = prop_oneof![
        4 => (select(vec![Scalar::I32, Scalar::U32]), [word(), word(), word()], select(steps.to_vec())),
        1 => (Just(Scalar::F32), [float.clone(), float.clone(), float], select(steps[..4].to_vec())),
    ];
    let comparison = select(vec![("<", Less), ("<=", LessEqual), ("!=", NotEqual)]);
    let form = select(vec![Form::For, Form::While, Form::Do]);
    let mostly = || proptest::bool::weighted(0.8);
    (numbers, comparison, form, mostly(), [mostly(), mostly()]).prop_map(
        |((scalar, [start, bound, amount], step), comparison, form, counter_on_left, constant)| {
            Case {
                scalar,
                form,
                start,
                comparison,
                counter_on_left,
                bound,
                step,
                amount,
                constant,
            }
        },
    )
}

/// Few loops have all that one proof needs, so each generated loop is also tried from other starts.
fn with_other_starts(case: Case) -> [Case; 3] {
    [case.start, 1, 1 << 30].map(|start| Case { start, ..case })
}

proptest! {
    #![proptest_config(config(1000))]

    #[test]
    fn what_is_proven_of_a_loop_holds(generated in case()) {
        for case in with_other_starts(generated) {
            let code = case.glsl();
            let Some(proof) = counting(&code) else { continue };
            let turns = case.turns();
            if turns.len() == TURNS_RUN {
                prop_assert!(case.must_fail_after(turns[TURNS_RUN - 1]), "endless: {code}");
                prop_assert!(!proof.is_short(), "long: {code}");
            }
            if let Some((_, highest)) = proof.highest_in_body() {
                prop_assert!(turns.iter().all(|&it| it <= highest), "above {highest}: {code}");
            }
        }
    }
}

#[test]
fn counting_loops_are_proven_to_end() {
    for code in [
        "for (int i = 0; i < n; i++) { if (u > 1u) continue; u++; }",
        "for (int i = n; i >= -6; i -= 2) u++;",
        "for (uint i = u; i > 0u; i >>= 1) n++;",
        "for (uint i = 1u; i < 256u; i *= 2u) n++;",
        "int i = 0; while (i != 9) { u++; i++; }",
        "for (int i = 0; i < 64 && u > 0u && n > 0; i++) u *= 3u;",
        "for (float x = 0.1; x < 9.0; x *= 2.0) u++;",
    ] {
        assert!(is_proven(code), "{code}");
    }
}

#[test]
fn loops_that_may_not_end_are_not() {
    for code in [
        "for (int i = 0; i <= n; i++) u++;",
        "uint i = 0x80000000u; do i *= 2u; while (i < 256u);",
        "for (int i = 0; i < n; i += 2) u++;",
        "for (uint i = 9u; i >= 0u; i--) n++;",
        "for (uint i = u; i < 256u; i *= 2u) n++;",
        "for (int i = 0; i < 9; i++) i -= n;",
        "for (int i = 0; i != n; i++) n++;",
        "int i = 0; while (i < 9) { if (u > 1u) continue; i++; }",
        "for (float x = 0.0; x < 1e9; x++) u++;",
        "for (int i = 0; i < 64 || u > 0u; i++) u *= 3u;",
    ] {
        assert!(!is_proven(code), "{code}");
    }
}
