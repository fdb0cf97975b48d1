//! Follows *tickets*, the results of atomics, to the stores that they steer or fill.
//!
//! It ignores the order of statements, and takes each variable as a whole.

use std::collections::HashSet;

use isogfx_compare::Ordered;
use isogfx_shader::ir::{AtomicTarget, GlobalId, Module, Op, StatementKind, ValueId, Variable};

/// Something that may hold a ticket. Each `usize` is the position of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(usize, ValueId),
    Parameter(usize, u32),
    Results(usize),
    Local(usize, usize),
    Global(GlobalId),
    /// Every image, since a handle may name any.
    Images,
}

/// Where the tickets of a shader go.
#[derive(Default)]
pub struct Tickets {
    /// All that may hold a value which was computed from one.
    holders: HashSet<Holder>,
    /// The variables that are written at an index which was computed from one.
    steered: HashSet<Holder>,
}

impl Tickets {
    pub fn of(module: &Module) -> Self {
        let mut tickets = Self::default();
        let mut grows = module.any_op(|op| matches!(op, Op::Atomic(..)));
        while grows {
            let before = tickets.holders.len();
            for (at, function) in module.functions.iter().enumerate() {
                for statement in function.statements() {
                    tickets.follow(module, at, &statement.kind);
                }
            }
            grows = tickets.holders.len() > before;
        }
        tickets
    }

    /// What the order of atomics can do to a storage block, or with `None` to an image.
    pub fn ordered(&self, block: Option<GlobalId>) -> Ordered {
        let holder = block.map_or(Holder::Images, Holder::Global);
        match (
            self.steered.contains(&holder),
            self.holders.contains(&holder),
        ) {
            (false, _) => Ordered::Values,
            (true, false) => Ordered::Places,
            (true, true) => Ordered::Both,
        }
    }

    fn follow(&mut self, module: &Module, at: usize, statement: &StatementKind) {
        let function = &module.functions[at];
        let holder = |id: ValueId| match function.value(id).op {
            Op::Parameter(position) => Holder::Parameter(at, position),
            _ => Holder::Value(at, id),
        };
        let variable = |root| match root {
            Variable::Local(id) => Holder::Local(at, id.index()),
            Variable::Global(id) => Holder::Global(id),
        };
        let operands: Vec<_> = function
            .operands(statement)
            .into_iter()
            .map(holder)
            .collect();
        match *statement {
            StatementKind::Let(id) => match function.value(id).op {
                Op::Atomic(ref target, _, value, ..) => {
                    self.holders.insert(holder(id));
                    let target = match target {
                        AtomicTarget::Place(place) => variable(place.root),
                        AtomicTarget::Texel(_) => Holder::Images,
                    };
                    self.store(target, holder(value), &operands);
                }
                ref op => {
                    let loaded = op.place().map(|place| variable(place.root));
                    self.pass(operands.into_iter().chain(loaded), holder(id));
                }
            },
            StatementKind::Store(ref place, value) => {
                self.store(variable(place.root), holder(value), &operands)
            }
            StatementKind::StoreTexel(_, value) => {
                self.store(Holder::Images, holder(value), &operands)
            }
            StatementKind::Call {
                function: callee,
                ref results,
                ..
            } => {
                for (position, argument) in (0..).zip(operands) {
                    self.pass([argument], Holder::Parameter(callee.index(), position));
                }
                for &result in results {
                    self.pass([Holder::Results(callee.index())], holder(result));
                }
            }
            StatementKind::Return(_) => self.pass(operands, Holder::Results(at)),
            _ => {}
        }
    }

    fn pass(&mut self, from: impl IntoIterator<Item = Holder>, to: Holder) {
        if from.into_iter().any(|it| self.holders.contains(&it)) {
            self.holders.insert(to);
        }
    }

    /// A write of `value`, whose `operands` are that value once and all that locates it.
    fn store(&mut self, target: Holder, value: Holder, operands: &[Holder]) {
        let tickets = operands.iter().filter(|it| self.holders.contains(it));
        if tickets.count() > usize::from(self.holders.contains(&value)) {
            self.steered.insert(target);
        }
        self.pass([value], target);
    }
}
