//! Where a function reads and writes each variable. A statement is known by its position in the
//! order of the source.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{
    Block, Function, Module, Op, Place, Space, StatementKind, Step, ValueId, Variable,
};

/// Words that no access to another storage can reach.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Storage {
    Variable(Variable),
    /// All that may overlap, or that other invocations may write.
    Common,
}

impl Storage {
    pub fn of(module: &Module, variable: Variable) -> Self {
        match variable {
            Variable::Local(_) => Self::Variable(variable),
            Variable::Global(id) => match module.global(id).space {
                Space::Private | Space::Uniform(..) | Space::PushConstant(_) => {
                    Self::Variable(variable)
                }
                _ => Self::Common,
            },
        }
    }
}

/// The storages other than locals that a function or its callees touch, each with whether they
/// write it.
#[derive(Clone, Default)]
pub(super) struct Effects(pub FxHashMap<Storage, bool>);

impl Effects {
    pub fn of_all(module: &Module) -> Vec<Self> {
        let mut all = Vec::new();
        for function in &module.functions {
            let touches = Accesses::of(module, function, &all).touches.into_iter();
            let outer = touches.filter(|it| !matches!(it.0, Storage::Variable(Variable::Local(_))));
            let writes = |touches: Vec<Touch>| touches.iter().any(|touch| touch.writes);
            all.push(Self(outer.map(|(it, list)| (it, writes(list))).collect()));
        }
        all
    }
}

#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub at: usize,
    pub writes: bool,
}

/// A statement and what is around it.
pub(super) struct Site<'f> {
    pub kind: &'f StatementKind,
    /// The statement that it is in.
    parent: Option<usize>,
    /// The statements of its block, with those inside them.
    pub block: Range<usize>,
    /// The position after the statements inside it.
    end: usize,
}

pub(super) struct Accesses<'f> {
    pub module: &'f Module,
    pub function: &'f Function,
    pub sites: Vec<Site<'f>>,
    /// How often each value is an operand.
    pub uses: Vec<u32>,
    /// The position of each value's `Let`.
    defined: Vec<usize>,
    touches: FxHashMap<Storage, Vec<Touch>>,
}

impl<'f> Accesses<'f> {
    pub fn of(module: &'f Module, function: &'f Function, effects: &[Effects]) -> Self {
        let mut accesses = Self {
            module,
            function,
            sites: Vec::new(),
            uses: vec![0; function.values.len()],
            defined: vec![0; function.values.len()],
            touches: FxHashMap::default(),
        };
        accesses.add_block(&function.body, None, effects);
        accesses
    }

    fn add_block(&mut self, block: &'f Block, parent: Option<usize>, effects: &[Effects]) {
        let start = self.sites.len();
        for statement in block {
            let (at, kind) = (self.sites.len(), &statement.kind);
            self.sites.push(Site {
                kind,
                parent,
                block: start..start,
                end: at,
            });
            self.add_statement(at, kind, effects);
            for inner in kind.blocks() {
                self.add_block(inner, Some(at), effects);
            }
            self.sites[at].end = self.sites.len();
        }
        let (mut at, end) = (start, self.sites.len());
        while at < end {
            self.sites[at].block.end = end;
            at = self.sites[at].end;
        }
    }

    fn add_statement(&mut self, at: usize, kind: &StatementKind, effects: &[Effects]) {
        for operand in self.function.operands(kind) {
            self.uses[operand.index()] += 1;
        }
        let storage = |variable| Storage::of(self.module, variable);
        let mut touch = |storage, writes| {
            let touches = self.touches.entry(storage).or_default();
            touches.push(Touch { at, writes });
        };
        match kind {
            StatementKind::Let(id) => {
                self.defined[id.index()] = at;
                match &self.function.value(*id).op {
                    Op::Load(place) => touch(storage(place.root), false),
                    Op::Atomic(..) => touch(Storage::Common, true),
                    _ => {}
                }
            }
            StatementKind::Declare(local) => touch(storage(Variable::Local(*local)), true),
            StatementKind::Store(place, _) => touch(storage(place.root), true),
            StatementKind::StoreTexel(..) | StatementKind::Barrier(_) => {
                touch(Storage::Common, true)
            }
            StatementKind::Call { function, .. } => {
                (effects[function.index()].0.iter()).for_each(|(&it, &writes)| touch(it, writes))
            }
            _ => {}
        }
    }

    /// The touches of a variable's storage at some positions, in order.
    pub fn touches(&self, variable: Variable, range: Range<usize>) -> &[Touch] {
        let all = self.touches.get(&Storage::of(self.module, variable));
        let all = all.map_or(&[][..], Vec::as_slice);
        let before = |position| all.partition_point(|touch| touch.at < position);
        &all[before(range.start)..before(range.end.max(range.start))]
    }

    /// The position of the first write to a variable's storage from `start` on.
    pub fn next_write(&self, variable: Variable, start: usize) -> Option<usize> {
        let mut touches = self.touches(variable, start..usize::MAX).iter();
        touches.find(|touch| touch.writes).map(|touch| touch.at)
    }

    /// The statements that may run between `from` and `to`, at their end: the outermost loop that
    /// has `to` and not `from`, or else just `to`.
    pub fn reach(&self, from: usize, to: usize) -> Range<usize> {
        let around = self.around(to).take_while(|&at| at > from);
        let is_loop = |&at: &usize| matches!(self.sites[at].kind, StatementKind::Loop(_));
        let outermost = around.filter(is_loop).last();
        outermost.map_or(to..to, |at| at..self.sites[at].end)
    }

    /// The place that a value was loaded from and where, if the place still holds it at `at`.
    pub fn source(&self, value: ValueId, at: usize) -> Option<(&'f Place, usize)> {
        let Op::Load(place) = &self.function.value(value).op else {
            return None;
        };
        let loaded = self.defined[value.index()];
        let end = self.reach(loaded, at).end;
        let write = self.next_write(place.root, loaded);
        write.is_none_or(|it| it >= end).then_some((place, loaded))
    }

    /// Whether a statement gives all of a variable its contents.
    pub fn starts_life(&self, variable: Variable, at: usize) -> bool {
        match self.sites[at].kind {
            StatementKind::Declare(local) => Variable::Local(*local) == variable,
            StatementKind::Store(place, _) => *place == variable.into(),
            _ => false,
        }
    }

    /// Whether a jump can leave some statements of one block.
    pub fn can_leave(&self, range: Range<usize>) -> bool {
        range.clone().any(|at| {
            let mut around = self.around(at).take_while(|&it| it >= range.start);
            let mut is_inside =
                |test: fn(&StatementKind) -> bool| around.any(|it| test(self.sites[it].kind));
            use StatementKind::*;
            match self.sites[at].kind {
                Return(_) => true,
                Break => !is_inside(|it| matches!(it, Loop(_) | Switch(..))),
                Continue => !is_inside(|it| matches!(it, Loop(_))),
                _ => false,
            }
        })
    }

    /// The statements around one, innermost first.
    fn around(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.sites[at].parent, |&at| self.sites[at].parent)
    }
}

/// Visits the statements of a function with their positions, and keeps those that `keep` wants.
pub(super) fn retain(
    function: &mut Function,
    mut keep: impl FnMut(&mut Function, usize, &mut StatementKind) -> bool,
) {
    fn walk(
        block: &mut Block,
        at: &mut usize,
        keep: &mut dyn FnMut(usize, &mut StatementKind) -> bool,
    ) {
        block.retain_mut(|statement| {
            let is_kept = keep(*at, &mut statement.kind);
            *at += 1;
            for inner in statement.kind.blocks_mut() {
                walk(inner, at, keep);
            }
            is_kept
        });
    }
    let mut body = std::mem::take(&mut function.body);
    walk(&mut body, &mut 0, &mut |at, kind| keep(function, at, kind));
    function.body = body;
}

/// Makes a statement that accesses `old` access `new` instead.
pub(super) fn redirect(
    function: &mut Function,
    kind: &mut StatementKind,
    old: Variable,
    new: &Place,
) {
    let place = match kind {
        StatementKind::Store(place, _) => place,
        StatementKind::Let(id) => match &mut function.values[id.index()].op {
            Op::Load(place) => place,
            _ => return,
        },
        _ => return,
    };
    if place.root == old {
        place.root = new.root;
        place.path.splice(..0, new.path.iter().copied());
    }
}

/// Whether no index on the way to a place varies, so that it is in range.
pub(super) fn is_fixed(place: &Place) -> bool {
    (place.path.iter()).all(|step| matches!(step, Step::Constant(_)))
}
