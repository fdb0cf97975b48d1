//! Every level must give the bits of the scalar interpreter, on any program.

mod divergence;
mod elements;
#[cfg(all(unix, target_pointer_width = "64"))]
mod guard_pages;
mod neighbours;
mod underflow;
mod waits;

use std::hash::BuildHasher;
use std::time::Duration;

use proptest::prelude::*;

use super::*;

/// Settings for a property test that tries the same cases on every run.
fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(cases)
    }
}

const CHUNKS: usize = 5;
pub const LANES: usize = CHUNKS * CHUNK_LANES;
const SHARED_WORDS: usize = 300;

/// Words at which operations tend to go wrong, among others.
fn word() -> impl Strategy<Value = u32> {
    let floats = [
        -0.0,
        0.5,
        -1.5,
        2.5,
        1e-40,
        -1e-40,
        f32::MIN_POSITIVE,
        1.0 - f32::EPSILON / 2.0,
        1.0 + f32::EPSILON,
        1e-20,
        65519.9,
        65520.0,
        3e-8,
        2147483648.0,
        f32::INFINITY,
        f32::NAN,
    ];
    prop_oneof![
        any::<u32>(),
        0..40u32,
        (-300f32..300.0).prop_map(f32::to_bits),
        prop::sample::select(floats.map(f32::to_bits).to_vec()),
        prop::sample::select(vec![u32::MAX, 1 << 31, (1 << 31) - 1, 0x8000_8000]),
    ]
}

fn double() -> impl Strategy<Value = f64> {
    let below_one = 1.0 - f64::EPSILON / 2.0;
    let smallest_float = f64::from(f32::MIN_POSITIVE);
    let edges = [
        -0.0,
        -1e-310,
        f64::MIN_POSITIVE,
        below_one,
        smallest_float * (1.0 - 4e-8),
        f64::MAX,
        f64::NAN,
    ];
    prop_oneof![
        any::<u64>().prop_map(f64::from_bits),
        -9f64..9.0,
        prop::sample::select(edges.to_vec())
    ]
}

/// Runs what `build` makes of an input and a shared memory. Gives the shared words afterward,
/// followed by each value that it returned, lane by lane.
fn run(
    level: Level,
    input: &[u32],
    build: impl Fn(&mut Builder, Memory, Memory) -> Vec<Value>,
) -> Vec<u32> {
    let mut b = Builder::new();
    let [source, shared, results] =
        [Sharing::Constant, Sharing::Workgroup, Sharing::PerLane].map(|it| b.memory(it));
    let values = build(&mut b, source, shared);
    for (index, &value) in values.iter().enumerate() {
        let address = b.with(Op::IAdd, Value::LANE, (index * LANES) as u32);
        b.store(results, address, &[value]);
    }
    let program = b.finish(level);

    let mut output = vec![0; SHARED_WORDS + values.len() * LANES];
    let (shared_words, result_words) = output.split_at_mut(SHARED_WORDS);
    let mut memories = Memories::default();
    memories.bind(source, input);
    memories.bind(shared, shared_words);
    memories.bind(results, result_words);
    let ran = Machine::default().start(&program, &memories, CHUNKS).run(
        CHUNKS,
        &[],
        &mut Host::new(Duration::MAX),
    );
    assert_eq!(ran, Ok(()));
    drop(memories);
    output
}

/// As [`run`], for a program that shares no memory.
pub fn results_of(
    level: Level,
    input: &[u32],
    build: impl Fn(&mut Builder, Memory) -> Vec<Value>,
) -> Vec<u32> {
    run(level, input, |b, input, _| build(b, input)).split_off(SHARED_WORDS)
}

pub fn input_row(b: &mut Builder, input: Memory, row: usize) -> Value {
    let address = b.with(Op::IAdd, Value::LANE, (row * LANES) as u32);
    b.load(input, address)
}

/// Applies an operation so that its result has fixed bits.
fn apply(b: &mut Builder, op: Op, mut args: [Value; 3]) -> Value {
    if op == Op::Select {
        args[0] = b.with(Op::ShrS, args[0], 31);
    }
    let result = b.op(op, &args[..op.arity()]);
    if op.makes_double_nan() {
        b.dcanonical_nan(result)
    } else if op.makes_nan() {
        b.canonical_nan(result)
    } else {
        result
    }
}

/// Makes a program from a list of choices.
struct Generator<'a> {
    choices: std::slice::Iter<'a, u32>,
    values: Vec<Value>,
    input: Memory,
    shared: Memory,
}

impl Generator<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.choices
            .next()
            .map_or(0, |&choice| choice as usize % limit)
    }

    fn value(&mut self) -> Value {
        let index = self.below(self.values.len());
        self.values[index]
    }

    fn condition(&mut self, b: &mut Builder) -> Value {
        let (x, y) = (self.value(), self.value());
        b.ilt(x, y)
    }

    /// Addresses of every shape that has a path of its own, some of them out of range.
    fn address(&mut self, b: &mut Builder) -> Value {
        let base = match self.below(6) {
            0 => Value::LANE,
            1 => b.with(Op::ShrU, Value::LANE, self.below(5) as u32),
            2 => b.with(Op::IMul, Value::LANE, self.below(6) as u32),
            3 => Value::ZERO,
            4 => self.value(),
            _ => b.with(Op::And, self.value(), 255),
        };
        b.with(
            Op::IAdd,
            base,
            (self.below(SHARED_WORDS) as u32).wrapping_sub(4),
        )
    }

    fn block(&mut self, b: &mut Builder, depth: usize) {
        for _ in 0..self.below(40) {
            match self.below(if depth < 2 { 24 } else { 22 }) {
                kind @ 0..3 => {
                    let (address, count) = (self.address(b), 1 + self.below(5));
                    let memory = [self.input, self.shared][self.below(2)];
                    self.values.extend(match kind {
                        0 => b.load_quads(memory, address, count),
                        _ => b.load_words(memory, address, count),
                    });
                }
                3 | 4 => {
                    let address = self.address(b);
                    let words: Vec<_> = (0..=self.below(4)).map(|_| self.value()).collect();
                    b.store(self.shared, address, &words);
                }
                5 => {
                    let (address, operand) = (self.address(b), self.value());
                    self.values.push(b.atomic(
                        self.shared,
                        address,
                        AtomicOp::Apply(Op::IAdd),
                        operand,
                        Value::ZERO,
                    ));
                }
                22 => {
                    let (condition, otherwise) = (self.condition(b), self.value());
                    let [merged] = b.branch(condition, |b| [self.scope(b, depth)], |_| [otherwise]);
                    self.values.push(merged);
                }
                23 => self.repeat(b, depth),
                _ => {
                    let op = Op::ALL[self.below(Op::ALL.len())];
                    let args = std::array::from_fn(|_| self.value());
                    self.values.push(apply(b, op, args));
                }
            }
        }
    }

    fn scope(&mut self, b: &mut Builder, depth: usize) -> Value {
        let visible = self.values.len();
        self.block(b, depth + 1);
        let last = self.values[self.values.len() - 1];
        self.values.truncate(visible);
        last
    }

    fn repeat(&mut self, b: &mut Builder, depth: usize) {
        let turns = b.with(Op::And, self.value(), 3);
        let initial = [Value::ZERO, self.value(), self.value()];
        let last = b.repeat(&initial, |b, now| {
            self.values.extend(now);
            let computed = self.scope(b, depth);
            self.values.truncate(self.values.len() - now.len());
            let count = b.with(Op::IAdd, now[0], 1);
            (vec![count, computed, now[1]], b.ilt(count, turns))
        });
        self.values.extend(last);
    }
}

/// Builds what `choices` say, and gives the values that are left in scope.
fn generate(b: &mut Builder, choices: &[u32], input: Memory, shared: Memory) -> Vec<Value> {
    let values = vec![
        Value::LANE,
        b.load_at(input, 0),
        b.uint(3),
        input_row(b, input, 1),
        input_row(b, input, 2),
    ];
    let mut generator = Generator {
        choices: choices.iter(),
        values,
        input,
        shared,
    };
    (0..4).for_each(|_| generator.block(b, 0));
    generator.values
}

/// A program of all kinds of operations, accesses and control flow.
#[cfg(native)]
pub fn random_program(choices: &[u32]) -> Program {
    let mut b = Builder::new();
    let [input, shared] = [Sharing::Constant, Sharing::Workgroup].map(|it| b.memory(it));
    let values = generate(&mut b, choices, input, shared);
    b.store(shared, Value::LANE, &values);
    b.finish(Level::available()[0])
}

/// Words that look random, and are the same on every run.
pub fn seeded_words(seed: u64, count: usize) -> Vec<u32> {
    let hash = |index| (rustc_hash::FxBuildHasher.hash_one((seed, index)) >> 8) as u32;
    (0..count).map(hash).collect()
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn each_operation_matches_its_definition(input in prop::collection::vec(word(), 3 * LANES)) {
        let ops = || Op::ALL.iter().filter(|op| !op.crosses_lanes() && !op.is_on_pairs() && **op != Op::Select);
        for level in Level::available() {
            let output = run(level, &input, |b, input, _| {
                let args = [0, 1, 2].map(|row| input_row(b, input, row));
                ops().filter(|&&op| op != Op::CanonicalNan).map(|&op| apply(b, op, args)).collect()
            });
            for (op, results) in ops().filter(|&&op| op != Op::CanonicalNan).zip(output[SHARED_WORDS..].chunks(LANES)) {
                for (lane, &result) in results.iter().enumerate() {
                    let args = [0, 1, 2].map(|row| input[row * LANES + lane]);
                    prop_assert_eq!(result, op.evaluate(args), "{:?} of {:x?} at {}", op, args, level.name);
                }
            }
        }
    }

    #[test]
    fn pairs_of_lanes_are_alike_at_every_level(doubles in prop::collection::vec(double(), 3 * LANES / 2)) {
        let results = Level::available().into_iter().map(|level| {
            run(level, bytemuck::cast_slice(&doubles), |b, input, _| {
                let args = [0, 1, 2].map(|row| input_row(b, input, row));
                let ops = Op::ALL.iter().filter(|op| op.is_on_pairs());
                ops.map(|&op| apply(b, op, args)).collect()
            })
        });
        let results: Vec<_> = results.collect();
        prop_assert!(results.iter().all(|output| *output == results[0]));
    }

    #[test]
    fn integer_division_is_exact(input in prop::collection::vec(word(), 2 * LANES)) {
        let output = run(Level::best(), &input, |b, memory, _| {
            let [top, bottom] = [0, 1].map(|row| input_row(b, memory, row));
            let (small, constant) = (b.with(Op::ShrU, top, 1), b.uint(input[LANES]));
            [(top, bottom), (top, constant), (small, constant)].map(|(x, y)| b.divide(x, y)).into()
        });
        for lane in 0..LANES {
            let (top, bottom, constant) = (input[lane], input[LANES + lane].max(1), input[LANES].max(1));
            let results = [0, 1, 2].map(|row| output[SHARED_WORDS + row * LANES + lane]);
            prop_assert_eq!(results, [top / bottom, top / constant, top / 2 / constant]);
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_level_runs_a_program_alike(
        input in prop::collection::vec(word(), 3 * LANES),
        choices in prop::collection::vec(0..1u32 << 16, 0..1500),
    ) {
        let results = Level::available().into_iter().map(|level| {
            let output = run(level, &input, |b, input, shared| generate(b, &choices, input, shared));
            (level.name, output)
        });
        let results: Vec<_> = results.collect();
        for (name, output) in &results {
            let difference = output.iter().zip(&results[0].1).position(|(a, b)| a != b);
            prop_assert_eq!(difference, None, "at {}", name);
        }
    }
}

#[test]
fn an_endless_loop_is_named_rather_than_the_finite_one_inside_it() {
    for level in Level::available() {
        let at = |offset| Position { file: 0, offset };
        let mut b = Builder::new();
        let outer = b.begin_loop(&[]);
        let inner = b.begin_loop(&[Value::ZERO]);
        let count = b.with(Op::IAdd, inner.carried[0], 1);
        let again = b.with(Op::ILt, count, 1500);
        b.end_loop(inner, &[count], again, &[], at(2));
        b.end_loop(outer, &[], Value::ALL, &[], at(1));
        let program = b.finish(level);
        let mut host = Host::new(Duration::from_millis(300));
        let ran = Machine::default()
            .start(&program, &Memories::default(), 1)
            .run(1, &[], &mut host);
        assert_eq!(ran, Err(TimedOut { position: at(1) }), "at {}", level.name);
    }
}

#[test]
fn a_pattern_that_holds_changes_no_result() {
    let input: Vec<u32> = (1..=300).collect();
    for (stride, words) in [(1, 1), (2, 1), (2, 2), (4, 1), (4, 3), (4, 4), (12, 12)] {
        let patterns = [
            (Pattern::Pairs(stride), 2, stride),
            (Pattern::Rows(stride), 8, stride),
            (Pattern::Chunks, 16, 0),
        ];
        for (pattern, neighbours, stride) in patterns {
            // Groups of neighbours go backward, with gaps, and the first ones are out of range.
            let copy = |level: Level, promised: bool| {
                let mut b = Builder::new();
                let (from, to) = (b.memory(Sharing::Batch), b.memory(Sharing::PerLane));
                if promised {
                    b.promise(from, pattern);
                    b.promise(to, if stride == 0 { Pattern::Any } else { pattern });
                }
                let [within, group] = [neighbours - 1, !(neighbours - 1)]
                    .map(|bits| b.with(Op::And, Value::LANE, bits));
                let (last, offset) = (b.uint(64), b.with(Op::IMul, within, stride.into()));
                let backward = b.isub(last, group);
                let start = b.with(Op::IMul, backward, u32::from(stride) + 4);
                let address = b.iadd(start, offset);
                let loaded = b.load_words(from, address, words);
                let live = b.with(Op::ULe, Value::LANE, 58);
                let (target, stored) = if stride == 0 {
                    (Value::LANE, &loaded[words - 1..])
                } else {
                    (address, &loaded[..])
                };
                b.when(live, |b| b.store(to, target, stored));
                let (program, mut output) = (b.finish(level), vec![0; input.len()]);
                let memories = [(from, input[..].into()), (to, (&mut output[..]).into())];
                let mut host = Host::new(Duration::MAX);
                Machine::default()
                    .start(&program, &Memories::default(), 4)
                    .run(4, &memories, &mut host)
                    .unwrap();
                output
            };
            let expected = copy(Level::available()[0], false);
            assert!(expected.iter().any(|&word| word != 0));
            for level in Level::available() {
                assert_eq!(
                    copy(level, true),
                    expected,
                    "{pattern:?}, {words} words, {}",
                    level.name
                );
            }
        }
    }
}
