//! The queries of a command buffer that is running. One of Vulkan's may span several passes of the back
//! end, so each pass counts into a set of its own, and the counts are added up here.

use isogfx_api::QueryKind;
use isogfx_api::backend::{Command, Handle};

use super::list::List;
use crate::command::{Query, QueryCopy};
use crate::engine::{Engine, lost};
use crate::error::Result;

/// The queries that are active, or wait for the current pass.
#[derive(Default)]
pub struct Queries {
    active: Option<Query>,
    /// Whether the current pass is counting for the active query.
    is_counting: bool,
    /// The query that each count of the current pass belongs to.
    counted: Vec<Query>,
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
    pub fn begin(&mut self, query: Query) {
        self.active = Some(query);
    }

    /// Makes the draw that comes next count, if a query is active.
    #[inline]
    pub fn before_draw(&mut self, list: &mut List<'_>) {
        if let Some(query) = self.active
            && !std::mem::replace(&mut self.is_counting, true)
        {
            list.push(Command::BeginOcclusionQuery(self.counted.len() as u32));
            self.counted.push(query);
        }
    }

    pub fn end(&mut self, query: Query, count: u32, list: &mut List<'_>) {
        self.stop_counting(list);
        self.active = None;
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
        if std::mem::take(&mut self.is_counting) {
            list.push(Command::EndOcclusionQuery);
        }
    }

    /// Gets ready for the current pass to run, and gives the set that it counts into.
    pub fn before_pass(&mut self, list: &mut List<'_>) -> Result<Option<Handle>> {
        self.stop_counting(list);
        let (backend, count) = (&list.engine.backend, self.counted.len() as u32);
        let set = || backend.create_query_set("queries", QueryKind::Occlusion, count);
        (count > 0).then(set).transpose().map_err(lost)
    }

    /// Takes in the counts of the pass that has run.
    pub fn add_counts(&mut self, set: &Handle, engine: &Engine) -> Result {
        let mut counts = vec![0; self.counted.len()];
        let read = engine.backend.read_queries(set, 0, &mut counts);
        for (query, count) in self.counted.drain(..).zip(counts) {
            query.pool.add(query.index, count);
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
                pool.add(index, engine.timestamp());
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
