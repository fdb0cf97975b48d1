//! Shows the library's log, such as which back end `auto` chose and why.

use log::{LevelFilter, Log, Metadata, Record};

struct Stderr;

impl Log for Stderr {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        eprintln!("{} {}: {}", record.level(), record.target(), record.args());
    }

    fn flush(&self) {}
}

/// Logs at the level that `ISOGFX_LOG` names, if it is set.
pub fn install() {
    if let Ok(level) = std::env::var("ISOGFX_LOG")
        && log::set_logger(&Stderr).is_ok()
    {
        log::set_max_level(level.parse().unwrap_or(LevelFilter::Info));
    }
}
