//! What the driver tells the user: what shaders print, and the checker's findings.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::Path;

use isogfx_api::backend::Checker;

use crate::error::tell;

/// Where the findings of a device go: to the standard error, unless `ISOGFX_REPORT_DIR` names a folder.
///
/// That is how `isogfx exec` hears from the processes that it runs. Each one that opens a device has a
/// file there, with a line for each finding.
pub struct Report(Option<File>);

impl Report {
    pub fn open() -> Self {
        let open = |folder| {
            let path = Path::new(&folder).join(format!("{}.txt", std::process::id()));
            let file = OpenOptions::new().create(true).append(true).open(&path);
            file.inspect_err(|error| tell(format_args!("cannot write {}: {error}", path.display())))
                .ok()
        };
        Self(std::env::var_os("ISOGFX_REPORT_DIR").and_then(open))
    }

    /// Passes on all that a checker has gathered since the last call.
    pub fn add(&self, checker: &dyn Checker) {
        checker.take_printed().iter().for_each(tell);
        for finding in checker.take_findings() {
            let line = format!("{finding}\n");
            let save = |mut file: &File| file.write_all(line.as_bytes()).is_ok();
            if !self.0.as_ref().is_some_and(save) {
                tell(finding);
            }
        }
    }
}
