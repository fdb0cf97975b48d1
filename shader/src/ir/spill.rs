//! Makes legal IR of a function that uses values outside their blocks.
//!
//! In SPIR-V a value is visible wherever it dominates, and WGSL's `continuing` sees the values of its
//! loop's body. Their front ends write such uses as they are, and leave the rest to this pass.

use rustc_hash::FxHashMap;

use super::edit::{add_value, for_each_block};
use super::{
    Block, Function, Local, LocalId, Op, Span, Statement, StatementKind, ValueId, Variable,
};

/// Passes each value that is used outside its block through a local.
pub(crate) fn spill_escaping_values(function: &mut Function) {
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
        let mut loads = Block::new();
        // A load goes with the line that uses it, so that no line seems to run more often than it does.
        let at = |span| move |load| Statement { span, ..load };
        for mut statement in std::mem::replace(block, Block::with_capacity(block.len())) {
            self.statement(&mut statement.kind, &mut loads);
            block.extend(loads.drain(..).map(at(statement.span)));
            block.push(statement);
        }
        if let Some(last) = last {
            self.reach(last, &mut loads);
            block.extend(loads.into_iter().map(at(Span::default())));
        }
        for value in self.defined.drain(outer..) {
            self.visible[value.index()] = false;
        }
    }

    fn statement(&mut self, kind: &mut StatementKind, loads: &mut Block) {
        match kind {
            StatementKind::Let(id) => {
                let mut op =
                    std::mem::replace(&mut self.function.values[id.index()].op, Op::CallResult);
                op.visit_operands(&mut |operand| self.reach(operand, loads));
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
                kind.visit_operands(&mut |operand| self.reach(operand, loads));
                for inner in kind.blocks_mut() {
                    self.block(inner, None);
                }
            }
        }
        for &value in defined_by(kind) {
            self.visible[value.index()] = true;
            self.defined.push(value);
        }
    }

    /// Replaces an operand that is out of scope by a load of its local.
    fn reach(&mut self, operand: &mut ValueId, loads: &mut Block) {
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
        loads.push(statement);
    }
}
