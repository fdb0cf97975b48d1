//! What the routines of the race detector keep of one batch, and do with it as it runs.

use isogfx_api::FindingKind;
use isogfx_lanes::{Batch, CHUNK_LANES, MAX_CHUNKS};
use isogfx_shader::ir::{Barrier, Memory, Scope};

use super::access::{AccessKind, Class, Extent, Role};
use super::claims::Claims;
use super::device::{DeviceAccesses, Turn};
use super::handover::{Agent, Handovers, Learned, Link};
use super::order::{self, Lanes, Order};
use super::shadow::Shadow;
use super::watch::{ADDRESS, Conflict, Paged, Site, Watch};
use crate::check::Subject;
use crate::check::probe::{FIRST_ARGUMENT, Reporter, argument_of, invocation_of};

/// What is known of one batch.
#[derive(Default)]
pub struct BatchAccesses {
    order: Order,
    learned: Learned,
    claims: Claims,
    shared: Shadow,
    has_touched_shared: bool,
    /// Its number on the device, once it has had a turn there.
    number: Option<u32>,
    /// Whether its shader's atomics can hand accesses over.
    hands_over: bool,
}

impl BatchAccesses {
    /// Starts anew. The routine's argument is each lane's position in its workgroup.
    pub fn begin(&mut self, batch: &Batch<'_, '_>, hands_over: bool) {
        let local_index = |chunk| *batch.argument(FIRST_ARGUMENT, chunk);
        self.order.begin(live_lanes(batch), local_index);
        self.learned.clear();
        (self.has_touched_shared, self.number, self.hands_over) = (false, None, hands_over);
    }

    /// Notes that the live lanes of a split batch wait at a barrier of their workgroups.
    pub fn arrive(&mut self, batch: &Batch<'_, '_>) {
        self.order.hold(&live_lanes(batch));
    }

    /// Passes a barrier that acquires this. Gives the first lane that stays away while its workgroup waits.
    pub fn pass(
        &mut self,
        batch: &Batch<'_, '_>,
        barrier: Barrier,
        acquired: Option<(Memory, Scope)>,
    ) -> Option<usize> {
        let mut lanes = live_lanes(batch);
        if barrier.waits_for_workgroup() && batch.is_split() {
            lanes = self.order.let_go(&lanes);
        }
        if lanes == [0; MAX_CHUNKS] {
            return None;
        }
        if let Some((memory, scope)) = acquired {
            self.learned.acquire(&lanes, memory, scope);
        }
        if let Some(scope) = barrier.waits_for {
            self.learned.pool(&self.order, &lanes, scope);
        }
        let absent = self.order.pass(barrier, &lanes);
        if self.order.settled() == self.order.clock {
            self.claims.settle();
        }
        absent
    }

    /// Follows the atomic of each live lane.
    pub fn follow(
        &mut self,
        device: &mut DeviceAccesses,
        batch: &Batch<'_, '_>,
        extent: Extent,
        link: Link,
    ) {
        let number = device.turn(&mut self.number, self.order.clock).batch;
        if device.has_given_up {
            return;
        }
        let words = batch.memory(extent.memory);
        for lane in order::each(&live_lanes(batch)) {
            let address = argument_of(batch, ADDRESS, lane);
            let word = match extent.class {
                _ if address >= words.len() => continue,
                Class::Shared => (address as usize, Some(number)),
                _ => (words.address() / 4 + address as usize, None),
            };
            let agent = Agent::new(number, &self.order, lane);
            device
                .handovers
                .follow(word, link, agent, &self.order, &mut self.learned);
        }
    }

    /// Records an access. Gives each conflict, and the first lane to show it.
    pub fn watch(
        &mut self,
        reporter: &Reporter,
        batch: &Batch<'_, '_>,
        mut site: Site,
        subject: &Subject,
    ) -> Vec<(Conflict, usize)> {
        let Some(first) = first_live_lane(batch) else {
            return Vec::new();
        };
        if matches!(site.kind, AccessKind::Store | AccessKind::Swap) && self.order.has_fenced(first)
        {
            site.kind = AccessKind::Signal;
        }
        if matches!(site.kind.role(), Role::Write | Role::Update) {
            self.order.note_write();
        }
        if site.class == Class::Shared && !self.hands_over {
            return self.watch_shared(batch, site, None);
        }

        batch.host.take_turn();
        let device = &mut *reporter.checker.accesses.lock();
        let (turn, limit) = (
            device.turn(&mut self.number, self.order.clock),
            reporter.checker.memory_limit,
        );
        if device.exceeds(limit) {
            if !std::mem::replace(&mut device.has_given_up, true) {
                let message = format!(
                    "no race is looked for from here on, since the checker has used up its {} MiB \
                     (ISOGFX_CHECK_MEMORY gives it more)",
                    limit >> 20
                );
                let rank = (invocation_of(batch, first), [0; 6]);
                reporter.add(FindingKind::Unchecked, subject, None, rank, message);
            }
            return Vec::new();
        }
        if site.class == Class::Shared {
            return self.watch_shared(batch, site, Some(&device.handovers));
        }
        let mut watch = Watch {
            batch,
            site,
            order: &self.order,
            turn,
            turns: Some(&device.turns),
            handovers: self
                .hands_over
                .then_some((&device.handovers, &self.learned)),
            races: Vec::new(),
        };
        device.list_bytes += watch.record_paged(&mut Paged {
            pages: &mut device.pages,
            stage: reporter.stage,
            is_by_bytes: site.bytes.is_some(),
            start: batch.memory(site.memory).address() / if site.bytes.is_some() { 1 } else { 4 },
        });
        watch.races
    }

    fn watch_shared(
        &mut self,
        batch: &Batch<'_, '_>,
        site: Site,
        handovers: Option<&Handovers>,
    ) -> Vec<(Conflict, usize)> {
        if !std::mem::replace(&mut self.has_touched_shared, true) {
            let length = batch.memory(site.memory).len() as usize;
            self.claims.reset(length);
            self.shared.reset(length);
        }
        let mut watch = Watch {
            batch,
            site,
            order: &self.order,
            // Only handovers look at the number, and a batch that has those has had a turn.
            turn: Turn::at_shared_variables(self.number.unwrap_or(0)),
            turns: None,
            handovers: handovers.map(|handovers| (handovers, &self.learned)),
            races: Vec::new(),
        };
        watch.record_shared(&mut self.claims, &mut self.shared);
        watch.races
    }
}

fn first_live_lane(batch: &Batch<'_, '_>) -> Option<usize> {
    batch
        .chunks()
        .find_map(|chunk| Some(chunk * CHUNK_LANES + batch.lanes(chunk).next()?))
}

fn live_lanes(batch: &Batch<'_, '_>) -> Lanes {
    let mut lanes = [0; MAX_CHUNKS];
    for chunk in batch.chunks() {
        lanes[chunk] = batch.lanes(chunk).0 as u16;
    }
    lanes
}
