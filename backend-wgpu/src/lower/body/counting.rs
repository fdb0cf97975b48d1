//! Recognizes counting loops. They need no guard against running for ever, and their counters
//! need no check as indices.

use isogfx_shader::ir::{
    Binary, Block, Constant, Function, LocalId, Loop, Op, Place, Scalar, Statement, StatementKind,
    Type, ValueId, Variable,
};

use crate::lower::usage::is_zero;

/// How much of a long condition is looked at.
const MAX_CONDITIONS: usize = 16;
/// The most turns of a short loop, which is as many as FXC unrolls.
const MOST_SHORT_TURNS: f64 = 1024.0;

/// A loop that goes on only while a counter, which every turn changes once, passes a comparison.
pub struct Counting {
    counter: LocalId,
    comparison: Binary,
    /// Whether the counter is on the left of the comparison.
    rising: bool,
    /// The lowest and highest values of the counter's type, or `None` for a float.
    range: Option<(f64, f64)>,
    start: Option<f64>,
    step: (Binary, f64),
    /// Whether the body only ever sees values that have just passed the comparison.
    tested_in_body: bool,
    bound: Option<f64>,
}

impl Counting {
    /// Why a loop, which follows the statements `before`, ends whatever its inputs are.
    pub fn of(function: &Function, repeat: &Loop, before: &[Statement]) -> Option<Self> {
        let test = repeat.test.as_ref()?;
        let counting = |comparison, counter, bound, rising| {
            let variable = loaded_in(function, &test.block, counter)?;
            let Variable::Local(local) = variable.root else {
                return None;
            };
            let ((op, amount), in_continuing) = step_of(function, repeat, variable)?;
            let counting = Self {
                counter: local,
                comparison,
                rising,
                range: range_of(&function.value(counter).ty),
                start: start_of(function, before, variable),
                step: match op {
                    Binary::Subtract => (Binary::Add, -amount),
                    Binary::ShiftLeft if (1.0..31.0).contains(&amount) => {
                        (Binary::Multiply, (1 << amount as u32).into())
                    }
                    Binary::ShiftRight if (1.0..31.0).contains(&amount) => {
                        (Binary::Divide, (1 << amount as u32).into())
                    }
                    _ => (op, amount),
                },
                tested_in_body: in_continuing && test.before_first_turn,
                bound: number(function, bound),
            };
            counting.ends().then_some(counting)
        };
        implied(function, &test.block, test.condition)
            .into_iter()
            .find_map(|condition| {
                let Op::Binary(comparison, left, right) = function.value(condition).op else {
                    return None;
                };
                counting(comparison, left, right, true)
                    .or_else(|| counting(comparison, right, left, false))
            })
    }

    fn ends(&self) -> bool {
        let ordered = matches!(self.comparison, Binary::Less | Binary::LessEqual);
        let Some((lowest, highest)) = self.range else {
            // Floats must stay where a step is not lost to rounding.
            let within =
                |number: Option<f64>, most: f64| number.is_some_and(|number| number.abs() < most);
            return ordered
                && match self.step {
                    (Binary::Add, amount) => {
                        let most = amount.abs() * 1e6;
                        (amount > 0.0) == self.rising
                            && amount.abs() > 1e-20
                            && within(self.start, most)
                            && within(self.bound, most)
                    }
                    (Binary::Multiply, 1.01..) => {
                        self.rising && self.start > Some(1e-20) && within(self.bound, 1e20)
                    }
                    _ => false,
                };
        };
        match (self.comparison, self.step, self.bound) {
            // An odd step comes by every value, and so by one that fails the test.
            (Binary::Less, (Binary::Add, amount), _)
            | (Binary::NotEqual, (Binary::Add, amount), Some(_))
                if amount % 2.0 != 0.0 =>
            {
                true
            }
            (_, step, Some(bound)) if ordered => match step {
                (Binary::Add, amount @ 1.0..) if self.rising => bound + amount <= highest,
                (Binary::Add, amount @ ..=-1.0) if !self.rising => bound + amount >= lowest,
                (Binary::Multiply, factor @ 2.0..) if self.rising => {
                    // A product that wraps may be zero, and stay so. A `do` loop multiplies its start untested.
                    self.start
                        .is_some_and(|start| start > 0.0 && start.max(bound) * factor <= highest)
                }
                (Binary::Divide, 2.0..) if !self.rising => {
                    bound >= f64::from(self.comparison == Binary::LessEqual)
                }
                _ => false,
            },
            _ => false,
        }
    }

    /// Whether it ends after few turns, however its body runs.
    pub fn is_short(&self) -> bool {
        match (self.step, self.start.zip(self.bound)) {
            ((Binary::Add, amount), Some((start, bound))) => {
                let turns = (bound - start) / amount;
                // A counter that starts at its bound, or skips it, may go all the way round.
                (1.0..=MOST_SHORT_TURNS).contains(&turns)
                    && (amount > 0.0) == self.rising
                    && self.comparison != Binary::NotEqual
                    && self.range.is_none_or(|(lowest, highest)| {
                        (lowest..=highest).contains(&(bound + amount))
                    })
            }
            ((Binary::Add, _), None) => false,
            _ => self.range.is_some(),
        }
    }

    /// The counter and its highest value in the body, if it is an integer that is never negative.
    pub fn highest_in_body(&self) -> Option<(LocalId, u32)> {
        let ((_, highest), bound, (Binary::Add, amount @ 1.0..)) =
            (self.range?, self.bound?, self.step)
        else {
            return None;
        };
        let last = match self.comparison {
            Binary::Less => bound - 1.0,
            Binary::LessEqual => bound,
            _ => return None,
        };
        let steady =
            self.tested_in_body && self.rising && self.start? >= 0.0 && last + amount <= highest;
        steady.then_some((self.counter, last as u32))
    }
}

/// The conditions that hold whenever `condition`, which `block` computes, does.
fn implied(function: &Function, block: &Block, condition: ValueId) -> Vec<ValueId> {
    let (mut pending, mut found) = (vec![condition], Vec::new());
    while let Some(condition) = pending.pop().filter(|_| found.len() < MAX_CONDITIONS) {
        found.push(condition);
        match &function.value(condition).op {
            &Op::Binary(Binary::And, a, b) => pending.extend([a, b]),
            &Op::Select(a, b, otherwise) if is_zero(function, otherwise) => pending.extend([a, b]),
            // `a && b` is a branch on `a`, whose other side stores false.
            Op::Load(result) => pending.extend(block.windows(2).find_map(|pair| {
                match (&pair[0].kind, &pair[1].kind) {
                    (StatementKind::If(a, _, otherwise), &StatementKind::Let(load))
                        if load == condition =>
                    {
                        let [
                            Statement {
                                kind: StatementKind::Store(place, value),
                                ..
                            },
                        ] = &otherwise[..]
                        else {
                            return None;
                        };
                        (place == result && place.path.is_empty() && is_zero(function, *value))
                            .then_some(*a)
                    }
                    _ => None,
                }
            })),
            _ => {}
        }
    }
    found
}

fn range_of(ty: &Type) -> Option<(f64, f64)> {
    match ty {
        Type::Scalar(Scalar::I32) => Some((i32::MIN.into(), i32::MAX.into())),
        Type::Scalar(Scalar::U32) => Some((0.0, u32::MAX.into())),
        _ => None,
    }
}

/// The value of a 32-bit constant.
fn number(function: &Function, id: ValueId) -> Option<f64> {
    let value = function.value(id);
    let Op::Constant(constant @ (Constant::Zero | Constant::Scalar(_))) = &value.op else {
        return None;
    };
    let bits = constant.bits() as u32;
    match value.ty {
        Type::Scalar(Scalar::I32) => Some(bits.cast_signed().into()),
        Type::Scalar(Scalar::U32) => Some(bits.into()),
        Type::Scalar(Scalar::F32) => Some(f32::from_bits(bits).into()),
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

fn start_of(function: &Function, before: &[Statement], counter: &Place) -> Option<f64> {
    match &before.last()?.kind {
        StatementKind::Store(place, value) if place == counter => number(function, *value),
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

/// The one change that every turn makes to `counter`, and whether it is in `continuing`.
fn step_of(function: &Function, repeat: &Loop, counter: &Place) -> Option<((Binary, f64), bool)> {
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
            (loaded_in(function, block, old)? == counter).then_some((
                (op, number(function, amount)?),
                std::ptr::eq(*block, &repeat.continuing),
            ))
        })
}
