//! The result of a measurement.

use std::time::Duration;

/// One piece of a job's work. Only a client has several.
#[derive(Clone, Debug)]
pub struct Measured {
    pub name: String,
    pub device: String,
    /// Of a client's first turn, which compiles its shaders.
    pub first_time: Option<Duration>,
    pub time: Duration,
    /// The most memory that the process had resident, where the system tells.
    pub peak_bytes: Option<u64>,
}
