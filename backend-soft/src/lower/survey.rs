//! What must be known about a module before its statements are lowered in order.

use isogfx_shader::ir::{
    Block, Constant, Function, FunctionId, LocalId, Module, Op, Place, Space, Statement,
    StatementKind, Step, Type, ValueId, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::counters::{Blocks, Counters, Loops};
use super::words;

/// A larger variable is kept in memory, since every branch copies the list of those in registers.
pub(super) const MAX_REGISTER_WORDS: usize = 256;
/// A variable is kept in registers only if no access has to choose among more places than this.
const MAX_CHOICES: u32 = 16;
/// Nor among more elements of one array than this.
const MAX_ELEMENT_CHOICES: u32 = 4;

/// A variable, with its function if it is a local.
type Owned = (Option<FunctionId>, Variable);

fn owned(function: FunctionId, variable: Variable) -> Owned {
    (
        matches!(variable, Variable::Local(_)).then_some(function),
        variable,
    )
}

pub(super) struct Survey {
    functions: Vec<FunctionFacts>,
    /// The variables that have too many elements to choose among by an index. With each are the
    /// loops whose unrolling makes all its indices constant, if any do.
    indexed: FxHashMap<Owned, Option<Vec<(FunctionId, Loops)>>>,
    /// All of those loops, by their functions and conditions.
    counting: FxHashSet<(FunctionId, ValueId)>,
    /// The variables that may be cleared on each turn of a loop.
    cleared_often: FxHashSet<Owned>,
    /// Whether any invocation can become a helper.
    pub demotes: bool,
    /// Whether any operation takes values from other lanes, which may be dead.
    pub reads_other_lanes: bool,
}

#[derive(Default)]
struct FunctionFacts {
    /// The globals that it or its callees write.
    writes: FxHashSet<Variable>,
    /// Whether it may be called on each turn of a loop.
    is_repeated: bool,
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
            indexed: FxHashMap::default(),
            counting: FxHashSet::default(),
            cleared_often: FxHashSet::default(),
            demotes,
            reads_other_lanes: module.reads_other_invocations(),
        };
        for (id, function) in (0..).map(FunctionId).zip(&module.functions) {
            let mut facts = FunctionFacts {
                size: survey.size(&function.body),
                ..FunctionFacts::default()
            };
            survey.add_writes(&function.body, &mut facts.writes);
            facts
                .writes
                .retain(|variable| matches!(variable, Variable::Global(_)));
            survey.find_indexed(module, id);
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
        for (function, loops) in survey.indexed.values().flatten().flatten() {
            (survey.counting).extend(loops.iter().map(|&condition| (*function, condition)));
        }
        for id in (0..module.functions.len() as u32).rev().map(FunctionId) {
            let is_repeated = survey.functions[id.index()].is_repeated;
            survey.find_repeated(module, id, &module.function(id).body, is_repeated);
        }
        survey
    }

    fn find_indexed(&mut self, module: &Module, id: FunctionId) {
        let function = module.function(id);
        let places = (function.statements()).filter_map(|it| place_of(function, it));
        let mut counters = None;
        let found: Vec<_> = places
            .filter(|place| is_private(module, place.root))
            .filter(|place| indexes_freely(root_type(module, function, place), place))
            .map(|place| {
                let counters = counters.get_or_insert_with(|| Counters::of(function, &*self));
                let fits = words::count(root_type(module, function, place)) <= MAX_REGISTER_WORDS;
                (place.root, counters.loops_of(place).filter(|_| fits))
            })
            .collect();
        for (variable, loops) in found {
            let known = (self.indexed.entry(owned(id, variable))).or_insert(Some(Vec::new()));
            match (known.as_mut(), loops) {
                (Some(all), Some(loops)) => all.push((id, loops)),
                _ => *known = None,
            }
        }
    }

    /// Notes the calls and the clearings that are in loops. Callers must come first.
    fn find_repeated(&mut self, module: &Module, id: FunctionId, block: &Block, in_loop: bool) {
        let is_zero = |value| module.function(id).value(value).op == Op::Constant(Constant::Zero);
        for statement in block {
            match statement.kind {
                StatementKind::Call { function, .. } => {
                    self.functions[function.index()].is_repeated |= in_loop
                }
                StatementKind::Declare(local) if in_loop => {
                    self.cleared_often.insert(owned(id, Variable::Local(local)));
                }
                StatementKind::Store(ref place, value) if in_loop && place.path.is_empty() => {
                    (self.cleared_often).extend(is_zero(value).then_some(owned(id, place.root)))
                }
                ref other => {
                    let in_loop = in_loop || matches!(other, StatementKind::Loop(_));
                    for inner in other.blocks() {
                        self.find_repeated(module, id, inner, in_loop);
                    }
                }
            }
        }
    }

    /// Whether a local of this function, or a global, is better kept in memory.
    pub fn is_indexed(&self, function: FunctionId, variable: Variable) -> bool {
        matches!(self.indexed.get(&owned(function, variable)), Some(None))
    }

    /// Whether it would be, but for the loops that are unrolled.
    pub fn is_counted(&self, function: FunctionId, variable: Variable) -> bool {
        matches!(self.indexed.get(&owned(function, variable)), Some(Some(_)))
    }

    /// Whether the loop with this condition is one of those.
    pub fn counts_for_array(&self, function: FunctionId, condition: ValueId) -> bool {
        self.counting.contains(&(function, condition))
    }

    /// Whether a variable may be cleared on each turn of a loop.
    pub fn is_cleared_often(&self, function: FunctionId, variable: Variable) -> bool {
        self.cleared_often.contains(&owned(function, variable))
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
}

impl Blocks for Survey {
    fn add_writes(&self, block: &Block, writes: &mut FxHashSet<Variable>) {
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

    fn size(&self, block: &Block) -> usize {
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

/// Whether each invocation has a variable of its own, which is neither input nor output.
pub(super) fn is_private(module: &Module, variable: Variable) -> bool {
    match variable {
        Variable::Local(_) => true,
        Variable::Global(id) => module.global(id).space == Space::Private,
    }
}

/// The type of the whole variable that a place is in.
pub(super) fn root_type<'a>(module: &'a Module, function: &'a Function, place: &Place) -> &'a Type {
    match place.root {
        Variable::Local(id) => &function.locals[id.index()].ty,
        Variable::Global(id) => &module.global(id).ty,
    }
}

fn indexes_freely(ty: &Type, place: &Place) -> bool {
    let (mut ty, mut choices) = (ty.clone(), 1u32);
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
