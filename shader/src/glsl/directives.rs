//! The dialect that a shader chose: its stage, its version and its extensions.

use super::{Fault, fault};
use crate::Diagnostic;
use crate::ir::{Scalar, Span, Stage};

/// The extensions that may be enabled. Most of the `ARB` and `OES` ones are part of GLSL 4.50.
const SUPPORTED: &[&str] = &[
    "GL_AMD_gpu_shader_half_float",
    "GL_AMD_gpu_shader_int16",
    "GL_ARB_compute_shader",
    "GL_ARB_conservative_depth",
    "GL_ARB_cull_distance",
    "GL_ARB_derivative_control",
    "GL_ARB_draw_instanced",
    "GL_ARB_enhanced_layouts",
    "GL_ARB_explicit_attrib_location",
    "GL_ARB_explicit_uniform_location",
    "GL_ARB_fragment_coord_conventions",
    "GL_ARB_gpu_shader5",
    "GL_ARB_gpu_shader_fp64",
    "GL_ARB_gpu_shader_int64",
    "GL_ARB_sample_shading",
    "GL_ARB_separate_shader_objects",
    "GL_ARB_shader_bit_encoding",
    "GL_ARB_shader_draw_parameters",
    "GL_ARB_shader_image_load_store",
    "GL_ARB_shader_image_size",
    "GL_ARB_shader_storage_buffer_object",
    "GL_ARB_shader_texture_image_samples",
    "GL_ARB_shader_texture_lod",
    "GL_ARB_shader_viewport_layer_array",
    "GL_ARB_shading_language_420pack",
    "GL_ARB_shading_language_include",
    "GL_ARB_shading_language_packing",
    "GL_ARB_tessellation_shader",
    "GL_ARB_texture_cube_map_array",
    "GL_ARB_texture_gather",
    "GL_ARB_texture_multisample",
    "GL_ARB_texture_query_levels",
    "GL_ARB_texture_query_lod",
    "GL_ARB_uniform_buffer_object",
    "GL_ARB_vertex_attrib_64bit",
    "GL_EXT_blend_func_extended",
    "GL_EXT_buffer_reference",
    "GL_EXT_buffer_reference2",
    "GL_EXT_buffer_reference_uvec2",
    "GL_EXT_clip_cull_distance",
    "GL_EXT_control_flow_attributes",
    "GL_EXT_control_flow_attributes2",
    "GL_EXT_debug_printf",
    "GL_EXT_demote_to_helper_invocation",
    "GL_EXT_geometry_point_size",
    "GL_EXT_geometry_shader",
    "GL_EXT_gpu_shader5",
    "GL_EXT_integer_dot_product",
    "GL_EXT_multiview",
    "GL_EXT_nonuniform_qualifier",
    "GL_EXT_null_initializer",
    "GL_EXT_samplerless_texture_functions",
    "GL_EXT_scalar_block_layout",
    "GL_EXT_shader_16bit_storage",
    "GL_EXT_shader_8bit_storage",
    "GL_EXT_shader_atomic_float",
    "GL_EXT_shader_atomic_int64",
    "GL_EXT_shader_explicit_arithmetic_types",
    "GL_EXT_shader_explicit_arithmetic_types_float16",
    "GL_EXT_shader_explicit_arithmetic_types_float32",
    "GL_EXT_shader_explicit_arithmetic_types_float64",
    "GL_EXT_shader_explicit_arithmetic_types_int16",
    "GL_EXT_shader_explicit_arithmetic_types_int32",
    "GL_EXT_shader_explicit_arithmetic_types_int64",
    "GL_EXT_shader_explicit_arithmetic_types_int8",
    "GL_EXT_shader_image_load_formatted",
    "GL_EXT_shader_implicit_conversions",
    "GL_EXT_shader_integer_mix",
    "GL_EXT_shader_io_blocks",
    "GL_EXT_shader_non_constant_global_initializers",
    "GL_EXT_shader_subgroup_extended_types_float16",
    "GL_EXT_shader_subgroup_extended_types_int16",
    "GL_EXT_shader_subgroup_extended_types_int64",
    "GL_EXT_shader_subgroup_extended_types_int8",
    "GL_EXT_spec_constant_composites",
    "GL_EXT_terminate_invocation",
    "GL_EXT_tessellation_point_size",
    "GL_EXT_tessellation_shader",
    "GL_EXT_texture_buffer",
    "GL_EXT_texture_cube_map_array",
    "GL_EXT_texture_shadow_lod",
    "GL_GOOGLE_cpp_style_line_directive",
    "GL_GOOGLE_include_directive",
    "GL_KHR_memory_scope_semantics",
    "GL_KHR_shader_subgroup_arithmetic",
    "GL_KHR_shader_subgroup_ballot",
    "GL_KHR_shader_subgroup_basic",
    "GL_KHR_shader_subgroup_clustered",
    "GL_KHR_shader_subgroup_quad",
    "GL_KHR_shader_subgroup_shuffle",
    "GL_KHR_shader_subgroup_shuffle_relative",
    "GL_KHR_shader_subgroup_vote",
    "GL_KHR_vulkan_glsl",
    "GL_NV_shader_noperspective_interpolation",
    "GL_OES_geometry_point_size",
    "GL_OES_geometry_shader",
    "GL_OES_gpu_shader5",
    "GL_OES_sample_variables",
    "GL_OES_shader_image_atomic",
    "GL_OES_shader_io_blocks",
    "GL_OES_shader_multisample_interpolation",
    "GL_OES_standard_derivatives",
    "GL_OES_tessellation_point_size",
    "GL_OES_tessellation_shader",
    "GL_OES_texture_buffer",
    "GL_OES_texture_cube_map_array",
    "GL_OES_texture_storage_multisample_2d_array",
];

/// Extensions of which any one allows something. Messages name the first.
#[derive(Clone, Copy)]
pub struct Extensions<'a>(pub &'a [&'a str]);

impl Extensions<'static> {
    pub const BUFFER_REFERENCE: Self = Self(&[
        "GL_EXT_buffer_reference",
        "GL_EXT_buffer_reference2",
        "GL_EXT_buffer_reference_uvec2",
    ]);
    pub const BUFFER_REFERENCE_ARITHMETIC: Self = Self(&["GL_EXT_buffer_reference2"]);
    pub const BUFFER_REFERENCE_UVEC2: Self = Self(&["GL_EXT_buffer_reference_uvec2"]);
    pub const CONTROL_FLOW_ATTRIBUTES: Self = Self(&[
        "GL_EXT_control_flow_attributes",
        "GL_EXT_control_flow_attributes2",
    ]);
    pub const DEBUG_PRINTF: Self = Self(&["GL_EXT_debug_printf"]);
    pub const DEMOTE: Self = Self(&["GL_EXT_demote_to_helper_invocation"]);
    pub const DRAW_PARAMETERS: Self = Self(&["GL_ARB_shader_draw_parameters"]);
    pub const FORMATLESS_LOADS: Self = Self(&["GL_EXT_shader_image_load_formatted"]);
    pub const IMPLICIT_CONVERSIONS: Self = Self(&["GL_EXT_shader_implicit_conversions"]);
    pub const MEMORY_MODEL: Self = Self(&["GL_KHR_memory_scope_semantics"]);
    pub const MULTIVIEW: Self = Self(&["GL_EXT_multiview"]);
    pub const NON_CONSTANT_GLOBALS: Self =
        Self(&["GL_EXT_shader_non_constant_global_initializers"]);
    pub const NONUNIFORM: Self = Self(&["GL_EXT_nonuniform_qualifier"]);
    pub const NULL_INITIALIZER: Self = Self(&["GL_EXT_null_initializer"]);
    pub const SCALAR_LAYOUT: Self = Self(&["GL_EXT_scalar_block_layout"]);
    pub const SUBGROUP_BALLOT: Self = Self(&["GL_KHR_shader_subgroup_ballot"]);
    pub const SUBGROUP_BASIC: Self = Self(&["GL_KHR_shader_subgroup_basic"]);
    pub const TERMINATE: Self = Self(&["GL_EXT_terminate_invocation"]);
    pub const VIEWPORT_LAYER: Self = Self(&["GL_ARB_shader_viewport_layer_array"]);

    /// What allows the name of a scalar that states its size, such as `int32_t`.
    pub fn of_sized(scalar: Scalar) -> Self {
        Self(match scalar {
            Scalar::I8 | Scalar::U8 => &[
                "GL_EXT_shader_explicit_arithmetic_types_int8",
                "GL_EXT_shader_8bit_storage",
            ],
            Scalar::I16 | Scalar::U16 => &[
                "GL_EXT_shader_explicit_arithmetic_types_int16",
                "GL_EXT_shader_16bit_storage",
                "GL_AMD_gpu_shader_int16",
            ],
            Scalar::Bool | Scalar::I32 | Scalar::U32 => {
                &["GL_EXT_shader_explicit_arithmetic_types_int32"]
            }
            Scalar::I64 | Scalar::U64 => &[
                "GL_EXT_shader_explicit_arithmetic_types_int64",
                "GL_ARB_gpu_shader_int64",
            ],
            Scalar::F16 => &[
                "GL_EXT_shader_explicit_arithmetic_types_float16",
                "GL_EXT_shader_16bit_storage",
                "GL_AMD_gpu_shader_half_float",
            ],
            Scalar::F32 => &["GL_EXT_shader_explicit_arithmetic_types_float32"],
            Scalar::F64 => &["GL_EXT_shader_explicit_arithmetic_types_float64"],
        })
    }
}

/// What a shader's directives chose.
pub struct Directives {
    pub stage: Stage,
    pub version: u32,
    pub es: bool,
    /// Whether it says `#pragma STDGL invariant(all)`.
    pub all_invariant: bool,
    /// An error for each unsupported extension that it enables without requiring it.
    pub unsupported: Vec<Diagnostic>,
    /// An extension that is enabled anywhere counts for the whole shader.
    enabled: Vec<&'static str>,
}

impl Directives {
    pub fn new(stage: Stage) -> Self {
        Self {
            stage,
            version: 450,
            es: false,
            all_invariant: false,
            unsupported: Vec::new(),
            enabled: Vec::new(),
        }
    }

    /// Carries out `#version`.
    pub fn set_version(
        &mut self,
        number: &str,
        profile: Option<&str>,
        span: Span,
    ) -> Result<(), Fault> {
        self.version = number.parse().unwrap_or(0);
        self.es = profile == Some("es");
        match (self.version, profile) {
            (140 | 150 | 330 | 400 | 410 | 420 | 430 | 440 | 450 | 460, None | Some("core"))
            | (310 | 320, Some("es")) => Ok(()),
            (_, Some("compatibility")) => fault!(span, "Vulkan GLSL has no compatibility profile"),
            _ => fault!(
                span,
                "Vulkan GLSL has no such version: use 140 to 460, `310 es` or `320 es`"
            ),
        }
    }

    /// Carries out `#extension`.
    pub fn set_extension(&mut self, name: &str, behavior: &str, span: Span) -> Result<(), Fault> {
        let unsupported =
            || Diagnostic::new(span, format!("the extension {name} is not supported"));
        match (name, behavior) {
            (_, "disable") | ("all", "warn") => {}
            ("all", "require" | "enable") => {
                return fault!(span, "`all` can only be `warn` or `disable`");
            }
            (_, "require" | "enable" | "warn") if SUPPORTED.contains(&name) => self.enable(name),
            (_, "require") => return Err(unsupported().into()),
            (_, "enable" | "warn") if self.unsupported.len() < crate::limits::MAX_ERRORS => {
                self.unsupported.push(unsupported());
            }
            (_, "enable" | "warn") => {}
            _ => {
                return fault!(
                    span,
                    "`{behavior}` must be `require`, `enable`, `warn` or `disable`"
                );
            }
        }
        Ok(())
    }

    fn enable(&mut self, name: &str) {
        let implies = |other: &str| match name {
            "GL_EXT_shader_explicit_arithmetic_types" => other.starts_with(name),
            _ if let Some(scalar) = name.strip_prefix("GL_EXT_shader_subgroup_extended_types") => {
                other.strip_prefix("GL_EXT_shader_explicit_arithmetic_types") == Some(scalar)
            }
            _ if name.starts_with("GL_KHR_shader_subgroup") => {
                other == Extensions::SUBGROUP_BASIC.0[0]
            }
            _ => false,
        };
        for other in SUPPORTED {
            if (*other == name || implies(other)) && !self.enabled.contains(other) {
                self.enabled.push(other);
            }
        }
    }

    /// Whether the version is at least the one given for its profile.
    pub fn at_least(&self, desktop: u32, es: u32) -> bool {
        self.version >= if self.es { es } else { desktop }
    }

    pub fn has(&self, extensions: Extensions<'_>) -> bool {
        self.enabled.iter().any(|name| extensions.0.contains(name))
    }

    /// Fails, naming `what` and the extension, unless that is enabled.
    pub fn require(&self, extensions: Extensions<'_>, what: &str, span: Span) -> Result<(), Fault> {
        if self.has(extensions) {
            return Ok(());
        }
        fault!(
            span,
            "{what} needs `#extension {} : require`",
            extensions.0[0]
        )
    }

    /// Whether the shader may have values of this type.
    pub fn has_scalar(&self, scalar: Scalar) -> bool {
        scalar.size() == 4
            || (scalar == Scalar::F64 && !self.es)
            || self.has(Extensions::of_sized(scalar))
    }

    /// Fails unless the shader may have values of the type of what is `written`.
    pub fn require_scalar(&self, scalar: Scalar, written: &str, span: Span) -> Result<(), Fault> {
        if self.has_scalar(scalar) {
            return Ok(());
        }
        self.require(Extensions::of_sized(scalar), &format!("`{written}`"), span)
    }

    /// The value of a macro that tells the dialect.
    pub fn predefined(&self, name: &str) -> Option<u32> {
        let defined = match name {
            "__VERSION__" => return Some(self.version),
            "VULKAN" => return Some(100),
            "GL_ES" => self.es,
            "GL_core_profile" => !self.es,
            "GL_FRAGMENT_PRECISION_HIGH" => true,
            "GL_VERTEX_SHADER" => self.stage == Stage::Vertex,
            "GL_TESSELLATION_CONTROL_SHADER" => self.stage == Stage::TessellationControl,
            "GL_TESSELLATION_EVALUATION_SHADER" => self.stage == Stage::TessellationEvaluation,
            "GL_GEOMETRY_SHADER" => self.stage == Stage::Geometry,
            "GL_FRAGMENT_SHADER" => self.stage == Stage::Fragment,
            "GL_COMPUTE_SHADER" => self.stage == Stage::Compute,
            _ => name.starts_with("GL_") && SUPPORTED.contains(&name),
        };
        defined.then_some(1)
    }
}
