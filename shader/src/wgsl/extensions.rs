//! What `enable` and `requires` can name.

use super::Result;
use crate::Diagnostic;
use crate::errors::fault;
use crate::ir::Span;
use crate::limits::MAX_ERRORS;
use crate::scopes::Name;

/// The extensions that `enable` turns on. Subgroups work without theirs too, as in wgpu.
const ENABLED: &[&str] = &[
    "clip_distances",
    "draw_index",
    "dual_source_blending",
    "f16",
    "primitive_index",
    "subgroups",
    "wgpu_binding_array",
    "wgpu_debug_printf",
    "wgpu_f64",
    "wgpu_int16",
];

/// The language extensions, which `requires` may name.
const LANGUAGE: &[&str] = &[
    "fragment_depth",
    "immediate_address_space",
    "linear_indexing",
    "packed_4x8_integer_dot_product",
    "pointer_composite_access",
    "readonly_and_readwrite_storage_textures",
    "subgroup_id",
    "subgroup_uniformity",
    "texture_and_sampler_let",
    "texture_formats_tier1",
    "uniform_buffer_standard_layout",
    "unrestricted_pointer_parameters",
];

/// What an extension that isogfx lacks would bring.
fn lacking(extension: &str) -> Option<&'static str> {
    Some(match extension {
        "buffer_view" => "buffer views",
        "subgroup_size_control" => "chosen subgroup sizes",
        "wgpu_cooperative_matrix" => "cooperative matrices",
        "wgpu_mesh_shader" => "mesh shaders",
        "wgpu_per_vertex" => "per-vertex fragment inputs",
        "wgpu_ray_query" | "wgpu_ray_query_vertex_return" => "ray queries",
        "wgpu_ray_tracing_pipeline" | "wgpu_ray_tracing_invocation_reorder" => {
            "ray tracing pipelines"
        }
        _ => return None,
    })
}

/// What a shader's directives ask for.
#[derive(Default)]
pub struct Directives {
    named: Vec<&'static str>,
    /// An error for each enabled extension that isogfx lacks. They show only if something fails.
    pub unsupported: Vec<Diagnostic>,
}

impl Directives {
    pub fn enable(&mut self, name: Name<'_>) -> Result {
        let Some(what) = lacking(name.text) else {
            return self.add(ENABLED, name, "an extension that `enable` knows");
        };
        if self.unsupported.len() < MAX_ERRORS {
            let error = Diagnostic::new(name.span, format!("{what} are not supported"));
            self.unsupported.push(error);
        }
        Ok(())
    }

    pub fn require(&mut self, name: Name<'_>) -> Result {
        match lacking(name.text) {
            Some(what) => fault!(name.span, "{what} are not supported"),
            None => self.add(LANGUAGE, name, "a supported language extension"),
        }
    }

    fn add(&mut self, known: &[&'static str], name: Name<'_>, what: &str) -> Result {
        let Some(&extension) = known.iter().find(|known| **known == name.text) else {
            let error = Diagnostic::new(name.span, format!("{name} is not {what}"));
            return Err(error.note(format!("those are {}", known.join(", "))).into());
        };
        if !self.has(extension) {
            self.named.push(extension);
        }
        Ok(())
    }

    /// Whether a directive names this extension.
    pub fn has(&self, extension: &str) -> bool {
        self.named.contains(&extension)
    }

    /// Fails unless the extension that the code at `span` needs is enabled.
    pub fn check(&self, extension: &str, span: Span) -> Result {
        if self.has(extension) {
            return Ok(());
        }
        fault!(
            span,
            "this needs `enable {extension};` at the top of the shader"
        )
    }
}
