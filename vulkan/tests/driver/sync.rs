//! Fences, events, timelines, and the application's threads.

use ash::vk;

use crate::harness::*;

/// Long enough for work that does not wait to end, in nanoseconds.
const A_WHILE: u64 = 30_000_000;
const TRANSFER: vk::PipelineStageFlags = vk::PipelineStageFlags::TRANSFER;

/// Mixes its push constant into a word, so that the result shows each value and their order.
const MIX: &str = "
    var<immediate> value: u32;
    @group(0) @binding(0) var<storage, read_write> word: u32;
    @compute @workgroup_size(1) fn main() { word = word * 31 + value; }";

fn timeline(gpu: &Gpu, value: u64) -> vk::Semaphore {
    let mut ty = vk::SemaphoreTypeCreateInfo::default()
        .semaphore_type(vk::SemaphoreType::TIMELINE)
        .initial_value(value);
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut ty);
    let semaphore = unsafe { gpu.create_semaphore(&info, None) };
    gpu.own(semaphore, ash::Device::destroy_semaphore)
}

#[test]
fn work_waits_for_a_timeline_that_is_signalled_after_it_is_submitted() {
    let gpu = Gpu::open();
    let (from, to) = (gpu.buffer(&[1_u32]), gpu.buffer(&[0_u32]));
    let copy = [vk::BufferCopy::default().size(4)];
    let buffers =
        [gpu.record(|it| unsafe { gpu.cmd_copy_buffer(it, from.handle, to.handle, &copy) })];
    let (gate, done) = ([timeline(&gpu, 1)], [timeline(&gpu, 0)]);
    let mut values = vk::TimelineSemaphoreSubmitInfo::default()
        .wait_semaphore_values(&[5])
        .signal_semaphore_values(&[8]);
    let batch = vk::SubmitInfo::default()
        .wait_semaphores(&gate)
        .wait_dst_stage_mask(&[TRANSFER])
        .command_buffers(&buffers)
        .signal_semaphores(&done)
        .push_next(&mut values);
    gpu.submit(&[batch]).unwrap();
    let behind = gpu.submit(&[]).unwrap();
    let signal = |value| {
        vk::SemaphoreSignalInfo::default()
            .semaphore(gate[0])
            .value(value)
    };
    let both = [gate[0], done[0]];
    let all = vk::SemaphoreWaitInfo::default()
        .semaphores(&both)
        .values(&[4, 8]);
    unsafe {
        gpu.signal_semaphore(&signal(4)).unwrap();
        assert_eq!(gpu.wait_semaphores(&all, A_WHILE), Err(vk::Result::TIMEOUT));
        assert_eq!(
            gpu.wait_semaphores(&all.flags(vk::SemaphoreWaitFlags::ANY), 0),
            Ok(())
        );
        assert_eq!(gpu.get_fence_status(behind), Ok(false));
        gpu.write(from, &[2_u32]);
        gpu.signal_semaphore(&signal(6)).unwrap();
        assert_eq!(gpu.wait_semaphores(&all, PATIENCE), Ok(()));
        assert_eq!(gpu.get_semaphore_counter_value(done[0]), Ok(8));
    }
    gpu.wait(behind);
    assert_eq!(gpu.read::<u32>(to), [2]);
}

#[test]
fn events_pass_between_the_device_and_the_host() {
    let gpu = Gpu::open();
    let [reached, gate] = [(); 2].map(|()| {
        let event = unsafe { gpu.create_event(&Default::default(), None) };
        gpu.own(event, ash::Device::destroy_event)
    });
    let word = gpu.buffer(&[0_u32]);
    let fence = gpu.start(|it| unsafe {
        gpu.cmd_fill_buffer(it, word.handle, 0, 4, 1);
        gpu.cmd_set_event(it, reached, TRANSFER);
        gpu.cmd_wait_events(
            it,
            &[gate],
            vk::PipelineStageFlags::HOST,
            TRANSFER,
            &[],
            &[],
            &[],
        );
        gpu.cmd_fill_buffer(it, word.handle, 0, 4, 2);
        gpu.cmd_reset_event(it, reached, TRANSFER);
    });
    unsafe {
        while gpu.get_event_status(reached) == Ok(false) {
            std::thread::yield_now();
        }
        assert_eq!(
            gpu.wait_for_fences(&[fence], true, A_WHILE),
            Err(vk::Result::TIMEOUT)
        );
        assert_eq!(gpu.read::<u32>(word), [1]);
        gpu.set_event(gate).unwrap();
        gpu.wait(fence);
        assert_eq!(gpu.get_event_status(reached), Ok(false));
    }
    assert_eq!(gpu.read::<u32>(word), [2]);
}

#[test]
fn fences_are_waited_for_together_or_singly_and_can_be_reset() {
    let gpu = Gpu::open();
    let fences = [gpu.fence(), gpu.submit(&[]).unwrap()];
    unsafe {
        assert_eq!(gpu.wait_for_fences(&fences, false, u64::MAX), Ok(()));
        assert_eq!(
            gpu.wait_for_fences(&fences, true, 0),
            Err(vk::Result::TIMEOUT)
        );
        gpu.reset_fences(&fences).unwrap();
        assert_eq!(
            gpu.wait_for_fences(&fences, false, 1000),
            Err(vk::Result::TIMEOUT)
        );
    }
}

#[test]
fn a_program_that_spins_on_a_fence_sleeps_while_its_work_runs() {
    let gpu = Gpu::open();
    let large = gpu.buffer(&vec![0_u32; 1 << 22]);
    let fence = gpu.start(|it| unsafe {
        (0..100).for_each(|value| gpu.cmd_fill_buffer(it, large.handle, 0, vk::WHOLE_SIZE, value));
    });
    let (start, mut questions) = (std::time::Instant::now(), 0);
    while unsafe { gpu.get_fence_status(fence) } == Ok(false) {
        questions += 1;
    }
    // With no sleep, a question takes well under a microsecond.
    assert!(questions < 100 + start.elapsed().as_micros() / 10);
    assert_eq!(gpu.read::<u32>(large)[0], 99);
}

#[test]
fn eight_threads_record_and_submit_at_once() {
    let gpu = Gpu::open();
    let words = spirv(MIX);
    let work = |thread: u32| {
        let word = gpu.buffer(&[thread]);
        let bindings = gpu.storage(&[word]);
        let pipeline = gpu.try_compute(&words, bindings, &Default::default());
        let values = (0..100).map(|step| step * 8 + thread);
        let submit = |value| {
            gpu.start(|it| {
                gpu.push(it, bindings.layout, 0, &[value]);
                gpu.dispatch(it, pipeline.unwrap(), bindings);
                gpu.barrier(it);
            })
        };
        Vec::from_iter(values.clone().map(submit))
            .into_iter()
            .for_each(|fence| gpu.wait(fence));
        let mix = |word: u32, value| word.wrapping_mul(31).wrapping_add(value);
        assert_eq!(gpu.read::<u32>(word), [values.fold(thread, mix)]);
    };
    std::thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || work(thread));
        }
    });
}

#[test]
fn a_thread_with_a_small_stack_runs_a_deeply_nested_shader() {
    let nested = format!(
        "@group(0) @binding(0) var<storage, read_write> word: u32;
        @compute @workgroup_size(1) fn main() {{ {} {} }}",
        "if word < 1000 { word += 1;".repeat(40),
        "}".repeat(40),
    );
    let with_stack = |bytes| std::thread::Builder::new().stack_size(bytes);
    let compile = with_stack(64 << 20).spawn(move || spirv(&nested));
    let (gpu, words) = (Gpu::open(), compile.unwrap().join().unwrap());
    let work = move || {
        let word = gpu.buffer(&[0_u32]);
        let bindings = gpu.storage(&[word]);
        let pipeline = gpu.try_compute(&words, bindings, &Default::default());
        gpu.run(|it| gpu.dispatch(it, pipeline.unwrap(), bindings));
        gpu.read::<u32>(word)
    };
    assert_eq!(
        with_stack(64 << 10).spawn(work).unwrap().join().unwrap(),
        [40]
    );
}
