//! No small change to a shader makes the front end panic. `fuzz/` searches further.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};

use super::files::shaders_in;
use crate::compile;

/// Words and single other characters.
fn pieces(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let runs = text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b));
    runs.map(|run| str::from_utf8(run).unwrap()).collect()
}

#[test]
fn changed_shaders_compile_or_get_errors_that_print() {
    let sources = [shaders_in("valid"), shaders_in("invalid")].concat();
    let edits = prop::collection::vec(any::<(Index, Index, bool)>(), 1..4);
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&(any::<Index>(), edits), |(choice, edits)| {
        let mut source = choice.get(&sources).clone();
        let mut pieces = pieces(&source.text);
        let is_word = |piece: &str| piece.starts_with(char::is_alphanumeric);
        for (target, replacement, same_kind) in edits {
            // One word for another mostly still parses, and so reaches the checker.
            let places: Vec<_> = (0..pieces.len())
                .filter(|&index| !same_kind || is_word(pieces[index]))
                .collect();
            pieces[*target.get(&places)] = pieces[*replacement.get(&places)];
        }
        source.text = pieces.concat().into();
        if let Err(errors) = compile(&source) {
            prop_assert!(errors.to_string().starts_with("error"));
        }
        Ok(())
    });
    outcome.unwrap();
}
