//! Each rule, on the smallest bytecode that breaks it.

use std::sync::Arc;

use super::*;
use crate::bytecode::{LoopInfo, Output};
use crate::memory::{MemoryInfo, Sharing};
use crate::routine::{Call, Pause};
use crate::{Batch, Grouping, Level, Memory, Position};

const CONSTANT: Register = Register::Uniform(0);
const UNIFORM: Register = Register::Uniform(1);
const VARYING: Register = Register::Varying(1);
const LANE: Register = Register::LANE;

/// One word of the memory that the host binds.
const WORD: Access = Access {
    is_private: false,
    memory: Memory(0),
    offset: 0,
    words: 1,
    per_quad: false,
    streams: false,
    walks: false,
    pattern: Pattern::Any,
};

/// Bytecode with two registers of each kind, a bound memory, a table and one loop.
fn bytecode(body: impl Into<Vec<Step>>) -> Bytecode {
    let memory = |backing| MemoryInfo {
        is_private: false,
        sharing: Sharing::Device,
        backing,
        pattern: Pattern::Any,
    };
    Bytecode {
        level: Level::best(),
        prologue: Vec::new(),
        body: body.into(),
        constants: vec![7],
        uniform_registers: 2,
        varying_registers: 2,
        memories: vec![memory(Backing::Bound), memory(Backing::Table(vec![1]))],
        calls: Vec::new(),
        loops: vec![LoopInfo {
            shows_dead_lanes: false,
            position: Position::default(),
            parent: None,
        }],
        order_dependent: false,
        ordered_atomics: false,
        read_aheads: 0,
        has_waits: false,
        grouping: Grouping::LOCK_STEP,
    }
}

#[track_caller]
fn breaks(rule: Rule, body: impl Into<Vec<Step>>) {
    assert_eq!(bytecode(body).verify(), Err(rule));
}

fn once(instruction: Instruction) -> Step {
    Step::Run(Rate::Uniform, vec![instruction])
}

fn each<const N: usize>(instructions: [Instruction; N]) -> Step {
    Step::Run(Rate::Varying { in_order_from: N }, instructions.into())
}

fn copy_as(register: Register, source: Register, escapes: bool) -> Instruction {
    Instruction::Compute {
        op: Op::Copy,
        output: Output { register, escapes },
        args: [source; 3],
    }
}

fn copy(register: Register, source: Register) -> Instruction {
    copy_as(register, source, true)
}

/// Loads one word of an access.
fn load(access: Access, word: usize) -> Instruction {
    let output = Output {
        register: VARYING,
        escapes: true,
    };
    Instruction::Load {
        access,
        address: LANE,
        outputs: std::array::from_fn(|position| (position == word).then_some(output)),
    }
}

fn store(access: Access) -> Instruction {
    Instruction::Store {
        access,
        address: LANE,
        mask: CONSTANT,
        words: [LANE][..].into(),
    }
}

fn vote() -> Instruction {
    Instruction::Vote(LANE)
}

fn voted(body: impl Into<Vec<Step>>) -> Step {
    Step::If(Test::Votes, body.into())
}

/// Calls a routine of one argument and one result, once both kinds of register are written.
fn call(uniform: bool, arg: Register, result: Register) -> Verdict {
    let mut code = bytecode([
        once(copy(UNIFORM, CONSTANT)),
        each([copy(VARYING, LANE)]),
        Step::Call(0),
    ]);
    code.calls.push(Call {
        callee: Callee::Routine(Arc::new(|_: &mut Batch<'_, '_>| {})),
        uniform,
        mask: CONSTANT,
        args: vec![arg],
        results: vec![result],
    });
    code.verify()
}

#[test]
fn sound_bytecode_passes() {
    let turn = vec![each([store(WORD), vote()]), once(copy(UNIFORM, UNIFORM))];
    let body = [
        once(copy(UNIFORM, CONSTANT)),
        each([copy_as(VARYING, UNIFORM, false), Instruction::Vote(VARYING)]),
        voted([Step::Loop(0, turn, Test::Votes)]),
        Step::If(Test::Uniform(UNIFORM), vec![each([load(WORD, 0)])]),
    ];
    assert_eq!(bytecode(body).verify(), Ok(()));
    assert_eq!(call(true, CONSTANT, UNIFORM), Ok(()));
    assert_eq!(call(false, UNIFORM, VARYING), Ok(()));
}

#[test]
fn what_is_named_exists() {
    let memory = Memory(2);
    breaks(Rule::Exists, [each([copy(Register::Varying(2), LANE)])]);
    breaks(Rule::Exists, [each([copy(VARYING, Register::Uniform(2))])]);
    breaks(Rule::Exists, [each([store(Access { memory, ..WORD })])]);
    breaks(Rule::Exists, [Step::Call(0)]);
    breaks(
        Rule::Exists,
        [Step::Loop(1, vec![], Test::Uniform(CONSTANT))],
    );
    breaks(
        Rule::Exists,
        [Step::Run(Rate::Varying { in_order_from: 1 }, vec![])],
    );
}

#[test]
fn fixed_registers_stay() {
    breaks(Rule::FixedRegistersStay, [once(copy(CONSTANT, CONSTANT))]);
    breaks(Rule::FixedRegistersStay, [each([copy(LANE, CONSTANT)])]);
}

#[test]
fn a_register_is_written_before_it_is_read() {
    breaks(Rule::WrittenBeforeRead, [each([copy(VARYING, UNIFORM)])]);
    breaks(Rule::WrittenBeforeRead, [each([copy(VARYING, VARYING)])]);
}

#[test]
fn a_value_that_a_later_step_reads_escapes() {
    let rule = Rule::EscapesToLaterSteps;
    breaks(
        rule,
        [
            each([copy_as(VARYING, LANE, false)]),
            each([Instruction::Vote(VARYING)]),
        ],
    );
    let turn = vec![once(copy_as(UNIFORM, CONSTANT, false))];
    breaks(rule, [Step::Loop(0, turn, Test::Uniform(UNIFORM))]);
}

#[test]
fn a_varying_register_cannot_pass_for_a_uniform_one() {
    let rule = Rule::UniformStaysUniform;
    breaks(rule, [Step::If(Test::Uniform(LANE), vec![])]);
    breaks(rule, [Step::Loop(0, vec![], Test::Uniform(LANE))]);
    breaks(rule, [once(copy(UNIFORM, LANE))]);
    breaks(rule, [once(copy(VARYING, CONSTANT))]);
    breaks(rule, [once(store(WORD))]);
    assert_eq!(call(true, VARYING, UNIFORM), Err(rule));
}

#[test]
fn a_chunk_cannot_write_a_uniform_register() {
    breaks(Rule::VaryingStaysVarying, [each([copy(UNIFORM, LANE)])]);
    assert_eq!(
        call(false, VARYING, UNIFORM),
        Err(Rule::VaryingStaysVarying)
    );
}

#[test]
fn a_vote_has_its_place() {
    breaks(Rule::VoteIsPlaced, [once(Instruction::Vote(CONSTANT))]);
    breaks(Rule::VoteIsPlaced, [each([vote(), vote()])]);
    breaks(
        Rule::VoteIsPlaced,
        [Step::Run(Rate::Varying { in_order_from: 0 }, vec![vote()])],
    );
}

#[test]
fn a_test_needs_fresh_votes() {
    let rule = Rule::VotesAreFresh;
    breaks(rule, [voted([])]);
    breaks(rule, [each([vote()]), each([store(WORD)]), voted([])]);
    breaks(rule, [each([vote()]), voted([each([vote()])]), voted([])]);
    breaks(rule, [each([vote()]), Step::Loop(0, vec![], Test::Votes)]);
}

#[test]
fn an_access_fits_its_words() {
    let rule = Rule::AccessFitsItsWords;
    breaks(rule, [each([load(WORD, 1)])]);
    breaks(rule, [each([load(Access { words: 5, ..WORD }, 0)])]);
    breaks(rule, [each([store(Access { words: 2, ..WORD })])]);
}

#[test]
fn a_load_that_reads_ahead_has_a_buffer() {
    let pattern = Pattern::Steps(0);
    breaks(Rule::Exists, [each([load(Access { pattern, ..WORD }, 0)])]);
}

#[test]
fn only_a_plain_load_has_one_address_for_a_chunk() {
    let (pattern, per_quad) = (Pattern::Chunks, true);
    breaks(
        Rule::PatternSuitsAccess,
        [each([store(Access { pattern, ..WORD })])],
    );
    breaks(
        Rule::PatternSuitsAccess,
        [each([load(
            Access {
                pattern,
                per_quad,
                ..WORD
            },
            0,
        )])],
    );
}

#[test]
fn a_table_stays() {
    let memory = Memory(1);
    breaks(Rule::TablesStay, [each([store(Access { memory, ..WORD })])]);
}

#[test]
fn results_are_apart_from_arguments() {
    assert_eq!(call(false, VARYING, VARYING), Err(Rule::ResultsAreApart));
}

#[test]
fn a_pause_has_a_condition_for_each_branch_around_it() {
    let broken = Err(Rule::PauseKnowsItsPlace);
    for (conditions, verdict) in [(0, broken), (1, Ok(())), (2, broken)] {
        let mut code = bytecode([Step::If(Test::Uniform(CONSTANT), vec![Step::Call(0)])]);
        code.calls.push(Call {
            callee: Callee::Pause(Pause::Barrier),
            uniform: false,
            mask: CONSTANT,
            args: vec![CONSTANT; conditions],
            results: Vec::new(),
        });
        assert_eq!(code.verify(), verdict);
    }
}

#[test]
fn the_prologue_is_uniform() {
    let mut code = bytecode([]);
    code.prologue.push(each([copy(VARYING, LANE)]));
    assert_eq!(code.verify(), Err(Rule::PrologueIsUniform));
}
