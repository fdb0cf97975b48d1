//! Adds the calls that report findings to one shader's program.

use std::collections::BTreeMap;
use std::sync::Arc;

use isogfx_api::{Finding, FindingKind, Invocation};
use isogfx_lanes::{Batch, Builder, CHUNK_LANES, Chunk, Memory, Value};
use isogfx_shader::ir::{Module, Span, Stage};
use parking_lot::Mutex;

use super::lines::Lines;
use super::origin::{Origin, Origins};
use super::{Checker, InvocationWords, Line, Rank, Subject};

/// The arguments of every routine begin with the words that name the invocation.
pub(super) const FIRST_ARGUMENT: usize = size_of::<InvocationWords>() / 4;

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
    origins: Mutex<Origins>,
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
        describe: impl Fn([u32; 6]) -> String + Send + Sync + 'static,
    ) {
        let count = numbers.len();
        self.call(b, numbers, move |reporter, batch| {
            let mut first: Option<Rank> = None;
            each_lane(batch, count, |invocation, arguments| {
                let rank = (
                    invocation,
                    std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0)),
                );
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

    /// Reports each origin in these taints in a live lane.
    pub fn report_origins(&self, b: &mut Builder, taints: &[Value]) {
        let count = taints.len();
        self.call(b, taints, move |reporter, batch| {
            let mut first = BTreeMap::new();
            each_lane(batch, count, |invocation, taints| {
                for &taint in taints {
                    let kept = first.entry(taint).or_insert(invocation);
                    *kept = invocation.min(*kept);
                }
            });
            let origins = reporter.origins.lock();
            for (taint, invocation) in first {
                for Origin {
                    kind,
                    subject,
                    message,
                } in origins.of(taint)
                {
                    reporter.add(
                        *kind,
                        subject,
                        None,
                        (invocation, [0; 6]),
                        (*message).to_owned(),
                    );
                }
            }
        });
    }

    /// Calls a routine with the invocation, and then `arguments`.
    pub(super) fn call(
        &self,
        b: &mut Builder,
        arguments: &[Value],
        routine: impl Fn(&Reporter, &mut Batch<'_, '_>) + Send + Sync + 'static,
    ) {
        self.call_on(b, None, arguments, routine);
    }

    /// As [`call`](Self::call), for a routine that may look at the words of a memory.
    pub(super) fn call_on(
        &self,
        b: &mut Builder,
        memory: Option<Memory>,
        arguments: &[Value],
        routine: impl Fn(&Reporter, &mut Batch<'_, '_>) + Send + Sync + 'static,
    ) {
        let reporter = self.reporter.clone();
        let routine = Arc::new(move |batch: &mut Batch<'_, '_>| routine(&reporter, batch));
        let arguments = [&self.invocation, arguments].concat();
        match memory {
            Some(memory) => b.call_on(memory, routine, &arguments, 0),
            None => b.call(routine, &arguments, 0),
        };
    }
}

impl Reporter {
    pub fn add(
        &self,
        kind: FindingKind,
        subject: &Subject,
        other_line: Option<Line>,
        rank: Rank,
        message: String,
    ) {
        let mut lines: Vec<_> = other_line
            .into_iter()
            .chain([subject.line])
            .map(|line| self.lines.name(line))
            .collect();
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
            },
        );
    }
}

/// The words that name the invocation in a lane of the batch.
pub(super) fn invocation_of(batch: &Batch<'_, '_>, lane: usize) -> InvocationWords {
    std::array::from_fn(|index| batch.argument(index, lane / CHUNK_LANES)[lane % CHUNK_LANES])
}

/// Visits the invocation and the `count` further arguments of each live lane.
pub(super) fn each_lane(
    batch: &Batch<'_, '_>,
    count: usize,
    mut visit: impl FnMut(InvocationWords, &[u32]),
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
                std::array::from_fn(|index| words[index]),
                &words[FIRST_ARGUMENT..],
            );
        }
    }
}
