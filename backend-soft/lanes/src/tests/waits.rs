//! A batch that splits goes on alike from the interpreter and from native code.

use std::time::Duration;

use crate::*;

const CHUNKS: usize = 2;
const LANES: usize = CHUNKS * CHUNK_LANES;

/// Spins until the word at `address` is not zero, or with `takes` until this lane has made it so.
fn spin(b: &mut Builder, memory: Memory, address: Value, takes: bool) {
    let mut open = b.begin_loop(&[]);
    let operand = b.uint(takes.into());
    let found = b.atomic(
        memory,
        address,
        AtomicOp::Apply(Op::Or),
        operand,
        Value::ZERO,
    );
    let again = b.with(Op::IEq, found, takes.into());
    let mut next = Vec::new();
    b.yield_when_idle(&mut open, &mut next, again, &[], found, Position::default());
    b.end_loop(open, &next, again, &[], Position::default());
}

fn builder() -> (Builder, Memory) {
    let mut b = Builder::new();
    b.allow_waits(Grouping {
        workgroup: 4,
        indivisible: 1,
        released: 4,
    });
    let memory = b.memory(Sharing::Device);
    (b, memory)
}

#[test]
fn lanes_get_a_lock_lowest_first_and_keep_their_values() {
    for level in Level::available() {
        let (mut b, memory) = builder();
        let [lock, count] = [0, 1].map(|address| b.uint(address));
        // A uniform register whose lanes differ, of which native code may write only a half.
        let (even, odd) = (b.uint(100), b.uint(200));
        let alternating = b.pair_even(even, odd);
        let own = b.with(Op::IMul, Value::LANE, 1000);
        spin(&mut b, memory, lock, true);
        let rank = b.load(memory, count);
        let (place, next) = (b.with(Op::IAdd, rank, 2), b.with(Op::IAdd, rank, 1));
        let word = b.iadd(own, alternating);
        b.store(memory, place, &[word]);
        b.store(memory, lock, &[Value::ZERO, next]);
        b.barrier();
        let program = b.finish(level);

        let mut words = [0; 2 + LANES];
        Machine::default()
            .start(&program, &Memories::default(), CHUNKS)
            .run(
                CHUNKS,
                &[(memory, (&mut words[..]).into())],
                &mut Host::new(Duration::MAX),
            )
            .unwrap();
        let expected = (0..LANES as u32).map(|lane| 1000 * lane + 100 * (1 + lane % 2));
        assert!(
            words[2..].iter().copied().eq(expected),
            "{words:?} at {}",
            level.name
        );
    }
}

#[test]
fn a_stuck_batch_goes_on_in_another_session() {
    for level in Level::available() {
        let (mut b, memory) = builder();
        let (scratch, own) = (b.scratch(1), b.scratch_address(1));
        b.store(scratch, own, &[Value::LANE]);
        spin(&mut b, memory, Value::ZERO, false);
        let (kept, place) = (b.load(scratch, own), b.with(Op::IAdd, Value::LANE, 1));
        b.store(memory, place, &[kept]);
        let program = b.finish(level);

        let (mut words, mut host) = ([0; 1 + LANES], Host::new(Duration::MAX));
        let stuck = Machine::default()
            .start(&program, &Memories::default(), CHUNKS)
            .run_until_stuck(CHUNKS, &[(memory, (&mut words[..]).into())], &mut host);
        words[0] = 1;
        let left = Machine::default()
            .start(&program, &Memories::default(), CHUNKS)
            .resume(
                stuck.unwrap().unwrap(),
                &[(memory, (&mut words[..]).into())],
                &mut host,
            );
        assert!(left.unwrap().is_none());
        assert!(
            words[1..].iter().copied().eq(0..LANES as u32),
            "at {}",
            level.name
        );
    }
}

#[test]
fn a_swap_waits_only_if_its_guess_is_not_what_the_word_held() {
    type Guess = fn(&mut Builder, Memory, Value) -> Value;
    let guesses: [(Guess, bool); 5] = [
        (|_, _, last_found| last_found, false),
        (|b, memory, _| b.load_at(memory, 7), false),
        (|b, memory, _| b.load_at(memory, 8), true),
        (|b, _, last_found| b.with(Op::And, last_found, !1), true),
        (|_, _, _| Value::ZERO, true),
    ];
    for (case, (guess, waits)) in guesses.into_iter().enumerate() {
        let (mut b, memory) = builder();
        let mut open = b.begin_loop(&[Value::ZERO]);
        let (address, guess) = (b.uint(7), guess(&mut b, memory, open.carried[0]));
        let found = b.atomic(
            memory,
            address,
            AtomicOp::CompareExchange,
            Value::LANE,
            guess,
        );
        let success = b.ieq(found, guess);
        let (again, mut next) = (b.not(success), vec![found]);
        b.yield_when_idle(&mut open, &mut next, again, &[], found, Position::default());
        b.end_loop(open, &next, again, &[], Position::default());
        assert_eq!(b.finish(Level::best()).has_waits(), waits, "case {case}");
    }
}
