//! Finds data races and divergent barriers.
//!
//! Two accesses to one word race if different invocations make them, no barrier of both lies
//! between, and they are not both reads, both atomic, or both stores of one value. Shared variables
//! are watched by the thread that runs their batch. Buffers and images are watched by the device,
//! one batch after another; those that a pipeline does not write are not watched at all. One
//! clock orders the lanes of a batch, so a batch that has left lock-step is watched no further.

mod order;
mod shadow;

use std::cell::RefCell;

use isogfx_api::FindingKind;
use isogfx_lanes::{
    AtomicOp, Batch, Builder, CHUNK_LANES, Chunk, Chunks, MAX_CHUNKS, Memory, Value, Words,
};
use isogfx_shader::ir::{Barrier, Stage};
use rustc_hash::FxHashMap;

use super::probe::{FIRST_ARGUMENT, Reporter, invocation_of};
use super::{Line, Probe, Subject};
use order::{Lanes, Order, Relation};
use shadow::{Conflict, Shadow, Touch};

/// Words of a buffer or image that get a shadow together.
const PAGE_WORDS: usize = 1024;
/// The most pages that one dispatch or draw gets shadows for. A page's takes 12 to 68 KB.
const MAX_PAGES: usize = 1 << 16;
/// The most reads of a chunk that wait to be recorded.
const MAX_DEFERRED_READS: usize = 1 << 14;

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// A load.
    Read,
    /// A store.
    Write,
    /// An atomic update.
    Atomic,
    /// A read that allows for atomics: the guess before a compare-and-swap, or an atomic that
    /// changes nothing.
    Peek,
}

impl AccessKind {
    fn noun(self) -> &'static str {
        match self {
            Self::Read | Self::Peek => "a read",
            Self::Write => "a write",
            Self::Atomic => "an atomic",
        }
    }
}

/// Who can reach a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One workgroup.
    Workgroup,
    /// Every invocation.
    Device,
}

/// Consecutive words.
#[derive(Clone, Copy)]
pub struct Extent {
    /// Their memory.
    pub memory: Memory,
    /// The first of them.
    pub address: Value,
    /// The first byte in that word, if it takes only a part.
    pub byte: Option<Value>,
    /// How many there are.
    pub words: usize,
}

/// An access of each live lane.
pub struct Access {
    /// What it does.
    pub kind: AccessKind,
    /// Who else can reach the words.
    pub scope: Scope,
    /// The words.
    pub extent: Extent,
    /// What a write stores in each, or the operand of `update`.
    pub values: Vec<Value>,
    /// The operation of an atomic that may well change nothing.
    pub update: Option<AtomicOp>,
    /// Whether it is an atomic through which another invocation may hand over what it wrote. From
    /// then on, no race is reported in this scope and batch.
    pub acquires: bool,
}

/// The accesses of the current dispatch or draw to buffers and images.
#[derive(Default)]
pub(super) struct DeviceAccesses {
    /// The position in `shadows` of each page that was touched.
    pages: FxHashMap<PageKey, usize>,
    /// They are kept from one dispatch to the next, since fresh memory is slow.
    shadows: Vec<Shadow>,
    /// The latest time in any stamp.
    latest: u32,
    /// Whether any page ever went without a shadow.
    is_full: bool,
}

/// A page is named by its address on the host, so that two bindings of one buffer share it. One
/// stage's accesses come before the next's, and parts of words are watched apart from whole ones.
type PageKey = (usize, Stage, bool);

impl DeviceAccesses {
    pub fn clear(&mut self) {
        self.pages.clear();
        self.latest = 0;
    }

    /// The position of a page's shadow, unless there are too many.
    fn page(&mut self, key: PageKey) -> Option<usize> {
        let next = self.pages.len();
        if let Some(&known) = self.pages.get(&key) {
            return Some(known);
        }
        if next == MAX_PAGES {
            if !std::mem::replace(&mut self.is_full, true) {
                log::warn!(
                    "races are looked for only in the first {} MiB that a dispatch or draw touches",
                    (MAX_PAGES * PAGE_WORDS * 4) >> 20
                );
            }
            return None;
        }
        if next == self.shadows.len() {
            self.shadows.push(Shadow::default());
        }
        self.shadows[next].reset(PAGE_WORDS);
        self.pages.insert(key, next);
        Some(next)
    }
}

/// What a thread knows of the batch that it runs.
#[derive(Default)]
struct BatchAccesses {
    order: Order,
    shared: Shadow,
    shared_words: Option<u32>,
    /// Whether a shared variable was changed since the last barrier of the whole batch.
    shared_changed: bool,
    /// Reads of shared variables since that barrier. Unless something is changed before the next,
    /// they race with nothing, and so are never recorded.
    deferred: Vec<DeferredRead>,
    /// What the device's clock showed at the batch's first access to it.
    epoch: Option<u32>,
    /// By [`Scope`].
    acquired: [bool; 2],
}

struct DeferredRead {
    addresses: Chunk,
    lanes: Chunks,
    chunk: usize,
    site: Site,
}

/// What the routine of one [`Access`] knows in advance.
#[derive(Clone, Copy)]
struct Site {
    kind: AccessKind,
    line: Line,
    words: u32,
    is_partial: bool,
    update: Option<AtomicOp>,
}

/// The first lane to show each conflict.
type Races = Vec<(Conflict, usize)>;

thread_local!(static BATCH: RefCell<BatchAccesses> = RefCell::default());

/// The arguments of an access, after the invocation.
const ADDRESS: usize = FIRST_ARGUMENT;
const BYTE: usize = ADDRESS + 1;
const VALUES: usize = BYTE + 1;

impl Probe {
    /// Starts to watch a batch. A workgroup's lanes are consecutive, and `local_index` counts them.
    pub fn begin_batch(&self, b: &mut Builder, local_index: Value) {
        self.call(b, &[local_index], |_, batch| {
            BATCH.with_borrow_mut(|state| {
                state.order.begin(live_lanes(batch), |chunk| {
                    *batch.argument(FIRST_ARGUMENT, chunk)
                });
                state.deferred.clear();
                (state.shared_words, state.shared_changed) = (None, false);
                (state.epoch, state.acquired) = (None, [false; 2]);
            });
        });
    }

    /// Passes a barrier in the live lanes.
    pub fn barrier(&self, b: &mut Builder, barrier: Barrier, subject: Subject) {
        if barrier.is_fence() {
            return;
        }
        self.call(b, &[], move |reporter, batch| {
            if !batch.is_split()
                && let Some(lane) =
                    BATCH.with_borrow_mut(|state| state.pass(barrier, &live_lanes(batch)))
            {
                let message = "others of the workgroup wait here, but it is not reached".to_owned();
                reporter.add(
                    FindingKind::DivergentBarrier,
                    &subject,
                    None,
                    (invocation_of(batch, lane), [0; 6]),
                    message,
                );
            }
        });
    }

    /// Watches an access that is about to be made.
    pub fn access(&self, b: &mut Builder, access: Access, subject: Subject) {
        let Access {
            kind,
            scope,
            extent:
                Extent {
                    memory,
                    address,
                    byte,
                    words,
                },
            values,
            update,
            acquires,
        } = access;
        let site = Site {
            kind,
            line: subject.line,
            words: words as u32,
            is_partial: byte.is_some(),
            update,
        };
        if scope == Scope::Device {
            b.take_turns();
        }
        let arguments = [&[address, byte.unwrap_or(Value::ZERO)], &values[..]].concat();
        self.call_on(b, Some(memory), &arguments, move |reporter, batch| {
            if batch.is_split() {
                return;
            }
            let mut races = Races::new();
            BATCH.with_borrow_mut(|state| {
                match scope {
                    Scope::Workgroup => state.touch_shared(batch, memory, site, &mut races),
                    Scope::Device => state.touch_device(reporter, batch, memory, site, &mut races),
                }
                if state.acquired[scope as usize] {
                    races.clear();
                }
                state.acquired[scope as usize] |= acquires && live_lanes(batch) != [0; MAX_CHUNKS];
            });
            for (conflict, lane) in races {
                report(
                    reporter,
                    &subject,
                    kind,
                    conflict,
                    invocation_of(batch, lane),
                );
            }
        });
    }
}

impl BatchAccesses {
    /// Gives a lane that fails to arrive.
    fn pass(&mut self, barrier: Barrier, arriving: &Lanes) -> Option<usize> {
        if barrier.waits_for_workgroup() && self.order.is_everyone(arriving) {
            self.deferred.clear();
            (
                self.shared_changed,
                self.acquired[Scope::Workgroup as usize],
            ) = (false, false);
        }
        self.record_deferred();
        match barrier.waits_for_workgroup() {
            true => self.order.pass_workgroup_barrier(arriving),
            false => {
                self.order.pass_subgroup_barrier(arriving);
                None
            }
        }
    }

    fn touch_shared(
        &mut self,
        batch: &Batch<'_, '_>,
        memory: Memory,
        site: Site,
        races: &mut Races,
    ) {
        let words = batch.memory(memory);
        if self.shared_words.replace(words.len()).is_none() {
            self.shared.reset(words.len() as usize);
        }
        self.shared_changed |= site.kind != AccessKind::Read;
        if self.shared_changed || self.deferred.len() >= MAX_DEFERRED_READS {
            self.record_deferred();
        }
        if !self.shared_changed {
            let defer = |chunk| DeferredRead {
                addresses: *batch.argument(ADDRESS, chunk),
                lanes: batch.lanes(chunk),
                chunk,
                site,
            };
            return self.deferred.extend(batch.chunks().map(defer));
        }
        let Self { order, shared, .. } = self;
        each_touch(
            batch,
            site,
            words,
            order,
            0,
            #[inline(always)]
            |address, _, touch| {
                shared.touch(address as usize, touch, &mut |conflict| {
                    note(races, conflict, touch.lane)
                });
            },
        );
    }

    fn record_deferred(&mut self) {
        let length = self.shared_words.unwrap_or(0);
        for DeferredRead {
            addresses,
            lanes,
            chunk,
            site,
        } in self.deferred.drain(..)
        {
            for lane in lanes.filter(|&lane| addresses[lane] < length) {
                let touch = Touch {
                    kind: AccessKind::Read,
                    line: site.line,
                    lane: chunk * CHUNK_LANES + lane,
                    value: 0,
                    order: &self.order,
                    epoch: 0,
                };
                for address in addresses[lane]..addresses[lane] + site.words {
                    self.shared.touch(address as usize, touch, &mut |_| {});
                }
            }
        }
    }

    fn touch_device(
        &mut self,
        reporter: &Reporter,
        batch: &Batch<'_, '_>,
        memory: Memory,
        site: Site,
        races: &mut Races,
    ) {
        batch.host.take_turn();
        let device = &mut *reporter.checker.accesses.lock();
        let epoch = *self.epoch.get_or_insert(device.latest);
        device.latest = epoch.saturating_add(self.order.clock);
        let words = batch.memory(memory);
        let (mut last_page, mut shadow) = (usize::MAX, None);
        each_touch(
            batch,
            site,
            words,
            &self.order,
            epoch,
            #[inline(always)]
            |address, byte, touch| {
                let word = words.address() / 4 + address as usize;
                let cell = if site.is_partial {
                    word * 4 + byte as usize
                } else {
                    word
                };
                if cell / PAGE_WORDS != last_page {
                    last_page = cell / PAGE_WORDS;
                    shadow = device.page((last_page, reporter.stage, site.is_partial));
                }
                if let Some(shadow) = shadow {
                    device.shadows[shadow].touch(cell % PAGE_WORDS, touch, &mut |conflict| {
                        note(races, conflict, touch.lane)
                    });
                }
            },
        );
    }
}

/// Visits the address, the byte and the rest of each live lane's access to each word that exists.
#[inline(always)]
fn each_touch(
    batch: &Batch<'_, '_>,
    site: Site,
    words: Words<'_>,
    order: &Order,
    epoch: u32,
    mut visit: impl FnMut(u32, u32, Touch<'_>),
) {
    for chunk in batch.chunks() {
        let (lanes, addresses, bytes) = (
            batch.lanes(chunk),
            *batch.argument(ADDRESS, chunk),
            *batch.argument(BYTE, chunk),
        );
        for word in 0..site.words {
            let has_values = site.kind == AccessKind::Write || site.update.is_some();
            let values = if has_values {
                *batch.argument(VALUES + word as usize, chunk)
            } else {
                [0; CHUNK_LANES]
            };
            for lane in lanes {
                let (address, value) = (addresses[lane].saturating_add(word), values[lane]);
                if address < words.len() {
                    let changes_nothing = |op: AtomicOp| match site.words {
                        1 => op.apply(words.load(address), value, 0) == words.load(address),
                        _ => wide_update_changes_nothing(batch, words, op, (chunk, lane)),
                    };
                    let kind = if site.update.is_some_and(changes_nothing) {
                        AccessKind::Peek
                    } else {
                        site.kind
                    };
                    visit(
                        address,
                        bytes[lane],
                        Touch {
                            kind,
                            line: site.line,
                            lane: chunk * CHUNK_LANES + lane,
                            value,
                            order,
                            epoch,
                        },
                    );
                }
            }
        }
    }
}

fn wide_update_changes_nothing(
    batch: &Batch<'_, '_>,
    words: Words<'_>,
    op: AtomicOp,
    (chunk, lane): (usize, usize),
) -> bool {
    let argument = |index| batch.argument(index, chunk)[lane];
    let join = |[low, high]: [u32; 2]| u64::from(low) | u64::from(high) << 32;
    let old = join([0, 1].map(|word| words.load(argument(ADDRESS).saturating_add(word))));
    op.apply_wide(old, join([VALUES, VALUES + 1].map(argument)), 0) == old
}

#[cold]
fn note(races: &mut Races, conflict: Conflict, lane: usize) {
    match races.iter_mut().find(|(known, _)| *known == conflict) {
        Some((_, first)) => *first = lane.min(*first),
        None => races.push((conflict, lane)),
    }
}

fn report(
    reporter: &Reporter,
    subject: &Subject,
    kind: AccessKind,
    earlier: Conflict,
    invocation: super::InvocationWords,
) {
    let other = match (reporter.stage, earlier.relation) {
        (Stage::Compute, Relation::Neighbour) => {
            "another invocation of the workgroup, with no barrier between"
        }
        (Stage::Compute, _) => "another workgroup",
        (Stage::Fragment, _) => "another fragment",
        _ => "another invocation",
    };
    let [line, other_line] =
        [subject.line, earlier.line].map(|line| reporter.lines.name(line).line);
    let message = format!(
        "{} on line {line} races with {} on line {other_line} by {other}",
        kind.noun(),
        earlier.kind.noun()
    );
    reporter.add(
        FindingKind::DataRace,
        subject,
        Some(earlier.line),
        (invocation, [0; 6]),
        message,
    );
}

fn live_lanes(batch: &Batch<'_, '_>) -> Lanes {
    let mut lanes = [0; MAX_CHUNKS];
    batch
        .chunks()
        .for_each(|chunk| lanes[chunk] = batch.lanes(chunk).0 as u16);
    lanes
}
