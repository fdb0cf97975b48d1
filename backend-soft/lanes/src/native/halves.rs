//! Finds the steps that are better run by halves of chunks.
//!
//! Where a chunk takes several vectors anyway, a half with no live lane can be skipped by itself.
//! The code for one half is also half as long, and has all the vector registers.

use crate::bytecode::{Bytecode, Rate, Step, Test};

/// Cuts steps into stretches, each with whether it runs by halves. `test` comes after the steps.
pub(super) fn stretches<'a>(
    code: &Bytecode,
    steps: &'a [Step],
    test: Option<Test>,
) -> Vec<(&'a [Step], bool)> {
    let mut may_split: Vec<_> = steps.iter().map(|it| code.keeps_to_lanes(it)).collect();
    // A vote and its test must count the same units.
    let mut vote = 0;
    for (position, step) in steps.iter().enumerate() {
        match step {
            Step::Run(Rate::Varying { .. }, _) => vote = position,
            Step::If(Test::Votes, _) if may_split[vote..=position].contains(&false) => {
                may_split[vote..=position].fill(false)
            }
            _ => {}
        }
    }
    if let Some(Test::Votes) = test {
        may_split[vote..].fill(false);
    }
    let mut rest = steps;
    let stretch = |flags: &[bool]| {
        let stretch = rest.split_off(..flags.len()).unwrap_or_default();
        (stretch, flags[0] && stretch.iter().any(diverges))
    };
    may_split.chunk_by(bool::eq).map(stretch).collect()
}

/// Whether a step has divergent code, in which a half may have no live lane.
fn diverges(step: &Step) -> bool {
    match step {
        Step::If(Test::Votes, _) | Step::Loop(_, _, Test::Votes) => true,
        Step::If(_, body) | Step::Loop(_, body, _) => body.iter().any(diverges),
        _ => false,
    }
}
