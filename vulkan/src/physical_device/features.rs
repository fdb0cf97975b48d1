//! The features that are offered. One table answers queries and checks requests.

use ash::vk;

use super::PhysicalDevice;
use crate::ffi::{Given, Out, Output, Ref, entry_points, fields};

/// Each group names the structures that have its features, those that are offered, and the others.
macro_rules! features {
    (core $core:tt $([$($structure:ident),+] $group:tt)*) => {
        fn core() -> vk::PhysicalDeviceFeatures {
            let mut features = vk::PhysicalDeviceFeatures::default();
            features!(@fill features $core);
            features
        }

        fn fill_chain(out: &mut Output<vk::PhysicalDeviceFeatures2>) {
            $($(if let Some(features) = out.next::<vk::$structure>() {
                features!(@fill features $group);
            })+)*
        }

        /// Whether a device can have every feature that is asked for.
        pub fn are_offered(info: &Given<vk::DeviceCreateInfo>) -> bool {
            let chained = info.next::<vk::PhysicalDeviceFeatures2>().map(|it| &it.features);
            let asked = info.core_features().map(|it| &**it).or(chained);
            asked.is_none_or(|_asked| features!(@allows _asked $core))
                $($(&& info
                    .next::<vk::$structure>()
                    .is_none_or(|_asked| features!(@allows _asked $group)))+)*
        }
    };
    (@fill $features:ident { $(yes: $($yes:ident),+;)? $(no: $($no:ident),+;)? }) => {
        $($($features.$yes = vk::TRUE;)+)?
        $($($features.$no = vk::FALSE;)+)?
    };
    (@allows $asked:ident { $(yes: $($yes:ident),+;)? $(no: $($no:ident),+;)? }) => {
        true $($(&& $asked.$no == vk::FALSE)+)?
    };
}

features! {
    core {
        yes: robust_buffer_access, full_draw_index_uint32, image_cube_array, independent_blend,
            geometry_shader, tessellation_shader, sample_rate_shading, dual_src_blend,
            multi_draw_indirect, draw_indirect_first_instance, depth_clamp, depth_bias_clamp,
            fill_mode_non_solid, large_points, sampler_anisotropy, texture_compression_bc,
            occlusion_query_precise, vertex_pipeline_stores_and_atomics, fragment_stores_and_atomics,
            shader_tessellation_and_geometry_point_size, shader_image_gather_extended,
            shader_storage_image_extended_formats, shader_storage_image_multisample,
            shader_storage_image_read_without_format, shader_storage_image_write_without_format,
            shader_uniform_buffer_array_dynamic_indexing, shader_sampled_image_array_dynamic_indexing,
            shader_storage_buffer_array_dynamic_indexing, shader_storage_image_array_dynamic_indexing,
            shader_clip_distance, shader_cull_distance, shader_float64, shader_int64, shader_int16,
            inherited_queries, logic_op, depth_bounds, wide_lines, alpha_to_one, multi_viewport,
            texture_compression_etc2, texture_compression_astc_ldr, pipeline_statistics_query,
            shader_resource_min_lod;
        no: shader_resource_residency, sparse_binding,
            sparse_residency_buffer, sparse_residency_image2_d, sparse_residency_image3_d,
            sparse_residency2_samples, sparse_residency4_samples, sparse_residency8_samples,
            sparse_residency16_samples, sparse_residency_aliased, variable_multisample_rate;
    }

    [PhysicalDeviceVulkan11Features, PhysicalDevice16BitStorageFeatures] {
        yes: storage_buffer16_bit_access, uniform_and_storage_buffer16_bit_access,
            storage_push_constant16, storage_input_output16;
    }
    [PhysicalDeviceVulkan11Features, PhysicalDeviceMultiviewFeatures] {
        yes: multiview, multiview_geometry_shader, multiview_tessellation_shader;
    }
    [PhysicalDeviceVulkan11Features, PhysicalDeviceVariablePointersFeatures] {
        yes: variable_pointers_storage_buffer, variable_pointers;
    }
    [PhysicalDeviceVulkan11Features, PhysicalDeviceProtectedMemoryFeatures] {
        no: protected_memory;
    }
    [PhysicalDeviceVulkan11Features, PhysicalDeviceSamplerYcbcrConversionFeatures] {
        no: sampler_ycbcr_conversion;
    }
    [PhysicalDeviceVulkan11Features, PhysicalDeviceShaderDrawParametersFeatures] {
        yes: shader_draw_parameters;
    }

    [PhysicalDeviceVulkan12Features] {
        yes: sampler_mirror_clamp_to_edge, draw_indirect_count, shader_output_layer,
            subgroup_broadcast_dynamic_id, sampler_filter_minmax, descriptor_indexing,
            shader_output_viewport_index;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDevice8BitStorageFeatures] {
        yes: storage_buffer8_bit_access, uniform_and_storage_buffer8_bit_access,
            storage_push_constant8;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceShaderAtomicInt64Features] {
        yes: shader_buffer_int64_atomics, shader_shared_int64_atomics;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceShaderFloat16Int8Features] {
        yes: shader_float16, shader_int8;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceDescriptorIndexingFeatures] {
        yes: shader_input_attachment_array_dynamic_indexing,
            shader_uniform_texel_buffer_array_dynamic_indexing,
            shader_storage_texel_buffer_array_dynamic_indexing,
            shader_uniform_buffer_array_non_uniform_indexing,
            shader_sampled_image_array_non_uniform_indexing,
            shader_storage_buffer_array_non_uniform_indexing,
            shader_storage_image_array_non_uniform_indexing,
            shader_input_attachment_array_non_uniform_indexing,
            shader_uniform_texel_buffer_array_non_uniform_indexing,
            shader_storage_texel_buffer_array_non_uniform_indexing,
            descriptor_binding_uniform_buffer_update_after_bind,
            descriptor_binding_sampled_image_update_after_bind,
            descriptor_binding_storage_image_update_after_bind,
            descriptor_binding_storage_buffer_update_after_bind,
            descriptor_binding_uniform_texel_buffer_update_after_bind,
            descriptor_binding_storage_texel_buffer_update_after_bind,
            descriptor_binding_update_unused_while_pending, descriptor_binding_partially_bound,
            descriptor_binding_variable_descriptor_count, runtime_descriptor_array;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceScalarBlockLayoutFeatures] {
        yes: scalar_block_layout;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceImagelessFramebufferFeatures] {
        yes: imageless_framebuffer;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceUniformBufferStandardLayoutFeatures] {
        yes: uniform_buffer_standard_layout;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceShaderSubgroupExtendedTypesFeatures] {
        yes: shader_subgroup_extended_types;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceSeparateDepthStencilLayoutsFeatures] {
        yes: separate_depth_stencil_layouts;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceHostQueryResetFeatures] {
        yes: host_query_reset;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceTimelineSemaphoreFeatures] {
        yes: timeline_semaphore;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceBufferDeviceAddressFeatures] {
        yes: buffer_device_address;
        no: buffer_device_address_capture_replay,
            buffer_device_address_multi_device;
    }
    [PhysicalDeviceVulkan12Features, PhysicalDeviceVulkanMemoryModelFeatures] {
        yes: vulkan_memory_model, vulkan_memory_model_device_scope,
            vulkan_memory_model_availability_visibility_chains;
    }

    [PhysicalDeviceVulkan13Features, PhysicalDeviceImageRobustnessFeatures] {
        yes: robust_image_access;
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceShaderDemoteToHelperInvocationFeatures] {
        yes: shader_demote_to_helper_invocation;
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceShaderIntegerDotProductFeatures] {
        yes: shader_integer_dot_product;
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceShaderTerminateInvocationFeatures] {
        yes: shader_terminate_invocation;
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceSubgroupSizeControlFeatures] {
        yes: subgroup_size_control, compute_full_subgroups;
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures] {
        yes: shader_zero_initialize_workgroup_memory;
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceDynamicRenderingFeatures] {
        yes: dynamic_rendering;
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceInlineUniformBlockFeatures] {
        yes: inline_uniform_block, descriptor_binding_inline_uniform_block_update_after_bind;
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceMaintenance4Features] {
        yes: maintenance4;
    }
    [PhysicalDeviceVulkan13Features, PhysicalDevicePipelineCreationCacheControlFeatures] {
        yes: pipeline_creation_cache_control;
    }
    [PhysicalDeviceVulkan13Features, PhysicalDevicePrivateDataFeatures] {
        yes: private_data;
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceSynchronization2Features] {
        yes: synchronization2;
    }
    [PhysicalDeviceVulkan13Features, PhysicalDeviceTextureCompressionASTCHDRFeatures] {
        no: texture_compression_astc_hdr;
    }

    [PhysicalDeviceBorderColorSwizzleFeaturesEXT] {
        yes: border_color_swizzle, border_color_swizzle_from_image;
    }
    [PhysicalDeviceCustomBorderColorFeaturesEXT] {
        yes: custom_border_colors, custom_border_color_without_format;
    }
    [PhysicalDevice4444FormatsFeaturesEXT] {
        yes: format_a4r4g4b4, format_a4b4g4r4;
    }
    [PhysicalDeviceColorWriteEnableFeaturesEXT] {
        yes: color_write_enable;
    }
    [PhysicalDeviceConditionalRenderingFeaturesEXT] {
        yes: conditional_rendering, inherited_conditional_rendering;
    }
    [PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR] {
        yes: dynamic_rendering_local_read;
    }
    [PhysicalDeviceExtendedDynamicStateFeaturesEXT] {
        yes: extended_dynamic_state;
    }
    [PhysicalDeviceExtendedDynamicState2FeaturesEXT] {
        yes: extended_dynamic_state2, extended_dynamic_state2_logic_op,
            extended_dynamic_state2_patch_control_points;
    }
    [PhysicalDeviceMaintenance5FeaturesKHR] {
        yes: maintenance5;
    }
    [PhysicalDeviceMultiDrawFeaturesEXT] {
        yes: multi_draw;
    }
    [PhysicalDeviceTexelBufferAlignmentFeaturesEXT] {
        yes: texel_buffer_alignment;
    }
    [PhysicalDeviceDepthClipControlFeaturesEXT] {
        yes: depth_clip_control;
    }
    [PhysicalDeviceDepthClipEnableFeaturesEXT] {
        yes: depth_clip_enable;
    }
    [PhysicalDeviceIndexTypeUint8FeaturesKHR] {
        yes: index_type_uint8;
    }
    [PhysicalDeviceLineRasterizationFeaturesEXT] {
        yes: rectangular_lines, bresenham_lines;
        no: smooth_lines, stippled_rectangular_lines, stippled_bresenham_lines, stippled_smooth_lines;
    }
    [PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT] {
        yes: primitive_topology_list_restart, primitive_topology_patch_list_restart;
    }
    [PhysicalDeviceProvokingVertexFeaturesEXT] {
        yes: provoking_vertex_last;
        no: transform_feedback_preserves_provoking_vertex;
    }
    [PhysicalDeviceRobustness2FeaturesEXT] {
        yes: robust_buffer_access2, robust_image_access2, null_descriptor;
    }
    [PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR] {
        yes: shader_subgroup_uniform_control_flow;
    }
    [PhysicalDeviceShaderAtomicFloatFeaturesEXT] {
        yes: shader_buffer_float32_atomics, shader_buffer_float32_atomic_add,
            shader_shared_float32_atomics, shader_shared_float32_atomic_add,
            shader_image_float32_atomics, shader_image_float32_atomic_add;
        no: shader_buffer_float64_atomics, shader_buffer_float64_atomic_add,
            shader_shared_float64_atomics, shader_shared_float64_atomic_add,
            sparse_image_float32_atomics, sparse_image_float32_atomic_add;
    }
    [PhysicalDeviceShaderImageAtomicInt64FeaturesEXT] {
        yes: shader_image_int64_atomics;
        no: sparse_image_int64_atomics;
    }
    [PhysicalDeviceVertexAttributeDivisorFeaturesKHR] {
        yes: vertex_attribute_instance_rate_divisor, vertex_attribute_instance_rate_zero_divisor;
    }
}

fields! {
    vk::DeviceCreateInfo<'_> {
        core_features: Option<&Given<vk::PhysicalDeviceFeatures>> = p_enabled_features;
    }
}

entry_points!(
    fn vkGetPhysicalDeviceFeatures(
        _device: Ref<PhysicalDevice>,
        out: Out<vk::PhysicalDeviceFeatures>,
    ) {
        out.write(core());
    }

    #[alias(KHR, khr::get_physical_device_properties2)]
    fn vkGetPhysicalDeviceFeatures2(
        _device: Ref<PhysicalDevice>,
        out: &mut Output<vk::PhysicalDeviceFeatures2>,
    ) {
        out.features = core();
        fill_chain(out);
    }
);
