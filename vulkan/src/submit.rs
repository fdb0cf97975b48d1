//! `vkQueueSubmit`.

use ash::vk;
use smallvec::SmallVec;

use crate::command::CommandBuffer;
use crate::error::Result;
use crate::execute;
use crate::ffi::{Given, Owned, Ref, entry_points, fields};
use crate::queue::{Queue, Scheduler};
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

/// The timelines among semaphores, each with its value.
fn points(semaphores: impl Iterator<Item = (Ref<Semaphore>, u64)>) -> Points {
    let timelines = semaphores.filter(|(semaphore, _)| semaphore.is_timeline);
    timelines.map(|(it, value)| (it.retain(), value)).collect()
}

impl Batch {
    fn of(buffers: impl Iterator<Item = Ref<CommandBuffer>>) -> Self {
        Self {
            buffers: buffers.filter(|it| !it.commands.is_empty()).collect(),
            ..Self::default()
        }
    }

    fn from_version1(info: &Given<vk::SubmitInfo>) -> Self {
        let points = |semaphores: &[Ref<Semaphore>], values: &[u64]| {
            points(semaphores.iter().copied().zip(values.iter().copied()))
        };
        let mut batch = Self::of(info.buffers().iter().copied());
        if let Some(values) = info.next::<vk::TimelineSemaphoreSubmitInfo>() {
            batch.waits = points(info.waits(), values.waits());
            batch.signals = points(info.signals(), values.signals());
        }
        batch
    }

    fn from_version2(info: &Given<vk::SubmitInfo2>) -> Self {
        let point = |it: &Given<vk::SemaphoreSubmitInfo>| (it.semaphore(), it.value);
        Self {
            waits: points(info.waits().iter().map(point)),
            signals: points(info.signals().iter().map(point)),
            ..Self::of(info.buffers().iter().map(|it| it.buffer()))
        }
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
        scheduler.hold_until(|| self.can_start())?;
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

/// Submits batches. The last signals the fence.
fn submit(
    queue: &Queue,
    mut batches: impl DoubleEndedIterator<Item = Batch>,
    fence: Option<Ref<Fence>>,
) -> Result {
    let mut last = batches.next_back().unwrap_or_default();
    last.fence = fence.map(Ref::retain);
    batches
        .chain([last])
        .try_for_each(|batch| batch.submit(queue))
}

fields! {
    vk::SubmitInfo2<'_> {
        waits: &[Given<vk::SemaphoreSubmitInfo>] = p_wait_semaphore_infos[wait_semaphore_info_count];
        buffers: &[Given<vk::CommandBufferSubmitInfo>] = p_command_buffer_infos[command_buffer_info_count];
        signals: &[Given<vk::SemaphoreSubmitInfo>] = p_signal_semaphore_infos[signal_semaphore_info_count];
    }
    vk::SemaphoreSubmitInfo<'_> {
        semaphore: Ref<Semaphore> = semaphore;
    }
    vk::CommandBufferSubmitInfo<'_> {
        buffer: Ref<CommandBuffer> = command_buffer;
    }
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
        submit(&queue, infos.iter().map(Batch::from_version1), fence)
    }

    #[alias(KHR, khr::synchronization2)]
    fn vkQueueSubmit2(
        queue: Ref<Queue>,
        count: u32,
        #[len(count)] infos: &[Given<vk::SubmitInfo2>],
        fence: Option<Ref<Fence>>,
    ) -> Result {
        submit(&queue, infos.iter().map(Batch::from_version2), fence)
    }
);
