//! Rules about the shape of the workspace, checked against its source.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

fn cargo(arguments: &str) -> String {
    let output = Command::new(env!("CARGO"))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(arguments.split(' '))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_default_build_carries_no_test_machinery() {
    let tree = cargo("tree --offline --package isogfx --edges normal --prefix none");
    let crates: Vec<_> = tree
        .lines()
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert!(crates.contains(&"isogfx-backend-wgpu"), "{tree}");
    for name in [
        "isogfx-conformance",
        "proptest",
        "png",
        "walkdir",
        "base64",
        "libtest-mimic",
    ] {
        assert!(!crates.contains(&name), "the default build has {name}");
    }
}

#[test]
fn no_modules_import_each_other() {
    let metadata = cargo("metadata --offline --no-deps --format-version 1");
    let metadata: serde_json::Value = serde_json::from_str(&metadata).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let targets = packages
        .iter()
        .flat_map(|package| package["targets"].as_array().unwrap());
    let mut report = String::new();
    for root in targets.map(|target| Path::new(target["src_path"].as_str().unwrap())) {
        let modules = Modules::parse(&fs::read_to_string(root).unwrap(), root.parent().unwrap());
        for cycle in modules.cycles() {
            report += &format!("\n{}: {cycle}", root.display());
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn a_cycle_is_found_through_a_parent_and_its_exports() {
    let text = "pub use self::{a::*, b::inner::B as Renamed};
        mod a { pub struct A; fn f() { vec![super::Renamed]; } }
        mod b { pub mod inner { use crate::{A, c}; pub struct B; } }
        mod c { use super::*; #[cfg(test)] mod tests { use crate::b; } }";
    assert_eq!(
        Modules::parse(text, Path::new("")).cycles(),
        ["a uses super::Renamed, and b::inner uses crate::A"]
    );
}

#[test]
fn a_cycle_of_three_is_found() {
    let text = "mod a { use crate::b; } mod b { use crate::c; } mod c { use crate::a; }";
    assert_eq!(
        Modules::parse(text, Path::new("")).cycles(),
        ["a uses crate::b, and b uses crate::c, and c uses crate::a"]
    );
}

/// The segments of a path. Those of a module start below the crate.
type Segments = Vec<String>;

#[derive(Default)]
struct Module {
    /// The names that its items define.
    items: Vec<String>,
    /// What each `use` brings in, and under which name. A glob's name is `*`.
    imports: Vec<(String, Segments)>,
    /// Every other path with several segments.
    paths: Vec<Segments>,
}

/// The modules of one crate, without those that are only for tests.
#[derive(Default)]
struct Modules(BTreeMap<Segments, Module>);

impl Modules {
    fn parse(text: &str, folder: &Path) -> Self {
        let mut modules = Self::default();
        modules.add(&[], text.parse().unwrap(), folder);
        modules
    }

    /// Adds a module whose children's files are in `folder`.
    fn add(&mut self, name: &[String], tokens: TokenStream, folder: &Path) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut module = Module::default();
        let ends_item = |token: &TokenTree| is(token, ";") || block(token).is_some();
        for item in tokens.split_inclusive(ends_item) {
            let text_of =
                |index: usize| item.get(index).map(ToString::to_string).unwrap_or_default();
            let is_attribute = |token: &TokenTree, start: &str| {
                matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket
                    && group.stream().to_string().replace(' ', "").starts_with(start))
            };
            if item
                .iter()
                .any(|token| is_attribute(token, "cfg(test)") || is_attribute(token, "path="))
            {
                continue;
            }
            if let Some(at) = item.iter().position(|token| is(token, "mod")) {
                let (child, folder) = (text_of(at + 1), folder.join(text_of(at + 1)));
                let tokens = block(&item[at + 2]).unwrap_or_else(|| read_module(&folder));
                self.add(&[name, &[child]].concat(), tokens, &folder);
            } else if let Some(at) = item.iter().position(|token| is(token, "use")) {
                module.imports.extend(use_tree(&[], &item[at + 1..]));
            } else {
                module.scan(item, true);
            }
        }
        self.0.insert(name.to_vec(), module);
    }

    /// The module that a path names or that defines its item, and which of the two it is.
    fn resolve(&self, from: &[String], path: &[String], depth: u32) -> Option<(Segments, bool)> {
        let Some((first, rest)) = path.split_first() else {
            return Some((from.to_vec(), true));
        };
        let (module, is_module) = match first.as_str() {
            "crate" => (Vec::new(), true),
            "self" => (from.to_vec(), true),
            "super" => (from.split_last()?.1.to_vec(), true),
            // Globs may lead in a circle.
            _ => self.look_up(from, first, depth.checked_sub(1)?)?,
        };
        match is_module {
            true => self.resolve(&module, rest, depth),
            false => Some((module, false)),
        }
    }

    fn look_up(&self, from: &[String], name: &str, depth: u32) -> Option<(Segments, bool)> {
        let child = [from, &[name.to_owned()]].concat();
        if self.0.contains_key(&child) {
            return Some((child, true));
        }
        let module = &self.0[from];
        if let Some((_, path)) = module.imports.iter().find(|import| import.0 == name) {
            return self.resolve(from, path, depth);
        }
        if module.items.iter().any(|item| item == name) {
            return Some((from.to_vec(), false));
        }
        let mut globs = module.imports.iter().filter(|import| import.0 == "*");
        globs.find_map(|(_, path)| {
            self.resolve(from, &[path, &[name.to_owned()][..]].concat(), depth)
        })
    }

    /// Each cycle of siblings that use each other, themselves or in their descendants.
    fn cycles(&self) -> Vec<String> {
        let mut uses = Uses::new();
        for (name, module) in &self.0 {
            for path in module
                .imports
                .iter()
                .map(|import| &import.1)
                .chain(&module.paths)
            {
                let Some((target, _)) = self.resolve(name, path, 5) else {
                    continue;
                };
                if let Some(fork) = name.iter().zip(&target).position(|(a, b)| a != b) {
                    uses.entry((name[..=fork].to_vec(), target[..=fork].to_vec()))
                        .or_insert_with(|| format!("{} uses {}", name.join("::"), path.join("::")));
                }
            }
        }
        let users = BTreeSet::from_iter(uses.keys().map(|(user, _)| user));
        let cycles = users
            .into_iter()
            .filter_map(|first| shortest_cycle(&uses, first));
        cycles.collect()
    }
}

/// For each module and a sibling that it uses, the words that tell how.
type Uses = BTreeMap<(Segments, Segments), String>;

/// The shortest way from a module back to it through later ones, so that a cycle is found once.
fn shortest_cycle(uses: &Uses, first: &Segments) -> Option<String> {
    let (mut ways, mut seen) = (VecDeque::from([(first, Vec::new())]), BTreeSet::new());
    while let Some((end, way)) = ways.pop_front() {
        for ((_, used), how) in uses.iter().filter(|((user, _), _)| user == end) {
            let way = [&way[..], &[how.as_str()]].concat();
            if used == first {
                return Some(way.join(", and "));
            }
            if used > first && seen.insert(used) {
                ways.push_back((used, way));
            }
        }
    }
    None
}

impl Module {
    /// Notes the paths among the tokens, and the names that they define for the module.
    fn scan(&mut self, tokens: &[TokenTree], defines: bool) {
        const KEYWORDS: [&str; 7] = ["struct", "enum", "trait", "type", "fn", "const", "static"];
        for (index, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..index], &tokens[index + 1..]);
            match token {
                TokenTree::Group(group) => {
                    // A macro such as `bitflags!` defines items too.
                    let is_macro = before.last().is_some_and(|last| is(last, "!"));
                    self.scan(&Vec::from_iter(group.stream()), defines && is_macro);
                }
                _ if defines && KEYWORDS.iter().any(|keyword| is(token, keyword)) => {
                    self.items.extend(after.first().map(ToString::to_string));
                }
                TokenTree::Ident(_)
                    if starts_with_colons(after)
                        && !starts_with_colons(&before[index.saturating_sub(2)..]) =>
                {
                    self.paths.extend(
                        use_tree(&[], &tokens[index..])
                            .into_iter()
                            .map(|leaf| leaf.1),
                    );
                }
                _ => {}
            }
        }
    }
}

/// The name and the path of each leaf of the path, or the tree of paths, that the tokens start with.
fn use_tree(prefix: &[String], tokens: &[TokenTree]) -> Vec<(String, Segments)> {
    let Some((first, rest)) = tokens.split_first() else {
        return Vec::new();
    };
    if let Some(branches) = block(first) {
        let branches = Vec::from_iter(branches);
        let branches = branches.split(|token| is(token, ","));
        return branches
            .flat_map(|branch| use_tree(prefix, branch))
            .collect();
    }
    let mut path = prefix.to_vec();
    if matches!(first, TokenTree::Ident(_)) && (prefix.is_empty() || !is(first, "self")) {
        path.push(first.to_string());
    }
    let name = match rest {
        _ if starts_with_colons(rest) => return use_tree(&path, &rest[2..]),
        [word, name, ..] if is(word, "as") => name.to_string(),
        _ if is(first, "*") => "*".to_owned(),
        _ => path.last().cloned().unwrap_or_default(),
    };
    vec![(name, path)]
}

fn read_module(folder: &Path) -> TokenStream {
    let files: [PathBuf; 2] = [folder.with_extension("rs"), folder.join("mod.rs")];
    let text = files.iter().find_map(|file| fs::read_to_string(file).ok());
    text.unwrap_or_else(|| panic!("there is no {}", files[0].display()))
        .parse()
        .unwrap()
}

fn is(token: &TokenTree, text: &str) -> bool {
    match token {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(sign) => text.chars().eq([sign.as_char()]),
        _ => false,
    }
}

fn starts_with_colons(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [first, second, ..] if is(first, ":") && is(second, ":"))
}

/// The tokens between braces.
fn block(token: &TokenTree) -> Option<TokenStream> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group.stream()),
        _ => None,
    }
}
