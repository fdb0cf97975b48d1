//! `VkQueryPool`, for occlusion queries, statistics and timestamps.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use ash::vk::{self, QueryResultFlags as Flags};
use isogfx_api::backend::Statistic;

use crate::device::Device;
use crate::error::{Result, ensure};
use crate::ffi::{Allocator, Object, Out, Owned, Ref, Slots, entry_points, give};
use crate::queue::FOREVER;

/// The position of the invocations of compute shaders, which follow the statistics of draws.
pub const COMPUTE_INVOCATIONS: usize = Statistic::COUNT;

/// A `VkQueryPool`.
pub struct QueryPool {
    pub has_statistics: bool,
    /// A bit for each of a query's values that the application gets.
    reported: u32,
    /// The values of one query after those of another.
    values: Vec<AtomicU64>,
    are_available: Vec<AtomicBool>,
}

impl Object for QueryPool {
    type Handle = vk::QueryPool;
}

fn zeros<T: Default>(count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    let reserved = items.try_reserve_exact(count);
    reserved.or(Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY))?;
    items.resize_with(count, T::default);
    Ok(items)
}

impl QueryPool {
    fn new(info: &vk::QueryPoolCreateInfo) -> Result<Self> {
        let has_statistics = info.query_type == vk::QueryType::PIPELINE_STATISTICS;
        let (reported, width) = match has_statistics {
            true => (info.pipeline_statistics.as_raw(), COMPUTE_INVOCATIONS + 1),
            false => (1, 1),
        };
        Ok(Self {
            has_statistics,
            reported,
            values: zeros(width * info.query_count as usize)?,
            are_available: zeros(info.query_count as usize)?,
        })
    }

    fn values(&self, query: u32) -> &[AtomicU64] {
        let width = self.values.len() / self.are_available.len();
        &self.values[width * query as usize..][..width]
    }

    fn is_available(&self, query: u32) -> bool {
        self.are_available[query as usize].load(Acquire)
    }

    pub fn reset(&self, queries: Range<u32>) {
        for query in queries {
            self.are_available[query as usize].store(false, Relaxed);
            self.values(query)
                .iter()
                .for_each(|it| it.store(0, Relaxed));
        }
    }

    /// Adds to one of a query's values, which is zero after a reset.
    pub fn add(&self, query: u32, position: usize, value: u64) {
        self.values(query)[position].fetch_add(value, Relaxed);
    }

    pub fn make_available(&self, queries: Range<u32>) {
        for query in queries {
            self.are_available[query as usize].store(true, Release);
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
        for (index, query) in (0..).zip(range) {
            let mut write = |position: u32, value: u64| {
                let offset = index * stride + u64::from(position) * size as u64;
                write(offset, &value.to_le_bytes()[..size]);
            };
            let is_available = self.is_available(query);
            if is_available || flags.contains(Flags::PARTIAL) {
                let values = (0..).zip(self.values(query));
                let reported = values.filter(|(bit, _)| self.reported >> bit & 1 != 0);
                for (position, (_, value)) in (0..).zip(reported) {
                    write(position, value.load(Relaxed));
                }
            }
            if flags.contains(Flags::WITH_AVAILABILITY) {
                write(self.reported.count_ones(), is_available.into());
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
        give(out, QueryPool::new(info)?)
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
            let are_available = || range.clone().all(|query| pool.is_available(query));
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
