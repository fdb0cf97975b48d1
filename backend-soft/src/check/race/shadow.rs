//! Remembers who has accessed each word, and finds the accesses that a new one may race with.

use std::cell::Cell;

use super::access::{Class, Role, Stamp};
use super::order::Order;
use super::run::Run;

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
    /// What stamps add to its clock.
    pub offset: u32,
    /// The bytes that shadows have grown by.
    pub grown: Cell<usize>,
}

impl Present<'_> {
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
/// While no two invocations have met at a word, it is a list of runs. After that it keeps for each
/// word and role two stamps of different invocations, which is enough to give any third one a stamp
/// that is not its own. Each of those lists stays empty until it is needed.
#[derive(Default)]
pub struct Shadow {
    length: usize,
    runs: Vec<Run>,
    goes_by_words: bool,
    stamps: [[Vec<Stamp>; 2]; 4],
    /// For each word that has two stamps of writes, who wrote it in the turn of the second.
    writers: Vec<Writers>,
    /// For each word of shared variables, who has accessed it since they last settled. That is mostly one
    /// lane, which then needs no comparison of stamps.
    owners: Vec<Owner>,
    /// The [`Present::since`] that `owners` holds for.
    owned_since: u32,
}

/// The only lane that has accessed a word.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Owner(u16);

impl Owner {
    const NONE: Self = Self(0);
    const SEVERAL: Self = Self(u16::MAX);

    /// Notes an access, and tells whether its lane is still the only one.
    #[inline(always)]
    fn admits(&mut self, stamp: Stamp) -> bool {
        let own = Self(stamp.lane() as u16 + 1);
        let is_alone = *self == Self::NONE || *self == own;
        *self = if is_alone { own } else { Self::SEVERAL };
        is_alone
    }
}

/// The owners of a shadow's words, and its stamps of one role.
pub struct Owned<'a> {
    owners: &'a mut [Owner],
    first: &'a mut [Stamp],
    second: &'a mut [Stamp],
}

impl Owned<'_> {
    /// Records an access if no other lane has had the word, and tells whether it did. To record it again
    /// by [`Shadow::touch`] does no harm.
    #[inline(always)]
    pub fn touch(&mut self, word: usize, stamp: Stamp) -> bool {
        let is_alone = self.owners.get_mut(word).is_some_and(|it| it.admits(stamp));
        if is_alone {
            self.first[word] = stamp;
            if let Some(second) = self.second.get_mut(word) {
                *second = Stamp::NONE;
            }
        }
        is_alone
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
        self.owners.clear();
        self.stamps
            .as_flattened_mut()
            .iter_mut()
            .for_each(Vec::clear);
    }

    /// Forgets what is cheap to forget, once nothing can race with the accesses so far.
    pub fn settle(&mut self) {
        self.runs.clear();
        self.owners.fill(Owner::NONE);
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
        if let Some(mut owned) = self.owned(run.stamp.kind().role(), present) {
            let mut is_done = true;
            run.each_word(words.clone(), |word, stamp, _| {
                is_done &= owned.touch(word, stamp)
            });
            if is_done {
                return;
            }
        }
        run.each_word(
            words,
            #[inline(always)]
            |word, stamp, position| {
                self.touch(word, stamp, present, &mut |earlier| {
                    found(earlier, stamp, position)
                });
            },
        );
    }

    /// The quick way to record accesses in one role, if the owners of words are known.
    #[inline(always)]
    pub(super) fn owned(&mut self, role: Role, present: &Present<'_>) -> Option<Owned<'_>> {
        if !self.goes_by_words {
            self.go_by_words(present);
        }
        if self.owners.is_empty() || self.owned_since != present.since {
            return None;
        }
        let [first, second] = &mut self.stamps[role as usize];
        // With equal lengths, one check of a word's position does for both.
        Some(Owned {
            owners: &mut self.owners[..self.length],
            first: &mut filled(first, self.length, present)[..self.length],
            second,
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
        (self.goes_by_words, self.owned_since) = (true, present.since);
        let is_recent = |run: &Run| run.stamp.time() >= present.since;
        if present.class == Class::Shared && self.runs.iter().all(is_recent) {
            let owners = filled(&mut self.owners, self.length, present);
            for run in &self.runs {
                run.each_word(0..owners.len() as i64, |word, stamp, _| {
                    owners[word].admits(stamp);
                });
            }
        }
        for run in std::mem::take(&mut self.runs) {
            let stamps = self.list(run.stamp.kind().role(), 0, present);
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
        if let Some(owner) = self.owners.get_mut(word) {
            owner.admits(stamp);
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
            for list in &self.stamps[rival as usize] {
                if let Some(&earlier) = list.get(word)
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
            if second.time() < present.since {
                *writers = Writers::of(first.lane());
            }
            writers.add(stamp.lane());
        }
        match relations {
            (Relation::Ordered, other) => {
                self.list(role, 0, present)[word] = stamp;
                if other == Relation::Ordered && second != Stamp::NONE {
                    self.list(role, 1, present)[word] = Stamp::NONE;
                }
            }
            // A barrier may order both neighbours with a later access, but never the stranger.
            (Relation::Neighbour, Relation::Stranger) => {}
            _ => self.list(role, 1, present)[word] = stamp,
        }
    }

    /// Whether several invocations have just written a word, and the reader seems to be one of them.
    /// They stored one value, or a race was found already; so the reader gets what it stored itself.
    #[inline(always)]
    fn is_among_writers(&self, word: usize, reader: usize, present: &Present<'_>) -> bool {
        let [first, last] = self.pair(Role::Write, word);
        last.time() >= present.since
            && last.kind().overwrites()
            && [first, last].map(|write| present.relate(write, reader)) != [Relation::Ordered; 2]
            && self.writers[word].may_have(reader)
    }

    #[inline(always)]
    fn pair(&self, role: Role, word: usize) -> [Stamp; 2] {
        let [first, second] = &self.stamps[role as usize];
        let at = |list: &[Stamp]| list.get(word).copied().unwrap_or_default();
        [at(first), at(second)]
    }

    #[inline(always)]
    fn list(&mut self, role: Role, which: usize, present: &Present<'_>) -> &mut [Stamp] {
        filled(&mut self.stamps[role as usize][which], self.length, present)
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
