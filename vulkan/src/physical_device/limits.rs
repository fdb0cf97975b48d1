//! The limits that are offered. Most are the back end's own.

use ash::vk;
use isogfx_api::backend::{ExtraSampling, MAX_GROUPS, MAX_VERTEX_SLOTS, MAX_VIEWPORTS, MAX_WIDTH};
use isogfx_api::{Limits, MAX_COLOR_TARGETS, MAX_PATCH_VERTICES};

const SOFT: Limits = Limits::HIGHEST;

/// Bytes in one `VkDeviceMemory`.
pub const MAX_ALLOCATION: u64 = SOFT.max_buffer_size;
/// Bytes that no image within the other limits exceeds. One can be made even if it can get no memory.
pub const MAX_RESOURCE_SIZE: u64 = 1 << 48;
/// Descriptors in one set, and of each type in a pipeline layout.
pub const MAX_SET_DESCRIPTORS: u32 = 1 << 20;
/// Bytes in an inline uniform block.
pub const MAX_INLINE_BLOCK_BYTES: u32 = 4096;
/// Bytes of push constants.
pub const PUSH_CONSTANT_BYTES: usize = SOFT.max_push_constant_size as usize;
/// What a buffer's place in memory, and a descriptor's in a buffer, are multiples of.
pub const BUFFER_ALIGNMENT: u64 = 16;
/// Invocations in a subgroup.
pub const SUBGROUP_SIZE: u32 = 16;
/// The samples that a pixel may have.
pub const SAMPLE_COUNTS: vk::SampleCountFlags = vk::SampleCountFlags::from_raw(1 | 4);

pub(super) fn core() -> vk::PhysicalDeviceLimits {
    /// Bytes in the largest texel.
    const TEXEL_BYTES: u64 = 16;
    let (side, components) = (SOFT.max_texture_size, 4 * SOFT.max_varying_locations);
    let (color_targets, invocations) = (MAX_COLOR_TARGETS as u32, SOFT.max_workgroup_invocations);
    vk::PhysicalDeviceLimits {
        max_image_dimension1_d: side,
        max_image_dimension2_d: side,
        max_image_dimension3_d: SOFT.max_texture_size_3d,
        max_image_dimension_cube: side,
        max_image_array_layers: SOFT.max_texture_layers,
        max_texel_buffer_elements: (SOFT.max_storage_binding_size / TEXEL_BYTES) as u32,
        max_uniform_buffer_range: SOFT.max_uniform_binding_size as u32,
        max_storage_buffer_range: SOFT.max_storage_binding_size as u32,
        max_push_constants_size: PUSH_CONSTANT_BYTES as u32,
        max_memory_allocation_count: 1 << 20,
        max_sampler_allocation_count: 1 << 20,
        buffer_image_granularity: 1,
        sparse_address_space_size: 0,

        max_bound_descriptor_sets: MAX_GROUPS as u32,
        max_per_stage_descriptor_samplers: MAX_SET_DESCRIPTORS,
        max_per_stage_descriptor_uniform_buffers: MAX_SET_DESCRIPTORS,
        max_per_stage_descriptor_storage_buffers: MAX_SET_DESCRIPTORS,
        max_per_stage_descriptor_sampled_images: MAX_SET_DESCRIPTORS,
        max_per_stage_descriptor_storage_images: MAX_SET_DESCRIPTORS,
        max_per_stage_descriptor_input_attachments: MAX_SET_DESCRIPTORS,
        max_per_stage_resources: MAX_SET_DESCRIPTORS,
        max_descriptor_set_samplers: MAX_SET_DESCRIPTORS,
        max_descriptor_set_uniform_buffers: MAX_SET_DESCRIPTORS,
        max_descriptor_set_uniform_buffers_dynamic: SOFT.max_dynamic_uniform_buffers,
        max_descriptor_set_storage_buffers: MAX_SET_DESCRIPTORS,
        max_descriptor_set_storage_buffers_dynamic: SOFT.max_dynamic_storage_buffers,
        max_descriptor_set_sampled_images: MAX_SET_DESCRIPTORS,
        max_descriptor_set_storage_images: MAX_SET_DESCRIPTORS,
        max_descriptor_set_input_attachments: MAX_SET_DESCRIPTORS,

        max_vertex_input_attributes: SOFT.max_vertex_attributes,
        max_vertex_input_bindings: MAX_VERTEX_SLOTS as u32,
        max_vertex_input_attribute_offset: SOFT.max_vertex_stride - 1,
        max_vertex_input_binding_stride: SOFT.max_vertex_stride,
        max_vertex_output_components: components,
        max_tessellation_generation_level: 64,
        max_tessellation_patch_size: MAX_PATCH_VERTICES,
        max_tessellation_control_per_vertex_input_components: components,
        max_tessellation_control_per_vertex_output_components: components,
        max_tessellation_control_per_patch_output_components: 120,
        max_tessellation_control_total_output_components: 4096,
        max_tessellation_evaluation_input_components: components,
        max_tessellation_evaluation_output_components: components,
        max_geometry_shader_invocations: 32,
        max_geometry_input_components: components,
        max_geometry_output_components: components,
        max_geometry_output_vertices: 256,
        max_geometry_total_output_components: 1024,
        max_fragment_input_components: components,
        max_fragment_output_attachments: color_targets,
        max_fragment_dual_src_attachments: 1,
        max_fragment_combined_output_resources: color_targets
            + SOFT.max_storage_buffers
            + SOFT.max_storage_textures,
        max_compute_shared_memory_size: SOFT.max_shared_memory,
        max_compute_work_group_count: [SOFT.max_workgroups; 3],
        max_compute_work_group_invocations: invocations,
        max_compute_work_group_size: [invocations, invocations, SOFT.max_workgroup_size_z],

        sub_pixel_precision_bits: 8,
        sub_texel_precision_bits: 8,
        mipmap_precision_bits: 4,
        max_draw_indexed_index_value: u32::MAX,
        max_draw_indirect_count: u32::MAX,
        max_sampler_lod_bias: ExtraSampling::MAX_LOD_BIAS,
        max_sampler_anisotropy: 16.0,
        max_viewports: MAX_VIEWPORTS as u32,
        max_viewport_dimensions: [side; 2],
        viewport_bounds_range: [-2.0 * side as f32, 2.0 * side as f32 - 1.0],
        viewport_sub_pixel_bits: 8,
        min_memory_map_alignment: 64,
        min_texel_buffer_offset_alignment: BUFFER_ALIGNMENT,
        min_uniform_buffer_offset_alignment: BUFFER_ALIGNMENT,
        min_storage_buffer_offset_alignment: BUFFER_ALIGNMENT,
        min_texel_offset: -8,
        max_texel_offset: 7,
        min_texel_gather_offset: -8,
        max_texel_gather_offset: 7,
        min_interpolation_offset: -0.5,
        max_interpolation_offset: 0.5,
        sub_pixel_interpolation_offset_bits: 4,

        max_framebuffer_width: side,
        max_framebuffer_height: side,
        max_framebuffer_layers: SOFT.max_texture_layers,
        framebuffer_color_sample_counts: SAMPLE_COUNTS,
        framebuffer_depth_sample_counts: SAMPLE_COUNTS,
        framebuffer_stencil_sample_counts: SAMPLE_COUNTS,
        framebuffer_no_attachments_sample_counts: SAMPLE_COUNTS,
        max_color_attachments: color_targets,
        sampled_image_color_sample_counts: SAMPLE_COUNTS,
        sampled_image_integer_sample_counts: SAMPLE_COUNTS,
        sampled_image_depth_sample_counts: SAMPLE_COUNTS,
        sampled_image_stencil_sample_counts: SAMPLE_COUNTS,
        storage_image_sample_counts: SAMPLE_COUNTS,
        max_sample_mask_words: 1,

        timestamp_compute_and_graphics: vk::TRUE,
        timestamp_period: 1.0,
        max_clip_distances: 8,
        max_cull_distances: 8,
        max_combined_clip_and_cull_distances: 8,
        discrete_queue_priorities: 2,
        point_size_range: [1.0, MAX_WIDTH],
        line_width_range: [1.0, MAX_WIDTH],
        point_size_granularity: 1.0 / 128.0,
        line_width_granularity: 1.0 / 128.0,
        strict_lines: vk::TRUE,
        standard_sample_locations: vk::TRUE,
        optimal_buffer_copy_offset_alignment: 1,
        optimal_buffer_copy_row_pitch_alignment: 1,
        non_coherent_atom_size: 1,
    }
}
