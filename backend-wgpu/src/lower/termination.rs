//! Proves that counting loops end, so that they need no guard against running for ever.

use isogfx_shader::ir::{
    Binary, Block, Constant, Function, Loop, Op, Place, Scalar, Statement, StatementKind, Type,
    ValueId, Variable,
};

/// Whether a loop, which follows the statements `before`, ends whatever its inputs are.
pub fn ends(function: &Function, repeat: &Loop, before: &[Statement]) -> bool {
    let Some(test) = &repeat.test else {
        return false;
    };
    let (comparison, left, right) = match function.value(test.condition).op {
        Op::Constant(Constant::Zero | Constant::Scalar(0)) => return true,
        Op::Binary(comparison, left, right) => (comparison, left, right),
        _ => return false,
    };
    [(left, right, true), (right, left, false)]
        .into_iter()
        .any(|(counter, bound, rising)| {
            let counting = loaded_in(function, &test.block, counter).and_then(|variable| {
                Some(Counting {
                    range: range_of(&function.value(counter).ty)?,
                    start: start_of(function, before, variable),
                    step: step_of(function, repeat, variable)?,
                    bound: integer(function, bound),
                })
            });
            counting.is_some_and(|counting| counting.ends(comparison, rising))
        })
}

/// A counter that is changed once in each turn.
struct Counting {
    /// The lowest and highest values of its type.
    range: (i64, i64),
    start: Option<i64>,
    step: (Binary, i64),
    bound: Option<i64>,
}

impl Counting {
    /// `rising` tells that the counter is on the left of the comparison.
    fn ends(&self, comparison: Binary, rising: bool) -> bool {
        let (lowest, highest) = self.range;
        let step = match self.step {
            (Binary::Subtract, amount) => (Binary::Add, -amount),
            (Binary::ShiftLeft, bits @ 1..31) => (Binary::Multiply, 1 << bits),
            (Binary::ShiftRight, bits @ 1..31) => (Binary::Divide, 1 << bits),
            other => other,
        };
        match (comparison, step, self.bound) {
            // An odd step comes by every value, and so by one that fails the test.
            (Binary::Less, (Binary::Add, amount), _)
            | (Binary::NotEqual, (Binary::Add, amount), Some(_))
                if amount % 2 != 0 =>
            {
                true
            }
            (Binary::Less | Binary::LessEqual, step, Some(bound)) => match step {
                (Binary::Add, amount @ 1..) if rising => bound + amount <= highest,
                (Binary::Add, amount @ ..=-1) if !rising => bound + amount >= lowest,
                (Binary::Multiply, factor @ 2..) if rising => {
                    self.start > Some(0) && bound.saturating_mul(factor) <= highest
                }
                (Binary::Divide, 2..) if !rising => {
                    bound >= i64::from(comparison == Binary::LessEqual)
                }
                _ => false,
            },
            _ => false,
        }
    }
}

fn range_of(ty: &Type) -> Option<(i64, i64)> {
    match ty {
        Type::Scalar(Scalar::I32) => Some((i32::MIN.into(), i32::MAX.into())),
        Type::Scalar(Scalar::U32) => Some((0, u32::MAX.into())),
        _ => None,
    }
}

fn integer(function: &Function, id: ValueId) -> Option<i64> {
    let value = function.value(id);
    match (&value.op, &value.ty) {
        (Op::Constant(Constant::Zero), _) => Some(0),
        (&Op::Constant(Constant::Scalar(bits)), Type::Scalar(Scalar::I32)) => {
            Some((bits as i32).into())
        }
        (&Op::Constant(Constant::Scalar(bits)), Type::Scalar(Scalar::U32)) => Some(bits as i64),
        _ => None,
    }
}

/// The local variable that `value` is read from, if that happens directly in `block`.
fn loaded_in<'f>(function: &'f Function, block: &Block, value: ValueId) -> Option<&'f Place> {
    let Op::Load(place) = &function.value(value).op else {
        return None;
    };
    let here = block
        .iter()
        .any(|statement| statement.kind == StatementKind::Let(value));
    (here && place.path.is_empty() && matches!(place.root, Variable::Local(_))).then_some(place)
}

fn start_of(function: &Function, before: &[Statement], counter: &Place) -> Option<i64> {
    match &before.last()?.kind {
        StatementKind::Store(place, value) if place == counter => integer(function, *value),
        _ => None,
    }
}

fn count_in(block: &Block, matches: &dyn Fn(&StatementKind) -> bool) -> usize {
    let in_statement = |statement: &Statement| {
        let nested = statement
            .kind
            .blocks()
            .into_iter()
            .map(|block| count_in(block, matches));
        usize::from(matches(&statement.kind)) + nested.sum::<usize>()
    };
    block.iter().map(in_statement).sum()
}

/// The one change that every turn makes to `counter`.
fn step_of(function: &Function, repeat: &Loop, counter: &Place) -> Option<(Binary, i64)> {
    let changes = |kind: &StatementKind| match kind {
        StatementKind::Store(place, _) => place.root == counter.root,
        StatementKind::Declare(local) => Variable::Local(*local) == counter.root,
        _ => false,
    };
    let blocks = [
        &repeat.test.as_ref()?.block,
        &repeat.continuing,
        &repeat.body,
    ];
    if blocks
        .iter()
        .map(|block| count_in(block, &changes))
        .sum::<usize>()
        != 1
    {
        return None;
    }
    let body_can_be_skipped = count_in(&repeat.body, &|kind| *kind == StatementKind::Continue) > 0;
    blocks[..if body_can_be_skipped { 2 } else { 3 }]
        .iter()
        .find_map(|block| {
            let change = block.iter().find(|statement| changes(&statement.kind))?;
            let StatementKind::Store(_, value) = change.kind else {
                return None;
            };
            let Op::Binary(op, old, amount) = function.value(value).op else {
                return None;
            };
            (loaded_in(function, block, old)? == counter)
                .then_some((op, integer(function, amount)?))
        })
}

#[cfg(test)]
mod tests {
    use isogfx_shader::ir::Stage;
    use isogfx_shader::{Shader, ShaderSource, Specialization};

    use super::*;

    fn is_proven(code: &str) -> bool {
        let text = format!(
            "#version 450\nlayout(binding = 0) buffer B {{ int n; uint u; }};\nvoid main() {{ {code} }}"
        );
        let shader = Shader::parse(&ShaderSource::glsl(Stage::Compute, text)).unwrap();
        let module = shader
            .module(Stage::Compute, None, &Specialization::default())
            .unwrap();
        let proven = module.functions.iter().flat_map(|function| {
            function
                .body
                .iter()
                .enumerate()
                .filter_map(move |(at, statement)| match &statement.kind {
                    StatementKind::Loop(repeat) => {
                        Some(ends(function, repeat, &function.body[..at]))
                    }
                    _ => None,
                })
        });
        proven.reduce(|a, b| a && b).expect("the code has a loop")
    }

    #[test]
    fn counting_loops_are_proven_to_end() {
        for code in [
            "for (int i = 0; i < n; i++) { if (u > 1u) continue; u++; }",
            "for (int i = n; i >= -6; i -= 2) u++;",
            "for (uint i = u; i > 0u; i >>= 1) n++;",
            "for (uint i = 1u; i < 256u; i *= 2u) n++;",
            "int i = 0; while (i != 9) { u++; i++; }",
        ] {
            assert!(is_proven(code), "{code}");
        }
    }

    #[test]
    fn loops_that_may_not_end_are_not() {
        for code in [
            "for (int i = 0; i <= n; i++) u++;",
            "for (int i = 0; i < n; i += 2) u++;",
            "for (uint i = 9u; i >= 0u; i--) n++;",
            "for (uint i = u; i < 256u; i *= 2u) n++;",
            "for (int i = 0; i < 9; i++) i -= n;",
            "for (int i = 0; i != n; i++) n++;",
            "int i = 0; while (i < 9) { if (u > 1u) continue; i++; }",
            "for (float x = 0.0; x < 1e9; x++) u++;",
        ] {
            assert!(!is_proven(code), "{code}");
        }
    }
}
