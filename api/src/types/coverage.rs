//! How often each line of a shader ran, and LCOV, the format in which tools read that.

use std::{
    collections::BTreeMap,
    fmt::Write,
    fs,
    hash::BuildHasher,
    io,
    path::{self, Path, PathBuf},
};

use isogfx_shader::ir::Source;

/// Each line that has code, and the invocations that ran it.
type LineCounts = BTreeMap<u32, u64>;

/// How often each line of shader code ran.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// For each source's name, each line that has code, and the invocations that ran it.
    pub files: BTreeMap<String, LineCounts>,
    /// The same counts, kept apart for sources that share a name.
    sources: BTreeMap<Source, LineCounts>,
}

impl Coverage {
    /// Adds to the counts of a source, given as pairs of a line's number and its count.
    pub fn add(&mut self, source: &Source, counts: impl IntoIterator<Item = (u32, u64)>) {
        let counts = LineCounts::from_iter(counts);
        add_counts(self.files.entry(source.name.clone()).or_default(), &counts);
        add_counts(self.sources.entry(source.clone()).or_default(), &counts);
    }

    /// Adds the counts of another device.
    pub fn merge(&mut self, other: Self) {
        for (source, counts) in other.sources {
            self.add(&source, counts);
        }
    }

    /// The counts as an LCOV tracefile, under the sources' names whether or not those are files.
    pub fn to_lcov(&self) -> String {
        lcov(&self.files)
    }

    /// The counts as the LCOV text for `tracefile`, in which every name is a file that `genhtml`
    /// can open.
    ///
    /// The text of a source whose name is no file is saved in the folder `TRACEFILE.sources`.
    /// Names are absolute, unless `tracefile` is a bare name in the current folder.
    pub fn to_lcov_for(&self, tracefile: impl AsRef<Path>) -> io::Result<String> {
        let tracefile = tracefile.as_ref();
        let mut files = BTreeMap::new();
        for (source, counts) in &self.sources {
            let mut file = PathBuf::from(&source.name);
            if !names_its_file(source, counts) {
                file = save_copy(source, &tracefile.with_added_extension("sources"))?;
            }
            if tracefile.parent() != Some(Path::new("")) {
                file = path::absolute(file)?;
            }
            add_counts(files.entry(file.display().to_string()).or_default(), counts);
        }
        Ok(lcov(&files))
    }
}

fn add_counts(total: &mut LineCounts, counts: &LineCounts) {
    for (&line, count) in counts {
        *total.entry(line).or_default() += count;
    }
}

/// Whether a source's name fits in a record, and is that of a file which has every counted line.
fn names_its_file(source: &Source, counts: &LineCounts) -> bool {
    let last = counts
        .last_key_value()
        .map_or(0, |(&line, _)| line as usize);
    let is_long_enough =
        |bytes: Vec<u8>| bytes.split_inclusive(|&byte| byte == b'\n').count() >= last;
    !source.name.contains(['\n', '\r'])
        && Path::new(&source.name).is_file()
        && fs::read(&source.name).is_ok_and(is_long_enough)
}

/// Saves a source with each line at its number. The file's name depends on the text, so tests that
/// run side by side only ever write the same bytes to it.
fn save_copy(source: &Source, folder: &Path) -> io::Result<PathBuf> {
    let text = "\n".repeat(source.first_line.saturating_sub(1) as usize) + &source.text;
    let name = source.name.chars().take(128).map(|letter| match letter {
        '.' | '-' => letter,
        _ if letter.is_ascii_alphanumeric() => letter,
        _ => '_',
    });
    let hash = rustc_hash::FxBuildHasher.hash_one((&source.name, &text));
    let path = folder.join(format!("{hash:016x}-{}", String::from_iter(name)));
    fs::create_dir_all(folder)?;
    fs::write(&path, text)?;
    Ok(path)
}

fn lcov(files: &BTreeMap<String, LineCounts>) -> String {
    let mut text = String::new();
    for (file, lines) in files {
        let hit = lines.values().filter(|&&count| count > 0).count();
        // Writing to a string cannot fail.
        let _ = writeln!(text, "SF:{file}");
        for (line, count) in lines {
            let _ = writeln!(text, "DA:{line},{count}");
        }
        let _ = writeln!(text, "LF:{}\nLH:{hit}\nend_of_record", lines.len());
    }
    text
}
