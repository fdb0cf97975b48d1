//! `OpSwitch`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{ConstructKind, Edge};
use super::{Translator, types};
use crate::ir::{Binary, Block, Case, Scalar, Statement, StatementKind, Type, ValueId};
use crate::spirv::unit::{FunctionCode, Operands};
use crate::spirv::{Id, Result, ensure};

/// One of the distinct targets of a switch.
struct Target {
    label: Id,
    /// The values that lead to it, where `None` is the default.
    values: Vec<Option<u32>>,
    body: Block,
    falls_to: Option<usize>,
}

impl<'u> Translator<'u> {
    pub(super) fn switch(
        &mut self,
        code: &'u FunctionCode,
        merge: Id,
        operands: Operands<'_>,
    ) -> Result<Option<Id>> {
        let (selector, mut targets) = self.targets(operands)?;
        // A target outside the construct is a jump from a case of its own.
        let is_case = |label| label != merge && matches!(self.edge(label), Edge::Onward(_));
        let labels = targets.iter().map(|target| target.label).zip(0..);
        let cases: FxHashMap<_, _> = labels.filter(|&(label, _)| is_case(label)).collect();
        let starts: Vec<_> = targets
            .iter()
            .map(|it| cases.contains_key(&it.label))
            .collect();
        self.open(
            ConstructKind::Switch {
                cases,
                falls_to: None,
            },
            merge,
        )?;
        for (target, is_case) in targets.iter_mut().zip(starts) {
            let edge = if is_case {
                Edge::Onward(target.label)
            } else {
                self.edge(target.label)
            };
            target.body = self.nested(code, edge)?;
            if let ConstructKind::Switch { falls_to, .. } = &mut self.innermost().kind {
                target.falls_to = falls_to.take();
            }
        }
        let cases = self.in_order(targets)?;
        self.close_and_merge(StatementKind::Switch(selector, cases))
    }

    /// A 32-bit selector, and where its values lead.
    fn targets(&mut self, mut operands: Operands<'_>) -> Result<(ValueId, Vec<Target>)> {
        let selector = self.value(operands.word()?)?;
        ensure!(
            types::is_integer(self.b.ty(selector)),
            "the selector is no integer"
        );
        let scalar = self.b.scalar(selector);
        let mut narrow = match scalar.size() {
            8 => self.b.uint(0),
            4 => selector,
            _ => {
                let unsigned = self.b.convert(selector, scalar.with_sign(false));
                self.b.convert(unsigned, Scalar::U32)
            }
        };
        let mut labels = vec![(None, operands.word()?)];
        let mut seen = FxHashSet::default();
        while !operands.is_empty() {
            self.spend(1)?;
            let bits = operands.number(scalar.size())?;
            ensure!(seen.insert(bits), "it has the value {bits} twice");
            let mut value = bits as u32;
            // The values of a 64-bit selector go by their positions.
            if scalar.size() == 8 {
                value = labels.len() as u32;
                let (bits, position) =
                    (self.b.bits(Type::Scalar(scalar), bits), self.b.uint(value));
                let matches = self.b.binary(Binary::Equal, selector, bits);
                narrow = self.b.select(matches, position, narrow);
            }
            labels.push((Some(value), operands.word()?));
        }
        let (mut targets, mut positions) = (Vec::new(), FxHashMap::default());
        for (value, label) in labels {
            let position = *positions.entry(label).or_insert_with(|| {
                targets.push(Target {
                    label,
                    values: Vec::new(),
                    body: Block::new(),
                    falls_to: None,
                });
                targets.len() - 1
            });
            targets[position].values.push(value);
        }
        Ok((narrow, targets))
    }

    /// The cases, each right before the one that it falls through to.
    fn in_order(&self, targets: Vec<Target>) -> Result<Vec<Case>> {
        const TANGLED: &str = "its cases fall through to one another in no order";
        let fallen_into: FxHashSet<_> = targets.iter().filter_map(|it| it.falls_to).collect();
        let mut targets: Vec<_> = targets.into_iter().map(Some).collect();
        let mut cases = Vec::new();
        for first in (0..targets.len()).filter(|first| !fallen_into.contains(first)) {
            let mut next = Some(first);
            while let Some(position) = next {
                let mut target = targets[position].take().ok_or(TANGLED)?;
                next = target.falls_to;
                if next.is_none() && !target.body.last().is_some_and(|last| last.kind.is_jump()) {
                    let (kind, span) = (StatementKind::Break, self.b.span);
                    target.body.push(Statement { kind, span });
                }
                let last = target.values.pop().flatten();
                let case = |value| Case {
                    value,
                    body: Block::new(),
                };
                cases.extend(target.values.into_iter().map(case));
                cases.push(Case {
                    value: last,
                    body: target.body,
                });
            }
        }
        ensure!(targets.iter().all(Option::is_none), "{TANGLED}");
        Ok(cases)
    }
}
