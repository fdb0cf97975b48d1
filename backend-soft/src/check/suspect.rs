//! Faults that count only once their result is used, such as a read out of bounds that a `select`
//! may yet discard.
//!
//! Where one happens, a routine notes the numbers at fault and gives the result a taint. Each batch
//! hands out those taints as it needs them, so the few that tell any two origins apart go to the
//! faults that do happen.

use std::collections::BTreeMap;

use isogfx_api::FindingKind;
use isogfx_lanes::{Batch, Builder, CHUNK_LANES, Value};

use super::origin::{Origin, includes};
use super::probe::{Cause, Causes, Numbers, Reporter, each_lane, numbers_of};
use super::{InvocationWords, Probe, Subject};

/// The failures in a batch that have one taint.
struct Suspect {
    first_cause: usize,
    taint: u32,
    /// The cause and the numbers of the last in each lane.
    lanes: Vec<Option<(usize, Numbers)>>,
}

/// The failures in one batch, by their taints.
#[derive(Default)]
struct Suspects(Vec<Suspect>);

impl Suspects {
    fn find(&mut self, first_cause: usize, new_taint: impl FnOnce(usize) -> u32) -> &mut Suspect {
        let known = self.0.iter().position(|it| it.first_cause == first_cause);
        let position = known.unwrap_or(self.0.len());
        if known.is_none() {
            let (taint, lanes) = (new_taint(position), Vec::new());
            self.0.push(Suspect {
                first_cause,
                taint,
                lanes,
            });
        }
        &mut self.0[position]
    }
}

fn with_suspects<T>(
    batch: &mut Batch<'_, '_>,
    work: impl FnOnce(&mut Suspects, &Batch<'_, '_>) -> T,
) -> T {
    batch.with_notes(|suspects: &mut Suspects, is_stale, batch| {
        if is_stale {
            suspects.0.clear();
        }
        work(suspects, batch)
    })
}

impl Probe {
    /// Reports each origin in these taints in a live lane.
    pub fn report_origins(&self, b: &mut Builder, taints: &[Value]) {
        let count = taints.len();
        self.call(b, taints, move |reporter, batch| {
            let mut first = BTreeMap::new();
            each_lane(batch, count, |lane, invocation, taints| {
                for &taint in taints.iter().filter(|&&taint| taint != 0) {
                    let kept = first.entry(taint).or_insert((invocation, lane));
                    *kept = (invocation, lane).min(*kept);
                }
            });
            for (taint, (invocation, lane)) in first {
                for Origin {
                    kind,
                    subject,
                    message,
                } in reporter.origins.lock().of(taint)
                {
                    reporter.add(
                        *kind,
                        subject,
                        None,
                        (invocation, [0; 6]),
                        (*message).to_owned(),
                    );
                }
                report(reporter, batch, taint, (invocation, lane));
            }
        });
    }

    /// As [`report`](Self::report), but gives a taint, and leaves the finding to
    /// [`report_origins`](Self::report_origins).
    pub fn suspect(
        &self,
        b: &mut Builder,
        kind: FindingKind,
        subject: Subject,
        numbers: &[Value],
        describe: impl Fn(Numbers) -> String + Send + Sync + 'static,
    ) -> Value {
        let Causes { all, firsts } = &mut *self.reporter.causes.lock();
        let (cause, count) = (all.len(), numbers.len());
        let first_cause = *firsts.entry((kind, subject.clone())).or_insert(cause);
        all.push(Cause {
            kind,
            subject,
            describe: Box::new(describe),
        });
        self.compute(b, numbers, move |reporter, batch| {
            let taint = with_suspects(batch, |suspects, batch| {
                if batch.chunks().all(|chunk| batch.lanes(chunk).0 == 0) {
                    return 0;
                }
                let suspect =
                    suspects.find(first_cause, |count| reporter.origins.lock().spare(count));
                each_lane(batch, count, |lane, _, numbers| {
                    suspect
                        .lanes
                        .resize(suspect.lanes.len().max(lane + 1), None);
                    suspect.lanes[lane] = Some((cause, numbers_of(numbers)));
                });
                suspect.taint
            });
            for chunk in batch.chunks() {
                batch.set_result(0, chunk, [taint; CHUNK_LANES]);
            }
        })
    }
}

/// Reports the failures in a taint that a lane relies on. They may have happened in another lane.
fn report(
    reporter: &Reporter,
    batch: &mut Batch<'_, '_>,
    taint: u32,
    (invocation, lane): (InvocationWords, usize),
) {
    with_suspects(batch, |suspects, _| {
        for Suspect { lanes, .. } in suspects.0.iter().filter(|it| includes(taint, it.taint)) {
            if let Some(&(cause, numbers)) =
                lanes.get(lane).into_iter().chain(lanes).flatten().next()
            {
                let Cause {
                    kind,
                    subject,
                    describe,
                } = &reporter.causes.lock().all[cause];
                reporter.add(
                    *kind,
                    subject,
                    None,
                    (invocation, numbers),
                    describe(numbers),
                );
            }
        }
    });
}
