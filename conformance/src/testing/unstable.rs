//! Lets the snapshots of a GPU differ in pixels that are unstable.
//!
//! Only the whole test can draw its picture again. So a snapshot that differs is put off until the
//! test has ended, and the test then runs on variations of `soft`, whose snapshots are only collected.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
};

use isogfx_api::{Device, Result};

use super::snapshot::{Keeps, keeping};

/// Runs a test on a GPU. Where [`assert_snapshot`](super::assert_snapshot) finds a difference, the test
/// runs again on variations of the device that `open_soft` gives, and the unstable pixels pass.
///
/// # Panics
///
/// If a snapshot differs in other pixels.
#[track_caller]
pub fn allowing_unstable_pixels(
    gpu: &Device,
    open_soft: impl Fn() -> Result<Device>,
    test: impl Fn(&Device) -> Result<()>,
) -> Result<()> {
    let (result, failed) = keeping(Keeps::Failures, || {
        catch_unwind(AssertUnwindSafe(|| test(gpu)))
    });
    let result = result.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    let mut runs = HashMap::new();
    for taken in failed {
        taken.assert(&mut |variation| {
            let pictures = runs.entry(variation).or_insert_with(|| {
                // The test's other assertions may well fail under a variation.
                let run = || test(&open_soft()?.varied(variation)?);
                keeping(Keeps::All, || catch_unwind(AssertUnwindSafe(run))).1
            });
            let same = pictures.iter().find(|it| it.name == taken.name)?;
            Some(same.rgba().to_vec())
        });
    }
    result
}
