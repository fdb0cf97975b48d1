//! How a graphics pipeline writes its colour attachments.

use ash::vk;
use isogfx_api::backend::LogicOp;
use isogfx_api::{
    Blend, BlendComponent, BlendFactor, BlendOp, ColorMask, ColorTargetState, Format,
};

use crate::convert::conversions;

conversions! {
    fn factor(vk::BlendFactor) -> BlendFactor {
        ZERO => Zero,
        ONE => One,
        SRC_COLOR => Src,
        ONE_MINUS_SRC_COLOR => OneMinusSrc,
        DST_COLOR => Dst,
        ONE_MINUS_DST_COLOR => OneMinusDst,
        SRC_ALPHA => SrcAlpha,
        ONE_MINUS_SRC_ALPHA => OneMinusSrcAlpha,
        DST_ALPHA => DstAlpha,
        ONE_MINUS_DST_ALPHA => OneMinusDstAlpha,
        CONSTANT_COLOR | CONSTANT_ALPHA => Constant,
        ONE_MINUS_CONSTANT_COLOR | ONE_MINUS_CONSTANT_ALPHA => OneMinusConstant,
        SRC_ALPHA_SATURATE => SrcAlphaSaturated,
        SRC1_COLOR => Src1,
        ONE_MINUS_SRC1_COLOR => OneMinusSrc1,
        SRC1_ALPHA => Src1Alpha,
        ONE_MINUS_SRC1_ALPHA => OneMinusSrc1Alpha,
    }
    fn operation(vk::BlendOp) -> BlendOp {
        ADD => Add,
        SUBTRACT => Subtract,
        REVERSE_SUBTRACT => ReverseSubtract,
        MIN => Min,
        MAX => Max,
    }
    pub(super) fn logic_op(vk::LogicOp) -> LogicOp {
        CLEAR => Clear,
        AND => And,
        AND_REVERSE => AndReverse,
        COPY => Copy,
        AND_INVERTED => AndInverted,
        NO_OP => NoOp,
        XOR => Xor,
        OR => Or,
        NOR => Nor,
        EQUIVALENT => Equivalent,
        INVERT => Invert,
        OR_REVERSE => OrReverse,
        COPY_INVERTED => CopyInverted,
        OR_INVERTED => OrInverted,
        NAND => Nand,
        SET => Set,
    }
}

fn equation(src: vk::BlendFactor, dst: vk::BlendFactor, op: vk::BlendOp) -> BlendComponent {
    BlendComponent {
        src: factor(src),
        dst: factor(dst),
        op: operation(op),
    }
}

/// The state of an attachment.
pub(super) fn target(
    format: Format,
    state: &vk::PipelineColorBlendAttachmentState,
) -> ColorTargetState {
    let blend = || Blend {
        color: equation(
            state.src_color_blend_factor,
            state.dst_color_blend_factor,
            state.color_blend_op,
        ),
        alpha: equation(
            state.src_alpha_blend_factor,
            state.dst_alpha_blend_factor,
            state.alpha_blend_op,
        ),
    };
    ColorTargetState {
        format,
        blend: (state.blend_enable != vk::FALSE).then(blend),
        write_mask: ColorMask::from_bits_truncate(state.color_write_mask.as_raw() as u8),
    }
}

/// Whether each factor of the colour equation takes the constant's alpha.
pub(super) fn constant_alpha(state: &vk::PipelineColorBlendAttachmentState) -> [bool; 2] {
    use vk::BlendFactor as Factor;
    [state.src_color_blend_factor, state.dst_color_blend_factor].map(|it| {
        matches!(
            it,
            Factor::CONSTANT_ALPHA | Factor::ONE_MINUS_CONSTANT_ALPHA
        )
    })
}
