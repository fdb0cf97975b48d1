//! Everything that can go wrong.

mod difference;
mod rule;

use std::{fmt, ops::Range, sync::Arc, time::Duration};

pub use difference::Difference;
use isogfx_shader::Diagnostics;
pub use rule::Rule;

use crate::{BindingKind, Features, Format, FormatCapabilities, SourceLine};

/// The result of a call that can be refused or fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused, or failed.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// An object was used after `destroy`, directly or through a bind group or a bundle.
    #[error("{object} was destroyed; make a new one, and anything that held it")]
    Destroyed { object: ObjectName },
    /// An object was used with another device than its own.
    #[error("{object} belongs to another device; make it on this one")]
    WrongDevice { object: ObjectName },
    /// Something needs a feature that the device was not opened with. If its adapter offers the
    /// feature, another device can have it.
    #[error(
        "{what} needs the feature {features}{}",
        if *offered { "; ask for it when the device opens" } else { ", which this adapter does not offer" }
    )]
    MissingFeature {
        what: String,
        features: Features,
        offered: bool,
    },
    /// An object was made without the usage that a call needs.
    #[error("{object} lacks the usage {usage}, which {purpose} needs; add it when making it")]
    MissingUsage {
        object: ObjectName,
        usage: String,
        purpose: String,
    },
    /// A format cannot be used in this way.
    #[error("{what}: the format {format} lacks the capability {capability}; choose another")]
    FormatNotCapable {
        what: String,
        format: Format,
        capability: FormatCapabilities,
    },
    /// A range is not inside its object.
    #[error("{object}: the {unit} {range:?} are not within its {size}")]
    OutOfBounds {
        object: ObjectName,
        unit: &'static str,
        range: Range<u64>,
        size: u64,
    },
    /// A number is not a multiple of what it has to be.
    #[error("{object}: {what} is {value}, and must be a multiple of {alignment}")]
    Misaligned {
        object: ObjectName,
        what: String,
        value: u64,
        alignment: u64,
    },
    /// A description or an argument breaks a rule that no other variant covers.
    #[error("{object}: {problem}")]
    Invalid {
        object: ObjectName,
        rule: Rule,
        problem: String,
    },
    /// An entry of a layout or of a bind group is wrong.
    #[error("{object}: binding {binding} {problem}")]
    Entry {
        object: ObjectName,
        binding: u32,
        problem: EntryProblem,
    },
    /// A shader's resource does not fit the pipeline's layout, or what is bound to it.
    #[error("{pipeline}: `{variable}` (group {group}, binding {binding}) {problem}")]
    ShaderBinding {
        pipeline: ObjectName,
        variable: String,
        group: u32,
        binding: u32,
        rule: Rule,
        problem: String,
    },
    /// A dynamic offset is no multiple of 256, or moves its range past the buffer.
    #[error("{group}: dynamic offset {position} is {value}, {problem}")]
    DynamicOffset {
        group: ObjectName,
        position: usize,
        value: u32,
        rule: Rule,
        problem: String,
    },
    /// A draw or dispatch came before something that it needs was set.
    #[error("{pass}: {what} is not set; set it first")]
    NotSet { pass: ObjectName, what: String },
    /// Two objects do not fit together.
    #[error("{object} does not fit {other}: {problem}")]
    Incompatible {
        object: ObjectName,
        other: ObjectName,
        rule: Rule,
        problem: String,
    },
    /// A render pass would read a texture that it draws into.
    #[error(
        "{pass} draws into {texture}, so it cannot bind it too; bind a copy, or read it in a later pass"
    )]
    TargetIsBound {
        pass: ObjectName,
        texture: ObjectName,
    },
    /// A pass would bind one texture both for sampling and for storage.
    #[error(
        "{pass} binds {texture} both for sampling and for storage; read it as a storage texture, or use two passes"
    )]
    SampledAndStorage {
        pass: ObjectName,
        texture: ObjectName,
    },
    /// Something that waits for the device was called during a frame.
    #[error("cannot {action} during a frame; end the frame first")]
    DuringFrame { action: String },
    /// A shader does not compile, or two stages do not fit together.
    #[error(transparent)]
    Shader(#[from] Diagnostics),
    /// The `compare` device found that the back ends disagree.
    #[error("soft and wgpu differ {place}: {resource}: {difference}")]
    BackendsDiffer {
        place: String,
        resource: ObjectName,
        difference: String,
    },
    /// The back end that was asked for cannot be opened.
    #[error("no device can be opened: {reason}")]
    NoDevice { reason: String },
    /// A device was asked for features that its back end does not offer.
    #[error("{device} lacks the features: {features}")]
    FeatureUnavailable { device: String, features: Features },
    /// A number is above one of the [`Limits`](crate::Limits).
    #[error("{what}: {value} is above the limit `{limit}` of {most}")]
    LimitExceeded {
        what: String,
        limit: &'static str,
        value: u64,
        most: u64,
    },
    /// A name was not understood.
    #[error("unknown {what} `{name}`; the valid ones are: {valid}")]
    UnknownName {
        what: &'static str,
        name: String,
        valid: String,
    },
    /// The device is gone, with all its objects.
    #[error("the device was lost ({reason}); open a new one")]
    DeviceLost { reason: String },
    /// There was not enough memory. The device stays usable.
    #[error("out of memory for {what}")]
    OutOfMemory { what: String },
    /// The work is valid, but this back end or adapter cannot do it.
    #[error("not supported on this device: {what}")]
    Unsupported { what: String },
    /// A shader was stopped, and the rest of its submission dropped. The device stays usable.
    #[error(
        "the loop at {at} was stopped after {limit:?}; if it does end, raise `shader_time_limit`"
    )]
    ShaderTimeout { at: SourceLine, limit: Duration },
    /// A file could not be written.
    #[error("cannot save {}: {reason}", path.display())]
    NotSaved {
        path: std::path::PathBuf,
        reason: String,
    },
    /// The back end refused valid work, which is a bug in isogfx or in the driver.
    #[error("internal error in the back end: {message}")]
    Internal { message: String },
}

impl Error {
    /// The rule that was broken, for the variants that stand for several. Any other variant is the
    /// identity of its own rule.
    pub fn rule(&self) -> Option<Rule> {
        match self {
            Self::Invalid { rule, .. }
            | Self::ShaderBinding { rule, .. }
            | Self::DynamicOffset { rule, .. }
            | Self::Incompatible { rule, .. }
            | Self::Entry {
                problem: EntryProblem::Invalid(rule, _),
                ..
            } => Some(*rule),
            _ => None,
        }
    }
}

/// A rule that is broken, and the words that tell how.
pub(crate) type Violation = (Rule, String);

/// Shows the message, since that is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What is wrong with an entry of a layout or of a bind group.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum EntryProblem {
    #[error("is in the layout but has no entry; add one")]
    Missing,
    #[error("is not in the layout; remove its entry")]
    Extra,
    #[error("appears more than once; keep one entry")]
    Repeated,
    #[error("takes a resource of the kind `{expected}`, but got {found}")]
    WrongKind {
        expected: BindingKind,
        found: &'static str,
    },
    #[error("{1}")]
    Invalid(Rule, String),
}

/// An object, as a message names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ObjectName {
    /// What it is: `buffer`, `render pass`, ...
    pub kind: &'static str,
    /// The label that it was given.
    pub label: Arc<str>,
}

impl ObjectName {
    /// The name of an object of this kind.
    pub fn new(kind: &'static str, label: &str) -> Self {
        Self {
            kind,
            label: label.into(),
        }
    }

    pub(crate) fn invalid(&self, rule: Rule, problem: impl Into<String>) -> Error {
        Error::Invalid {
            object: self.clone(),
            rule,
            problem: problem.into(),
        }
    }

    pub(crate) fn entry_error(&self, binding: u32, problem: EntryProblem) -> Error {
        Error::Entry {
            object: self.clone(),
            binding,
            problem,
        }
    }

    pub(crate) fn incompatible(&self, other: &Self, rule: Rule, problem: String) -> Error {
        Error::Incompatible {
            object: self.clone(),
            other: other.clone(),
            rule,
            problem,
        }
    }

    pub(crate) fn not_set(&self, what: impl Into<String>) -> Error {
        Error::NotSet {
            pass: self.clone(),
            what: what.into(),
        }
    }

    pub(crate) fn missing_usage(
        &self,
        usage: impl fmt::Display,
        purpose: impl fmt::Display,
    ) -> Error {
        let (usage, purpose) = (usage.to_string(), purpose.to_string());
        Error::MissingUsage {
            object: self.clone(),
            usage,
            purpose,
        }
    }

    pub(crate) fn check_aligned(
        &self,
        what: impl fmt::Display,
        value: u64,
        alignment: u64,
    ) -> Result<()> {
        if value.is_multiple_of(alignment) {
            return Ok(());
        }
        Err(Error::Misaligned {
            object: self.clone(),
            what: what.to_string(),
            value,
            alignment,
        })
    }

    /// Checks that `count` units from `start` on are within `size`.
    pub(crate) fn check_span(
        &self,
        unit: &'static str,
        start: u64,
        count: u64,
        size: u64,
    ) -> Result<()> {
        self.check_range(unit, start..start.saturating_add(count), size)
    }

    pub(crate) fn check_range(
        &self,
        unit: &'static str,
        range: Range<u64>,
        size: u64,
    ) -> Result<()> {
        if is_within(&range, size) {
            return Ok(());
        }
        Err(Error::OutOfBounds {
            object: self.clone(),
            unit,
            range,
            size,
        })
    }
}

/// Whether a range is in order, and ends within `size`.
pub(crate) fn is_within(range: &Range<u64>, size: u64) -> bool {
    range.start <= range.end && range.end <= size
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.kind, self.label)
    }
}

impl Format {
    pub(crate) fn require(
        self,
        capability: FormatCapabilities,
        what: impl fmt::Display,
    ) -> Result<()> {
        if self.supports(capability) {
            return Ok(());
        }
        let capability = capability - self.info().capabilities;
        Err(Error::FormatNotCapable {
            what: what.to_string(),
            format: self,
            capability,
        })
    }
}

/// Returns an error if a value is above the device's limit of that name.
macro_rules! check_limit {
    ($device:expr, $limit:ident, $value:expr, $($what:tt)+) => {{
        let (value, most) = (u64::from($value), u64::from($device.limits().$limit));
        if value > most {
            let (what, limit) = (format!($($what)+), stringify!($limit));
            return Err(crate::Error::LimitExceeded { what, limit, value, most });
        }
    }};
}
pub(crate) use check_limit;

/// Returns [`Error::Invalid`] about the named object and a [`Rule`] unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $name:expr, $rule:ident, $($problem:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($name.invalid(crate::Rule::$rule, format!($($problem)+)));
        }
    }};
}
pub(crate) use ensure;
