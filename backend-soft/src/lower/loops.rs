//! Loops. A short one with a known number of turns is unrolled, which makes its indices constant;
//! any other has its test moved to the end, so that a turn can be one straight run.

use isogfx_api::Result;
use isogfx_lanes::{Position, Value};
use isogfx_shader::ir::{Block, Loop, LoopTest, Op, Span, StatementKind, Variable};
use rustc_hash::FxHashSet;

use super::control::{Flow, Jump};
use super::counters::{Blocks, MAX_COPIES};
use super::variables::Home;
use super::{DEMOTED, Lowering, OBSERVED};

const MAX_UNROLLED_TURNS: usize = 16;
/// The most statements that one loop is unrolled to.
const MAX_UNROLLED_SIZE: usize = 600;
/// Once a program has this many values, no more loops are unrolled.
const UNROLLING_BUDGET: usize = 20_000;
/// The same, for a loop that an array in registers relies on.
const ARRAY_UNROLLING_BUDGET: usize = 200_000;

impl Lowering<'_> {
    pub(super) fn repeat(&mut self, repeat: &Loop, span: Span) -> Result<Flow> {
        if let Some(turns) = self.count_turns(repeat)? {
            return self.unroll(repeat, turns);
        }
        let enter = match &repeat.test {
            Some(test) if test.before_first_turn => self.test(test)?,
            _ => Value::ALL,
        };
        self.branch_if(enter, &|it| it.roll(repeat, span))
    }

    fn test(&mut self, test: &LoopTest) -> Result<Value> {
        self.block(&test.block)?;
        self.rely_on(test.condition);
        Ok(self.word(test.condition))
    }

    /// The body, what follows it, and the test, whose failure is a `Break`.
    fn turn(&mut self, repeat: &Loop) -> Result<Flow> {
        let mut flow = Flow::ONWARD;
        let body = self.block(&repeat.body)?;
        let body = self.land(body, Jump::Continue);
        if flow.then(self.b, body) {
            let continuing = self.block(&repeat.continuing)?;
            if flow.then(self.b, continuing)
                && let Some(test) = &repeat.test
            {
                let again = self.test(test)?;
                let mut tested =
                    self.branch(again, &|_| Ok(Flow::ONWARD), &|it| Ok(it.jump(Jump::Break)))?;
                tested.exits.iter_mut().for_each(|exit| exit.is_test = true);
                flow.then(self.b, tested);
            }
        }
        Ok(flow.finish(self.b))
    }

    fn unroll(&mut self, repeat: &Loop, turns: usize) -> Result<Flow> {
        if let Some(test) = &repeat.test {
            self.test(test)?;
        }
        let mut flow = Flow::ONWARD;
        for _ in 0..turns {
            let turn = self.turn(repeat)?;
            if !flow.then(self.b, turn) {
                break;
            }
        }
        let flow = flow.finish(self.b);
        Ok(self.land(flow, Jump::Break))
    }

    fn roll(&mut self, repeat: &Loop, span: Span) -> Result<Flow> {
        let test = repeat.test.iter().map(|test| &test.block);
        let mut changing = self.registers_written(test.chain([&repeat.body, &repeat.continuing]));
        if self.survey.demotes {
            changing.push(DEMOTED);
        }
        let held = |it: &Self| {
            changing
                .iter()
                .map(|&word| it.variables[word])
                .collect::<Vec<_>>()
        };

        let before = self.variables.clone();
        let mut open = self.b.begin_loop(&held(self));
        for (&word, &carried) in changing.iter().zip(&open.carried) {
            self.variables[word] = carried;
        }
        self.variables[OBSERVED] = Value::ZERO;
        let Flow {
            alive: again,
            mut exits,
        } = self.turn(repeat)?;
        let mut next = held(self);
        let position = Position {
            file: span.source,
            offset: span.start,
        };
        if let [only] = &mut exits[..] {
            only.taken = Value::ALL;
        }
        let kept = exits
            .iter()
            .flat_map(|exit| exit.variables.iter().chain([&exit.taken]));
        let kept: Vec<_> = kept.copied().collect();
        let observed = self.variables[OBSERVED];
        self.b
            .yield_when_idle(&mut open, &mut next, again, &kept, observed, position);
        let latched = self.b.end_loop(open, &next, again, &kept, position);
        let kept = exits
            .iter_mut()
            .flat_map(|exit| exit.variables.iter_mut().chain([&mut exit.taken]));
        kept.zip(latched)
            .for_each(|(value, latched)| *value = latched);

        for observed in exits
            .iter_mut()
            .filter_map(|exit| exit.variables.get_mut(OBSERVED))
        {
            *observed = self.b.iadd(before[OBSERVED], *observed);
        }

        self.variables = before;
        Ok(self.land(
            Flow {
                alive: Value::ZERO,
                exits,
            },
            Jump::Break,
        ))
    }

    /// The words of [`Lowering::variables`] that some blocks may write, in order.
    fn registers_written<'b>(&self, blocks: impl IntoIterator<Item = &'b Block>) -> Vec<usize> {
        let mut written = FxHashSet::default();
        blocks
            .into_iter()
            .for_each(|block| self.survey.add_writes(block, &mut written));
        let mut words = Vec::new();
        for variable in written {
            match self.home(variable) {
                Home::Registers(range) => words.extend(range.clone()),
                Home::Prefix(prefix) => words.push(prefix.end),
                _ => {}
            }
        }
        words.sort_unstable();
        words
    }

    /// The number of turns of a loop that is worth unrolling. It tries the test and the step by
    /// themselves; what that builds is never used, and so is dropped.
    fn count_turns(&mut self, repeat: &Loop) -> Result<Option<usize>> {
        let Some(test) = repeat.test.as_ref().filter(|test| test.before_first_turn) else {
            return Ok(None);
        };
        let only_counts = test
            .block
            .iter()
            .chain(&repeat.continuing)
            .all(|it| self.only_counts(&it.kind));
        let short = MAX_UNROLLED_SIZE / self.survey.size(&repeat.body).max(1);
        let (budget, most) = match self.survey.counts_for_array(self.frame.id, test.condition) {
            true => (ARRAY_UNROLLING_BUDGET, MAX_COPIES + 1),
            false => (UNROLLING_BUDGET, MAX_UNROLLED_TURNS.min(short)),
        };
        if !only_counts || self.b.size() > budget {
            return Ok(None);
        }
        let (before, unknown) = (
            self.variables.clone(),
            self.registers_written([&repeat.body]),
        );
        let (mut turns, observer) = (0, self.observer.take());
        let counted = loop {
            match self.test(test)? {
                Value::ZERO => break Some(turns),
                Value::ALL if turns < most => turns += 1,
                _ => break None,
            }
            for &word in &unknown {
                self.variables[word] = self.b.unknown();
            }
            self.block(&repeat.continuing)?;
        };
        (self.variables, self.observer) = (before, observer);
        Ok(counted)
    }

    /// Whether a statement does nothing but arithmetic on variables in registers.
    fn only_counts(&self, kind: &StatementKind) -> bool {
        let in_registers = |variable: Variable| matches!(self.home(variable), Home::Registers(_));
        match kind {
            StatementKind::Check(..) => true,
            StatementKind::Store(place, _) => in_registers(place.root),
            StatementKind::Let(id) => match &self.frame.function.value(*id).op {
                Op::Load(place) => in_registers(place.root),
                op => matches!(
                    op,
                    Op::Unary(..)
                        | Op::Binary(..)
                        | Op::Convert(_)
                        | Op::Bitcast(_)
                        | Op::Extract(..)
                ),
            },
            _ => false,
        }
    }
}
