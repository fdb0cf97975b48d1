//! Passes each value that is used outside its block through a local.

use rustc_hash::FxHashMap;

use crate::ir::edit::{add_value, for_each_block};
use crate::ir::{Block, Function, Local, LocalId, Op, Statement, StatementKind, ValueId, Variable};

pub fn repair(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    let is_everywhere = |op: &Op| matches!(op, Op::Constant(_) | Op::Parameter(_));
    let mut scopes = Scopes {
        visible: function
            .values
            .iter()
            .map(|it| is_everywhere(&it.op))
            .collect(),
        defined: Vec::new(),
        spills: FxHashMap::default(),
        function,
    };
    scopes.block(&mut body, None);
    let spills = scopes.spills;
    function.body = body;
    if spills.is_empty() {
        return;
    }
    for_each_block(function, &mut |_, block| {
        for statement in std::mem::take(block) {
            let span = statement.span;
            let stores = defined_by(&statement.kind).iter().filter_map(|value| {
                let kind =
                    StatementKind::Store(Variable::Local(*spills.get(value)?).into(), *value);
                Some(Statement { kind, span })
            });
            let stores: Vec<_> = stores.collect();
            block.push(statement);
            block.extend(stores);
        }
    });
}

fn defined_by(statement: &StatementKind) -> &[ValueId] {
    match statement {
        StatementKind::Let(value) => std::slice::from_ref(value),
        StatementKind::Call { results, .. } => results,
        _ => &[],
    }
}

struct Scopes<'f> {
    function: &'f mut Function,
    /// Whether each value is in scope.
    visible: Vec<bool>,
    /// The values that the open blocks have defined.
    defined: Vec<ValueId>,
    /// The local of each value that is used out of scope.
    spills: FxHashMap<ValueId, LocalId>,
}

impl Scopes<'_> {
    /// `last` is an operand that is used at the block's end.
    fn block(&mut self, block: &mut Block, last: Option<&mut ValueId>) {
        let outer = self.defined.len();
        // Each with the position of the statement that needs it.
        let mut loads = Vec::new();
        for (position, statement) in block.iter_mut().enumerate() {
            self.statement(&mut statement.kind, position, &mut loads);
        }
        if let Some(last) = last {
            self.reach(last, block.len(), &mut loads);
        }
        for value in self.defined.drain(outer..) {
            self.visible[value.index()] = false;
        }
        if loads.is_empty() {
            return;
        }
        let mut loads = loads.into_iter().peekable();
        for (position, statement) in std::mem::take(block).into_iter().enumerate() {
            block
                .extend(std::iter::from_fn(|| loads.next_if(|it| it.0 == position)).map(|it| it.1));
            block.push(statement);
        }
        block.extend(loads.map(|it| it.1));
    }

    fn statement(
        &mut self,
        kind: &mut StatementKind,
        position: usize,
        loads: &mut Vec<(usize, Statement)>,
    ) {
        match kind {
            StatementKind::Let(id) => {
                let mut op =
                    std::mem::replace(&mut self.function.values[id.index()].op, Op::CallResult);
                op.visit_operands(&mut |operand| self.reach(operand, position, loads));
                self.function.values[id.index()].op = op;
            }
            StatementKind::Loop(repeat) => {
                if let Some(test) = &mut repeat.test {
                    self.block(&mut test.block, Some(&mut test.condition));
                }
                self.block(&mut repeat.body, None);
                self.block(&mut repeat.continuing, None);
            }
            _ => {
                kind.visit_operands(&mut |operand| self.reach(operand, position, loads));
                kind.blocks_mut()
                    .into_iter()
                    .for_each(|inner| self.block(inner, None));
            }
        }
        for &value in defined_by(kind) {
            self.visible[value.index()] = true;
            self.defined.push(value);
        }
    }

    /// Replaces an operand that is out of scope by a load of its local.
    fn reach(
        &mut self,
        operand: &mut ValueId,
        position: usize,
        loads: &mut Vec<(usize, Statement)>,
    ) {
        if self.visible[operand.index()] {
            return;
        }
        let ty = self.function.value(*operand).ty.clone();
        let local = *self.spills.entry(*operand).or_insert_with(|| {
            let (name, ty) = (String::new(), ty.clone());
            self.function.locals.push(Local { name, ty });
            LocalId(self.function.locals.len() as u32 - 1)
        });
        let load = Op::Load(Variable::Local(local).into());
        let (value, statement) = add_value(self.function, *operand, load, ty);
        *operand = value;
        loads.push((position, statement));
    }
}
