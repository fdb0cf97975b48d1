//! Which accesses of a batch are ordered by its barriers.

use isogfx_lanes::{CHUNK_LANES, MAX_CHUNKS};

const MAX_LANES: usize = MAX_CHUNKS * CHUNK_LANES;

/// One bit for each lane of each chunk.
pub type Lanes = [u16; MAX_CHUNKS];

/// How an earlier access relates to a lane's present.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// It is the lane's own, or a barrier lies between.
    Ordered,
    /// Another invocation of the lane's workgroup made it, since their last barrier.
    Neighbour,
    /// An invocation that shares no barrier with the lane made it.
    Stranger,
}

/// The barriers that a batch has passed. Its lanes run in lock-step, so one clock serves them all.
pub struct Order {
    /// It starts at 1 and counts barriers.
    pub clock: u32,
    /// The lanes that have an invocation.
    members: Lanes,
    /// The first lane of each lane's workgroup.
    group: [u16; MAX_LANES],
    /// The clock just after the last barrier of the whole batch.
    all_passed: u32,
    /// The clock after each workgroup's last barrier, by its first lane; empty while all pass together.
    group_passed: Vec<u32>,
    /// The clock after each subgroup's last barrier.
    subgroup_passed: [u32; MAX_CHUNKS],
}

impl Default for Order {
    fn default() -> Self {
        Self {
            clock: 1,
            members: [0; MAX_CHUNKS],
            group: [0; MAX_LANES],
            all_passed: 0,
            group_passed: Vec::new(),
            subgroup_passed: [0; MAX_CHUNKS],
        }
    }
}

impl Order {
    /// Begins a batch. `local_index` gives, for a chunk, each lane's position in its workgroup.
    pub fn begin(&mut self, members: Lanes, local_index: impl Fn(usize) -> [u32; CHUNK_LANES]) {
        (self.clock, self.all_passed, self.members) = (1, 0, members);
        self.group_passed.clear();
        self.subgroup_passed.fill(0);
        for (chunk, groups) in self
            .group
            .chunks_mut(CHUNK_LANES)
            .enumerate()
            .filter(|&(chunk, _)| members[chunk] != 0)
        {
            for ((group, lane), index) in groups
                .iter_mut()
                .zip(chunk * CHUNK_LANES..)
                .zip(local_index(chunk))
            {
                *group = (lane as u32).saturating_sub(index) as u16;
            }
        }
    }

    /// Whether these are all the lanes of the batch.
    pub fn is_everyone(&self, lanes: &Lanes) -> bool {
        *lanes == self.members
    }

    /// Passes a workgroup barrier. Gives the first lane that stays away while another of its
    /// workgroup arrives; it passes too, so that one fault is not reported as many.
    pub fn pass_workgroup_barrier(&mut self, arriving: &Lanes) -> Option<usize> {
        self.clock += 1;
        if self.is_everyone(arriving) {
            self.all_passed = self.clock;
            return None;
        }
        self.group_passed.resize(MAX_LANES, 0);
        for lane in each(*arriving) {
            self.group_passed[usize::from(self.group[lane])] = self.clock;
        }
        let absent = std::array::from_fn(|chunk| self.members[chunk] & !arriving[chunk]);
        each(absent).find(|&lane| self.group_passed[usize::from(self.group[lane])] == self.clock)
    }

    /// Passes a subgroup barrier.
    pub fn pass_subgroup_barrier(&mut self, arriving: &Lanes) {
        self.clock += 1;
        for (passed, _) in self
            .subgroup_passed
            .iter_mut()
            .zip(arriving)
            .filter(|&(_, &lanes)| lanes != 0)
        {
            *passed = self.clock;
        }
    }

    /// How what lane `other` of this batch did at the time `then` relates to the present of `lane`.
    #[inline]
    pub fn relate(&self, other: usize, then: u32, lane: usize) -> Relation {
        let group = self.group[lane % MAX_LANES];
        if group != self.group[other % MAX_LANES] {
            return Relation::Stranger;
        }
        let is_ordered = other == lane
            || then < self.all_passed
            || self
                .group_passed
                .get(usize::from(group))
                .is_some_and(|&passed| then < passed)
            || other / CHUNK_LANES == lane / CHUNK_LANES
                && then < self.subgroup_passed[lane / CHUNK_LANES];
        if is_ordered {
            Relation::Ordered
        } else {
            Relation::Neighbour
        }
    }
}

fn each(lanes: Lanes) -> impl Iterator<Item = usize> {
    let of_chunk = |(chunk, bits): (usize, u16)| {
        isogfx_lanes::Chunks(bits.into()).map(move |lane| chunk * CHUNK_LANES + lane)
    };
    lanes.into_iter().enumerate().flat_map(of_chunk)
}
