//! What every pipeline of a device runs on.

use std::fmt::Display;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use isogfx_api::{Error, Result, SourceLine, Variation};
use isogfx_lanes::{Level, Position, TimedOut};
use isogfx_shader::ir::{Module, Span};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::check::Checker;
use crate::parallel::Pool;

/// A device's threads and settings.
#[derive(Debug)]
pub struct Engine {
    /// Its threads.
    pub pool: Arc<Pool>,
    /// The instructions that it uses.
    pub level: Level,
    /// How long the loops of one batch may run.
    pub time_limit: Duration,
    /// What its shaders report to.
    pub checker: Arc<Checker>,
    /// What it does otherwise, if it measures what is unstable.
    pub variation: Option<Variation>,
}

impl Engine {
    /// The error for a loop of this module that did not end.
    pub fn timeout(&self, module: &Module, timed_out: TimedOut) -> Error {
        let Position { file, offset } = timed_out.position;
        let span = Span {
            source: file,
            start: offset,
            end: offset,
        };
        Error::ShaderTimeout {
            at: SourceLine::of(module, span),
            limit: self.time_limit,
        }
    }
}

/// Refuses a value above one of this back end's own limits.
pub fn check_limit(what: impl Display, limit: &'static str, value: u64, most: u64) -> Result<()> {
    if value <= most {
        return Ok(());
    }
    Err(Error::LimitExceeded {
        what: what.to_string(),
        limit,
        value,
        most,
    })
}

/// The programs that a pipeline has built, by what each is specialized on.
pub struct Variants<K, V>(Mutex<FxHashMap<K, Arc<V>>>);

impl<K, V> Default for Variants<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Variants<K, V> {
    /// The variant for a key, which is built if it is new.
    pub fn get(&self, key: K, build: impl FnOnce(&K) -> Result<V>) -> Result<Arc<V>> {
        let mut variants = self.0.lock();
        if let Some(variant) = variants.get(&key) {
            return Ok(variant.clone());
        }
        let variant = Arc::new(build(&key)?);
        variants.insert(key, variant.clone());
        Ok(variant)
    }
}
