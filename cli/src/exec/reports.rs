//! What the driver tells `exec`. Each process that opens the device makes a file in the folder that
//! `ISOGFX_REPORT_DIR` names, and adds a line to it for each finding.

use std::{
    collections::BTreeSet,
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use crate::Result;

const FOLDER_VARIABLE: &str = "ISOGFX_REPORT_DIR";

/// The folder for the reports of one run.
pub struct Reports(PathBuf);

impl Reports {
    /// Makes the folder under `parent`, and names it to `command`.
    pub fn request(parent: &Path, command: &mut Command) -> Result<Self> {
        let folder = parent.join("reports");
        fs::create_dir(&folder)
            .map_err(|error| format!("cannot create {}: {error}", folder.display()))?;
        command.env(FOLDER_VARIABLE, &folder);
        Ok(Self(folder))
    }

    /// The findings of all processes, each once. `None` if no process opened the device.
    pub fn collect(self) -> Result<Option<BTreeSet<String>>> {
        let reports = self
            .read()
            .map_err(|error| format!("cannot read the reports in {}: {error}", self.0.display()))?;
        if reports.is_empty() {
            return Ok(None);
        }
        let text = reports.join("\n");
        pass_outwards(&text);
        let lines = text.lines().filter(|line| !line.is_empty());
        Ok(Some(lines.map(str::to_owned).collect()))
    }

    fn read(&self) -> io::Result<Vec<String>> {
        let read = |entry: io::Result<fs::DirEntry>| {
            Ok(String::from_utf8_lossy(&fs::read(entry?.path())?).into_owned())
        };
        fs::read_dir(&self.0)?.map(read).collect()
    }
}

/// Reports to the `exec` that this one runs under, if any, as a cargo runner may. That one may have ended.
fn pass_outwards(report: &str) {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty())
        && let Ok(Ok((_, path))) = tempfile::NamedTempFile::new_in(folder).map(|file| file.keep())
    {
        _ = fs::write(path, report);
    }
}
