//! Shows the library's log, such as which back end `auto` chose and why.

use std::io::Write;

use log::{LevelFilter, Log, Metadata, Record};

struct Stderr;

impl Log for Stderr {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    /// A line is written in one piece, and a closed stream is no error.
    fn log(&self, record: &Record) {
        let line = format!(
            "{} {}: {}\n",
            record.level(),
            record.target(),
            record.args()
        );
        _ = std::io::stderr().write_all(line.as_bytes());
    }

    fn flush(&self) {}
}

/// Logs to the standard error at the level that `ISOGFX_LOG` names, if it is set and the process has no
/// logger yet.
pub fn start_log() {
    if let Ok(level) = std::env::var("ISOGFX_LOG")
        && log::set_logger(&Stderr).is_ok()
    {
        log::set_max_level(level.parse().unwrap_or(LevelFilter::Info));
    }
}
