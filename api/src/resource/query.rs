//! Timestamp and occlusion queries.

use std::sync::Arc;

use crate::{
    Device, Features, ObjectName, QueryKind, Result,
    backend::Handle,
    error::ensure,
    object::{Core, object},
};

const MAX_QUERIES: u32 = 4096;

/// Numbered measurements that the device makes as it works.
#[derive(Clone)]
pub struct QuerySet {
    core: Arc<Core>,
    pub(crate) handle: Handle,
    kind: QueryKind,
    count: u32,
}
object!(QuerySet, core);

impl Device {
    /// Makes `count` queries. Each kind needs its feature.
    pub fn create_query_set(&self, label: &str, kind: QueryKind, count: u32) -> Result<QuerySet> {
        let name = ObjectName::new("query set", label);
        let feature = match kind {
            QueryKind::Timestamp => Features::TIMESTAMP_QUERIES,
            QueryKind::Occlusion => Features::OCCLUSION_QUERIES,
        };
        self.require(feature, &name)?;
        ensure!(
            (1..=MAX_QUERIES).contains(&count),
            name,
            QueryCount,
            "{count} queries; use 1 to {MAX_QUERIES}"
        );
        let handle = self.call(|backend| backend.create_query_set(label, kind, count))?;
        Ok(QuerySet {
            core: Arc::new(Core::new(self, name)),
            handle,
            kind,
            count,
        })
    }
}

impl QuerySet {
    /// What it measures.
    pub fn kind(&self) -> QueryKind {
        self.kind
    }

    /// How many queries it has.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// Waits for earlier work, and reads every query: 0 for one that was never made. It is an error
    /// during a frame.
    pub fn read(&self) -> Result<Vec<u64>> {
        self.core.check_alive()?;
        let queue = self.device().lock_queue();
        queue.check_between_frames(format_args!("read {}", self.name()))?;
        let mut values = vec![0; self.count as usize];
        self.device()
            .call(|backend| backend.read_queries(&self.handle, 0, &mut values))?;
        if self.kind == QueryKind::Occlusion {
            // GPUs may stop counting at the first sample.
            values
                .iter_mut()
                .for_each(|value| *value = u64::from(*value != 0));
        }
        Ok(values)
    }

    pub(crate) fn check(&self, device: &Device, kind: QueryKind) -> Result<()> {
        self.core.check(device)?;
        ensure!(
            self.kind == kind,
            self.name(),
            QueryKind,
            "it has {:?} queries; use a {kind:?} set",
            self.kind
        );
        Ok(())
    }

    pub(crate) fn check_index(&self, index: u32) -> Result<()> {
        self.name()
            .check_span("queries", index.into(), 1, self.count.into())
    }
}
