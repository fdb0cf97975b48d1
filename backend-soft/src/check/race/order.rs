//! Which accesses of a batch are ordered by its barriers.
//!
//! An invocation *releases* its accesses to a class of memory by a fence, or by a barrier that names
//! the class. The next barrier that it waits at *publishes* them to those who wait with it.

use std::ops::Range;

use isogfx_lanes::{CHUNK_LANES, Chunks, MAX_CHUNKS};
use isogfx_shader::ir::{Barrier, Scope};

use super::access::Class;

const MAX_LANES: usize = MAX_CHUNKS * CHUNK_LANES;
pub const SCOPES: [Scope; 3] = [Scope::Subgroup, Scope::Workgroup, Scope::Device];

/// One bit for each lane of each chunk.
pub type Lanes = [u16; MAX_CHUNKS];

/// When each lane last did something, or 0.
#[derive(Clone, Default)]
pub struct Times {
    /// The last time that all did it together.
    all: u32,
    /// Later times; empty while there are none.
    own: Vec<u32>,
    /// The last time that any did it.
    pub latest: u32,
}

impl Times {
    #[inline(always)]
    pub fn of(&self, lane: usize) -> u32 {
        self.own.get(lane).map_or(self.all, |&own| own)
    }

    fn set_all(&mut self, time: u32) {
        (self.all, self.latest) = (time, time);
        self.own.clear();
    }

    fn set_each(&mut self, lanes: &Lanes, time: impl Fn(usize) -> u32) {
        self.own.resize(MAX_LANES, self.all);
        for lane in each(lanes) {
            self.own[lane] = time(lane);
            self.latest = self.latest.max(self.own[lane]);
        }
    }

    /// Sets the time of some lanes, or of all.
    fn set(&mut self, lanes: Option<&Lanes>, time: u32) {
        match lanes {
            Some(lanes) => self.set_each(lanes, |_| time),
            None => self.set_all(time),
        }
    }

    fn copy(&mut self, lanes: Option<&Lanes>, from: &Self) {
        match lanes {
            None if from.own.is_empty() => self.set_all(from.all),
            None => self.clone_from(from),
            Some(_) if from.latest <= self.all => {}
            Some(lanes) => self.set_each(lanes, |lane| from.of(lane)),
        }
    }
}

/// The barriers that a batch has passed. One thread runs it, so one clock serves all its lanes.
pub struct Order {
    /// It starts at 1 and counts barriers.
    pub clock: u32,
    /// The lanes that have an invocation.
    members: Lanes,
    /// The first lane of each lane's workgroup.
    group: [u16; MAX_LANES],
    /// By [`Scope`]: the last barrier at which it waited for those invocations.
    pub waited: [Times; 2],
    /// By [`Class`] and [`Scope`].
    pub released: [[Times; 3]; 3],
    /// By [`Class`] and [`Scope`]: what `released` was at that barrier.
    published: [[Times; 2]; 3],
    /// The last time that any lane changed memory, or 0.
    written: u32,
    /// The last fence that had such a change to release, made since the workgroup's last barrier.
    fenced: Times,
    /// The lanes of a split batch that wait at a barrier for the rest of their workgroup.
    held: Lanes,
}

impl Default for Order {
    fn default() -> Self {
        Self {
            clock: 1,
            members: [0; MAX_CHUNKS],
            group: [0; MAX_LANES],
            waited: Default::default(),
            released: Default::default(),
            published: Default::default(),
            written: 0,
            fenced: Times::default(),
            held: [0; MAX_CHUNKS],
        }
    }
}

impl Order {
    /// Begins a batch. `local_index` gives, for a chunk, each lane's position in its workgroup.
    pub fn begin(&mut self, members: Lanes, local_index: impl Fn(usize) -> [u32; CHUNK_LANES]) {
        if self.clock > 1 {
            let by_class = [
                self.released.as_flattened_mut(),
                self.published.as_flattened_mut(),
            ];
            let times = by_class.into_iter().flatten().chain(&mut self.waited);
            times.for_each(|times| times.set_all(0));
            self.fenced.set_all(0);
        }
        self.written = 0;
        (self.clock, self.members, self.held) = (1, members, [0; MAX_CHUNKS]);
        let (groups, _) = self.group.as_chunks_mut::<CHUNK_LANES>();
        for (chunk, groups) in groups.iter_mut().enumerate() {
            if members[chunk] != 0 {
                let (indices, first) = (local_index(chunk), chunk * CHUNK_LANES);
                *groups = std::array::from_fn(|lane| {
                    ((first + lane) as u16).wrapping_sub(indices[lane] as u16)
                });
            }
        }
    }

    /// The first lane of a lane's workgroup.
    #[inline(always)]
    pub fn group(&self, lane: usize) -> usize {
        self.group[lane % MAX_LANES].into()
    }

    /// The lanes of a lane's workgroup.
    pub fn workgroup(&self, lane: usize) -> Range<usize> {
        let is_mate =
            |&other: &usize| has(&self.members, other) && self.group(other) == self.group(lane);
        self.group(lane)..lane + (lane..MAX_LANES).take_while(is_mate).count()
    }

    /// The narrowest scope that holds two lanes.
    #[inline(always)]
    pub fn scope(&self, lane: usize, other: usize) -> Scope {
        narrowest_scope(self.group(lane) == self.group(other), lane, other)
    }

    /// Whether what `other` did to a class of memory at the time `then` comes before the present of
    /// `lane`, which is in its workgroup.
    #[inline(always)]
    pub fn is_ordered(&self, class: Class, (other, then): (usize, u32), lane: usize) -> bool {
        let [in_subgroup, in_workgroup] = &self.published[class as usize];
        other == lane
            || then < in_workgroup.of(other)
            || other / CHUNK_LANES == lane / CHUNK_LANES && then < in_subgroup.of(other)
    }

    /// Whether a lane has waited for all of a scope since the time `then`, at a barrier of any kind.
    pub fn has_waited(&self, lane: usize, then: u32, scope: Scope) -> bool {
        let times = self.waited.get(scope as usize);
        times.is_some_and(|times| then < times.of(lane))
    }

    /// Notes that a lane changes memory.
    pub fn note_write(&mut self) {
        self.written = self.clock;
    }

    /// Whether a write and then a fence have come since the last barrier of a lane's workgroup.
    pub fn has_fenced(&self, lane: usize) -> bool {
        self.fenced.of(lane) > self.waited[Scope::Workgroup as usize].of(lane)
    }

    /// The time before which every access to shared variables comes before all that follow.
    pub fn settled(&self) -> u32 {
        self.published[Class::Shared as usize][Scope::Workgroup as usize].all
    }

    /// Notes that some lanes of a split batch wait at a barrier of their workgroups.
    pub fn hold(&mut self, lanes: &Lanes) {
        self.held = std::array::from_fn(|chunk| self.held[chunk] | lanes[chunk]);
    }

    /// The lanes that were held with these. The first to go on passes the barrier for all of them.
    pub fn let_go(&mut self, lanes: &Lanes) -> Lanes {
        let groups = self.widened(&std::array::from_fn(|chunk| {
            self.held[chunk] & lanes[chunk]
        }));
        let freed = std::array::from_fn(|chunk| self.held[chunk] & groups[chunk]);
        self.held = std::array::from_fn(|chunk| self.held[chunk] & !groups[chunk]);
        freed
    }

    /// Passes a barrier. Gives the first lane that stays away while its workgroup waits; it passes
    /// too, so that one fault is not reported as many.
    pub fn pass(&mut self, barrier: Barrier, arriving: &Lanes) -> Option<usize> {
        let is_everyone = *arriving == self.members;
        let widened =
            (barrier.waits_for_workgroup() && !is_everyone).then(|| self.widened(arriving));
        let lanes = (!is_everyone).then(|| widened.as_ref().unwrap_or(arriving));
        self.clock += 1;
        if barrier.order.releases() && !barrier.waits_for_workgroup() {
            let waited = &self.waited[Scope::Workgroup as usize];
            if each(arriving).any(|lane| self.written >= waited.of(lane).max(1)) {
                self.fenced.set(lanes, self.clock);
            }
        }
        for class in Class::each(barrier.memory).filter(|_| barrier.order.releases()) {
            for released in &mut self.released[class as usize][..=barrier.scope as usize] {
                released.set(lanes, self.clock);
            }
        }
        for scope in 0..barrier.waits_for.map_or(0, |widest| widest as usize + 1) {
            self.waited[scope].set(lanes, self.clock);
            for (published, released) in self.published.iter_mut().zip(&self.released) {
                published[scope].copy(lanes, &released[scope]);
            }
        }
        each(&widened?).find(|&lane| !has(arriving, lane))
    }

    /// Every lane of the workgroups that have any of these.
    fn widened(&self, lanes: &Lanes) -> Lanes {
        let mut is_wanted = [false; MAX_LANES];
        each(lanes).for_each(|lane| is_wanted[self.group(lane)] = true);
        let mut widened = [0; MAX_CHUNKS];
        for lane in each(&self.members) {
            widened[lane / CHUNK_LANES] |=
                u16::from(is_wanted[self.group(lane)]) << (lane % CHUNK_LANES);
        }
        widened
    }
}

/// The narrowest scope that holds two lanes, which may be of different batches.
#[inline(always)]
pub fn narrowest_scope(share_workgroup: bool, lane: usize, other: usize) -> Scope {
    if !share_workgroup {
        Scope::Device
    } else if lane / CHUNK_LANES != other / CHUNK_LANES {
        Scope::Workgroup
    } else {
        Scope::Subgroup
    }
}

fn has(lanes: &Lanes, lane: usize) -> bool {
    lanes[lane / CHUNK_LANES] >> (lane % CHUNK_LANES) & 1 != 0
}

/// Each lane of a set, in order.
pub fn each(lanes: &Lanes) -> impl Iterator<Item = usize> {
    let of_chunk = |(chunk, &bits): (usize, &u16)| {
        Chunks(bits.into()).map(move |lane| chunk * CHUNK_LANES + lane)
    };
    lanes.iter().enumerate().flat_map(of_chunk)
}
