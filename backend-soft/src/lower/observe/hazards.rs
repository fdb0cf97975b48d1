//! What the code alone tells of a shader's reads and atomics: which are a protocol and no fault, and
//! which can meet no rival between two barriers, and so need no watching.

use isogfx_shader::ir::{
    AtomicOp, AtomicTarget, Barrier, Block, FunctionId, Memory, Module, Op, Place, Scope, Space,
    Statement, StatementKind, Step, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::guesses::{early_outs, guesses};
use super::polls::{only_looks, polls};
use super::sources::{Site, Sources};
use crate::check::{AccessKind, Class};
use crate::lower::survey::Survey;

#[derive(Default)]
pub(super) struct Hazards {
    /// The reads and atomic loads whose value an atomic goes on to test.
    guesses: FxHashSet<Site>,
    /// The values that decide a branch or a loop, or what a compare-and-swap expects.
    tested: FxHashSet<Site>,
    /// The variables whose atomics only gather sums, extremes or bits, with results that nothing uses.
    tallies: FxHashSet<Variable>,
    /// The atomics that wait for another invocation, or look whether one has raised a flag.
    signals: FxHashSet<Site>,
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
        let sources = Sources::new(module);
        let tested = sources.tested();
        let mut hazards = Self {
            guesses: guesses(module, &tested),
            tested,
            tallies: tallies(module, survey),
            ..Self::default()
        };
        let functions = || (0..).map(FunctionId).zip(&module.functions);
        for (id, function) in functions() {
            let polls = polls(function, survey).map(|atomic| (id, atomic));
            (hazards.signals).extend(polls.chain(early_outs(module, id, &sources)));
        }
        let mut summaries = Vec::new();
        for (id, function) in functions() {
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
        let Op::Atomic(ref target, op, operand, scope) = function.value(site.1).op else {
            return match self.guesses.contains(&site) {
                true => AccessKind::Peek,
                false => AccessKind::Read,
            };
        };
        let only_looks = only_looks(function, op, operand);
        match (class, op) {
            (Class::Shared, _) if self.signals.contains(&site) => AccessKind::Signal,
            // A histogram that is read while it is being filled has lost a barrier.
            (Class::Shared, AtomicOp::Load) if self.reads_a_tally(site, target) => AccessKind::Read,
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

    /// Whether a load takes a tally for good. A lone counter that is tested is often only glanced at.
    fn reads_a_tally(&self, site: Site, target: &AtomicTarget) -> bool {
        matches!(target, AtomicTarget::Place(Place { root, path })
            if self.tallies.contains(root)
                && (path.iter().any(|step| matches!(step, Step::Dynamic(_))) || !self.tested.contains(&site))
                && !self.guesses.contains(&site))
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

/// See [`Hazards::tallies`]. Where there is a lone fence, any atomic may be a flag that hands data over.
fn tallies(module: &Module, survey: &Survey) -> FxHashSet<Variable> {
    let mut only_tallies = FxHashMap::default();
    for (function_id, function) in (0..).map(FunctionId).zip(&module.functions) {
        for statement in function.statements() {
            if let StatementKind::Let(id) = statement.kind
                && let Op::Atomic(AtomicTarget::Place(ref place), op, ..) = function.value(id).op
                && !matches!(op, AtomicOp::Load | AtomicOp::Store)
            {
                let gathers = !matches!(op, AtomicOp::Exchange | AtomicOp::CompareExchange(_));
                *only_tallies.entry(place.root).or_insert(true) &=
                    gathers && !survey.is_heeded(function_id, id);
            }
        }
    }
    let has_fence = module.functions.iter().any(|it| has_lone_fence(&it.body));
    only_tallies.retain(|_, only_tallies| *only_tallies && !has_fence);
    only_tallies.into_keys().collect()
}

/// Whether a block has a fence that does not stand right beside a barrier of the workgroup.
fn has_lone_fence(block: &Block) -> bool {
    let barrier = |statement: &Statement| match statement.kind {
        StatementKind::Barrier(barrier) => Some(barrier),
        _ => None,
    };
    let is_lone = |run: &[Statement]| {
        let barriers = || run.iter().filter_map(barrier);
        barriers().any(Barrier::is_fence) && !barriers().any(Barrier::waits_for_workgroup)
    };
    let mut nested = block.iter().flat_map(|it| it.kind.blocks());
    block.split(|it| barrier(it).is_none()).any(is_lone) || nested.any(has_lone_fence)
}

fn orders_shared(barrier: Barrier) -> bool {
    barrier.waits_for_workgroup()
        && barrier.memory.contains(Memory::WORKGROUP)
        && barrier.scope >= Scope::Workgroup
        && barrier.order.releases()
}
