//! The memories of an array, whether lanes agree on one or not.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::*;

const ELEMENTS: usize = 3;
const WORDS: u32 = 6;

/// The element that a lane names on a turn of a loop, for each way that lanes can agree.
fn index(shift: u32, lane: u32, turn: u32) -> u32 {
    (lane.checked_shr(shift).unwrap_or(0) + turn) % 4
}

/// What the lanes gave, and what the array holds after.
type Outcome = (Vec<u32>, Vec<u32>);

/// On each of two turns a lane loads two words, stores them in the other order, and adds to the first word.
fn expected(shift: u32) -> Outcome {
    let mut words = Vec::from_iter(0..WORDS * ELEMENTS as u32);
    let mut sums = vec![0; LANES];
    for turn in 0..2 {
        let at = |lane: usize, address: u32| {
            let element = index(shift, lane as u32, turn);
            (element < ELEMENTS as u32 && address < WORDS)
                .then_some((element * WORDS + address) as usize)
        };
        let pair = |lane: usize| [0, 1].map(|word| at(lane, lane as u32 % 8 + word));
        let loaded = Vec::from_iter(
            (0..LANES).map(|lane| pair(lane).map(|at| at.map_or(0, |at| words[at]))),
        );
        for (lane, [first, second]) in loaded.into_iter().enumerate() {
            if let [Some(low), Some(high)] = pair(lane) {
                (words[low], words[high]) = (second, first);
            }
            sums[lane] += first + second;
        }
        for (lane, sum) in sums.iter_mut().enumerate() {
            if let Some(at) = at(lane, 0) {
                *sum += words[at];
                words[at] += lane as u32;
            }
        }
    }
    (sums, words)
}

fn run(shift: u32, level: Level) -> Outcome {
    let mut b = Builder::new();
    let (array, results) = (b.memory_array(Sharing::Device), b.memory(Sharing::PerLane));
    let last = b.repeat(&[Value::ZERO; 2], |b, carried| {
        let group = if shift < 32 {
            b.with(Op::ShrU, Value::LANE, shift)
        } else {
            Value::ZERO
        };
        let index = b.iadd(group, carried[0]);
        let index = b.with(Op::And, index, 3);
        let (memory, address) = (b.element(array, index), b.with(Op::And, Value::LANE, 7));
        let loaded = b.load_words(memory, address, 2);
        b.store(memory, address, &[loaded[1], loaded[0]]);
        let add = AtomicOp::Apply(Op::IAdd);
        let old = b.atomic(memory, Value::ZERO, add, Value::LANE, Value::ZERO);
        let sum = [loaded[0], loaded[1], old]
            .into_iter()
            .fold(carried[1], |sum, it| b.iadd(sum, it));
        (
            vec![b.with(Op::IAdd, carried[0], 1), sum],
            b.ieq(carried[0], Value::ZERO),
        )
    });
    b.store(results, Value::LANE, &last[1..]);

    let words = Vec::from_iter((0..WORDS * ELEMENTS as u32).map(AtomicU32::new));
    let elements: [Words<'_>; ELEMENTS] =
        std::array::from_fn(|element| words[element * WORDS as usize..][..WORDS as usize].into());
    let (mut memories, mut sums) = (Memories::default(), vec![0; LANES]);
    memories.bind_array(array, &elements);
    let extra = [(results, (&mut sums[..]).into())];
    Machine::default()
        .start(&b.finish(level), &memories, CHUNKS)
        .run(CHUNKS, &extra, &mut Host::new(Duration::MAX))
        .unwrap();
    (sums, words.iter().map(|word| word.load(Relaxed)).collect())
}

#[test]
fn each_lane_reaches_its_own_element_or_none() {
    for shift in [0, 2, 4, 8, 32] {
        for level in Level::available() {
            assert_eq!(
                run(shift, level),
                expected(shift),
                "{shift}, {}",
                level.name
            );
        }
    }
}
