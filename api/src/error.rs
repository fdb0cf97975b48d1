//! Everything that can go wrong.

use std::time::Duration;

use crate::{Features, SourceLine};

/// The result of a call that can be refused or fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused, or failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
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
    /// The back end refused valid work, which is a bug in isogfx or in the driver.
    #[error("internal error in the back end: {message}")]
    Internal { message: String },
}
