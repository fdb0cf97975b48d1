//! No small change to a module makes a front end or a back end panic. `fuzz/` searches further.

use libtest_mimic::Trial;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::{assemble, hexadecimal, producers};
use crate::{scripts, support::Folder};

const MUTANTS_OF_EACH: usize = 40;
const HEADER_WORDS: usize = 5;

pub fn trials() -> Vec<Trial> {
    crate::trials![changed_modules_run_or_get_errors]
}

/// Replaces a word by a near number, or by another word of the module, which is mostly an id.
fn mutate(binary: &[u8], edits: &[(Index, Index, Option<i8>)]) -> Vec<u8> {
    let mut binary = binary.to_vec();
    let words = &mut binary.as_chunks_mut::<4>().0[HEADER_WORDS..];
    for (target, other, change) in edits {
        let (target, other) = (target.index(words.len()), other.index(words.len()));
        let old = u32::from_le_bytes(words[target]);
        words[target] = match change {
            Some(change) => old.wrapping_add_signed((change % 4).into()).to_le_bytes(),
            None => words[other],
        };
    }
    binary
}

fn changed_modules_run_or_get_errors() {
    let (mut runner, mut folder) = (
        TestRunner::deterministic(),
        Folder::scratch("spirv-mutation"),
    );
    let edits = prop::collection::vec(any::<(Index, Index, Option<i8>)>(), 1..3);
    let mut count = 0;
    for path in scripts::under(&["tests/scripts/spirv", "tests/scripts/stages"]) {
        let text = Folder::project().read(&path);
        let shaders = producers::shaders_in(&text);
        let Some(shader) = shaders.last() else {
            continue;
        };
        let binary = match shader.format {
            "SPIRV-ASM" => assemble(shader.text),
            _ => producers::from_glsl(shader, ""),
        };
        for _ in 0..MUTANTS_OF_EACH {
            let mutant = mutate(&binary, &edits.new_tree(&mut runner).unwrap().current());
            folder = folder.with(
                &format!("{count}.amber"),
                shader.replaced(&text, &hexadecimal(&mutant)),
            );
            count += 1;
        }
    }
    let outcomes = folder
        .isogfx("run --json --check --time-limit 0.1 .")
        .objects();
    assert_eq!(outcomes.len(), count);
    for outcome in &outcomes {
        assert!(
            !outcome["message"].to_string().contains("internal error"),
            "{outcome}"
        );
    }
    let ran = outcomes
        .iter()
        .filter(|outcome| outcome["status"] != "error");
    assert!(
        ran.count() > count / 10,
        "too few mutants reach the back end"
    );
}
