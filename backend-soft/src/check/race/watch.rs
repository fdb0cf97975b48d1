//! Takes one access of a batch through the shadows, and judges the earlier accesses that it meets.

use std::cell::Cell;

use fearless_simd::dispatch;
use isogfx_lanes::{AtomicOp, Batch, CHUNK_LANES, Chunks, Memory, Words};
use isogfx_shader::ir::{Scope, Stage};

use super::access::{AccessKind, ChunkAccess, Class, Role, Stamp};
use super::claims::Claims;
use super::device::{PAGE_WORDS, Pages, Turn, origin};
use super::handover::{Agent, Handovers, Learned};
use super::order::Order;
use super::run::Run;
use super::shadow::{Present, Shadow};
use crate::check::Line;
use crate::check::probe::{FIRST_ARGUMENT, argument_of};

/// The arguments of an access, after the invocation.
pub const ADDRESS: usize = FIRST_ARGUMENT;
const BYTE: usize = ADDRESS + 1;
const VALUES: usize = BYTE + 1;

/// What the routine of one access knows in advance.
#[derive(Clone, Copy)]
pub struct Site {
    pub kind: AccessKind,
    pub line: Line,
    pub memory: Memory,
    pub class: Class,
    pub words: u32,
    /// How many bytes it takes, if that is less than a word.
    pub bytes: Option<u32>,
    pub update: Option<AtomicOp>,
}

impl Site {
    /// Whether it reads or writes whole words, in the same way in every lane.
    fn is_plain(&self) -> bool {
        self.bytes.is_none() && self.update.is_none()
    }
}

/// Why nothing orders two accesses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    /// They are in different workgroups, or in none.
    Strangers,
    NoBarrier,
    /// The barriers between them are for other memory, or for a narrower scope.
    WrongBarrier,
}

/// An earlier access that races with the one being made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Conflict {
    pub kind: AccessKind,
    pub line: Line,
    pub gap: Gap,
}

/// An access that a batch is about to make.
pub struct Watch<'a, 'b, 'host> {
    pub batch: &'a Batch<'b, 'host>,
    pub site: Site,
    pub order: &'a Order,
    pub turn: Turn,
    /// All turns so far, unless the stamps are those of shared variables.
    pub turns: Option<&'a [Turn]>,
    /// In a shader whose atomics can hand accesses over.
    pub handovers: Option<(&'a Handovers, &'a Learned)>,
    /// Each conflict, and the first lane to show it.
    pub races: Vec<(Conflict, usize)>,
}

/// Where the shadows of a memory are.
pub trait Shadows {
    /// The shadow of a word or byte of the memory, and its position there.
    fn find(&mut self, cell: usize) -> (&mut Shadow, usize);
}

impl Shadows for Shadow {
    #[inline(always)]
    fn find(&mut self, cell: usize) -> (&mut Shadow, usize) {
        (self, cell)
    }
}

/// The pages of one buffer or image.
pub struct Paged<'a> {
    pub pages: &'a mut Pages,
    pub stage: Stage,
    pub is_by_bytes: bool,
    /// The memory's address on the host, in cells.
    pub start: usize,
}

impl Paged<'_> {
    /// Starts to load the stamps of lanes that are strewn over a memory of `length` words, which would
    /// otherwise miss one after another. Evenly spaced ones mostly come back to lines that are cached.
    #[inline(always)]
    fn prefetch(&mut self, access: &ChunkAccess, length: u32) {
        let [first, second, third, ..] = access.addresses;
        let gap = first.abs_diff(second);
        if !self.is_by_bytes && gap as usize >= PAGE_WORDS && gap != second.abs_diff(third) {
            let addresses = access.lanes.map(|it| access.addresses[it % CHUNK_LANES]);
            for address in addresses.filter(|&address| address < length) {
                let (shadow, position) = self.find(address as usize);
                shadow.prefetch(position);
            }
        }
    }
}

impl Shadows for Paged<'_> {
    #[inline(always)]
    fn find(&mut self, cell: usize) -> (&mut Shadow, usize) {
        let cell = self.start + cell;
        let key = (cell / PAGE_WORDS, self.stage, self.is_by_bytes);
        (self.pages.get(key), cell % PAGE_WORDS)
    }
}

impl<'a> Watch<'a, '_, '_> {
    /// Records the access of each live lane to shared variables.
    pub fn record_shared(&mut self, claims: &mut Claims, shadow: &mut Shadow) {
        let (present, role) = (self.present(self.order.settled()), self.site.kind.role());
        let stamp = self.stamp(self.site.kind);
        dispatch!(self.batch.level().simd, _ => for chunk in self.batch.chunks() {
            let Some(access) = self.access(chunk, stamp) else { continue };
            if !(claims.claim(&access, role) && self.site.is_plain() && claims.put_off(&access)) {
                claims.catch_up().for_each(|earlier| shadow.note(earlier, &present));
                self.record_each(access, shadow, &present);
            }
        });
    }

    /// Records the access of each live lane to a buffer or an image. Gives the bytes that the shadows have grown by.
    pub fn record_paged(&mut self, pages: &mut Paged<'_>) -> usize {
        let (present, length) = (self.present(0), self.words().len());
        let (stamp, mut open) = (self.stamp(self.site.kind), None::<Run>);
        for chunk in self.batch.chunks() {
            let Some(access) = self.access(chunk, stamp) else {
                continue;
            };
            let run =
                Run::of(&access).filter(|run| self.site.is_plain() && run.end() <= length.into());
            if let (Some(open), Some(next)) = (&mut open, &run)
                && open.extend(next)
            {
                continue;
            }
            if let Some(ended) = std::mem::replace(&mut open, run) {
                self.record_run(ended, pages, &present);
            }
            if run.is_none() {
                pages.prefetch(&access, length);
                self.record_each(access, pages, &present);
            }
        }
        if let Some(last) = open {
            self.record_run(last, pages, &present);
        }
        present.grown.get()
    }

    /// What was accessed before the time `settled` can race with nothing.
    fn present(&self, settled: u32) -> Present<'a> {
        Present {
            order: self.order,
            class: self.site.class,
            since: self.turn.since,
            floor: Stamp::first_at(settled.max(1)),
            offset: self.turn.offset,
            grown: Cell::new(0),
        }
    }

    /// The access of a chunk, if it has a live lane. `stamp` is that of the batch's lane 0.
    #[inline(always)]
    fn access(&self, chunk: usize, stamp: Stamp) -> Option<ChunkAccess> {
        let lanes = self.batch.lanes(chunk);
        if lanes.0 == 0 {
            return None;
        }
        Some(ChunkAccess {
            addresses: *self.batch.argument(ADDRESS, chunk),
            stamp: stamp.plus(chunk * CHUNK_LANES),
            lanes,
            words: self.site.words,
        })
    }

    fn record_run(&mut self, run: Run, pages: &mut Paged<'_>, present: &Present<'_>) {
        let mut word = run.first;
        while word < run.end() {
            let (shadow, position) = pages.find(word as usize);
            let (mut part, start) = (run, word - position as i64);
            part.first -= start;
            shadow.touch_run(part, present, &mut |earlier, own, word| {
                self.judge(earlier, own, word)
            });
            word = start + PAGE_WORDS as i64;
        }
    }

    #[inline(never)]
    fn record_each(
        &mut self,
        access: ChunkAccess,
        shadows: &mut impl Shadows,
        present: &Present<'_>,
    ) {
        let (role, length) = (self.site.kind.role(), self.words().len());
        let mut rest = access;
        loop {
            // So short a loop costs more than its body, unless it is unrolled.
            rest.lanes = match access.words {
                _ if !self.site.is_plain() => rest.lanes,
                1 => record_lone(&rest, (role, 1), length, shadows, present),
                words => record_lone(&rest, (role, words), length, shadows, present),
            };
            let Some(within) = rest.lanes.next() else {
                return;
            };
            self.record_lane(access.stamp.lane() + within, length, shadows, present);
        }
    }

    /// `length` is that of the memory.
    #[inline(never)]
    fn record_lane(
        &mut self,
        lane: usize,
        length: u32,
        shadows: &mut impl Shadows,
        present: &Present<'_>,
    ) {
        let (site, first) = (self.site, self.argument(ADDRESS, lane));
        let own = match site.update {
            Some(op) if self.changes_nothing(op, lane) => self.stamp(AccessKind::Peek),
            _ => self.stamp(site.kind),
        };
        let own = own.plus(lane);
        for address in first..first.saturating_add(site.words).min(length) {
            let (shadow, position) = shadows.find(match site.bytes {
                Some(_) => address as usize * 4 + self.argument(BYTE, lane) as usize,
                None => address as usize,
            });
            shadow.touch(position, own, present, &mut |earlier| {
                self.judge(earlier, own, address - first)
            });
        }
    }

    /// Notes a conflict, unless something excuses two accesses to the lane's word at this position.
    #[inline(never)]
    fn judge(&mut self, earlier: Stamp, own: Stamp, word: u32) {
        let (order, class, lane, other) = (self.order, self.site.class, own.lane(), earlier.lane());
        let (batch, then) = match self.turns {
            Some(turns) => origin(turns, earlier),
            None => (self.turn.batch, earlier.time()),
        };
        let scope = match batch == self.turn.batch {
            true => order.scope(lane, other),
            false => Scope::Device,
        };
        let has_waited = order.has_waited(other, then, scope);
        let conflict = Conflict {
            kind: earlier.kind(),
            line: earlier.line(),
            gap: match scope {
                Scope::Device => Gap::Strangers,
                _ if has_waited => Gap::WrongBarrier,
                _ => Gap::NoBarrier,
            },
        };
        let agent = Agent::new(self.turn.batch, order, lane);
        let is_handed_over = |(handovers, learned): (&Handovers, &Learned)| {
            handovers.has_reached((batch, other, then), class, agent, learned)
        };
        // A read of a buffer or an image is done by the end of any barrier.
        let only_read =
            class != Class::Shared && matches!(earlier.kind().role(), Role::Read | Role::Peek);
        let is_excused = self
            .races
            .iter()
            .any(|&(known, first)| known == conflict && first <= lane)
            || !own.kind().races_with(earlier.kind(), scope < Scope::Device)
            || scope < Scope::Device && order.is_ordered(class, (other, then), lane)
            || has_waited && only_read
            || own.kind().overwrites()
                && earlier.kind().overwrites()
                && self.stores_the_same(earlier, own, word)
            || self.handovers.is_some_and(is_handed_over);
        if !is_excused {
            self.races.retain(|&(known, _)| known != conflict);
            self.races.push((conflict, lane));
        }
    }

    /// Whether a lane stores what is there, or what an earlier lane of this access is about to store.
    fn stores_the_same(&self, earlier: Stamp, own: Stamp, word: u32) -> bool {
        let (lane, other) = (own.lane(), earlier.lane());
        let address = self.argument(ADDRESS, lane) + word;
        let is_live = |lane: usize| {
            let chunk = lane / CHUNK_LANES;
            self.batch.chunks().0 >> chunk & self.batch.lanes(chunk).0 >> (lane % CHUNK_LANES) & 1
                != 0
        };
        let is_of_this_access = other < lane && earlier.plus(lane - other) == own && is_live(other);
        let position =
            is_of_this_access.then(|| address.wrapping_sub(self.argument(ADDRESS, other)));
        let there = match position.filter(|&position| position < self.site.words) {
            Some(position) if self.argument(BYTE, other) == self.argument(BYTE, lane) => {
                self.argument(VALUES + position as usize, other)
            }
            _ => self.words().load(address) >> (8 * self.argument(BYTE, lane)),
        };
        let bits = u32::MAX >> (32 - 8 * self.site.bytes.unwrap_or(4));
        (there ^ self.argument(VALUES + word as usize, lane)) & bits == 0
    }

    fn changes_nothing(&self, op: AtomicOp, lane: usize) -> bool {
        let old = |word| {
            self.words()
                .load(self.argument(ADDRESS, lane).saturating_add(word))
        };
        let operand = |word| self.argument(VALUES + word as usize, lane);
        if self.site.words == 1 {
            return op.apply(old(0), operand(0), 0) == old(0);
        }
        let join = |half: &dyn Fn(u32) -> u32| u64::from(half(0)) | u64::from(half(1)) << 32;
        op.apply_wide(join(&old), join(&operand), 0) == join(&old)
    }

    fn stamp(&self, kind: AccessKind) -> Stamp {
        Stamp::new(
            self.order.clock.wrapping_add(self.turn.offset),
            kind,
            self.site.line,
        )
    }

    fn words(&self) -> Words<'a> {
        self.batch.memory(self.site.memory)
    }

    fn argument(&self, index: usize, lane: usize) -> u32 {
        argument_of(self.batch, index, lane)
    }
}

/// Records the lanes of an access of so many `words`, until one needs a closer look. Gives that and the rest.
#[inline(always)]
fn record_lone(
    access: &ChunkAccess,
    (role, words): (Role, u32),
    length: u32,
    shadows: &mut impl Shadows,
    present: &Present<'_>,
) -> Chunks {
    let (mut lanes, starts) = (access.lanes, length.saturating_sub(words - 1));
    let next = |mut lanes: Chunks| {
        let within = lanes.next()? % CHUNK_LANES;
        let address = access.addresses[within];
        (address < starts).then_some((address as usize, access.stamp.plus(within)))
    };
    while let Some((first, _)) = next(lanes) {
        let (shadow, position) = shadows.find(first);
        let Some(mut lone) = shadow.lone(role, present) else {
            break;
        };
        let (before, start) = (lanes.0, first.wrapping_sub(position));
        // A word of another page is outside this shadow, and so ends the loop.
        while let Some((address, own)) = next(lanes)
            && (address..address + words as usize).all(|it| lone.touch(it.wrapping_sub(start), own))
        {
            lanes.next();
        }
        if lanes.0 == before {
            break;
        }
    }
    lanes
}
