//! The queries of a command buffer that is running. One of Vulkan's may span several passes of the back
//! end, so each pass counts into a set of its own, and the counts are added up here.

use std::ops::Range;

use isogfx_api::QueryKind;
use isogfx_api::backend::{Command, ExtraCommand, Handle, Statistic};

use super::list::List;
use crate::command::{Query, QueryCopy};
use crate::engine::{Engine, lost};
use crate::error::Result;
use crate::query::COMPUTE_INVOCATIONS;

/// The queries that are active, or wait for the current pass.
#[derive(Default)]
pub struct Queries {
    occlusion: Option<Query>,
    statistics: Option<Query>,
    /// Whether the current pass is counting for those two.
    is_counting: bool,
    /// The results in the set of the current pass, and the query that they belong to.
    counted: Vec<(Query, Range<u32>)>,
    ended: Vec<Ended>,
}

/// A query that becomes available once the current pass has run.
struct Ended {
    query: Query,
    /// It and those after it: with multiview, the first has the result and the others zero.
    count: u32,
    is_timestamp: bool,
}

impl Queries {
    /// The place of the active query of this one's kind. Counting starts anew at the next draw.
    fn change_active(&mut self, query: Query, list: &mut List<'_>) -> &mut Option<Query> {
        self.stop_counting(list);
        match query.pool.has_statistics {
            true => &mut self.statistics,
            false => &mut self.occlusion,
        }
    }

    pub fn begin(&mut self, query: Query, list: &mut List<'_>) {
        *self.change_active(query, list) = Some(query);
    }

    /// Makes the draw that comes next count, if a query is active.
    #[inline]
    pub fn before_draw(&mut self, list: &mut List<'_>) {
        if std::mem::replace(&mut self.is_counting, true) {
            return;
        }
        if let Some(query) = self.occlusion {
            list.push(Command::BeginOcclusionQuery(self.reserve(query, 1)));
        }
        if let Some(query) = self.statistics {
            let first = self.reserve(query, Statistic::COUNT as u32);
            list.push(Command::Extra(ExtraCommand::CountStatistics(Some(first))));
        }
    }

    /// How many results the set of the current pass needs.
    fn result_count(&self) -> u32 {
        self.counted.last().map_or(0, |(_, results)| results.end)
    }

    /// Sets results aside for a query, and gives the first.
    fn reserve(&mut self, query: Query, count: u32) -> u32 {
        let first = self.result_count();
        self.counted.push((query, first..first + count));
        first
    }

    pub fn counts_statistics(&self) -> bool {
        self.statistics.is_some()
    }

    /// Counts the invocations of a dispatch, if a query of statistics is active.
    pub fn count_dispatch(&self, workgroups: [u32; 3], workgroup_size: [u32; 3]) {
        if let Some(Query { pool, index }) = self.statistics {
            let sides = workgroups.into_iter().chain(workgroup_size).map(u64::from);
            pool.add(index, COMPUTE_INVOCATIONS, sides.fold(1, u64::wrapping_mul));
        }
    }

    pub fn end(&mut self, query: Query, count: u32, list: &mut List<'_>) {
        *self.change_active(query, list) = None;
        self.ended.push(Ended {
            query,
            count,
            is_timestamp: false,
        });
    }

    pub fn write_timestamp(&mut self, query: Query, count: u32) {
        self.ended.push(Ended {
            query,
            count,
            is_timestamp: true,
        });
    }

    fn stop_counting(&mut self, list: &mut List<'_>) {
        if !std::mem::take(&mut self.is_counting) {
            return;
        }
        if self.occlusion.is_some() {
            list.push(Command::EndOcclusionQuery);
        }
        if self.statistics.is_some() {
            list.push(Command::Extra(ExtraCommand::CountStatistics(None)));
        }
    }

    /// Gets ready for the current pass to run, and gives the set that it counts into.
    pub fn before_pass(&mut self, list: &mut List<'_>) -> Result<Option<Handle>> {
        self.stop_counting(list);
        let (backend, count) = (&list.engine.backend, self.result_count());
        let set = || backend.create_query_set("queries", QueryKind::Occlusion, count);
        (count > 0).then(set).transpose().map_err(lost)
    }

    /// Takes in the counts of the pass that has run.
    pub fn add_counts(&mut self, set: &Handle, engine: &Engine) -> Result {
        let mut counts = vec![0; self.result_count() as usize];
        let read = engine.backend.read_queries(set, 0, &mut counts);
        for (query, results) in self.counted.drain(..) {
            for (position, result) in results.enumerate() {
                query
                    .pool
                    .add(query.index, position, counts[result as usize]);
            }
        }
        read.map_err(lost)
    }

    /// Makes the queries that have ended available, and tells whether there were any. All work so far
    /// must have run.
    pub fn publish(&mut self, engine: &Engine) -> bool {
        let any = !self.ended.is_empty();
        for ended in self.ended.drain(..) {
            let Query { pool, index } = ended.query;
            if ended.is_timestamp {
                pool.add(index, 0, engine.timestamp());
            }
            pool.make_available(index..index + ended.count);
        }
        any
    }
}

/// Does a `vkCmdCopyQueryPoolResults`. It never has to wait: every query that came before has ended.
pub fn copy(copy: &QueryCopy, engine: &Engine) -> Result {
    let mut result = Ok(());
    let write = |offset, bytes: &[u8]| {
        let written = super::write(&copy.buffer, copy.offset + offset, bytes, engine);
        result = result.and(written);
    };
    copy.pool
        .write_results(copy.queries.clone(), copy.stride, copy.flags, write);
    result
}
