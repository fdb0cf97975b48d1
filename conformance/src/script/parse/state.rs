//! Fixed-function state: `SAMPLER`, and a pipeline's `DEPTH`, `STENCIL` and `BLEND`.

use isogfx_api::{
    AddressMode, Blend, BlendComponent, BlendFactor, BlendOp, BorderColor, Compare, DepthBias,
    Filter, SamplerDesc, StencilOp,
};

use super::Parser;
use crate::script::{FixedState, lexer::Result};

const FILTERS: [(&str, Filter); 2] = [("nearest", Filter::Nearest), ("linear", Filter::Linear)];

const ADDRESS_MODES: [(&str, AddressMode); 4] = [
    ("repeat", AddressMode::Repeat),
    ("mirrored_repeat", AddressMode::Mirror),
    ("clamp_to_edge", AddressMode::ClampToEdge),
    ("clamp_to_border", AddressMode::ClampToBorder),
];

const BORDERS: [(&str, BorderColor); 6] = [
    ("float_transparent_black", BorderColor::TransparentBlack),
    ("int_transparent_black", BorderColor::TransparentBlack),
    ("float_opaque_black", BorderColor::OpaqueBlack),
    ("int_opaque_black", BorderColor::OpaqueBlack),
    ("float_opaque_white", BorderColor::OpaqueWhite),
    ("int_opaque_white", BorderColor::OpaqueWhite),
];

const COMPARES: [(&str, Compare); 8] = [
    ("never", Compare::Never),
    ("less", Compare::Less),
    ("equal", Compare::Equal),
    ("less_or_equal", Compare::LessEqual),
    ("greater", Compare::Greater),
    ("not_equal", Compare::NotEqual),
    ("greater_or_equal", Compare::GreaterEqual),
    ("always", Compare::Always),
];

const STENCIL_OPS: [(&str, StencilOp); 8] = [
    ("keep", StencilOp::Keep),
    ("zero", StencilOp::Zero),
    ("replace", StencilOp::Replace),
    ("invert", StencilOp::Invert),
    ("increment_and_clamp", StencilOp::IncrementClamp),
    ("decrement_and_clamp", StencilOp::DecrementClamp),
    ("increment_and_wrap", StencilOp::IncrementWrap),
    ("decrement_and_wrap", StencilOp::DecrementWrap),
];

/// The API has no factor for the constant's alpha alone.
const BLEND_FACTORS: [(&str, BlendFactor); 19] = [
    ("zero", BlendFactor::Zero),
    ("one", BlendFactor::One),
    ("src_color", BlendFactor::Src),
    ("one_minus_src_color", BlendFactor::OneMinusSrc),
    ("dst_color", BlendFactor::Dst),
    ("one_minus_dst_color", BlendFactor::OneMinusDst),
    ("src_alpha", BlendFactor::SrcAlpha),
    ("one_minus_src_alpha", BlendFactor::OneMinusSrcAlpha),
    ("dst_alpha", BlendFactor::DstAlpha),
    ("one_minus_dst_alpha", BlendFactor::OneMinusDstAlpha),
    ("constant_color", BlendFactor::Constant),
    ("one_minus_constant_color", BlendFactor::OneMinusConstant),
    ("constant_alpha", BlendFactor::Constant),
    ("one_minus_constant_alpha", BlendFactor::OneMinusConstant),
    ("src_alpha_saturate", BlendFactor::SrcAlphaSaturated),
    ("src1_color", BlendFactor::Src1),
    ("one_minus_src1_color", BlendFactor::OneMinusSrc1),
    ("src1_alpha", BlendFactor::Src1Alpha),
    ("one_minus_src1_alpha", BlendFactor::OneMinusSrc1Alpha),
];

/// Amber spells subtraction with a second `s`.
const BLEND_OPS: [(&str, BlendOp); 7] = [
    ("add", BlendOp::Add),
    ("subtract", BlendOp::Subtract),
    ("substract", BlendOp::Subtract),
    ("reverse_subtract", BlendOp::ReverseSubtract),
    ("reverse_substract", BlendOp::ReverseSubtract),
    ("min", BlendOp::Min),
    ("max", BlendOp::Max),
];

const ADVANCED_BLEND_OPS: &str = "zero src dst src_over dst_over src_in dst_in src_out dst_out \
    src_atop dst_atop xor multiply screen overlay darken lighten color_dodge color_burn hard_light \
    soft_light difference exclusion invert invert_rgb linear_dodge linear_burn vivid_light \
    linear_light pin_light hard_mix hsl_hue hsl_saturation hsl_color hsl_luminosity plus \
    plus_clamped plus_clamped_alpha plus_darker minus minus_clamped contrast invert_org red green \
    blue";

impl Parser<'_> {
    pub(super) fn parse_sampler(&mut self) -> Result<()> {
        let name = self.samplers.fresh(&mut self.lexer)?;
        let mut sampler = SamplerDesc {
            max_lod: 1.0,
            ..SamplerDesc::NEAREST.with_address(AddressMode::Repeat)
        };
        let (mut compares, mut compare) = (false, Compare::Never);
        while let Some(option) = self.lexer.try_word() {
            let lexer = &mut self.lexer;
            match option {
                "MAG_FILTER" => sampler.mag_filter = lexer.one_of(&FILTERS)?,
                "MIN_FILTER" => sampler.min_filter = lexer.one_of(&FILTERS)?,
                "MIP_FILTER" => sampler.mip_filter = lexer.one_of(&FILTERS)?,
                "MAX_ANISOTROPY" => sampler.anisotropy = lexer.integer_in(1..=16)?,
                "ADDRESS_MODE_U" => sampler.address[0] = self.address_mode()?,
                "ADDRESS_MODE_V" => sampler.address[1] = self.address_mode()?,
                "ADDRESS_MODE_W" => sampler.address[2] = self.address_mode()?,
                "BORDER_COLOR" => sampler.border = lexer.one_of(&BORDERS)?,
                "MIN_LOD" => sampler.min_lod = lexer.float()?,
                "MAX_LOD" => sampler.max_lod = lexer.float()?,
                "COMPARE" => compares = lexer.on_or_off()?,
                "COMPARE_OP" => compare = lexer.one_of(&COMPARES)?,
                "NORMALIZED_COORDS" => {}
                "UNNORMALIZED_COORDS" => return Err(lexer.unsupported("unnormalized coordinates")),
                _ => return Err(lexer.error(format!("unknown option `{option}` of SAMPLER"))),
            }
        }
        sampler.compare = compares.then_some(compare);
        self.samplers.declare(name, sampler);
        Ok(())
    }

    fn address_mode(&mut self) -> Result<AddressMode> {
        if self.lexer.eat("mirror_clamp_to_edge") || self.lexer.eat("mirrored_clamp_to_edge") {
            return Err(self
                .lexer
                .unsupported("the address mode mirror_clamp_to_edge"));
        }
        self.lexer.one_of(&ADDRESS_MODES)
    }

    pub(super) fn parse_depth(&mut self, state: &mut FixedState) -> Result<()> {
        let lexer = &mut self.lexer;
        let start = lexer.line();
        while let Some(option) = lexer.next_in_block(start)? {
            match option {
                "TEST" => state.depth_test = lexer.on_or_off()?,
                "WRITE" => state.depth_write = lexer.on_or_off()?,
                "CLAMP" => state.depth_clamp = lexer.on_or_off()?,
                "COMPARE_OP" => state.depth_compare = lexer.one_of(&COMPARES)?,
                // No command turns the bounds test on.
                "BOUNDS" => drop((
                    lexer.keyword("min")?.float()?,
                    lexer.keyword("max")?.float()?,
                )),
                "BIAS" => {
                    let constant = lexer.keyword("constant")?.float()?;
                    if constant.fract() != 0.0 {
                        return Err(lexer.unsupported("a depth bias that is no whole number"));
                    }
                    state.depth_bias = DepthBias {
                        constant: constant as i32,
                        clamp: lexer.keyword("clamp")?.float()?,
                        slope_scale: lexer.keyword("slope")?.float()?,
                    };
                }
                _ => return Err(lexer.error(format!("unknown option `{option}` of DEPTH"))),
            }
        }
        Ok(())
    }

    pub(super) fn parse_stencil(&mut self, state: &mut FixedState) -> Result<()> {
        let start = self.lexer.line();
        let (first, last) = self.lexer.one_of(&[
            ("front", (0, 0)),
            ("back", (1, 1)),
            ("front_and_back", (0, 1)),
        ])?;
        while let Some(option) = self.lexer.next_in_block(start)? {
            let value = self.lexer;
            for side in &mut state.stencil[first..=last] {
                self.lexer = value;
                let lexer = &mut self.lexer;
                match option {
                    "TEST" => state.stencil_test = lexer.on_or_off()?,
                    "FAIL_OP" => side.face.fail = lexer.one_of(&STENCIL_OPS)?,
                    "PASS_OP" => side.face.pass = lexer.one_of(&STENCIL_OPS)?,
                    "DEPTH_FAIL_OP" => side.face.depth_fail = lexer.one_of(&STENCIL_OPS)?,
                    "COMPARE_OP" => side.face.compare = lexer.one_of(&COMPARES)?,
                    "COMPARE_MASK" => side.read_mask = self.byte()?,
                    "WRITE_MASK" => side.write_mask = self.byte()?,
                    "REFERENCE" => side.reference = self.byte()?,
                    _ => return Err(lexer.error(format!("unknown option `{option}` of STENCIL"))),
                }
            }
        }
        Ok(())
    }

    pub(super) fn parse_blend(&mut self, state: &mut FixedState) -> Result<()> {
        let start = self.lexer.line();
        let mut blend = Blend::both(BlendComponent::add(BlendFactor::One, BlendFactor::Zero));
        let mut uses_constant_alpha = false;
        while let Some(option) = self.lexer.next_in_block(start)? {
            uses_constant_alpha |= { self.lexer }
                .try_word()
                .is_some_and(|word| word.ends_with("constant_alpha"));
            let lexer = &mut self.lexer;
            match option {
                "SRC_COLOR_FACTOR" => blend.color.src = lexer.one_of(&BLEND_FACTORS)?,
                "DST_COLOR_FACTOR" => blend.color.dst = lexer.one_of(&BLEND_FACTORS)?,
                "SRC_ALPHA_FACTOR" => blend.alpha.src = lexer.one_of(&BLEND_FACTORS)?,
                "DST_ALPHA_FACTOR" => blend.alpha.dst = lexer.one_of(&BLEND_FACTORS)?,
                "CONSTANT" => {
                    state.blend_constant = [
                        lexer.float()?,
                        lexer.float()?,
                        lexer.float()?,
                        lexer.float()?,
                    ]
                }
                "COLOR_OP" => blend.color.op = self.blend_op()?,
                "ALPHA_OP" => blend.alpha.op = self.blend_op()?,
                _ => return Err(lexer.error(format!("unknown option `{option}` of BLEND"))),
            }
        }
        if uses_constant_alpha && state.blend_constant != [state.blend_constant[3]; 4] {
            return Err(self
                .lexer
                .unsupported("the blend constant's alpha as a factor"));
        }
        state.blend = Some(blend);
        Ok(())
    }

    fn blend_op(&mut self) -> Result<BlendOp> {
        match ADVANCED_BLEND_OPS
            .split(' ')
            .find(|name| self.lexer.eat(name))
        {
            Some(name) => Err(self
                .lexer
                .unsupported(format_args!("the blend operation {name}"))),
            None => self.lexer.one_of(&BLEND_OPS),
        }
    }
}
