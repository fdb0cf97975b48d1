//! Follows *tickets*, the results of atomics, to the stores that they steer or fill.
//!
//! It ignores the order of statements, and takes each variable as a whole, but for storage blocks.
//! Each [member](super::block::member_count) of those stands by itself.

use std::{collections::HashSet, ops::Range};

use isogfx_compare::Ordered;
use isogfx_shader::ir::{
    AtomicTarget, GlobalId, Module, Op, Place, Space, StatementKind, Step, Type, ValueId, Variable,
};

use super::block::member_count;

/// Something that may hold a ticket. Each `usize` is the position of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(usize, ValueId),
    Parameter(usize, u32),
    Results(usize),
    Local(usize, usize),
    /// A member of a storage block, or with 0 any other global.
    Global(GlobalId, usize),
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

    /// What the order of atomics can do to a member of a storage block, or with `None` to an image.
    pub fn ordered(&self, member: Option<(GlobalId, usize)>) -> Ordered {
        let holder = member.map_or(Holder::Images, |(block, at)| Holder::Global(block, at));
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
        let reached = |place: &Place| match place.root {
            Variable::Local(id) => vec![Holder::Local(at, id.index())],
            Variable::Global(id) => members(module, id, &place.path)
                .map(|member| Holder::Global(id, member))
                .collect(),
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
                    let targets = match target {
                        AtomicTarget::Place(place) => reached(place),
                        AtomicTarget::Texel(_) => vec![Holder::Images],
                    };
                    self.store(&targets, holder(value), &operands);
                }
                ref op => {
                    let loaded = op.place().into_iter().flat_map(reached);
                    self.pass(operands.into_iter().chain(loaded), holder(id));
                }
            },
            StatementKind::Store(ref place, value) => {
                self.store(&reached(place), holder(value), &operands)
            }
            StatementKind::StoreTexel(_, value) => {
                self.store(&[Holder::Images], holder(value), &operands)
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
    fn store(&mut self, targets: &[Holder], value: Holder, operands: &[Holder]) {
        let tickets = operands.iter().filter(|it| self.holders.contains(it));
        if tickets.count() > usize::from(self.holders.contains(&value)) {
            self.steered.extend(targets);
        }
        for &target in targets {
            self.pass([value], target);
        }
    }
}

/// The members of a global that a path leads to or into.
fn members(module: &Module, id: GlobalId, path: &[Step]) -> Range<usize> {
    let global = module.global(id);
    if !matches!(global.space, Space::Storage(..)) {
        return 0..1;
    }
    let (block, mut first) = (global.element_type(), 0);
    let (mut ty, mut steps) = (&block, path.iter());
    // The first step into an array of blocks chooses the block.
    if block != global.ty {
        steps.next();
    }
    while let (Type::Struct(declared), Some(&Step::Constant(index))) = (ty, steps.next()) {
        let before = &declared.members[..index as usize];
        first += before.iter().map(|it| member_count(&it.ty)).sum::<usize>();
        ty = &declared.members[index as usize].ty;
    }
    first..first + member_count(ty)
}
