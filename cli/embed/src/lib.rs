//! Puts the Vulkan driver into the `isogfx` command, since `cargo install` and maturin install only
//! executables.
//!
//! Cargo builds the shared library of a dependency along with its `rlib`, but stable Cargo has no
//! way to ask for its path, and a build script runs before it exists. A macro runs inside the
//! compiler, whose arguments name the `rlib`. The shared library lies beside that.

#![forbid(unsafe_code)]

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use proc_macro::TokenStream;

/// The shared library of the dependency with this crate name, as an `Option<&'static [u8]>`.
///
/// It is `None` if none was built: under `cargo check`, and for a target that links statically.
#[proc_macro]
pub fn shared_library(name: TokenStream) -> TokenStream {
    let library = rlib(&name.to_string(), compiler_arguments())
        .and_then(|rlib| shared_names(&rlib)?.into_iter().find(|it| it.is_file()));
    let expression = match library {
        Some(path) => format!("Some(include_bytes!({path:?}))"),
        None => "None".to_owned(),
    };
    expression.parse().expect("both are expressions")
}

/// Cargo moves a long command line into a file, which it names after an `@`.
fn compiler_arguments() -> impl Iterator<Item = String> {
    let arguments = env::args_os().filter_map(|argument| argument.into_string().ok());
    arguments.flat_map(
        |argument| match argument.strip_prefix('@').map(fs::read_to_string) {
            Some(Ok(text)) => text.lines().map(str::to_owned).collect(),
            _ => vec![argument],
        },
    )
}

/// The path in `--extern NAME=PATH`.
fn rlib(name: &str, mut arguments: impl Iterator<Item = String>) -> Option<PathBuf> {
    arguments.find_map(|argument| {
        let path = argument.strip_prefix(name)?.strip_prefix('=')?;
        path.ends_with(".rlib").then(|| path.into())
    })
}

/// The paths of an `rlib`'s shared library on each kind of system. A macro is built for the host, and
/// so does not know the target's.
fn shared_names(rlib: &Path) -> Option<[PathBuf; 3]> {
    let stem = rlib.file_stem()?.to_str()?.strip_prefix("lib")?;
    let names = [
        format!("lib{stem}.so"),
        format!("lib{stem}.dylib"),
        format!("{stem}.dll"),
    ];
    Some(names.map(|name| rlib.with_file_name(name)))
}
