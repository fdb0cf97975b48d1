//! Finds data races and divergent barriers.
//!
//! Two accesses to one word race if different invocations make them, their kinds are rivals, and
//! neither a barrier (`order`) nor a release and an acquire (`handover`) lies between. Shared
//! variables are watched by the thread that runs their batch. Buffers and images are watched by the
//! device, one batch after another; those that a pipeline does not write are not watched at all.

mod access;
mod batch;
mod claims;
mod device;
mod handover;
mod order;
mod run;
mod shadow;
mod watch;

use std::sync::atomic::Ordering::Relaxed;

use isogfx_api::FindingKind;
use isogfx_lanes::{Builder, Value};
use isogfx_shader::ir::{Barrier, Memory, Scope, Stage};

pub use access::{Access, AccessKind, Class, Extent};
pub(super) use device::DeviceAccesses;
pub use handover::Link;

use super::probe::{Reporter, invocation_of};
use super::{Probe, Subject};
use batch::BatchAccesses;
use watch::{Conflict, Gap, Site};

impl Probe {
    /// Starts to watch a batch. A workgroup's lanes are consecutive, and `local_index` counts them.
    /// Only if the shader `hands_over` are its atomics [followed](Self::follow).
    pub fn begin_batch(&self, b: &mut Builder, local_index: Value, hands_over: bool) {
        if hands_over {
            b.take_turns();
        }
        self.call(b, &[local_index], move |_, batch| {
            batch.with_notes(|state: &mut BatchAccesses, _, batch| state.begin(batch, hands_over));
        });
    }

    /// Comes before the live lanes wait at a barrier of their workgroups.
    pub fn arrive(&self, b: &mut Builder) {
        self.call(b, &[], |_, batch| {
            if batch.is_split() {
                batch.with_notes(|state: &mut BatchAccesses, _, batch| state.arrive(batch));
            }
        });
    }

    /// Comes after the live lanes have passed a barrier. If it `acquires_all`, it does so for every
    /// class of memory and every scope, whatever it names.
    pub fn pass(&self, b: &mut Builder, barrier: Barrier, acquires_all: bool, subject: Subject) {
        let acquired = match acquires_all {
            true => Some((Memory::all(), Scope::Device)),
            false => barrier
                .order
                .acquires()
                .then_some((barrier.memory, barrier.scope)),
        };
        self.call(b, &[], move |reporter, batch| {
            let absent = batch.with_notes(|state: &mut BatchAccesses, _, batch| {
                state.pass(batch, barrier, acquired)
            });
            if let Some(lane) = absent {
                let message = "others of the workgroup wait here, but it is not reached".to_owned();
                let rank = (invocation_of(batch, lane), [0; 6]);
                reporter.add(FindingKind::DivergentBarrier, &subject, None, rank, message);
            }
        });
    }

    /// Watches an access that is about to be made.
    pub fn access(&self, b: &mut Builder, access: Access, subject: Subject) {
        let Extent {
            memory,
            class,
            address,
            part,
            words,
        } = access.extent;
        let site = Site {
            kind: access.kind,
            line: subject.line,
            memory,
            class,
            words: words as u32,
            bytes: part.map(|(_, bytes)| bytes),
            update: access.update,
        };
        let is_device_atomic =
            class != Class::Shared && matches!(site.kind, AccessKind::Update | AccessKind::Peek);
        if class != Class::Shared {
            b.take_turns();
            self.reporter
                .has_rivals
                .fetch_or(!is_device_atomic, Relaxed);
        }
        let byte = part.map_or(Value::ZERO, |(byte, _)| byte);
        let arguments = [&[address, byte], &access.values[..]].concat();
        self.call_on(b, memory, &arguments, move |reporter, batch| {
            if is_device_atomic && !reporter.has_rivals.load(Relaxed) {
                return;
            }
            let races = batch.with_notes(|state: &mut BatchAccesses, _, batch| {
                state.watch(reporter, batch, site, &subject)
            });
            for (conflict, lane) in races {
                let message = describe(reporter, site, conflict);
                let rank = (invocation_of(batch, lane), [0; 6]);
                reporter.add(
                    FindingKind::DataRace,
                    &subject,
                    Some(conflict.line),
                    rank,
                    message,
                );
            }
        });
    }

    /// Follows what an atomic that is about to be made releases and reads.
    pub fn follow(&self, b: &mut Builder, extent: Extent, link: Link) {
        let arguments = [extent.address];
        self.call_on(b, extent.memory, &arguments, move |reporter, batch| {
            batch.host.take_turn();
            batch.with_notes(|state: &mut BatchAccesses, _, batch| {
                state.follow(&mut reporter.checker.accesses.lock(), batch, extent, link)
            });
        });
    }
}

fn describe(reporter: &Reporter, site: Site, earlier: Conflict) -> String {
    let memory = ["workgroup memory", "buffers", "images"][site.class as usize];
    let other = match (reporter.stage, earlier.gap) {
        (Stage::Compute, Gap::Strangers) => "another workgroup".into(),
        (Stage::Compute, Gap::NoBarrier) => {
            "another invocation of the workgroup, with no barrier between".into()
        }
        (Stage::Fragment, _) => "another fragment".into(),
        (_, Gap::WrongBarrier) => format!(
            "another invocation of the workgroup, and no barrier between them orders {memory}"
        ),
        _ => "another invocation".to_owned(),
    };
    let [own, its] = [site.line, earlier.line].map(|line| reporter.lines.phrase(line));
    let [noun, other_noun] = [site.kind, earlier.kind].map(AccessKind::noun);
    format!("{noun} {own} races with {other_noun} {its} by {other}")
}
