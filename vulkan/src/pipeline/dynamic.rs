//! The state of a draw that either its pipeline or its command buffer sets.

use ash::vk::{self, DynamicState, StencilFaceFlags as Faces};
use isogfx_api::backend::{MAX_VERTEX_SLOTS, MAX_VIEWPORTS};
use isogfx_api::{Rect, Viewport};

/// Declares a group of that state, with each piece's name, Vulkan's name for it and its type. The second
/// structure holds the pieces that a pipeline sets.
macro_rules! dynamic_state {
    ($(#[$attribute:meta])* $values:ident, $fixed:ident {
        $($(#[$doc:meta])* $name:ident($dynamic:ident): $ty:ty,)*
    }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Default, PartialEq)]
        pub struct $values {
            $($(#[$doc])* pub $name: $ty,)*
        }

        #[derive(PartialEq)]
        pub(super) struct $fixed {
            $(pub $name: Option<$ty>,)*
        }

        impl $fixed {
            /// Those of `values` that are not `dynamic`.
            pub fn new(values: &$values, dynamic: &[DynamicState]) -> Self {
                Self {
                    $($name: (!dynamic.contains(&DynamicState::$dynamic)).then_some(values.$name),)*
                }
            }

            /// The state of a draw, given what the command buffer has set.
            pub fn complete(&self, dynamic: &$values) -> $values {
                $values { $($name: self.$name.unwrap_or(dynamic.$name),)* }
            }
        }
    };
}

dynamic_state! {
    /// What the back end takes with each draw.
    Values, FixedValues {
        has_depth_bias(DEPTH_BIAS_ENABLE): bool,
        /// The constant factor, the slope factor and the clamp.
        depth_bias(DEPTH_BIAS): [f32; 3],
        tests_depth_bounds(DEPTH_BOUNDS_TEST_ENABLE): bool,
        depth_bounds(DEPTH_BOUNDS): [f32; 2],
        line_width(LINE_WIDTH): f32,
        blend_constants(BLEND_CONSTANTS): [f32; 4],
        /// For front and for back faces, as are the next two.
        stencil_compare_masks(STENCIL_COMPARE_MASK): [u8; 2],
        stencil_write_masks(STENCIL_WRITE_MASK): [u8; 2],
        stencil_references(STENCIL_REFERENCE): [u8; 2],
    }
}

dynamic_state! {
    /// What the back end builds into a pipeline.
    #[derive(Eq, Hash)]
    Modes, FixedModes {
        strides(VERTEX_INPUT_BINDING_STRIDE): [u32; MAX_VERTEX_SLOTS],
        topology(PRIMITIVE_TOPOLOGY): vk::PrimitiveTopology,
        restarts(PRIMITIVE_RESTART_ENABLE): bool,
        patch_size(PATCH_CONTROL_POINTS_EXT): u32,
        discards(RASTERIZER_DISCARD_ENABLE): bool,
        cull(CULL_MODE): vk::CullModeFlags,
        front_face(FRONT_FACE): vk::FrontFace,
        tests_depth(DEPTH_TEST_ENABLE): bool,
        writes_depth(DEPTH_WRITE_ENABLE): bool,
        depth_compare(DEPTH_COMPARE_OP): vk::CompareOp,
        tests_stencil(STENCIL_TEST_ENABLE): bool,
        /// For front and for back faces.
        stencil_ops(STENCIL_OP): [StencilOps; 2],
        logic_op(LOGIC_OP_EXT): vk::LogicOp,
        /// A bit for each colour attachment that is left alone.
        unwritten_colors(COLOR_WRITE_ENABLE_EXT): u32,
    }
}

/// The stencil test of one face, but for its numbers.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct StencilOps {
    pub fail: vk::StencilOp,
    pub pass: vk::StencilOp,
    pub depth_fail: vk::StencilOp,
    pub compare: vk::CompareOp,
}

impl From<vk::StencilOpState> for StencilOps {
    fn from(face: vk::StencilOpState) -> Self {
        Self {
            fail: face.fail_op,
            pass: face.pass_op,
            depth_fail: face.depth_fail_op,
            compare: face.compare_op,
        }
    }
}

/// All that a command buffer has set.
pub struct Dynamic {
    pub viewports: [Viewport; MAX_VIEWPORTS],
    pub scissors: [Rect; MAX_VIEWPORTS],
    pub values: Values,
    pub modes: Modes,
}

impl Default for Dynamic {
    fn default() -> Self {
        let nothing = crate::convert::rect(vk::Rect2D::default());
        Self {
            viewports: [Viewport::new(0.0, 0.0, 0.0, 0.0); MAX_VIEWPORTS],
            scissors: [nothing; MAX_VIEWPORTS],
            values: Values::default(),
            modes: Modes::default(),
        }
    }
}

/// A new viewport or scissor with its index, or a new piece of [`Values`].
#[derive(Clone, Copy)]
pub enum ValueChange {
    Viewport(u8, Viewport),
    Scissor(u8, Rect),
    HasDepthBias(bool),
    DepthBias([f32; 3]),
    TestsDepthBounds(bool),
    DepthBounds([f32; 2]),
    LineWidth(f32),
    BlendConstants([f32; 4]),
    StencilCompareMask(Faces, u8),
    StencilWriteMask(Faces, u8),
    StencilReference(Faces, u8),
}

/// A new piece of [`Modes`].
#[derive(Clone, Copy)]
pub enum ModeChange {
    Stride { slot: u32, stride: u32 },
    Topology(vk::PrimitiveTopology),
    Restarts(bool),
    PatchSize(u32),
    Discards(bool),
    Cull(vk::CullModeFlags),
    FrontFace(vk::FrontFace),
    TestsDepth(bool),
    WritesDepth(bool),
    DepthCompare(vk::CompareOp),
    TestsStencil(bool),
    StencilOps(Faces, StencilOps),
    LogicOp(vk::LogicOp),
    UnwrittenColors(u32),
}

impl Dynamic {
    pub fn change_value(&mut self, change: ValueChange) {
        use ValueChange as New;
        let values = &mut self.values;
        match change {
            New::Viewport(index, viewport) => self.viewports[usize::from(index)] = viewport,
            New::Scissor(index, scissor) => self.scissors[usize::from(index)] = scissor,
            New::HasDepthBias(is_on) => values.has_depth_bias = is_on,
            New::DepthBias(bias) => values.depth_bias = bias,
            New::TestsDepthBounds(is_on) => values.tests_depth_bounds = is_on,
            New::DepthBounds(bounds) => values.depth_bounds = bounds,
            New::LineWidth(width) => values.line_width = width,
            New::BlendConstants(constants) => values.blend_constants = constants,
            New::StencilCompareMask(faces, mask) => {
                set_faces(&mut values.stencil_compare_masks, faces, mask);
            }
            New::StencilWriteMask(faces, mask) => {
                set_faces(&mut values.stencil_write_masks, faces, mask);
            }
            New::StencilReference(faces, reference) => {
                set_faces(&mut values.stencil_references, faces, reference);
            }
        }
    }

    /// Tells whether the mode is another than before. Engines set them all for each draw.
    pub fn change_mode(&mut self, change: ModeChange) -> bool {
        use ModeChange as New;
        let modes = &mut self.modes;
        match change {
            New::Stride { slot, stride } => set(&mut modes.strides[slot as usize], stride),
            New::Topology(topology) => set(&mut modes.topology, topology),
            New::Restarts(is_on) => set(&mut modes.restarts, is_on),
            New::PatchSize(size) => set(&mut modes.patch_size, size),
            New::Discards(is_on) => set(&mut modes.discards, is_on),
            New::Cull(cull) => set(&mut modes.cull, cull),
            New::FrontFace(face) => set(&mut modes.front_face, face),
            New::TestsDepth(is_on) => set(&mut modes.tests_depth, is_on),
            New::WritesDepth(is_on) => set(&mut modes.writes_depth, is_on),
            New::DepthCompare(compare) => set(&mut modes.depth_compare, compare),
            New::TestsStencil(is_on) => set(&mut modes.tests_stencil, is_on),
            New::StencilOps(faces, ops) => set_faces(&mut modes.stencil_ops, faces, ops),
            New::UnwrittenColors(bits) => set(&mut modes.unwritten_colors, bits),
            New::LogicOp(op) => set(&mut modes.logic_op, op),
        }
    }
}

/// Tells whether the value is new.
fn set<T: Copy + PartialEq>(place: &mut T, value: T) -> bool {
    std::mem::replace(place, value) != value
}

/// Sets the value of front faces, of back faces or of both, and tells whether one is new.
fn set_faces<T: Copy + PartialEq>([front, back]: &mut [T; 2], faces: Faces, value: T) -> bool {
    let is_front_new = faces.contains(Faces::FRONT) && set(front, value);
    let is_back_new = faces.contains(Faces::BACK) && set(back, value);
    is_front_new || is_back_new
}
