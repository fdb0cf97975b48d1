//! The extensions that are offered.

use std::ffi::CStr;

use ash::{ext, khr, vk};

use crate::error::{Result, ensure};
use crate::ffi::{Listing, Text, list, text};

/// An extension's name and revision.
pub type Extension = (&'static CStr, u32);

macro_rules! extensions {
    ($($(#[$only:meta])? $vendor:ident::$name:ident),* $(,)?) => {
        &[$($(#[$only])? ($vendor::$name::NAME, $vendor::$name::SPEC_VERSION)),*]
    };
}

/// Those of an instance.
pub const OF_INSTANCE: &[Extension] = extensions![
    ext::debug_report,
    ext::debug_utils,
    khr::device_group_creation,
    khr::external_fence_capabilities,
    khr::external_memory_capabilities,
    khr::external_semaphore_capabilities,
    khr::get_physical_device_properties2,
    // Surfaces
    ext::headless_surface,
    khr::get_surface_capabilities2,
    khr::surface,
    #[cfg(target_os = "linux")]
    khr::xcb_surface,
    #[cfg(target_os = "linux")]
    khr::xlib_surface,
];

const CORE_IN_1_1: &[Extension] = extensions![
    khr::_16bit_storage,
    khr::bind_memory2,
    khr::dedicated_allocation,
    khr::descriptor_update_template,
    khr::device_group,
    khr::external_fence,
    khr::external_memory,
    khr::external_semaphore,
    khr::get_memory_requirements2,
    khr::maintenance1,
    khr::maintenance2,
    khr::maintenance3,
    khr::multiview,
    khr::relaxed_block_layout,
    khr::shader_draw_parameters,
    khr::storage_buffer_storage_class,
    khr::variable_pointers,
];

const CORE_IN_1_2: &[Extension] = extensions![
    ext::descriptor_indexing,
    ext::host_query_reset,
    ext::sampler_filter_minmax,
    ext::scalar_block_layout,
    ext::separate_stencil_usage,
    ext::shader_viewport_index_layer,
    khr::_8bit_storage,
    khr::buffer_device_address,
    khr::create_renderpass2,
    khr::depth_stencil_resolve,
    khr::draw_indirect_count,
    khr::driver_properties,
    khr::image_format_list,
    khr::imageless_framebuffer,
    khr::sampler_mirror_clamp_to_edge,
    khr::separate_depth_stencil_layouts,
    khr::shader_atomic_int64,
    khr::shader_float16_int8,
    khr::shader_float_controls,
    khr::shader_subgroup_extended_types,
    khr::spirv_1_4,
    khr::timeline_semaphore,
    khr::uniform_buffer_standard_layout,
    khr::vulkan_memory_model,
];

const CORE_IN_1_3: &[Extension] = extensions![
    ext::_4444_formats,
    ext::extended_dynamic_state,
    ext::extended_dynamic_state2,
    ext::image_robustness,
    ext::inline_uniform_block,
    ext::pipeline_creation_cache_control,
    ext::pipeline_creation_feedback,
    ext::private_data,
    ext::shader_demote_to_helper_invocation,
    ext::subgroup_size_control,
    ext::texel_buffer_alignment,
    ext::tooling_info,
    khr::copy_commands2,
    khr::dynamic_rendering,
    khr::format_feature_flags2,
    khr::maintenance4,
    khr::shader_integer_dot_product,
    khr::shader_non_semantic_info,
    khr::shader_terminate_invocation,
    khr::synchronization2,
    khr::zero_initialize_workgroup_memory,
];

const NOT_CORE: &[Extension] = extensions![
    ext::border_color_swizzle,
    ext::calibrated_timestamps,
    ext::color_write_enable,
    ext::conditional_rendering,
    ext::custom_border_color,
    ext::depth_clip_control,
    ext::depth_clip_enable,
    ext::filter_cubic,
    ext::index_type_uint8,
    ext::line_rasterization,
    ext::load_store_op_none,
    ext::memory_budget,
    ext::multi_draw,
    ext::primitive_topology_list_restart,
    ext::provoking_vertex,
    ext::robustness2,
    ext::shader_atomic_float,
    ext::shader_image_atomic_int64,
    ext::shader_stencil_export,
    ext::shader_subgroup_ballot,
    ext::shader_subgroup_vote,
    ext::vertex_attribute_divisor,
    khr::dynamic_rendering_local_read,
    khr::index_type_uint8,
    khr::load_store_op_none,
    khr::maintenance5,
    khr::map_memory2,
    khr::push_descriptor,
    khr::shader_subgroup_uniform_control_flow,
    khr::swapchain,
    khr::swapchain_mutable_format,
    khr::vertex_attribute_divisor,
];

/// Those of a device.
pub fn of_device() -> impl Iterator<Item = Extension> {
    [CORE_IN_1_1, CORE_IN_1_2, CORE_IN_1_3, NOT_CORE]
        .into_iter()
        .flatten()
        .copied()
}

/// The version of Vulkan that took in an extension of a device, if one has.
pub fn core_version(name: &CStr) -> Option<u32> {
    let mut versions = (1..).zip([CORE_IN_1_1, CORE_IN_1_2, CORE_IN_1_3]);
    let (minor, _) = versions.find(|(_, extensions)| is_among(name, extensions))?;
    Some(vk::make_api_version(0, 1, minor, 0))
}

pub fn is_among(name: &CStr, extensions: &[Extension]) -> bool {
    extensions.iter().any(|&(offered, _)| offered == name)
}

/// The extensions that an instance or a device was made with.
pub struct Enabled(Vec<&'static CStr>);

impl Enabled {
    /// Those that are asked for, if all are offered.
    pub fn new(asked: &[Text], offered: &[Extension]) -> Result<Self> {
        let find = |asked: &Text| {
            let mut names = offered.iter().map(|&(name, _)| name);
            let found = names.find(|&name| name == asked.get());
            found.ok_or(vk::Result::ERROR_EXTENSION_NOT_PRESENT)
        };
        asked.iter().map(find).collect::<Result<_>>().map(Self)
    }

    pub fn contains(&self, name: &CStr) -> bool {
        self.0.contains(&name)
    }
}

/// Answers a call that lists the extensions of a layer, or else those that are offered.
pub fn enumerate(
    offered: &[Extension],
    layer: Option<Text>,
    count: &mut u32,
    out: Listing<'_, vk::ExtensionProperties>,
) -> Result {
    ensure(
        layer.is_none_or(|name| name.get().is_empty()),
        vk::Result::ERROR_LAYER_NOT_PRESENT,
    )?;
    let properties = |&(name, spec_version): &Extension| vk::ExtensionProperties {
        extension_name: text(name.to_bytes()),
        spec_version,
    };
    list(count, out, offered.iter().map(properties))
}
