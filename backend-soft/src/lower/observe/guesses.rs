//! Finds the reads that expect a word to be changing: the guess before an atomic, and the look at a
//! flag before it is raised.

use isogfx_shader::ir::{
    AtomicOp, AtomicTarget, Function, FunctionId, GlobalId, Module, Op, Place, StatementKind, Step,
    Texel, ValueId, Variable,
};
use rustc_hash::FxHashSet;

use super::polls::{flatten, only_looks};
use super::sources::{Site, Sources};

/// A variable or an image, and its member if it has any.
type Member = (GlobalId, Option<u32>);

/// What a function does at either end, with its callees.
#[derive(Default)]
struct Ends {
    /// The updates before its first barrier, and whether each is a compare-and-swap.
    updates: FxHashSet<(Member, bool)>,
    /// The reads after its last barrier, and whether each is atomic.
    reads: FxHashSet<(Member, bool, Site)>,
    has_barrier: bool,
}

impl Ends {
    fn update(&mut self, member: Member, compares: bool, guesses: &mut FxHashSet<Site>) {
        let is_guess = |&(read, is_atomic, _): &_| read == member && (is_atomic || compares);
        guesses.extend(self.reads.extract_if(is_guess).map(|(.., site)| site));
        if !self.has_barrier {
            self.updates.insert((member, compares));
        }
    }

    fn wait(&mut self) {
        self.reads.clear();
        self.has_barrier = true;
    }
}

/// The atomic loads that an update of the same member or image follows, with no barrier between. Older
/// GLSL has no atomic load, so a plain read counts too if it is `tested` and the update is a
/// compare-and-swap.
pub(super) fn guesses(module: &Module, tested: &FxHashSet<Site>) -> FxHashSet<Site> {
    let (mut guesses, mut callees) = (FxHashSet::default(), Vec::<Ends>::new());
    for (at, function) in (0..).map(FunctionId).zip(&module.functions) {
        let mut ends = Ends::default();
        for statement in function.statements() {
            match statement.kind {
                StatementKind::Barrier(barrier) if barrier.waits_for_workgroup() => ends.wait(),
                StatementKind::Call { function, .. } => {
                    let callee = &callees[function.index()];
                    for &(member, compares) in &callee.updates {
                        ends.update(member, compares, &mut guesses);
                    }
                    if callee.has_barrier {
                        ends.wait();
                    }
                    ends.reads.extend(&callee.reads);
                }
                StatementKind::Let(id) if let Some(member) = member(function, id) => {
                    match function.value(id).op {
                        Op::Atomic(_, AtomicOp::Load, ..) => {
                            ends.reads.insert((member, true, (at, id)));
                        }
                        Op::Atomic(_, AtomicOp::Store, ..) => {}
                        Op::Atomic(_, op, ..) => {
                            let compares = matches!(op, AtomicOp::CompareExchange(_));
                            ends.update(member, compares, &mut guesses);
                        }
                        _ if tested.contains(&(at, id)) => {
                            ends.reads.insert((member, false, (at, id)));
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        callees.push(ends);
    }
    guesses
}

/// What a read or an atomic reaches, unless that is a local.
fn member(function: &Function, id: ValueId) -> Option<Member> {
    let of_place = |place: &Place| match (place.root, place.path.first()) {
        (Variable::Global(global), Some(&Step::Constant(member))) => Some((global, Some(member))),
        (Variable::Global(global), _) => Some((global, None)),
        (Variable::Local(_), _) => None,
    };
    let of_texel = |texel: &Texel| match function.value(texel.image).op {
        Op::Resource(global, _) => Some((global, None)),
        _ => None,
    };
    match &function.value(id).op {
        Op::Load(place) | Op::Atomic(AtomicTarget::Place(place), ..) => of_place(place),
        Op::Fetch(texel) | Op::Atomic(AtomicTarget::Texel(texel), ..) => of_texel(texel),
        _ => None,
    }
}

/// The atomic loads that decide a branch in which the same word is set to a constant other than zero.
/// Such a load only spares work once another invocation has raised the flag.
pub(super) fn early_outs(module: &Module, at: FunctionId, sources: &Sources) -> Vec<Site> {
    let (function, mut found) = (module.function(at), Vec::new());
    for statement in function.statements() {
        let StatementKind::If(condition, ..) = &statement.kind else {
            continue;
        };
        let inside = flatten(&statement.kind).into_iter();
        let raised: Vec<_> = inside.filter_map(|it| raised(function, it)).collect();
        if raised.is_empty() {
            continue;
        }
        let looks_at_flag = |&(at, id): &Site| {
            let function = module.function(at);
            matches!(function.value(id).op, Op::Atomic(AtomicTarget::Place(ref place), op, operand, _)
                if only_looks(function, op, operand) && raised.contains(&place))
        };
        let deciding = sources.of([(at, *condition)]);
        found.extend(deciding.into_iter().filter(looks_at_flag));
    }
    found
}

/// The word that a statement atomically sets to a constant other than zero.
fn raised<'a>(function: &'a Function, statement: &StatementKind) -> Option<&'a Place> {
    let &StatementKind::Let(id) = statement else {
        return None;
    };
    match &function.value(id).op {
        Op::Atomic(AtomicTarget::Place(place), AtomicOp::Store | AtomicOp::Exchange, value, _) => {
            matches!(&function.value(*value).op, Op::Constant(it) if it.bits() != 0)
                .then_some(place)
        }
        _ => None,
    }
}
