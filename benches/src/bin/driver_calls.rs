//! What single calls of Vulkan cost on each driver that the loader finds. The drivers take turns.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each block is a call of Vulkan that keeps its rules"
)]

use std::time::Instant;

use ash::vk;
use isogfx_benches::Result;
use naga::valid::{Capabilities, ValidationFlags, Validator};

/// Calls in one turn, and turns whose median is taken.
const CALLS: u32 = 2000;
const TURNS: usize = 51;

const STORAGE: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
const VERTEX_SHADER: &str = "@vertex fn main() -> @builtin(position) vec4f { return vec4f(2); }";

/// Makes the calls of one turn.
type Turn = fn(&Driver) -> Result<()>;

const ROWS: [(&str, Turn); 6] = [
    ("record a `vkCmdDraw`", Driver::record_draws),
    ("record a `vkCmdDraw`, and run it", |driver| {
        driver.record_draws()?;
        driver.submit_and_wait(&[driver.commands])
    }),
    ("record a `vkCmdCopyBuffer`", Driver::record_copies),
    ("update a descriptor", Driver::update_descriptors),
    ("submit nothing, and wait", |driver| {
        (0..CALLS).try_for_each(|_| driver.submit_and_wait(&[]))
    }),
    ("submit one barrier, and wait", |driver| {
        let nothing = vk::DependencyInfo::default();
        driver.record(|it| unsafe { driver.device.cmd_pipeline_barrier2(it, &nothing) })?;
        (0..CALLS).try_for_each(|_| driver.submit_and_wait(&[driver.commands]))
    }),
];

/// A device with one of each object. They end with the process.
struct Driver {
    name: String,
    device: ash::Device,
    queue: vk::Queue,
    fence: vk::Fence,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    buffer: vk::Buffer,
    set: vk::DescriptorSet,
    pipeline: vk::Pipeline,
}

impl Driver {
    fn open(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<Self> {
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let mut features = vk::PhysicalDeviceVulkan13Features::default()
            .dynamic_rendering(true)
            .synchronization2(true);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .push_next(&mut features);
        unsafe {
            let properties = instance.get_physical_device_properties(physical);
            let device = instance.create_device(physical, &info, None)?;
            let pool = device.create_command_pool(&Default::default(), None)?;
            let one = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            Ok(Self {
                name: properties.device_name_as_c_str()?.to_string_lossy().into(),
                queue: device.get_device_queue(0, 0),
                fence: device.create_fence(&Default::default(), None)?,
                pool,
                commands: device.allocate_command_buffers(&one)?[0],
                buffer: buffer(&device)?,
                set: descriptor_set(&device)?,
                pipeline: pipeline(&device)?,
                device,
            })
        }
    }

    fn record(&self, commands: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        let device = &self.device;
        unsafe {
            device.reset_command_pool(self.pool, Default::default())?;
            device.begin_command_buffer(self.commands, &Default::default())?;
            commands(self.commands);
            Ok(device.end_command_buffer(self.commands)?)
        }
    }

    fn record_draws(&self) -> Result<()> {
        let area = vk::Extent2D::default().width(1).height(1);
        let pass = vk::RenderingInfo::default()
            .render_area(area.into())
            .layer_count(1);
        let device = &self.device;
        self.record(|it| unsafe {
            device.cmd_begin_rendering(it, &pass);
            device.cmd_bind_pipeline(it, vk::PipelineBindPoint::GRAPHICS, self.pipeline);
            (0..CALLS).for_each(|first| device.cmd_draw(it, 3, 1, first, 0));
            device.cmd_end_rendering(it);
        })
    }

    fn record_copies(&self) -> Result<()> {
        let copy = [vk::BufferCopy::default().dst_offset(256).size(256)];
        self.record(|it| {
            for _ in 0..CALLS {
                unsafe {
                    self.device
                        .cmd_copy_buffer(it, self.buffer, self.buffer, &copy)
                };
            }
        })
    }

    fn update_descriptors(&self) -> Result<()> {
        for call in 0..u64::from(CALLS) {
            let range = [vk::DescriptorBufferInfo::default()
                .buffer(self.buffer)
                .offset(call % 2 * 256)
                .range(256)];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(self.set)
                .descriptor_type(STORAGE)
                .buffer_info(&range);
            unsafe { self.device.update_descriptor_sets(&[write], &[]) };
        }
        Ok(())
    }

    fn submit_and_wait(&self, commands: &[vk::CommandBuffer]) -> Result<()> {
        let batch = vk::SubmitInfo::default().command_buffers(commands);
        unsafe {
            self.device.queue_submit(self.queue, &[batch], self.fence)?;
            self.device.wait_for_fences(&[self.fence], true, u64::MAX)?;
            Ok(self.device.reset_fences(&[self.fence])?)
        }
    }
}

fn buffer(device: &ash::Device) -> Result<vk::Buffer> {
    use vk::BufferUsageFlags as Usage;
    let info = vk::BufferCreateInfo::default()
        .size(512)
        .usage(Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
    unsafe {
        let buffer = device.create_buffer(&info, None)?;
        let needed = device.get_buffer_memory_requirements(buffer);
        let memory = vk::MemoryAllocateInfo::default()
            .allocation_size(needed.size)
            .memory_type_index(needed.memory_type_bits.trailing_zeros());
        device.bind_buffer_memory(buffer, device.allocate_memory(&memory, None)?, 0)?;
        Ok(buffer)
    }
}

fn descriptor_set(device: &ash::Device) -> Result<vk::DescriptorSet> {
    let bindings = [vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(STORAGE)
        .descriptor_count(1)
        .stage_flags(vk::ShaderStageFlags::COMPUTE)];
    let sizes = [vk::DescriptorPoolSize::default()
        .ty(STORAGE)
        .descriptor_count(1)];
    let layout = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    let pool = vk::DescriptorPoolCreateInfo::default()
        .max_sets(1)
        .pool_sizes(&sizes);
    unsafe {
        let layouts = [device.create_descriptor_set_layout(&layout, None)?];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(device.create_descriptor_pool(&pool, None)?)
            .set_layouts(&layouts);
        Ok(device.allocate_descriptor_sets(&info)?[0])
    }
}

/// A pipeline that shades its vertices and draws nothing.
fn pipeline(device: &ash::Device) -> Result<vk::Pipeline> {
    let module = naga::front::wgsl::parse_str(VERTEX_SHADER)?;
    let checked =
        Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module)?;
    let code = naga::back::spv::write_vec(&module, &checked, &Default::default(), None)?;
    let code = vk::ShaderModuleCreateInfo::default().code(&code);
    let stages = [vk::PipelineShaderStageCreateInfo::default()
        .stage(vk::ShaderStageFlags::VERTEX)
        .module(unsafe { device.create_shader_module(&code, None) }?)
        .name(c"main")];
    let input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
        .rasterizer_discard_enable(true)
        .line_width(1.0);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .rasterization_state(&rasterization)
        .layout(unsafe { device.create_pipeline_layout(&Default::default(), None) }?);
    let made = unsafe { device.create_graphics_pipelines(Default::default(), &[info], None) };
    Ok(made.map_err(|(_, code)| code)?[0])
}

/// The nanoseconds of a call on each driver.
fn time(drivers: &[Driver], turn: Turn) -> Result<Vec<f64>> {
    let mut times = vec![Vec::new(); drivers.len()];
    for _ in 0..TURNS {
        for (driver, times) in drivers.iter().zip(&mut times) {
            let start = Instant::now();
            turn(driver)?;
            times.push(start.elapsed());
        }
    }
    let median = |mut times: Vec<_>| *times.select_nth_unstable(TURNS / 2).1;
    let of_call = |turn: std::time::Duration| turn.as_nanos() as f64 / f64::from(CALLS);
    Ok(times.into_iter().map(median).map(of_call).collect())
}

fn main() -> Result<()> {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    let loader = unsafe { ash::Entry::load() }?;
    let instance = unsafe { loader.create_instance(&info, None) }?;
    let found = unsafe { instance.enumerate_physical_devices() }?;
    let drivers = found.iter().map(|&it| Driver::open(&instance, it));
    let drivers = drivers.collect::<Result<Vec<_>>>()?;

    let names = Vec::from_iter(drivers.iter().map(|driver| driver.name.as_str()));
    println!("| ns for a call | {} |", names.join(" | "));
    println!("|---|{}", "--:|".repeat(names.len()));
    for (name, turn) in ROWS {
        let times = Vec::from_iter(
            time(&drivers, turn)?
                .iter()
                .map(|time| format!("{time:.1}")),
        );
        println!("| {name} | {} |", times.join(" | "));
    }
    // The drivers' threads are still running, so their libraries must stay loaded.
    std::mem::forget(loader);
    Ok(())
}
