//! What each driver does, and the places where this crate goes below wgpu's safe interface.

use isogfx_api::{Error, Result};
use wgpu::wgc::resource;
use wgpu::{Backend, Features};

/// Set to 1, it has each shader written for all three drivers, and turns on every workaround.
const PORTABILITY_VARIABLE: &str = "ISOGFX_CHECK_PORTABILITY";

/// What a driver does, as wgpu and naga use it. The default promises nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    /// It runs on the CPU, where other things are cheap than on a GPU.
    pub on_cpu: bool,
    /// Past the end of a buffer's binding, it reads zero and writes nothing.
    pub robust_buffers: bool,
    /// Outside an image, it reads zero and writes nothing.
    pub robust_images: bool,
    /// A storage binding with a dynamic offset ends where its range does, not where its buffer does.
    pub sizes_dynamic_storage: bool,
    /// It has `gl_PointSize` and `gl_PointCoord`.
    pub point_sizes: bool,
    /// It has `gl_DrawID`, `gl_BaseVertex` and `gl_BaseInstance`.
    pub draw_parameters: bool,
    /// Its compute shaders have barriers that order memory and do not wait.
    pub fences: bool,
    pub subgroup_barriers: bool,
    pub vertex_subgroups: bool,
    /// It can make writes to a buffer visible to other workgroups.
    pub coherent_buffers: bool,
    pub early_depth_tests: bool,
    /// `discard` ends the invocation, which does not go on as a helper.
    pub discard_ends: bool,
    /// Its compiler does not assume that no float is a NaN.
    pub keeps_nans: bool,
    /// Its compiler can store to any part of a variable by an index that varies. FXC cannot.
    pub indexes_all_stores: bool,
    /// It takes the timestamps of a pass that has no work.
    pub times_empty_passes: bool,
    /// It never assumes that a loop ends, as compilers for C++ and Metal may.
    pub keeps_endless_loops: bool,
    /// It zeroes shared memory faster than a shader can.
    pub zeroes_shared_memory: bool,
    /// The bytes of shared memory up to which arrays may get a spare element. Stores that are out of
    /// range go there, and so need no branch. That pays on a CPU; on a GPU the memory is dearer.
    pub shared_memory_with_spares: u32,
}

impl Target {
    /// What every driver of a graphics API does, on a device with these features.
    pub fn of_backend(backend: Backend, features: Features) -> Self {
        let [metal, directx] = [Backend::Metal, Backend::Dx12].map(|it| it == backend);
        Self {
            robust_buffers: directx,
            robust_images: directx,
            sizes_dynamic_storage: !directx,
            point_sizes: !directx,
            // For Metal, naga writes a barrier that waits, which divergent code must not have.
            fences: !metal,
            subgroup_barriers: features.contains(Features::SUBGROUP | Features::SUBGROUP_BARRIER),
            vertex_subgroups: features.contains(Features::SUBGROUP_VERTEX),
            coherent_buffers: features.contains(Features::MEMORY_DECORATION_COHERENT),
            early_depth_tests: features.contains(Features::SHADER_EARLY_DEPTH_TEST),
            indexes_all_stores: !directx,
            times_empty_passes: !metal,
            ..Self::default()
        }
    }

    /// What the driver behind a device does.
    pub fn of_device(adapter: &wgpu::Adapter, device: &wgpu::Device) -> Self {
        let (info, features) = (adapter.get_info(), device.features());
        let (common, vulkan) = (
            Self::of_backend(info.backend, features),
            vulkan_features(device),
        );
        let on_cpu = info.device_type == wgpu::DeviceType::Cpu;
        // These need shader model 6, and so tell that wgpu has found DXC.
        let has_dxc = adapter
            .features()
            .intersects(Features::SUBGROUP | Features::SHADER_INT64);
        Self {
            on_cpu,
            robust_buffers: common.robust_buffers || vulkan.robust_buffers,
            robust_images: common.robust_images || vulkan.robust_images,
            // Without multi-draw, wgpu makes the draws one by one, and each has the index 0.
            draw_parameters: vulkan.multi_draw && features.contains(Features::SHADER_DRAW_INDEX),
            // wgpu leaves fast math on in Metal and in HLSL, and Vulkan lets any driver assume as much.
            keeps_nans: info.backend == Backend::Vulkan && info.driver == "NVIDIA",
            // NVIDIA's Vulkan driver keeps a killed invocation in its loop, as HLSL and MSL do.
            discard_ends: info.backend == Backend::Vulkan && on_cpu,
            indexes_all_stores: common.indexes_all_stores || has_dxc,
            // lavapipe gives LLVM no promise of progress, and our own driver assumes none.
            keeps_endless_loops: info.driver == "llvmpipe" || info.name == "isogfx CPU",
            zeroes_shared_memory: info.backend == Backend::Vulkan
                && !info.driver.starts_with("SwiftShader"),
            shared_memory_with_spares: if on_cpu {
                device.limits().max_compute_workgroup_storage_size
            } else {
                0
            },
            ..common
        }
    }

    /// The same driver with every workaround that refuses no shader, so that one machine runs them all.
    pub fn cautious(self) -> Self {
        Self {
            point_sizes: self.point_sizes,
            fences: self.fences,
            subgroup_barriers: self.subgroup_barriers,
            vertex_subgroups: self.vertex_subgroups,
            coherent_buffers: self.coherent_buffers,
            early_depth_tests: self.early_depth_tests,
            ..Self::default()
        }
    }
}

/// Whether the user asks for the check of portability.
pub fn checks_portability() -> Result<bool> {
    let wanted = std::env::var_os(PORTABILITY_VARIABLE).is_some_and(|value| value == "1");
    if wanted && !cfg!(feature = "check-portability") {
        return Err(Error::NoDevice {
            reason: format!(
                "{PORTABILITY_VARIABLE}=1 needs a build with the `check-portability` feature"
            ),
        });
    }
    Ok(wanted)
}

/// The features of a Vulkan device that wgpu enables where they exist, and does not report.
#[derive(Default)]
struct VulkanFeatures {
    robust_buffers: bool,
    robust_images: bool,
    multi_draw: bool,
}

/// Only speed and the value of a stray read depend on these: wgpu keeps accesses safe in any case.
#[cfg(any(windows, target_os = "linux", target_os = "freebsd"))]
fn vulkan_features(device: &wgpu::Device) -> VulkanFeatures {
    use ash::vk;

    // SAFETY: the Vulkan device is only asked questions, and is neither changed nor destroyed.
    let Some(vulkan) = (unsafe { device.as_hal::<wgpu::hal::api::Vulkan>() }) else {
        return VulkanFeatures::default();
    };
    let (instance, physical) = (vulkan.shared_instance(), vulkan.raw_physical_device());
    if instance.instance_api_version() < vk::API_VERSION_1_1 {
        return VulkanFeatures::default();
    }
    let mut robustness = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
    let mut all = vk::PhysicalDeviceFeatures2::default();
    // A driver may have the extension only for its null descriptors, as MoltenVK does.
    if vulkan
        .enabled_device_extensions()
        .contains(&ash::ext::robustness2::NAME)
    {
        all = all.push_next(&mut robustness);
    }
    // SAFETY: an instance of Vulkan 1.1 has this function, the physical device is the instance's
    // own, and the chain holds only a structure of an extension that the device has.
    unsafe {
        instance
            .raw_instance()
            .get_physical_device_features2(physical, &mut all)
    };
    VulkanFeatures {
        multi_draw: all.features.multi_draw_indirect == vk::TRUE,
        robust_buffers: robustness.robust_buffer_access2 == vk::TRUE,
        robust_images: robustness.robust_image_access2 == vk::TRUE,
    }
}

#[cfg(not(any(windows, target_os = "linux", target_os = "freebsd")))]
fn vulkan_features(_: &wgpu::Device) -> VulkanFeatures {
    VulkanFeatures::default()
}

/// What wgpu says to a look at none of a buffer's bytes, which tells whether it is destroyed or
/// mapped. It is `None` for a buffer that `is_ours` denies.
pub fn try_mapping(
    buffer: &wgpu::Buffer,
    is_ours: impl FnOnce(&resource::Buffer) -> bool,
) -> Option<Result<(), resource::BufferAccessError>> {
    // SAFETY: the buffer is neither mapped nor unmapped here, and none of its memory is touched.
    let core = unsafe { buffer.as_core() }?;
    is_ours(&core).then(|| core.get_mapped_range(0, Some(0)).map(drop))
}

/// Makes a shader module from what [`lower`](crate::lower::lower) gave.
pub fn shader_module(
    device: &wgpu::Device,
    label: &str,
    lowered: naga::Module,
) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Naga(std::borrow::Cow::Owned(lowered));
    let checks = wgpu::ShaderRuntimeChecks {
        force_loop_bounding: false,
        ..wgpu::ShaderRuntimeChecks::checked()
    };
    // SAFETY: every check stays on but the bound on loops, and the lowering gives that bound itself
    // to each loop that it cannot prove to end, unless the driver assumes nothing of such loops.
    unsafe {
        device.create_shader_module_trusted(
            wgpu::ShaderModuleDescriptor {
                label: Some(label),
                source,
            },
            checks,
        )
    }
}
