//! What the driver tells `exec`. Each process that opens the device makes a file in the folder that
//! `ISOGFX_REPORT_DIR` names, and adds a line to it for each finding: its text, a tab, and the hash of
//! its source. Where lines are counted, each device also keeps an LCOV file there up to date.

use std::{
    collections::HashSet,
    env, fs,
    io::{self, Write},
    path::{self, Path, PathBuf},
    process::Command,
};

use isogfx::{Coverage, FindingKind};

use crate::{Result, console::write_file};

const FOLDER_VARIABLE: &str = "ISOGFX_REPORT_DIR";
const COVERAGE_VARIABLE: &str = "ISOGFX_COVERAGE";

/// The reports of one run.
pub struct Reports {
    folder: PathBuf,
    /// The file for the coverage of all its processes.
    tracefile: Option<PathBuf>,
}

impl Reports {
    /// Makes their folder under `parent`, and names it to `command`. Lines are counted if there is a
    /// `tracefile`, which starts empty, or if the environment names one to add to.
    pub fn request(parent: &Path, tracefile: Option<&Path>, command: &mut Command) -> Result<Self> {
        let folder = parent.join("reports");
        fs::create_dir(&folder)
            .map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
        command.env(FOLDER_VARIABLE, &folder);

        tracefile.map(|path| write_file(path, "")).transpose()?;
        let inherited =
            env::var_os(COVERAGE_VARIABLE).filter(|path| !path.is_empty() && path != "0");
        let tracefile = tracefile.or(inherited.as_deref().map(Path::new));
        // The program may change its folder.
        let tracefile = tracefile.map(|path| path::absolute(path).unwrap_or_else(|_| path.into()));
        command.envs(tracefile.iter().map(|path| (COVERAGE_VARIABLE, path)));
        Ok(Self { folder, tracefile })
    }

    /// Writes the coverage, and gives the findings of all processes, each once. `None` if no process
    /// opened the device.
    pub fn collect(self) -> Result<Option<Vec<String>>> {
        let read = |is_coverage| {
            let texts = self.read(is_coverage);
            texts.map_err(|error| {
                format!(
                    "cannot read the reports in {}: {error}",
                    self.folder.display()
                )
            })
        };
        if let Some(path) = &self.tracefile {
            let lcov = add_up(&read(true)?.concat()).to_lcov();
            let file = fs::OpenOptions::new().create(true).append(true).open(path);
            file.and_then(|mut file| file.write_all(lcov.as_bytes()))
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        let reports = read(false)?;
        if reports.is_empty() {
            return Ok(None);
        }
        let text = reports.join("\n");
        pass_outwards(&text);
        Ok(Some(distinct_findings(&text)))
    }

    /// The texts of the LCOV files, or of the others.
    fn read(&self, is_coverage: bool) -> io::Result<Vec<String>> {
        let mut texts = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|it| it == "lcov") == is_coverage {
                texts.push(String::from_utf8_lossy(&fs::read(path)?).into_owned());
            }
        }
        Ok(texts)
    }
}

/// The text of one finding for each fault in some reports.
fn distinct_findings(reports: &str) -> Vec<String> {
    let lines = reports.lines().filter(|line| !line.is_empty());
    let mut findings: Vec<_> = lines
        .map(|line| line.rsplit_once('\t').unwrap_or((line, "")))
        .collect();
    findings.sort_unstable();
    let mut known = HashSet::new();
    findings.retain(|&(text, source_hash)| known.insert((fault(text), source_hash)));
    findings.into_iter().map(|(text, _)| text.into()).collect()
}

/// The start of a finding, up to its kind. The rest tells the numbers and the invocation, which differ
/// between the devices that met the same fault.
fn fault(finding: &str) -> &str {
    let mut starts = finding.match_indices(": ").map(|(end, _)| &finding[..end]);
    let ends_with_kind = |start: &&str| {
        let last = start.rsplit_once(": ");
        last.is_some_and(|(_, word)| word.parse::<FindingKind>().is_ok())
    };
    starts.find(ends_with_kind).unwrap_or(finding)
}

/// The sum of some LCOV records.
fn add_up(lcov: &str) -> Coverage {
    let (mut total, mut file) = (Coverage::default(), "");
    for line in lcov.lines() {
        file = line.strip_prefix("SF:").unwrap_or(file);
        if let Some((line, count)) = line.strip_prefix("DA:").and_then(|it| it.split_once(','))
            && let (Ok(line), Ok(count)) = (line.parse(), count.parse::<u64>())
        {
            *total
                .files
                .entry(file.into())
                .or_default()
                .entry(line)
                .or_default() += count;
        }
    }
    total
}

/// Reports to the `exec` that this one runs under, if any, as a cargo runner may. That one may have ended.
fn pass_outwards(report: &str) {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty())
        && let Ok(Ok((_, path))) = tempfile::NamedTempFile::new_in(folder).map(|file| file.keep())
    {
        _ = fs::write(path, report);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shaders_of_one_name_keep_their_own_findings() {
        let finding =
            |pixel| format!("blur:3: out-of-bounds: `taps`: index 9, in pixel ({pixel}, 0)");
        let [first, second, third] = [1, 2, 3].map(finding);
        let reports = format!("{third}\ta1\n\n{second}\tb2\n{first}\ta1\n");
        assert_eq!(distinct_findings(&reports), [first, second]);
    }
}
