//! Query sets. Their results are made on the GPU, since they may be resolved into a buffer.

use std::ops::Range;
use std::sync::Arc;

use isogfx_api::backend::Command;
use isogfx_api::{QueryKind, Result};
use wgpu::BufferUsages as Native;

use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::memo::Memo;
use crate::transfer::Readback;

const RESULT_BYTES: u64 = wgpu::QUERY_SIZE as u64;
const WORKGROUP_SIZE: u64 = 64;

/// The entry points of `kernels.wgsl`, each compiled when a device first needs it.
#[derive(Default)]
pub struct QueryKernels(Memo<(&'static str, Kernel)>);

impl QueryKernels {
    fn get(&self, gpu: &Gpu, name: &'static str) -> Result<&Kernel> {
        let make = || Ok((name, kernel(gpu, name, gpu.queue.get_timestamp_period())?));
        Ok(&self.0.get_or_make(|(other, _)| *other == name, make)?.1)
    }
}

/// `period` is the nanoseconds of a tick.
fn kernel(gpu: &Gpu, name: &str, period: f32) -> Result<Kernel> {
    let period = f64::from(period);
    let constants = [
        ("period_whole", period.trunc()),
        (
            "period_fraction",
            (period.fract() * (1_u64 << 32) as f64).trunc(),
        ),
    ];
    Kernel::new(gpu, wgpu::include_wgsl!("kernels.wgsl"), name, &constants)
}

/// Runs a kernel for each result in the first of its buffers.
fn run(gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, kernel: &Kernel, buffers: &[&wgpu::Buffer]) {
    let bindings = buffers
        .iter()
        .map(|buffer| buffer.as_entire_buffer_binding());
    kernel.dispatch(
        gpu,
        encoder,
        bindings,
        buffers[0].size().div_ceil(RESULT_BYTES * WORKGROUP_SIZE) as u32,
    );
}

pub struct QuerySet {
    pub raw: wgpu::QuerySet,
    kind: QueryKind,
    count: u32,
    kernels: Arc<QueryKernels>,
    /// Where results are made, before they are copied out.
    results: wgpu::Buffer,
    /// For occlusion, the results in the layers so far. Each layer's wgpu pass starts a query anew.
    earlier: Memo<wgpu::Buffer>,
}

impl QuerySet {
    pub fn new(
        gpu: &Gpu,
        kernels: &Arc<QueryKernels>,
        label: &str,
        kind: QueryKind,
        count: u32,
    ) -> Result<Self> {
        let ty = match kind {
            QueryKind::Timestamp => wgpu::QueryType::Timestamp,
            QueryKind::Occlusion => wgpu::QueryType::Occlusion,
        };
        let descriptor = wgpu::QuerySetDescriptor {
            label: Some(label),
            ty,
            count,
        };
        let usage = Native::QUERY_RESOLVE | Native::STORAGE | Native::COPY_SRC;
        Ok(Self {
            raw: gpu.if_supported(label, || gpu.device.create_query_set(&descriptor))?,
            kind,
            count,
            kernels: Arc::clone(kernels),
            results: gpu.buffer(label, u64::from(count) * RESULT_BYTES, usage)?,
            earlier: Memo::default(),
        })
    }

    /// Stamps the end of a pass of its own, which more adapters can do than a stamp between passes.
    pub fn write_timestamp(
        &self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        index: u32,
    ) -> Result<()> {
        let writes = wgpu::ComputePassTimestampWrites {
            query_set: &self.raw,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(index),
        };
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: None,
            timestamp_writes: Some(writes),
        });
        if !gpu.target.times_empty_passes {
            pass.set_pipeline(&self.kernels.get(gpu, "nothing")?.pipeline);
            pass.dispatch_workgroups(1, 1, 1);
        }
        Ok(())
    }

    /// Forgets what was kept of the occlusion queries that a pass is about to make.
    pub fn restart(&self, encoder: &mut wgpu::CommandEncoder, commands: &[Command]) {
        let Some(earlier) = self.earlier.first() else {
            return;
        };
        for command in commands {
            if let &Command::BeginOcclusionQuery(index) = command {
                encoder.clear_buffer(earlier, u64::from(index) * RESULT_BYTES, Some(RESULT_BYTES));
            }
        }
    }

    /// Keeps the occlusion results of a layer, so that they count beside those of the next.
    pub fn keep_results(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder) -> Result<()> {
        self.resolve(gpu, encoder, 0..self.count, (self.earlier(gpu)?, 0))
    }

    fn earlier(&self, gpu: &Gpu) -> Result<&wgpu::Buffer> {
        let usage = Native::STORAGE | Native::COPY_DST;
        self.earlier
            .once(|| gpu.buffer("the queries of earlier layers", self.results.size(), usage))
    }

    /// Writes results to a buffer, from an offset on: nanoseconds, or whether a sample passed.
    pub fn resolve(
        &self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        queries: Range<u32>,
        (to, offset): (&wgpu::Buffer, u64),
    ) -> Result<()> {
        let (start, size) = (
            u64::from(queries.start) * RESULT_BYTES,
            queries.len() as u64 * RESULT_BYTES,
        );
        let aligned = start - start % wgpu::QUERY_RESOLVE_BUFFER_ALIGNMENT;
        encoder.resolve_query_set(
            &self.raw,
            (aligned / RESULT_BYTES) as u32..queries.end,
            &self.results,
            aligned,
        );
        match self.kind {
            QueryKind::Occlusion => run(
                gpu,
                encoder,
                self.kernels.get(gpu, "occlusion")?,
                &[&self.results, self.earlier(gpu)?],
            ),
            QueryKind::Timestamp if gpu.queue.get_timestamp_period() == 1.0 => {}
            QueryKind::Timestamp => run(
                gpu,
                encoder,
                self.kernels.get(gpu, "nanoseconds")?,
                &[&self.results],
            ),
        }
        encoder.copy_buffer_to_buffer(&self.results, start, to, offset, size);
        Ok(())
    }

    pub fn read(&self, gpu: &Gpu, first: u32, into: &mut [u64]) -> Result<()> {
        let queries = first..first + into.len() as u32;
        let readback = Readback::start(gpu, size_of_val(into) as u64, |encoder, staging| {
            self.resolve(gpu, encoder, queries, (staging, 0))
        })?;
        readback.finish(gpu, |bytes| {
            bytemuck::cast_slice_mut(into).copy_from_slice(bytes)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// lavapipe's ticks are nanoseconds, so no test of the API runs this kernel there.
    #[test]
    fn ticks_become_nanoseconds() {
        let instance = wgpu::Instance::default();
        let Ok(adapter) = pollster::block_on(instance.request_adapter(&Default::default())) else {
            assert!(
                std::env::var_os("ISOGFX_REQUIRE_WGPU").is_none_or(|value| value != "1"),
                "wgpu has no adapter"
            );
            return eprintln!("SKIPPED: wgpu has no adapter");
        };
        let (device, queue) =
            pollster::block_on(adapter.request_device(&Default::default())).unwrap();
        let gpu = &Gpu::shared(device, queue).unwrap();
        let ticks = [
            0,
            1,
            12_345,
            u64::from(u32::MAX),
            1 << 32,
            0x0001_fedc_ba98_7654,
        ];
        let size = size_of_val(&ticks) as u64;
        let results = gpu
            .buffer(
                "ticks",
                size,
                Native::STORAGE | Native::COPY_SRC | Native::COPY_DST,
            )
            .unwrap();
        for period in [0.75, 10.0, 52.083_332] {
            gpu.queue
                .write_buffer(&results, 0, bytemuck::cast_slice(&ticks));
            let readback = Readback::start(gpu, size, |encoder, staging| {
                run(
                    gpu,
                    encoder,
                    &kernel(gpu, "nanoseconds", period)?,
                    &[&results],
                );
                encoder.copy_buffer_to_buffer(&results, 0, staging, 0, size);
                Ok(())
            });
            let scaled: Vec<u64> = readback
                .unwrap()
                .finish(gpu, bytemuck::pod_collect_to_vec)
                .unwrap();
            let fixed_point = (f64::from(period) * (1_u64 << 32) as f64) as u128;
            assert_eq!(
                scaled,
                ticks.map(|ticks| ((u128::from(ticks) * fixed_point) >> 32) as u64)
            );
        }
    }
}
