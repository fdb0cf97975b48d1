//! What came of running a script.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use isogfx_api::{Difference, Finding};
use isogfx_compare::{Comparison, Layout};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use crate::{Picture, ScriptError};

/// How a script ended, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// It ran, and all that it expects holds.
    #[default]
    Pass,
    /// The device lacks something that it needs.
    Skip,
    /// It ran, and an `EXPECT` failed, the checker found a fault or the back ends differ.
    Fail,
    /// It could not be read, compiled or run to its end.
    Error,
}

impl Status {
    /// Every status, from best to worst.
    pub const ALL: [Self; 4] = [Self::Pass, Self::Skip, Self::Fail, Self::Error];

    /// Whether it is `Fail` or `Error`.
    pub fn is_failure(self) -> bool {
        self >= Self::Fail
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["pass", "skip", "fail", "error"][*self as usize])
    }
}

/// What came of running a script.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The script's path.
    pub file: PathBuf,
    /// How it ended.
    pub status: Status,
    /// Why it did not pass, and what is unstable.
    pub message: String,
    /// The time that it took in all.
    pub elapsed: Duration,
    /// The time of the `TIMED_EXECUTION` commands in each turn of its `REPEAT`s.
    pub turns: Vec<Duration>,
    /// The line of each `EXPECT` that did not hold, and the name of its buffer.
    pub unmet: BTreeMap<u32, String>,
    /// What the checker found, if the device has it on.
    pub findings: Vec<Finding>,
    /// What its shaders printed.
    pub printed: Vec<String>,
    /// What the `compare` device went on past.
    pub differences: Vec<Difference>,
    /// Its buffers and images at the end, if they were asked for and it got there.
    pub resources: Option<Vec<Contents>>,
    /// How each of its buffers and images compares, if it ran on two devices.
    pub comparisons: Vec<Compared>,
}

/// A buffer or an image at the end of a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    /// Its name in the script.
    pub name: String,
    /// How its bytes are read.
    pub layout: Layout,
    /// Its contents.
    pub bytes: Vec<u8>,
    /// Whether it is a buffer that a shader may have computed from images.
    pub is_from_images: bool,
}

/// One buffer or image on two devices.
#[derive(Clone, Debug)]
pub struct Compared {
    /// Its name in the script.
    pub name: String,
    /// Where the two differ.
    pub comparison: Comparison,
    /// PNG files of an image on each device and of their difference, if they were asked for.
    pub pictures: Vec<Vec<u8>>,
}

impl Outcome {
    /// An outcome that has only a status and a message.
    pub fn new(file: &Path, status: Status, message: impl Into<String>) -> Self {
        Self {
            file: file.to_owned(),
            status,
            message: message.into(),
            ..Self::default()
        }
    }

    /// Adds a line to the message, and makes the status at least as bad as `status`.
    pub fn add(&mut self, status: Status, line: impl fmt::Display) {
        self.status = self.status.max(status);
        let separator = if self.message.is_empty() { "" } else { "\n" };
        self.message += &format!("{separator}{line}");
    }

    pub(crate) fn add_error(&mut self, error: &ScriptError) {
        self.add(
            if error.is_unsupported {
                Status::Skip
            } else {
                Status::Error
            },
            error,
        );
    }

    /// A hash of all the buffers and images at the end, in 32 hexadecimal digits.
    pub fn digest(&self) -> Option<String> {
        let mut hasher = Xxh3Default::new();
        for resource in self.resources.as_ref()? {
            hasher.update(&xxh3_128(&resource.bytes).to_le_bytes());
        }
        Some(format!("{:032x}", hasher.digest128()))
    }

    /// The median of the turns after the first, which alone includes compilation.
    pub fn median_turn(&self) -> Option<Duration> {
        let mut later = self
            .turns
            .get(1..)
            .filter(|later| !later.is_empty())?
            .to_vec();
        later.sort();
        Some((later[(later.len() - 1) / 2] + later[later.len() / 2]) / 2)
    }
}

impl Contents {
    /// The picture of an image, or `None` for a buffer.
    pub fn picture(&self) -> Option<Picture> {
        Picture::of(&self.layout, &self.bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_leaves_out_the_first_turn() {
        let median = |turns: &[u64]| {
            let turns = turns.iter().copied().map(Duration::from_secs).collect();
            Outcome {
                turns,
                ..Outcome::default()
            }
            .median_turn()
            .map(|median| median.as_secs())
        };
        assert_eq!(median(&[99, 8, 2, 4, 6]), Some(5));
        assert_eq!(median(&[99, 8, 2, 4]), Some(4));
        assert_eq!([median(&[99]), median(&[])], [None, None]);
    }
}
