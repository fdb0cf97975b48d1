//! Remembers who has accessed each word, and finds the accesses that a new one races with.

use super::AccessKind;
use super::order::{Order, Relation};
use crate::check::Line;

const LANE_BITS: u32 = 10;
const LINE_BITS: u32 = 22;

/// The time, the line and the lane of an access, or zero for none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Stamp(u64);

impl Stamp {
    const NONE: Self = Self(0);

    fn time(self) -> u32 {
        (self.0 >> (LINE_BITS + LANE_BITS)) as u32
    }

    fn line(self) -> Line {
        Line(self.0 as u32 >> LANE_BITS)
    }

    fn lane(self) -> usize {
        self.0 as usize % (1 << LANE_BITS)
    }
}

/// An access of one lane to one word.
#[derive(Clone, Copy)]
pub struct Touch<'a> {
    pub kind: AccessKind,
    pub line: Line,
    pub lane: usize,
    /// What a write stores.
    pub value: u32,
    /// The barriers of its batch.
    pub order: &'a Order,
    /// The last time of the batches before it, which is added to its own clock.
    pub epoch: u32,
}

impl Touch<'_> {
    #[inline(always)]
    fn stamp(&self) -> Stamp {
        let place = self.line.0 << LANE_BITS | self.lane as u32;
        Stamp(
            u64::from(self.epoch.saturating_add(self.order.clock)) << (LINE_BITS + LANE_BITS)
                | u64::from(place),
        )
    }

    #[inline(always)]
    fn relate(&self, earlier: Stamp) -> Relation {
        match earlier.time() {
            0 => Relation::Ordered,
            time if time <= self.epoch => Relation::Stranger,
            time => self
                .order
                .relate(earlier.lane(), time - self.epoch, self.lane),
        }
    }
}

/// An earlier access that nothing orders with a new one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Conflict {
    pub kind: AccessKind,
    pub line: Line,
    pub relation: Relation,
}

/// The accesses to a run of words.
///
/// Of each kind it keeps two by different invocations, which is enough to give any third party one
/// that is not its own. Each list stays empty until it is needed, so that streaming through a buffer
/// costs one stamp a word for each kind of access.
#[derive(Default)]
pub struct Shadow {
    length: usize,
    stamps: [[Vec<Stamp>; 2]; 4],
    /// What the last write to each word stored.
    values: Vec<u32>,
}

impl Shadow {
    /// Forgets everything, and stands for `length` words.
    pub fn reset(&mut self, length: usize) {
        self.length = length;
        self.stamps
            .as_flattened_mut()
            .iter_mut()
            .for_each(Vec::clear);
        self.values.clear();
    }

    /// Records an access, and gives `found` each earlier one that it races with.
    #[inline(always)]
    pub fn touch(&mut self, word: usize, touch: Touch<'_>, found: &mut impl FnMut(Conflict)) {
        use AccessKind::{Atomic, Peek, Read, Write};
        let writes = self.pair(Write, word);
        match touch.kind {
            Read if is_among_writers(&touch, writes) => {}
            Read => self.meet(Read, &[Write, Atomic], word, &touch, found),
            Write if writes[0] != Stamp::NONE && self.values[word] == touch.value => {
                self.meet(Write, &[Read, Atomic, Peek], word, &touch, found)
            }
            Write => self.meet(Write, &[Write, Read, Atomic, Peek], word, &touch, found),
            Atomic => self.meet(Atomic, &[Write, Read], word, &touch, found),
            Peek => self.meet(Peek, &[Write], word, &touch, found),
        }
    }

    /// Tests an access against the earlier ones of some kinds, and records it as `own`.
    #[inline(always)]
    fn meet(
        &mut self,
        own: AccessKind,
        rivals: &[AccessKind],
        word: usize,
        touch: &Touch<'_>,
        found: &mut impl FnMut(Conflict),
    ) {
        for &kind in rivals {
            if !self.stamps[kind as usize][0].is_empty() {
                self.test(kind, word, touch, found);
            }
        }
        self.record(own, word, touch);
    }

    #[inline(always)]
    fn pair(&self, kind: AccessKind, word: usize) -> [Stamp; 2] {
        let [first, second] = &self.stamps[kind as usize];
        [
            first.get(word).copied().unwrap_or_default(),
            second.get(word).copied().unwrap_or_default(),
        ]
    }

    #[inline(always)]
    fn test(
        &self,
        kind: AccessKind,
        word: usize,
        touch: &Touch<'_>,
        found: &mut impl FnMut(Conflict),
    ) {
        for stamp in self.pair(kind, word) {
            let relation = touch.relate(stamp);
            if relation != Relation::Ordered {
                found(Conflict {
                    kind,
                    line: stamp.line(),
                    relation,
                });
            }
        }
    }

    #[inline(always)]
    fn record(&mut self, kind: AccessKind, word: usize, touch: &Touch<'_>) {
        let [first, second] = self.pair(kind, word);
        let [firsts, seconds] = &mut self.stamps[kind as usize];
        match (touch.relate(first), touch.relate(second)) {
            (Relation::Ordered, other) => {
                *entry(firsts, word, self.length) = touch.stamp();
                if other == Relation::Ordered && second != Stamp::NONE {
                    seconds[word] = Stamp::NONE;
                }
            }
            // A barrier may order both neighbours with a later access, but never the stranger.
            (Relation::Neighbour, Relation::Stranger) => {}
            _ => *entry(seconds, word, self.length) = touch.stamp(),
        }
        if kind == AccessKind::Write {
            *entry(&mut self.values, word, self.length) = touch.value;
        }
    }
}

/// Whether several invocations have just written the word, and the reader is from first to last.
/// They stored one value, or a race was found already; so the reader gets what it stored itself.
#[inline(always)]
fn is_among_writers(reader: &Touch<'_>, [first, last]: [Stamp; 2]) -> bool {
    last.time() > reader.epoch
        && [first, last].map(|write| reader.relate(write)) != [Relation::Ordered; 2]
        && reader.lane <= last.lane()
        && (first.time() <= reader.epoch || first.lane() <= reader.lane)
}

#[inline(always)]
fn entry<T: Copy + Default>(list: &mut Vec<T>, index: usize, length: usize) -> &mut T {
    if list.is_empty() {
        list.resize(length, T::default());
    }
    &mut list[index]
}
