//! Occlusion and timestamp queries.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The results of some queries.
pub struct QuerySet(Vec<AtomicU64>);

impl QuerySet {
    /// `count` queries that read as zero.
    pub fn new(count: u32) -> Self {
        Self((0..count).map(|_| AtomicU64::new(0)).collect())
    }

    /// Sets a result, and gives it to be changed further.
    pub fn set(&self, index: u32, value: u64) -> &AtomicU64 {
        let result = &self.0[index as usize];
        result.store(value, Relaxed);
        result
    }

    /// Reads the results from `first` on.
    pub fn read(&self, first: u32, into: &mut [u64]) {
        for (value, result) in into.iter_mut().zip(&self.0[first as usize..]) {
            *value = result.load(Relaxed);
        }
    }
}
