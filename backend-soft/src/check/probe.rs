//! Adds the calls that report findings to one shader's program.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use isogfx_api::{Finding, FindingKind, Invocation};
use isogfx_lanes::{Batch, Builder, CHUNK_LANES, Chunk, Memory, Routine, Value};
use isogfx_shader::ir::{Module, Span, Stage};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::lines::Lines;
use super::origin::{Origin, Origins};
use super::{Checker, InvocationWords, Line, Rank, Subject};

/// The arguments of every routine begin with the words that name the invocation.
pub(super) const FIRST_ARGUMENT: usize = size_of::<InvocationWords>() / 4;

/// The numbers at fault in a finding, followed by zeros.
pub(super) type Numbers = [u32; 6];

/// The checker's view of one shader in one program.
#[derive(Clone)]
pub struct Probe {
    pub(super) reporter: Arc<Reporter>,
    invocation: [Value; FIRST_ARGUMENT],
}

/// What routines need to make findings.
pub(super) struct Reporter {
    pub checker: Arc<Checker>,
    pub stage: Stage,
    pub lines: Lines,
    pub origins: Mutex<Origins>,
    pub causes: Mutex<Causes>,
    /// Whether any access to a buffer or an image could race with an atomic. It is final once the
    /// program is built.
    pub has_rivals: AtomicBool,
}

/// An operation that may fail.
pub(super) struct Cause {
    pub kind: FindingKind,
    pub subject: Subject,
    pub describe: Box<dyn Fn(Numbers) -> String + Send + Sync>,
}

/// The operations of one shader that may fail.
#[derive(Default)]
pub(super) struct Causes {
    pub all: Vec<Cause>,
    /// The first of each kind and subject. Those after it share its taint.
    pub firsts: FxHashMap<(FindingKind, Subject), usize>,
}

impl Probe {
    /// A probe for lanes that these words name, most significant first: instance and vertex;
    /// primitive and invocation; y and x; or z, y and x of the workgroup and then within it.
    pub fn new(checker: &Arc<Checker>, module: &Module, invocation: &[Value]) -> Self {
        let reporter = Reporter {
            checker: checker.clone(),
            stage: module.stage,
            lines: Lines::of(module),
            origins: Mutex::default(),
            causes: Mutex::default(),
            has_rivals: AtomicBool::new(false),
        };
        Self {
            reporter: Arc::new(reporter),
            invocation: std::array::from_fn(|index| {
                invocation.get(index).copied().unwrap_or(Value::ZERO)
            }),
        }
    }

    /// The checker that it reports to.
    pub fn checker(&self) -> &Checker {
        &self.reporter.checker
    }

    /// The line on which a span starts.
    pub fn line(&self, span: Span) -> Line {
        self.reporter.lines.find(span)
    }

    /// Reports a finding in the live lanes. `describe` gets up to six `numbers` of the first.
    pub fn report(
        &self,
        b: &mut Builder,
        kind: FindingKind,
        subject: Subject,
        numbers: &[Value],
        describe: impl Fn(Numbers) -> String + Send + Sync + 'static,
    ) {
        let count = numbers.len();
        self.call(b, numbers, move |reporter, batch| {
            let mut first: Option<Rank> = None;
            each_lane(batch, count, |_, invocation, arguments| {
                let rank = (invocation, numbers_of(arguments));
                first = Some(first.map_or(rank, |first| first.min(rank)));
            });
            if let Some(rank) = first {
                reporter.add(kind, &subject, None, rank, describe(rank.1));
            }
        });
    }

    /// The taint of what comes from an origin.
    pub fn taint(&self, origin: Origin) -> u32 {
        self.reporter.origins.lock().taint(origin)
    }

    /// Calls a routine with the invocation, and then `arguments`.
    pub(super) fn call(&self, b: &mut Builder, arguments: &[Value], routine: impl ProbeRoutine) {
        let (routine, arguments) = self.prepare(arguments, routine);
        b.call(routine, &arguments, 0);
    }

    /// As [`call`](Self::call), for a routine that looks at the words of a memory.
    pub(super) fn call_on(
        &self,
        b: &mut Builder,
        memory: Memory,
        arguments: &[Value],
        routine: impl ProbeRoutine,
    ) {
        let (routine, arguments) = self.prepare(arguments, routine);
        b.call_on(memory, routine, &arguments, 0);
    }

    /// As [`call`](Self::call), for a routine that has a result.
    pub(super) fn compute(
        &self,
        b: &mut Builder,
        arguments: &[Value],
        routine: impl ProbeRoutine,
    ) -> Value {
        let (routine, arguments) = self.prepare(arguments, routine);
        b.call(routine, &arguments, 1)[0]
    }

    fn prepare(
        &self,
        arguments: &[Value],
        routine: impl ProbeRoutine,
    ) -> (Arc<dyn Routine>, Vec<Value>) {
        let reporter = self.reporter.clone();
        let routine = move |batch: &mut Batch<'_, '_>| routine(&reporter, batch);
        (Arc::new(routine), [&self.invocation, arguments].concat())
    }
}

/// A routine that can make findings.
pub(super) trait ProbeRoutine:
    Fn(&Reporter, &mut Batch<'_, '_>) + Send + Sync + 'static
{
}

impl<F: Fn(&Reporter, &mut Batch<'_, '_>) + Send + Sync + 'static> ProbeRoutine for F {}

impl Reporter {
    pub fn add(
        &self,
        kind: FindingKind,
        subject: &Subject,
        other_line: Option<Line>,
        rank: Rank,
        mut message: String,
    ) {
        if other_line.is_none() && self.lines.opcode(subject.line).is_some() {
            message = format!("{message}, {}", self.lines.phrase(subject.line));
        }
        let both = || other_line.into_iter().chain([subject.line]);
        let hashes = both().map(|line| self.lines.source_hash(line));
        let mut lines: Vec<_> = both().map(|line| self.lines.name(line)).collect();
        lines.sort();
        lines.dedup();
        let invocation = match (self.stage, rank.0) {
            (Stage::Vertex, [instance, vertex, ..]) => Invocation::Vertex { vertex, instance },
            (Stage::Fragment, [y, x, ..]) => Invocation::Pixel { x, y },
            (Stage::Compute, [group_z, group_y, group_x, z, y, x]) => Invocation::Compute {
                workgroup: [group_x, group_y, group_z],
                local: [x, y, z],
            },
            (_, [primitive, invocation, ..]) => Invocation::Primitive {
                primitive,
                invocation,
            },
        };
        let Subject {
            variable, binding, ..
        } = subject.clone();
        self.checker.add(
            self.stage,
            rank,
            Finding {
                lines,
                kind,
                variable,
                binding,
                invocation,
                message,
                source_hash: hashes.fold(0, u64::wrapping_add),
            },
        );
    }
}

/// The words that name the invocation in a lane of the batch.
pub(super) fn invocation_of(batch: &Batch<'_, '_>, lane: usize) -> InvocationWords {
    std::array::from_fn(|index| argument_of(batch, index, lane))
}

/// One argument of a routine, in a lane of the batch.
pub(super) fn argument_of(batch: &Batch<'_, '_>, index: usize, lane: usize) -> u32 {
    batch.argument(index, lane / CHUNK_LANES)[lane % CHUNK_LANES]
}

/// Some words, followed by zeros.
pub(super) fn numbers_of(words: &[u32]) -> Numbers {
    std::array::from_fn(|index| words.get(index).copied().unwrap_or(0))
}

/// Visits the number, the invocation and the `count` further arguments of each live lane.
pub(super) fn each_lane(
    batch: &Batch<'_, '_>,
    count: usize,
    mut visit: impl FnMut(usize, InvocationWords, &[u32]),
) {
    let mut words = vec![0; FIRST_ARGUMENT + count];
    for chunk in batch.chunks().filter(|&chunk| batch.lanes(chunk).0 != 0) {
        let arguments: Vec<Chunk> = (0..words.len())
            .map(|index| *batch.argument(index, chunk))
            .collect();
        for lane in batch.lanes(chunk) {
            words
                .iter_mut()
                .zip(&arguments)
                .for_each(|(word, argument)| *word = argument[lane]);
            visit(
                chunk * CHUNK_LANES + lane,
                std::array::from_fn(|index| words[index]),
                &words[FIRST_ARGUMENT..],
            );
        }
    }
}
