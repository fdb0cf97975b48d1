//! The shaders in `valid/` compile. In those of `invalid/`, each line that ends in `// error: TEXT`
//! has an error that says TEXT, and no other line has one.

use std::collections::BTreeMap;
use std::path::Path;

use isogfx_shader::{Dialect, ShaderSource};

use crate::compile;

/// The shaders in one of the language's folders, by name.
pub fn shaders_in(folder: &str) -> Vec<ShaderSource> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests")
        .join(env!("CARGO_CRATE_NAME"))
        .join(folder);
    let mut paths: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    assert!(!paths.is_empty());
    let read = |path: &Path| {
        let text = std::fs::read_to_string(path).unwrap();
        ShaderSource::new(Dialect::from_path(path).unwrap(), text).name(path.display().to_string())
    };
    paths.iter().map(|path| read(path)).collect()
}

/// What is said about each line.
fn errors_by_line(source: &ShaderSource) -> BTreeMap<u32, String> {
    let mut lines = BTreeMap::<_, String>::new();
    if let Err(errors) = compile(source) {
        for error in errors.errors() {
            let line = lines
                .entry(errors.location(error).map_or(0, |(_, line)| line))
                .or_default();
            line.extend(
                [&error.message]
                    .into_iter()
                    .chain(&error.notes)
                    .map(|text| format!("{text}. ")),
            );
        }
    }
    lines
}

#[test]
fn valid_shaders_compile() {
    for source in shaders_in("valid") {
        compile(&source).unwrap();
    }
}

#[test]
fn invalid_shaders_get_all_their_errors_at_once_and_no_others() {
    let mut mismatches = Vec::new();
    for source in shaders_in("invalid") {
        let mut found = errors_by_line(&source);
        for (text, line) in source.text.lines().zip(1..) {
            if let Some((_, wanted)) = text.split_once("// error: ") {
                let said = found.remove(&line).unwrap_or_default();
                if !said.contains(wanted) {
                    mismatches.push(format!(
                        "{}:{line}: wanted `{wanted}`, got: {said}",
                        source.name
                    ));
                }
            }
        }
        mismatches.extend(
            found
                .iter()
                .map(|(line, said)| format!("{}:{line}: {said}", source.name)),
        );
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn line_endings_a_bom_tabs_and_accents_change_nothing() {
    for clean in shaders_in("valid").into_iter().chain(shaders_in("invalid")) {
        let text = clean
            .text
            .trim_end()
            .replace("    ", "\t")
            .replace(";\n", "; /* é */ // ü\n");
        let saved = ShaderSource::new(
            clean.dialect,
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
        );
        assert_eq!(
            errors_by_line(&saved),
            errors_by_line(&clean),
            "{}",
            clean.name
        );
    }
}
