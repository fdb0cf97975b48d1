//! `VkPipeline`, and what pipelines are made from.

mod blend;
mod cache;
mod compute;
mod dynamic;
mod graphics;
mod layout;
mod limits;
mod reader;
mod shader;
mod state;
mod variants;

use std::time::Instant;

use ash::vk::{self, PipelineCreateFlags as Flags};

pub use compute::ComputePipeline;
pub use dynamic::{Dynamic, ModeChange, StencilOps, ValueChange, Values};
pub use graphics::GraphicsPipeline;
pub use layout::{PipelineLayout, Usage};
pub use shader::ShaderModule;

use crate::device::Device;
use crate::error::{Result, ensure};
use crate::ffi::{Allocator, EntryPoint, Given, Object, Owned, Ref, Slots, entry_points};
use cache::PipelineCache;

pub static TABLES: &[&[EntryPoint]] = &[
    ENTRY_POINTS,
    cache::ENTRY_POINTS,
    layout::ENTRY_POINTS,
    shader::ENTRY_POINTS,
];

/// A `VkPipeline`.
pub enum Pipeline {
    Graphics(Box<GraphicsPipeline>),
    Compute(ComputePipeline),
}

impl Object for Pipeline {
    type Handle = vk::Pipeline;
}

/// Makes each pipeline that can be made, on a thread with a large stack. An error comes before
/// `VK_PIPELINE_COMPILE_REQUIRED`.
fn create_each<T: vk::TaggedStructure>(
    infos: &[Given<T>],
    out: Slots<'_, Option<Owned<Pipeline>>>,
    flags_of: fn(&T) -> Flags,
    create: impl Fn(&Given<T>) -> Result<Pipeline> + Sync,
) -> Result
where
    Given<T>: Sync,
{
    let mut places = Vec::from_iter(out.iter_mut().map(|place| place.write(None)));
    crate::thread::run("isogfx-compile", || {
        let mut failures = Vec::new();
        for (place, info) in places.iter_mut().zip(infos) {
            let wider = info.next::<vk::PipelineCreateFlags2CreateInfoKHR>();
            let flags = wider.map_or(flags_of(info), |it| {
                Flags::from_raw(it.flags.as_raw() as u32)
            });
            match create_one(info, flags, &create) {
                Ok(pipeline) => **place = Some(Owned::new(pipeline)),
                Err(code) => failures.push(code),
            }
            if place.is_none() && flags.contains(Flags::EARLY_RETURN_ON_FAILURE) {
                break;
            }
        }
        failures.into_iter().min().map_or(Ok(()), Err)
    })?
}

/// Makes a pipeline unless it has to come from a cache, and tells the application how long that took.
fn create_one<T: vk::TaggedStructure>(
    info: &Given<T>,
    flags: Flags,
    create: impl Fn(&Given<T>) -> Result<Pipeline>,
) -> Result<Pipeline> {
    let start = Instant::now();
    let may_compile = !flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED);
    let made =
        ensure(may_compile, vk::Result::PIPELINE_COMPILE_REQUIRED).and_then(|()| create(info));
    if let Some(feedback) = info.next::<vk::PipelineCreationFeedbackCreateInfo>() {
        let whole = vk::PipelineCreationFeedback {
            flags: vk::PipelineCreationFeedbackFlags::VALID,
            duration: start.elapsed().as_nanos() as u64,
        };
        // SAFETY: the application gives a place for the pipeline, and that many for its stages.
        unsafe {
            feedback.p_pipeline_creation_feedback.write(whole);
            for stage in 0..feedback.pipeline_stage_creation_feedback_count as usize {
                let place = feedback.p_pipeline_stage_creation_feedbacks.add(stage);
                place.write(Default::default());
            }
        }
    }
    made
}

entry_points!(
    fn vkCreateGraphicsPipelines(
        device: Ref<Device>,
        _cache: Option<Ref<PipelineCache>>,
        count: u32,
        #[len(count)] infos: &[Given<vk::GraphicsPipelineCreateInfo>],
        _allocator: Allocator,
        #[len(count)] out: Slots<Option<Owned<Pipeline>>>,
    ) -> Result {
        let create = |info: &_| {
            Ok(Pipeline::Graphics(
                GraphicsPipeline::new(&device, info)?.into(),
            ))
        };
        create_each(infos, out, |info| info.flags, create)
    }

    fn vkCreateComputePipelines(
        device: Ref<Device>,
        _cache: Option<Ref<PipelineCache>>,
        count: u32,
        #[len(count)] infos: &[Given<vk::ComputePipelineCreateInfo>],
        _allocator: Allocator,
        #[len(count)] out: Slots<Option<Owned<Pipeline>>>,
    ) -> Result {
        let create = |info: &_| ComputePipeline::new(&device, info).map(Pipeline::Compute);
        create_each(infos, out, |info| info.flags, create)
    }

    fn vkDestroyPipeline(
        _device: Ref<Device>,
        _pipeline: Option<Owned<Pipeline>>,
        _allocator: Allocator,
    ) {
    }
);
