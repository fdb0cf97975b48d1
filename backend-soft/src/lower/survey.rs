//! What must be known about a module before its statements are lowered in order.

use isogfx_shader::ir::{
    Block, Function, FunctionId, LocalId, Module, Op, Place, Statement, StatementKind, Step, Type,
    ValueId, Variable,
};
use rustc_hash::FxHashSet;

/// A variable is kept in registers only if no access has to choose among more places than this.
const MAX_CHOICES: u32 = 16;
/// Nor among more elements of one array than this.
const MAX_ELEMENT_CHOICES: u32 = 4;

pub(super) struct Survey {
    functions: Vec<FunctionFacts>,
    /// Whether any invocation can become a helper.
    pub demotes: bool,
}

#[derive(Default)]
struct FunctionFacts {
    /// The globals that it or its callees write.
    writes: FxHashSet<Variable>,
    /// The variables that it indexes freely.
    indexed: FxHashSet<Variable>,
    /// The locals that have no initializer or get a result of a call, and its `inout` parameters.
    unset: FxHashSet<LocalId>,
    /// The locals whose first contents it may read.
    read_first: FxHashSet<LocalId>,
    /// The atomics whose result it uses.
    heeded: FxHashSet<ValueId>,
    /// Its statements, with those of its callees.
    size: usize,
}

impl Survey {
    pub fn of(module: &Module) -> Self {
        let demotes = module.any_statement(|_, kind| *kind == StatementKind::Demote);
        let mut survey = Self {
            functions: Vec::new(),
            demotes,
        };
        for function in &module.functions {
            let mut facts = FunctionFacts {
                size: survey.size(&function.body),
                ..FunctionFacts::default()
            };
            survey.add_writes(&function.body, &mut facts.writes);
            facts
                .writes
                .retain(|variable| matches!(variable, Variable::Global(_)));
            let places = function
                .statements()
                .filter_map(|it| place_of(function, it));
            facts.indexed = places
                .filter(|it| indexes_freely(module, function, it))
                .map(|it| it.root)
                .collect();
            facts.unset = function
                .statements()
                .filter_map(|it| unset_local(function, it))
                .collect();
            facts.heeded = function
                .statements()
                .flat_map(|it| function.operands(&it.kind))
                .filter(|&id| matches!(function.value(id).op, Op::Atomic(..)))
                .collect();
            find_early_reads(
                function,
                &function.body,
                &mut vec![false; function.locals.len()],
                &mut facts.read_first,
            );
            survey.functions.push(facts);
        }
        survey
    }

    /// Whether a local of this function, or a global, is better kept in memory.
    pub fn is_indexed(&self, function: FunctionId, variable: Variable) -> bool {
        match variable {
            Variable::Local(_) => self.functions[function.index()].indexed.contains(&variable),
            Variable::Global(_) => self
                .functions
                .iter()
                .any(|it| it.indexed.contains(&variable)),
        }
    }

    /// Whether a local can hold what nothing wrote.
    pub fn may_be_unset(&self, function: FunctionId, local: LocalId) -> bool {
        self.functions[function.index()].unset.contains(&local)
    }

    /// Whether a local must be cleared on entry, since no `Declare` or whole store comes first.
    pub fn may_read_before_writing(&self, function: FunctionId, local: LocalId) -> bool {
        self.functions[function.index()].read_first.contains(&local)
    }

    /// Whether the result of an atomic is used. If not, it tells its invocation nothing.
    pub fn is_heeded(&self, function: FunctionId, atomic: ValueId) -> bool {
        self.functions[function.index()].heeded.contains(&atomic)
    }

    /// Whether the result of any atomic is used.
    pub fn heeds_an_atomic(&self) -> bool {
        self.functions.iter().any(|it| !it.heeded.is_empty())
    }

    /// Adds the variables that a block may write.
    pub fn add_writes(&self, block: &Block, writes: &mut FxHashSet<Variable>) {
        for statement in block {
            match &statement.kind {
                StatementKind::Store(place, _) => _ = writes.insert(place.root),
                StatementKind::Declare(local) => _ = writes.insert(Variable::Local(*local)),
                StatementKind::Call { function, .. } => {
                    writes.extend(&self.functions[function.index()].writes)
                }
                other => other
                    .blocks()
                    .into_iter()
                    .for_each(|block| self.add_writes(block, writes)),
            }
        }
    }

    /// How many statements a block has once its calls are inlined.
    pub fn size(&self, block: &Block) -> usize {
        let inside = |statement: &Statement| match &statement.kind {
            StatementKind::Call { function, .. } => self.functions[function.index()].size,
            other => other
                .blocks()
                .into_iter()
                .map(|it| self.size(it))
                .fold(0, usize::saturating_add),
        };
        let acts = |it: &&Statement| !matches!(it.kind, StatementKind::Check(..));
        let own = block.iter().filter(acts).count();
        block.iter().map(inside).fold(own, usize::saturating_add)
    }
}

/// `written` tells which locals are sure to have been wholly written.
fn find_early_reads(
    function: &Function,
    block: &Block,
    written: &mut [bool],
    found: &mut FxHashSet<LocalId>,
) {
    let mut written_here = Vec::new();
    for statement in block {
        let (local, writes_all) = match (&statement.kind, place_of(function, statement)) {
            (StatementKind::Declare(local), _) => (*local, true),
            (
                kind,
                Some(Place {
                    root: Variable::Local(local),
                    path,
                }),
            ) => (
                *local,
                path.is_empty() && matches!(kind, StatementKind::Store(..)),
            ),
            (other, _) => {
                other
                    .blocks()
                    .into_iter()
                    .for_each(|it| find_early_reads(function, it, written, found));
                continue;
            }
        };
        match (written[local.index()], writes_all) {
            (true, _) => {}
            (false, false) => _ = found.insert(local),
            (false, true) => {
                written[local.index()] = true;
                written_here.push(local);
            }
        }
    }
    written_here
        .into_iter()
        .for_each(|local| written[local.index()] = false);
}

fn place_of<'a>(function: &'a Function, statement: &'a Statement) -> Option<&'a Place> {
    match &statement.kind {
        StatementKind::Store(place, _) => Some(place),
        StatementKind::Let(id) => match &function.value(*id).op {
            Op::Load(place) => Some(place),
            _ => None,
        },
        _ => None,
    }
}

fn unset_local(function: &Function, statement: &Statement) -> Option<LocalId> {
    let place = match statement.kind {
        StatementKind::Declare(local) => return Some(local),
        // Only the loads that pass an argument in or out are synthetic.
        StatementKind::Let(id) if function.value(id).synthetic => function.value(id).op.place()?,
        StatementKind::Store(ref place, value) if function.value(value).op == Op::CallResult => {
            place
        }
        _ => return None,
    };
    match place.root {
        Variable::Local(local) => Some(local),
        Variable::Global(_) => None,
    }
}

fn indexes_freely(module: &Module, function: &Function, place: &Place) -> bool {
    let mut ty = match place.root {
        Variable::Local(id) => function.locals[id.index()].ty.clone(),
        Variable::Global(id) => module.global(id).ty.clone(),
    };
    let mut choices = 1u32;
    for step in &place.path {
        ty = match *step {
            Step::Constant(part) => ty.part(part),
            Step::Dynamic(_) => {
                let count = ty.part_count().unwrap_or(u32::MAX);
                choices = choices.saturating_mul(count);
                if choices > MAX_CHOICES
                    || matches!(ty, Type::Array(..)) && count > MAX_ELEMENT_CHOICES
                {
                    return true;
                }
                ty.part(0)
            }
        };
    }
    false
}
