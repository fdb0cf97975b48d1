//! Occlusion queries, statistics and timestamps.

use ash::vk::{self, QueryResultFlags as Flags};

use crate::harness::*;

/// Those of the vertices and primitives that are read, and of fragment and compute shaders.
const STATISTICS: vk::QueryPipelineStatisticFlags =
    vk::QueryPipelineStatisticFlags::from_raw(0x483);

fn pool(gpu: &Gpu, ty: vk::QueryType, count: u32) -> vk::QueryPool {
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(ty)
        .pipeline_statistics(STATISTICS)
        .query_count(count);
    let pool = unsafe { gpu.create_query_pool(&info, None) };
    let pool = gpu.own(pool, ash::Device::destroy_query_pool);
    unsafe { gpu.reset_query_pool(pool, 0, count) };
    pool
}

#[test]
fn an_occlusion_query_counts_every_sample_of_every_pass_that_it_spans() {
    let gpu = Gpu::open();
    let ((_, pass), bindings) = (gpu.canvas([5, 3]), gpu.bindings(&[]));
    let pipeline = gpu.pipeline(pass, bindings, Default::default());
    let (pool, copied) = (
        pool(&gpu, vk::QueryType::OCCLUSION, 4),
        gpu.buffer(&[7_u32; 8]),
    );
    let precise = vk::QueryControlFlags::PRECISE;
    gpu.run(|it| unsafe {
        let draw = || gpu.cover(it, bindings, 1.0, 0.0);
        gpu.cmd_bind_pipeline(it, GRAPHICS, pipeline);
        gpu.cmd_begin_query(it, pool, 0, precise);
        gpu.within(it, pass, &[gray(0.0)], draw);
        gpu.within(it, pass, &[gray(0.0)], draw);
        gpu.cmd_end_query(it, pool, 0);
        gpu.within(it, pass, &[gray(0.0)], || {
            draw();
            gpu.aim(it, rect(0, 0, 2, 2));
            for (query, draws) in [(1, 3), (2, 0)] {
                gpu.cmd_begin_query(it, pool, query, precise);
                (0..draws).for_each(|_| draw());
                gpu.cmd_end_query(it, pool, query);
            }
        });
        gpu.barrier(it);
        let flags = Flags::WITH_AVAILABILITY;
        gpu.cmd_copy_query_pool_results(it, pool, 0, 4, copied.handle, 0, 8, flags);
    });
    assert_eq!(
        gpu.read::<[u32; 2]>(copied),
        [[30, 1], [12, 1], [0, 1], [7, 0]]
    );
    let mut counts = [7_u64; 4];
    let read = unsafe { gpu.get_query_pool_results(pool, 0, &mut counts, Flags::TYPE_64) };
    assert_eq!((read, counts), (Err(vk::Result::NOT_READY), [30, 12, 0, 7]));
}

#[test]
fn statistics_count_draws_and_dispatches_beside_an_occlusion_query() {
    let gpu = Gpu::open();
    let ((_, pass), bindings) = (gpu.canvas([5, 3]), gpu.bindings(&[]));
    let graphics = gpu.pipeline(pass, bindings, Default::default());
    let compute = gpu.compute("@compute @workgroup_size(2, 3) fn main() {}", bindings);
    let statistics = pool(&gpu, vk::QueryType::PIPELINE_STATISTICS, 1);
    let (occlusion, workgroups) = (
        pool(&gpu, vk::QueryType::OCCLUSION, 1),
        gpu.buffer(&[5, 1, 2]),
    );
    gpu.run(|it| unsafe {
        let draw = || gpu.cover(it, bindings, 1.0, 0.0);
        gpu.cmd_bind_pipeline(it, GRAPHICS, graphics);
        gpu.within(it, pass, &[gray(0.0)], draw);
        gpu.cmd_begin_query(it, statistics, 0, Default::default());
        gpu.within(it, pass, &[gray(0.0)], || {
            draw();
            gpu.cmd_begin_query(it, occlusion, 0, vk::QueryControlFlags::PRECISE);
            draw();
            gpu.cmd_end_query(it, occlusion, 0);
            draw();
        });
        gpu.dispatch(it, compute, bindings);
        gpu.cmd_dispatch_indirect(it, workgroups.handle, 0);
        gpu.cmd_end_query(it, statistics, 0);
    });
    let (mut counts, mut samples) = ([[0_u32; 5]], [0_u32]);
    unsafe {
        gpu.get_query_pool_results(statistics, 0, &mut counts, Flags::WITH_AVAILABILITY)
            .unwrap();
        gpu.get_query_pool_results(occlusion, 0, &mut samples, Flags::WAIT)
            .unwrap();
    }
    assert_eq!((counts, samples), ([[9, 3, 45, 66, 1]], [15]));
}

#[test]
fn timestamps_keep_their_order_and_can_be_waited_for() {
    let gpu = Gpu::open();
    let ((_, pass), pool) = (
        gpu.canvas([64, 64]),
        pool(&gpu, vk::QueryType::TIMESTAMP, 3),
    );
    gpu.start(|it| {
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        let stamp = |query| unsafe { gpu.cmd_write_timestamp(it, stage, pool, query) };
        stamp(0);
        gpu.within(it, pass, &[gray(0.0)], || stamp(1));
        stamp(2);
    });
    let mut times = [0_u64; 3];
    unsafe { gpu.get_query_pool_results(pool, 0, &mut times, Flags::TYPE_64 | Flags::WAIT) }
        .unwrap();
    assert!(times.is_sorted() && times[0] < times[2], "{times:?}");
}

#[test]
fn a_timestamp_lies_between_the_calibrations_around_it() {
    let gpu = Gpu::open_with(&[], &[ash::ext::calibrated_timestamps::NAME]);
    let clocks = ash::ext::calibrated_timestamps::Device::new(&gpu.instance, &gpu);
    let domains =
        [vk::CalibratedTimestampInfoEXT::default().time_domain(vk::TimeDomainEXT::DEVICE)];
    let now = || {
        unsafe { clocks.get_calibrated_timestamps(&domains) }
            .unwrap()
            .0[0]
    };
    let (pool, mut stamp) = (pool(&gpu, vk::QueryType::TIMESTAMP, 1), [0_u64]);
    let before = now();
    gpu.run(|it| unsafe {
        gpu.cmd_write_timestamp2(it, vk::PipelineStageFlags2::ALL_COMMANDS, pool, 0)
    });
    unsafe { gpu.get_query_pool_results(pool, 0, &mut stamp, Flags::TYPE_64) }.unwrap();
    assert!((before..=now()).contains(&stamp[0]));
}
