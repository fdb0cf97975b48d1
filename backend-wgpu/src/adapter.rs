//! Finds adapters, tells what they offer, and opens one.

use std::sync::LazyLock;

use isogfx_api::{Backend, DeviceInfo, DeviceOptions, Error, Features, Limits, Result, backend};
use wgpu::Features as Native;

use crate::device::Device;
use crate::gpu::Gpu;

/// One for the process: some drivers crash when they are unloaded while another thread loads them.
static INSTANCE: LazyLock<wgpu::Instance> = LazyLock::new(|| {
    // wgpu would load validation layers in every debug build. `WGPU_VALIDATION=1` still does.
    let flags = wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
    let descriptor = wgpu::InstanceDescriptor {
        flags,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    wgpu::Instance::new(descriptor.with_env())
});

/// What each optional feature needs of wgpu. Those that need nothing are emulated.
const FEATURES: &[(Features, Native)] = &[
    (Features::F64, Native::SHADER_F64),
    (Features::F16, Native::SHADER_F16),
    (Features::I64, Native::SHADER_INT64),
    (Features::SMALL_INTEGERS, Native::empty()),
    (Features::SUBGROUPS, Native::SUBGROUP),
    (Features::BINDING_ARRAYS, Native::empty()),
    (Features::CLIP_DISTANCES, Native::CLIP_DISTANCES),
    (Features::CULL_DISTANCES, Native::empty()),
    (Features::PRIMITIVE_ID, Native::PRIMITIVE_INDEX),
    (Features::VERTEX_STORES, Native::VERTEX_WRITABLE_STORAGE),
    (Features::WIREFRAME, Native::POLYGON_MODE_LINE),
    (Features::POLYGON_POINTS, Native::POLYGON_MODE_POINT),
    (Features::DEPTH_CLAMP, Native::DEPTH_CLIP_CONTROL),
    (Features::NORM16_FORMATS, Native::TEXTURE_FORMAT_16BIT_NORM),
    (Features::BC_FORMATS, Native::TEXTURE_COMPRESSION_BC),
    (Features::TIMESTAMP_QUERIES, Native::TIMESTAMP_QUERY),
    (Features::OCCLUSION_QUERIES, Native::empty()),
    (Features::DUAL_SOURCE_BLENDING, Native::DUAL_SOURCE_BLENDING),
    (Features::FLOAT_ATOMICS, Native::empty()),
    (Features::MULTIVIEW, Native::empty()),
    (
        Features::I64_ATOMICS,
        Native::SHADER_INT64_ATOMIC_ALL_OPS.union(Native::SHADER_INT64),
    ),
];

/// What is used wherever the adapter has it. Work that needs a missing one is refused.
const USED_IF_PRESENT: &[Native] = &[
    Native::IMMEDIATES,
    Native::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES,
    Native::ADDRESS_MODE_CLAMP_TO_BORDER,
    Native::DEPTH32FLOAT_STENCIL8,
    Native::FLOAT32_FILTERABLE,
    Native::FLOAT32_BLENDABLE,
    Native::RG11B10UFLOAT_RENDERABLE,
    Native::BGRA8UNORM_STORAGE,
    Native::TEXTURE_COMPRESSION_BC_SLICED_3D.union(Native::TEXTURE_COMPRESSION_BC),
    Native::INDIRECT_FIRST_INSTANCE,
    Native::UNRESTRICTED_BYTES_PER_ROW,
    Native::SHADER_EARLY_DEPTH_TEST,
    Native::SUBGROUP_BARRIER,
    Native::SUBGROUP_VERTEX,
    Native::MEMORY_DECORATION_COHERENT,
    Native::SHADER_DRAW_INDEX,
    Native::MULTISAMPLE_ARRAY,
];

/// The elements of an array of resources are bound one by one, and chosen by a `switch`.
const MAX_BINDING_ARRAY_SIZE: u32 = 256;

/// What each adapter offers, best first.
///
/// `WGPU_BACKEND`, `WGPU_ADAPTER_NAME` and `WGPU_POWER_PREF` are honoured.
pub fn adapters() -> Vec<DeviceInfo> {
    ranked_adapters().iter().map(offered).collect()
}

/// Opens a device on the one of [`adapters`] that `options` choose.
///
/// # Errors
///
/// If there is none, or it lacks a feature or a limit that `options` require.
pub fn open(options: &DeviceOptions) -> Result<isogfx_api::Device> {
    isogfx_api::Device::from_backend(open_backend(options)?, options)
}

/// As [`open`], but gives the back end itself, with no validation in front of it.
///
/// # Safety
///
/// It trusts its caller, so every call must keep the rules of [`backend`]. Those of
/// [`isogfx_api::Device::from_backend`] do.
pub unsafe fn open_raw(options: &DeviceOptions) -> Result<Box<dyn backend::Device>> {
    open_backend(options)
}

fn open_backend(options: &DeviceOptions) -> Result<Box<dyn backend::Device>> {
    let adapter = chosen_adapter(options)?;
    let (info, descriptor) = request(&adapter, options)?;
    let (device, queue) =
        pollster::block_on(adapter.request_device(&descriptor)).map_err(|error| {
            Error::NoDevice {
                reason: format!("{}: {error}", info.name),
            }
        })?;
    Ok(Box::new(Device::new(
        info,
        Gpu::own(INSTANCE.clone(), device, queue)?,
    )))
}

fn chosen_adapter(options: &DeviceOptions) -> Result<wgpu::Adapter> {
    let mut adapters = ranked_adapters();
    if adapters.is_empty() {
        let reason = match wanted_name() {
            Some(name) => format!(
                "wgpu found no adapter with `{name}` in its name, as WGPU_ADAPTER_NAME asks"
            ),
            None => "wgpu found no Vulkan, Metal or DirectX 12 adapter".to_owned(),
        };
        return Err(Error::NoDevice { reason });
    }
    let offers: Vec<_> = adapters.iter().map(offered).collect();
    Ok(adapters.swap_remove(options.adapter.find(&offers)?))
}

/// What a device with these options has, and what wgpu is asked for to that end.
pub(crate) fn request(
    adapter: &wgpu::Adapter,
    options: &DeviceOptions,
) -> Result<(DeviceInfo, wgpu::DeviceDescriptor<'static>)> {
    let info = options.grant(&offered(adapter))?;
    let granted = FEATURES
        .iter()
        .filter(|(feature, _)| info.features.contains(*feature))
        .map(|(_, native)| native);
    // On Metal, a subgroup's barrier stands in for a fence on shared memory.
    let for_fences =
        (adapter.get_info().backend == wgpu::Backend::Metal).then_some(&Native::SUBGROUP);
    let available = granted
        .chain(USED_IF_PRESENT)
        .chain(for_fences)
        .filter(|&&native| adapter.features().contains(native));
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("isogfx"),
        required_features: available.fold(Native::empty(), |all, &native| all | native),
        // Emulation takes bindings and varyings beyond those that the user was granted.
        required_limits: wgpu::Limits {
            max_compute_workgroups_per_dimension: info.limits.max_workgroups,
            ..adapter.limits()
        },
        ..Default::default()
    };
    Ok((info, descriptor))
}

fn wanted_name() -> Option<String> {
    std::env::var("WGPU_ADAPTER_NAME")
        .ok()
        .map(|name| name.to_lowercase())
}

fn ranked_adapters() -> Vec<wgpu::Adapter> {
    if wgpu::Instance::enabled_backend_features().is_empty() {
        return Vec::new();
    }
    let mut adapters = pollster::block_on(INSTANCE.enumerate_adapters(wgpu::Backends::all()));
    if let Some(name) = wanted_name() {
        adapters.retain(|adapter| adapter.get_info().name.to_lowercase().contains(&name));
    }
    let low_power = wgpu::PowerPreference::from_env() == Some(wgpu::PowerPreference::LowPower);
    adapters.sort_by_cached_key(|adapter| match adapter.get_info().device_type {
        wgpu::DeviceType::DiscreteGpu => u8::from(low_power),
        wgpu::DeviceType::IntegratedGpu => u8::from(!low_power),
        wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::VirtualGpu => 3,
        wgpu::DeviceType::Cpu => 4,
    });
    adapters
}

fn offered(adapter: &wgpu::Adapter) -> DeviceInfo {
    describe(adapter.get_info(), adapter.features(), &adapter.limits())
}

/// All that an adapter or a device with these features and limits can offer.
pub(crate) fn describe(
    info: wgpu::AdapterInfo,
    has: Native,
    native_limits: &wgpu::Limits,
) -> DeviceInfo {
    let features = FEATURES.iter().filter(|(_, native)| has.contains(*native));
    let mut features: Features = features.map(|&(feature, _)| feature).collect();
    // Their kernels need a bind group beside the user's.
    features.set(
        Features::GEOMETRY | Features::TESSELLATION,
        native_limits.max_bind_groups as usize >= crate::binding::GROUPS,
    );
    DeviceInfo {
        backend: Backend::Wgpu,
        driver: format!("{:?}, {} {}", info.backend, info.driver, info.driver_info)
            .trim()
            .to_owned(),
        name: info.name,
        hardware: info.device_type != wgpu::DeviceType::Cpu,
        features,
        offered_features: features,
        limits: limits(native_limits).min(&Limits::HIGHEST),
    }
}

fn limits(native: &wgpu::Limits) -> Limits {
    let workgroup_side = native
        .max_compute_workgroup_size_x
        .min(native.max_compute_workgroup_size_y);
    Limits {
        max_texture_size: native.max_texture_dimension_2d,
        max_texture_size_3d: native.max_texture_dimension_3d,
        max_texture_layers: native.max_texture_array_layers,
        max_texture_bytes: Limits::HIGHEST.max_texture_bytes,
        max_buffer_size: native.max_buffer_size / crate::resource::BUFFER_PADDING
            * crate::resource::BUFFER_PADDING,
        max_uniform_binding_size: native.max_uniform_buffer_binding_size,
        max_storage_binding_size: native.max_storage_buffer_binding_size,
        max_uniform_buffers: native.max_uniform_buffers_per_shader_stage,
        max_storage_buffers: native.max_storage_buffers_per_shader_stage,
        max_sampled_textures: native.max_sampled_textures_per_shader_stage,
        max_samplers: native.max_samplers_per_shader_stage,
        max_storage_textures: native.max_storage_textures_per_shader_stage,
        max_binding_array_size: MAX_BINDING_ARRAY_SIZE,
        max_dynamic_uniform_buffers: native.max_dynamic_uniform_buffers_per_pipeline_layout,
        max_dynamic_storage_buffers: native.max_dynamic_storage_buffers_per_pipeline_layout,
        max_push_constant_size: native.max_immediate_size / 16 * 16,
        max_vertex_attributes: native.max_vertex_attributes,
        max_vertex_stride: native.max_vertex_buffer_array_stride,
        max_varying_locations: native.max_inter_stage_shader_variables,
        max_color_bytes_per_sample: native.max_color_attachment_bytes_per_sample,
        max_workgroup_invocations: native
            .max_compute_invocations_per_workgroup
            .min(workgroup_side),
        max_workgroup_size_z: native.max_compute_workgroup_size_z,
        max_shared_memory: native.max_compute_workgroup_storage_size,
        max_workgroups: native.max_compute_workgroups_per_dimension,
    }
}
