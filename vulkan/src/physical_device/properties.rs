//! What the device is, and the properties that extensions and later versions add.

use ash::vk;
use isogfx_api::{Limits, MAX_VIEWS};
use xxhash_rust::xxh3::xxh3_128;

use super::PhysicalDevice;
use super::limits::{
    self, BUFFER_ALIGNMENT, MAX_ALLOCATION, MAX_INLINE_BLOCK_BYTES, MAX_SET_DESCRIPTORS,
    SAMPLE_COUNTS, SUBGROUP_SIZE,
};
use crate::ffi::{Out, Output, Ref, entry_points, text};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Names this release of the driver.
pub fn uuid() -> [u8; vk::UUID_SIZE] {
    xxh3_128(format!("isogfx {VERSION}").as_bytes()).to_le_bytes()
}

/// Khronos has assigned isogfx no vendor and no driver, so both ids are 0.
fn core(device: &PhysicalDevice) -> vk::PhysicalDeviceProperties {
    let part = |text: &str| text.parse().unwrap_or(0);
    vk::PhysicalDeviceProperties {
        api_version: device.api_version,
        driver_version: vk::make_api_version(
            0,
            part(env!("CARGO_PKG_VERSION_MAJOR")),
            part(env!("CARGO_PKG_VERSION_MINOR")),
            part(env!("CARGO_PKG_VERSION_PATCH")),
        ),
        vendor_id: 0,
        device_id: 0,
        device_type: vk::PhysicalDeviceType::CPU,
        device_name: text("isogfx CPU"),
        pipeline_cache_uuid: uuid(),
        limits: limits::core(),
        sparse_properties: vk::PhysicalDeviceSparseProperties::default(),
    }
}

/// Each group names the structures that have its properties. What no group sets is zero.
macro_rules! properties {
    ($([$($structure:ident),+] $group:tt)*) => {
        fn fill_chain(out: &mut Output<vk::PhysicalDeviceProperties2>) {
            $($(if let Some(properties) = out.next::<vk::$structure>() {
                let next = properties.p_next;
                *properties = Default::default();
                properties.p_next = next;
            })+)*
            $($(if let Some(_properties) = out.next::<vk::$structure>() {
                properties!(@fill _properties $group);
            })+)*
        }
    };
    (@fill $properties:ident { $($field:ident: $value:expr,)* }) => {
        $($properties.$field = $value;)*
    };
}

/// Inline uniform blocks in a pipeline layout.
const INLINE_BLOCKS: u32 = 16;

const SUBGROUP_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::COMPUTE.as_raw() | vk::ShaderStageFlags::FRAGMENT.as_raw(),
);

fn subgroup_operations() -> vk::SubgroupFeatureFlags {
    use vk::SubgroupFeatureFlags as Has;
    let shuffles = Has::SHUFFLE | Has::SHUFFLE_RELATIVE | Has::QUAD;
    Has::BASIC | Has::VOTE | Has::ARITHMETIC | Has::BALLOT | Has::CLUSTERED | shuffles
}

fn stencil_resolve_modes() -> vk::ResolveModeFlags {
    use vk::ResolveModeFlags as Mode;
    Mode::SAMPLE_ZERO | Mode::MIN | Mode::MAX
}

properties! {
    [PhysicalDeviceVulkan11Properties, PhysicalDeviceIDProperties] {
        device_uuid: *b"isogfx soft\0\0\0\0\0",
        driver_uuid: uuid(),
    }
    [PhysicalDeviceVulkan11Properties] {
        subgroup_size: SUBGROUP_SIZE,
        subgroup_supported_stages: SUBGROUP_STAGES,
        subgroup_supported_operations: subgroup_operations(),
    }
    [PhysicalDeviceSubgroupProperties] {
        subgroup_size: SUBGROUP_SIZE,
        supported_stages: SUBGROUP_STAGES,
        supported_operations: subgroup_operations(),
    }
    [PhysicalDeviceVulkan11Properties, PhysicalDevicePointClippingProperties] {
        point_clipping_behavior: vk::PointClippingBehavior::USER_CLIP_PLANES_ONLY,
    }
    [PhysicalDeviceVulkan11Properties, PhysicalDeviceMultiviewProperties] {
        max_multiview_view_count: MAX_VIEWS,
        max_multiview_instance_index: i32::MAX as u32,
    }
    [PhysicalDeviceProtectedMemoryProperties] {}
    [PhysicalDeviceVulkan11Properties, PhysicalDeviceMaintenance3Properties] {
        max_per_set_descriptors: MAX_SET_DESCRIPTORS,
        max_memory_allocation_size: MAX_ALLOCATION,
    }

    // The conformance version stays 0: the driver is not certified.
    [PhysicalDeviceVulkan12Properties, PhysicalDeviceDriverProperties] {
        driver_name: text("isogfx"),
        driver_info: text(VERSION),
    }
    [PhysicalDeviceVulkan12Properties, PhysicalDeviceFloatControlsProperties] {
        denorm_behavior_independence: vk::ShaderFloatControlsIndependence::ALL,
        rounding_mode_independence: vk::ShaderFloatControlsIndependence::ALL,
        shader_signed_zero_inf_nan_preserve_float16: vk::TRUE,
        shader_signed_zero_inf_nan_preserve_float32: vk::TRUE,
        shader_signed_zero_inf_nan_preserve_float64: vk::TRUE,
        shader_rounding_mode_rte_float16: vk::TRUE,
        shader_rounding_mode_rte_float32: vk::TRUE,
        shader_rounding_mode_rte_float64: vk::TRUE,
    }
    [PhysicalDeviceVulkan12Properties, PhysicalDeviceDescriptorIndexingProperties] {
        max_update_after_bind_descriptors_in_all_pools: u32::MAX,
        shader_uniform_buffer_array_non_uniform_indexing_native: vk::TRUE,
        shader_sampled_image_array_non_uniform_indexing_native: vk::TRUE,
        shader_storage_buffer_array_non_uniform_indexing_native: vk::TRUE,
        shader_storage_image_array_non_uniform_indexing_native: vk::TRUE,
        shader_input_attachment_array_non_uniform_indexing_native: vk::TRUE,
        robust_buffer_access_update_after_bind: vk::TRUE,
        quad_divergent_implicit_lod: vk::TRUE,
        max_per_stage_descriptor_update_after_bind_samplers: MAX_SET_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_uniform_buffers: MAX_SET_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_buffers: MAX_SET_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_sampled_images: MAX_SET_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_images: MAX_SET_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_input_attachments: MAX_SET_DESCRIPTORS,
        max_per_stage_update_after_bind_resources: MAX_SET_DESCRIPTORS,
        max_descriptor_set_update_after_bind_samplers: MAX_SET_DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers: MAX_SET_DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_buffers: MAX_SET_DESCRIPTORS,
        max_descriptor_set_update_after_bind_sampled_images: MAX_SET_DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_images: MAX_SET_DESCRIPTORS,
        max_descriptor_set_update_after_bind_input_attachments: MAX_SET_DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic: Limits::HIGHEST.max_dynamic_uniform_buffers,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic: Limits::HIGHEST.max_dynamic_storage_buffers,
    }
    [PhysicalDeviceVulkan12Properties, PhysicalDeviceSamplerFilterMinmaxProperties] {
        filter_minmax_single_component_formats: vk::TRUE,
        filter_minmax_image_component_mapping: vk::TRUE,
    }
    [PhysicalDeviceVulkan12Properties, PhysicalDeviceDepthStencilResolveProperties] {
        supported_depth_resolve_modes: stencil_resolve_modes() | vk::ResolveModeFlags::AVERAGE,
        supported_stencil_resolve_modes: stencil_resolve_modes(),
        independent_resolve_none: vk::TRUE,
        independent_resolve: vk::TRUE,
    }
    [PhysicalDeviceVulkan12Properties, PhysicalDeviceTimelineSemaphoreProperties] {
        max_timeline_semaphore_value_difference: u64::MAX,
    }
    [PhysicalDeviceVulkan12Properties] {
        framebuffer_integer_color_sample_counts: SAMPLE_COUNTS,
    }

    [PhysicalDeviceShaderIntegerDotProductProperties] {}
    [PhysicalDeviceVulkan13Properties, PhysicalDeviceInlineUniformBlockProperties] {
        max_inline_uniform_block_size: MAX_INLINE_BLOCK_BYTES,
        max_per_stage_descriptor_inline_uniform_blocks: INLINE_BLOCKS,
        max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: INLINE_BLOCKS,
        max_descriptor_set_inline_uniform_blocks: INLINE_BLOCKS,
        max_descriptor_set_update_after_bind_inline_uniform_blocks: INLINE_BLOCKS,
    }
    [PhysicalDeviceVulkan13Properties] {
        max_inline_uniform_total_size: INLINE_BLOCKS * MAX_INLINE_BLOCK_BYTES,
    }
    [PhysicalDeviceVulkan13Properties, PhysicalDeviceMaintenance4Properties] {
        max_buffer_size: MAX_ALLOCATION,
    }
    [PhysicalDeviceVulkan13Properties, PhysicalDeviceTexelBufferAlignmentProperties] {
        storage_texel_buffer_offset_alignment_bytes: BUFFER_ALIGNMENT,
        uniform_texel_buffer_offset_alignment_bytes: BUFFER_ALIGNMENT,
    }
    [PhysicalDeviceVulkan13Properties, PhysicalDeviceSubgroupSizeControlProperties] {
        min_subgroup_size: SUBGROUP_SIZE,
        max_subgroup_size: SUBGROUP_SIZE,
        max_compute_workgroup_subgroups: Limits::HIGHEST.max_workgroup_invocations / SUBGROUP_SIZE,
        required_subgroup_size_stages: SUBGROUP_STAGES,
    }

    [PhysicalDeviceCustomBorderColorPropertiesEXT] {
        max_custom_border_color_samplers: limits::core().max_sampler_allocation_count,
    }
    [PhysicalDeviceLineRasterizationPropertiesEXT] {
        line_sub_pixel_precision_bits: 8,
    }
    [PhysicalDeviceMaintenance5PropertiesKHR] {}
    [PhysicalDeviceMultiDrawPropertiesEXT] {
        max_multi_draw_count: 1 << 16,
    }
    [PhysicalDeviceProvokingVertexPropertiesEXT] {
        provoking_vertex_mode_per_pipeline: vk::TRUE,
    }
    // A push copies all the descriptors of its set.
    [PhysicalDevicePushDescriptorPropertiesKHR] {
        max_push_descriptors: 64,
    }
    [PhysicalDeviceRobustness2PropertiesEXT] {
        robust_storage_buffer_access_size_alignment: 4,
        robust_uniform_buffer_access_size_alignment: 4,
    }
    [PhysicalDeviceVertexAttributeDivisorPropertiesEXT, PhysicalDeviceVertexAttributeDivisorPropertiesKHR] {
        max_vertex_attrib_divisor: u32::MAX,
    }
    [PhysicalDeviceVertexAttributeDivisorPropertiesKHR] {
        supports_non_zero_first_instance: vk::TRUE,
    }
}

entry_points!(
    fn vkGetPhysicalDeviceProperties(
        device: Ref<PhysicalDevice>,
        out: Out<vk::PhysicalDeviceProperties>,
    ) {
        out.write(core(&device));
    }

    #[alias(KHR, khr::get_physical_device_properties2)]
    fn vkGetPhysicalDeviceProperties2(
        device: Ref<PhysicalDevice>,
        out: &mut Output<vk::PhysicalDeviceProperties2>,
    ) {
        out.properties = core(&device);
        fill_chain(out);
    }
);
