//! Remembers who has accessed each word, and finds the accesses that a new one may race with.

use std::cell::Cell;

use isogfx_lanes::CHUNK_LANES;

use super::access::{ChunkAccess, Class, Role, Stamp};
use super::order::Order;
use super::run::Run;
use crate::storage::prefetch;

/// A shadow with more runs than this goes by words.
const MAX_RUNS: usize = 32;

/// How an earlier access relates to a lane's present.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    /// It is the lane's own, or a barrier has published it.
    Ordered,
    /// Another invocation of the lane's workgroup made it.
    Neighbour,
    /// Any other did, or it was made before the batch last waited for others.
    Stranger,
}

/// The batch that is making an access.
pub struct Present<'a> {
    pub order: &'a Order,
    pub class: Class,
    /// The first time in a stamp that is sure to be its own.
    pub since: u32,
    /// The lowest stamp that is not sure to come before all that any lane does now.
    pub floor: Stamp,
    /// What stamps add to its clock.
    pub offset: u32,
    /// The bytes that shadows have grown by.
    pub grown: Cell<usize>,
}

impl Present<'_> {
    /// Whether a stamp is the batch's own, and may still matter.
    #[inline(always)]
    fn is_recent(&self, stamp: Stamp) -> bool {
        stamp >= self.floor && stamp.time() >= self.since
    }

    #[inline(always)]
    fn relate(&self, earlier: Stamp, lane: usize) -> Relation {
        let then = (earlier.lane(), earlier.time().wrapping_sub(self.offset));
        if earlier == Stamp::NONE {
            Relation::Ordered
        } else if earlier.time() < self.since || self.order.group(then.0) != self.order.group(lane)
        {
            Relation::Stranger
        } else if self.order.is_ordered(self.class, then, lane) {
            Relation::Ordered
        } else {
            Relation::Neighbour
        }
    }
}

/// The accesses to some consecutive words.
///
/// While it gets only runs, and no two invocations have met at a word, it is a list of them.
/// Otherwise it keeps for each word and role two stamps of different invocations, which is enough to give
/// any third one a stamp that is not its own. Each of those lists stays empty until it is needed.
#[derive(Default)]
#[repr(C, align(64))] // What a lone access needs comes first, in one cache line.
pub struct Shadow {
    /// The latest stamp that is neither the first of a word's reads nor the first of its writes.
    crowded: Stamp,
    goes_by_words: bool,
    /// The first and the second stamps, by [`Role`].
    stamps: [[Vec<Stamp>; 4]; 2],
    length: usize,
    runs: Vec<Run>,
    /// For each word that has two stamps of writes, who wrote it in the turn of the second.
    writers: Vec<Writers>,
}

/// The quick way to record reads, or writes, of words that no other invocation has had lately.
pub struct Lone<'a> {
    own: &'a mut [Stamp],
    /// Those of the other role, or none.
    rivals: &'a [Stamp],
    floor: Stamp,
    since: Stamp,
}

impl Lone<'_> {
    /// Records an access if nothing can race with it, and tells whether it did. To record it again by
    /// [`Shadow::touch`] does no harm.
    #[inline(always)]
    pub fn touch(&mut self, word: usize, stamp: Stamp) -> bool {
        let is_past = |&earlier: &Stamp| {
            earlier < self.floor || earlier.lane() == stamp.lane() && earlier >= self.since
        };
        match self.own.get_mut(word) {
            Some(own) if is_past(own) && self.rivals.get(word).is_none_or(is_past) => {
                *own = stamp;
                true
            }
            _ => false,
        }
    }
}

/// A set of lanes. If they are 64 or more apart, it may seem to have others between them.
#[derive(Clone, Copy, Default)]
struct Writers {
    /// One bit for each lane, modulo 64.
    bits: u64,
    least: u16,
    most: u16,
}

impl Writers {
    fn of(lane: usize) -> Self {
        Self {
            bits: 1 << (lane % 64),
            least: lane as u16,
            most: lane as u16,
        }
    }

    fn add(&mut self, lane: usize) {
        self.bits |= 1 << (lane % 64);
        (self.least, self.most) = (self.least.min(lane as u16), self.most.max(lane as u16));
    }

    fn may_have(self, lane: usize) -> bool {
        self.bits >> (lane % 64) & 1 != 0 && (self.least..=self.most).contains(&(lane as u16))
    }
}

impl Shadow {
    /// Forgets everything, and stands for `length` words.
    pub fn reset(&mut self, length: usize) {
        (self.length, self.goes_by_words) = (length, false);
        self.runs.clear();
        self.writers.clear();
        self.crowded = Stamp::NONE;
        self.stamps
            .as_flattened_mut()
            .iter_mut()
            .for_each(Vec::clear);
    }

    /// Records the part of a run that is within its words. `found` is as for [`touch`](Self::touch),
    /// and also gets the new stamp and its word's position among those of its lane.
    #[inline(always)]
    pub fn touch_run(
        &mut self,
        run: Run,
        present: &Present<'_>,
        found: &mut impl FnMut(Stamp, Stamp, u32),
    ) {
        if !self.goes_by_words && self.admit(run, present) {
            return;
        }
        let words = 0..self.length as i64;
        if let Some(mut lone) = self.lone(run.stamp.kind().role(), present) {
            let mut is_done = true;
            run.each_word(
                words.clone(),
                #[inline(always)]
                |word, stamp, _| is_done = is_done && lone.touch(word, stamp),
            );
            if is_done {
                return;
            }
        }
        run.each_word(words, |word, stamp, position| {
            self.touch(word, stamp, present, &mut |earlier| {
                found(earlier, stamp, position)
            });
        });
    }

    /// Records an access that is known to race with none before it.
    #[inline(never)]
    pub fn note(&mut self, access: ChunkAccess, present: &Present<'_>) {
        let (role, length) = (access.stamp.kind().role(), self.length as u32);
        for lane in access.lanes.map(|lane| lane % CHUNK_LANES) {
            let (first, stamp) = (access.addresses[lane], access.stamp.plus(lane));
            for word in first as usize..first.saturating_add(access.words).min(length) as usize {
                if !self
                    .lone(role, present)
                    .is_some_and(|mut it| it.touch(word, stamp))
                {
                    self.touch(word, stamp, present, &mut |_| {});
                }
            }
        }
    }

    /// Starts to load what a lone access to a word needs.
    #[inline(always)]
    pub fn prefetch(&self, word: usize) {
        for list in self.stamps[0][..2].iter().filter(|it| !it.is_empty()) {
            prefetch(list, word);
        }
    }

    /// The quick way to record accesses in one role, unless any word has more stamps that matter.
    #[inline(always)]
    pub(super) fn lone(&mut self, role: Role, present: &Present<'_>) -> Option<Lone<'_>> {
        if !self.goes_by_words {
            self.go_by_words(present);
        }
        let [reads, writes, ..] = &mut self.stamps[0];
        let (own, rivals) = match role {
            _ if self.crowded >= present.floor => return None,
            Role::Read => (reads, writes),
            Role::Write => (writes, reads),
            Role::Update | Role::Peek => return None,
        };
        Some(Lone {
            own: filled(own, self.length, present),
            rivals,
            floor: present.floor,
            since: Stamp::first_at(present.since),
        })
    }

    #[inline(always)]
    fn admit(&mut self, run: Run, present: &Present<'_>) -> bool {
        let mut repeated = None;
        for (position, earlier) in self
            .runs
            .iter()
            .enumerate()
            .filter(|(_, it)| it.overlaps(&run))
        {
            if earlier.stamp.time() < present.since || !earlier.has_same_owners(&run) {
                return false;
            }
            repeated = repeated.or(earlier.repeats(&run).then_some(position));
        }
        match repeated {
            Some(position) => _ = self.runs.remove(position),
            None if self.runs.len() == MAX_RUNS => return false,
            None => present.grown.update(|bytes| bytes + size_of::<Run>()),
        }
        self.runs.push(run);
        true
    }

    #[cold]
    fn go_by_words(&mut self, present: &Present<'_>) {
        self.goes_by_words = true;
        for run in std::mem::take(&mut self.runs) {
            let role = run.stamp.kind().role();
            self.note_crowd(role, 0, run.stamp);
            let stamps = filled(&mut self.stamps[0][role as usize], self.length, present);
            run.each_word(0..stamps.len() as i64, |word, stamp, _| {
                stamps[word] = stamp
            });
        }
    }

    /// Records an access, and gives `found` each earlier one in a rival role that no barrier orders.
    #[inline(always)]
    pub fn touch(
        &mut self,
        word: usize,
        stamp: Stamp,
        present: &Present<'_>,
        found: &mut impl FnMut(Stamp),
    ) {
        if !self.goes_by_words {
            self.go_by_words(present);
        }
        match stamp.kind().role() {
            Role::Read | Role::Peek if self.is_among_writers(word, stamp.lane(), present) => {}
            // Each arm has its role as a constant.
            Role::Read => self.meet(Role::Read, word, stamp, present, found),
            Role::Write => self.meet(Role::Write, word, stamp, present, found),
            Role::Update => self.meet(Role::Update, word, stamp, present, found),
            Role::Peek => self.meet(Role::Peek, word, stamp, present, found),
        }
    }

    #[inline(always)]
    fn meet(
        &mut self,
        role: Role,
        word: usize,
        stamp: Stamp,
        present: &Present<'_>,
        found: &mut impl FnMut(Stamp),
    ) {
        let relate = |earlier| present.relate(earlier, stamp.lane());
        for &rival in role.rivals() {
            for lists in &self.stamps {
                if let Some(&earlier) = lists[rival as usize].get(word)
                    && relate(earlier) != Relation::Ordered
                {
                    found(earlier);
                }
            }
        }
        let [first, second] = self.pair(role, word);
        let relations = (relate(first), relate(second));
        if role == Role::Write && relations != (Relation::Ordered, Relation::Ordered) {
            let writers = &mut filled(&mut self.writers, self.length, present)[word];
            if !present.is_recent(second) {
                *writers = Writers::of(first.lane());
            }
            writers.add(stamp.lane());
        }
        match relations {
            (Relation::Ordered, other) => {
                self.set(role, 0, word, stamp, present);
                if other == Relation::Ordered && second != Stamp::NONE {
                    self.set(role, 1, word, Stamp::NONE, present);
                }
            }
            // A barrier may order both neighbours with a later access, but never the stranger.
            (Relation::Neighbour, Relation::Stranger) => {}
            _ => self.set(role, 1, word, stamp, present),
        }
    }

    /// Whether several invocations have just written a word, and the reader seems to be one of them.
    /// They stored one value, or a race was found already; so the reader gets what it stored itself.
    #[inline(always)]
    fn is_among_writers(&self, word: usize, reader: usize, present: &Present<'_>) -> bool {
        let [first, last] = self.pair(Role::Write, word);
        present.is_recent(last)
            && last.kind().overwrites()
            && [first, last].map(|write| present.relate(write, reader)) != [Relation::Ordered; 2]
            && self.writers[word].may_have(reader)
    }

    #[inline(always)]
    fn pair(&self, role: Role, word: usize) -> [Stamp; 2] {
        let at = |which: usize| self.stamps[which][role as usize].get(word).copied();
        [at(0).unwrap_or_default(), at(1).unwrap_or_default()]
    }

    #[inline(always)]
    fn set(&mut self, role: Role, which: usize, word: usize, stamp: Stamp, present: &Present<'_>) {
        self.note_crowd(role, which, stamp);
        filled(&mut self.stamps[which][role as usize], self.length, present)[word] = stamp;
    }

    #[inline(always)]
    fn note_crowd(&mut self, role: Role, which: usize, stamp: Stamp) {
        if !matches!((role, which), (Role::Read | Role::Write, 0)) {
            self.crowded = self.crowded.max(stamp);
        }
    }
}

/// A list of a shadow, which gets its `length` when it is first needed.
#[inline(always)]
fn filled<'a, T: Clone + Default>(
    list: &'a mut Vec<T>,
    length: usize,
    present: &Present<'_>,
) -> &'a mut [T] {
    if list.is_empty() {
        list.resize(length, T::default());
        present.grown.update(|bytes| bytes + size_of_val(&list[..]));
    }
    list
}
