//! Occlusion queries, timestamps and statistics.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use isogfx_api::QueryKind;
use isogfx_api::backend::Statistic;

/// Where a draw counts its work, if it does.
#[derive(Clone, Copy, Default)]
pub struct Statistics<'a>(Option<&'a [AtomicU64; Statistic::COUNT]>);

impl Statistics<'_> {
    pub fn are_counted(self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub fn add(self, statistic: Statistic, count: usize) {
        if let Some(counts) = self.0 {
            counts[statistic as usize].fetch_add(count as u64, Relaxed);
        }
    }
}

/// The results of some queries: nanoseconds, or numbers of samples.
pub struct QuerySet {
    kind: QueryKind,
    results: Vec<AtomicU64>,
}

impl QuerySet {
    /// `count` queries that read as zero.
    pub fn new(kind: QueryKind, count: u32) -> Self {
        Self {
            kind,
            results: (0..count).map(|_| AtomicU64::new(0)).collect(),
        }
    }

    /// Sets a result, and gives it to be changed further.
    pub fn set(&self, index: u32, value: u64) -> &AtomicU64 {
        let result = &self.results[index as usize];
        result.store(value, Relaxed);
        result
    }

    /// The results from `first` on, for draws to count into.
    pub fn statistics(&self, first: u32) -> Statistics<'_> {
        Statistics(self.results[first as usize..].first_chunk())
    }

    /// Some results as a resolve writes them: an occlusion query's is 1 or 0.
    pub fn resolved(&self, queries: Range<u32>) -> Vec<u64> {
        let mut results = vec![0; queries.len()];
        self.read(queries.start, &mut results);
        if self.kind == QueryKind::Occlusion {
            results
                .iter_mut()
                .for_each(|count| *count = (*count).min(1));
        }
        results
    }

    /// Reads the results from `first` on.
    pub fn read(&self, first: u32, into: &mut [u64]) {
        for (value, result) in into.iter_mut().zip(&self.results[first as usize..]) {
            *value = result.load(Relaxed);
        }
    }
}
