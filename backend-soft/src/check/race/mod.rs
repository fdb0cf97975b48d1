//! Finds data races and divergent barriers.
//!
//! Two accesses to one word race if different invocations make them, their kinds are rivals, and
//! neither a barrier (`order`) nor a release and an acquire (`handover`) lies between. Shared
//! variables are watched by the thread that runs their batch. Buffers and images are watched by the
//! device, one batch after another; those that a pipeline does not write are not watched at all.

mod access;
mod device;
mod handover;
mod order;
mod run;
mod shadow;
mod watch;

use std::sync::atomic::Ordering::Relaxed;

use isogfx_api::FindingKind;
use isogfx_lanes::{Batch, Builder, CHUNK_LANES, MAX_CHUNKS, Value};
use isogfx_shader::ir::{Barrier, Memory, Scope, Stage};

pub use access::{Access, AccessKind, Class, Extent};
pub(super) use device::DeviceAccesses;
pub use handover::Link;

use super::probe::{FIRST_ARGUMENT, Reporter, invocation_of};
use super::{Probe, Subject};
use access::Role;
use device::Turn;
use handover::{Agent, Learned};
use order::{Lanes, Order};
use shadow::Shadow;
use watch::{ADDRESS, Conflict, Gap, Paged, Site, Watch};

/// What is known of one batch.
#[derive(Default)]
struct BatchAccesses {
    order: Order,
    learned: Learned,
    shared: Shadow,
    has_touched_shared: bool,
    /// Its number on the device, once it has had a turn there.
    number: Option<u32>,
    /// Whether its shader's atomics can hand accesses over.
    hands_over: bool,
}

impl Probe {
    /// Starts to watch a batch. A workgroup's lanes are consecutive, and `local_index` counts them.
    /// Only if the shader `hands_over` are its atomics [followed](Self::follow).
    pub fn begin_batch(&self, b: &mut Builder, local_index: Value, hands_over: bool) {
        if hands_over {
            b.take_turns();
        }
        self.call(b, &[local_index], move |_, batch| {
            batch.with_notes(|state: &mut BatchAccesses, _, batch| {
                let local_index = |chunk| *batch.argument(FIRST_ARGUMENT, chunk);
                state.order.begin(live_lanes(batch), local_index);
                state.learned.clear();
                (state.has_touched_shared, state.number, state.hands_over) =
                    (false, None, hands_over);
            });
        });
    }

    /// Comes before the live lanes wait at a barrier of their workgroups.
    pub fn arrive(&self, b: &mut Builder) {
        self.call(b, &[], |_, batch| {
            if batch.is_split() {
                batch.with_notes(|state: &mut BatchAccesses, _, batch| {
                    state.order.hold(&live_lanes(batch))
                });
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
                let mut lanes = live_lanes(batch);
                if barrier.waits_for_workgroup() && batch.is_split() {
                    lanes = state.order.let_go(&lanes);
                }
                if lanes == [0; MAX_CHUNKS] {
                    return None;
                }
                if let Some((memory, scope)) = acquired {
                    state.learned.acquire(&lanes, memory, scope);
                }
                if let Some(scope) = barrier.waits_for {
                    state.learned.pool(&state.order, &lanes, scope);
                }
                let absent = state.order.pass(barrier, &lanes);
                if state.order.has_settled() {
                    state.shared.settle();
                }
                absent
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
        self.call_on(
            b,
            extent.memory,
            &[extent.address],
            move |reporter, batch| {
                batch.host.take_turn();
                batch.with_notes(|state: &mut BatchAccesses, _, batch| {
                    let (device, words) = (
                        &mut *reporter.checker.accesses.lock(),
                        batch.memory(extent.memory),
                    );
                    let number = device.turn(&mut state.number, state.order.clock).batch;
                    for lane in order::each(&live_lanes(batch)).filter(|_| !device.has_given_up) {
                        let address =
                            batch.argument(ADDRESS, lane / CHUNK_LANES)[lane % CHUNK_LANES];
                        let word = match extent.class {
                            _ if address >= words.len() => continue,
                            Class::Shared => (address as usize, Some(number)),
                            _ => (words.address() / 4 + address as usize, None),
                        };
                        let agent = Agent {
                            batch: number,
                            group: state.order.group(lane),
                            lane,
                        };
                        device.handovers.follow(
                            word,
                            link,
                            agent,
                            &state.order,
                            &mut state.learned,
                        );
                    }
                });
            },
        );
    }
}

impl BatchAccesses {
    /// Records an access. Gives each conflict, and the first lane to show it.
    fn watch(
        &mut self,
        reporter: &Reporter,
        batch: &Batch<'_, '_>,
        mut site: Site,
        subject: &Subject,
    ) -> Vec<(Conflict, usize)> {
        let mut live = batch.chunks().flat_map(|chunk| {
            batch
                .lanes(chunk)
                .map(move |lane| chunk * CHUNK_LANES + lane)
        });
        let Some(first) = live.next() else {
            return Vec::new();
        };
        if matches!(site.kind, AccessKind::Store | AccessKind::Swap) && self.order.has_fenced(first)
        {
            site.kind = AccessKind::Signal;
        }
        if matches!(site.kind.role(), Role::Write | Role::Update) {
            self.order.note_write();
        }
        let (checker, words) = (&reporter.checker, batch.memory(site.memory));
        let mut device = (site.class != Class::Shared || self.hands_over).then(|| {
            batch.host.take_turn();
            checker.accesses.lock()
        });
        let mut turn = Turn {
            batch: 0,
            since: 1,
            offset: 0,
        };
        if let Some(device) = &mut device {
            turn = device.turn(&mut self.number, self.order.clock);
            if device.exceeds(checker.memory_limit) {
                if !std::mem::replace(&mut device.has_given_up, true) {
                    let message = format!(
                        "no race is looked for from here on, since the checker has used up its {} MiB \
                         (ISOGFX_CHECK_MEMORY gives it more)",
                        checker.memory_limit >> 20
                    );
                    let rank = (invocation_of(batch, first), [0; 6]);
                    reporter.add(FindingKind::Unchecked, subject, None, rank, message);
                }
                return Vec::new();
            }
        }
        let mut watch = Watch {
            batch,
            site,
            order: &self.order,
            turn,
            turns: None,
            handovers: None,
            races: Vec::new(),
        };
        match device.as_deref_mut() {
            Some(device) if site.class != Class::Shared => {
                watch.turns = Some(&device.turns);
                watch.handovers = self
                    .hands_over
                    .then_some((&device.handovers, &self.learned));
                device.list_bytes += watch.record(&mut Paged {
                    pages: &mut device.pages,
                    stage: reporter.stage,
                    is_by_bytes: site.bytes.is_some(),
                    start: words.address(),
                });
            }
            device => {
                if !std::mem::replace(&mut self.has_touched_shared, true) {
                    self.shared.reset(words.len() as usize);
                }
                watch.turn = Turn {
                    since: 1,
                    offset: 0,
                    ..turn
                };
                watch.handovers = device.map(|device| (&device.handovers, &self.learned));
                watch.record(&mut self.shared);
            }
        }
        watch.races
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

fn live_lanes(batch: &Batch<'_, '_>) -> Lanes {
    let mut lanes = [0; MAX_CHUNKS];
    for chunk in batch.chunks() {
        lanes[chunk] = batch.lanes(chunk).0 as u16;
    }
    lanes
}
