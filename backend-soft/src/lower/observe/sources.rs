//! Traces values back to those that they are computed from, through private variables and calls.
//!
//! It ignores the order of statements, and takes each variable as a whole.

use isogfx_shader::ir::{
    AtomicOp, FunctionId, GlobalId, LocalId, Module, Op, StatementKind, ValueId, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lower::survey::is_private;

/// A value, such as a read or an atomic, and its function.
pub(super) type Site = (FunctionId, ValueId);

/// Something that holds a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(Site),
    Parameter(FunctionId, u32),
    Results(FunctionId),
    Local(FunctionId, LocalId),
    Global(GlobalId),
}

/// What each holder takes its values from.
#[derive(Default)]
pub(super) struct Sources {
    direct: FxHashMap<Holder, Vec<Holder>>,
    /// The conditions of branches and loops, and what compare-and-swaps expect.
    tests: Vec<Site>,
}

impl Sources {
    pub fn new(module: &Module) -> Self {
        let mut sources = Self::default();
        for (at, function) in (0..).map(FunctionId).zip(&module.functions) {
            for statement in function.statements() {
                sources.add(module, at, &statement.kind);
            }
        }
        sources
    }

    /// The values that decide a branch or a loop, or what a compare-and-swap expects.
    pub fn tested(&self) -> FxHashSet<Site> {
        self.of(self.tests.iter().copied())
    }

    /// These values, and all that they are computed from.
    pub fn of(&self, values: impl IntoIterator<Item = Site>) -> FxHashSet<Site> {
        let mut pending: Vec<_> = values.into_iter().map(Holder::Value).collect();
        let mut seen = FxHashSet::default();
        while let Some(holder) = pending.pop() {
            if seen.insert(holder) {
                pending.extend(self.direct.get(&holder).into_iter().flatten());
            }
        }
        let site = |holder| match holder {
            Holder::Value(site) => Some(site),
            _ => None,
        };
        seen.into_iter().filter_map(site).collect()
    }

    fn add(&mut self, module: &Module, at: FunctionId, statement: &StatementKind) {
        let function = module.function(at);
        let value = |id| Holder::Value((at, id));
        let variable = |root| match root {
            Variable::Local(id) => Some(Holder::Local(at, id)),
            Variable::Global(id) => is_private(module, root).then_some(Holder::Global(id)),
        };
        let operands = function.operands(statement);
        for &id in &operands {
            if let Op::Parameter(position) = function.value(id).op {
                self.pass([Holder::Parameter(at, position)], value(id));
            }
        }
        let operands = operands.into_iter();
        match *statement {
            StatementKind::Let(id) => {
                let op = &function.value(id).op;
                if let Op::Atomic(_, AtomicOp::CompareExchange(expected), ..) = *op {
                    self.tests.push((at, expected));
                }
                let loaded = op.place().and_then(|place| variable(place.root));
                self.pass(operands.map(value).chain(loaded), value(id));
            }
            StatementKind::Store(ref place, stored) if let Some(to) = variable(place.root) => {
                self.pass([value(stored)], to)
            }
            StatementKind::Call {
                function: callee,
                ref results,
                ..
            } => {
                for (position, argument) in (0..).zip(operands) {
                    self.pass([value(argument)], Holder::Parameter(callee, position));
                }
                for &result in results {
                    self.pass([Holder::Results(callee)], value(result));
                }
            }
            StatementKind::Return(_) => self.pass(operands.map(value), Holder::Results(at)),
            StatementKind::If(..) | StatementKind::Switch(..) | StatementKind::Loop(_) => {
                self.tests.extend(operands.map(|id| (at, id)))
            }
            _ => {}
        }
    }

    fn pass(&mut self, from: impl IntoIterator<Item = Holder>, to: Holder) {
        self.direct.entry(to).or_default().extend(from);
    }
}
