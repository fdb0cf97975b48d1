//! Shaders, their descriptors, and compute pipelines.

use ash::vk;
use naga::valid::{Capabilities, ValidationFlags, Validator};

use super::{Buffer, Gpu};

pub const ALL_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::ALL;

/// A pipeline layout of one set and 16 bytes of push constants, with a set for it.
#[derive(Clone, Copy)]
pub struct Bindings {
    pub layout: vk::PipelineLayout,
    pub set_layout: vk::DescriptorSetLayout,
    pub set: vk::DescriptorSet,
}

/// The SPIR-V of WGSL, with Vulkan's y, and with no checks of its own.
pub fn spirv(wgsl: &str) -> Vec<u32> {
    let module = naga::front::wgsl::parse_str(wgsl);
    let module = module.unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
    let options = naga::back::spv::Options {
        flags: naga::back::spv::WriterFlags::empty(),
        force_loop_bounding: false,
        ..Default::default()
    };
    naga::back::spv::write_vec(&module, &info.unwrap(), &options, None).unwrap()
}

/// A module of these instructions, whose ids are below `bound`.
#[allow(dead_code, reason = "only some tests need what WGSL lacks")]
pub fn assemble(code: &[(spirv::Op, &[u32])], bound: u32) -> Vec<u32> {
    let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0000, 0, bound, 0];
    for &(op, operands) in code {
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    }
    words
}

pub fn whole(buffer: Buffer) -> vk::DescriptorBufferInfo {
    vk::DescriptorBufferInfo::default()
        .buffer(buffer.handle)
        .range(vk::WHOLE_SIZE)
}

pub fn binding(index: u32, ty: vk::DescriptorType) -> vk::DescriptorSetLayoutBinding<'static> {
    vk::DescriptorSetLayoutBinding::default()
        .binding(index)
        .descriptor_type(ty)
        .descriptor_count(1)
        .stage_flags(match ty {
            vk::DescriptorType::INPUT_ATTACHMENT => vk::ShaderStageFlags::FRAGMENT,
            _ => ALL_STAGES,
        })
}

impl Bindings {
    /// The start of a write to its set.
    pub fn write<'a>(&self, binding: u32, ty: vk::DescriptorType) -> vk::WriteDescriptorSet<'a> {
        vk::WriteDescriptorSet::default()
            .dst_set(self.set)
            .dst_binding(binding)
            .descriptor_type(ty)
    }
}

impl Gpu {
    pub fn shader(&self, words: &[u32]) -> vk::ShaderModule {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        let module = unsafe { self.create_shader_module(&info, None) };
        self.own(module, ash::Device::destroy_shader_module)
    }

    /// Bindings that have no set.
    pub fn layouts(
        &self,
        entries: &[vk::DescriptorSetLayoutBinding],
        flags: vk::DescriptorSetLayoutCreateFlags,
    ) -> Bindings {
        let constants = [vk::PushConstantRange::default()
            .stage_flags(ALL_STAGES)
            .size(16)];
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .bindings(entries)
            .flags(flags);
        let set_layout = unsafe { self.create_descriptor_set_layout(&info, None) };
        let layouts = [self.own(set_layout, ash::Device::destroy_descriptor_set_layout)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&layouts)
            .push_constant_ranges(&constants);
        let layout = unsafe { self.create_pipeline_layout(&info, None) };
        Bindings {
            layout: self.own(layout, ash::Device::destroy_pipeline_layout),
            set_layout: layouts[0],
            set: vk::DescriptorSet::null(),
        }
    }

    pub fn bindings(&self, entries: &[vk::DescriptorSetLayoutBinding]) -> Bindings {
        let size = |entry: &vk::DescriptorSetLayoutBinding| vk::DescriptorPoolSize {
            ty: entry.descriptor_type,
            descriptor_count: entry.descriptor_count.max(1),
        };
        let sizes = Vec::from_iter(entries.iter().map(size));
        let mut blocks = vk::DescriptorPoolInlineUniformBlockCreateInfo::default()
            .max_inline_uniform_block_bindings(entries.len() as u32);
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes)
            .push_next(&mut blocks);
        let pool = unsafe { self.create_descriptor_pool(&info, None) };
        let bindings = self.layouts(entries, Default::default());
        let allocation = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.own(pool, ash::Device::destroy_descriptor_pool))
            .set_layouts(std::slice::from_ref(&bindings.set_layout));
        let set = unsafe { self.allocate_descriptor_sets(&allocation) }.unwrap()[0];
        Bindings { set, ..bindings }
    }

    /// Bindings of these storage buffers, from 0 on.
    pub fn storage(&self, buffers: &[Buffer]) -> Bindings {
        let ty = vk::DescriptorType::STORAGE_BUFFER;
        let entries = (0..buffers.len() as u32).map(|index| binding(index, ty));
        let bindings = self.bindings(&Vec::from_iter(entries));
        let infos = Vec::from_iter(buffers.iter().copied().map(whole));
        unsafe { self.update_descriptor_sets(&[bindings.write(0, ty).buffer_info(&infos)], &[]) };
        bindings
    }

    /// Tries to make a compute pipeline of the entry point `main`.
    pub fn try_compute(
        &self,
        words: &[u32],
        bindings: Bindings,
        constants: &vk::SpecializationInfo,
    ) -> ash::prelude::VkResult<vk::Pipeline> {
        self.try_compute_of(self.shader(words), bindings, constants)
    }

    pub fn try_compute_of(
        &self,
        module: vk::ShaderModule,
        bindings: Bindings,
        constants: &vk::SpecializationInfo,
    ) -> ash::prelude::VkResult<vk::Pipeline> {
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(c"main")
            .specialization_info(constants);
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage)
            .layout(bindings.layout);
        let made = unsafe { self.create_compute_pipelines(Default::default(), &[info], None) };
        let pipeline = made.map_err(|(_, code)| code)?[0];
        Ok(self.own(Ok(pipeline), ash::Device::destroy_pipeline))
    }

    pub fn compute(&self, wgsl: &str, bindings: Bindings) -> vk::Pipeline {
        self.try_compute(&spirv(wgsl), bindings, &Default::default())
            .unwrap()
    }

    /// Binds a compute pipeline and its set.
    pub fn bind(
        &self,
        commands: vk::CommandBuffer,
        pipeline: vk::Pipeline,
        bindings: Bindings,
        offsets: &[u32],
    ) {
        let (point, sets) = (vk::PipelineBindPoint::COMPUTE, [bindings.set]);
        unsafe {
            self.cmd_bind_pipeline(commands, point, pipeline);
            self.cmd_bind_descriptor_sets(commands, point, bindings.layout, 0, &sets, offsets);
        }
    }

    /// Runs one workgroup.
    pub fn dispatch(
        &self,
        commands: vk::CommandBuffer,
        pipeline: vk::Pipeline,
        bindings: Bindings,
    ) {
        self.bind(commands, pipeline, bindings, &[]);
        unsafe { self.cmd_dispatch(commands, 1, 1, 1) };
    }

    /// Pushes constants from this word on.
    pub fn push<T: bytemuck::Pod>(
        &self,
        commands: vk::CommandBuffer,
        layout: vk::PipelineLayout,
        word: u32,
        values: &[T],
    ) {
        let bytes = bytemuck::cast_slice(values);
        unsafe { self.cmd_push_constants(commands, layout, ALL_STAGES, 4 * word, bytes) };
    }
}
