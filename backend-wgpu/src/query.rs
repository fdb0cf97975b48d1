//! Query sets.

use isogfx_api::{QueryKind, Result};

use crate::gpu::Gpu;
use crate::transfer::Readback;

pub struct QuerySet {
    pub raw: wgpu::QuerySet,
    kind: QueryKind,
}

impl QuerySet {
    pub fn new(gpu: &Gpu, label: &str, kind: QueryKind, count: u32) -> Result<Self> {
        let ty = match kind {
            QueryKind::Timestamp => wgpu::QueryType::Timestamp,
            QueryKind::Occlusion => wgpu::QueryType::Occlusion,
        };
        let descriptor = wgpu::QuerySetDescriptor {
            label: Some(label),
            ty,
            count,
        };
        Ok(Self {
            raw: gpu.if_supported(label, || gpu.device.create_query_set(&descriptor))?,
            kind,
        })
    }

    /// Stamps the end of an empty pass, which more adapters can do than a stamp between passes.
    pub fn write_timestamp(&self, encoder: &mut wgpu::CommandEncoder, index: u32) {
        let writes = wgpu::ComputePassTimestampWrites {
            query_set: &self.raw,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(index),
        };
        drop(encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: Some(writes),
        }));
    }

    pub fn read(&self, gpu: &Gpu, first: u32, into: &mut [u64]) -> Result<()> {
        let size = size_of_val(into) as u64;
        let resolved = gpu.buffer(
            "query results",
            size,
            wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC,
        )?;
        let readback = Readback::start(gpu, size, |encoder, staging| {
            encoder.resolve_query_set(&self.raw, first..first + into.len() as u32, &resolved, 0);
            encoder.copy_buffer_to_buffer(&resolved, 0, staging, 0, size);
        })?;
        readback.finish(gpu, |bytes| {
            bytemuck::cast_slice_mut(into).copy_from_slice(bytes)
        })?;
        if self.kind == QueryKind::Timestamp {
            let period = f64::from(gpu.queue.get_timestamp_period());
            // In two parts, since ticks since boot may have more bits than an `f64`.
            let nanoseconds = |ticks: u64| {
                ticks
                    .wrapping_mul(period as u64)
                    .wrapping_add((ticks as f64 * period.fract()) as u64)
            };
            into.iter_mut()
                .for_each(|ticks| *ticks = nanoseconds(*ticks));
        }
        Ok(())
    }
}
