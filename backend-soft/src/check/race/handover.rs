//! Follows what one invocation hands to another by a release, an atomic and an acquire.
//!
//! The updates of one word form a *chain*, which a store ends. An update by an invocation that has
//! passed a fence adds a [`Release`] to the chain. An invocation that reads the word and then passes
//! a fence knows of every release in the chain so far, and of all that their invocations knew.
//! Vector clocks would cost time for each workgroup at each atomic, so instead the chains are
//! searched, and only for two accesses that would race otherwise.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use isogfx_lanes::CHUNK_LANES;
use isogfx_shader::ir::{Memory, Scope};
use rustc_hash::FxHashMap;

use super::access::Class;
use super::order::{Lanes, Order, SCOPES, each, narrowest_scope};

/// The position of a chain.
type Chain = u32;
/// The position of a release, among those of all chains.
type Serial = u32;

/// The last release that is known of each chain, by what the acquiring fence covered.
type Known = Arc<BTreeMap<(Class, Chain, Scope), Serial>>;

/// An invocation.
#[derive(Clone, Copy)]
pub struct Agent {
    batch: u32,
    /// The first lane of its workgroup.
    group: usize,
    lane: usize,
}

impl Agent {
    /// The invocation in a lane of the batch that has this number and this order.
    pub fn new(batch: u32, order: &Order, lane: usize) -> Self {
        Self {
            batch,
            group: order.group(lane),
            lane,
        }
    }

    /// The narrowest scope that holds both.
    fn scope(self, other: Self) -> Scope {
        let share_workgroup = (self.batch, self.group) == (other.batch, other.group);
        narrowest_scope(share_workgroup, self.lane, other.lane)
    }
}

/// Accesses to one class of memory that an atomic offers to the invocations of a scope.
struct Release {
    chain: Chain,
    by: Agent,
    workgroup: Range<usize>,
    class: Class,
    scope: Scope,
    /// The times before which it covers the accesses of its invocation, of the rest of its subgroup,
    /// and of the rest of its workgroup.
    until: [u32; 3],
    known: Known,
}

impl Release {
    fn covers(&self, lane: usize, then: u32) -> bool {
        let is_in_subgroup = lane / CHUNK_LANES == self.by.lane / CHUNK_LANES;
        let circle = usize::from(lane != self.by.lane) + usize::from(!is_in_subgroup);
        self.workgroup.contains(&lane) && self.until[circle..].iter().any(|&until| then < until)
    }
}

/// What one lane has learned through atomics.
#[derive(Clone, Default)]
struct Lane {
    /// The last release that it has read in each chain.
    seen: Arc<BTreeMap<Chain, Serial>>,
    known: Known,
    /// The chain and the newest time of its last release, which need not be made again.
    offered: Option<(Chain, u32)>,
}

/// What the lanes of a batch have learned through atomics. It is empty until one has.
#[derive(Default)]
pub struct Learned(Vec<Lane>);

impl Learned {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    fn lane(&mut self, lane: usize) -> &mut Lane {
        if self.0.len() <= lane {
            self.0.resize(lane + 1, Lane::default());
        }
        &mut self.0[lane]
    }

    /// Passes an acquiring fence.
    pub fn acquire(&mut self, lanes: &Lanes, memory: Memory, scope: Scope) {
        let count = self.0.len();
        for lane in each(lanes).take_while(|&lane| lane < count) {
            let Lane { seen, known, .. } = &mut self.0[lane];
            let of_class = |class| {
                seen.iter()
                    .map(move |(&chain, &last)| ((class, chain, scope), last))
            };
            raise(known, Class::each(memory).flat_map(of_class));
        }
    }

    /// Passes a barrier at which the lanes of each subgroup or workgroup pool what they have learned.
    pub fn pool(&mut self, order: &Order, lanes: &Lanes, scope: Scope) {
        if self.0.is_empty() {
            return;
        }
        let lanes: Vec<_> = each(lanes).collect();
        for group in lanes.chunk_by(|&lane, &next| order.scope(lane, next) <= scope) {
            let mut all = Lane::default();
            for &lane in group {
                let Lane { seen, known, .. } = self.lane(lane);
                raise(&mut all.seen, seen.iter().map(|(&key, &last)| (key, last)));
                raise(
                    &mut all.known,
                    known.iter().map(|(&key, &last)| (key, last)),
                );
            }
            group.iter().for_each(|&lane| self.0[lane] = all.clone());
        }
    }
}

/// Raises the serials of a map, which is copied only if any does rise.
fn raise<K: Ord + Clone>(
    map: &mut Arc<BTreeMap<K, Serial>>,
    news: impl Iterator<Item = (K, Serial)>,
) {
    for (key, serial) in news {
        if map.get(&key) < Some(&serial) {
            Arc::make_mut(map).insert(key, serial);
        }
    }
}

/// What an atomic does with the chain of its word.
#[derive(Clone, Copy)]
pub struct Link {
    /// Whether the invocation uses what was there.
    pub reads: bool,
    /// Whether it may change the word.
    pub writes: bool,
    /// Whether it is a store, which ends the chain.
    pub restarts: bool,
}

/// A word's address on the host, and for a shared variable its batch.
pub type Word = (usize, Option<u32>);

/// The releases of one dispatch or draw.
#[derive(Default)]
pub struct Handovers {
    releases: Vec<Release>,
    by_batch: FxHashMap<u32, Vec<Serial>>,
    /// For each chain, its releases whose invocation knew of another chain.
    bridges: Vec<Vec<Serial>>,
    /// The chain of each word, and its last release.
    heads: FxHashMap<Word, (Chain, Serial)>,
}

impl Handovers {
    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        2 * size_of_val(&self.releases[..])
    }

    /// Follows an atomic of one lane.
    pub fn follow(
        &mut self,
        word: Word,
        link: Link,
        by: Agent,
        order: &Order,
        learned: &mut Learned,
    ) {
        if link.restarts {
            self.heads.remove(&word);
        }
        let head = self.heads.get(&word).copied();
        if link.reads && head.is_some() {
            raise(&mut learned.lane(by.lane).seen, head.into_iter());
        }
        let newest = offers(order, by.lane).flat_map(|(.., until)| until).max();
        let (Some(newest), true) = (newest, link.writes) else {
            return;
        };
        let chain = head.map_or(self.bridges.len() as Chain, |(chain, _)| chain);
        let Lane { known, offered, .. } = learned.lane(by.lane);
        if offered.replace((chain, newest)) == Some((chain, newest)) {
            return;
        }
        self.bridges
            .resize(self.bridges.len().max(chain as usize + 1), Vec::new());
        for (class, scope, until) in offers(order, by.lane) {
            let serial = self.releases.len() as Serial;
            if known.keys().any(|&(_, other, _)| other != chain) {
                self.bridges[chain as usize].push(serial);
            }
            self.by_batch.entry(by.batch).or_default().push(serial);
            self.heads.insert(word, (chain, serial));
            self.releases.push(Release {
                chain,
                by,
                workgroup: order.workgroup(by.lane),
                class,
                scope,
                until,
                known: known.clone(),
            });
        }
    }

    /// Whether what a lane of a batch did to a class of memory, at a time, has been handed to `agent`.
    pub fn has_reached(
        &self,
        (batch, lane, then): (u32, usize, u32),
        class: Class,
        agent: Agent,
        learned: &Learned,
    ) -> bool {
        let (Some(own), Some(serials)) = (learned.0.get(agent.lane), self.by_batch.get(&batch))
        else {
            return false;
        };
        let numbered = |&serial: &Serial| (serial, &self.releases[serial as usize]);
        let covers = |(_, release): &(Serial, &Release)| {
            release.class == class && release.covers(lane, then)
        };
        let sources: Vec<_> = serials.iter().map(numbered).filter(covers).collect();
        let Some(&(oldest, _)) = sources.first() else {
            return false;
        };
        // How far each chain has been searched.
        let mut searched = FxHashMap::default();
        let mut pending = vec![(agent, &own.known)];
        while let Some((agent, known)) = pending.pop() {
            let chains =
                known.range((class, 0, Scope::Subgroup)..=(class, Chain::MAX, Scope::Device));
            for (&(_, chain, scope), &last) in chains {
                let is_acquired = |&(serial, release): &(Serial, &Release)| {
                    (release.chain, release.class) == (chain, class)
                        && serial <= last
                        && release.by.scope(agent) <= scope.min(release.scope)
                };
                if sources.iter().any(is_acquired) {
                    return true;
                }
                let (bridges, done) = (
                    &self.bridges[chain as usize],
                    searched.entry((chain, scope)).or_insert(oldest),
                );
                let [start, end] = [*done, last.max(*done)]
                    .map(|bound| bridges.partition_point(|&it| it <= bound));
                *done = last.max(*done);
                let further = bridges[start..end].iter().map(numbered).filter(is_acquired);
                pending.extend(further.map(|(_, release)| (release.by, &release.known)));
            }
        }
        false
    }
}

/// What an atomic of a lane would release that no barrier has published: by class and scope, as
/// [`Release::until`]. A fence of any lane counts for those that it has waited for, since shaders put
/// it on either side of the barrier.
fn offers(order: &Order, lane: usize) -> impl Iterator<Item = (Class, Scope, [u32; 3])> {
    let [subgroup, workgroup] = order.waited.each_ref().map(|waited| waited.of(lane));
    let of_class = move |class: Class| {
        let mut wider = 0;
        SCOPES.into_iter().rev().filter_map(move |scope| {
            let released = &order.released[class as usize][scope as usize];
            let own = released.of(lane);
            let until = [
                own,
                subgroup.min(released.latest),
                workgroup.min(released.latest),
            ];
            let is_new = match scope {
                Scope::Device if class != Class::Shared => until != [0; 3],
                _ => own > workgroup.max(wider),
            };
            wider = own;
            is_new.then_some((class, scope, until))
        })
    };
    Class::ALL.into_iter().flat_map(of_class)
}
