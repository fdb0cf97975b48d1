//! `VkQueryPool`, for occlusion queries and timestamps.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use ash::vk::{self, QueryResultFlags as Flags};

use crate::device::Device;
use crate::error::{Result, ensure};
use crate::ffi::{Allocator, Object, Out, Owned, Ref, Slots, entry_points, give};
use crate::queue::FOREVER;

/// A `VkQueryPool`.
pub struct QueryPool(Vec<Query>);

impl Object for QueryPool {
    type Handle = vk::QueryPool;
}

#[derive(Default)]
struct Query {
    value: AtomicU64,
    is_available: AtomicBool,
}

impl QueryPool {
    fn queries(&self, range: Range<u32>) -> &[Query] {
        &self.0[range.start as usize..range.end as usize]
    }

    pub fn reset(&self, range: Range<u32>) {
        for query in self.queries(range) {
            query.is_available.store(false, Relaxed);
            query.value.store(0, Relaxed);
        }
    }

    /// Adds to a result, which is zero after a reset.
    pub fn add(&self, index: u32, value: u64) {
        self.0[index as usize].value.fetch_add(value, Relaxed);
    }

    pub fn make_available(&self, range: Range<u32>) {
        for query in self.queries(range) {
            query.is_available.store(true, Release);
        }
    }

    /// Gives `write` the bytes of each number that `flags` ask for, and their offset. It tells whether
    /// every query was available.
    pub fn write_results(
        &self,
        range: Range<u32>,
        stride: u64,
        flags: Flags,
        mut write: impl FnMut(u64, &[u8]),
    ) -> bool {
        let size = if flags.contains(Flags::TYPE_64) { 8 } else { 4 };
        let mut are_available = true;
        for (index, query) in (0..).zip(self.queries(range)) {
            let is_available = query.is_available.load(Acquire);
            if is_available || flags.contains(Flags::PARTIAL) {
                let value = query.value.load(Relaxed);
                write(index * stride, &value.to_le_bytes()[..size]);
            }
            if flags.contains(Flags::WITH_AVAILABILITY) {
                let status = u64::from(is_available);
                write(index * stride + size as u64, &status.to_le_bytes()[..size]);
            }
            are_available &= is_available;
        }
        are_available
    }
}

entry_points!(
    fn vkCreateQueryPool(
        _device: Ref<Device>,
        info: &vk::QueryPoolCreateInfo,
        _allocator: Allocator,
        out: Out<Owned<QueryPool>>,
    ) -> Result {
        let (mut queries, count) = (Vec::new(), info.query_count as usize);
        let reserved = queries.try_reserve_exact(count);
        reserved.or(Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY))?;
        queries.resize_with(count, Query::default);
        give(out, QueryPool(queries))
    }

    fn vkDestroyQueryPool(
        _device: Ref<Device>,
        _pool: Option<Owned<QueryPool>>,
        _allocator: Allocator,
    ) {
    }

    #[alias(EXT, ext::host_query_reset)]
    fn vkResetQueryPool(_device: Ref<Device>, pool: Ref<QueryPool>, first: u32, count: u32) {
        pool.reset(first..first + count);
    }

    fn vkGetQueryPoolResults(
        device: Ref<Device>,
        pool: Ref<QueryPool>,
        first: u32,
        count: u32,
        size: usize,
        #[len(size)] out: Slots<u8>,
        stride: u64,
        flags: Flags,
    ) -> Result {
        let range = first..first + count;
        if flags.contains(Flags::WAIT) {
            let queries = pool.queries(range.clone());
            let are_available = || queries.iter().all(|it| it.is_available.load(Acquire));
            device.queue.wait_until(FOREVER, are_available)?;
        }
        let are_available = pool.write_results(range, stride, flags, |offset, bytes| {
            for (place, &byte) in out[offset as usize..].iter_mut().zip(bytes) {
                *place = MaybeUninit::new(byte);
            }
        });
        device.queue.check()?;
        ensure(are_available, vk::Result::NOT_READY)
    }
);
