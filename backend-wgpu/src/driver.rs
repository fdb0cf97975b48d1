//! What each driver does, and the two places where this crate goes below wgpu's safe interface.

use isogfx_api::{Error, Result};

/// Set to 1, it has each shader written for all three drivers, and turns off the tuning for this one.
const PORTABILITY_VARIABLE: &str = "ISOGFX_CHECK_PORTABILITY";

/// What the driver does for shaders.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target {
    /// It runs on the CPU, where other things are cheap than on a GPU.
    pub on_cpu: bool,
    /// Past the end of a buffer or an image, it reads zero and writes nothing.
    pub robust_access: bool,
    /// It has `gl_PointSize` and `gl_PointCoord`.
    pub point_sizes: bool,
    /// It has barriers that order memory and do not wait.
    pub memory_barriers: bool,
    pub subgroup_barriers: bool,
    pub vertex_subgroups: bool,
    /// It can make writes to a buffer visible to other workgroups.
    pub coherent_buffers: bool,
    pub early_depth_tests: bool,
    /// It never assumes that a loop ends, as compilers for C++ and Metal may.
    pub keeps_endless_loops: bool,
    /// It zeroes shared memory faster than a shader can.
    pub zeroes_shared_memory: bool,
    /// The bytes of shared memory up to which arrays may get a spare element. Stores that are out of
    /// range go there, and so need no branch. That pays on a CPU; on a GPU the memory is dearer.
    pub shared_memory_with_spares: u32,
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

/// What the driver behind a device does for shaders. Unless `tuned`, the paths of other adapters
/// are taken, so that lavapipe can test them.
pub fn target(device: &wgpu::Device, tuned: bool) -> Target {
    let (adapter, features) = (device.adapter_info(), device.features());
    let (backend, driver) = (adapter.backend, adapter.driver);
    let on_cpu = tuned && adapter.device_type == wgpu::DeviceType::Cpu;
    Target {
        on_cpu,
        robust_access: backend == wgpu::Backend::Dx12 || has_vulkan_robustness(device),
        point_sizes: matches!(backend, wgpu::Backend::Vulkan | wgpu::Backend::Metal),
        // For the others, naga writes a barrier that waits, which divergent code must not have.
        memory_barriers: backend == wgpu::Backend::Vulkan,
        subgroup_barriers: features
            .contains(wgpu::Features::SUBGROUP | wgpu::Features::SUBGROUP_BARRIER),
        vertex_subgroups: features.contains(wgpu::Features::SUBGROUP_VERTEX),
        coherent_buffers: features.contains(wgpu::Features::MEMORY_DECORATION_COHERENT),
        early_depth_tests: features.contains(wgpu::Features::SHADER_EARLY_DEPTH_TEST),
        // lavapipe gives LLVM no promise of progress.
        keeps_endless_loops: tuned && driver == "llvmpipe",
        zeroes_shared_memory: tuned
            && backend == wgpu::Backend::Vulkan
            && !driver.starts_with("SwiftShader"),
        shared_memory_with_spares: if on_cpu {
            device.limits().max_compute_workgroup_storage_size
        } else {
            0
        },
    }
}

/// Only speed and the value of a stray read depend on this: wgpu keeps accesses safe in any case.
#[cfg(any(windows, target_os = "linux", target_os = "freebsd"))]
fn has_vulkan_robustness(device: &wgpu::Device) -> bool {
    // SAFETY: the Vulkan device is only asked for a list, and is neither changed nor destroyed.
    let vulkan = unsafe { device.as_hal::<wgpu::hal::api::Vulkan>() };
    vulkan.is_some_and(|vulkan| {
        vulkan
            .enabled_device_extensions()
            .contains(&c"VK_EXT_robustness2")
    })
}

#[cfg(not(any(windows, target_os = "linux", target_os = "freebsd")))]
fn has_vulkan_robustness(_: &wgpu::Device) -> bool {
    false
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
