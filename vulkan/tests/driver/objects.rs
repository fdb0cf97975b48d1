//! What Vulkan 1.3 adds to the making of objects.

use ash::vk::{self, PipelineCreateFlags as Flags};

use crate::harness::*;

#[test]
fn private_data_is_kept_by_object_and_slot_and_ends_with_either() {
    let gpu = Gpu::open();
    unsafe {
        let slot = || {
            gpu.create_private_data_slot(&Default::default(), None)
                .unwrap()
        };
        let event = || gpu.create_event(&Default::default(), None).unwrap();
        let (first, second, old) = (slot(), slot(), event());
        gpu.set_private_data(old, first, 1).unwrap();
        gpu.set_private_data(old, first, 2).unwrap();
        gpu.set_private_data(gpu.handle(), second, 3).unwrap();
        assert_eq!(
            [first, second].map(|it| gpu.get_private_data(old, it)),
            [2, 0]
        );
        assert_eq!(gpu.get_private_data(gpu.handle(), second), 3);
        // The new objects are likely to get the handles of the old ones.
        gpu.destroy_event(old, None);
        let new = gpu.own(Ok(event()), ash::Device::destroy_event);
        gpu.destroy_private_data_slot(second, None);
        let third = slot();
        assert_eq!(gpu.get_private_data(new, first), 0);
        assert_eq!(gpu.get_private_data(gpu.handle(), third), 0);
        for slot in [first, third] {
            gpu.destroy_private_data_slot(slot, None);
        }
    }
}

#[test]
fn a_pipeline_that_may_not_be_compiled_fails_alone_unless_it_asks_for_an_early_return() {
    let gpu = Gpu::open();
    let code = spirv("@compute @workgroup_size(1) fn main() {}");
    let mut inline = vk::ShaderModuleCreateInfo::default().code(&code);
    let stage = vk::PipelineShaderStageCreateInfo::default()
        .stage(vk::ShaderStageFlags::COMPUTE)
        .name(c"main")
        .push_next(&mut inline);
    let plain = vk::ComputePipelineCreateInfo::default()
        .stage(stage)
        .layout(gpu.bindings(&[]).layout);
    let cached = plain.flags(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED);
    let last = plain.flags(cached.flags | Flags::EARLY_RETURN_ON_FAILURE);
    let mut feedback = vk::PipelineCreationFeedback::default();
    let mut asked =
        vk::PipelineCreationFeedbackCreateInfo::default().pipeline_creation_feedback(&mut feedback);
    let infos = [cached, plain.push_next(&mut asked), last, plain];
    let made = unsafe { gpu.create_compute_pipelines(Default::default(), &infos, None) };
    let (pipelines, code) = made.unwrap_err();
    gpu.own(Ok(pipelines[1]), ash::Device::destroy_pipeline);
    assert_eq!(code, vk::Result::PIPELINE_COMPILE_REQUIRED);
    let exist = Vec::from_iter(pipelines.iter().map(|&it| it != vk::Pipeline::null()));
    assert_eq!(exist, [false, true, false, false]);
    assert_eq!(feedback.flags, vk::PipelineCreationFeedbackFlags::VALID);
}

#[test]
fn a_description_needs_the_memory_that_its_image_does() {
    let gpu = Gpu::open();
    let image = gpu.image(Image::describe(FLOAT, [33, 7]).mip_levels(3));
    let info = vk::DeviceImageMemoryRequirements::default().create_info(&image.info);
    let mut foreseen = vk::MemoryRequirements2::default();
    let needed = unsafe {
        gpu.get_device_image_memory_requirements(&info, &mut foreseen);
        gpu.get_image_memory_requirements(image.handle)
    };
    let foreseen = foreseen.memory_requirements;
    assert_eq!(
        (foreseen.size, foreseen.alignment),
        (needed.size, needed.alignment)
    );
}
