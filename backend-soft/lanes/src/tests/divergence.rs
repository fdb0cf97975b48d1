//! Branches and loops must give each lane what it would get alone, however their values are merged,
//! share registers, or are packed. The scalar interpreter runs the same bytecode, so it is no judge.

use std::time::Duration;

use proptest::prelude::*;

use super::{LANES, SHARED_WORDS, input_row, run, seeded, seeded_words};
use crate::{
    Builder, CHUNK_LANES, Host, Level, MAX_CHUNKS, Machine, Memories, Memory, Op, Position,
    Sharing, Value,
};

const VARIABLES: usize = 5;

type Variables<T> = [T; VARIABLES];

/// A statement on variables, which are named by their positions.
#[derive(Clone, Debug)]
enum Statement {
    /// `target = op(a, b)`.
    Assign(usize, Op, [usize; 2]),
    /// Stirs a variable so many times, which makes the code around it costly.
    Stir(usize, u32),
    /// Branches on the lowest bit of a variable, or of a uniform word.
    If(Option<usize>, [Vec<Statement>; 2]),
    /// Turns once more than the low bits of a variable say, or three times.
    Repeat(Option<usize>, Vec<Statement>),
    /// Turns five times, but leaves between the two parts of its body if the low bits of a variable are clear.
    Search(usize, [Vec<Statement>; 2]),
    /// Puts a variable or a constant into the table, at the low bits of a variable or of a uniform word.
    Put(Option<usize>, Option<usize>),
    /// Takes a variable from such a place in the table.
    Get(usize, Option<usize>),
    /// Has a table of its own, which starts as zeros.
    Scope(Vec<Statement>),
}

fn block() -> impl Strategy<Value = Vec<Statement>> {
    let (variable, list) = (|| 0..VARIABLES, |item| prop::collection::vec(item, 0..5));
    let op = prop::sample::select(vec![Op::Copy, Op::Copy, Op::IAdd, Op::Xor, Op::UMin]);
    let rarely = || prop::option::weighted(0.2, variable());
    let plain = prop_oneof![
        (variable(), op, [variable(), variable()]).prop_map(|(a, b, c)| Statement::Assign(a, b, c)),
        (variable(), prop::sample::select(vec![1, 10, 150]))
            .prop_map(|(a, b)| Statement::Stir(a, b)),
        (rarely(), rarely()).prop_map(|(a, b)| Statement::Put(a, b)),
        (variable(), rarely()).prop_map(|(a, b)| Statement::Get(a, b)),
    ];
    list(
        plain
            .prop_recursive(3, 40, 5, move |inner| {
                let tested = || prop::option::weighted(0.7, variable());
                let sides = [list(inner.clone()), list(inner.clone())];
                prop_oneof![
                    (tested(), sides.clone()).prop_map(|(a, b)| Statement::If(a, b)),
                    (variable(), sides).prop_map(|(a, b)| Statement::Search(a, b)),
                    list(inner.clone()).prop_map(Statement::Scope),
                    (tested(), list(inner)).prop_map(|(a, b)| Statement::Repeat(a, b)),
                ]
            })
            .boxed(),
    )
}

const FACTOR: u32 = 0x9e37_79b1;
const TURN_BITS: u32 = 7;
const SEARCH_TURNS: u32 = 5;
const TABLE_WORDS: u32 = 4;

/// What one lane has beside its variables.
struct Lane {
    uniform: u32,
    table: [u32; TABLE_WORDS as usize],
}

impl Lane {
    fn evaluate(&mut self, block: &[Statement], variables: &mut Variables<u32>) {
        for statement in block {
            let word = |tested: &Option<usize>| tested.map_or(self.uniform, |it| variables[it]);
            match statement {
                Statement::Assign(target, op, [a, b]) => {
                    variables[*target] = op.evaluate([variables[*a], variables[*b], 0])
                }
                Statement::Stir(target, times) => (0..*times).for_each(|_| {
                    let product = variables[*target].wrapping_mul(FACTOR);
                    variables[*target] = product ^ product >> 15;
                }),
                Statement::If(tested, sides) => {
                    self.evaluate(&sides[word(tested) as usize & 1], variables)
                }
                Statement::Repeat(tested, body) => {
                    let last = tested.map_or(2, |it| variables[it] & TURN_BITS);
                    (0..=last).for_each(|_| self.evaluate(body, variables))
                }
                Statement::Search(tested, [first, second]) => {
                    for _ in 0..SEARCH_TURNS {
                        self.evaluate(first, variables);
                        if variables[*tested] & 3 == 0 {
                            break;
                        }
                        self.evaluate(second, variables);
                    }
                }
                Statement::Put(place, source) => {
                    self.table[(word(place) % TABLE_WORDS) as usize] =
                        source.map_or(FACTOR, |it| variables[it])
                }
                Statement::Get(target, place) => {
                    variables[*target] = self.table[(word(place) % TABLE_WORDS) as usize]
                }
                Statement::Scope(body) => {
                    let outer = std::mem::take(&mut self.table);
                    self.evaluate(body, variables);
                    self.table = outer;
                }
            }
        }
    }
}

/// The same for a whole batch.
#[derive(Clone, Copy)]
struct Batch {
    uniform: Value,
    table: Memory,
    start: Value,
}

impl Batch {
    fn with_new_table(b: &mut Builder, uniform: Value) -> Self {
        let table = b.scratch(TABLE_WORDS);
        let start = b.begin_variable(table, TABLE_WORDS);
        for word in 0..TABLE_WORDS {
            let address = b.with(Op::IAdd, start, word * CHUNK_LANES as u32);
            b.store(table, address, &[Value::ZERO]);
        }
        Self {
            uniform,
            table,
            start,
        }
    }

    fn address(self, b: &mut Builder, word: Value) -> Value {
        let index = b.with(Op::And, word, TABLE_WORDS - 1);
        let offset = b.with(Op::IMul, index, CHUNK_LANES as u32);
        b.iadd(self.start, offset)
    }

    fn build(
        self,
        b: &mut Builder,
        block: &[Statement],
        mut variables: Variables<Value>,
    ) -> Variables<Value> {
        for statement in block {
            let word = |tested: &Option<usize>| tested.map_or(self.uniform, |it| variables[it]);
            match statement {
                Statement::Assign(target, Op::Copy, [a, _]) => variables[*target] = variables[*a],
                Statement::Assign(target, op, operands) => {
                    variables[*target] = b.op(*op, &operands.map(|it| variables[it]))
                }
                Statement::Stir(target, times) => {
                    variables[*target] = stir(b, variables[*target], *times)
                }
                Statement::If(tested, [even, odd]) => {
                    let bit = b.with(Op::And, word(tested), 1);
                    let is_even = b.ieq(bit, Value::ZERO);
                    variables = b.branch(
                        is_even,
                        |b| self.build(b, even, variables),
                        |b| self.build(b, odd, variables),
                    );
                }
                Statement::Repeat(tested, body) => {
                    let last = match tested {
                        Some(tested) => b.with(Op::And, variables[*tested], TURN_BITS),
                        None => b.uint(2),
                    };
                    let kept = b.repeat(&[&variables[..], &[Value::ZERO]].concat(), |b, now| {
                        let next = self.build(b, body, std::array::from_fn(|it| now[it]));
                        let turn = b.with(Op::IAdd, now[VARIABLES], 1);
                        ([&next[..], &[turn]].concat(), b.ule(turn, last))
                    });
                    variables.copy_from_slice(&kept[..VARIABLES]);
                }
                Statement::Search(tested, parts) => {
                    variables = self.search(b, *tested, parts, variables)
                }
                Statement::Put(place, source) => {
                    let value = source.map_or_else(|| b.uint(FACTOR), |it| variables[it]);
                    let address = self.address(b, word(place));
                    b.store(self.table, address, &[value]);
                }
                Statement::Get(target, place) => {
                    let address = self.address(b, word(place));
                    variables[*target] = b.load(self.table, address);
                }
                Statement::Scope(body) => {
                    variables = Self::with_new_table(b, self.uniform).build(b, body, variables)
                }
            }
        }
        variables
    }

    fn search(
        self,
        b: &mut Builder,
        tested: usize,
        [first, second]: &[Vec<Statement>; 2],
        variables: Variables<Value>,
    ) -> Variables<Value> {
        let open = b.begin_loop(&[&variables[..], &[Value::ZERO]].concat());
        let midway = self.build(b, first, std::array::from_fn(|it| open.carried[it]));
        let bits = b.with(Op::And, midway[tested], 3);
        let leaves = b.ieq(bits, Value::ZERO);
        let (stays, turn) = (b.not(leaves), b.with(Op::IAdd, open.carried[VARIABLES], 1));
        let next = b.when(stays, |b| self.build(b, second, midway));
        let kept: Variables<_> = std::array::from_fn(|it| b.select(stays, next[it], midway[it]));
        let has_turns = b.with(Op::ILt, turn, SEARCH_TURNS);
        let again = b.and(stays, has_turns);
        let next = [&next[..], &[turn]].concat();
        let kept = b.end_loop(open, &next, again, &kept, Position::default());
        std::array::from_fn(|it| kept[it])
    }
}

fn stir(b: &mut Builder, value: Value, times: u32) -> Value {
    (0..times).fold(value, |value, _| {
        let product = b.with(Op::IMul, value, FACTOR);
        let high = b.with(Op::ShrU, product, 15);
        b.xor(product, high)
    })
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn each_lane_gets_what_it_would_alone(block in block(), seed: u64) {
        let input = seeded_words(seed, VARIABLES * LANES);
        let mut expected = input.clone();
        for lane in 0..LANES {
            let mut variables = std::array::from_fn(|row| input[row * LANES + lane]);
            Lane { uniform: input[0], table: Default::default() }.evaluate(&block, &mut variables);
            for (row, word) in variables.into_iter().enumerate() {
                expected[row * LANES + lane] = word;
            }
        }
        for level in Level::available().into_iter().filter(|it| it.native || it.name == "scalar") {
            let output = run(level, &input, |b, input, _| {
                let variables = std::array::from_fn(|row| input_row(b, input, row));
                let uniform = b.load_at(input, 0);
                Batch::with_new_table(b, uniform).build(b, &block, variables).into()
            });
            prop_assert_eq!(&output[SHARED_WORDS..], &expected[..], "at {}", level.name);
        }
    }
}

/// The halves of more than 32 chunks do not fit the active set, so those need other native code.
#[test]
fn a_loop_with_one_late_lane_in_each_chunk_ends_right_in_batches_of_any_size() {
    let turns = |lane: usize| {
        if lane % 17 == 3 {
            3000 + lane as u32
        } else {
            1
        }
    };
    let input: Vec<_> = (0..MAX_CHUNKS * CHUNK_LANES).map(turns).collect();
    for level in Level::available().into_iter().filter(|it| it.native) {
        let mut b = Builder::new();
        let [source, target] = [Sharing::Constant, Sharing::PerLane].map(|it| b.memory(it));
        let last = b.load(source, Value::LANE);
        let count = b.repeat(&[Value::ZERO], |b, now| {
            let next = b.with(Op::IAdd, now[0], 1);
            (vec![next], b.ult(next, last))
        });
        b.store(target, Value::LANE, &count);
        let program = b.finish(level);
        for chunks in [32, 33, MAX_CHUNKS] {
            let mut output = vec![0; chunks * CHUNK_LANES];
            let memories = [(target, (&mut output[..]).into())];
            let mut constants = Memories::default();
            constants.bind(source, &input[..]);
            let ran = Machine::default().start(&program, &constants, chunks).run(
                chunks,
                &memories,
                &mut Host::new(Duration::MAX),
            );
            assert_eq!(ran, Ok(()));
            assert_eq!(output, input[..output.len()], "at {}", level.name);
        }
    }
}

#[test]
fn packing_leaves_the_numbers_of_the_lanes_as_they_were_for_the_next_batch() {
    const CHUNKS: usize = 8;
    let numbers: Vec<_> = (0..(CHUNKS * CHUNK_LANES) as u32).collect();
    for level in Level::available().into_iter().filter(|it| it.native) {
        let mut b = Builder::new();
        let [source, target] = [Sharing::Constant, Sharing::PerLane].map(|it| b.memory(it));
        let number = b.load(source, Value::LANE);
        let place = b.with(Op::And, number, CHUNK_LANES as u32 - 1);
        // A shuffle sees where the lanes really are.
        let first_number = b.shuffle(number, Value::ZERO);
        let is_first = b.ieq(place, Value::ZERO);
        // The branch is the last to read the lane's number.
        let [result] = b.branch(
            is_first,
            |b| [stir(b, Value::LANE, 150)],
            |_| [first_number],
        );
        b.store(target, number, &[result]);
        let (program, mut machine) = (b.finish(level), Machine::default());
        let mut constants = Memories::default();
        constants.bind(source, &numbers[..]);
        let mut outputs = [(); 2].map(|()| vec![0; numbers.len()]);
        let mut session = machine.start(&program, &constants, CHUNKS);
        for output in &mut outputs {
            let memories = [(target, (&mut output[..]).into())];
            let ran = session.run(CHUNKS, &memories, &mut Host::new(Duration::MAX));
            assert_eq!(ran, Ok(()));
        }
        assert_eq!(outputs[0], outputs[1], "at {}", level.name);
    }
}
