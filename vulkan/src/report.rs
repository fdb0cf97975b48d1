//! What the driver tells the user: what shaders print, the checker's findings, and line coverage.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use isogfx_api::backend::Checker;
use isogfx_api::{FindingKind, SourceLine};
use parking_lot::Mutex;

use crate::error::tell;

/// Where the findings of a device go: to the standard error, unless `ISOGFX_REPORT_DIR` names a folder.
///
/// That is how `isogfx exec` hears from the processes that it runs. Each one that opens a device has a
/// file there, with a line for each finding: its text, a tab, and the hash of its source.
pub struct Report {
    findings: Option<File>,
    /// The faults that were passed on. The checker finds each again in every submission that has it.
    known: Mutex<BTreeSet<(Vec<SourceLine>, FindingKind, u64)>>,
    /// The LCOV file that `ISOGFX_COVERAGE` names.
    tracefile: Option<PathBuf>,
    /// The file in that folder from which `exec` adds this device's counts to it.
    own_counts: Option<PathBuf>,
}

impl Report {
    pub fn open() -> Self {
        static DEVICES: AtomicU32 = AtomicU32::new(0);
        let folder = std::env::var_os("ISOGFX_REPORT_DIR").map(PathBuf::from);
        let (process, device) = (std::process::id(), DEVICES.fetch_add(1, Relaxed));
        let open = |folder: &PathBuf| {
            let path = folder.join(format!("{process}.txt"));
            append_to(&path)
                .inspect_err(|error| cannot_write(&path, error))
                .ok()
        };
        let tracefile =
            std::env::var_os("ISOGFX_COVERAGE").filter(|path| !path.is_empty() && path != "0");
        Self {
            findings: folder.as_ref().and_then(open),
            known: Mutex::default(),
            tracefile: tracefile.map(PathBuf::from),
            own_counts: folder.map(|folder| folder.join(format!("{process}-{device}.lcov"))),
        }
    }

    /// Whether the lines that shaders run are to be counted.
    pub fn wants_coverage(&self) -> bool {
        self.tracefile.is_some()
    }

    /// Passes on all that a checker has gathered since the last call.
    pub fn add(&self, checker: &dyn Checker) {
        checker.take_printed().iter().for_each(tell);
        for finding in checker.take_findings() {
            let fault = (finding.lines.clone(), finding.kind, finding.source_hash);
            if !self.known.lock().insert(fault) {
                continue;
            }
            let line = format!("{finding}\t{:x}\n", finding.source_hash);
            let save = |mut file: &File| file.write_all(line.as_bytes()).is_ok();
            if !self.findings.as_ref().is_some_and(save) {
                tell(finding);
            }
        }
        // Many programs end without destroying their device.
        if self.own_counts.is_some() {
            self.save_coverage(checker);
        }
    }

    /// Writes the counts so far. Without `exec` it adds them to the tracefile, and so must come only once.
    pub fn save_coverage(&self, checker: &dyn Checker) {
        let Some(tracefile) = &self.tracefile else {
            return;
        };
        let save = |lcov: String| match &self.own_counts {
            Some(path) => fs::write(path, lcov),
            None => append_to(tracefile)?.write_all(lcov.as_bytes()),
        };
        if let Err(error) = checker.coverage().to_lcov_for(tracefile).and_then(save) {
            cannot_write(tracefile, &error);
        }
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).append(true).open(path)
}

fn cannot_write(path: &Path, error: &io::Error) {
    tell(format_args!("cannot write {}: {error}", path.display()));
}
