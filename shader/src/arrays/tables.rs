//! Makes constants of the arrays that only ever hold one, and drops the clearing of variables that
//! are written before they are read.
//!
//! People paste tables without `const`. And SPIR-V can index only a variable by a value, so compilers
//! copy a constant table into one, often at each lookup. They also declare every variable at the start of its function.

use rustc_hash::FxHashMap;

use crate::ir::edit::{add_value, for_each_block};
use crate::ir::{
    Block, Constant, Function, Module, Op, Place, Space, StatementKind, Step, Type, Value, ValueId,
    Variable,
};

/// What the statements so far do with a variable.
#[derive(Clone, Default)]
struct Usage {
    /// Whether all of it is sure to have been written.
    is_written: bool,
    is_read_unwritten: bool,
    /// The constant array that every store has written.
    table: Option<Value>,
    /// Whether it is used in a way that a constant cannot be.
    must_stay: bool,
}

impl Usage {
    fn table(&self) -> Option<&Value> {
        (self.table.as_ref()).filter(|_| !self.must_stay && !self.is_read_unwritten)
    }
}

struct Usages {
    locals: Vec<Usage>,
    globals: Vec<Usage>,
    /// The variables that the open blocks have written in whole.
    written: Vec<Variable>,
    /// Whether a function may have run, which could read any global.
    has_called: bool,
    /// Whether a constant array has been stored anywhere.
    has_tables: bool,
}

pub fn simplify(module: &mut Module) {
    let globals = module.globals.iter().map(|global| Usage {
        must_stay: global.space != Space::Private,
        ..Usage::default()
    });
    let mut usages = Usages {
        locals: Vec::new(),
        globals: globals.collect(),
        written: Vec::new(),
        has_called: false,
        has_tables: false,
    };
    // The entry point comes first, and what it has written at its end stays written.
    // So do the functions that it only wraps.
    let (mut leading, count) = (vec![module.entry.index()], module.functions.len());
    while let Some(next) = only_call(&module.functions[leading[leading.len() - 1]])
        && !leading.contains(&next)
    {
        leading.push(next);
    }
    let others = (0..count).filter(|index| !leading.contains(index));
    let mut locals = vec![Vec::new(); count];
    for (position, index) in leading.iter().copied().chain(others).enumerate() {
        usages.has_called = position >= leading.len();
        let function = &module.functions[index];
        usages.locals = vec![Usage::default(); function.locals.len()];
        usages.statements(function, &function.body);
        usages.written.clear();
        locals[index] = std::mem::take(&mut usages.locals);
    }
    for (function, locals) in module.functions.iter_mut().zip(locals) {
        usages.locals = locals;
        usages.rewrite(function);
    }
}

/// The position of the callee, if a function's only call is the last thing that it does.
fn only_call(function: &Function) -> Option<usize> {
    let is_call = |kind: &StatementKind| matches!(kind, StatementKind::Call { .. });
    let calls = function.statements().filter(|it| is_call(&it.kind)).count();
    let mut backward = function.body.iter().rev().map(|it| &it.kind);
    match backward.find(|kind| !matches!(kind, StatementKind::Return(_)))? {
        StatementKind::Call { function, .. } if calls == 1 => Some(function.index()),
        _ => None,
    }
}

impl Usages {
    fn of(&mut self, variable: Variable) -> &mut Usage {
        match variable {
            Variable::Local(local) => &mut self.locals[local.index()],
            Variable::Global(global) => &mut self.globals[global.index()],
        }
    }

    fn statements(&mut self, function: &Function, block: &Block) {
        for statement in block {
            match &statement.kind {
                StatementKind::Declare(local) => self.locals[local.index()].is_written = false,
                StatementKind::Store(place, value) => self.store(place, function.value(*value)),
                StatementKind::Call { .. } => self.has_called = true,
                StatementKind::Let(value) => {
                    if let Some(place) = function.value(*value).op.place() {
                        let usage = self.of(place.root);
                        usage.is_read_unwritten |= !usage.is_written;
                        usage.must_stay |= place.path.is_empty();
                    }
                }
                other => {
                    for inner in other.blocks() {
                        let outer = self.written.len();
                        self.statements(function, inner);
                        for variable in self.written.split_off(outer) {
                            self.of(variable).is_written = false;
                        }
                    }
                }
            }
        }
    }

    fn store(&mut self, place: &Place, value: &Value) {
        let is_late = self.has_called && matches!(place.root, Variable::Global(_));
        let is_table = matches!(
            (&value.op, &value.ty),
            (Op::Constant(Constant::Composite(_)), Type::Array(..))
        );
        self.has_tables |= is_table;
        let usage = self.of(place.root);
        // A global starts as zero, so its null initializer does not keep it from being a table.
        let initializes = value.op == Op::Constant(Constant::Zero)
            && matches!(place.root, Variable::Global(_))
            && usage.table.is_none();
        if initializes && !is_late {
            return;
        }
        if is_table && place.path.is_empty() && !is_late {
            usage.must_stay |= usage.table.get_or_insert_with(|| value.clone()).op != value.op;
        } else {
            usage.must_stay = true;
        }
        if place.path.is_empty() && !std::mem::replace(&mut usage.is_written, true) {
            self.written.push(place.root);
        }
    }

    fn rewrite(&mut self, function: &mut Function) {
        let mut tables = FxHashMap::default();
        for_each_block(function, &mut |function, block| {
            block.retain(|statement| match &statement.kind {
                StatementKind::Declare(local) => self.locals[local.index()].is_read_unwritten,
                StatementKind::Store(place, _) => self.of(place.root).table().is_none(),
                _ => true,
            });
            if !self.has_tables {
                return;
            }
            let mut rewritten = Block::with_capacity(block.len());
            for statement in block.drain(..) {
                if let StatementKind::Let(id) = statement.kind
                    && let Op::Load(place) = &function.value(id).op
                    && let Some(table) = self.of(place.root).table()
                {
                    let place = place.clone();
                    let table = *tables.entry(place.root).or_insert_with(|| {
                        function.values.push(table.clone());
                        ValueId(function.values.len() as u32 - 1)
                    });
                    look_up(function, id, table, &place.path, &mut rewritten);
                }
                rewritten.push(statement);
            }
            *block = rewritten;
        });
    }
}

/// Makes the value `id` the part of `whole` at the end of a path.
fn look_up(
    function: &mut Function,
    id: ValueId,
    mut whole: ValueId,
    path: &[Step],
    block: &mut Block,
) {
    for (position, &step) in path.iter().enumerate() {
        let op = match step {
            Step::Constant(index) => Op::Extract(whole, index),
            Step::Dynamic(index) => Op::Index(whole, index),
        };
        if position + 1 == path.len() {
            function.values[id.index()].op = op;
        } else {
            let ty = function.value(whole).ty.part(step.typical_index());
            let (part, statement) = add_value(function, id, op, ty);
            block.push(statement);
            whole = part;
        }
    }
}
