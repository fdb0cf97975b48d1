//! Gives loops the test and the step that `for`, `while` and `do` had.
//!
//! SPIR-V has only loops that a branch leaves. The back ends unroll a loop, or prove that it ends,
//! if its test reads a local that its `continuing` block steps.

use crate::ir::edit::{add_value, for_each_block};
use crate::ir::{
    Block, Function, Loop, LoopTest, Op, Place, Statement, StatementKind, Type, Unary, ValueId,
    Variable,
};

/// `soft` builds a test twice, so more statements than these stay in the body.
const MAX_TEST_STATEMENTS: usize = 48;

pub fn shape(function: &mut Function, calls_may_discard: bool) {
    for_each_block(function, &mut |function, block| {
        for position in 0..block.len() {
            let (before, rest) = block.split_at_mut(position);
            if let StatementKind::Loop(repeat) = &mut rest[0].kind
                && repeat.test.is_none()
            {
                shape_loop(function, repeat, calls_may_discard);
                put_start_last(function, repeat, before);
            }
        }
    });
}

fn shape_loop(function: &mut Function, repeat: &mut Loop, calls_may_discard: bool) {
    let runs_straight_on = !continues(&repeat.body) && !ends_in_jump(&repeat.body);
    if runs_straight_on && repeat.continuing.last().is_some_and(is_plain_exit) {
        repeat.body.append(&mut repeat.continuing);
    }
    let end = match repeat.continuing.is_empty() && runs_straight_on {
        true => &mut repeat.body,
        false => &mut repeat.continuing,
    };
    if let Some(exit) = end.pop_if(|last| is_plain_exit(last)) {
        let computes = |it: &&Statement| matches!(it.kind, StatementKind::Let(_));
        let length = end.iter().rev().take_while(computes).count();
        let block = end.split_off(end.len() - length.min(MAX_TEST_STATEMENTS));
        repeat.test = Some(split_exit(function, block, exit, false).0);
        return;
    }
    if let Some(length) = leading_test(&repeat.body, calls_may_discard) {
        let rest = repeat.body.split_off(length + 1);
        let exit = repeat.body.remove(length);
        let (test, stay) = split_exit(function, std::mem::take(&mut repeat.body), exit, true);
        (repeat.test, repeat.body) = (Some(test), stay);
        if !ends_in_jump(&repeat.body) {
            repeat.body.extend(rest);
        }
        repeat
            .body
            .pop_if(|last| last.kind == StatementKind::Continue);
    }
    separate_steps(function, repeat);
}

fn ends_in_jump(block: &Block) -> bool {
    block.last().is_some_and(|last| last.kind.is_jump())
}

/// Whether a loop's body has a `Continue` of that loop.
fn continues(block: &Block) -> bool {
    block.iter().any(|statement| match &statement.kind {
        StatementKind::Continue => true,
        StatementKind::Loop(_) => false,
        other => other.blocks().into_iter().any(continues),
    })
}

fn only_breaks(block: &Block) -> bool {
    matches!(&block[..], [only] if only.kind == StatementKind::Break)
}

/// Whether it is an `If` of which one side only breaks.
fn is_exit(statement: &Statement) -> bool {
    matches!(&statement.kind, StatementKind::If(_, a, b) if only_breaks(a) || only_breaks(b))
}

/// The same, with nothing on the other side.
fn is_plain_exit(statement: &Statement) -> bool {
    is_exit(statement) && statement.kind.blocks().iter().any(|side| side.is_empty())
}

/// The test that a block and the exit after it make, and the side of the exit that stays.
fn split_exit(
    function: &mut Function,
    mut block: Block,
    exit: Statement,
    before_first_turn: bool,
) -> (LoopTest, Block) {
    let StatementKind::If(mut condition, accept, reject) = exit.kind else {
        unreachable!("an exit is an `If`");
    };
    let breaks_if_true = !only_breaks(&reject);
    if breaks_if_true {
        condition = match function.value(condition).op {
            Op::Unary(Unary::Not, inner) => inner,
            _ => {
                let (not, statement) = add_value(
                    function,
                    condition,
                    Op::Unary(Unary::Not, condition),
                    Type::BOOL,
                );
                block.push(statement);
                not
            }
        };
    }
    let test = LoopTest {
        block,
        condition,
        before_first_turn,
    };
    (test, if breaks_if_true { reject } else { accept })
}

/// How many statements come before a body's first exit, if they can be a test.
fn leading_test(body: &Block, calls_may_discard: bool) -> Option<usize> {
    let length = body.iter().take(MAX_TEST_STATEMENTS).position(is_exit)?;
    let (mut pending, mut size): (Vec<_>, _) = (body[..length].iter().collect(), 0);
    while let Some(statement) = pending.pop() {
        let fits = match &statement.kind {
            StatementKind::Let(_) | StatementKind::Store(..) | StatementKind::Check(..) => true,
            StatementKind::Call { .. } => !calls_may_discard,
            StatementKind::If(_, accept, reject) => {
                pending.extend(accept.iter().chain(reject).take(MAX_TEST_STATEMENTS + 1));
                true
            }
            _ => false,
        };
        size += 1;
        if !fits || size > MAX_TEST_STATEMENTS {
            return None;
        }
    }
    Some(length)
}

/// The phi that a statement stores to, and the value. Only the front end's own locals lack a name.
fn phi_store<'s>(function: &Function, statement: &'s Statement) -> Option<(&'s Place, ValueId)> {
    match &statement.kind {
        StatementKind::Store(
            place @ Place {
                root: Variable::Local(local),
                ..
            },
            value,
        ) => function.locals[local.index()]
            .name
            .is_empty()
            .then_some((place, *value)),
        _ => None,
    }
}

/// An optimizer may compute a counter's next value anywhere, and move any work into the continue
/// construct. This leaves in `continuing` only the steps, each of which reads its counter anew.
fn separate_steps(function: &mut Function, repeat: &mut Loop) {
    let Some(first) = first_value(repeat) else {
        return;
    };
    let is_straight = !continues(&repeat.body) && !ends_in_jump(&repeat.body);
    let end = match repeat.continuing.is_empty() && is_straight {
        true => &mut repeat.body,
        false => &mut repeat.continuing,
    };
    let count = end
        .iter()
        .rev()
        .take_while(|it| phi_store(function, it).is_some())
        .count();
    let mut steps = Block::new();
    for store in end.split_off(end.len() - count) {
        if !add_step(function, &store, first, &mut steps) {
            end.push(store);
        }
    }
    if is_straight && !steps.is_empty() {
        repeat.body.append(&mut repeat.continuing);
    }
    repeat.continuing.append(&mut steps);
}

/// The earliest value that a loop's own statements compute. None from before the loop is later.
fn first_value(repeat: &Loop) -> Option<usize> {
    let test = repeat.test.iter().flat_map(|test| &test.block);
    let statements = test.chain(&repeat.body).chain(&repeat.continuing);
    let values = statements.filter_map(|statement| match statement.kind {
        StatementKind::Let(id) => Some(id.index()),
        _ => None,
    });
    values.min()
}

/// Adds the statements of `counter = counter op constant`, if that is what a store does. A read
/// before the value `first` is stale: an earlier inlined call of the function had the same local.
fn add_step(function: &mut Function, store: &Statement, first: usize, steps: &mut Block) -> bool {
    let Some((counter, next)) = phi_store(function, store) else {
        return false;
    };
    let Op::Binary(op, old, amount) = function.value(next).op else {
        return false;
    };
    let read = Op::Load(counter.clone());
    if old.index() < first
        || function.value(old).op != read
        || !matches!(function.value(amount).op, Op::Constant(_))
    {
        return false;
    }
    let ty = function.value(next).ty.clone();
    let (old, load) = add_value(function, old, read, ty.clone());
    let (next, step) = add_value(function, next, Op::Binary(op, old, amount), ty);
    let kind = StatementKind::Store(counter.clone(), next);
    steps.extend([load, step, Statement { kind, ..*store }]);
    true
}

/// Among the stores to phis before a loop, puts last the one that starts the counter of its test.
fn put_start_last(function: &Function, repeat: &Loop, before: &mut [Statement]) {
    let Some(test) = &repeat.test else {
        return;
    };
    let Op::Binary(_, left, right) = function.value(test.condition).op else {
        return;
    };
    let is_tested = |place| {
        [left, right]
            .iter()
            .any(|&it| function.value(it).op.place() == Some(place))
    };
    let mut stores = before.iter().rev().map_while(|it| phi_store(function, it));
    if let Some(distance) = stores.position(|(place, _)| is_tested(place)) {
        let from = before.len() - 1 - distance;
        before[from..].rotate_left(1);
    }
}
