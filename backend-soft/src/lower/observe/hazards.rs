//! What the code alone tells of a shader's reads and atomics: which are a protocol and no fault, and
//! which can meet no rival between two barriers, and so need no watching.

use isogfx_shader::ir::{
    AtomicOp, AtomicTarget, Barrier, Block, Function, FunctionId, Memory, Module, Op, Place, Scope,
    Space, StatementKind, Step, Texel, ValueId, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::{AccessKind, Class};
use crate::lower::counters::Blocks;
use crate::lower::survey::Survey;

/// A read or an atomic.
type Site = (FunctionId, ValueId);

#[derive(Default)]
pub(super) struct Hazards {
    /// The reads whose value a compare-and-swap goes on to test.
    guesses: FxHashSet<Site>,
    /// The atomics that a loop repeats, unchanged, to wait for another invocation.
    polls: FxHashSet<Site>,
    /// The reads and atomics of shared variables that a rival may reach with no barrier between.
    contested: FxHashSet<Site>,
}

/// Accesses to shared variables: the variable, the kind and, unless it is a store, the site.
type Accesses = FxHashSet<(Variable, AccessKind, Option<Site>)>;

/// What some code does to shared variables.
#[derive(Clone, Default)]
struct Summary {
    all: Accesses,
    /// What may come before its first barrier.
    head: Accesses,
    /// What may come after its last.
    tail: Accesses,
    /// Whether every way through it has a barrier.
    has_barrier: bool,
    /// Whether a jump may leave it.
    jumps: bool,
}

impl Hazards {
    pub fn of(module: &Module, survey: &Survey) -> Self {
        let mut hazards = Self::default();
        let mut summaries = Vec::new();
        for (id, function) in (0..).map(FunctionId).zip(&module.functions) {
            hazards
                .guesses
                .extend(guesses(function).into_iter().map(|read| (id, read)));
            let mut found = Vec::new();
            find_polls(function, &function.body, survey, None, &mut found);
            found.retain(|&atomic| survey.is_heeded(id, atomic));
            hazards
                .polls
                .extend(found.into_iter().map(|atomic| (id, atomic)));
            let summary = hazards.summarize(&function.body, (module, survey, id), &summaries);
            summaries.push(Summary {
                jumps: false,
                ..summary
            });
        }
        hazards
    }

    /// Whether a read or an atomic on a shared variable needs watching.
    pub fn is_contested(&self, site: Site) -> bool {
        self.contested.contains(&site)
    }

    /// The kind of a read or an atomic on a class of memory.
    pub fn kind(&self, module: &Module, survey: &Survey, site: Site, class: Class) -> AccessKind {
        let function = module.function(site.0);
        let Op::Atomic(_, op, operand, scope) = function.value(site.1).op else {
            return match self.guesses.contains(&site) {
                true => AccessKind::Peek,
                false => AccessKind::Read,
            };
        };
        let only_looks = only_looks(function, op, operand);
        match (class, op) {
            (Class::Shared, _) if self.polls.contains(&site) => AccessKind::Signal,
            (Class::Shared, AtomicOp::Store) => AccessKind::Store,
            (Class::Shared, AtomicOp::Exchange) if !survey.is_heeded(site.0, site.1) => {
                AccessKind::Swap
            }
            _ => match (class != Class::Shared && scope < Scope::Device, only_looks) {
                (true, true) => AccessKind::NarrowPeek,
                (true, false) => AccessKind::NarrowUpdate,
                (false, true) => AccessKind::Peek,
                (false, false) => AccessKind::Update,
            },
        }
    }

    /// `callees` has the summary of each function before this one.
    fn summarize(
        &mut self,
        block: &Block,
        context: (&Module, &Survey, FunctionId),
        callees: &[Summary],
    ) -> Summary {
        let (module, survey, function) = context;
        let access = |place: &Place, kind, site| {
            let is_shared = matches!(place.root, Variable::Global(id) if module.global(id).space == Space::Shared);
            let all = Accesses::from_iter(is_shared.then_some((place.root, kind, site)));
            Summary {
                head: all.clone(),
                tail: all.clone(),
                all,
                ..Summary::default()
            }
        };
        let mut whole = Summary::default();
        for statement in block {
            let next = match &statement.kind {
                StatementKind::Store(place, _) => access(place, AccessKind::Write, None),
                &StatementKind::Let(id)
                    if let Some(place) = module.function(function).value(id).op.place() =>
                {
                    access(
                        place,
                        self.kind(module, survey, (function, id), Class::Shared),
                        Some((function, id)),
                    )
                }
                StatementKind::Barrier(barrier) => Summary {
                    has_barrier: orders_shared(*barrier),
                    ..Summary::default()
                },
                StatementKind::Call { function, .. } => callees[function.index()].clone(),
                other => {
                    let mut inner = Summary {
                        jumps: other.is_jump(),
                        ..Summary::default()
                    };
                    for block in other.blocks() {
                        // Any block may be skipped, and the sides of a branch run side by side.
                        let part = self.summarize(block, context, callees);
                        self.append(
                            &mut inner,
                            Summary {
                                has_barrier: false,
                                ..part
                            },
                        );
                    }
                    if let StatementKind::Loop(_) = other {
                        self.meet(&inner.tail, &inner.head);
                    }
                    inner
                }
            };
            self.append(&mut whole, next);
        }
        if whole.jumps {
            (whole.tail, whole.has_barrier) = (whole.all.clone(), false);
        }
        whole
    }

    fn append(&mut self, whole: &mut Summary, next: Summary) {
        self.meet(&whole.tail, &next.head);
        if !whole.has_barrier {
            whole.head.extend(next.head);
        }
        if next.has_barrier {
            whole.tail.clear();
        }
        whole.tail.extend(next.tail);
        whole.all.extend(next.all);
        whole.has_barrier |= next.has_barrier;
        whole.jumps |= next.jumps;
    }

    /// Notes the rivals among accesses that no barrier lies between.
    fn meet(&mut self, first: &Accesses, second: &Accesses) {
        if first.is_empty() || second.is_empty() {
            return;
        }
        for (own, others) in [(first, second), (second, first)] {
            let mut kinds = FxHashMap::<_, FxHashSet<_>>::default();
            for &(variable, kind, _) in others {
                kinds.entry(variable).or_default().insert(kind);
            }
            for (variable, kind, site) in own {
                let mut rivals = kinds.get(variable).into_iter().flatten();
                self.contested
                    .extend(site.filter(|_| rivals.any(|&rival| kind.races_with(rival, true))));
            }
        }
    }
}

fn orders_shared(barrier: Barrier) -> bool {
    barrier.waits_for_workgroup()
        && barrier.memory.contains(Memory::WORKGROUP)
        && barrier.scope >= Scope::Workgroup
        && barrier.order.releases()
}

/// Whether an atomic is a load, or adds zero, which is how older GLSL loads atomically.
fn only_looks(function: &Function, op: AtomicOp, operand: ValueId) -> bool {
    matches!(
        op,
        AtomicOp::Load | AtomicOp::Add | AtomicOp::Or | AtomicOp::Xor
    ) && matches!(&function.value(operand).op, Op::Constant(constant) if constant.bits() == 0)
}

/// Finds the loads and swaps that are the same in each turn of a loop with no barrier. `changing`
/// has the variables that the innermost loop writes, if it is such a loop.
fn find_polls(
    function: &Function,
    block: &Block,
    survey: &Survey,
    changing: Option<&FxHashSet<Variable>>,
    found: &mut Vec<ValueId>,
) {
    for statement in block {
        let blocks = statement.kind.blocks();
        if let StatementKind::Loop(_) = statement.kind {
            let mut written = FxHashSet::default();
            blocks
                .iter()
                .for_each(|block| survey.add_writes(block, &mut written));
            let changing = Some(&written).filter(|_| !blocks.iter().any(|block| waits(block)));
            blocks
                .iter()
                .for_each(|block| find_polls(function, block, survey, changing, found));
        } else if let (&StatementKind::Let(id), Some(changing)) = (&statement.kind, changing)
            && let Op::Atomic(_, op, operand, _) = function.value(id).op
            && (only_looks(function, op, operand)
                || matches!(op, AtomicOp::Exchange | AtomicOp::CompareExchange(_)))
            && !takes_any(function, id, changing)
        {
            found.push(id);
        } else {
            blocks
                .iter()
                .for_each(|block| find_polls(function, block, survey, changing, found));
        }
    }
}

fn waits(block: &Block) -> bool {
    block.iter().any(|statement| match &statement.kind {
        StatementKind::Barrier(barrier) => barrier.waits_for_workgroup(),
        other => other.blocks().into_iter().any(waits),
    })
}

/// Whether the operands of an atomic are computed from these variables, or from an atomic on the same.
fn takes_any(function: &Function, atomic: ValueId, variables: &FxHashSet<Variable>) -> bool {
    let root = |id| function.value(id).op.place().map(|place| place.root);
    let (mut pending, mut seen) = (vec![atomic], FxHashSet::default());
    while let Some(id) = pending.pop() {
        if id != atomic
            && root(id).is_some_and(|it| variables.contains(&it) || Some(it) == root(atomic))
        {
            return true;
        }
        let operands = function.operands(&StatementKind::Let(id));
        pending.extend(operands.into_iter().filter(|&operand| seen.insert(operand)));
    }
    false
}

/// Older GLSL has no atomic load, so a loop of compare-and-swaps starts from a plain read. This finds
/// the reads that such an atomic on the same member or image follows, with no barrier between.
fn guesses(function: &Function) -> Vec<ValueId> {
    let of_place = |place: &Place| {
        let member = place
            .path
            .first()
            .filter(|step| matches!(step, Step::Constant(_)));
        Some((place.root, member.copied()))
    };
    let of_texel = |texel: &Texel| match function.value(texel.image).op {
        Op::Resource(global, _) => Some((Variable::Global(global), None)),
        _ => None,
    };
    let (mut reads, mut guesses) = (Vec::new(), Vec::new());
    for statement in function.statements() {
        match statement.kind {
            StatementKind::Barrier(barrier) if barrier.waits_for_workgroup() => reads.clear(),
            StatementKind::Let(id) => match &function.value(id).op {
                Op::Load(place) => reads.push((of_place(place), id)),
                Op::Fetch(texel) => reads.push((of_texel(texel), id)),
                Op::Atomic(target, AtomicOp::CompareExchange(_), ..) => {
                    let swapped = match target {
                        AtomicTarget::Place(place) => of_place(place),
                        AtomicTarget::Texel(texel) => of_texel(texel),
                    };
                    let tested = reads.extract_if(.., |(read, _)| *read == swapped);
                    guesses.extend(tested.map(|(_, id)| id));
                }
                _ => {}
            },
            _ => {}
        }
    }
    guesses
}
