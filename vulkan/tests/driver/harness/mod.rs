//! A device, and short ways to make and run things on it. What is made through it ends with it.

mod graphics;
mod resources;
mod shaders;

use std::ffi::{CStr, c_char};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex};

use ash::vk;
pub use graphics::*;
use isogfx_vulkan as _;
pub use resources::*;
pub use shaders::*;

unsafe extern "system" {
    fn vkGetInstanceProcAddr(instance: vk::Instance, name: *const c_char)
    -> vk::PFN_vkVoidFunction;
}

/// A timeout, in nanoseconds, that only a hang reaches.
pub const PATIENCE: u64 = 300_000_000_000;

/// The driver's global commands. They come from the library that `ISOGFX_TEST_LOADER` names, if it is set.
pub fn entry() -> ash::Entry {
    static LOADER: LazyLock<Option<libloading::Library>> = LazyLock::new(|| {
        let open = |name| unsafe { libloading::Library::new(name) }.unwrap();
        std::env::var_os("ISOGFX_TEST_LOADER").map(open)
    });
    unsafe {
        let get_instance_proc_addr = match &*LOADER {
            Some(loader) => *loader.get(b"vkGetInstanceProcAddr").unwrap(),
            None => vkGetInstanceProcAddr as vk::PFN_vkGetInstanceProcAddr,
        };
        ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr,
        })
    }
}

type Cleanup = Box<dyn FnOnce(&ash::Device) + Send>;

/// An instance, its device with every feature of Vulkan 1.3 that is offered, and its queue.
pub struct Gpu {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    device: ash::Device,
    pub queue: Mutex<vk::Queue>,
    cleanups: Mutex<Vec<Cleanup>>,
}

impl Deref for Gpu {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.device
    }
}

impl Gpu {
    pub fn open() -> Self {
        Self::open_with(&[], &[])
    }

    /// Opens it with these extensions.
    pub fn open_with(of_instance: &[&CStr], of_device: &[&CStr]) -> Self {
        let [of_instance, of_device] = [of_instance, of_device]
            .map(|names| Vec::from_iter(names.iter().map(|it| it.as_ptr())));
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let mut features11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut features12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut features13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut features11)
            .push_next(&mut features12)
            .push_next(&mut features13);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        unsafe {
            let info = vk::InstanceCreateInfo::default()
                .application_info(&application)
                .enabled_extension_names(&of_instance);
            let instance = entry().create_instance(&info, None).unwrap();
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            instance.get_physical_device_features2(physical, &mut features);
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&of_device)
                .push_next(&mut features);
            let device = instance.create_device(physical, &info, None).unwrap();
            Self {
                queue: device.get_device_queue(0, 0).into(),
                instance,
                physical,
                device,
                cleanups: Mutex::default(),
            }
        }
    }

    /// Gives a new object, which `destroy` ends along with the device.
    pub fn own<T: Copy + Send + 'static>(
        &self,
        made: ash::prelude::VkResult<T>,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>),
    ) -> T {
        let object = made.unwrap();
        let cleanup = move |device: &ash::Device| unsafe { destroy(device, object, None) };
        self.cleanups.lock().unwrap().push(Box::new(cleanup));
        object
    }

    /// How many objects it owns.
    #[allow(dead_code, reason = "only the test of growth needs it")]
    pub fn object_count(&self) -> usize {
        self.cleanups.lock().unwrap().len()
    }

    /// Waits for all work, and destroys all objects but the first `kept`.
    pub fn destroy_all_but(&self, kept: usize) {
        _ = unsafe { self.device_wait_idle() };
        for cleanup in self.cleanups.lock().unwrap().drain(kept..).rev() {
            cleanup(self);
        }
    }

    /// A primary command buffer, from a pool of its own.
    pub fn record(&self, commands: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        self.record_within(None, commands)
    }

    /// A command buffer, which is secondary if it inherits.
    pub fn record_within(
        &self,
        inheritance: Option<&vk::CommandBufferInheritanceInfo>,
        commands: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        use vk::CommandBufferUsageFlags as Usage;
        unsafe {
            let pool = self.create_command_pool(&Default::default(), None);
            let mut info = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.own(pool, ash::Device::destroy_command_pool))
                .command_buffer_count(1);
            let mut begin = vk::CommandBufferBeginInfo::default().flags(Usage::SIMULTANEOUS_USE);
            if let Some(inheritance) = inheritance {
                info.level = vk::CommandBufferLevel::SECONDARY;
                begin = begin.inheritance_info(inheritance);
                if inheritance.render_pass != vk::RenderPass::null() {
                    begin.flags |= Usage::RENDER_PASS_CONTINUE;
                }
            }
            let buffer = self.allocate_command_buffers(&info).unwrap()[0];
            self.begin_command_buffer(buffer, &begin).unwrap();
            commands(buffer);
            self.end_command_buffer(buffer).unwrap();
            buffer
        }
    }

    pub fn fence(&self) -> vk::Fence {
        let fence = unsafe { self.create_fence(&Default::default(), None) };
        self.own(fence, ash::Device::destroy_fence)
    }

    /// Submits batches, and gives their fence.
    pub fn submit(&self, batches: &[vk::SubmitInfo]) -> ash::prelude::VkResult<vk::Fence> {
        let (fence, queue) = (self.fence(), self.queue.lock().unwrap());
        unsafe { self.queue_submit(*queue, batches, fence) }.map(|()| fence)
    }

    /// Records commands and submits them, and gives their fence.
    pub fn start(&self, commands: impl FnOnce(vk::CommandBuffer)) -> vk::Fence {
        let buffers = [self.record(commands)];
        let batch = vk::SubmitInfo::default().command_buffers(&buffers);
        self.submit(&[batch]).unwrap()
    }

    pub fn wait(&self, fence: vk::Fence) {
        unsafe { self.wait_for_fences(&[fence], true, PATIENCE) }.unwrap();
    }

    /// Runs commands to their end.
    pub fn run(&self, commands: impl FnOnce(vk::CommandBuffer)) {
        self.wait(self.start(|buffer| {
            commands(buffer);
            self.barrier(buffer);
        }));
    }

    /// Orders everything, outside a render pass.
    pub fn barrier(&self, commands: vk::CommandBuffer) {
        let stages = vk::PipelineStageFlags::ALL_COMMANDS | vk::PipelineStageFlags::HOST;
        let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        let all = [vk::MemoryBarrier::default()
            .src_access_mask(access)
            .dst_access_mask(access)];
        let flags = vk::DependencyFlags::empty();
        unsafe { self.cmd_pipeline_barrier(commands, stages, stages, flags, &all, &[], &[]) };
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.destroy_all_but(0);
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
