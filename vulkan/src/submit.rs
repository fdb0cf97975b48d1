//! `vkQueueSubmit`.

use ash::vk;
use smallvec::SmallVec;

use crate::command::CommandBuffer;
use crate::error::Result;
use crate::execute;
use crate::ffi::{Given, Owned, Ref, entry_points, fields};
use crate::queue::{FOREVER, Queue, Scheduler};
use crate::sync::{Fence, Semaphore};

/// Values of timeline semaphores. They are retained, since a thread that sees one reached may destroy it.
type Points = SmallVec<[(Owned<Semaphore>, u64); 2]>;

/// One batch of a submission.
#[derive(Default)]
struct Batch {
    waits: Points,
    buffers: SmallVec<[Ref<CommandBuffer>; 4]>,
    signals: Points,
    fence: Option<Owned<Fence>>,
}

impl Batch {
    fn new(info: &Given<vk::SubmitInfo>) -> Self {
        let points = |semaphores: &[Ref<Semaphore>], values: &[u64]| {
            let pairs = semaphores.iter().zip(values);
            let timelines = pairs.filter(|(semaphore, _)| semaphore.is_timeline);
            timelines.map(|(it, &value)| (it.retain(), value)).collect()
        };
        let mut batch = Self::default();
        let buffers = info.buffers().iter().copied();
        batch.buffers = buffers.filter(|it| !it.commands.is_empty()).collect();
        if let Some(values) = info.next::<vk::TimelineSemaphoreSubmitInfo>() {
            batch.waits = points(info.waits(), values.waits());
            batch.signals = points(info.signals(), values.signals());
        }
        batch
    }

    fn can_start(&self) -> bool {
        let mut waits = self.waits.iter();
        waits.all(|(semaphore, value)| semaphore.has_reached(*value))
    }

    fn submit(self, queue: &Queue) -> Result {
        if self.buffers.is_empty() && self.can_start() {
            return queue.push_brief(move |_| self.signal());
        }
        queue.push(move |scheduler| self.run(scheduler))
    }

    fn run(&self, scheduler: &Scheduler) -> Result {
        scheduler.wait_until(FOREVER, || self.can_start())?;
        let mut buffers = self.buffers.iter();
        let ran = buffers.try_for_each(|buffer| execute::run(scheduler, buffer));
        // The process may end as soon as it sees a signal.
        scheduler.engine.report();
        ran.map(|()| self.signal())
    }

    fn signal(&self) {
        for (semaphore, value) in &self.signals {
            semaphore.signal(*value);
        }
        if let Some(fence) = &self.fence {
            fence.signal();
        }
    }
}

fields! {
    vk::SubmitInfo<'_> {
        waits: &[Ref<Semaphore>] = p_wait_semaphores[wait_semaphore_count];
        buffers: &[Ref<CommandBuffer>] = p_command_buffers[command_buffer_count];
        signals: &[Ref<Semaphore>] = p_signal_semaphores[signal_semaphore_count];
    }
    vk::TimelineSemaphoreSubmitInfo<'_> {
        waits: &[u64] = p_wait_semaphore_values[wait_semaphore_value_count];
        signals: &[u64] = p_signal_semaphore_values[signal_semaphore_value_count];
    }
}

entry_points!(
    fn vkQueueSubmit(
        queue: Ref<Queue>,
        count: u32,
        #[len(count)] infos: &[Given<vk::SubmitInfo>],
        fence: Option<Ref<Fence>>,
    ) -> Result {
        let mut batches = infos.iter().map(Batch::new);
        let mut last = batches.next_back().unwrap_or_default();
        last.fence = fence.map(Ref::retain);
        batches
            .chain([last])
            .try_for_each(|batch| batch.submit(&queue))
    }
);
