//! The state of a draw that either its pipeline or its command buffer sets.

use ash::vk;
use isogfx_api::{Rect, Viewport};

/// Declares each piece of that state once: its name, Vulkan's name for it, its type and its first value.
macro_rules! draw_state {
    ($($(#[$doc:meta])* $name:ident($dynamic:ident): $ty:ty = $default:expr;)*) => {
        /// A value for each piece.
        #[derive(Clone, Copy)]
        pub struct DrawState {
            $($(#[$doc])* pub $name: $ty,)*
        }

        impl Default for DrawState {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        /// The pieces that a pipeline sets. The others are dynamic.
        #[derive(Default)]
        pub struct FixedState {
            $(pub(super) $name: Option<$ty>,)*
        }

        impl FixedState {
            /// Those of `values` that are not `dynamic`.
            pub(super) fn new(values: &DrawState, dynamic: &[vk::DynamicState]) -> Self {
                Self {
                    $($name: (!dynamic.contains(&vk::DynamicState::$dynamic)).then_some(values.$name),)*
                }
            }

            /// The state of a draw, given what the command buffer has set.
            pub fn complete(&self, dynamic: &DrawState) -> DrawState {
                DrawState { $($name: self.$name.unwrap_or(dynamic.$name),)* }
            }
        }
    };
}

impl DrawState {
    /// The depth bounds that every sample passes.
    pub const ALL_DEPTHS: [f32; 2] = [0.0, 1.0];
}

draw_state! {
    viewport(VIEWPORT): Viewport = Viewport::new(0.0, 0.0, 0.0, 0.0);
    scissor(SCISSOR): Rect = Rect { x: 0, y: 0, width: 0, height: 0 };
    /// The constant factor, the slope factor and the clamp.
    depth_bias(DEPTH_BIAS): [f32; 3] = [0.0; 3];
    depth_bounds(DEPTH_BOUNDS): [f32; 2] = DrawState::ALL_DEPTHS;
    line_width(LINE_WIDTH): f32 = 1.0;
    blend_constants(BLEND_CONSTANTS): [f32; 4] = [0.0; 4];
    /// For front and for back faces, as are the next two.
    stencil_compare_masks(STENCIL_COMPARE_MASK): [u8; 2] = [0; 2];
    stencil_write_masks(STENCIL_WRITE_MASK): [u8; 2] = [0; 2];
    stencil_references(STENCIL_REFERENCE): [u8; 2] = [0; 2];
}
