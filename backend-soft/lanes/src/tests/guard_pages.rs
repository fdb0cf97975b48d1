//! No load or store reaches past its memory, whatever its addresses. The memory lies against pages
//! that cannot be touched, so a stray access ends the test with a fault.

use std::time::Duration;

use super::seeded_words;
use crate::*;

const LANES: usize = 2 * CHUNK_LANES;

/// Words with enough forbidden pages on each side to catch any 32-bit index.
struct Guarded {
    mapping: *mut libc::c_void,
}

impl Guarded {
    const GUARD_BYTES: usize = 17 << 30;
    /// A whole number of pages on every system.
    const OPEN_BYTES: usize = 64 << 10;
    const BYTES: usize = 2 * Self::GUARD_BYTES + Self::OPEN_BYTES;

    fn new() -> Self {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
        let open = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the mapping is new, and the pages that are opened lie within it.
        unsafe {
            let mapping = libc::mmap(
                std::ptr::null_mut(),
                Self::BYTES,
                libc::PROT_NONE,
                flags,
                -1,
                0,
            );
            assert_ne!(mapping, libc::MAP_FAILED);
            let first = mapping.byte_add(Self::GUARD_BYTES);
            assert_eq!(libc::mprotect(first, Self::OPEN_BYTES, open), 0);
            Self { mapping }
        }
    }

    /// The first or the last `count` words that can be touched.
    fn words(&mut self, count: usize, at_end: bool) -> &mut [u32] {
        // SAFETY: these are the open pages, which are borrowed with `self`.
        let all: &mut [u32] = unsafe {
            let first = self.mapping.byte_add(Self::GUARD_BYTES);
            std::slice::from_raw_parts_mut(first.cast(), Self::OPEN_BYTES / 4)
        };
        let first = if at_end { all.len() - count } else { 0 };
        &mut all[first..][..count]
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        // SAFETY: no borrow of the mapping is left.
        unsafe { libc::munmap(self.mapping, Self::BYTES) };
    }
}

/// The kinds of access that have code of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Load,
    /// A load at a distance from the addresses of an earlier one.
    SecondLoad,
    UniformLoad,
    QuadLoad,
    Store,
    /// A store in which every third lane is dead.
    PartialStore,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    kind: Kind,
    words: usize,
    offset: u32,
    pattern: Pattern,
}

/// Rows for each way to load or store a guessed one.
const GUESSES: [Distances; 8] = [
    [0; 8],
    [0, 1, 2, 3, 4, 5, 6, 7],
    [0, 2, 4, 6, 8, 10, 12, 14],
    [0, 4, 8, 12, 16, 20, 24, 28],
    [0, 0, 1, 1, 0, 0, 1, 1],
    [0, 0, 0, 0, 9, 9, 9, 9],
    [0, -1, -2, -3, -4, -5, -6, -7],
    [0, 5, -6, 1, 17, 2, 2, 30],
];

/// The memories of a case's program, in the order declared.
const ADDRESSES: Memory = Memory(0);
const GUARDED: Memory = Memory(1);
const LOADED: Memory = Memory(2);

impl Case {
    fn build(self, level: Level) -> Program {
        let mut b = Builder::new();
        for sharing in [Sharing::Batch, Sharing::Device, Sharing::PerLane] {
            b.memory(sharing);
        }
        b.promise(GUARDED, self.pattern);
        let lane = if self.kind == Kind::UniformLoad {
            Value::ZERO
        } else {
            Value::LANE
        };
        let base = b.load(ADDRESSES, lane);
        let address = b.with(Op::IAdd, base, self.offset);
        let own = b.with(Op::IMul, Value::LANE, 4);
        let loaded = match self.kind {
            Kind::Load | Kind::UniformLoad => b.load_words(GUARDED, address, self.words),
            Kind::SecondLoad => {
                let first = b.load(GUARDED, base);
                let mut words = b.load_words(GUARDED, address, self.words);
                words[0] = b.iadd(words[0], first);
                words
            }
            Kind::QuadLoad => b.load_quads(GUARDED, address, self.words),
            Kind::Store | Kind::PartialStore => {
                let words: Vec<_> = (0..self.words as u32)
                    .map(|word| b.with(Op::IAdd, own, 1000 + word))
                    .collect();
                let period = b.uint(if self.kind == Kind::Store { 1 } else { 3 });
                let phase = b.remainder(Value::LANE, period);
                let live = b.with(Op::ULe, phase, 1);
                b.when(live, |b| b.store(GUARDED, address, &words));
                Default::default()
            }
        };
        b.store(LOADED, own, &loaded);
        b.finish(level)
    }

    /// Whether addresses that are `stride` apart keep the promise of its pattern.
    fn is_kept_by(self, stride: Option<u32>) -> bool {
        match self.pattern {
            Pattern::Any | Pattern::Scattered | Pattern::Likely(_) | Pattern::Steps(_) => true,
            Pattern::Pairs(own) | Pattern::Rows(own) => stride == Some(own.into()),
            Pattern::Chunks => stride == Some(0),
        }
    }
}

fn cases() -> Vec<Case> {
    use {Kind::*, Pattern::*};
    let neighbours = [Any, Pairs(1), Pairs(2), Pairs(4), Rows(1), Rows(2), Rows(4)];
    let patterned = [Load, SecondLoad, Store, PartialStore]
        .into_iter()
        .flat_map(|kind| {
            (neighbours.into_iter().chain(GUESSES.map(Likely))).map(move |it| (kind, it))
        });
    let mut cases = Vec::new();
    for (kind, pattern) in patterned.chain([(Load, Chunks), (UniformLoad, Any), (QuadLoad, Any)]) {
        for words in 1..=4 {
            let offsets = if matches!(pattern, Any | Likely(_)) {
                &[0, 3, u32::MAX - 2, 1 << 30][..]
            } else {
                &[3]
            };
            cases.extend(offsets.iter().map(|&offset| Case {
                kind,
                words,
                offset,
                pattern,
            }));
        }
    }
    cases
}

/// Addresses that cross each end of so many words, each with their stride if they have one.
fn addresses(length: u32, pattern: Pattern) -> Vec<(Option<u32>, Vec<u32>)> {
    let mut all = Vec::new();
    for stride in [0, 1, 2, 4] {
        // Each start puts the end of the memory at another place in the last lanes' words.
        let near_end = (0..6).map(|back| length.wrapping_sub(stride * 15 + back));
        for start in near_end.chain([0, u32::MAX - 4, OUT_OF_RANGE - 9]) {
            let lanes = (0..LANES as u32).map(|lane| start.wrapping_add(lane * stride));
            all.push((Some(stride), lanes.collect()));
        }
    }
    if let Pattern::Likely(distances) = pattern {
        // Between them, the rows of these starts lie at every distance from each end.
        let starts = (0..30).map(|step| (4 * step - 40i32) as u32);
        for start in starts.chain([OUT_OF_RANGE - 9, 3 << 30]) {
            let address = |lane: usize| {
                let row = start.wrapping_add(lane as u32 / ROW_LANES);
                row.wrapping_add_signed(distances[lane % distances.len()].into())
            };
            all.push((None, (0..LANES).map(address).collect()));
        }
    }
    let scattered = seeded_words(length.into(), LANES);
    let near = scattered
        .iter()
        .map(|word| (word % (length + 8)).wrapping_sub(4));
    all.extend([(None, near.collect()), (None, scattered)]);
    all
}

/// The words of the guarded memory afterward, followed by what each lane loaded.
fn run(program: &Program, addresses: &[u32], guarded: &mut [u32]) -> Vec<u32> {
    guarded
        .iter_mut()
        .zip(1..)
        .for_each(|(word, value)| *word = value);
    let mut loaded = [0; 4 * LANES];
    let memories = [
        (ADDRESSES, addresses.into()),
        (GUARDED, (&mut *guarded).into()),
        (LOADED, (&mut loaded[..]).into()),
    ];
    let chunks = LANES / CHUNK_LANES;
    Machine::default()
        .start(program, &Memories::default(), chunks)
        .run(chunks, &memories, &mut Host::new(Duration::MAX))
        .unwrap();
    [guarded, &loaded[..]].concat()
}

#[test]
fn no_access_reaches_past_its_memory() {
    let mut guarded = Guarded::new();
    let levels = Level::available();
    for case in cases() {
        let reference = case.build(levels[0]);
        let native = levels.iter().filter(|level| level.native);
        let programs: Vec<_> = native
            .map(|&level| (level.name, case.build(level)))
            .collect();
        for (length, at_end) in [(0, true), (3, true), (70, true), (70, false)] {
            let words = guarded.words(length, at_end);
            for (stride, addresses) in addresses(length as u32, case.pattern) {
                let expected = run(&reference, &addresses, words);
                for (name, program) in &programs {
                    let result = run(program, &addresses, words);
                    // After a broken promise, lanes may reach other words of the same memory.
                    if case.is_kept_by(stride) {
                        assert_eq!(result, expected, "{case:?} at {name}, of {addresses:?}");
                    }
                }
            }
        }
    }
}

#[test]
fn lanes_that_walk_read_their_own_words_up_to_each_end() {
    const TURNS: u32 = 21;
    let (mut guarded, mut machine) = (Guarded::new(), Machine::default());
    for level in Level::available() {
        let mut b = Builder::new();
        let [starts, source, loaded] =
            [Sharing::Constant, Sharing::Constant, Sharing::PerLane].map(|it| b.memory(it));
        let start = b.load(starts, Value::LANE);
        b.repeat(&[Value::ZERO], |b, turn| {
            let (address, row) = (
                b.iadd(start, turn[0]),
                b.with(Op::IMul, turn[0], LANES as u32),
            );
            let (word, own) = (b.load(source, address), b.iadd(row, Value::LANE));
            b.store(loaded, own, &[word]);
            let next = b.with(Op::IAdd, turn[0], 1);
            (vec![next], b.with(Op::ILt, next, TURNS))
        });
        let program = b.finish(level);
        assert_eq!(program.code.read_aheads, level.native.into());
        // Each session starts where the last one ended, but has other words.
        for (session, length) in (0..).zip([300, 300, 300, 70, 3, 0]) {
            let words = guarded.words(length, session != 1);
            words.copy_from_slice(&seeded_words(session.into(), length));
            let start_of = |lane: u32| (lane * 7 + session % 2 * TURNS).wrapping_sub(30);
            let addresses: Vec<_> = (0..LANES as u32).map(start_of).collect();
            let mut results = vec![0; TURNS as usize * LANES];
            let mut memories = Memories::default();
            memories.bind(starts, &addresses[..]);
            memories.bind(source, &words[..]);
            memories.bind(loaded, &mut results[..]);
            let (chunks, mut host) = (LANES / CHUNK_LANES, Host::new(Duration::MAX));
            let ran = (machine.start(&program, &memories, chunks)).run(chunks, &[], &mut host);
            assert_eq!(ran, Ok(()));
            drop(memories);
            let word = |address: u32| words.get(address as usize).copied().unwrap_or(0);
            let row = |turn| addresses.iter().map(move |it| word(it.wrapping_add(turn)));
            let expected: Vec<_> = (0..TURNS).flat_map(row).collect();
            assert_eq!(results, expected, "session {session} at {}", level.name);
        }
    }
}
