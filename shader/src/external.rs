//! How WGSL's `texture_external` is made of plain resources, so that no back end knows of it.
//!
//! An external texture at binding `b` is three resources of its group:
//!
//! | Binding | Resource |
//! |---|---|
//! | `b` | a sampled 2D texture: the RGBA plane, or the luma plane |
//! | `b + CHROMA_BINDING` | a sampled 2D texture: the chroma plane, or the RGBA plane again |
//! | `b + PARAMETERS_BINDING` | a uniform buffer that holds [`parameters`] |

/// What is added to an external texture's binding number to give that of its chroma plane.
/// Users' binding numbers are below it.
pub const CHROMA_BINDING: u32 = 1 << 16;

/// What is added to an external texture's binding number to give that of its parameters.
pub const PARAMETERS_BINDING: u32 = 2 << 16;

/// The contents of an external texture's uniform buffer.
///
/// Two planes have a matrix whose rows give red, green and blue from `(Y, Cb, Cr, 1)`. One RGBA
/// plane has none.
pub fn parameters(conversion: Option<[[f32; 4]; 3]>) -> [[f32; 4]; 4] {
    let [red, green, blue] = conversion.unwrap_or_default();
    [red, green, blue, [f32::from(conversion.is_some()); 4]]
}
