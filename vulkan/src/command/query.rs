//! Commands on queries.

use ash::vk;

use super::{Command, CommandBuffer, Query, QueryCopy};
use crate::ffi::{Mut, Ref, entry_points};
use crate::query::QueryPool;
use crate::resource::Buffer;

entry_points!(
    /// Every count is precise.
    fn vkCmdBeginQuery(
        recording: Mut<CommandBuffer>,
        pool: Ref<QueryPool>,
        index: u32,
        _flags: vk::QueryControlFlags,
    ) {
        recording.record(Command::BeginQuery(Query { pool, index }));
    }

    fn vkCmdEndQuery(recording: Mut<CommandBuffer>, pool: Ref<QueryPool>, index: u32) {
        recording.record(Command::EndQuery(Query { pool, index }));
    }

    fn vkCmdWriteTimestamp(
        recording: Mut<CommandBuffer>,
        _stage: vk::PipelineStageFlags,
        pool: Ref<QueryPool>,
        index: u32,
    ) {
        recording.record(Command::WriteTimestamp(Query { pool, index }));
    }

    #[alias(KHR, khr::synchronization2)]
    fn vkCmdWriteTimestamp2(
        recording: Mut<CommandBuffer>,
        _stage: vk::PipelineStageFlags2,
        pool: Ref<QueryPool>,
        index: u32,
    ) {
        recording.record(Command::WriteTimestamp(Query { pool, index }));
    }

    fn vkCmdResetQueryPool(
        recording: Mut<CommandBuffer>,
        pool: Ref<QueryPool>,
        first: u32,
        count: u32,
    ) {
        recording.record(Command::ResetQueries(pool, first..first + count));
    }

    fn vkCmdCopyQueryPoolResults(
        recording: Mut<CommandBuffer>,
        pool: Ref<QueryPool>,
        first: u32,
        count: u32,
        buffer: Ref<Buffer>,
        offset: u64,
        stride: u64,
        flags: vk::QueryResultFlags,
    ) {
        recording.record(Command::CopyQueries(Box::new(QueryCopy {
            pool,
            queries: first..first + count,
            buffer,
            offset,
            stride,
            flags,
        })));
    }
);
