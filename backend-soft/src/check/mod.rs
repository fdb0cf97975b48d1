//! Finds faults in shaders, counts the lines that they run, and collects what they print.
//!
//! The checker is no second interpreter. When it is on, lowering gives a shader's program calls to
//! the routines of a [`Probe`]; when it is off, the program has none. Most tests are lane
//! operations, which call a routine only in a lane that fails. Races need one at every access to
//! memory that changes.
//!
//! Nothing here depends on the timing of threads. Of all the invocations that show a fault, the
//! lowest is reported, and batches take turns at printing and at memory that they share.

mod coverage;
mod format;
mod lines;
mod origin;
mod print;
mod probe;
mod race;
mod suspect;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use isogfx_api::{DeviceOptions, Finding, FindingKind, SourceLine, Suppression};
use isogfx_shader::ir::{Source, Stage};
use parking_lot::Mutex;

pub use format::Number;
pub use lines::Line;
pub use origin::{Origin, join_taints, merge_taints, taint_nan};
pub use probe::Probe;
pub use race::{Access, AccessKind, Class, Extent, Link};

/// The memory for watching the buffers and images of one draw or dispatch, unless the user sets it.
const DEFAULT_MEMORY_LIMIT: usize = 1 << 30;

/// What a device has learned about its shaders.
#[derive(Default)]
pub struct Checker {
    /// Whether it looks for faults.
    pub finds_faults: bool,
    /// Whether it follows NaNs.
    pub traces_nans: bool,
    /// Whether it counts lines.
    pub counts_lines: bool,
    /// Whether printed text starts with its line.
    prints_lines: bool,
    suppressions: Vec<Suppression>,
    /// The most bytes for watching the buffers and images of one draw or dispatch.
    memory_limit: usize,
    findings: Mutex<BTreeMap<Place, (Rank, Finding)>>,
    counts: Mutex<BTreeMap<Source, BTreeMap<u32, Arc<AtomicU64>>>>,
    printed: Mutex<print::Printed>,
    accesses: Mutex<race::DeviceAccesses>,
    order_mattered: AtomicBool,
}

/// What a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    /// Where it is.
    pub line: Line,
    /// The variable, if there is one.
    pub variable: Option<String>,
    /// That variable's group and binding, if it is a resource.
    pub binding: Option<(u32, u32)>,
}

/// What makes two findings the same one. The last is the hash of their source.
type Place = (Vec<SourceLine>, FindingKind, Stage, u64);

/// The words that name an invocation, most significant first.
type InvocationWords = [u32; 6];

/// Orders the sightings of one fault: by invocation, then by the numbers at fault.
type Rank = (InvocationWords, probe::Numbers);

impl Checker {
    /// The checker of a device with these options. It may use so many bytes to look for races.
    pub fn new(options: &DeviceOptions, memory_limit: Option<usize>) -> Arc<Self> {
        Arc::new(Self {
            prints_lines: options.print_lines,
            suppressions: options.suppress.clone(),
            memory_limit: memory_limit.unwrap_or(DEFAULT_MEMORY_LIMIT),
            finds_faults: options.check,
            traces_nans: options.trace_nans,
            counts_lines: options.coverage,
            ..Self::default()
        })
    }

    /// Whether it adds anything to shaders that do not print.
    pub fn observes(&self) -> bool {
        self.finds_faults || self.traces_nans || self.counts_lines
    }

    /// Marks the end of a dispatch or a draw, whose accesses race with none that come later.
    pub fn end_work(&self) {
        if self.finds_faults {
            self.accesses.lock().clear();
        }
        self.printed.lock().end_work();
    }

    /// Notes whether the work that is about to run has atomics whose order matters.
    pub fn note_order_dependence(&self, is_order_dependent: bool) {
        if is_order_dependent {
            self.order_mattered.store(true, Ordering::Relaxed);
        }
    }

    /// Whether such work ran since the last call.
    pub fn take_order_dependence(&self) -> bool {
        self.order_mattered.swap(false, Ordering::Relaxed)
    }

    /// What was found since the last call, by line.
    pub fn take_findings(&self) -> Vec<Finding> {
        let findings = std::mem::take(&mut *self.findings.lock());
        findings.into_values().map(|(_, finding)| finding).collect()
    }

    /// What was printed since the last call.
    pub fn take_printed(&self) -> Vec<String> {
        self.printed.lock().take()
    }

    /// Keeps a finding, unless it is suppressed or its place has one that ranks before it.
    fn add(&self, stage: Stage, rank: Rank, finding: Finding) {
        if self.suppressions.iter().any(|it| it.covers(&finding)) {
            return;
        }
        let place = (
            finding.lines.clone(),
            finding.kind,
            stage,
            finding.source_hash,
        );
        let (mut findings, ranked) = (self.findings.lock(), (rank, finding));
        if findings.get(&place).is_none_or(|kept| ranked < *kept) {
            findings.insert(place, ranked);
        }
    }
}

impl std::fmt::Debug for Checker {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Checker").finish_non_exhaustive()
    }
}
