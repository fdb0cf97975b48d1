//! The differences that the program has not taken yet.

use isogfx_api::{Difference, Result};
use parking_lot::Mutex;

/// The most wrong results that are kept, and the most unstable ones.
const MAX_KEPT: usize = 4096;

#[derive(Default)]
pub struct Record {
    /// Whether a wrong result is kept. Otherwise it is an error.
    pub collects: bool,
    kept: Mutex<Vec<Difference>>,
}

impl Record {
    /// Keeps the differences of a step. The first wrong result that it cannot keep is an error.
    pub fn add(&self, differences: impl IntoIterator<Item = Difference>) -> Result<()> {
        let (mut kept, mut refused) = (self.kept.lock(), None);
        for difference in differences {
            log::info!("{difference}");
            let alike = kept
                .iter()
                .filter(|it| it.is_unstable == difference.is_unstable);
            if alike.count() < MAX_KEPT && (self.collects || difference.is_unstable) {
                kept.push(difference);
            } else if !difference.is_unstable {
                refused.get_or_insert(difference);
            }
        }
        refused.map_or(Ok(()), |difference| Err(difference.into()))
    }

    pub fn take(&self) -> Vec<Difference> {
        std::mem::take(&mut self.kept.lock())
    }
}

/// A program that never asks must not seem to have passed.
impl Drop for Record {
    fn drop(&mut self) {
        for difference in self.take().iter().filter(|it| !it.is_unstable) {
            eprintln!("{difference}");
        }
    }
}
